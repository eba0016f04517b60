"""Models whose state holds more than those of `tests.models`: causes, formulas and intervals."""

import numpy as np

import sksurv_lite as sl
from sksurv_lite.stats import split_at_times
from tests.models import customers

X, Y = customers()


def fit_special():
    status = np.where(Y["event"], np.where(X["calls"] > 2, "cancelled", "unpaid"), "active")
    causes = sl.make_target(time=Y["time"], event=status, censored_value="active")
    upper = np.where(Y["event"], Y["time"], np.inf)
    intervals = sl.make_interval_target(lower=Y["time"] - Y["event"], upper=upper)
    forest = sl.RandomSurvivalForest(n_estimators=12, random_state=0)
    return [
        sl.AalenJohansen(by="plan").fit(X, causes),
        sl.CauseSpecific(sl.CoxPH(alpha=0.1)).fit(X, causes),
        sl.FineGray(cause="unpaid", alpha=0.1).fit(X, causes),
        forest.fit(X, causes),
        sl.SurvivalStack([forest, sl.AalenJohansen()], cv=2, random_state=0).fit(X, causes),
        sl.Turnbull().fit(X, intervals),
        sl.WeibullAFT(formula="plan * cr(usage, df=2)", offset="autopay").fit(X, intervals),
        sl.CoxPH(formula="C(calls) + poly(usage, 2)").fit(*split_at_times(X, Y, [4])),
    ]


def special_answers(model):
    options = {"cause": "unpaid"} if hasattr(model, "causes_") else {}
    chance = model.predict_event_probability(X[:20], [2, 9.5, 40], tail=6, **options)
    return np.column_stack([model.predict(X[:20], **options), chance])
