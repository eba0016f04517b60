"""The figures of a paper."""

import matplotlib.pyplot as plt
import numpy as np
import polars as pl
import pytest
from numpy.testing import assert_allclose
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from sksurv_lite import CoxPH, WeibullAFT
from sksurv_lite.competing import CauseSpecific
from sksurv_lite.datasets import load_gbsg2, make_churn, make_loans
from sksurv_lite.plot import (
    AdjustedCurveDisplay,
    CoefficientDisplay,
    FeatureEffectDisplay,
    HazardRatioDisplay,
    PredictedCurveDisplay,
    SchoenfeldDisplay,
    SubgroupDisplay,
)
from sksurv_lite.stats import adjusted_curves, ph_test, subgroup_effects, term_tests
from tests.plot.drawn import band_at, legend_labels, tick_labels

X, Y = load_gbsg2()


def lines_of(display):
    """Read a forest plot back as a reader would, from left to right on each line."""
    lines = [[label.strip()] for label in tick_labels(display.ax_.yaxis)]
    for text in display.ax_.texts:
        if text.xycoords != "axes fraction" and text.get_text():
            lines[text.xy[1]].append(text.get_text())
    return lines


def test_a_forest_plot_with_references_counts_and_a_spline():
    model = CoxPH(formula="C(tgrade, contr.treatment('II')) + cr(age, df=3) + pnodes").fit(X, Y)
    display = CoefficientDisplay.from_estimator(
        model, X, Y, labels={"tgrade": "Grade", "pnodes": "Nodes"}
    )
    row = model.summary().loc["tgrade[III]"]
    written = "{:.2f} ({:.2f} to {:.2f})".format(*row.filter(like="ratio"))
    lines = lines_of(display)
    assert [line[:3] for line in lines] == [
        ["Grade"],
        ["II", "444", "202"],
        ["I", "81", "18"],
        ["III", "161", "79"],
        ["cr(age, df=3)", "686", "299"],
        ["Nodes", "686", "299"],
    ]
    assert lines[1][3:] == ["Reference"]
    assert lines[3][3:] == [written, f"{row['p']:.3f}"]
    assert lines[4][3] == "Spline, 3 df"
    assert display.table["p"]["cr(age, df=3)"] == term_tests(model)["p"]["cr(age, df=3)"]
    ratios = np.exp(model.coef_)
    assert_allclose(display.points_.get_data(), [[1, *ratios[:2], np.nan, ratios[-1]], range(1, 6)])


def test_a_penalised_forest_plot_has_every_level_and_no_p():
    data = X[["tgrade"]]
    display = CoefficientDisplay.from_estimator(
        CoxPH(alpha=1e-3, l1_ratio=1e-4).fit(data, Y), data, Y
    )
    assert display.table["n"].tolist() == [81, 444, 161]
    assert "p" not in display.table
    with pytest.raises(ValueError, match="not the data"):
        CoefficientDisplay.from_estimator(CoxPH().fit(X, Y), X[:99], Y[:99])


def test_subgroups_follow_the_overall_effect():
    model = CoxPH().fit(X, Y)
    display = SubgroupDisplay.from_estimator(model, X, Y, "horTh", ["menostat", "tgrade"])
    table = subgroup_effects(model, X, Y, "horTh", ["menostat", "tgrade"])
    expected = [np.exp(model.coef_[0]), *table["hazard_ratio"]]
    assert_allclose(display.points_.get_data(), [expected, [0, 2, 3, 5, 6, 7]], rtol=1e-6)
    lines = lines_of(display)
    assert lines[0] == ["All", "686", "299", "0.71 (0.55 to 0.91)"]
    assert lines[4] == ["tgrade", f"{table['p_interaction'][2]:.3f}"]


def test_a_forest_plot_fits_on_plain_axes():
    figure, ax = plt.subplots(figsize=(8, 4))
    SubgroupDisplay.from_estimator(CoxPH().fit(X, Y), X, Y, "horTh", "menostat", ax=ax)
    drawn = ax.get_tightbbox()
    assert 0 < drawn.x0 < drawn.x1 < figure.bbox.x1
    assert ax.bbox.width > figure.bbox.width / 5


def test_a_ratio_against_a_column_by_hand():
    data = X[["age", "pnodes"]]
    row = CoxPH().fit(data, Y).summary(0.9).loc["pnodes"]
    frame = pl.DataFrame(data.to_dict("list"))
    model = make_pipeline(StandardScaler(), CoxPH()).fit(frame, Y)
    display = HazardRatioDisplay.from_estimator(
        model, frame, "pnodes", [1, 11], reference=1, level=0.9
    )
    assert_allclose(display.lines_[0].get_ydata(), np.exp([0, 10 * row["coef"]]))
    assert_allclose(band_at(display.ax_.collections[0], 11), np.exp(10 * row[["lower", "upper"]]))
    assert display.ax_.get_yscale() == "log"


def test_a_ratio_under_an_interaction():
    model = WeibullAFT(formula="horTh * age").fit(X, Y)
    treated, age, both = model.coef_
    display = HazardRatioDisplay.from_estimator(model, X, "age", treatment="horTh")
    grid, ratio = display.lines_[0].get_data()
    assert_allclose(ratio, np.exp(treated + both * grid))
    assert display.ax_.get_ylabel().startswith("Time ratio against horTh = no")
    for at, slope in (None, age), ({"horTh": "yes"}, age + both):
        (curve,) = HazardRatioDisplay.from_estimator(model, X, "age", at=at).curves
        assert_allclose(curve.y, np.exp(slope * (curve.x - 53)))


def test_adjusted_curves_with_their_bands():
    model = CoxPH(formula="horTh * pnodes").fit(X, Y)
    display = AdjustedCurveDisplay.from_estimator(
        model, X, Y, "horTh", kind="event_probability", level=0.8
    )
    assert legend_labels(display.ax_) == ["no", "yes"]
    curve = display.curves[1]
    expected = adjusted_curves(model, X, Y, "horTh", curve.x, values=["yes"], level=0.8)
    assert_allclose(
        curve[2:], 1 - expected[["estimate", "upper", "lower"]].to_numpy().T, atol=1e-12
    )
    assert len(display.ax_.collections) == 2


def test_the_effect_plot_averages_every_row_or_says_that_it_does_not():
    X, y = make_churn(3000, random_state=0)
    model = CoxPH(formula="autopay * cr(age, df=3)").fit(X, y)
    display = FeatureEffectDisplay.from_estimator(model, X, "age", [30], times=[12])
    expected = model.predict_survival_function(X.assign(age=30), 12).mean()
    assert_allclose(display.lines_[0].get_ydata(), expected)
    assert display.ax_.get_ylabel() == "Survival probability"
    sampled = FeatureEffectDisplay.from_estimator(model, X, "age", [30], max_rows=100)
    assert "100 sampled from 3,000 rows" in sampled.ax_.get_ylabel()
    with pytest.raises(ValueError, match="different orders"):
        FeatureEffectDisplay.from_estimator(model, X, "age", sample_weight=X["age"][::-1])


@pytest.mark.parametrize(("part", "style"), [(CoxPH(), "steps-post"), (WeibullAFT(), "default")])
def test_curves_of_one_cause(part, style):
    X, y = make_loans(400, random_state=0)
    model, options = CauseSpecific(part).fit(X, y), {"cause": "default", "times": [12, 48]}
    rows = PredictedCurveDisplay.from_estimator(model, X[:2], **options)
    expected = model.predict_event_probability(X[:2], **options)
    assert_allclose([line.get_ydata() for line in rows.lines_], expected)
    effect = FeatureEffectDisplay.from_estimator(model, X[:9], "fixed_rate", [True], **options)
    expected = model.predict_event_probability(X[:9].assign(fixed_rate=True), **options)
    assert_allclose(effect.lines_[0].get_ydata(), expected.mean(axis=0))
    for display in rows, effect:
        assert display.ax_.get_ylabel() == "Cumulative incidence of default"
        assert display.lines_[0].get_drawstyle() == style
    with pytest.raises(ValueError, match="event_probability"):
        PredictedCurveDisplay.from_estimator(model, X[:2], kind="survival", cause="default")


def test_schoenfeld_panels_show_their_test_and_are_not_flattened():
    model = CoxPH(formula="tgrade + progrec + cr(age, df=2)").fit(X, Y)
    display = SchoenfeldDisplay.from_estimator(model, X, Y, columns=["progrec", "cr(age, df=2)"])
    p = ph_test(model, X, Y)["p"]
    assert [ax.texts[0].get_text() for ax in display.axes_] == [
        f"p = {p['progrec']:.3f}",
        *[f"p = {p['cr(age, df=2)']:.3f} (2 df)"] * 2,
    ]
    (low, high), points = display.ax_.get_ylim(), display.residuals["progrec"]
    assert high - low < np.ptp(points) / 3
    assert low < display.curves[0].lower.min() < display.curves[0].upper.max() < high
    at_edge = [line for line in display.ax_.lines if line.get_marker() in "^v"]
    assert sum(len(line.get_xdata()) for line in at_edge) == (~points.between(low, high)).sum() > 0
