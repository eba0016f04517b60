import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from sklearn.exceptions import ConvergenceWarning
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from sksurv_lite import CoxNetCV, CoxPH, ParametricSurvival, WeibullAFT
from sksurv_lite.datasets import make_churn
from sksurv_lite.plot import CoefficientDisplay, LassoPathDisplay, SchoenfeldDisplay
from sksurv_lite.stats import check_assumptions
from tests.plot.drawn import legend_labels, tick_labels

NUMBERS = ["age", "monthly_charge", "support_calls"]


@pytest.mark.parametrize(
    ("model", "scale"),
    [(CoxPH(), np.exp), (WeibullAFT(), np.exp), (ParametricSurvival(distribution="normal"), abs)],
)
def test_forest_plot_is_the_summary(churn, model, scale):
    display = CoefficientDisplay.from_estimator(model.fit(*churn), level=0.9)
    expected = model.summary(0.9).loc[model.coef_names_, ["coef", "lower", "upper"]].to_numpy()
    expected = np.exp(expected) if scale is np.exp else expected
    assert tick_labels(display.ax_.yaxis) == list(model.coef_names_)
    assert_allclose(display.points_.get_xdata(), expected[:, 0])
    assert_allclose(np.array(display.intervals_.get_segments())[:, :, 0], expected[:, 1:])
    assert display.ax_.get_xscale() == ("log" if scale is np.exp else "linear")


def test_forest_plot_of_a_lasso_keeps_the_largest_terms(churn):
    model = CoxPH(alpha=0.02, l1_ratio=1).fit(*churn)
    every = CoefficientDisplay.from_estimator(model)
    assert list(every.table.index) == list(model.coef_names_[model.coef_ != 0])
    X = churn[0][NUMBERS]
    one = CoefficientDisplay.from_estimator(model.fit(X, churn[1]), top=1)
    assert list(one.table.index) == [(model.coef_ * X.std()).abs().idxmax()]
    assert "1 of 3 terms" in one.ax_.get_xlabel()


def test_a_term_that_diverged_does_not_flatten_the_rest(churn):
    X, y = churn
    with pytest.warns(ConvergenceWarning):
        model = CoxPH().fit(X.assign(stayed=~y["event"]), y)
    display = CoefficientDisplay.from_estimator(model)
    display.figure_.canvas.draw()
    assert 1e-4 < display.ax_.get_xlim()[0] < display.ax_.get_xlim()[1] < 1e4


def test_names_come_back_through_a_search_and_a_pipeline(churn):
    X, y = churn[0][NUMBERS], churn[1]
    pipeline = make_pipeline(StandardScaler(), CoxPH())
    search = GridSearchCV(pipeline, {"coxph__alpha": [0.0]}, cv=2).fit(X, y)
    assert tick_labels(CoefficientDisplay.from_estimator(search).ax_.yaxis) == NUMBERS
    for column in "monthly_charge", "x1":
        display = SchoenfeldDisplay.from_estimator(search, X, y, columns=column)
        assert display.ax_.get_title() == "monthly_charge"


def test_lasso_path(churn):
    X, y = churn[0][NUMBERS], churn[1]
    model = CoxNetCV(alphas=8, cv=2).fit(X, y)
    for standardize in True, False:
        display = LassoPathDisplay.from_estimator(model, standardize=standardize)
        assert len(display.lines_) == 3
        for line, name in zip(display.lines_, legend_labels(display.ax_), strict=False):
            path = model.coef_path_[NUMBERS.index(name)] * X[name].std(ddof=0) ** standardize
            assert_allclose(line.get_data(), [model.alphas_, path])
        assert display.ax_.lines[-1].get_xdata()[0] == model.alpha_


def test_schoenfeld_points_and_straight_smooth(churn):
    model = CoxPH(strata="plan").fit(*churn)
    display = SchoenfeldDisplay.from_estimator(model, *churn, columns="age", transform="log", df=2)
    residuals = model.residuals(*churn, "scaled_schoenfeld")["age"].sort_index(kind="stable")
    x = np.log(residuals.index.to_numpy())
    assert_allclose(display.ax_.lines[0].get_data(), [x, residuals])
    assert_allclose(display.ticks.index, np.log(display.ticks))

    basis = np.column_stack([np.ones(len(x)), x])
    hat = np.linalg.pinv(basis)
    grid, smooth = display.lines_[0].get_data()
    weights = np.column_stack([np.ones(len(grid)), grid]) @ hat
    error = np.sqrt(weights**2 @ (residuals - basis @ hat @ residuals) ** 2)
    assert_allclose(smooth, weights @ residuals)
    assert_allclose(display.curves[0].upper, smooth + 1.959964 * error, atol=1e-7)


def test_schoenfeld_smooth_finds_the_planted_change():
    X, y = make_churn(8000, random_state=0)
    display = check_assumptions(CoxPH().fit(X, y), X, y).plot(transform="identity", df=8)
    assert display.ax_.get_title() == "intro_offer"
    early, *late = np.interp([2, *range(10, 50)], *display.lines_[0].get_data())
    assert early < -1
    assert abs(np.mean(late) - np.log(1.8)) < 0.2
    assert len(display.residuals) == 1500


def weighted_smooth(X, y, weight):
    model = CoxPH(ties="breslow").fit(X, y, weight)
    options = {"columns": "intro_offer", "transform": "identity", "sample_weight": weight}
    return np.array(SchoenfeldDisplay.from_estimator(model, X, y, **options).curves[0][1:])


def test_schoenfeld_weights_are_repeats_and_their_scale_is_nothing(churn):
    X, y = churn
    counts = np.random.default_rng(0).integers(0, 4, len(y))
    rows = np.arange(len(y)).repeat(counts)
    weighted = weighted_smooth(X, y, counts)
    assert_allclose(weighted, weighted_smooth(X.iloc[rows], y[rows], None), atol=1e-6)
    small, large = (weighted_smooth(X, y, counts * scale) for scale in (1e-6, 1e6 + 0.1))
    assert_allclose(small, large, atol=1e-6)
    assert_allclose(small[:2], weighted[:2], atol=1e-6)


def test_schoenfeld_panels(churn):
    model = CoxPH().fit(*churn)
    axes = plt.subplots(1, 3)[1]
    SchoenfeldDisplay.from_estimator(model, *churn, columns=["plan", "region[west]"], ax=axes)
    assert [ax.get_title() for ax in axes] == ["plan[plus]", "plan[premium]", "region[west]"]
    with pytest.raises(ValueError, match="each of the 2 term"):
        SchoenfeldDisplay.from_estimator(model, *churn, columns="plan", ax=axes[0])
    with pytest.raises(ValueError, match="'income', which the model has no coefficient"):
        SchoenfeldDisplay.from_estimator(model, *churn, columns="income")


def test_a_path_from_a_table_greys_all_but_seven_terms():
    path = pd.DataFrame(np.outer([0, 1], np.arange(10)), index=[1.0, 0.1])
    display = LassoPathDisplay(path).plot()
    assert legend_labels(display.ax_) == list("9876543")
    assert len(display.ax_.lines) == 9
