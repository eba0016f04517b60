"""Our estimators, scorers and splitter inside scikit-learn's own tools."""

import numpy as np
import pandas as pd
import pytest
import sklearn
from numpy.testing import assert_allclose
from scipy import sparse, stats
from sklearn.compose import ColumnTransformer
from sklearn.experimental import enable_halving_search_cv  # noqa: F401
from sklearn.feature_selection import RFECV, SelectFromModel, SelectKBest, SequentialFeatureSelector
from sklearn.inspection import permutation_importance
from sklearn.model_selection import (
    GridSearchCV,
    HalvingGridSearchCV,
    RandomizedSearchCV,
    cross_validate,
    learning_curve,
)
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, StandardScaler

from sksurv_lite import CoxPH, KaplanMeier, RandomSurvivalForest, WeibullAFT, make_target
from sksurv_lite.datasets import make_churn
from sksurv_lite.metrics import survival_scorer
from sksurv_lite.model_selection import EventStratifiedKFold
from sksurv_lite.stats import cox_scores
from tests.metrics.test_scorers import NAMES

RNG = np.random.default_rng(0)
X = pd.DataFrame(RNG.normal(size=(400, 5)), columns=list("abcde"))
LEAVES = np.ceil(RNG.exponential(10 * np.exp(X["d"] - X["b"])))
Y = make_target(time=np.minimum(LEAVES, 12), event=LEAVES <= 12)
WEIGHT = RNG.uniform(0.1, 3, 400)
CV = EventStratifiedKFold(3)
BRIER = survival_scorer("neg_integrated_brier")
ALPHAS = {"alpha": [100.0, 0.01]}


def forest(**options):
    return RandomSurvivalForest(n_estimators=20, random_state=0, **options)


def by_hand(scorer, fit_weight=None, score_weight=None, groups=None):
    def part(weight, rows):
        return None if weight is None else weight[rows]

    scores = []
    for train, test in CV.split(X, Y, groups):
        model = CoxPH(alpha=0.01).fit(X.iloc[train], Y[train], part(fit_weight, train))
        scores.append(scorer(model, X.iloc[test], Y[test], part(score_weight, test)))
    return np.mean(scores)


def test_grid_search_with_every_scorer_in_worker_processes():
    scoring = {name: survival_scorer(name) for name in NAMES}
    search = GridSearchCV(CoxPH(), ALPHAS, scoring=scoring, refit="neg_brier", cv=CV, n_jobs=2)
    assert search.fit(X, Y).best_params_ == {"alpha": 0.01}
    for name, scorer in scoring.items():
        assert search.cv_results_[f"mean_test_{name}"][1] == pytest.approx(by_hand(scorer))


def test_a_search_over_kinds_of_model():
    pipeline = make_pipeline(StandardScaler(), KaplanMeier())
    grid = {"kaplanmeier": [KaplanMeier(), CoxPH(), WeibullAFT(), forest()]}
    months = survival_scorer("neg_integrated_brier", times=range(1, 13))
    search = GridSearchCV(pipeline, grid, scoring=months, cv=CV).fit(X, Y)
    assert search.cv_results_["rank_test_score"][0] == 4
    assert search.score(X, Y) == months(search, X, Y) == months(search.best_estimator_, X, Y)


def test_randomized_search():
    space = {"alpha": stats.loguniform(0.05, 100)}
    search = RandomizedSearchCV(CoxPH(), space, n_iter=4, scoring=BRIER, cv=CV, random_state=0)
    assert search.fit(X, Y).best_params_["alpha"] == search.cv_results_["param_alpha"].min()


def test_halving_search():
    grid = {"alpha": [100.0, 10.0, 1.0, 0.01]}
    search = HalvingGridSearchCV(CoxPH(), grid, scoring=BRIER, cv=CV, random_state=0).fit(X, Y)
    assert search.n_iterations_ == 2
    assert search.best_params_ == {"alpha": 0.01}


def test_nested_cross_validation():
    search = GridSearchCV(CoxPH(), ALPHAS, scoring=BRIER, cv=CV)
    scoring = {"brier": BRIER, "auc": survival_scorer("auc")}
    result = cross_validate(make_pipeline("passthrough", search), X, Y, scoring=scoring, cv=CV)
    for name, scorer in scoring.items():
        assert result[f"test_{name}"].mean() == pytest.approx(by_hand(scorer))


def test_learning_curve():
    sizes = [0.1, 1.0]
    *_, scores = learning_curve(CoxPH(), X, Y, train_sizes=sizes, scoring=BRIER, cv=CV)
    assert scores[0].mean() < scores[1].mean()


@pytest.mark.parametrize(
    "selector",
    [
        RFECV(CoxPH(), scoring=BRIER, cv=CV),
        SelectFromModel(CoxPH(alpha=0.15, l1_ratio=1.0), threshold=1e-9),
        SelectFromModel(forest(importance="permute")),
        SequentialFeatureSelector(CoxPH(), n_features_to_select=2, scoring=BRIER, cv=CV),
        SelectKBest(cox_scores, k=2),
    ],
    ids=lambda selector: type(selector).__name__,
)
def test_selectors_find_the_real_features(selector):
    pipeline = make_pipeline(selector, CoxPH()).set_output(transform="pandas").fit(X, Y)
    chosen = list(pipeline[-1].feature_names_in_)
    assert {"b", "d"} <= set(chosen) != set(X)
    assert BRIER(pipeline, X, Y) == pytest.approx(BRIER(CoxPH().fit(X[chosen], Y), X[chosen], Y))


def test_a_fitted_rfecv_can_be_scored():
    model = RFECV(CoxPH(), scoring=BRIER, cv=CV).fit(X, Y)
    assert survival_scorer("auc")(model, X, Y) > 0.75


@pytest.mark.parametrize("weight", [None, WEIGHT])
def test_permutation_importance(weight):
    model, scoring = forest().fit(X, Y), {"brier": BRIER, "c": survival_scorer("concordance")}
    results = permutation_importance(
        model, X, Y, scoring=scoring, n_repeats=2, random_state=0, sample_weight=weight
    )
    for result in results.values():
        assert set(X.columns[np.argsort(result.importances_mean)[-2:]]) == {"b", "d"}


@pytest.mark.parametrize("model", [CoxPH(), WeibullAFT(), forest()])
def test_column_transformer_dense_and_sparse(model):
    X, y = make_churn(300, random_state=0)
    steps = [
        ("text", OneHotEncoder(drop="first"), ["contract", "plan"]),
        ("numbers", StandardScaler(), ["age"]),
    ]
    scores = []
    for threshold in (0, 1):
        columns = ColumnTransformer(steps, sparse_threshold=threshold)
        assert sparse.issparse(columns.fit_transform(X)) == threshold
        scores.append(cross_validate(make_pipeline(columns, model), X, y, scoring=BRIER, cv=CV))
    assert np.isfinite(scores[0]["test_score"]).all()
    assert_allclose(scores[0]["test_score"], scores[1]["test_score"])


@pytest.mark.parametrize("in_dict", [False, True])
@pytest.mark.parametrize(
    ("request_", "score_weight"), [(True, WEIGHT), (False, None), ("value", WEIGHT**2)]
)
def test_routed_weights_and_groups(in_dict, request_, score_weight):
    groups = np.arange(400) % 31
    params = {"sample_weight": WEIGHT, "groups": groups}
    with sklearn.config_context(enable_metadata_routing=True):
        scorer = survival_scorer("neg_integrated_brier")
        if request_ is not True:
            scorer.set_score_request(sample_weight=request_)
        if request_ == "value":
            params["value"] = score_weight
        model = CoxPH(alpha=0.01).set_fit_request(sample_weight=True)
        scoring = {"score": scorer} if in_dict else scorer
        search = GridSearchCV(model, {}, scoring=scoring, refit="score", cv=CV).fit(X, Y, **params)
        scores = cross_validate(model, X, Y, scoring=scoring, cv=CV, params=params)["test_score"]
    assert_allclose(
        [search.best_score_, scores.mean()], by_hand(BRIER, WEIGHT, score_weight, groups)
    )


@pytest.mark.parametrize("scoring", [BRIER, {"score": BRIER}])
def test_weights_without_routing(scoring):
    search = GridSearchCV(CoxPH(alpha=0.01), {}, scoring=scoring, refit="score", cv=CV)
    search.fit(X, Y, sample_weight=WEIGHT)
    assert search.best_score_ == pytest.approx(by_hand(BRIER, WEIGHT, WEIGHT))
