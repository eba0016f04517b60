"""The same jobs through NumPy, pandas, Polars, a pipeline and a formula."""

from functools import cache

import numpy as np
import pandas as pd
from sklearn.pipeline import make_pipeline

from benchmarks.case import LARGE, MEDIUM, Case, cases
from benchmarks.data import Shape

KINDS = "numpy", "pandas", "polars", "a pipeline"
# No other case has these rows, columns, times or censoring.
UNTUNED = Shape(30_000, columns=11, distinct=150, censored=0.55, groups=7, times=8, trees=10)
BY_GROUP, OF_CAUSES = (
    ("kaplan-meier", "aalen-johansen", "turnbull"),
    ("fine-gray", "cause-specific"),
)
REGRESSIONS = "cox", "lasso", "weibull", "spline", "cure", "discrete hazard"
MODELS = *BY_GROUP, *REGRESSIONS, *OF_CAUSES, "forest", "booster", "stack"
WITHOUT_MODEL = "concordance", "brier", "auc", "calibration", "log-rank test", "gray's test"


def _through(job: str, kinds: tuple[str, ...] = KINDS, needs: str = "") -> dict[str, Case]:
    return {
        kind: Case(
            f"{job} through {kind}", UNTUNED, needs and f"{needs} through {kind}", alone=True
        )
        for kind in kinds
    }


# Each job's case for each kind of input
COMPARED = {
    job: _through(job, needs=needs)
    for model in MODELS
    for job, needs in ((f"{model} fit", ""), (f"{model} predictions", f"{model} fit"))
}
COMPARED |= {"cox ph test": _through("cox ph test", needs="cox fit")}
COMPARED |= {job: _through(job, KINDS[:3]) for job in WITHOUT_MODEL}
CASES = [
    group
    for kind in KINDS[1:]
    for group in (
        cases(f"cox fit through {kind}", LARGE, like="cox fit"),
        cases(f"weibull fit through {kind}", LARGE, like="weibull fit", tolerance=1e-3),
        cases(f"forest fit through {kind}", MEDIUM, trees=20, like="forest fit", tolerance=None),
    )
] + [cases("cox fit through a formula", LARGE, like="cox fit")]
CASES += [list(by_kind.values()) for by_kind in COMPARED.values()]


def _models(trees: int) -> dict:
    import sksurv_lite as sl

    settings = {"min_samples_leaf": 15, "max_features": 4, "random_state": 0}
    forest = sl.RandomSurvivalForest(n_estimators=trees, **settings)
    return {
        "kaplan-meier": sl.KaplanMeier(by=0),
        "aalen-johansen": sl.AalenJohansen(by=0),
        "turnbull": sl.Turnbull(by=0),
        "cox": sl.CoxPH(),
        "lasso": sl.CoxPH(alpha=0.02, l1_ratio=1),
        "weibull": sl.WeibullAFT(),
        "spline": sl.RoystonParmar(),
        "cure": sl.MixtureCure(),
        "discrete hazard": sl.DiscreteHazard(),
        "fine-gray": sl.FineGray(cause=1),
        "cause-specific": sl.CauseSpecific(sl.CoxPH()),
        "forest": forest,
        "booster": sl.GradientBoostingSurvival(max_iter=20, random_state=0),
        "stack": sl.SurvivalStack([("cox", sl.CoxPH()), ("forest", forest)], cv=2, random_state=0),
    }


def ours(d):
    import polars as pl

    import sksurv_lite as sl
    from sksurv_lite import metrics, stats

    arrays = {
        "causes": lambda: sl.make_target(time=d.time, event=d.cause, censored_value=0),
        "intervals": lambda: sl.make_interval_target(lower=d.lower, upper=d.upper),
        "at one time": lambda: d.survival[:, -1].copy(),
    }

    @cache
    def held(name, kind="numpy"):
        """Return some data as the kind of input holds it. A pipeline is given pandas."""
        values = arrays[name]() if name in arrays else getattr(d, name)
        if kind == "numpy":
            return values
        library = pl if kind == "polars" else pd
        is_column = values.ndim == 1 and not values.dtype.names
        return library.Series(values) if is_column else library.DataFrame(values)

    def job(call, answer, *inputs):
        def build():
            return [held(*each) for each in inputs]

        return lambda: call(*build()), answer, build

    def of_model(name, model, kind):
        cause = 1 if name in (*OF_CAUSES, "aalen-johansen") else None
        X = "with_group" if name in BY_GROUP else "X", kind
        y = ["causes" if cause else "intervals" if name == "turnbull" else "y"]
        model = make_pipeline("passthrough", model) if kind == "a pipeline" else model

        def predict(X):
            view = sl.as_survival(d.model)
            chance = view.predict_event_probability(X, d.times, tail="flat", cause=cause)
            return view.predict(X, cause=cause), chance

        return {
            f"{name} fit": job(model.fit, coefficients, X, y),
            f"{name} predictions": job(predict, np.column_stack, X),
        }

    def coefficients(model):
        return getattr(sl.as_survival(model).estimator, "coef_", 1)

    def ph_test(X, y):
        return stats.ph_test(d.model, X, y)["chi2"]

    def calibration(y, survival):
        return metrics.calibration_curve(y, survival, d.times[-1])["observed"]

    calls = {
        "concordance": (metrics.concordance_index, "y", "risk"),
        "brier": (lambda *data: metrics.brier_score(*data, d.times), "y", "survival"),
        "auc": (lambda *data: metrics.cumulative_dynamic_auc(*data, d.times), "y", "risk"),
        "calibration": (calibration, "y", "at one time"),
        "log-rank test": (lambda *data: stats.logrank_test(*data).statistic, "y", "group"),
        "gray's test": (lambda *data: stats.gray_test(*data, 1).statistic, "causes", "group"),
        "cox ph test": (ph_test, "X", "y"),
    }
    jobs = {
        "cox fit through a formula": job(
            sl.CoxPH(formula=".").fit, coefficients, ["numbers"], ["y"]
        )
    }
    for kind in KINDS:
        own = {
            name: job(call, np.asarray, *((each, kind) for each in inputs))
            for name, (call, *inputs) in calls.items()
            if kind in COMPARED[name]
        }
        for name, model in _models(d.shape.trees).items():
            own |= of_model(name, model, kind)
        jobs |= {f"{name} through {kind}": each for name, each in own.items()}
    return jobs


JOBS = {"ours": ours}
