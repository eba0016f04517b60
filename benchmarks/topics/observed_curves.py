"""Incidences, Turnbull's curve and the tests between groups, with more peers for the older jobs."""

import numpy as np
import pandas as pd

from benchmarks.case import LARGE, MEDIUM, cases

INCIDENCE, GRAY, TURNBULL = "aalen-johansen fit with errors", "gray's test", "turnbull fit"
TREND, MEANS = "log-rank trend", "restricted means compared"
CASES = [
    cases(INCIDENCE, MEDIUM, LARGE, distinct=0),
    cases(GRAY, MEDIUM, LARGE, distinct=0, groups=2),
    # The peers stop their EM early, and each has its own rule inside the intervals.
    cases(TURNBULL, MEDIUM, LARGE, distinct=0, tolerance=0.02, least=5),
    cases(TREND, LARGE, unlike=("greenwood",)),  # it differs from R with over two groups
    cases(MEANS, LARGE, groups=2),
]


def statistic(result):
    return result.statistic


def ours(d):
    import sksurv_lite as sl
    from sksurv_lite import stats

    causes = sl.make_target(time=d.time, event=d.cause, censored_value=0)
    intervals = sl.make_interval_target(lower=d.lower, upper=d.upper)

    def compare():
        curves = sl.KaplanMeier(by=0).fit(d.group[:, None], d.y)
        return stats.compare_groups(curves, horizon=d.times[-1])

    return {
        INCIDENCE: (
            lambda: sl.AalenJohansen().fit(None, causes),
            lambda model: model.predict_event_probability(None, d.times, cause=1),
        ),
        GRAY: (lambda: stats.gray_test(causes, d.group, 1), statistic),
        TURNBULL: (
            lambda: sl.Turnbull().fit(None, intervals),
            lambda model: model.predict_survival_function(None, d.times),
        ),
        TREND: (lambda: stats.logrank_test(d.y, d.group, trend=True), statistic),
        MEANS: (compare, lambda table: table["estimate"].abs()),
    }


def with_comprisk(d):
    import comprisk

    cause = d.cause
    return {
        INCIDENCE: (
            lambda: comprisk.CumulativeIncidence().fit(d.time, cause),
            lambda fit: fit.timepoints(d.times)[0][0],
        ),
        GRAY: (lambda: comprisk.gray_test(d.time, cause, d.group), lambda test: test.stat),
    }


def with_greenwood(d):
    import greenwood as gw

    y, causes = gw.Surv(d.time, event=d.event), gw.Surv(d.time, event=pd.Categorical(d.cause))
    intervals = gw.Surv(d.lower, d.upper, type="interval2")

    def first_cause(fit):
        table = fit.to_frame(format="pandas").query("cause == '1'")
        return d.step(table["time"], table["estimate"])

    return {
        INCIDENCE: (lambda: gw.AalenJohansen().fit(causes), first_cause),
        GRAY: (lambda: gw.grays_test(causes, d.group, cause="1"), statistic),
        TURNBULL: (lambda: gw.Turnbull().fit(intervals), lambda fit: fit.predict(d.times)),
        TREND: (lambda: gw.trend_test(y, d.group), statistic),
        MEANS: (lambda: gw.rmst_test(y, d.times[-1], d.group), lambda test: abs(test.estimate)),
        "kaplan-meier fit": (lambda: gw.KaplanMeier().fit(y), lambda fit: fit.predict(d.times)),
        "log-rank test": (lambda: gw.logrank_test(y, d.group), statistic),
    }


def with_surpyval(d):
    import surpyval

    lower, upper = d.lower, d.upper
    return {
        TURNBULL: (
            lambda: surpyval.Turnbull.fit(xl=lower, xr=upper, turnbull_estimator="Kaplan-Meier"),
            lambda fit: fit.sf(d.times),
        ),
        TREND: (lambda: surpyval.trend_logrank(d.time, d.group, 1 - d.event), statistic),
    }


def with_lifelines(d):
    from lifelines import KaplanMeierFitter

    lower, upper = d.lower, d.upper
    return {
        TURNBULL: (
            lambda: KaplanMeierFitter().fit_interval_censoring(lower, upper),
            lambda fit: d.step(fit.survival_function_.index, fit.survival_function_.iloc[:, 0]),
        )
    }


def with_survival(d):
    from survival import r, surv_analysis

    cause, intervals = d.cause.astype(np.int32), r.Surv(d.lower, d.upper, type="interval2")

    def trend():
        test, scores = surv_analysis.survdiff(d.time, d.event, d.group), np.unique(d.group)
        excess = np.ravel(test.obs) - np.ravel(test.exp)
        return (scores @ excess) ** 2 / (scores @ np.array(test.var) @ scores)

    return {
        INCIDENCE: (
            lambda: surv_analysis.survfitaj(d.time, cause, ["1", "2"], conf_type="none"),
            lambda fit: d.step(fit.time, np.array(fit.pstate)[:, 1]),
        ),
        TURNBULL: (lambda: r.survfit(intervals), lambda fit: d.step(fit.time, fit.surv)),
        TREND: (trend, np.asarray),
    }


JOBS = {
    "ours": ours,
    "comprisk": with_comprisk,
    "greenwood": with_greenwood,
    "surpyval": with_surpyval,
    "lifelines": with_lifelines,
    "survival": with_survival,
}
