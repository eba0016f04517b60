"""The split rule for competing causes: the sum of their log-rank statistics.

Each statistic has the approximate variance of `screen_cuts`. They are squared before they are
added, so a split that raises one cause and lowers another counts for both.
"""

from typing import NamedTuple

import numpy as np

from sksurv_lite._core.typing import Array, Floats, Ints
from sksurv_lite.forest._compile import indicator, inner_kernel
from sksurv_lite.forest._growing.criteria import beats
from sksurv_lite.forest._growing.tallies import ROUND_OFF, Node, is_death


class Causes(NamedTuple):
    """Room for a node's sums by cause. All but `of_row` and `gains` have a row for each cause."""

    of_row: Ints
    gathered: Floats  # the Nelson-Aalen sum up to each death time
    tallies: Array
    bins: Array  # empty between uses
    sizes: Floats
    gains: Floats  # of each cut


@inner_kernel
def tally_causes(node: Node, causes: Causes) -> None:
    """Fill the tally of each record for each cause."""
    records, rank = node.records, node.rank
    for gathered in causes.gathered:
        for k in range(node.n_times + 1):
            gathered[k] = 0.0
    for i in range(len(records)):
        died = records[i].weight * is_death(records[i].stamp)
        causes.gathered[causes.of_row[records[i].row], rank[i]] += died
    for cause in range(len(causes.sizes)):
        gathered, tallies = causes.gathered[cause], causes.tallies[cause]
        total = size = 0.0
        for step in range(node.n_times):
            here = np.uint64(node.n_times - 1 - step)
            total += gathered[here] / node.deaths.at_risk[here]
            gathered[here] = total
        for i in range(len(records)):
            weight, tally = records[i].weight, tallies[i]
            death = is_death(records[i].stamp) & (causes.of_row[records[i].row] == cause)
            expected = weight * gathered[rank[i]]
            tally.excess, tally.size = weight * indicator(death) - expected, expected
            tally.rows, tally.deaths = weight > 0, death
            size += expected
        causes.sizes[cause] = size


@inner_kernel
def leading_cause(occupied: Ints, causes: Causes) -> int:
    """Return the cause in which the levels of a categorical feature differ most."""
    best, best_spread = 0, 0.0
    for cause in range(len(causes.sizes)):
        spread = 0.0
        for code in occupied:
            total = causes.bins[cause, code]
            spread += total.excess**2 / (total.size + ROUND_OFF)
        if beats(spread, best_spread):
            best, best_spread = cause, spread
    return best


@inner_kernel
def screen_causes(order: Ints, causes: Causes, first: int, stop: int) -> tuple[int, float]:
    """Return the best cut from `first` up to `stop`, and its gain."""
    gains = causes.gains
    for cut in range(stop):
        gains[cut] = 0.0
    for cause in range(len(causes.sizes)):
        bins, size = causes.bins[cause], causes.sizes[cause]
        excess = left = 0.0
        least = ROUND_OFF * size * size
        for cut in range(stop if size > ROUND_OFF else 0):
            total = bins[order[cut]]
            excess, left = excess + total.excess, left + total.size
            gains[cut] += excess * excess * size / max(left * (size - left), least)
    best, best_gain = first, 0.0
    for cut in range(first, stop):
        if beats(gains[np.uint64(cut)], best_gain):
            best, best_gain = cut, gains[cut]
    return best, best_gain
