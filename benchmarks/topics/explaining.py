"""Shapley values, beside shap's on a regression forest of the same size."""

from functools import cache

import numpy as np

from benchmarks.case import MEDIUM, PLAIN_FOREST, cases

ROWS = 300
SETTINGS = {"min_samples_leaf": 15, "max_features": 4, "random_state": 0}
CASES = [cases("explain a forest", MEDIUM, trees=20, tolerance=None)]


def ours(d):
    from sksurv_lite import RandomSurvivalForest
    from sksurv_lite.inspection import explain

    forest = cache(
        lambda: RandomSurvivalForest(n_estimators=d.shape.trees, **PLAIN_FOREST).fit(d.X, d.y)
    )
    return {"explain a forest": (lambda: explain(forest(), d.X[:ROWS]).values, len, forest)}


def with_shap(d):
    import shap
    from sklearn.ensemble import RandomForestRegressor

    @cache
    def explainer():
        forest = RandomForestRegressor(d.shape.trees, **SETTINGS)
        return shap.TreeExplainer(forest.fit(d.X, np.log(d.time)))

    def values():
        return explainer().shap_values(d.X[:ROWS], check_additivity=False)

    return {"explain a forest": (values, len, explainer)}


JOBS = {"ours": ours, "shap": with_shap}
