"""The stretch that undoes a forest's pull towards the average row."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.optimize import minimize_scalar

from sksurv_lite import RandomSurvivalForest, make_target
from sksurv_lite.forest import _calibration, _stretch
from sksurv_lite.forest._growing.exposure import Exposure

TIMES = np.array([0.2, 0.5, 1.0])


def many_small_effects(n_rows, seed=0):
    """Return X, y and the true survival at TIMES."""
    rng = np.random.default_rng(seed)
    X = rng.normal(size=(n_rows, 12))
    rate = np.exp(0.3 * X.sum(axis=1))
    leaves, lost = rng.exponential(1 / rate), rng.uniform(0, 3, n_rows)
    y = make_target(time=np.minimum(leaves, lost), event=leaves < lost)
    return X, y, np.exp(-np.outer(rate, TIMES))


def grow(X, y, **parameters):
    settings = {"n_estimators": 150, "min_samples_leaf": 20, "random_state": 0}
    return RandomSurvivalForest(**settings | parameters).fit(X, y)


@pytest.mark.parametrize("most_rows", [10_000, 500])
def test_curves_come_nearer_the_truth_and_risks_stay(most_rows, monkeypatch):
    monkeypatch.setattr(_calibration, "_MOST_ROWS", most_rows)
    (X, y, _), (new, _, truth) = many_small_effects(2000), many_small_effects(2000, seed=1)
    forests = grow(X, y), grow(X, y, calibrate=False)
    stretched, plain = (forest.predict_survival_function(new, TIMES) for forest in forests)
    assert np.abs(stretched - truth).mean() < 0.7 * np.abs(plain - truth).mean()
    assert_allclose(stretched.mean(axis=0), truth.mean(axis=0), atol=0.02)
    assert_array_equal(*(forest.predict(new) for forest in forests))


def test_a_forest_that_has_the_effect_right_is_not_stretched():
    rng = np.random.default_rng(0)
    trial = rng.random((8000, 1)) < 0.5
    months = rng.geometric(np.where(trial[:, 0], 0.6, 0.1))
    forest = grow(trial, make_target(time=np.minimum(months, 6), event=months <= 6))
    predicted = forest.predict_survival_function([[True], [False]], [1, 3])
    assert_allclose(predicted, [[0.4, 0.4**3], [0.9, 0.9**3]], atol=0.02)


def test_each_power_maximises_the_likelihood_of_its_cause():
    rng = np.random.default_rng(0)
    risks, expected = np.exp(rng.normal(0, 0.5, (400, 2))), rng.uniform(0, 1, (400, 3))
    ratios = risks[:, :, None] * rng.uniform(0.5, 1.5, (400, 2, 3))
    due = ratios * expected[:, None]
    observed = rng.poisson(due * risks[:, :, None] ** np.array([[0.2], [0.9]])).astype(float)
    observed *= due.sum(axis=0) / observed.sum(axis=0)
    hazards, continuous = _stretch.Hazards(ratios, risks), np.zeros(3)
    stretch = _stretch.fit_stretch(hazards, Exposure(observed, expected), continuous)

    def loss(power, cause):
        shares = due[:, cause] * risks[:, [cause]] ** (power - 1)
        prior = ((power - _stretch._USUAL_POWER) / _stretch._POWER_SPREAD) ** 2 / 2
        return prior - np.sum(observed[:, cause] * np.log(shares / shares.sum(axis=0)))

    assert_allclose(stretch.powers, [minimize_scalar(loss, args=c).x for c in (0, 1)], atol=1e-5)
    more = _stretch.fit_stretch(hazards, Exposure(1.2 * observed, expected), continuous)
    stretched = more.apply(hazards, continuous) * expected[:, None]
    assert_allclose(stretched.sum(axis=0), 1.2 * observed.sum(axis=0), rtol=1e-3)


def test_the_stretch_multiplies_odds():
    hazards = _stretch.Hazards(np.array([[[2.0, 1.0]]]), np.array([[4.0]]))
    stretch = _stretch.Stretch(np.array([1.5]), np.array([[1.5, 1.5]]))
    # Even odds become 3 to 1, and a certain event stays certain.
    assert_allclose(stretch.apply(hazards, np.array([0.25, 1])), [[[0.75 / 0.25, 1]]])
