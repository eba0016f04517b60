"""Jobs with no survival analysis in them, which show what the machine and scikit-learn allow."""

import numpy as np
from sklearn.base import BaseEstimator
from sklearn.model_selection import GridSearchCV

from benchmarks.case import HUGE, SMALL, Case
from benchmarks.data import Shape
from benchmarks.libraries import after_coding, scores

_PASSES = {
    "X @ w": lambda d: d.X @ d.X[0],
    "X.copy()": lambda d: d.X.copy(),
    "sort(x)": lambda d: np.sort(d.risk),
    "x[argsort(x)]": lambda d: d.risk[np.argsort(d.risk)],
}
PASSES = [Case(f"NumPy's `{name}`", Shape(HUGE), alone=True) for name in _PASSES]
EMPTY_SEARCH = Case("grid search of a pipeline with no model", Shape(SMALL), alone=True)
CASES = [PASSES, [EMPTY_SEARCH]]


class NoModel(BaseEstimator):
    def __init__(self, alpha=0.0):
        self.alpha = alpha

    def fit(self, X, y):
        self.n_features_in_ = X.shape[1]
        return self

    def score(self, X, y):
        return 0.5


def ours(d):
    def search():
        grid = {"model__alpha": [0.01, 1]}
        return GridSearchCV(after_coding(NoModel()), grid, cv=d.folds).fit(d.table, d.y)

    passes = zip(PASSES, _PASSES.values(), strict=True)
    jobs = {case.job: (lambda call=call: call(d), len) for case, call in passes}
    return jobs | {EMPTY_SEARCH.job: (search, scores, lambda: d.table)}


JOBS = {"ours": ours}
