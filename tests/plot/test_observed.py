"""The figures of a paper: Kaplan-Meier with its tables, incidences, and Turnbull's curve."""

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

from sksurv_lite import KaplanMeier, make_interval_target, make_target
from sksurv_lite.nonparametric import AalenJohansen, Turnbull
from sksurv_lite.plot import SurvivalCurveDisplay
from sksurv_lite.plot._incidence import IncidenceDisplay, StackedIncidenceDisplay
from sksurv_lite.stats import logrank_test, split_at_times
from sksurv_lite.stats._gray import gray_test
from tests.nonparametric.reference import with_causes
from tests.nonparametric.test_follow_up import E_X, E
from tests.plot.drawn import band_at, legend_labels, tick_labels
from tests.reference import SIMULATED, simulated_target

X, EVERY_COUNT = SIMULATED[["arm"]], ["at_risk", "events", "censored"]


def texts(display):
    return [text.get_text() for text in display.ax_.texts]


def test_counts_marks_and_median_of_rows_in_pieces():
    model = KaplanMeier().fit(*split_at_times(E_X, E, [4, 10]))
    display = SurvivalCurveDisplay.from_estimator(
        model, at_risk=[0, 10, 17], table=EVERY_COUNT, median=True
    )
    rows = [" ".join(tick_labels(row.xaxis)) for row in display.at_risk_axes_]
    assert rows == ["10 4 1", "0 5 7", "0 1 3"]
    _, marks, across, down = display.ax_.lines
    assert_allclose(marks.get_xdata(), [5, 11, 17])
    assert_allclose(
        [across.get_xydata(), down.get_xydata()], [[[0, 0.5], [9, 0.5]], [[9, 0], [9, 0.5]]]
    )
    assert not any("weighted" in text for text in texts(display))


@pytest.mark.parametrize("entry", [False, True])
def test_the_p_value_is_that_of_the_rows(entry):
    y, weight = with_causes(entry), SIMULATED["counts"]
    plain = SurvivalCurveDisplay.from_estimator(
        KaplanMeier(by="arm").fit(X, y, weight), pvalue=True
    )
    assert "Number at risk (weighted)" in texts(plain)
    result = logrank_test(y, X["arm"], sample_weight=weight)
    given = SurvivalCurveDisplay.from_estimator(KaplanMeier(by="arm").fit(X, y), pvalue=result)
    assert plain.note == given.note
    assert plain.note in texts(plain)
    model = AalenJohansen(by="site").fit(SIMULATED, y, weight)
    p = gray_test(y, SIMULATED["site"], 2, sample_weight=weight).pvalue
    assert IncidenceDisplay.from_estimator(model, cause=2, pvalue=True).note.endswith(f"= {p:.3f}")
    p = logrank_test(y, SIMULATED["site"], sample_weight=weight).pvalue
    model = KaplanMeier(by="site").fit(SIMULATED, y, weight)
    assert SurvivalCurveDisplay.from_estimator(model, pvalue=True).note == f"Log-rank p = {p:.3f}"


def test_the_axis_starts_where_follow_up_does():
    y = make_target(time=E["time"] + 60, event=E["event"], entry=np.full(10, 60))
    display = SurvivalCurveDisplay.from_estimator(KaplanMeier().fit(None, y))
    assert display.ax_.get_xlim()[0] == display.at_risk.columns[0] == 60
    assert display.at_risk.iloc[0, 0] == 10


@pytest.mark.parametrize("n_rows", [1, 2])
def test_the_table_fits_on_a_plain_figure(n_rows):
    figure, axes = plt.subplots(n_rows, squeeze=False)
    model = KaplanMeier(by="arm").fit(X + " is a rather long label", simulated_target())
    display = SurvivalCurveDisplay.from_estimator(model, table=EVERY_COUNT, ax=axes[0, 0])
    figure.canvas.draw()
    floor = axes[1, 0].bbox.y1 if n_rows > 1 else 0
    for text in [*display.ax_.texts, *display.at_risk_axes_[-1].get_xticklabels()]:
        assert text.get_window_extent().x0 >= 0
        assert text.get_window_extent().y0 >= floor


def test_incidence_by_group_and_by_cause():
    model = AalenJohansen(by="arm").fit(X, y := with_causes())
    display = IncidenceDisplay.from_estimator(model, cause=3, at_risk=[0, 9], table=EVERY_COUNT)
    assert legend_labels(display.ax_) == ["a", "b", "c"]
    for arm, line in zip("abc", display.lines_, strict=True):
        row = pd.DataFrame({"arm": [arm]})
        expected = model.predict_event_probability(row, line.get_xdata(), cause=3)
        assert_allclose(line.get_ydata(), expected[0])
        own = y[X["arm"] == arm]
        events = ((own["cause"] == 3) & (own["time"] <= 9)).sum()
        assert display.counts["Events so far"].loc[arm, 9] == events
    assert legend_labels(IncidenceDisplay.from_estimator(model).ax_)[2:4] == ["a: 3", "b: 1"]


def test_stacked_layers_fill_the_whole():
    model = AalenJohansen(by="arm").fit(X, with_causes())
    assert len(StackedIncidenceDisplay.from_estimator(model).axes_) == 3
    display = StackedIncidenceDisplay.from_estimator(model, group="b")
    assert legend_labels(display.ax_) == ["No event", "3", "2", "1"]
    table = model.summary().query("arm == 'b'")
    end = table["time"].max()
    tops = [band_at(layer, end)[1] for layer in display.ax_.collections]
    assert_allclose(tops, [*table[table["time"] == end]["incidence"].cumsum(), 1])


def test_turnbull_slopes_through_boxes():
    y = make_interval_target(lower=[0, 2, 3, 6, 4], upper=[2, 5, 6, None, None])
    model = Turnbull(by=0).fit([[0], [0], [0], [0], [1]], y)
    display = SurvivalCurveDisplay.from_estimator(model, median=True)
    curve, flat = display.curves
    assert display.lines_[0].get_drawstyle() == "default"
    assert_allclose(np.interp([1, 2.5, 4, 6], curve.x, curve.y), [0.875, 0.75, 0.5, 0.25])
    assert_allclose([np.interp(4, curve.x, edge) for edge in curve[3:]], [0.25, 0.75])
    assert_allclose([flat.x, flat.y], [[0, 4], [1, 1]])
    assert_allclose(display.medians, [4])


def test_clear_errors_leave_no_figure_open():
    causes = AalenJohansen(by="arm").fit(X, with_causes())
    robust = KaplanMeier(by="arm", robust=True).fit(X, simulated_target())
    for display, model, options, message in [
        (SurvivalCurveDisplay, robust, {"pvalue": True}, "pass a p-value"),
        (SurvivalCurveDisplay, robust, {"pvalue": 5}, "pvalue must be a number"),
        (SurvivalCurveDisplay, robust, {"table": "deaths"}, "table must be one of"),
        (IncidenceDisplay, causes, {"cause": 9}, "cause must be one of 1, 2, 3"),
        (IncidenceDisplay, causes, {"pvalue": True}, "needs a cause"),
        (StackedIncidenceDisplay, causes, {"group": "z"}, "group must be one of"),
    ]:
        with pytest.raises(ValueError, match=message):
            display.from_estimator(model, **options)
    with pytest.raises(TypeError, match="IncidenceDisplay"):
        SurvivalCurveDisplay.from_estimator(causes)
    assert not plt.get_fignums()
