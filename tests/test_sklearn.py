"""Our estimators behave as scikit-learn's tools expect."""

import pickle

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.base import clone
from sklearn.compose import make_column_transformer
from sklearn.exceptions import NotFittedError
from sklearn.feature_selection import RFE
from sklearn.frozen import FrozenEstimator
from sklearn.inspection import permutation_importance
from sklearn.linear_model import Ridge
from sklearn.model_selection import GridSearchCV, KFold, cross_val_score
from sklearn.pipeline import Pipeline, make_pipeline
from sklearn.preprocessing import OneHotEncoder, StandardScaler
from sklearn.utils.estimator_checks import (
    check_dataframe_column_names_consistency,
    parametrize_with_checks,
)

import sksurv_lite
from sksurv_lite import (
    CoxPH,
    GradientBoostingSurvival,
    KaplanMeier,
    RandomSurvivalForest,
    SurvivalStack,
    WeibullAFT,
    as_survival,
    make_target,
)
from tests.models import ALL, FORESTS, TIMES, WITH_FEATURES, customers, each, fit, predictions


def as_target(y):
    """Read the plain y of scikit-learn's checks as event times."""
    if y is None:
        return y
    time = np.real(np.asarray(y)).astype(float)
    time = time[:, 0] if time.ndim == 2 else time
    return make_target(time=1 + time, event=np.ones(len(time), bool))


class PlainTarget:
    def fit(self, X, y, sample_weight=None):
        return super().fit(X, as_target(y), sample_weight=sample_weight)

    def score(self, X, y, sample_weight=None):
        return super().score(X, as_target(y), sample_weight=sample_weight)

    def __sklearn_tags__(self):
        tags = super().__sklearn_tags__()
        tags.target_tags.positive_only = True
        return tags


def adapted(name, **parameters):
    # Kept in the module, so that the checks can pickle it
    plain = type(f"Plain{name}", (PlainTarget, getattr(sksurv_lite, name)), {})
    globals()[plain.__name__] = plain
    return plain(**parameters)


CHECKED = [
    adapted("KaplanMeier"),
    adapted("NelsonAalen"),
    adapted("AalenJohansen"),
    adapted("Turnbull"),
    # Some checks have more columns than rows, or an exact fit, which only a penalty gets past.
    adapted("CoxPH", alpha=0.01, ties="breslow"),
    adapted("CoxNetCV", alphas=4, alpha_min_ratio=0.1, l1_ratio=0.5, cv=2, ties="breslow"),
    adapted("ParametricSurvival", distribution="normal", alpha=100.0),
    *(
        adapted(f"{name}AFT", alpha=1000.0)
        for name in ("Exponential", "Weibull", "LogNormal", "LogLogistic")
    ),
    adapted("RoystonParmar", n_knots=0, alpha=1000.0),
    adapted("MixtureCure", distribution="exponential", alpha=1000.0),
    adapted("DiscreteHazard", alpha=1.0),
    adapted("FineGray", alpha=0.01),
    adapted("CauseSpecific", estimator=CoxPH(alpha=0.01, ties="breslow")),
    adapted("GradientBoostingSurvival", max_iter=5),
    adapted("SurvivalTree"),
    adapted("SurvivalStack", estimators=[sksurv_lite.SurvivalTree(), KaplanMeier()], cv=2),
    adapted("RandomSurvivalForest", n_estimators=5),
]


def expected_failures(estimator):
    failures = {"check_supervised_y_2d": "y is a structured array, never a column vector"}
    if isinstance(estimator, RandomSurvivalForest | GradientBoostingSurvival | SurvivalStack):
        for kind in ("dense", "sparse"):
            failures[f"check_sample_weight_equivalence_on_{kind}_data"] = (
                "bootstraps and held-out sets of weighted rows differ from those of repeated rows"
            )
    if isinstance(estimator, GradientBoostingSurvival):
        failures["check_non_transformer_estimators_n_iter"] = "it keeps no tree that does not help"
    return failures


@pytest.mark.filterwarnings("ignore::UserWarning")  # the checks' data is often separable
@parametrize_with_checks(CHECKED, expected_failed_checks=expected_failures)
def test_estimator_checks(estimator, check):
    check(estimator)


@each(CHECKED[4:])
def test_column_names_are_checked(model):
    check_dataframe_column_names_consistency(type(model).__name__, model)


@each(ALL)
def test_unfitted_models_say_so(model):
    X, _ = customers()
    for method in ("predict", "predict_survival_function", "predict_time", "predict_mean_time"):
        with pytest.raises(NotFittedError):
            getattr(model, method)(X)


@each(WITH_FEATURES)
def test_cross_validation_and_permutation_importance(model):
    X, y = customers(300)
    assert cross_val_score(model, X, y, cv=3).mean() > 0.58
    result = permutation_importance(fit(model, X, y), X, y, n_repeats=2, random_state=0)
    assert X.columns[result.importances_mean.argmax()] == "usage"


def test_a_parallel_search_across_models_equals_a_serial_one():
    X, y = customers(300)
    grid = {"model": [KaplanMeier(), CoxPH(), WeibullAFT(), FORESTS[1]]}
    searches = [
        GridSearchCV(Pipeline([("model", CoxPH())]), grid, cv=KFold(3), n_jobs=n_jobs).fit(X, y)
        for n_jobs in (1, 2)
    ]
    serial, parallel = (search.cv_results_["mean_test_score"] for search in searches)
    assert_array_equal(serial, parallel)
    assert serial[0] == 0.5
    assert serial[1:].min() > 0.6


def test_as_survival_sees_through_any_nesting():
    X, y = customers()
    encode = make_column_transformer(
        (OneHotEncoder(drop="first"), ["plan"]), remainder=StandardScaler()
    )
    pipeline = make_pipeline(encode, "passthrough", RFE(WeibullAFT(), n_features_to_select=3))
    search = GridSearchCV(pipeline, {"rfe__estimator__alpha": [0.01]}, cv=2).fit(X, y)
    view = as_survival(pickle.loads(pickle.dumps(FrozenEstimator(search))))

    selected = search.best_estimator_.transform(X)
    direct = WeibullAFT(alpha=0.01).fit(selected, y)
    assert_allclose(predictions(view, X), predictions(direct, selected))
    assert_allclose(view.predict_time(X, given=3), direct.predict_time(selected, given=3))
    assert_allclose(
        view.predict_hazard_function(X, TIMES), direct.predict_hazard_function(selected, TIMES)
    )
    assert view.score(X, y) == direct.score(selected, y)
    assert_allclose(view.estimator.coef_, direct.coef_)


def test_as_survival_refuses_other_and_unfitted_models():
    with pytest.raises(TypeError, match="got Ridge"):
        as_survival(make_pipeline(StandardScaler(), Ridge()))
    for unfitted in (CoxPH(), GridSearchCV(CoxPH(), {}), RFE(CoxPH())):
        with pytest.raises(NotFittedError):
            as_survival(clone(unfitted))


def test_every_estimator_is_in_the_shared_lists():
    public = (getattr(sksurv_lite, name) for name in sksurv_lite.__all__)
    estimators = {value for value in public if isinstance(value, type)}
    assert estimators == {type(model) for model in ALL}
    assert estimators == {type(model).__bases__[1] for model in CHECKED}
