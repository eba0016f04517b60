"""Boosting beside XGBoost's early-stopped Cox model, whose held-out C it must reach."""

import numpy as np

from benchmarks.case import HUGE, LARGE, MEDIUM, cases, held_out_concordance, over

JUDGED = {"tolerance": 0.0, "judge": held_out_concordance, "distinct": 0}
CASES = [
    cases("booster fit", LARGE, HUGE, targets=over("xgboost", 1), least=1, **JUDGED),
    cases(
        "booster fit, proportional",
        LARGE,
        HUGE,
        like="booster fit",
        targets=over("xgboost", 4),
        **JUDGED,
    ),
    cases("stack fit", MEDIUM, alone=True),
    cases("default forest fit", MEDIUM, alone=True),
]


def ours(d):
    from sksurv_lite import GradientBoostingSurvival, RandomSurvivalForest, SurvivalStack

    def job(model):
        return lambda: model.fit(d.X, d.y), lambda fitted: fitted.predict(d.held_out.X)

    return {
        "booster fit": job(GradientBoostingSurvival(random_state=0)),
        "booster fit, proportional": job(
            GradientBoostingSurvival(proportional=True, random_state=0)
        ),
        "default forest fit": job(RandomSurvivalForest(random_state=0)),
        "stack fit": job(SurvivalStack(random_state=0)),
    }


def with_xgboost(d):
    import xgboost

    def fit():
        label, cut = np.where(d.event, d.time, -d.time), len(d.time) // 10
        model = xgboost.XGBRegressor(
            objective="survival:cox",
            n_estimators=1000,
            learning_rate=0.1,
            early_stopping_rounds=10,
            n_jobs=1,
        )
        return model.fit(d.X[cut:], label[cut:], eval_set=[(d.X[:cut], label[:cut])], verbose=False)

    return {"booster fit": (fit, lambda fitted: fitted.predict(d.held_out.X))}


JOBS = {"ours": ours, "xgboost": with_xgboost}
