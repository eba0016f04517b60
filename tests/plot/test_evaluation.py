import numpy as np
import pytest
from numpy.testing import assert_allclose
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from sksurv_lite import CoxPH, KaplanMeier, RandomSurvivalForest
from sksurv_lite.metrics import (
    brier_score,
    calibration_curve,
    cumulative_dynamic_auc,
    survival_scorer,
)
from sksurv_lite.plot import (
    AUCDisplay,
    BrierDisplay,
    CalibrationDisplay,
    ImportanceDisplay,
    OutOfBagErrorDisplay,
)
from tests.plot.drawn import legend_labels, tick_labels


def test_scores_over_time_are_the_metrics(churn):
    X, y = churn
    model, times = CoxPH().fit(X, y), [6, 12, 30]
    options = {"y_train": y[::2], "sample_weight": np.arange(len(y)) % 3}
    brier = BrierDisplay.from_estimator(model, X, y, times[::-1], **options)
    survival = model.predict_survival_function(X, times)
    assert_allclose(brier.line_.get_data(), [times, brier_score(y, survival, times, **options)])
    auc = AUCDisplay.from_estimator(model, X, y, times, **options)
    expected = cumulative_dynamic_auc(y, model.predict(X), times, **options)
    assert_allclose(auc.line_.get_data(), [times, expected])


def test_default_times_are_those_of_the_scorer(churn):
    model = CoxPH().fit(*churn)
    display = BrierDisplay.from_estimator(model, *churn)
    assert_allclose(display.line_.get_ydata().mean(), -survival_scorer("neg_brier")(model, *churn))
    BrierDisplay.from_estimator(KaplanMeier().fit(*churn), *churn, name="none", ax=display.ax_)
    assert legend_labels(display.ax_) == ["CoxPH", "none"]


def test_calibration(churn):
    X, y = churn
    model = CoxPH().fit(X, y)
    display = CalibrationDisplay.from_estimator(model, X, y, 12, n_bins=4)
    table = calibration_curve(y, model.predict_survival_function(X, 12), 12, n_bins=4)
    assert_allclose(display.line_.get_xydata(), table[["predicted", "observed"]])
    assert_allclose(np.array(display.intervals_.get_segments())[:, :, 1], table[["lower", "upper"]])
    assert_allclose(display.ax_.get_xlim(), display.ax_.get_ylim())


def test_importance_and_error_of_a_forest_in_a_pipeline(churn):
    X, y = churn[0].select_dtypes("number"), churn[1]
    forest = RandomSurvivalForest(
        n_estimators=30, oob_score=True, importance="random", random_state=0
    )
    model = make_pipeline(StandardScaler(), forest).fit(X, y)
    order = np.argsort(-forest.feature_importances_)[:2]
    for data in (), (X, y):
        display = ImportanceDisplay.from_estimator(model, *data, top=2)
        assert tick_labels(display.ax_.yaxis) == list(X.columns[order])
        assert_allclose(display.bars_.datavalues, forest.feature_importances_[order])
    grouped = ImportanceDisplay.from_estimator(model, X, y, groups={"both": [0, 1]})
    assert "both" in tick_labels(grouped.ax_.yaxis)
    line = OutOfBagErrorDisplay.from_estimator(model).line_
    assert_allclose(line.get_data(), [forest.oob_n_trees_, forest.oob_errors_])


def test_a_forest_without_the_results_says_how_to_get_them(churn):
    forest = RandomSurvivalForest(n_estimators=2).fit(*churn)
    with pytest.raises(ValueError, match="oob_score=True"):
        OutOfBagErrorDisplay.from_estimator(forest)
    with pytest.raises(ValueError, match="Pass the training X and y"):
        ImportanceDisplay.from_estimator(forest)
