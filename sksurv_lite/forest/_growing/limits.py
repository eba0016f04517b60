"""Which cuts leave enough on both sides to make a leaf."""

from typing import NamedTuple

import numpy as np

from sksurv_lite.forest._compile import inlined_kernel, inner_kernel, int64
from sksurv_lite.forest._growing.histogram import Lineup
from sksurv_lite.forest._growing.tallies import ROUND_OFF, Node, is_death


class LeafLimits(NamedTuple):
    """The least that each side of a cut must have."""

    rows: int
    times: int  # distinct death times
    spared: float  # or, in their place, this many fewer deaths than expected


@inlined_kernel
def has_too_few_deaths(node: Node, limits: LeafLimits) -> bool:
    """Tell if no cut of any feature can be allowed, as in many nodes where events are rare."""
    if node.n_times >= 2 * limits.times or node.size * (1 + ROUND_OFF) >= limits.spared:
        return False
    n_deaths = 0
    for i in range(len(node.records)):
        n_deaths += node.tallies[i].deaths
    return n_deaths < 2 * limits.times


@inlined_kernel
def allowed_cuts(node: Node, lineup: Lineup, limits: LeafLimits) -> tuple[int, int]:
    """Return the range of the cuts that leave enough rows and death times on both sides."""
    n_bins = len(lineup.order)
    first = last = 0
    for from_left in (True, False):
        if limits.times > 1:
            _count_new_death_times(node, lineup, from_left)
        taken = rows = times = 0
        spared = 0.0
        while taken < n_bins and (
            rows < limits.rows or (times < limits.times and spared < limits.spared)
        ):
            total = lineup.bins[lineup.order[taken if from_left else n_bins - 1 - taken]]
            taken, rows, times = taken + 1, rows + total.rows, times + total.deaths
            spared -= total.excess
        first, last = last, taken
    return first - 1, n_bins - last


@inner_kernel
def _count_new_death_times(node: Node, lineup: Lineup, from_left: bool) -> None:
    """Count each death time only in the first bin that has it, as seen from one side."""
    for code in lineup.order:
        lineup.bins[code].deaths = 0
    records, n_bins = node.records, len(lineup.order)
    sign = 1 if from_left else -1
    outermost, previous = int64(0), int64(0)  # the least signed place of the records at one stamp
    for i in range(len(records)):
        stamp, place = int64(records[i].stamp), sign * int64(lineup.position[lineup.codes[i]])
        is_new = stamp != previous
        lineup.bins[lineup.order[np.uint64(sign * outermost)]].deaths += is_death(previous) & is_new
        outermost, previous = min(place, outermost + is_new * n_bins), stamp
    lineup.bins[lineup.order[sign * outermost]].deaths += is_death(previous)
