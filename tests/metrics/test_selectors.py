"""The manual's recipes for selecting features, on columns of very different units."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_array_equal
from sklearn.feature_selection import RFE, SelectFromModel
from sklearn.model_selection import cross_val_score
from sklearn.pipeline import make_pipeline

from sksurv_lite import CoxPH
from sksurv_lite.datasets import load_gbsg2
from sksurv_lite.model_selection import EventStratifiedKFold

X, Y = load_gbsg2()
X = pd.get_dummies(X, drop_first=True, dtype=float)
GETTER = {"importance_getter": "feature_importances_"}


def test_select_from_model_keeps_the_non_zero_terms_of_a_lasso():
    lasso = CoxPH(alpha=0.02, l1_ratio=1.0)
    selector = SelectFromModel(lasso, threshold=1e-10, **GETTER)
    kept = selector.fit(X, Y).get_support()
    assert_array_equal(kept, lasso.fit(X, Y).coef_ != 0)
    assert_array_equal(SelectFromModel(lasso).fit(X, Y).get_support(), kept)
    assert {"pnodes", "progrec"} < set(X.columns[kept]) < set(X.columns)
    scores = cross_val_score(make_pipeline(selector, CoxPH()), X, Y, cv=EventStratifiedKFold(5))
    assert scores.mean() == pytest.approx(0.675, abs=0.01)


def test_rfe_ranks_alike_in_any_units():
    units = 10.0 ** np.arange(-4, X.shape[1] - 4)
    first, second = (
        RFE(CoxPH(), n_features_to_select=2, **GETTER).fit(x, Y) for x in (X, X * units)
    )
    assert_array_equal(first.ranking_, second.ranking_)
    assert "progrec" in X.columns[first.support_]
