"""Sum a node's records by the code of one feature, and line the bins up to be cut in two."""

from typing import NamedTuple

import numpy as np

from sksurv_lite._core.typing import Array, Floats, Ints
from sksurv_lite.forest._compile import inner_kernel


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
def list_occupied(bins: Array, order: Ints) -> int:
    """Write the codes that occur to `order`, ascending, and return how many they are."""
    count = 0
    for code in range(len(bins)):
        order[np.uint64(count)] = code
        count += bins[code].rows > 0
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
