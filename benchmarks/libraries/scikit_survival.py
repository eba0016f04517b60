import pickle

import numpy as np
import pandas as pd
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sksurv import compare, ensemble, linear_model, metrics, nonparametric, tree, util

from benchmarks.libraries import after_coding, centred, scores


def jobs(d):
    X, y, times, same = d.X, d.y, d.times, np.asarray
    kaplan_meier = nonparametric.kaplan_meier_estimator

    def cox(alpha=0):
        return linear_model.CoxPHSurvivalAnalysis(alpha, ties="efron")

    def forest(**options):
        return ensemble.RandomSurvivalForest(
            d.shape.trees, min_samples_leaf=15, max_features=4, random_state=0, **options
        )

    def predict(method):
        def run():
            curves = getattr(d.model, f"predict_{method}_function")(X, return_array=True)
            return curves[:, np.searchsorted(d.model.unique_times_, times, side="right") - 1]

        return run, same

    def coded(table):
        return pd.get_dummies(table, drop_first=True, dtype=float)

    def coef(model):
        return model.coef_

    def held_out(model):
        return model.predict(d.held_out.X)

    def lasso(alphas):
        return linear_model.CoxnetSurvivalAnalysis(alphas=alphas, l1_ratio=1).fit(X, y)

    ridges = [0.008 * len(y), 0.8 * len(y)]  # ours, times the rows of a training fold
    return {
        "make target": (lambda: util.Surv.from_arrays(d.event, d.time), lambda y: y["time"]),
        "kaplan-meier fit": (lambda: kaplan_meier(d.event, d.time), lambda r: d.step(*r)),
        "kaplan-meier fit with bands": (
            lambda: kaplan_meier(d.event, d.time, conf_type="log-log"),
            lambda r: d.step(r[0], r[2][0]),
        ),
        "kaplan-meier fit with entry": (
            lambda: kaplan_meier(d.event, d.time, d.entry),
            lambda r: d.step(*r),
        ),
        "kaplan-meier fit by group": (
            lambda: [
                kaplan_meier(d.event[rows], d.time[rows])
                for rows in pd.RangeIndex(len(y)).groupby(d.group).values()
            ],
            lambda curves: d.step(*curves[0]),
        ),
        "nelson-aalen fit": (
            lambda: nonparametric.nelson_aalen_estimator(d.event, d.time),
            lambda r: d.step(*r),
        ),
        "log-rank test": (lambda: compare.compare_survival(y, d.group), lambda r: r[0]),
        "cox fit": (lambda: cox().fit(X, y), coef),
        "cox fit with ridge": (lambda: cox(0.1 * len(y)).fit(X, y), coef),
        "cox fit on text": (lambda: cox().fit(coded(d.table), y), coef),
        "cox pipeline": (
            lambda: make_pipeline(StandardScaler(), cox()).fit(X, y).predict(X),
            centred,
        ),
        "cox grid search": (
            lambda: GridSearchCV(cox(), {"alpha": ridges}, cv=d.folds).fit(X, y),
            scores,
        ),
        "cox grid search of a pipeline on text": (
            lambda: GridSearchCV(after_coding(cox()), {"model__alpha": ridges}, cv=d.folds).fit(
                d.table, y
            ),
            scores,
        ),
        "cox score": (lambda: d.model.score(X, y), same),
        "cox risk": (lambda: d.model.predict(X), centred),
        "cox risk on text": (lambda: d.model.predict(coded(d.table)), centred),
        "cox survival": predict("survival"),
        "cox cumulative hazard": predict("cumulative_hazard"),
        "lasso fit": (lambda: lasso([0.02]), coef),
        "lasso path": (lambda: lasso(d.alphas), lambda model: model.coef_.T),
        "tree fit": (lambda: tree.SurvivalTree(min_samples_leaf=15).fit(X, y), held_out),
        "forest fit": (lambda: forest().fit(X, y), held_out),
        "forest fit with oob score": (lambda: forest(oob_score=True).fit(X, y), held_out),
        "forest fit on text": (
            lambda: forest().fit(coded(d.table), y),
            lambda m: m.predict(coded(d.held_out.table)),
        ),
        "forest risk": (lambda: d.model.predict(X), same),
        "forest survival": predict("survival"),
        "forest cumulative hazard": predict("cumulative_hazard"),
        "forest leaves": (lambda: d.model.apply(X), len),
        "forest pickle": (lambda: pickle.dumps(d.model), len),
        "forest grid search": (
            lambda: GridSearchCV(
                metrics.as_integrated_brier_score_scorer(forest(), times),
                {"estimator__min_samples_leaf": [15, 40]},
                cv=d.folds,
            ).fit(X, y),
            scores,
        ),
        "concordance": (
            lambda: metrics.concordance_index_censored(d.event, d.time, d.risk)[0],
            same,
        ),
        "concordance ipcw": (
            lambda: metrics.concordance_index_ipcw(y, y, d.risk, times[-1])[0],
            same,
        ),
        "brier": (lambda: metrics.brier_score(y, y, d.survival, times)[1], same),
        "integrated brier": (lambda: metrics.integrated_brier_score(y, y, d.survival, times), same),
        "auc": (lambda: metrics.cumulative_dynamic_auc(y, y, d.risk, times)[0], same),
        "auc of curves": (
            lambda: metrics.cumulative_dynamic_auc(y, y, d.changing_risk, times)[0],
            same,
        ),
    }
