"""Where a spline of log time bends."""

import numpy as np

from sksurv_lite._core.ties import distinct_times
from sksurv_lite._core.typing import Floats
from sksurv_lite._data.outcome import Outcome
from sksurv_lite._losses.censoring import middle_times

# Knots nearer than this in log time are one.
_LEAST_GAP = 1e-6


def place_knots(outcome: Outcome, n_inner: int) -> Floats:
    """Return knots at equally spaced quantiles of the log event times, with both extremes.

    An interval counts as its middle. Where ties would make knots meet, each distinct time counts
    once, and there are never more knots than the distinct times can fix.
    """
    events = outcome.take(np.flatnonzero(outcome.event))
    times = middle_times(events)
    distinct = np.log(distinct_times(times))
    if len(distinct) < 2:
        raise ValueError(
            f"A spline needs events at two or more times, but these {len(outcome.time)} sample(s) "
            "have them at one. Use ExponentialAFT or DiscreteHazard."
        )
    shares = np.linspace(0, 1, min(n_inner + 2, len(distinct)))
    # Whole weights are counts of rows, and others have no scale.
    counts = events.weight / (events.weight.mean() if outcome.has_fractional_weights else 1)
    inner = _quantiles(np.log(times), counts, shares[1:-1])
    knots = np.concatenate([distinct[:1], inner, distinct[-1:]])
    return knots if (np.diff(knots) > _LEAST_GAP).all() else np.quantile(distinct, shares)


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
