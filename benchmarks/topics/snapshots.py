"""Subjects joined to ten readings each, beside R's tmerge, and what is built on such rows."""

from functools import cache

import numpy as np
import pandas as pd

from benchmarks.case import HUGE, LARGE, MEDIUM, cases

READINGS = 10
CASES = [
    cases("join snapshots", MEDIUM, LARGE),
    cases("landmarks", LARGE, HUGE, columns=5, alone=True),
    cases("backtest", MEDIUM, LARGE, columns=5, alone=True),
]


def ours(d):
    from sksurv_lite import CoxPH, make_landmarks, make_snapshots
    from sksurv_lite.model_selection import backtest

    n_subjects = len(d.time) // READINGS
    time, event = d.time[:n_subjects], d.event[:n_subjects]
    owner, step = np.divmod(np.arange(n_subjects * READINGS), READINGS)

    @cache
    def tables():
        ends = {"start": 0.0, "end": np.where(event, time, np.nan), "seen": time}
        readings = pd.DataFrame(d.X[: len(owner)]).add_prefix("x")
        return (
            pd.DataFrame({"id": np.arange(n_subjects)} | ends),
            readings.assign(id=owner, date=time[owner] * step / READINGS),
        )

    def join():
        names = {"on": "id", "start": "start", "end": "end", "date": "date", "cutoff": "seen"}
        return make_snapshots(*tables(), **names)

    rows, typical = cache(join), np.median(time)

    def judge():
        start = owner / n_subjects * 4 * typical
        cutoffs = typical * np.arange(1, 5)
        return backtest(CoxPH(), *rows(), start=start, cutoffs=cutoffs, horizon=typical / 4)

    return {
        "join snapshots": (join, lambda result: result[1]["time"], tables),
        "landmarks": (lambda: make_landmarks(*rows()), len, rows),
        "backtest": (judge, len, rows),
    }


JOBS = {"ours": ours}
