"""The repeating tail and discounting, against curves that are unrolled step by step."""

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy.integrate import trapezoid

from sksurv_lite import ExponentialAFT, KaplanMeier, make_target
from sksurv_lite._curves import protocol
from tests.models import ALL, STEP_MODELS, customers, each, fit

X, Y = customers(300)
# Every group is then followed to month 14, and times are whole months.
Y = make_target(time=np.minimum(Y["time"], 14), event=Y["event"] & (Y["time"] <= 14))
ROWS = X[:12]


def renewals(end):
    """Return 1,000 customers, of whom 30% leave at each yearly renewal up to `end`."""
    years = np.arange(1, end // 12 + 1)
    leavers = 300 * 0.7 ** (years - 1)
    y = make_target(time=[*(12 * years), end], event=[*(years > 0), False])
    return KaplanMeier().fit(None, y, [*leavers, 1000 - leavers.sum()])


@pytest.mark.parametrize("end", [24, 25, 30, 35.9, 36, 47])
@pytest.mark.parametrize("given", [20, 24, 36, 47.5, 1200])
def test_yearly_renewals_go_on_wherever_the_export_ends(end, given):
    curve = renewals(end)
    risk = curve.predict_event_probability(None, [12, 24], given=given, tail=12)
    assert_allclose(risk, [[0.3, 0.51]])
    to_renewal = 12 - given % 12
    assert curve.predict_time(None, 0.7, given=given, tail=12) == pytest.approx(to_renewal + 36)
    lifetime = curve.predict_mean_time(None, np.inf, given=given, tail=12)
    assert lifetime == pytest.approx(to_renewal + 12 * 0.7 / 0.3)


@each([model for model in STEP_MODELS if getattr(model, "aggregation", None) != "mean"])
@pytest.mark.parametrize("given", [0, 6, 14, 23])
def test_a_repeating_tail_is_the_curve_unrolled(model, given):
    fitted = fit(model, X, Y)
    known = fitted.predict_survival_function(ROWS, np.arange(15))
    rows = ROWS[known[:, -1] > 0]
    kept = known[known[:, -1] > 0, 1:] / known[known[:, -1] > 0, :-1]
    unrolled = np.hstack([kept, np.tile(kept[:, -5:], 200)])[:, given:].cumprod(axis=1)
    options, months = {"given": given, "tail": 5}, np.arange(1, 41)
    assert_allclose(fitted.predict_survival_function(rows, months, **options), unrolled[:, :40])
    below = unrolled < 0.0123
    expected = np.where(below.any(axis=1), below.argmax(axis=1) + 1, np.inf)
    ends = np.isfinite(expected) | (kept[:, -5:] == 1).all(axis=1)
    assert_allclose(fitted.predict_time(rows, 1 - 0.0123, **options)[ends], expected[ends])
    worth = -np.diff(np.exp(-0.02 * np.append(np.arange(38), 37.5))) / 0.02
    value = worth[0] + unrolled[:, :37] @ worth[1:]
    assert_allclose(fitted.predict_mean_time(rows, 37.5, discount=0.02, **options), value)


@each(ALL)
@pytest.mark.parametrize("tail", ["flat", "exponential"])
@pytest.mark.parametrize("given", [None, 3.3])
def test_discounting_is_an_integral(model, given, tail):
    fitted, times = fit(model, X, Y), np.linspace(0, 30, 6001)
    survival = fitted.predict_survival_function(ROWS[:3], times, given=given, tail=tail)
    value = fitted.predict_mean_time(ROWS[:3], 30, given=given, tail=tail, discount=0.1)
    # The trapezoid rule errs by at most half a step's width for each unit that S falls.
    assert_allclose(value, trapezoid(survival * np.exp(-0.1 * times), times), atol=0.0025)


def test_the_value_of_a_constant_hazard():
    model = ExponentialAFT().fit(X, Y)
    value = model.predict_mean_time(ROWS, np.inf, given=7, discount=0.01)
    assert_allclose(value, 1 / (np.exp(model.predict(ROWS)) + 0.01), rtol=1e-7)


def test_a_period_longer_than_follow_up_is_unknown():
    with pytest.warns(UserWarning, match="shorter follow-up than the period"):
        survival = renewals(24).predict_survival_function(None, [12, 30], tail=25)
    assert_allclose(survival, [[0.7, np.nan]])


@pytest.mark.parametrize("tail", [0, -12, np.inf, np.nan, True, [12]])
def test_bad_periods(tail):
    with pytest.raises(ValueError, match="tail must be"):
        renewals(24).predict_survival_function(None, 30, tail=tail)


@each(STEP_MODELS)
def test_blocks_of_rows_change_nothing_and_warn_once(model, monkeypatch):
    fitted, given = fit(model, X, Y), np.arange(12.0) / 4
    with pytest.warns(UserWarning, match="tail=") as whole:
        expected = fitted.predict_survival_function(ROWS, [1, 12], given=given)
    monkeypatch.setattr(protocol, "_BLOCK_VALUES", 10)
    with pytest.warns(UserWarning, match="tail=") as in_blocks:
        assert_allclose(fitted.predict_survival_function(ROWS, [1, 12], given=given), expected)
    assert [str(w.message) for w in in_blocks] == [str(w.message) for w in whole]
