"""What a report quotes from a life table, as columns with one block of values for each group."""

import numpy as np
import pandas as pd

from sksurv_lite._core.intervals import critical_value, survival_band
from sksurv_lite._core.proportional import ProportionalCurves, make_baselines
from sksurv_lite._core.target import TIE_TOLERANCE
from sksurv_lite._core.typing import Floats, Ints
from sksurv_lite.nonparametric._life_table import LifeTable

Columns = dict[str, Floats]


def every_time(table: LifeTable) -> tuple[Ints, Columns, Floats, Floats]:
    """Return the group, the counts, -log S and its variance, wherever a row ends."""
    lines = np.flatnonzero(table.events + table.censored)
    columns = {"time": table.times[lines]}
    columns |= {name: getattr(table, name)[lines] for name in ("at_risk", "events", "censored")}
    return _groups(table)[lines], columns, table.log_drop[lines], table.variance[lines]


def chosen_times(table: LifeTable, times: Floats) -> tuple[Ints, Columns, Floats, Floats]:
    """Return the same at `times`, counting events and censoring since the time before."""
    n_groups, order = len(table.bounds) - 1, np.argsort(times, kind="stable")
    columns = {"time": np.tile(times, n_groups), "at_risk": table.at_risk_at(times).ravel()}
    lines = table.lines_at(times[order] * (1 + TIE_TOLERANCE)) + 1
    for name in ("events", "censored"):
        so_far = np.concatenate([[0], np.cumsum(getattr(table, name))])
        since = np.diff(so_far[lines], prepend=so_far[table.bounds[:-1], None])
        columns[name] = since[:, np.argsort(order)].ravel()
    log_drop = _known_log_drop(table, times).ravel()
    variance = table.read(table.variance, times).ravel()
    return np.arange(n_groups).repeat(len(times)), columns, log_drop, variance


def quantiles(table: LifeTable, shares: Floats, level: float, conf_type: str) -> Columns:
    """Return when the curve and its two bounds reach each share; NaN where they never do."""
    band = survival_band(table.log_drop, np.maximum(table.variance, 0), level, conf_type)
    n_groups, ends = len(table.bounds) - 1, table.times[table.bounds[1:] - 1]
    columns: Columns = {"quantile": np.tile(shares, n_groups)}
    for name, curve in (("time", "survival"), ("lower", "lower"), ("upper", "upper")):
        # A bound can rise again, and what counts is when it first gets there.
        lowest = pd.Series(band[curve]).fillna(1).groupby(_groups(table)).cummin()
        before = lowest.groupby(_groups(table)).shift(fill_value=1)
        with np.errstate(divide="ignore", invalid="ignore"):
            drops = np.log(before.to_numpy() / lowest.to_numpy())
        steps = make_baselines(table.times, table.bounds, drops, None, ends, 0.0)
        curves = ProportionalCurves(steps, np.arange(n_groups), np.ones(n_groups))
        found = np.column_stack([curves.quantile(share, None, "flat") for share in shares])
        columns[name] = np.where(np.isinf(found), np.nan, found).ravel()
    return columns


def restricted_means(table: LifeTable, horizon: float, level: float) -> Columns:
    """Return the area under each group's curve up to `horizon`, with its interval."""
    at = np.array([horizon], float)
    since, area, *variances = (
        table.read(column, at)[:, 0]
        for column in (
            table.times,
            table.area,
            table.variance,
            table.cross_variance,
            table.area_variance,
        )
    )
    mean = area + np.exp(-_known_log_drop(table, at)[:, 0]) * (horizon - since)
    error = np.sqrt(np.maximum(mean**2 * variances[0] - 2 * mean * variances[1] + variances[2], 0))
    margin = critical_value(level) * error
    horizons = np.full(len(mean), horizon)
    return {
        "horizon": horizons,
        "mean": mean,
        "se": error,
        "lower": mean - margin,
        "upper": mean + margin,
    }


def _groups(table: LifeTable) -> Ints:
    return np.arange(len(table.bounds) - 1).repeat(np.diff(table.bounds))


def _known_log_drop(table: LifeTable, times: Floats) -> Floats:
    """Read -log S, which is NaN past the end of follow-up unless S has reached 0."""
    log_drop = table.read(table.log_drop, times)
    past_end = times > table.times[table.bounds[1:, None] - 1] * (1 + TIE_TOLERANCE)
    return np.where(past_end & np.isfinite(log_drop), np.nan, log_drop)
