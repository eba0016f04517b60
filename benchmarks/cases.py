"""The cases of the jobs in libraries/, and the list of all cases."""

from functools import cache

import numpy as np

from benchmarks import topics
from benchmarks.case import HUGE, LARGE, MEDIUM, SMALL, Case, cases, held_out_concordance, over
from benchmarks.data import Data, Shape

DISTRIBUTIONS = "weibull", "exponential", "lognormal", "loglogistic", "normal", "logistic"
RESIDUALS = "score", "dfbeta", "schoenfeld", "scaled_schoenfeld"


def lasso_objective(path: np.ndarray, shape: Shape) -> np.ndarray:
    """Return the penalised log partial likelihood at each alpha. The times have no ties."""
    d, coefs = Data(shape), path.reshape(-1, shape.columns)
    order, values = np.argsort(-d.time), []
    for alpha, coef in zip(d.alphas, coefs, strict=False):
        eta = (d.X @ coef)[order]
        gains = eta - np.log(np.cumsum(np.exp(eta)))
        values.append(gains[d.event[order]].sum() / shape.rows - alpha * np.abs(coef).sum())
    return np.array(values)


# The cases behind `report.limits`
LARGEST_COX = Case("cox fit", Shape(10 * HUGE), alone=True)
LARGEST_FOREST = Case("forest fit with oob score", Shape(HUGE, distinct=0, trees=100), alone=True)
ONE_THREAD = Case("forest fit", Shape(MEDIUM, trees=300), alone=True)
TWO_THREADS = ONE_THREAD._replace(job="forest fit on two threads")
CALL_LIST = ONE_THREAD._replace(job="forest probability with given", needs="forest fit")
CALL_LIST_ON_TWO = CALL_LIST._replace(job="forest probability with given on two threads")
PICKLE = Case("forest pickle", Shape(MEDIUM, trees=20), needs="forest fit", tolerance=None)


def forest(job: str, targets: tuple = (), least: float | None = None, **options) -> list[Case]:
    """Make the three sizes, with as many trees as a peer can grow in its time."""
    # Forests differ by their random draws, so they are judged at the fit and not by predictions.
    is_fit = "needs" not in options
    options = {"tolerance": 0.005, "judge": held_out_concordance} | options if is_fit else options
    # Trees on little data are too noisy to judge closely.
    noisy = options | {"tolerance": options["tolerance"] and 0.02}
    return [
        *cases(job, SMALL, trees=100, **noisy),
        *cases(job, MEDIUM, trees=20, targets=targets, least=least, **options),
        *cases(job, HUGE, trees=2, **options),
    ]


def _targets_curves_and_tests() -> list[list[Case]]:
    fitted = {"needs": "kaplan-meier fit", "distinct": 0}
    return [
        cases("make target"),
        cases("target from dates"),
        cases("split at times"),
        cases("kaplan-meier fit", SMALL, MEDIUM),
        cases("kaplan-meier fit", HUGE, targets=over("lifelines", 2)),
        cases("kaplan-meier fit", SMALL, MEDIUM, distinct=0),
        cases("kaplan-meier fit", HUGE, distinct=0, targets=over("lifelines", 2)),
        cases("kaplan-meier fit with bands", distinct=0),
        cases("kaplan-meier fit with entry"),
        cases("kaplan-meier fit by group"),
        cases("kaplan-meier fit by group", LARGE, groups=2000),
        cases("kaplan-meier survival", **fitted),
        cases("kaplan-meier median and mean", **fitted),
        cases("nelson-aalen fit", distinct=0),
        cases("log-rank test"),
        cases("log-rank test", LARGE, distinct=0, groups=30),
        cases("log-rank test, stratified and weighted"),
        cases("log-rank pairs"),
    ]


def _cox() -> list[list[Case]]:
    fitted, four_times_r = {"needs": "cox fit"}, over("R survival", 4)
    # These two use Breslow's baseline after Efron's fit, and lifelines Breslow's residuals.
    curve = fitted | {"unlike": ("lifelines", "scikit-survival")}
    lifelines = {"unlike": ("lifelines",)}
    path = {"distinct": 0, "judge": lasso_objective, "tolerance": 1e-7}
    both_paths = over("scikit-survival", 2) + over("glmnet", 2)
    return [
        cases("cox fit"),
        cases("cox fit", LARGE, targets=four_times_r + over("lifelines", 10)),
        cases("cox fit", distinct=0),
        cases("cox fit", MEDIUM, HUGE, distinct=12, columns=5),
        cases("cox fit", MEDIUM, HUGE, censored=0.98),
        cases("cox fit", MEDIUM, columns=300),
        cases("cox fit with strata"),
        cases("cox fit with strata", LARGE, targets=four_times_r),
        cases("cox fit with strata", LARGE, groups=2000),
        cases("cox fit with entry"),
        cases("cox fit with entry", LARGE, targets=four_times_r),
        cases("cox fit with weights"),
        cases("cox fit with robust errors", **lifelines),
        cases("cox fit with ridge"),
        cases("cox fit on text"),
        cases("cox fit on text", MEDIUM, levels=200),
        cases("cox pipeline"),
        cases("cox grid search", SMALL, MEDIUM, LARGE, tolerance=1e-3),
        cases("cox grid search of a pipeline on text", SMALL, MEDIUM, tolerance=1e-3),
        cases("cox summary", SMALL, MEDIUM, **fitted),
        cases("cox fit and martingale residuals", **lifelines),
        cases("cox fit and deviance residuals", **lifelines),
        *(cases(f"cox {kind} residuals", **fitted, **lifelines) for kind in RESIDUALS),
        cases("cox ph test", **fitted),
        cases("cox ph test", LARGE, **fitted, targets=four_times_r),
        cases("cox check assumptions", **fitted, like="cox ph test"),
        cases("cox column scores"),
        cases("cox risk", **fitted),
        cases("cox risk on text", needs="cox fit on text"),
        cases("cox score", **fitted),
        cases("cox survival", **curve),
        cases("cox event probability", **curve, like="cox survival"),
        cases("cox cumulative hazard", **curve),
        cases("cox survival given", **curve),
        cases("cox median", **curve),
        cases("cox mean", **curve),
        cases("cox confidence band", **fitted),
        cases("lasso fit", distinct=0, tolerance=0.01, unlike=("survival",)),
        cases("lasso path", **path),
        cases("lasso path", LARGE, **path, targets=both_paths),
        cases("lasso path", 500, columns=20_000, **path, targets=both_paths),
        cases("lasso cross-validation", SMALL, MEDIUM, LARGE, **path),
    ]


def _parametric() -> list[list[Case]]:
    close = {"tolerance": 1e-3}  # lifelines stops its fits early
    fitted = close | {"needs": "weibull fit"}
    five_times_both = over("R survival", 5) + over("survival", 5)
    predictions = "risk", "survival", "cumulative hazard", "hazard", "density", "median", "mean"
    return [
        *(cases(f"{name} fit", **close) for name in DISTRIBUTIONS),
        *(cases(f"{name} fit", LARGE, **close, targets=five_times_both) for name in DISTRIBUTIONS),
        cases("weibull fit", MEDIUM, censored=0.98, **close),
        cases("weibull fit", MEDIUM, columns=300, **close),
        cases("weibull fit with entry", **close),
        cases("weibull fit on text", **close),
        *(cases(f"weibull {what}", **fitted) for what in predictions),
        cases("weibull median interval", **fitted),
    ]


def _forests() -> list[list[Case]]:
    fitted, unjudged = {"needs": "forest fit", "tolerance": None}, {"tolerance": None}
    sksurv, src = "scikit-survival", "randomForestSRC"
    return [
        cases("tree fit", judge=held_out_concordance, tolerance=0.03),
        forest("forest fit", over(sksurv, 100, 200) + over(src, 15, 25), least=12),
        forest("forest fit, exact", over(sksurv, 50), like="forest fit"),
        forest("forest fit, logrank_score"),
        forest("forest fit, logrank_random"),
        forest("forest fit, conserve"),
        forest("forest fit with oob score"),
        forest("forest fit with importance", over(src, 15)),
        forest("forest fit on text"),
        cases("forest fit on text", MEDIUM, trees=20, levels=200, **unjudged),
        cases("forest fit", MEDIUM, trees=20, censored=0.98, least=12, **unjudged),
        cases("forest fit", 2000, trees=20, columns=1000, least=12, **unjudged),
        forest("forest fit and impute", judge=None, **unjudged),
        forest("forest risk", over(sksurv, 30), **fitted),
        forest("forest mortality", like="forest risk", **fitted),
        forest("forest survival", over(sksurv, 8), **fitted),
        *(forest(f"forest {what}", **fitted) for what in ("cumulative hazard", "median", "mean")),
        forest("forest leaves", **fitted),
        cases("forest grid search", SMALL, trees=10, tolerance=0.1),
        cases("forest grid search", 5000, trees=10, tolerance=0.03, targets=over(sksurv, 30)),
    ]


def _evaluation() -> list[list[Case]]:
    continuous = {"distinct": 0}
    many_times = continuous | {"times": 100, "targets": over("scikit-survival", 2)}
    return [
        cases("concordance", SMALL, MEDIUM, **continuous),
        cases("concordance", HUGE, **continuous, targets=over("R survival", 5)),
        cases("concordance", distinct=12, columns=5),
        cases("concordance", MEDIUM, HUGE, censored=0.98),
        cases("concordance with entry and weights"),
        cases("concordance with error", **continuous),
        cases("concordance ipcw", **continuous, tolerance=1e-3),
        cases("brier", **continuous),
        cases("brier", LARGE, **many_times),
        cases("integrated brier", **continuous),
        cases("auc", **continuous),
        cases("auc", LARGE, **many_times),
        cases("auc of curves", **continuous),
        cases("absolute error", **continuous),
        cases("calibration", **continuous, unlike=("survival",)),
        cases("folds", tolerance=None),
    ]


@cache
def all_cases() -> tuple[Case, ...]:
    """List every case, plus a tenth of each million-row one, to see how its cost grows."""
    limits = [PICKLE, LARGEST_COX, LARGEST_FOREST, ONE_THREAD, TWO_THREADS, CALL_LIST_ON_TWO]
    groups = *_targets_curves_and_tests(), *_cox(), *_parametric(), *_forests(), *_evaluation()
    listed = [case for group in (*groups, *topics.cases(), limits) for case in group]
    unique = {}
    for case in listed + [case.tenth() for case in listed if case.shape.rows == HUGE]:
        unique.setdefault(case.key("ours"), case)
    return tuple(unique.values())
