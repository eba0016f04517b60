"""What a report quotes from a life table, as columns with one block of values for each group."""

import numpy as np

from sksurv_lite._core.checks import check_size
from sksurv_lite._core.intervals import normal_interval, survival_band
from sksurv_lite._core.jit import kernel
from sksurv_lite._core.typing import Floats, Ints
from sksurv_lite._curves.proportional import ProportionalCurves, make_baselines
from sksurv_lite._risk.life_table import LifeTable

Columns = dict[str, Floats]

# Quantiles are first sought at one event time in this many.
_STRIDE = 1024


def check_lines(n_lines: int) -> None:
    """Refuse a table that would not fit in memory, before any of it is made."""
    check_size(n_lines, 20, "The table, with its working,", "Pass fewer `times`, or fewer groups.")


def lines_with_ends(table: LifeTable) -> Ints | slice:
    """Select the lines at which a row has the event or is censored."""
    has_ends = table.events + table.censored > 0
    return slice(None) if has_ends.all() else np.flatnonzero(has_ends)


def every_time(table: LifeTable) -> tuple[Ints, Columns, Floats, Floats]:
    """Return the group, the counts, -log S and its variance, wherever a row ends."""
    lines = lines_with_ends(table)
    columns = {"time": table.times[lines]}
    columns |= {name: getattr(table, name)[lines] for name in ("at_risk", "events", "censored")}
    return table.groups[lines], columns, table.log_drop[lines], table.variance[lines]


def chosen_times(table: LifeTable, times: Floats) -> tuple[Ints, Columns, Floats, Floats]:
    """Return the same at `times`, counting events and censoring since the time before."""
    n_groups = len(table.bounds) - 1
    check_lines(n_groups * len(times))
    columns = {"time": np.tile(times, n_groups), "at_risk": table.at_risk_at(times).ravel()}
    for name in ("events", "censored"):
        columns[name] = since_earlier_time(table, times, getattr(table, name)).ravel()
    log_drop = table.log_drop_at(times).ravel()
    variance = table.read(times, table.variance).ravel()
    return np.arange(n_groups).repeat(len(times)), columns, log_drop, variance


def since_earlier_time(table: LifeTable, times: Floats, counts: Floats) -> Floats:
    """Sum each group's `counts` from the next earlier of `times` up to each of them."""
    order = np.argsort(times, kind="stable")
    return np.diff(table.so_far(times[order], counts), prepend=0)[:, np.argsort(order)]


def quantiles(table: LifeTable, shares: Floats, level: float, conf_type: str) -> Columns:
    """Return when the curve and its two bounds reach each share; NaN where they never do."""
    lines = _lines_near(table, np.sort(1 - shares), level, conf_type)
    bounds, n_groups = np.searchsorted(lines, table.bounds), len(table.bounds) - 1
    band = survival_band(table.log_drop[lines], table.variance[lines], level, conf_type)
    # The curve and its two bounds, one after another, as if they were three times the groups
    bounds = np.concatenate([bounds[:-1], bounds[:-1] + len(lines), bounds + 2 * len(lines)])
    heights = np.concatenate([band[name] for name in ("survival", "lower", "upper")])
    times, ends = np.tile(table.times[lines], 3), np.tile(table.ends, 3)
    with np.errstate(divide="ignore"):
        drops = _new_highs(-np.log(heights), bounds)
    steps = make_baselines(times, bounds, drops, None, ends, 0.0)
    curves = ProportionalCurves(steps, np.arange(len(ends)), np.ones(len(ends)))
    found = np.column_stack([curves.quantile(share, None, "flat") for share in shares])
    time, lower, upper = np.where(np.isinf(found), np.nan, found).reshape(3, -1)
    return {"quantile": np.tile(shares, n_groups), "time": time, "lower": lower, "upper": upper}


def _lines_near(table: LifeTable, heights: Floats, level: float, conf_type: str) -> Ints:
    """Return lines with events, among them each at which a curve or bound first passes a height.

    The band is costly, so it is worked out at a few marks, which limit where it is between them.
    """
    lines = np.flatnonzero(table.events > 0)
    if len(marks := lines[::_STRIDE]) < 4:
        return lines
    log_drop, widest = table.log_drop[marks], np.maximum.reduceat(table.variance, marks)[:-1]
    # For one variance, the lower bound of every kind is least at one end of a range of log drops.
    ends = np.array([log_drop[:-1], log_drop[1:]])
    lowest = np.nan_to_num(survival_band(ends, widest, level, conf_type)["lower"]).min(axis=0)
    highest = survival_band(log_drop, table.variance[marks], level, conf_type)["upper"][:-1]
    may_pass = heights.searchsorted(lowest * 0.999999) < heights.searchsorted(highest * 1.000001)
    changes_group = np.diff(table.bounds.searchsorted(marks, side="right")) > 0
    is_kept = np.append(may_pass | changes_group, True).repeat(_STRIDE)[: len(lines)]
    is_kept[::_STRIDE] = True
    return lines[is_kept]


@kernel
def _new_highs(values: Floats, bounds: Ints) -> Floats:
    """Return how far each value is above the earlier ones of its group, as a bound can go back."""
    rises = np.zeros(len(values))
    for group in range(len(bounds) - 1):
        highest = 0.0
        for k in range(bounds[group], bounds[group + 1]):
            if values[k] > highest:
                rises[k], highest = values[k] - highest, values[k]
    return rises


def restricted_means(table: LifeTable, horizon: float, level: float) -> Columns:
    """Return the area under each group's curve up to `horizon`, with its interval."""
    at = np.array([horizon], float)
    since, area, *variances = table.read(
        at, table.times, table.area, table.variance, table.cross_variance, table.area_variance
    )[..., 0]
    mean = area + np.exp(-table.log_drop_at(at)[:, 0]) * (horizon - since)
    error = np.sqrt(np.maximum(mean**2 * variances[0] - 2 * mean * variances[1] + variances[2], 0))
    horizons = np.full(len(mean), horizon)
    return {"horizon": horizons, "mean": mean, **normal_interval(mean, error, level)}
