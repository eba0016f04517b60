"""Left and interval censoring, and what every smooth model shares."""

import tracemalloc

import numpy as np
import pandas as pd
import polars as pl
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.optimize import approx_fprime
from sklearn.exceptions import ConvergenceWarning
from sklearn.model_selection import GridSearchCV

from sksurv_lite import (
    DiscreteHazard,
    LogLogisticAFT,
    MixtureCure,
    ParametricSurvival,
    RoystonParmar,
    WeibullAFT,
    make_interval_target,
    make_target,
)
from sksurv_lite._data import design
from tests.models import customers, each, fit
from tests.parametric.data import visits

STUDY = X, Y = visits(400, entry=True, cured=0.3)
WEIGHTS = np.random.default_rng(0).uniform(0.5, 2, len(Y))
WITH_OTHER_TERMS = [
    ParametricSurvival(distribution="gengamma", scale_by="flag"),
    RoystonParmar(n_knots=1, scale="odds", time_varying="flag"),
    MixtureCure(),
]
MODELS = [
    ParametricSurvival(distribution="logistic"),
    RoystonParmar(scale="normal"),
    MixtureCure(distribution="gengamma", cure_by="flag"),
    *WITH_OTHER_TERMS,
]


def test_a_small_study_with_every_kind_of_row():
    y = make_interval_target(
        lower=[None, 1, 2, 3, 4, 6, 5, None, 7, 9], upper=[2, 4, 2, 6, None, 9, 5, 3, None, 12]
    )
    model = WeibullAFT().fit(np.c_[[1, 1, 1, 0, 1, 0, 0, 0, 0, 1]], y)
    found = model.intercept_, model.coef_[0], model.scale_, model.log_likelihood_
    assert_allclose(found, [1.8240078, -0.1588867, 0.6897871, -15.0596570], atol=1e-7)


@each(MODELS)
def test_the_fit_maximises_the_likelihood_of_its_own_curves(model):
    """The curves share no derivative with the loss, so they check the estimates and variances."""
    fitted, outcome = fit(model, X, Y, WEIGHTS), STUDY.outcome()
    steps = 1e-4 * np.eye(len(fitted._free))

    def by_row(step):
        return WEIGHTS * fitted._moved(step)._log_likelihood_by_row(X, outcome)

    def scores(at):
        return np.transpose([by_row(at + step) - by_row(at - step) for step in steps]) / 2e-4

    meat = scores(0 * steps[0])
    assert by_row(0 * steps[0]).sum() == pytest.approx(fitted.log_likelihood_, abs=1e-8)
    assert_allclose(meat.sum(axis=0), 0, atol=1e-3)
    bread = np.linalg.inv([(scores(s) - scores(-s)).sum(axis=0) / 2e-4 for s in steps])
    reported = approx_fprime(0 * steps[0], lambda step: fitted._moved(step)._estimates()[1], 1e-3)
    influence = meat @ bread @ reported.T
    assert_allclose(fitted.summary()["se"], np.linalg.norm(influence, axis=0), rtol=1e-3)

    slopes = approx_fprime(0 * steps[0], lambda s: fitted._moved(s).predict_time(X[:3], 0.3), 1e-7)
    interval = fitted.predict_time_interval(X[:3], 0.3)
    assert_allclose(interval["se"], np.linalg.norm(meat @ bread @ slopes.T, axis=0), rtol=1e-3)


@each(MODELS)
@pytest.mark.parametrize("unit", [1e-9, 3e12])
def test_any_unit_of_time(model, unit):
    y = make_interval_target(**{name: Y[name] * unit for name in Y.dtype.names})
    found, expected = fit(model, X, y).predict_time(X, 0.2), fit(model, X, Y).predict_time(X, 0.2)
    assert_allclose(found / unit, expected, rtol=1e-6)


@each(MODELS)
def test_exact_intervals_are_ordinary_rows(model):
    event = np.isfinite(Y["upper"])
    time = np.where(event, Y["lower"] + (Y["upper"] - Y["lower"]) * WEIGHTS / 4, Y["lower"])
    y = make_interval_target(lower=time, upper=np.where(event, time, np.inf))
    plain = make_target(time=time, event=event)
    assert_allclose(fit(model, X, y).summary(), fit(model, X, plain).summary(), rtol=1e-9)
    assert fit(model, X, y).score(X, y) == fit(model, X, plain).score(X, plain)


@each([WeibullAFT(), RoystonParmar(n_knots=2)])
@pytest.mark.parametrize("schedule", ["one visit each", "the same three visits"])
def test_the_truth_is_found_with_no_exact_time(model, schedule):
    rng = np.random.default_rng(0)
    x = rng.normal(size=(20_000, 1))
    time = 5 * rng.weibull(1.5, len(x)) * np.exp(0.5 * x[:, 0])
    seen = rng.uniform(0.5, 10, x.shape) if schedule == "one visit each" else np.array([[2, 4, 8]])
    lower = np.where(seen < time[:, None], seen, 0).max(axis=1)
    upper = np.where(seen >= time[:, None], seen, np.inf).min(axis=1)
    fitted = fit(model, x, make_interval_target(lower=lower, upper=upper))
    truth = np.exp(-((np.array([2, 4, 8]) / 5 / np.exp([[0], [0.5]])) ** 1.5))
    assert_allclose(fitted.predict_survival_function([[0], [1]], [2, 4, 8]), truth, atol=0.015)


@pytest.mark.parametrize("distribution", ["weibull", "lognormal", "loglogistic"])
def test_a_sentinel_in_a_left_censored_row(distribution):
    table, y = visits(300)
    row = np.flatnonzero(y["lower"] == 0)[0]
    table.loc[row, "dose"] = -9999.0  # which makes its early event certain
    model = ParametricSurvival(distribution=distribution)
    without = fit(model, table.drop(row), np.delete(y, row))
    assert_allclose(fit(model, table, y).coef_, without.coef_, rtol=1e-6)


def test_the_score_counts_the_pairs_whose_order_is_certain():
    y = make_interval_target(lower=np.floor(Y["lower"]), upper=np.ceil(Y["upper"]))
    y["lower"][:40] = y["upper"][:40] = 2
    model = WeibullAFT().fit(X, y)
    is_exact, risk = y["lower"] == y["upper"], model.predict(X)
    is_first = (y["upper"][:, None] < y["lower"]) | (y["upper"][:, None] == y["lower"]) & ~is_exact
    pairs = is_first * np.outer(WEIGHTS, WEIGHTS)
    expected = pairs[risk[:, None] > risk].sum() / pairs.sum()
    assert model.score(X, y, WEIGHTS) == pytest.approx(expected)
    assert GridSearchCV(WeibullAFT(), {"alpha": [0, 1]}, cv=2).fit(X, y).best_score_ > 0.55


@each(WITH_OTHER_TERMS)
@pytest.mark.parametrize("l1_ratio", [0, 1])
def test_a_penalty_reaches_the_other_terms(model, l1_ratio):
    model = type(model)(**model.get_params() | {"alpha": 1e6, "l1_ratio": l1_ratio})
    coef = fit(model, X, Y).summary()["coef"]
    is_term = coef.index.str.contains("dose|flag")
    assert is_term.sum() > 2
    assert_allclose(coef[is_term], 0, atol=1e-5)
    assert (coef[~is_term].abs() > 1e-3).all()


def test_other_terms_may_be_left_out_by_the_formula():
    model = WeibullAFT(formula="dose", scale_by="flag").fit(X, Y)
    assert model.summary().index.tolist() == [
        "(Intercept)",
        "dose",
        "Log(scale)",
        "Log(scale): flag",
    ]
    with pytest.raises(ValueError, match="'flag' of X is missing"):
        model.predict_time(X.assign(flag=np.nan))
    with pytest.warns(UserWarning, match="'one' of scale_by are constant"):
        WeibullAFT(formula="dose", scale_by="one").fit(X.assign(one=1), Y)
    with pytest.raises(ValueError, match="no scale for scale_by"):
        ParametricSurvival(distribution="exponential", scale_by="flag").fit(X, Y)


SMALL = make_target(time=[2, 3, 5, 6, 8, 9, 11, 13, 15, 17], event=[1, 1, 0, 1, 1, 1, 0, 1, 1, 0])


@pytest.mark.parametrize("nothing", [None, pd.DataFrame(index=range(10)), pl.DataFrame()])
def test_a_model_without_features(nothing):
    model = WeibullAFT().fit(np.c_[:10] % 2, SMALL).fit(nothing, SMALL)
    assert_allclose([model.intercept_, model.scale_], [2.4908631, 0.5990038], atol=1e-7)
    assert model.predict_time_interval(None).shape == (1, 4)
    assert_array_equal(model.predict_time(X[:3]), model.predict_time(None).repeat(3))
    assert model.score(None, SMALL) == 0.5
    assert "(Intercept)" in str(model)


@each([WeibullAFT(), DiscreteHazard()])
def test_a_model_with_features_needs_them(model):
    fitted = fit(model, np.c_[:10] % 2, SMALL)
    with pytest.raises(ValueError, match=r"2D|None"):
        fitted.predict(None)


@pytest.mark.parametrize(
    "model",
    [
        WeibullAFT(),
        RoystonParmar(n_knots=0),
        WeibullAFT(formula="dose", scale_by="rare"),
        MixtureCure(formula="dose", cure_by="rare"),
    ],
    ids=repr,
)
def test_a_column_that_marks_one_censored_row_is_announced_on_large_data(model, monkeypatch):
    """The sample behind the head start lacks that row, so the column is constant in it."""
    table, y = visits(12_000, cured=0.2 * isinstance(model, MixtureCure))
    table["rare"] = np.arange(len(y)) == np.flatnonzero(np.isinf(y["upper"]) & (y["lower"] < 4))[1]
    with pytest.warns(ConvergenceWarning, match="rare' grow without bound"):
        found = fit(model, table, y)
    monkeypatch.setattr("sksurv_lite._solvers.head_starts._SAMPLE_EVENTS", len(y))
    with pytest.warns(ConvergenceWarning):
        assert_array_equal(found.summary()["coef"], fit(model, table, y).summary()["coef"])


def test_products_by_level_equal_the_dense_ones(monkeypatch):
    table, y = customers(2000)
    table = table[["usage"]].assign(code=[f"c{k % 60}" for k in range(len(y))])
    dense = WeibullAFT(alpha=0.01).fit(table, y).summary()
    monkeypatch.setattr(design, "_LARGEST_COPY", 1)
    assert_allclose(WeibullAFT(alpha=0.01).fit(table, y).summary(), dense, rtol=1e-7, atol=1e-12)


@each([LogLogisticAFT(), *WITH_OTHER_TERMS[1:]])
def test_a_large_table_takes_little_more_memory_than_itself(model):
    fitted, times = fit(model, X, Y), np.linspace(0, 9, 5000)
    fitted.predict_density_function(X[:1], 1, given=1)
    tracemalloc.start()
    result = fitted.predict_density_function(X, times, given=Y["entry"])
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 1.5 * result.nbytes
    alone = fitted.predict_density_function(X[-1:], times, given=Y["entry"][-1])
    assert_allclose(result[-1:], alone)
