import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
import polars as pl
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.compose import make_column_transformer
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, StandardScaler

from sksurv_lite import (
    CoxPH,
    KaplanMeier,
    NelsonAalen,
    RandomSurvivalForest,
    WeibullAFT,
    as_survival,
    make_target,
)
from sksurv_lite.plot import (
    FeatureEffectDisplay,
    LogLogDisplay,
    PredictedCurveDisplay,
    SurvivalCurveDisplay,
)
from sksurv_lite.stats import confidence_band
from tests.plot.drawn import band_at, legend_labels, tick_labels

D = make_target(time=[2, 3, 3, 5, 6, 8, 8, 11, 13, 15], event=[1, 1, 0, 1, 1, 1, 1, 0, 1, 0])


def test_curve_band_and_marks_by_hand():
    model = KaplanMeier().fit(None, D)
    display = SurvivalCurveDisplay.from_estimator(model, level=0.9, at_risk=[8, 0, 3])
    curve, marks = display.ax_.lines
    assert curve.get_drawstyle() == "steps-post"
    assert_allclose(curve.get_xydata()[:4], [[0, 1], [2, 0.9], [3, 0.8], [5, 0.8 * 6 / 7]])
    assert_allclose(marks.get_xydata()[0], [3, 0.8])
    assert_array_equal(marks.get_xdata(), [3, 11, 15])
    last = model.summary(level=0.9).iloc[-1]
    assert_allclose(band_at(display.ax_.collections[0], 15), last[["lower", "upper"]].tolist())
    assert tick_labels(display.at_risk_axes_[0].xaxis) == ["10", "9", "5"]


@pytest.mark.parametrize(
    ("estimator", "kind", "method"),
    [
        (KaplanMeier, None, "predict_survival_function"),
        (KaplanMeier, "event_probability", "predict_event_probability"),
        (NelsonAalen, None, "predict_cumulative_hazard_function"),
    ],
)
def test_each_group_is_its_prediction(churn, estimator, kind, method):
    model = estimator(by=["contract", "autopay"]).fit(*churn)
    display = SurvivalCurveDisplay.from_estimator(model, kind=kind)
    X = churn[0]
    names = X["contract"] + ", " + X["autopay"].astype(str)
    assert legend_labels(display.ax_) == sorted(set(names))
    for line, curve in zip(display.lines_, display.curves, strict=True):
        row = X[names == line.get_label()].iloc[:1]
        assert_allclose(line.get_ydata(), getattr(model, method)(row, line.get_xdata())[0])
        assert not ((curve.lower > curve.y) | (curve.upper < curve.y)).any()


def test_table_counts_the_rows_and_stays_under_the_ticks(churn):
    X, y = churn
    display = SurvivalCurveDisplay.from_estimator(KaplanMeier(by="plan").fit(X, y))
    display.ax_.set_xlim(0, 35)
    display.figure_.canvas.draw()
    times = display.at_risk.columns.to_numpy()
    for plan, line in zip(display.at_risk.index, display.at_risk_axes_, strict=True):
        expected = (y["time"][X["plan"] == plan, None] >= times).sum(axis=0)
        assert tick_labels(line.xaxis) == [str(count) for count in expected]
        box = line.get_xticklabels()[2].get_window_extent()
        assert abs((box.x0 + box.x1) / 2 - display.ax_.transData.transform((times[2], 0))[0]) < 1
        assert 0 < box.y0 < box.y1 < display.ax_.xaxis.label.get_window_extent().y0


def test_a_long_curve_is_thinned_to_its_own_points():
    rng = np.random.default_rng(0)
    y = make_target(time=rng.exponential(size=30_000), event=rng.random(30_000) < 0.7)
    model = KaplanMeier().fit(None, y)
    (line,) = SurvivalCurveDisplay.from_estimator(model).ax_.lines  # and no smear of marks
    time, survival = line.get_data()
    assert len(time) <= 2002
    assert time[-1] == y["time"].max()
    assert_allclose(survival, model.predict_survival_function(None, time)[0])
    assert np.abs(np.diff(survival)).max() < 0.01


@pytest.mark.parametrize("kind", ["survival", "cumulative_hazard"])
@pytest.mark.parametrize("event", [[0, 0, 0], [1, 1, 1]])
def test_curves_that_never_fall_or_reach_zero_render(kind, event):
    X = pd.DataFrame({"time": ["a", "a", "b"]})
    model = KaplanMeier(by="time").fit(X, make_target(time=[0, 2, 3], event=event))
    display = SurvivalCurveDisplay.from_estimator(model, kind=kind)
    display.figure_.canvas.draw()
    assert [line.get_xdata()[-1] for line in display.lines_] == [2, 3]


def test_a_second_display_on_the_same_axes_adds_to_the_first():
    first = SurvivalCurveDisplay.from_estimator(KaplanMeier().fit(None, D[:5]), name="early")
    second = SurvivalCurveDisplay.from_estimator(
        KaplanMeier().fit(None, D), name="all", ax=first.ax_
    )
    assert legend_labels(first.ax_) == ["early", "all"]
    assert first.lines_[0].get_color() != second.lines_[0].get_color()
    assert first.ax_.get_xlim()[1] >= 15
    assert len(plt.get_fignums()) == 1


def test_log_log_leaves_out_what_has_no_logarithm():
    y = make_target(time=[0, 1, 2, 3], event=[1, 1, 1, 1])
    display = LogLogDisplay.from_estimator(KaplanMeier().fit(None, y))
    assert display.ax_.get_xscale() == "log"
    assert_allclose(display.lines_[0].get_data(), [[1, 2], np.log(-np.log([0.5, 0.25]))])


@pytest.mark.parametrize(
    "model", [CoxPH(), WeibullAFT(), RandomSurvivalForest(n_estimators=5, random_state=0)]
)
@pytest.mark.parametrize("options", [{}, {"given": [3, 20], "tail": "exponential"}])
def test_predicted_curves_are_the_predictions(churn, model, options):
    rows = churn[0].iloc[[7, 3]]
    display = PredictedCurveDisplay.from_estimator(model.fit(*churn), rows, **options)
    expected = model.predict_survival_function(rows, display.lines_[0].get_xdata(), **options)
    assert_allclose([line.get_ydata() for line in display.lines_], expected)
    assert legend_labels(display.ax_) == ["Row 7", "Row 3"]
    assert (display.lines_[0].get_drawstyle() == "default") == isinstance(model, WeibullAFT)


def test_a_predicted_curve_stops_with_its_follow_up():
    X = pd.DataFrame({"plan": ["new"] * 3 + ["old"] * 7})
    model = KaplanMeier(by="plan").fit(X, D)
    time, survival = PredictedCurveDisplay.from_estimator(model, X[:1]).lines_[0].get_data()
    assert_array_equal(np.isnan(survival), time > 3)
    with pytest.warns(UserWarning, match="tail"):
        PredictedCurveDisplay.from_estimator(model, X[:1], times=[1, 9])


def test_predicted_band(churn):
    model, row = CoxPH().fit(*churn), churn[0][:1]
    display = PredictedCurveDisplay.from_estimator(
        model, row, times=[0, 10], training_data=churn, level=0.8
    )
    band = confidence_band(model, *churn, row, [10], level=0.8)
    assert_allclose(display.curves[0].lower[-1], band["lower"][0, 0])
    assert_allclose(display.curves[0].upper[-1], band["upper"][0, 0])
    assert len(display.ax_.collections) == 1


@pytest.mark.parametrize("container", ["pandas", "category", "polars"])
def test_feature_effect_is_the_mean_prediction_through_a_pipeline(churn, container):
    frame, y = churn
    convert = {
        "pandas": pd.DataFrame.copy,
        "category": lambda X: X.astype({"plan": "category"}),
        "polars": lambda X: pl.DataFrame(X.to_dict("list")),
    }[container]
    coder = make_column_transformer(
        (OneHotEncoder(drop="first"), ["plan"]), (StandardScaler(), ["age"])
    )
    X, weight = convert(frame), np.arange(len(y)) % 3
    model = make_pipeline(coder, CoxPH()).fit(X, y)
    display = FeatureEffectDisplay.from_estimator(
        model, X, "plan", times=[5, 20], sample_weight=weight
    )
    assert legend_labels(display.ax_) == ["basic", "plus", "premium"]
    for line in display.lines_:
        changed = convert(frame.assign(plan=line.get_label()))
        curves = as_survival(model).predict_survival_function(changed, [5, 20])
        assert_allclose(line.get_ydata(), np.average(curves, axis=0, weights=weight))
    assert X.equals(convert(frame))


def test_feature_effect_on_an_integer_array(churn):
    X, y = churn[0][["age", "support_calls"]].to_numpy(), churn[1]
    model = WeibullAFT().fit(X, y)
    default = FeatureEffectDisplay.from_estimator(model, X, 0)
    assert_allclose(
        np.double(legend_labels(default.ax_)), np.quantile(X[:, 0], [0.1, 0.5, 0.9]), 0.03
    )
    (line,) = FeatureEffectDisplay.from_estimator(model, X[:1], 1, [2.5], times=[9]).lines_
    assert_allclose(line.get_ydata(), model.predict_survival_function([[X[0, 0], 2.5]], 9)[0])


def test_clear_errors_leave_no_figure_open(churn):
    X, y = churn
    cox = CoxPH().fit(X, y)
    with pytest.raises(TypeError, match="PredictedCurveDisplay"):
        SurvivalCurveDisplay.from_estimator(cox)
    with pytest.raises(ValueError, match=r"21 groups.*Bin"):
        SurvivalCurveDisplay.from_estimator(KaplanMeier(by="age").fit(X, y))
    with pytest.raises(ValueError, match="21 rows; got 600"):
        PredictedCurveDisplay.from_estimator(cox, X)
    with pytest.raises(ValueError, match="labels has 1 values"):
        PredictedCurveDisplay.from_estimator(cox, X[:2], labels=["a"])
    with pytest.raises(ValueError, match="'income', which is not a column"):
        FeatureEffectDisplay.from_estimator(cox, X, "income")
    assert not plt.get_fignums()
