import numpy as np
import pytest
from numpy.testing import assert_allclose

from sksurv_lite import CoxPH, ExponentialAFT, FineGray, KaplanMeier, WeibullAFT, make_target
from sksurv_lite.datasets import make_loans
from sksurv_lite.nonparametric import Turnbull
from sksurv_lite.plot._fitted import FittedCurveDisplay
from sksurv_lite.stats import split_at_times
from tests.models import customers
from tests.parametric.data import visits

X, Y = customers()


def test_each_group_has_its_observed_curve_and_each_model_its_mean():
    weights = np.arange(len(Y)) % 3
    models = {"$a$": WeibullAFT().fit(X, Y), "_b": CoxPH().fit(X, Y)}
    display = FittedCurveDisplay.from_estimator(models, X, Y, by="plan", sample_weight=weights)
    pro = (X["plan"] == "pro").to_numpy()
    times, drawn = display.observed_lines_[2].get_data()
    observed = KaplanMeier().fit(None, Y[pro], weights[pro])
    assert_allclose(drawn, observed.predict_survival_function(None, times)[0])
    for line, model in zip(display.lines_[2::3], models.values(), strict=True):
        times, drawn = line.get_data()
        assert_allclose(
            drawn, np.average(model.predict_survival_function(X[pro], times), 0, weights[pro])
        )
    labels = [text.get_text() for text in display.ax_.get_legend().get_texts()]
    assert labels == ["basic", "plus", "pro", "Kaplan-Meier", "$a$", "_b"]


def test_intervals_are_drawn_by_turnbull_and_a_model_may_go_further():
    y = visits(200).y
    model = WeibullAFT().fit(None, y)
    display = FittedCurveDisplay.from_estimator(
        model, None, y, horizon=30, kind="event_probability"
    )
    for line, source in [
        (display.observed_lines_[0], Turnbull().fit(None, y)),
        (display.lines_[0], model),
    ]:
        times, drawn = line.get_data()
        assert_allclose(
            drawn, source.predict_event_probability(None, times, tail="flat")[0], atol=1e-12
        )
    assert display.observed_lines_[0].get_xdata()[-1] < 12 < display.lines_[0].get_xdata()[-1]


def test_the_true_model_follows_the_observed_curve_of_snapshots():
    """A plain mean over the rows would count the long-lived many times."""
    rng = np.random.default_rng(0)
    x = rng.normal(size=(3000, 1))
    time = rng.exponential(6 * np.exp(1.5 * x[:, 0]))
    x, y = split_at_times(x, make_target(time=time.clip(0, 12), event=time < 12), np.arange(1, 12))
    display = FittedCurveDisplay.from_estimator(ExponentialAFT().fit(x, y), x, y)
    times, drawn = display.lines_[0].get_data()
    assert_allclose(drawn, np.interp(times, *display.observed_lines_[0].get_data()), atol=0.02)


def test_too_many_groups():
    with pytest.raises(ValueError, match="holds 7 groups"):
        FittedCurveDisplay.from_estimator(WeibullAFT().fit(X, Y), X, Y, by="usage")


def test_a_curve_of_one_cause_is_not_set_against_that_of_any_event():
    loans, y = make_loans(300, random_state=0)
    with pytest.raises(ValueError, match="for the cause 'default' only"):
        FittedCurveDisplay.from_estimator(FineGray(cause="default").fit(loans, y), loans, y)
