"""Contrasts, subgroups and adjusted curves. A peer with no such call fits the model behind it."""

from functools import cache

import numpy as np

from benchmarks.case import LARGE, MEDIUM, cases

CASES = [
    cases("contrast of every row", MEDIUM, LARGE, needs="cox fit"),
    cases("subgroup effects", MEDIUM, LARGE),
    # riskRegression's time is quadratic, so it gets a size that it can finish.
    cases("adjusted curves", 2000, LARGE, distinct=0, times=5),
]


def with_arm(d):
    return np.column_stack([d.codes[:, 0] == 1, d.X])


def ours(d):
    import pandas as pd

    from sksurv_lite import CoxPH, stats

    @cache
    def trial():
        X = with_arm(d)
        return CoxPH().fit(X, d.y), X, d.y

    return {
        "contrast of every row": (lambda: stats.contrast(d.model, d.X, d.X[:1]), lambda t: t["se"]),
        "subgroup effects": (
            lambda: stats.subgroup_effects(*trial(), 0, pd.Series(d.group)),
            lambda table: table["estimate"],
            trial,
        ),
        "adjusted curves": (
            lambda: stats.adjusted_curves(*trial(), 0, d.times),
            lambda table: table["se"],
            trial,
        ),
    }


def with_survival(d):
    from survival import regression

    def subgroups():
        X, member = with_arm(d), d.group[:, None] == np.arange(d.shape.groups)
        design = np.column_stack([member * X[:, :1], member[:, 1:], X[:, 1:]])
        return regression.coxph_fit_raw(d.time, d.event.astype(np.int32), design, resid=False)

    return {"subgroup effects": (subgroups, lambda fit: fit.coefficients[: d.shape.groups])}


JOBS = {"ours": ours, "survival": with_survival}
