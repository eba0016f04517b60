"""The risk sets of one node, and what each of its records adds to a split statistic."""

from typing import NamedTuple

import numpy as np

from sksurv_lite._core.typing import Array, Floats, Ints
from sksurv_lite.forest._compile import indicator, inner_kernel

# Sums over one record, or over a bin of them. `excess` is observed less expected deaths. `size` is
# what its variance grows with: the expected deaths, or the weight under the log-rank score rule.
TALLY = np.dtype([("excess", "f8"), ("size", "f8"), ("rows", "i4"), ("deaths", "i4")], align=True)

# Differences below this share of a sum are round-off.
ROUND_OFF = 1e-9


class DeathTimes(NamedTuple):
    """Arrays over the distinct death times of a node, latest first."""

    at_risk: Floats
    hazard: Floats  # the share of those at risk that dies
    gathered: Floats  # the Nelson-Aalen sum up to each time; one more entry, 0, follows
    variance: Floats  # d (Y - d) / (Y² (Y - 1)), the factor in the log-rank variance
    stamp: Ints


class Node(NamedTuple):
    """A node that is being split."""

    records: Array
    rank: Ints  # record i counts in the risk sets from rank[i] on
    tallies: Array
    deaths: DeathTimes
    n_times: int
    size: float


@inner_kernel
def is_death(stamp: int) -> int:
    """Return 1 if the stamp is that of a death, or else 0."""
    return stamp & 1


@inner_kernel
def count_death_times(records: Array, rank: Ints, deaths: DeathTimes) -> tuple[int, int]:
    """Fill `rank` and the risk sets, and return the numbers of death times and of rows."""
    k = n_rows = previous = 0
    at_risk = died = 0.0
    for i in range(len(records)):
        weight, stamp = records[i].weight, records[i].stamp
        # The deaths at a time are the last to join its risk set. Arithmetic stands in for
        # branches here and in the other hot loops, since the processor cannot predict them.
        k += is_death(previous) & (stamp != previous)
        died = died * indicator(stamp == previous) + weight
        at_risk += weight
        n_rows += weight > 0
        rank[i] = here = np.uint64(k)
        deaths.at_risk[here], deaths.hazard[here], deaths.stamp[here] = at_risk, died, stamp
        previous = stamp
    n_times = k + is_death(previous)
    _estimate_hazard(deaths, n_times)
    return n_times, n_rows


@inner_kernel
def _estimate_hazard(deaths: DeathTimes, n_times: int) -> None:
    deaths.gathered[n_times] = gathered = 0.0
    for step in range(n_times):
        k = np.uint64(n_times - 1 - step)
        at_risk = deaths.at_risk[k]
        hazard = deaths.hazard[k] / at_risk
        hazard = hazard if 0 < hazard < 1 - ROUND_OFF else 1.0
        gathered += hazard
        variance = hazard * (1 - hazard) / (at_risk - 1)
        deaths.hazard[k], deaths.gathered[k] = hazard, gathered
        deaths.variance[k] = variance if at_risk > 1 + ROUND_OFF else 0.0


@inner_kernel
def tally_records(
    records: Array, rank: Ints, gathered: Floats, by_weight: bool, tallies: Array
) -> float:
    """Fill the tally of each record, and return the sum of their sizes."""
    total = 0.0
    for i in range(len(records)):
        weight, death, tally = records[i].weight, is_death(records[i].stamp), tallies[i]
        expected = weight * gathered[rank[i]]
        size = max(weight, 0.0) if by_weight else expected
        tally.excess, tally.size = weight * death - expected, size
        tally.rows, tally.deaths = weight > 0, death
        total += size
    return total
