"""No score rests on subjects that a plain split left on both sides."""

import pickle

import numpy as np
import pandas as pd
import pytest
from sklearn.model_selection import KFold, cross_val_score, train_test_split
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from sksurv_lite import CoxPH, RandomSurvivalForest, make_target
from sksurv_lite.metrics import concordance_index, survival_scorer
from sksurv_lite.model_selection import EventStratifiedKFold

FOREST = RandomSurvivalForest(n_estimators=10, random_state=0)
CLOCKS = ["entries", "months", "gaps", "landmarks"]


def recurrences(clock, seed=0):
    """Return 300 subjects with 6 events each, rates of their own and noise columns."""
    rng = np.random.default_rng(seed)
    gaps = rng.exponential(np.exp(rng.normal(size=(300, 1))), (300, 6))
    gaps = np.ceil(gaps) if clock == "months" else gaps
    stop = gaps.cumsum(axis=1)
    start = np.column_stack([np.zeros(300), stop[:, :-1]]).ravel()
    X = pd.DataFrame(rng.normal(size=(300, 3)).repeat(6, axis=0), columns=list("abc"))
    rows = {"event": np.ones(1800), "subject": np.arange(1800) // 6}
    if clock in ("entries", "months"):
        return X, make_target(entry=start, time=stop.ravel(), **rows)
    X = X.assign(time_so_far=start) if clock == "landmarks" else X
    return X, make_target(time=gaps.ravel(), **rows)


@pytest.mark.parametrize("clock", CLOCKS)
@pytest.mark.parametrize("model", [CoxPH(), FOREST, make_pipeline(StandardScaler(), CoxPH())])
def test_plain_splits_are_refused(model, clock):
    X, y = recurrences(clock)
    X_train, X_test, y_train, y_test = train_test_split(X, y, random_state=0)
    fitted = pickle.loads(pickle.dumps(model.fit(X_train, y_train)))
    with pytest.raises(ValueError, match=r"EventStratifiedKFold.*train_test_split"):
        fitted.score(X_test, y_test)
    for scoring in (None, survival_scorer("concordance"), survival_scorer("neg_brier")):
        with pytest.raises(ValueError, match="EventStratifiedKFold"):
            cross_val_score(
                model,
                X,
                y,
                scoring=scoring,
                cv=KFold(5, shuffle=True, random_state=0),
                error_score="raise",
            )


@pytest.mark.parametrize("clock", CLOCKS)
def test_fair_scores_still_work(clock):
    X, y = recurrences(clock)
    forest = FOREST.fit(X, y)
    for rows, target in [(X, y), (X[::7], y[::7]), recurrences(clock, seed=1)]:
        assert forest.score(rows, target) == concordance_index(target, forest.predict(rows))
    scores = cross_val_score(FOREST, X[list("abc")], y, cv=EventStratifiedKFold(5))
    assert scores.mean() == pytest.approx(0.5, abs=0.05)


@pytest.mark.parametrize("clock", ["entries", "months", "landmarks"])
def test_a_later_period_is_fair_and_an_earlier_one_is_not(clock):
    X, y = recurrences(clock)
    late = np.arange(1800) % 6 >= 4
    assert 0 < CoxPH().fit(X[~late], y[~late]).score(X[late], y[late]) < 1
    with pytest.raises(ValueError, match="300 subject"):
        CoxPH().fit(X[late], y[late]).score(X[~late], y[~late])
