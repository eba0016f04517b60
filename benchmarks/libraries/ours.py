import copy
import pickle

import numpy as np
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

import sksurv_lite as sl
from benchmarks.case import PLAIN_FOREST
from benchmarks.cases import DISTRIBUTIONS, RESIDUALS
from benchmarks.libraries import after_coding, centred, finite, scores
from sksurv_lite import metrics, stats
from sksurv_lite.cox import cox_path
from sksurv_lite.model_selection import EventStratifiedKFold

# As accurate as the peers are by default, which the check of the objective confirms
LASSO = {"standardize": False, "tol": 1e-3}


def jobs(d):
    X, y, times, same = d.X, d.y, d.times, np.asarray
    late = sl.make_target(time=d.time, event=d.event, entry=d.entry)
    group = d.group[:, None]

    def forest(**options):
        return sl.RandomSurvivalForest(n_estimators=d.shape.trees, **PLAIN_FOREST | options)

    def predict(method, *args, **options):
        return lambda: getattr(d.model, f"predict_{method}")(X, *args, **options), same

    def call_list_on_two_threads():
        model = copy.copy(d.model).set_params(n_jobs=2)
        return model.predict_event_probability(X, times[0], given=d.time, tail="exponential")

    def coef(model):
        return model.coef_

    def held_out(model):
        return model.predict(d.held_out.X)

    def curve(model):
        return model.predict_survival_function(None, times)

    def first_column_sorted(frame):
        return np.sort(frame.to_numpy()[:, 0])

    return {
        "make target": (lambda: sl.make_target(time=d.time, event=d.event), lambda y: y["time"]),
        "target from dates": (
            lambda: sl.target_from_dates(start=d.dates[0], end=d.dates[1], cutoff=d.dates[2]),
            lambda y: y["time"],
        ),
        "split at times": (lambda: stats.split_at_times(X, y, times[::7]), lambda r: r[1]["time"]),
        "folds": (lambda: list(EventStratifiedKFold().split(X, y)), len),
        "kaplan-meier fit": (lambda: sl.KaplanMeier().fit(None, y), curve),
        "kaplan-meier fit with bands": (
            lambda: sl.KaplanMeier().fit(None, y).summary(),
            lambda table: d.step(table["time"], table["lower"]),
        ),
        "kaplan-meier fit with entry": (lambda: sl.KaplanMeier().fit(None, late), curve),
        "kaplan-meier fit by group": (
            lambda: sl.KaplanMeier(by=0).fit(group, y),
            lambda model: model.predict_survival_function([[0]], times),
        ),
        "kaplan-meier survival": (lambda: curve(d.model), same),
        "kaplan-meier median and mean": (
            lambda: (d.model.quantiles(), d.model.restricted_mean()),
            lambda tables: tables[1]["mean"],
        ),
        "nelson-aalen fit": (lambda: sl.NelsonAalen().fit(None, y), lambda m: -np.log(curve(m))),
        "log-rank test": (lambda: stats.logrank_test(y, d.group), lambda r: r.statistic),
        "log-rank test, stratified and weighted": (
            lambda: stats.logrank_test(
                y, d.group, strata=d.codes[:, 1], weighting="fleming-harrington", rho=1
            ),
            lambda r: r.statistic,
        ),
        "log-rank pairs": (lambda: stats.pairwise_logrank_test(y, d.group), lambda r: r["chi2"]),
        "cox fit": (lambda: sl.CoxPH().fit(X, y), coef),
        "cox fit with strata": (lambda: sl.CoxPH(strata=0).fit(d.with_group, y), coef),
        "cox fit with entry": (lambda: sl.CoxPH().fit(X, late), coef),
        "cox fit with weights": (lambda: sl.CoxPH().fit(X, y, d.weight), coef),
        "cox fit with robust errors": (
            lambda: sl.CoxPH(robust=True).fit(X, y),
            lambda model: model.summary()["se"],
        ),
        "cox fit with ridge": (lambda: sl.CoxPH(alpha=0.1, standardize=False).fit(X, y), coef),
        "cox fit on text": (lambda: sl.CoxPH().fit(d.table, y), coef),
        "cox pipeline": (
            lambda: make_pipeline(StandardScaler(), sl.CoxPH()).fit(X, y).predict(X),
            centred,
        ),
        "cox grid search": (
            lambda: GridSearchCV(sl.CoxPH(standardize=False), {"alpha": [0.01, 1]}, cv=d.folds).fit(
                X, y
            ),
            scores,
        ),
        "cox grid search of a pipeline on text": (
            lambda: GridSearchCV(
                after_coding(sl.CoxPH(standardize=False)), {"model__alpha": [0.01, 1]}, cv=d.folds
            ).fit(d.table, y),
            scores,
        ),
        "cox summary": (lambda: d.model.summary(), lambda table: table["z"]),
        **{
            f"cox fit and {kind} residuals": (
                lambda k=kind: sl.CoxPH().fit(X, y).residuals(X, y, k),
                same,
            )
            for kind in ("martingale", "deviance")
        },
        **{
            f"cox {kind} residuals": (
                lambda k=kind: d.model.residuals(X, y, k),
                first_column_sorted,
            )
            for kind in RESIDUALS
        },
        "cox ph test": (lambda: stats.ph_test(d.model, X, y), lambda t: t["chi2"]),
        "cox check assumptions": (
            lambda: stats.check_assumptions(d.model, X, y),
            lambda r: r.table["chi2"],
        ),
        "cox column scores": (lambda: stats.cox_scores(X, y), lambda r: r[0]),
        "cox risk": (lambda: d.model.predict(X), centred),
        "cox risk on text": (lambda: d.model.predict(d.table), centred),
        "cox score": (lambda: d.model.score(X, y), same),
        "cox event probability": (predict("event_probability", times)[0], lambda f: 1 - f),
        "cox survival given": predict("survival_function", times, given=d.entry, tail="flat"),
        "cox confidence band": (
            lambda: stats.confidence_band(d.model, X, y, X[:100]),
            lambda band: d.step(d.model.event_times_, band["lower"][0]),
        ),
        "lasso fit": (lambda: sl.CoxPH(alpha=0.02, l1_ratio=1, **LASSO).fit(X, y), coef),
        "lasso path": (lambda: cox_path(X, y, alphas=d.alphas, **LASSO), same),
        "lasso cross-validation": (
            lambda: sl.CoxNetCV(alphas=d.alphas, cv=d.folds, **LASSO).fit(X, y),
            lambda model: model.coef_path_.T,
        ),
        **{
            f"{name} fit": (lambda n=name: sl.ParametricSurvival(distribution=n).fit(X, y), coef)
            for name in DISTRIBUTIONS
        },
        "weibull fit with entry": (lambda: sl.WeibullAFT().fit(X, late), coef),
        "weibull fit on text": (lambda: sl.WeibullAFT().fit(d.table, y), coef),
        "weibull risk": (lambda: d.model.predict(X), np.negative),
        "weibull hazard": predict("hazard_function", times),
        "weibull density": predict("density_function", times),
        "weibull median interval": (predict("time_interval")[0], lambda table: table["se"]),
        **{
            f"{model} {what}": job
            for model in ("cox", "weibull", "forest")
            for what, job in {
                "survival": predict("survival_function", times),
                "cumulative hazard": predict("cumulative_hazard_function", times),
                "median": (predict("time", tail="flat")[0], finite),
                "mean": predict("mean_time", np.inf if model == "weibull" else None),
            }.items()
        },
        "tree fit": (
            lambda: sl.SurvivalTree(min_samples_leaf=15, max_features=None).fit(X, y),
            held_out,
        ),
        "forest fit": (lambda: forest().fit(X, y), held_out),
        "forest fit, exact": (lambda: forest(max_bins=None).fit(X, y), held_out),
        **{
            f"forest fit, {rule}": (lambda r=rule: forest(criterion=r).fit(X, y), held_out)
            for rule in ("logrank_score", "logrank_random", "conserve")
        },
        "forest fit on two threads": (lambda: forest(n_jobs=2).fit(X, y), held_out),
        "forest fit with oob score": (lambda: forest(oob_score=True).fit(X, y), held_out),
        "forest fit with importance": (lambda: forest(importance="permute").fit(X, y), held_out),
        "forest fit on text": (
            lambda: forest().fit(d.table, y),
            lambda m: m.predict(d.held_out.table),
        ),
        "forest fit and impute": (
            lambda: forest(missing="impute").fit(d.with_gaps, y).impute(d.with_gaps, y),
            len,
        ),
        "forest risk": (lambda: d.model.predict(X), same),
        "forest probability with given on two threads": (call_list_on_two_threads, len),
        "forest mortality": predict("mortality"),
        "forest leaves": (lambda: d.model.apply(X), len),
        "forest pickle": (lambda: pickle.dumps(d.model), len),
        "forest grid search": (
            lambda: GridSearchCV(
                forest(),
                {"min_samples_leaf": [15, 40]},
                scoring=metrics.survival_scorer("neg_integrated_brier", times=times),
                cv=d.folds,
            ).fit(X, y),
            scores,
        ),
        "concordance": (lambda: metrics.concordance_index(y, d.risk), same),
        "concordance with entry and weights": (
            lambda: metrics.concordance_index(late, d.risk, sample_weight=d.weight),
            same,
        ),
        "concordance with error": (
            lambda: metrics.concordance_index(y, d.risk, details=True),
            lambda r: r.se,
        ),
        "concordance ipcw": (lambda: metrics.concordance_index_ipcw(y, d.risk, times[-1]), same),
        "brier": (lambda: metrics.brier_score(y, d.survival, times), same),
        "integrated brier": (lambda: metrics.integrated_brier_score(y, d.survival, times), same),
        "auc": (lambda: metrics.cumulative_dynamic_auc(y, d.risk, times), same),
        "auc of curves": (lambda: metrics.cumulative_dynamic_auc(y, d.changing_risk, times), same),
        "absolute error": (
            lambda: metrics.mean_absolute_error(y, d.entry, horizon=times[-1]),
            same,
        ),
        "calibration": (
            lambda: metrics.calibration_curve(y, d.survival[:, 10], times[10]),
            lambda table: table["observed"],
        ),
    }
