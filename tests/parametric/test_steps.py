"""The shortcuts of large location-scale fits against the plain way."""

import warnings

import numpy as np
import pytest
from numpy.testing import assert_allclose

from sksurv_lite import LogNormalAFT, ParametricSurvival, make_interval_target
from sksurv_lite._data.target import check_target
from sksurv_lite._losses.censoring import CensoredLikelihood
from sksurv_lite._losses.distributions import DISTRIBUTIONS
from sksurv_lite._losses.location_scale import LocationScale, LocationScaleLikelihood

NAMES = ["weibull", "lognormal", "loglogistic", "normal", "logistic"]


def every_kind_of_censoring(n_rows):
    rng = np.random.default_rng(0)
    X = rng.normal(size=(n_rows, 4))
    time = rng.weibull(1.5, n_rows) * np.exp(X @ [0.6, -0.5, 0.3, 0])
    lower, upper = (
        time * np.array([[1, 1], [0, 1.2], [0.7, 1.1], [0.9, np.inf]])[np.arange(n_rows) % 4].T
    )
    return X, make_interval_target(lower=lower, upper=upper)


@pytest.mark.parametrize("name", NAMES)
@pytest.mark.parametrize("alpha", [0, 0.1])
def test_concave_steps_reach_the_same_fit(name, alpha, monkeypatch):
    X, y = every_kind_of_censoring(2000)
    concave = ParametricSurvival(distribution=name, alpha=alpha).fit(X, y)
    monkeypatch.setattr("sksurv_lite.parametric._estimator._FEW_ROWS", np.inf)
    plain = ParametricSurvival(distribution=name, alpha=alpha).fit(X, y)
    assert_allclose(concave.summary()[["coef", "se"]], plain.summary()[["coef", "se"]], rtol=1e-7)


def test_one_long_step_to_the_optimum_is_not_taken_for_divergence():
    rng = np.random.default_rng(0)
    X, noise = rng.normal(size=(2000, 1)), rng.normal(size=2000)
    noise -= np.polyval(np.polyfit(X[:, 0], noise, 1), X[:, 0])
    time = np.exp(3 * X[:, 0] + 1.0003 * noise / noise.std())  # the solver starts at a scale of 1
    with warnings.catch_warnings():
        warnings.simplefilter("error")
        model = LogNormalAFT().fit(X, make_interval_target(lower=time, upper=time))
    assert model.coef_ == pytest.approx([3])


def test_concave_steps_are_fewer_far_from_the_start(monkeypatch):
    X, y = every_kind_of_censoring(2000)
    concave = LogNormalAFT().fit(X, y)
    monkeypatch.setattr("sksurv_lite.parametric._estimator._FEW_ROWS", np.inf)
    assert concave.n_iter_ < LogNormalAFT().fit(X, y).n_iter_


@pytest.mark.parametrize("name", NAMES)
@pytest.mark.parametrize("n_scales", [1, 200])
def test_the_kernels_equal_the_jets(name, n_scales):
    X, y = every_kind_of_censoring(200)
    outcome = check_target(y, np.exp(X[:, 0]), ParametricSurvival._kinds)
    law, predictors = LocationScale(DISTRIBUTIONS[name]), [X[:, 1].copy(), X[:n_scales, 2] / 3]
    quick, plain = (
        kind(outcome, law, law.distribution.log_time).at(predictors)
        for kind in (LocationScaleLikelihood, CensoredLikelihood)
    )
    assert quick.value == pytest.approx(plain.value, rel=1e-12)
    assert_allclose(quick.slopes, plain.slopes, rtol=1e-9, atol=1e-12)
    for pair, line in plain.curvatures.items():
        assert_allclose(quick.curvatures[pair], line, rtol=1e-9, atol=1e-10)
