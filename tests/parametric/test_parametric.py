import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from scipy import stats
from scipy.optimize import approx_fprime
from scipy.special import erfcx, gamma
from sklearn.feature_selection import SelectFromModel

from sksurv_lite import CoxPH, ExponentialAFT, ParametricSurvival, make_target
from sksurv_lite._losses.distributions import DISTRIBUTIONS, EXTREME_VALUE, LOGISTIC, NORMAL
from sksurv_lite.datasets import load_gbsg2
from tests.models import customers

IN_SCIPY = {EXTREME_VALUE: stats.gumbel_l, NORMAL: stats.norm, LOGISTIC: stats.logistic}
PLAIN = [name for name in DISTRIBUTIONS if name != "gengamma"]
X, Y = customers(entry=True)
X = X[["usage", "calls", "autopay"]].to_numpy(float)
WEIGHTS = np.random.default_rng(0).uniform(0.5, 2, len(Y))


@pytest.mark.parametrize("error", IN_SCIPY, ids=lambda error: type(error).__name__)
def test_errors_far_into_the_tails(error):
    z, reference = np.array([-30, -5, -0.3, 0.7, 4, 30.0]), IN_SCIPY[error]

    def slope(function):
        return (function(z + 1e-5) - function(z - 1e-5)) / 2e-5

    density, first, second = error.event_terms(z)
    log_survival, hazard, hazard_slope = error.censored_terms(z)
    assert_allclose(log_survival, reference.logsf(z), atol=1e-12)  # it is only ever summed
    assert_allclose(density, reference.logpdf(z))
    assert_allclose(error.log_survival(z), reference.logsf(z))
    assert_allclose(error.inverse_log_survival(reference.logsf(z)), z)
    assert_allclose(first, -slope(reference.logpdf), rtol=1e-6)
    assert_allclose(hazard, -slope(reference.logsf), rtol=1e-6)
    assert_allclose(second, slope(lambda z: error.event_terms(z)[1]), rtol=1e-6, atol=1e-9)
    assert_allclose(hazard_slope, slope(lambda z: error.censored_terms(z)[1]), rtol=1e-6, atol=1e-9)


def row_log_likelihoods(name, params):
    """Write out the truncated likelihood with SciPy, for the rows of a summary."""
    error, log_time, has_scale, _ = DISTRIBUTIONS[name]
    law = IN_SCIPY[error](params[0] + X @ params[1:4], np.exp(params[4]) if has_scale else 1)
    scale = np.log if log_time else np.asarray
    time, late = scale(Y["time"]), Y["entry"] > 0
    rows = np.where(Y["event"], law.logpdf(time) - log_time * time, law.logsf(time))
    return WEIGHTS * (rows - late * law.logsf(scale(np.where(late, Y["entry"], 1))))


def gradients(name, params):
    steps = 1e-5 * np.eye(len(params))
    rises = [
        row_log_likelihoods(name, params + s) - row_log_likelihoods(name, params - s) for s in steps
    ]
    return np.transpose(rises) / 2e-5


@pytest.mark.parametrize("name", PLAIN)
def test_delayed_entry_with_a_robust_variance(name):
    model = ParametricSurvival(distribution=name).fit(X, Y, WEIGHTS)
    params = model.summary()["coef"].to_numpy()
    assert model.log_likelihood_ == pytest.approx(row_log_likelihoods(name, params).sum())
    scores = gradients(name, params)
    assert_allclose(scores.sum(axis=0), 0, atol=1e-6)
    bread = np.linalg.inv(approx_fprime(params, lambda p: gradients(name, p).sum(axis=0), 1e-4))
    sandwich = bread @ scores.T @ scores @ bread.T
    assert_allclose(model.summary()["se"], np.sqrt(np.diag(sandwich)), rtol=5e-3)


@pytest.mark.parametrize("name", PLAIN)
@pytest.mark.parametrize("l1_ratio", [0, 0.6, 1])
@pytest.mark.parametrize("standardize", [True, False])
def test_penalised_fits_meet_the_optimality_conditions(name, l1_ratio, standardize):
    options = {"alpha": 0.03, "l1_ratio": l1_ratio, "standardize": standardize}
    model = ParametricSurvival(distribution=name, **options).fit(X, Y, WEIGHTS)
    sd = np.sqrt(np.diag(np.cov(X.T, aweights=WEIGHTS, ddof=0))) if standardize else 1
    slope = gradients(name, model.summary()["coef"].to_numpy()).sum(axis=0) / WEIGHTS.sum()
    assert_allclose(np.delete(slope, [1, 2, 3]), 0, atol=1e-7)
    pull, active = slope[1:4] / sd - 0.03 * (1 - l1_ratio) * model.coef_ * sd, model.coef_ != 0
    assert_allclose(pull[active], 0.03 * l1_ratio * np.sign(model.coef_[active]), atol=1e-7)
    assert (np.abs(pull[~active]) <= 0.03 * l1_ratio).all()
    assert model.summary()["p"].isna().all() == (l1_ratio > 0)


@pytest.mark.parametrize(
    ("name", "factor"),
    [
        ("weibull", lambda s: gamma(1 + s)),
        ("lognormal", lambda s: np.exp(s**2 / 2)),
        ("loglogistic", lambda s: np.pi * s / np.sin(np.pi * s)),
    ],
)
def test_unrestricted_means_have_their_closed_forms(name, factor):
    model = ParametricSurvival(distribution=name).fit(X, Y)
    expected = np.exp(-model.predict(X)) * factor(model.scale_)
    assert_allclose(model.predict_mean_time(X, np.inf), expected, rtol=1e-8)


@pytest.mark.filterwarnings("ignore:The terms", "ignore:The coefficients")
@pytest.mark.parametrize("name", PLAIN)
@pytest.mark.parametrize("oddity", ["none", "collinear", "outlier", "rare", "no events"])
def test_starting_from_a_sample_changes_no_result(name, oddity, monkeypatch):
    table, y = customers(12_000, entry=True)
    X, weights = table[["usage", "calls"]].to_numpy(float), 1 + np.arange(len(y)) % 3
    odd_row = np.flatnonzero(y["event"] == (oddity != "no events"))[1]
    if oddity == "outlier":
        X[odd_row, 0] = 9999
    elif oddity != "none":
        X = np.c_[X, X.sum(axis=1) if oddity == "collinear" else np.arange(len(y)) == odd_row]
    model = ParametricSurvival(distribution=name)
    found, n_iter = model.fit(X, y, weights).summary(), model.n_iter_
    monkeypatch.setattr("sksurv_lite._solvers.head_starts._SAMPLE_EVENTS", len(y))
    assert_allclose(found, model.fit(X, y, weights).summary(), rtol=1e-6, atol=1e-12)
    assert n_iter < model.n_iter_ or oddity != "none"


def test_the_exponential_model_by_hand():
    y = make_target(time=[1, 3, 4, 2, 10], event=[1, 1, 0, 1, 0])
    model = ExponentialAFT().fit([[0], [0], [0], [1], [1]], y)
    assert_allclose(model.predict_hazard_function([[0], [1]], [0, 5]), [[2 / 8] * 2, [1 / 12] * 2])
    summary = model.summary()
    assert summary.index.tolist() == ["(Intercept)", "x0"]
    assert_allclose(summary.loc["x0", ["time_ratio", "se"]], [3, np.sqrt(1 / 2 + 1)])
    interval = model.predict_time_interval([[0]]).iloc[0]
    assert_allclose(interval["upper"], 4 * np.log(2) * np.exp(1.959964 * np.sqrt(1 / 2)), rtol=1e-6)


def test_models_of_time_itself_have_no_time_ratio():
    summary = ParametricSurvival(distribution="normal").fit(X, Y).summary()
    assert summary.columns.tolist() == ["coef", "se", "z", "p", "lower", "upper"]


@pytest.mark.parametrize("kind", [CoxPH, ParametricSurvival])
def test_select_from_model_keeps_the_terms_of_a_lasso(kind):
    table, y = load_gbsg2()
    table = pd.get_dummies(table, drop_first=True, dtype=float)
    selector = SelectFromModel(kind(alpha=0.03, l1_ratio=1.0)).fit(table, y)
    is_kept = selector.estimator_.coef_ != 0
    assert 2 < is_kept.sum() < len(is_kept)
    assert selector.get_support().tolist() == is_kept.tolist()


def test_the_normal_tail_has_its_digits_everywhere():
    z = np.r_[np.linspace(-37, 37, 2001), 1e3, 1e6]
    log_survival, hazard, _ = NORMAL.censored_terms(z)
    assert_allclose(log_survival, stats.norm.logsf(z), rtol=1e-12)
    assert_allclose(hazard, np.sqrt(2 / np.pi) / erfcx(z / np.sqrt(2)), rtol=1e-12)
