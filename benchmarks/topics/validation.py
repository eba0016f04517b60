"""Scores with standard errors, by cause and part-way through a life, beside R's."""

from functools import cache

import numpy as np

from benchmarks.case import HUGE, LARGE, MEDIUM, cases

THRESHOLDS = np.arange(1, 11) / 25
CASES = [
    cases("brier with errors", MEDIUM, LARGE, times=5),
    cases("auc with errors", MEDIUM, times=5),
    # At this size riskRegression 2026.3 gives a seventh of the error that its smaller runs imply.
    cases("auc with errors", LARGE, times=5, unlike=("riskRegression",)),
    cases("brier of a cause", MEDIUM, LARGE, times=5),
    cases("auc of a cause", MEDIUM, LARGE, times=5),
    cases("uno with error", MEDIUM, LARGE),
    cases("paired concordance", MEDIUM, LARGE),
    cases("concordance in strata", MEDIUM, LARGE),
    cases("calibration summary", MEDIUM, LARGE),
    cases("net benefit", MEDIUM, LARGE),
    cases("brier with given", LARGE, HUGE, columns=5, times=25, alone=True),
    cases("brier", HUGE, columns=5, times=25, alone=True),
]


def ours(d):
    from sksurv_lite import make_target, metrics

    causes = cache(lambda: make_target(time=d.time, event=d.cause, censored_value=0))
    late = cache(lambda: make_target(time=d.time, event=d.event, entry=d.entry))
    curves = cache(lambda: np.exp(-np.exp(d.risk)[:, None] * d.times / d.times[-1] / 4))
    y, risk, times, end = d.y, d.risk, d.times, d.times[-1]

    def errors(table):
        return table["se"]

    def estimates(table):
        return table["estimate"]

    def error(result):
        return [result.se]

    return {
        "brier with errors": (
            lambda: metrics.brier_score(y, curves(), times, details=True),
            errors,
            curves,
        ),
        "auc with errors": (
            lambda: metrics.cumulative_dynamic_auc(y, risk, times, details=True),
            errors,
        ),
        "brier of a cause": (
            lambda: metrics.brier_score(causes(), curves(), times, cause=1),
            np.asarray,
            lambda: (causes(), curves()),
        ),
        "auc of a cause": (
            lambda: metrics.cumulative_dynamic_auc(causes(), risk, times, cause=1),
            np.asarray,
            causes,
        ),
        "uno with error": (
            lambda: metrics.concordance_index_ipcw(y, risk, end, details=True),
            error,
        ),
        "paired concordance": (lambda: metrics.compare_concordance(y, risk, d.X[:, 0]), error),
        "concordance in strata": (
            lambda: metrics.concordance_index(y, risk, strata=d.group, details=True),
            error,
        ),
        "calibration summary": (
            lambda: metrics.calibration_summary(y, curves()[:, -1], end),
            estimates,
            curves,
        ),
        "net benefit": (
            lambda: metrics.net_benefit(y, curves()[:, -1], end, THRESHOLDS),
            estimates,
            curves,
        ),
        "brier with given": (
            lambda: metrics.brier_score(late(), curves(), times, given=d.entry),
            np.asarray,
            lambda: (late(), curves()),
        ),
    }


JOBS = {"ours": ours}
