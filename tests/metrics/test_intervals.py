"""Standard errors against the bootstrap, and intervals against the truth of a simulation."""

import numpy as np
import pytest
from numpy.testing import assert_allclose

from sksurv_lite import make_target, metrics
from tests.metrics.models import censor, lives, snapshots, weibull


def estimates(X, y, given=None, cause=None, weight=None):
    """Return the estimates for a model that is too sure of itself, and their standard errors."""
    survival = weibull(1.6 * X, 9, 0 if given is None else given[:, None], cause, factor=1.4)[:, 0]
    options = {"given": given, "cause": cause, "sample_weight": weight}
    tables = [
        metrics.brier_score(y, survival, 9, details=True, **options),
        metrics.cumulative_dynamic_auc(y, -survival, 9, details=True, **options),
        metrics.calibration_summary(y, survival, 9, **options),
        metrics.net_benefit(y, survival, 9, 0.1, **options),
    ]
    uno = metrics.concordance_index_ipcw(y, -survival, 9, details=True, **options)
    paired = metrics.compare_concordance(y, -survival, np.sign(X[:, 0]), **options)
    lines = [np.c_[table["estimate"], table["se"]] for table in tables]
    return np.vstack([*lines, uno[:2], paired[:2]]).T


def sample(rng, n, kind):
    X, time, cause = lives(rng, n)
    end = rng.uniform(0, 30, n)
    if kind == "snapshots":
        subject, y = snapshots(time, cause, end)
        return X[subject], y, y["entry"]
    if kind == "tied":
        return X, censor(np.ceil(time / 3) * 3, cause, np.ceil(end / 3) * 3), None, 1
    return X, censor(time, cause, end)


@pytest.mark.filterwarnings("ignore:At the threshold")
@pytest.mark.parametrize("kind", ["plain", "tied", "snapshots"])
def test_intervals_cover_the_truth(kind):
    rng = np.random.default_rng(0)
    truth = estimates(*sample(rng, 40_000, kind))[0]
    found, se = np.stack([estimates(*sample(rng, 500, kind)) for _ in range(80)], axis=1)
    assert_allclose(se.mean(axis=0), found.std(axis=0), rtol=0.25)
    assert 0.92 < np.mean(np.abs(found - truth) < 1.96 * se) < 0.98


def test_weighted_errors_agree_with_the_bootstrap_whatever_the_scale():
    rng = np.random.default_rng(1)
    (X, y), weight = sample(rng, 600, "plain"), rng.uniform(0.2, 3, 600)
    se = estimates(X, y, weight=weight)[1]
    assert_allclose(estimates(X, y, weight=weight * 1e6)[1], se, rtol=1e-6)
    draws = [estimates(X[r], y[r], weight=weight[r])[0] for r in rng.integers(0, 600, (100, 600))]
    assert_allclose(se, np.std(draws, axis=0), rtol=0.25)


def test_a_true_model_is_calibrated_and_the_curve_of_a_distorted_one_shows_how():
    rng, covered = np.random.default_rng(2), []
    for X, y in (sample(rng, 600, "plain") for _ in range(80)):
        table = metrics.calibration_summary(y, weibull(X, 9, 0), 9)
        covered.append((table["lower"] <= [1, 1, 0]) & (table["upper"] >= [1, 1, 0]))
    assert np.mean(covered, axis=0).min() >= 0.9
    X, y = sample(rng, 40_000, "plain")
    survival = weibull(X, 9, 0)[:, 0]
    assert_allclose(
        metrics.calibration_summary(y, weibull(2 * X, 9, 0), 9).loc["slope", "estimate"], 0.5, 0.05
    )
    curve = metrics.smooth_calibration_curve(y, survival**2, 9, level=0.999)
    assert np.sqrt(curve["predicted"]).between(curve["lower"], curve["upper"]).all()


def test_calibration_that_cannot_be_estimated_says_so():
    y = make_target(time=[1, 2, 3, 9, 9, 9], event=[1, 1, 1, 0, 0, 0])
    with pytest.warns(UserWarning, match="All the predictions are equal"):
        table = metrics.calibration_summary(y, np.full(6, 0.75), 5)
    assert_allclose(table["estimate"], [2, np.nan, 0.25])
    with pytest.warns(UserWarning, match="part the cases from the rest"):
        table = metrics.calibration_summary(y, [0.2, 0.3, 0.4, 0.6, 0.7, 0.8], 5)
    assert_allclose(table["estimate"], [1, np.nan, np.nan])
    with pytest.raises(ValueError, match="needs an event by"):
        metrics.calibration_summary(y, np.linspace(0, 1, 6), 0.5)


def test_net_benefit_at_its_extremes():
    y = make_target(time=[1, 2, 3, 9, 9], event=[1, 0, 1, 0, 0])
    with pytest.warns(UserWarning, match="At the threshold 0.7, the follow-up"):
        table = metrics.net_benefit(y, [0.3, 0.2, 0.5, 0.8, 0.9], 5, [0, 0.1, 0.7, 0.9])
    risk = 1 - 0.8 * 2 / 3
    assert_allclose(table["estimate"], [risk, (risk - 0.1) / 0.9, np.nan, 0])
    assert_allclose(table["treat_all"][:2], table["estimate"][:2])
    with pytest.raises(ValueError, match="below 1"):
        metrics.net_benefit(y, np.full(5, 0.5), 5, 1)
    with pytest.raises(ValueError, match=r"outside \[0, 1\]"):
        metrics.net_benefit(y, np.full(5, 0.5), 5, [10, 20])
