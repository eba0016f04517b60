"""Sum a node's records by the code of one feature, and line the bins up to be cut in two."""

from typing import NamedTuple

import numpy as np

from sksurv_lite._core.typing import Array, Floats, Ints
from sksurv_lite.forest._compile import inner_kernel, int64
from sksurv_lite.forest._nodes import ROUND_OFF, Node, is_death

# Ordering this many levels by their outcome gains about as much by chance as the choice among
# the cuts of a numeric feature. More levels must prove that they differ.
FEW_LEVELS = 8

# Looking at every bin costs less than sorting the occupied ones, up to this many bins a record.
_BINS_WORTH_A_SORT = 48


class LeafLimits(NamedTuple):
    """The least that each side of a cut must have."""

    rows: int
    times: int  # distinct death times
    spared: float  # or, in their place, this many fewer deaths than expected


class Lineup(NamedTuple):
    """The occupied bins of one feature in some order. Cut c sends the first c + 1 of them left."""

    codes: Ints  # of each record
    bins: Array  # the tally of each code
    order: Ints
    position: Ints  # of each code in `order`


@inner_kernel
def fill_bins(codes: Ints, tallies: Array, bins: Array) -> None:
    """Add each record's tally to its bin."""
    for i in range(len(codes)):
        total, tally = bins[codes[i]], tallies[i]
        total.excess += tally.excess
        total.size += tally.size
        total.rows += tally.rows
        total.deaths += tally.deaths


@inner_kernel
def clear_bins(order: Ints, bins: Array) -> None:
    """Empty the occupied bins."""
    for code in order:
        total = bins[code]
        total.excess = total.size = 0.0
        total.rows = total.deaths = 0


@inner_kernel
def list_occupied(codes: Ints, bins: Array, keys: Floats, order: Ints) -> int:
    """Write the codes that occur to `order`, ascending, and return how many they are."""
    count = 0
    if len(bins) <= max(256, _BINS_WORTH_A_SORT * len(codes)):
        for code in range(len(bins)):
            order[np.uint64(count)] = code
            count += bins[code].rows > 0
        return count
    for code in codes:
        keys[code] = -1.0
    for code in codes:
        order[count] = code
        count += keys[code] < 0
        keys[code] = code
    sort_by_key(order[:count], keys)
    return count


@inner_kernel
def sort_by_key(order: Ints, keys: Floats) -> None:
    """Shell sort: quick on the short lists of a node, and quick to compile."""
    gap = len(order)
    while gap > 1:
        gap = max(gap * 3 // 10, 1)
        for i in range(gap, len(order)):
            code, j = order[i], i
            while j >= gap and keys[order[j - gap]] > keys[code]:
                order[j] = order[j - gap]
                j -= gap
            order[j] = code


@inner_kernel
def assign_positions(order: Ints, position: Ints) -> None:
    """Invert `order`."""
    for place in range(len(order)):
        position[order[place]] = place


@inner_kernel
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
    records, outermost = node.records, -1
    for i in range(len(records)):
        if is_death(records[i].stamp):
            place = int64(lineup.position[lineup.codes[i]])
            if outermost < 0 or (place < outermost) == from_left:
                outermost = place
            if i + 1 == len(records) or records[i + 1].stamp != records[i].stamp:
                lineup.bins[lineup.order[outermost]].deaths += 1
                outermost = -1


@inner_kernel
def share_beyond_chance(node: Node, order: Ints, bins: Array) -> float:
    """Return the share of the differences between many levels that chance does not explain.

    This is a one-way analysis of variance of the martingale residuals. Chance is credited with
    the mean of its chi-squared, plus a margin that grows from nothing to two standard deviations
    at 400 levels: the more there are, the more a lucky order of them gains.
    """
    noise = between = 0.0
    for i in range(len(node.records)):
        if is_death(node.records[i].stamp):
            noise += node.records[i].weight ** 2 * (1 - node.sets.hazard[node.rank[i]])
    n_rows = 0
    for code in order:
        between += bins[code].excess ** 2 / bins[code].rows
        n_rows += bins[code].rows
    chi2, freedom = between * (n_rows - 1) / max(noise, ROUND_OFF), len(order) - 1
    chance = freedom + np.sqrt(2 * freedom) * np.log(freedom / FEW_LEVELS) / 2
    return 1 - chance / chi2 if chi2 > chance else 0.0
