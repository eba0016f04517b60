import numpy as np
import pytest
from numpy.testing import assert_allclose

from sksurv_lite import metrics
from sksurv_lite.plot import (
    AUCDisplay,
    BrierDisplay,
    CalibrationDisplay,
    DecisionCurveDisplay,
    LiftDisplay,
    TenureCalibrationDisplay,
)
from tests.metrics.models import Known, lives, snapshots, weibull
from tests.plot.drawn import legend_labels

RNG = np.random.default_rng(0)
FEATURES, TIME, CAUSE = lives(RNG, 3000)
SUBJECT, Y = snapshots(TIME, CAUSE, RNG.uniform(0, 40, 3000))
X, MODEL = FEATURES[SUBJECT], Known(weibull)
SURVIVAL = weibull(X, 6, Y["entry"][:, None], 1)
OPTIONS = {"given": Y["entry"], "cause": 1}


def test_bands_are_the_intervals_of_the_metrics():
    for kind, metric, values in (
        (BrierDisplay, metrics.brier_score, SURVIVAL),
        (AUCDisplay, metrics.cumulative_dynamic_auc, -SURVIVAL),
    ):
        display = kind.from_estimator(MODEL, X, Y, 6, cause=1, level=0.9)
        table = metric(Y, values, 6, details=True, level=0.9, **OPTIONS)
        drawn = display.ax_.collections[0].get_paths()[0].vertices[:, 1]
        assert_allclose([drawn.min(), drawn.max()], table.loc[0, ["lower", "upper"]])
        bare = kind.from_estimator(MODEL, X, Y, 6, cause=1, level=None)
        assert_allclose(bare.scores, table["estimate"])
        assert not bare.ax_.collections


def test_calibration_of_a_cause_shows_its_incidence():
    display = CalibrationDisplay.from_estimator(MODEL, X, Y, 6, cause=1, smooth=True, n_bins=4)
    groups = metrics.calibration_curve(Y, SURVIVAL, 6, n_bins=4, **OPTIONS)
    curve = metrics.smooth_calibration_curve(Y, SURVIVAL, 6, **OPTIONS)
    assert_allclose(display.line_.get_xydata(), 1 - groups[["predicted", "observed"]])
    assert_allclose(display.smooth_line_.get_xydata(), 1 - curve[["predicted", "estimate"]])
    assert display.ax_.get_ylabel() == "Observed incidence of 1"


def test_calibration_by_tenure_shows_a_model_that_ignores_it():
    display = TenureCalibrationDisplay.from_estimator(MODEL, X, Y, 6, level=0.999, name="true")
    table = display.table
    assert table["predicted"].between(table["lower"], table["upper"]).all()
    assert_allclose(display.observed_.get_ydata(), 1 - table["observed"])
    blind = Known(lambda X, times, given, cause: weibull(X, times, 0))
    other = TenureCalibrationDisplay.from_estimator(blind, X, Y, 6, name="blind", ax=display.ax_)
    assert (other.line_.get_ydata() < 1 - table["upper"])[1:].all()
    assert legend_labels(display.ax_) == ["Observed", "true", "blind"]
    with pytest.raises(ValueError, match="same tenure"):
        TenureCalibrationDisplay.from_estimator(MODEL, X, Y, 6, given=3)


def test_lift_and_decision_curves_are_the_metrics():
    table = metrics.lift_curve(Y, -SURVIVAL, 6, **OPTIONS)
    line = LiftDisplay.from_estimator(MODEL, X, Y, 6, cause=1).line_
    assert_allclose(line.get_xydata()[1:], table[["share_of_rows", "share_of_events"]])
    table = metrics.net_benefit(Y, SURVIVAL, 6, [0.05, 0.15], **OPTIONS)
    display = DecisionCurveDisplay.from_estimator(MODEL, X, Y, 6, [0.15, 0.05], cause=1)
    assert_allclose(display.line_.get_xydata(), table[["threshold", "estimate"]])
    assert_allclose(display.ax_.lines[0].get_ydata(), table["treat_all"])
    assert legend_labels(display.ax_) == ["Treat all", "Treat none", "Known"]
