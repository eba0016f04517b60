"""Where a spline of log time bends."""

import numpy as np

from sksurv_lite._core.ties import distinct_times
from sksurv_lite._core.typing import Floats
from sksurv_lite._data.outcome import Outcome
from sksurv_lite._losses.censoring import middle_times
from sksurv_lite.parametric._weights import as_counts

# Knots nearer than this in log time are one.
_LEAST_GAP = 1e-6


def place_knots(outcome: Outcome, n_inner: int) -> Floats:
    """Return the knots as log times, with the two at the boundary.

    There are never more than the distinct times can fix. Where ties would make flexsurv's knots
    meet, they go to the quantiles of the distinct times.
    """
    events = outcome.take(np.flatnonzero(outcome.event))
    ends = events.time if events.upper is None else np.append(events.time, events.upper)
    distinct = np.log(distinct_times(ends[ends > 0]))
    if len(distinct) < 2:
        raise ValueError(
            f"A spline needs events at two or more times, but these {len(outcome.time)} sample(s) "
            "have them at one. Use ExponentialAFT or DiscreteHazard."
        )
    shares = np.linspace(0, 1, min(n_inner + 2, len(distinct)))
    if events.time.any():
        knots = _as_flexsurv(outcome, events.take(np.flatnonzero(events.time)), shares[1:-1])
        if (np.diff(knots) > _LEAST_GAP).all():
            return knots
    return np.quantile(distinct, shares)


def _as_flexsurv(outcome: Outcome, events: Outcome, shares: Floats) -> Floats:
    """Take quantiles of the `events` that are not left-censored, with an interval at its middle.

    The boundary is the range of the exact times, or of all ends if there are none.
    """
    inner = _quantiles(np.log(middle_times(events)), as_counts(events), shares)
    outer = events.time if events.upper is None else events.time[events.time == events.upper]
    if outcome.upper is not None and not len(outer):
        outer = np.append(outcome.time[outcome.time > 0], outcome.upper[outcome.event])
    return np.r_[np.log(outer.min()), inner, np.log(outer.max())]


def _quantiles(values: Floats, counts: Floats, shares: Floats) -> Floats:
    """Return NumPy's default quantiles of the values, each repeated by its count."""
    if (counts == 1).all():
        return np.quantile(values, shares)
    order = np.argsort(values)
    reached = np.cumsum(counts[order])
    whole, part = np.divmod((reached[-1] - 1) * shares, 1)
    places = reached[:-1].searchsorted([whole, whole + 1], side="right")
    below, above = values[order[places]]
    return below + part * (above - below)
