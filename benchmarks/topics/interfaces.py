"""The same jobs through pandas, Polars, a pipeline and a formula."""

from functools import cache

from sklearn.pipeline import make_pipeline

from benchmarks.case import LARGE, MEDIUM, cases

KINDS = "pandas", "polars", "a pipeline"
CASES = [
    group
    for kind in KINDS
    for group in (
        cases(f"cox fit through {kind}", LARGE, like="cox fit"),
        cases(f"weibull fit through {kind}", LARGE, like="weibull fit", tolerance=1e-3),
        cases(f"forest fit through {kind}", MEDIUM, trees=20, like="forest fit", tolerance=None),
    )
] + [cases("cox fit through a formula", LARGE, like="cox fit")]


def ours(d):
    import polars as pl

    import sksurv_lite as sl

    tables = {"pandas": lambda: d.numbers, "polars": cache(lambda: pl.DataFrame(d.X))}
    settings = {"n_estimators": d.shape.trees, "min_samples_leaf": 15, "max_features": 4}
    models = {
        "cox": sl.CoxPH(),
        "weibull": sl.WeibullAFT(),
        "forest": sl.RandomSurvivalForest(**settings, random_state=0),
    }

    def job(model, kind):
        table = tables.get(kind, tables["pandas"])
        model = make_pipeline("passthrough", model) if kind == "a pipeline" else model
        return lambda: model.fit(table(), d.y), answer, table

    def answer(model):
        return getattr(sl.as_survival(model).estimator, "coef_", 0)

    jobs = {f"{name} fit through {k}": job(m, k) for name, m in models.items() for k in KINDS}
    return jobs | {"cox fit through a formula": job(sl.CoxPH(formula="."), "pandas")}


JOBS = {"ours": ours}
