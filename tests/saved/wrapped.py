"""What users save around our models: a search with our scorer and splitter, and the two views."""

import numpy as np
from sklearn.model_selection import GridSearchCV

from sksurv_lite import CoxPH, RandomSurvivalForest, WeibullAFT, as_survival
from sksurv_lite.metrics import survival_scorer
from sksurv_lite.model_selection import EventStratifiedKFold, SurvivalAt
from tests.models import TIMES, customers, predictions

X, Y = customers()


def fit_wrappers():
    scoring = {
        "brier": survival_scorer("neg_integrated_brier", times=TIMES),
        "uno": survival_scorer("concordance_ipcw", tau=9, y_train=Y),
    }
    cv = EventStratifiedKFold(3, shuffle=True, random_state=0)
    search = GridSearchCV(CoxPH(), {"alpha": [0.01, 0.1]}, scoring=scoring, cv=cv, refit="brier")
    forest = RandomSurvivalForest(n_estimators=12, oob_score=True, random_state=0)
    return {
        "search": search.fit(X, Y),
        "view": as_survival(forest.fit(*customers(entry=True))),
        "at": SurvivalAt(WeibullAFT(), TIMES, tail="flat").fit(X, Y),
    }


def wrapper_answers(search, view, at):
    """Return numbers that between them read the state of each wrapper."""
    parts = [
        predictions(as_survival(search), X[:20]),
        [scorer(search, X, Y) for scorer in search.scoring.values()],
        *(test for _, test in search.cv.split(X, Y)),
        predictions(view, X[:20]),
        view.predict_event_probability(X[:20], [3, 40], given=2, tail="exponential"),
        view.predict_time(X[:20], given=2, tail="exponential"),
        at.predict(X[:20]),
    ]
    return np.concatenate([np.ravel(part) for part in parts])
