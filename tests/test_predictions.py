"""The prediction methods agree with each other, and with slow arithmetic on the plain curve."""

from itertools import pairwise

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.integrate import quad

from sksurv_lite import CoxPH, KaplanMeier, NelsonAalen, make_target
from tests.models import (
    ALL,
    CURVES,
    FORESTS,
    MEAN_FORESTS,
    PARAMETRIC,
    SMOOTH,
    STEP_MODELS,
    customers,
    each,
    fit,
)

X, Y = customers(400)
ROWS = X[:12]
GIVEN = np.tile([0, 1, 2.5, 3], 3)


@each(ALL)
def test_shapes_order_and_monotony(model):
    fitted = fit(model, X, Y)
    assert_array_equal(fitted.event_times_, np.unique(Y["time"][Y["event"]]))
    survival = fitted.predict_survival_function(ROWS, tail="flat")
    hazard = fitted.predict_cumulative_hazard_function(ROWS, tail="flat")
    assert survival.shape == hazard.shape == (12, len(fitted.event_times_))
    assert (np.diff(survival) <= 1e-15).all()
    assert (np.diff(hazard) >= -1e-15).all()
    picked = [5, 0, 3, 0]
    times = fitted.event_times_[picked]
    assert_allclose(fitted.predict_survival_function(ROWS, times), survival[:, picked])
    assert_allclose(fitted.predict_event_probability(ROWS, times), 1 - survival[:, picked])
    assert fitted.predict_survival_function(ROWS, 3).shape == (12, 1)
    assert np.corrcoef(fitted.predict(X), fitted.predict_survival_function(X, 8)[:, 0])[0, 1] < -0.8


@each(STEP_MODELS)
def test_steps_are_right_continuous_and_start_at_one(model):
    fitted = fit(model, X, Y)
    survival = fitted.predict_survival_function(X, [0, 0.999, 2.999, 3, 3.999])
    assert (survival[:, :2] == 1).all()
    assert (fitted.predict_cumulative_hazard_function(X, 0.999) == 0).all()
    assert survival[:, 2].mean() > survival[:, 3].mean()
    assert_array_equal(survival[:, 3], survival[:, 4])


@each(ALL)
def test_given_is_a_ratio_of_the_plain_curve(model):
    fitted, times = fit(model, X, Y), np.array([0, 1, 2.5])
    survival = fitted.predict_survival_function(ROWS, times, given=GIVEN)
    hazard = fitted.predict_cumulative_hazard_function(ROWS, times, given=pd.Series(GIVEN))
    for i, given in enumerate(GIVEN):
        plain = fitted.predict_survival_function(ROWS, given + times)[i]
        assert_allclose(survival[i], plain / plain[0])
        plain = fitted.predict_cumulative_hazard_function(ROWS, given + times)[i]
        assert_allclose(hazard[i], plain - plain[0], atol=1e-14)


@each(STEP_MODELS)
@pytest.mark.parametrize("given", [None, GIVEN])
@pytest.mark.parametrize("tail", ["flat", "exponential"])
def test_means_and_quantiles_follow_the_step_curve(model, given, tail):
    fitted, options = fit(model, X, Y), {"given": given, "tail": tail}
    middles = np.arange(0, 50, 1 / 128) + 1 / 256
    area = fitted.predict_survival_function(ROWS, middles, **options).sum(axis=1) / 128
    assert_allclose(fitted.predict_mean_time(ROWS, 50, **options), area, rtol=1e-5)
    for share in (0.31, 0.97):
        times = fitted.predict_time(ROWS, share, **options)
        for i, time in enumerate(times):
            around = np.minimum([time - 1e-6, time + 1e-6], 1e9)
            before, after = fitted.predict_event_probability(ROWS, around, **options)[i]
            assert before < share
            assert after >= share or (tail == "flat" and time == np.inf)


@each(PARAMETRIC + SMOOTH)
@pytest.mark.parametrize("given", [None, 4.0, 60.0])
def test_smooth_curves_against_calculus(model, given):
    fitted, row = fit(model, X, Y), X[:1]

    def curve(name, time):
        return getattr(fitted, f"predict_{name}_function")(row, time, given=given)[0, 0]

    for horizon in (0.5, 20, 1e4):
        pieces = np.minimum([0, 1, 10, 100, 1000, 1e4], horizon)
        area = sum(
            quad(lambda t: curve("survival", t), *piece, epsrel=1e-10)[0]
            for piece in pairwise(pieces)
        )
        assert fitted.predict_mean_time(row, horizon, given=given)[0] == pytest.approx(
            area, rel=1e-7
        )
    rise = curve("cumulative_hazard", 6 + 1e-5) - curve("cumulative_hazard", 6 - 1e-5)
    assert curve("hazard", 6) == pytest.approx(rise / 2e-5, rel=1e-6)
    assert curve("density", 6) == pytest.approx(curve("hazard", 6) * curve("survival", 6))
    lowest = max(0.3, curve("survival", np.inf))  # a cure model may never get there
    assert curve("survival", fitted.predict_time(row, 0.7, given=given)) == pytest.approx(lowest)


def new_plan_beside_an_old_one():
    rng = np.random.default_rng(0)
    is_new = np.arange(3000) % 2 == 0
    leaves, end = np.ceil(rng.exponential(np.where(is_new, 25, 90))), np.where(is_new, 12, 72)
    table = pd.DataFrame({"plan": np.where(is_new, "new", "old")})
    return table, make_target(time=np.minimum(leaves, end), event=leaves <= end)


@each([*CURVES, CoxPH(strata="plan"), *MEAN_FORESTS])
def test_a_new_plan_is_never_given_a_silent_zero(model):
    table, y = new_plan_beside_an_old_one()
    fitted, both = fit(model, table, y), table[:2]
    with pytest.warns(UserWarning, match="tail=") as caught:
        risk = fitted.predict_event_probability(both, [3], given=12)[:, 0]
    assert len(caught) == 1
    assert np.isnan(risk[0])
    assert risk[1] == pytest.approx(1 - np.exp(-3 / 90), rel=0.4)
    continued = fitted.predict_event_probability(both, [3], given=12, tail="exponential")[:, 0]
    assert_allclose(continued, [1 - np.exp(-3 / 25), risk[1]], rtol=0.3)
    assert fitted.predict_event_probability(both, [3], given=12, tail="flat")[0, 0] == 0


@each(STEP_MODELS)
def test_past_the_end_is_nan_with_one_warning(model):
    capped = make_target(time=np.minimum(Y["time"], 2), event=Y["event"] & (Y["time"] <= 2))
    fitted = fit(model, X, capped)
    for predict in (
        lambda: fitted.predict_survival_function(ROWS, [3, 4]),
        lambda: fitted.predict_cumulative_hazard_function(ROWS, [3, 4]),
        lambda: fitted.predict_time(ROWS, 0.99),
        lambda: fitted.predict_mean_time(ROWS, 3),
    ):
        with pytest.warns(UserWarning, match="tail=") as caught:
            assert np.isnan(predict()).all()
        assert len(caught) == 1
    assert_allclose(fitted.predict_mean_time(ROWS), fitted.predict_mean_time(ROWS, 2))


def test_the_exponential_tail_by_hand():
    # No event in the last two fifths of follow-up, so the window widens to (4, 10].
    y = make_target(time=[1, 5, 10, 10], event=[1, 1, 0, 0])
    survival = KaplanMeier().fit(None, y).predict_survival_function(None, 16, tail="exponential")
    assert survival[0, 0] == pytest.approx(0.5 * 2 / 3)
    model = NelsonAalen().fit(None, y)
    hazard = model.predict_cumulative_hazard_function(None, 16, tail="exponential")
    assert hazard[0, 0] == pytest.approx(1 / 4 + 1 / 3 + 1 / 3)
    forever = model.predict_mean_time(None, np.inf, given=30, tail="exponential")
    assert forever[0] == pytest.approx(18)


def test_a_tail_with_no_events_to_continue_is_nan():
    model = KaplanMeier().fit(None, make_target(time=[4, 9], event=[0, 0]))
    with pytest.warns(UserWarning, match="no events"):
        assert np.isnan(model.predict_survival_function(None, 10, tail="exponential")).all()


def test_a_curve_that_has_reached_zero():
    model = KaplanMeier().fit(None, make_target(time=[1, 2, 3], event=[1, 1, 1]))
    assert model.predict_survival_function(None, 99)[0, 0] == 0
    assert model.predict_mean_time(None, 99)[0] == pytest.approx(2)
    for predict in (model.predict_survival_function, model.predict_cumulative_hazard_function):
        with pytest.warns(UserWarning, match="0 at `given`"):
            assert np.isnan(predict(None, 1, given=3)).all()
    with pytest.warns(UserWarning, match="0 at `given`"):
        assert np.isnan(model.predict_time(None, given=3)).all()
    with pytest.warns(UserWarning, match="0 at `given`"):
        assert np.isnan(model.predict_mean_time(None, 5, given=3)).all()


def test_the_mean_of_many_rows_over_many_steps():
    rng = np.random.default_rng(0)
    features = rng.normal(size=(1500, 1))
    time = rng.exponential(np.exp(-2 * features[:, 0]))
    model = CoxPH().fit(features, make_target(time=time, event=np.ones(len(time))))
    edges = np.concatenate([[0], model.event_times_])
    slow = model.predict_survival_function(features, edges[:-1]) @ np.diff(edges)
    assert_allclose(model.predict_mean_time(features), slow, rtol=1e-10)


@each([CURVES[0], CoxPH(), PARAMETRIC[1], FORESTS[1]])
def test_bad_arguments(model):
    fitted = fit(model, X, Y)
    for call, message in [
        (lambda: fitted.predict_survival_function(ROWS, [1, -1]), "times is negative"),
        (lambda: fitted.predict_survival_function(ROWS, [np.nan]), "times is negative or missing"),
        (lambda: fitted.predict_survival_function(ROWS, 1, given=[1, 2]), "given has 2 values"),
        (lambda: fitted.predict_survival_function(ROWS, 1, tail="linear"), "tail must be one of"),
        (lambda: fitted.predict_survival_function(ROWS, pd.Timedelta(days=3)), "times"),
        (lambda: fitted.predict_time(ROWS, 50), "quantile must be a number in"),
        (lambda: fitted.predict_mean_time(ROWS, given=1), "horizon is required with given"),
    ]:
        with pytest.raises(ValueError, match=message):
            call()
