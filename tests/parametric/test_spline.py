from itertools import pairwise

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy.integrate import quad
from scipy.interpolate import CubicSpline

from sksurv_lite import ParametricSurvival, RoystonParmar, make_target
from sksurv_lite._losses.distributions import EXTREME_VALUE
from sksurv_lite.parametric._spline_curves import SplineCurves
from tests.models import customers

X, Y = customers(entry=True)


@pytest.mark.parametrize(("n_knots", "expected"), [(0, -42.7716922), (1, -42.5586796)])
def test_twelve_events(n_knots, expected):
    y = make_target(time=[1, 2, 3, 4, 5, 7, 9, 12, 16, 22, 30, 45], event=[1] * 12)
    model = RoystonParmar(n_knots=n_knots).fit(None, y)
    assert model.log_likelihood_ == pytest.approx(expected, abs=1e-6)
    assert model.predict_survival_function(None, [0, np.inf]).tolist() == [[1, 0]]


@pytest.mark.parametrize(
    ("scale", "name"), [("hazard", "weibull"), ("odds", "loglogistic"), ("normal", "lognormal")]
)
def test_no_inner_knots_is_an_aft_model(scale, name):
    spline = RoystonParmar(n_knots=0, scale=scale).fit(X, Y)
    aft = ParametricSurvival(distribution=name).fit(X, Y)
    assert spline.aic_ == pytest.approx(aft.aic_)
    for answer in (
        lambda model: model.predict_hazard_function(X, [0, 0.1, 5, 99]),
        lambda model: model.predict_time_interval(X),
        lambda model: model.predict_mean_time(X, np.inf, given=2),
    ):
        assert_allclose(answer(spline), answer(aft), rtol=1e-6)


def test_a_spline_that_falls_gives_its_running_maximum():
    knots, rng = np.array([-1, 0, 0.5, 2, 3]), np.random.default_rng(0)
    spline = CubicSpline(knots, rng.normal(0.4, 1, (5, 40)).cumsum(axis=0) - 2, bc_type="natural")
    curves = SplineCurves.from_pieces(EXTREME_VALUE, knots, spline.c.T, np.zeros(40), 1.0)
    log_time = np.linspace(-1, 3, 8001)
    found = np.log(curves.cumulative_hazard(np.exp(log_time), None, None))
    assert_allclose(found, np.maximum.accumulate(spline(log_time)).T, atol=1e-5)

    times = np.r_[0, np.geomspace(1e-3, 1e3, 3000), np.inf]
    assert (np.diff(curves.survival(times, None)) <= 0).all()
    assert (curves.hazard(times[:-1], None) >= 0).all()
    median = curves.quantile(0.5, None)[:, None]
    assert np.isinf(median).any()
    assert (curves.log_survival(median * 0.9999) > np.log(0.5)).all()
    assert (curves.log_survival(median * 1.0001 + 1e-300) < np.log(0.5))[np.isfinite(median)].all()
    for row in range(4):
        one = curves.take(np.array([row]))
        area = sum(
            quad(
                lambda t, one=one: one.survival(np.array([t]), None)[0, 0] * np.exp(-t / 9), *ends
            )[0]
            for ends in pairwise([0, *np.exp(knots), 30])
        )
        assert one.mean(np.array([30.0]), None, None, 1 / 9)[0] == pytest.approx(area, rel=1e-5)


def test_a_fit_that_falls_between_its_events_says_so():
    rng = np.random.default_rng(0)
    time = np.r_[rng.uniform(1, 1.3, 60), rng.uniform(90, 100, 60)]
    with pytest.warns(UserWarning, match="spline falls"):
        model = RoystonParmar(n_knots=4).fit(None, make_target(time=time, event=np.ones(120)))
    assert (np.diff(model.predict_survival_function(None, np.arange(0, 120, 0.1))) <= 0).all()


def test_an_effect_that_reverses_is_followed():
    rng = np.random.default_rng(0)
    x = rng.integers(0, 2, (20_000, 1))
    time = 5 * rng.weibull(np.where(x[:, 0], 0.7, 2))
    model = RoystonParmar(time_varying=0).fit(x, make_target(time=time.clip(0, 9), event=time < 9))
    truth = np.exp(-((np.array([1, 3, 8]) / 5) ** np.array([[2], [0.7]])))
    assert_allclose(model.predict_survival_function([[0], [1]], [1, 3, 8]), truth, atol=0.015)
    effect = np.diff(
        np.log(model.predict_cumulative_hazard_function([[0], [1]], time[time < 9])), axis=0
    )
    assert model.coef_[0] == pytest.approx(effect.mean())


@pytest.mark.parametrize("counts", [[70, 10, 10, 5, 3, 2], [50, 30, 20]])
def test_tied_times_get_distinct_knots_and_no_more_than_they_can_fix(counts):
    time = np.arange(1, len(counts) + 1).repeat(counts)
    model = RoystonParmar().fit(None, make_target(time=time, event=np.ones(100)))
    assert len(np.unique(model.knots_)) == len(model.knots_) == min(len(counts), 5)


def test_refusals():
    with pytest.raises(ValueError, match="events at two or more times"):
        RoystonParmar().fit(None, make_target(time=[3, 3, 4], event=[1, 1, 0]))
    for name, value in {"n_knots": -1, "scale": "log", "time_varying": "tenure"}.items():
        with pytest.raises(ValueError, match=name):
            RoystonParmar(**{name: value}).fit(X, Y)


def test_changing_the_knots_that_it_hands_out_changes_no_prediction():
    model = RoystonParmar().fit(X, Y)
    before = model.predict_survival_function(X, [3, 9])
    model.knots_ /= 365
    assert (model.predict_survival_function(X, [3, 9]) == before).all()
