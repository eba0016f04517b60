"""The whole sample's hazard, cut into the periods over which a forest pools its leaves."""

from typing import NamedTuple

import numpy as np

from sksurv_lite._core.jit import read_only
from sksurv_lite._core.state import stored
from sksurv_lite._core.typing import Floats, Ints

# A leaf's table grows with the periods, so their number is tied to the events that a leaf holds.
_FEWEST, _FOR_EACH_EVENT, _MOST = 12, 2, 128
_MOST_QUANTILES = 32


@stored
class Periods(NamedTuple):
    """Runs of event times. Within one, a row's hazard is a multiple of the whole sample's."""

    starts: Ints  # period k has the event times from starts[k] up to starts[k + 1]
    hazard: Floats  # the Nelson-Aalen sum over the first 0, 1, 2, ... event times
    log_drop: Floats  # the same for -log S. The loss of everybody counts as 1
    step: Floats  # each period's events over its weight at risk: the usual step of its hazard
    shares: Floats  # of each cause (rows) in the events of each period (columns)
    levels: Floats  # shaped alike: a typical row's hazard over the whole sample's from any cause

    def frozen(self) -> Periods:
        """Return read-only views, as a model mapped from disk has, so that kernels compile once."""
        return Periods._make(read_only(np.asarray(array)) for array in self)


def count_periods(leaf_events: float) -> int:
    """Return about how many periods suit leaves with this many events."""
    return min(_FEWEST + int(_FOR_EACH_EVENT * leaf_events), _MOST)


def make_periods(events: Floats, jumps: Floats, ends_in_event: bool, n_periods: int) -> Periods:
    """Cut up the event times, given the events of each cause and the hazard at each of them.

    `ends_in_event` says whether follow-up stops at the last event time.
    """
    total = events.sum(axis=0)
    is_extinct = ends_in_event and jumps[-1] == 1
    # With delayed entry an early risk set may die out. That must not end everybody's curve.
    jumps = np.where(jumps < 1, jumps, 0.5)
    log_drops = -np.log1p(-jumps)
    starts = _cut(total, n_periods)
    if is_extinct:
        jumps[-1] = log_drops[-1] = 1.0
        starts = np.union1d(starts, [len(total) - 1])
    in_period = np.add.reduceat(events, starts[:-1], axis=1)
    shares = in_period / in_period.sum(axis=0)
    return Periods(
        starts=starts,
        hazard=np.append(0.0, np.cumsum(jumps)),
        log_drop=np.append(0.0, np.cumsum(log_drops)),
        step=in_period.sum(axis=0) / np.add.reduceat(total / jumps, starts[:-1]),
        shares=shares,
        levels=shares,
    )


def _cut(events: Floats, n_periods: int) -> Ints:
    """Cut at quantiles of the events, and set apart each time with many, such as a renewal date."""
    if len(events) <= n_periods:
        return np.arange(len(events) + 1)
    n_quantiles = min(n_periods // 2, _MOST_QUANTILES)
    share = np.round(np.cumsum(events) / events.sum(), 9)  # so that round-off moves no cut
    ends = share.searchsorted(np.arange(1, n_quantiles) / n_quantiles) + 1
    heavy = np.flatnonzero(np.round(np.diff(share, prepend=0) * n_periods, 6) > 1)
    return np.unique(np.concatenate([[0, len(events)], ends, heavy, heavy + 1]))
