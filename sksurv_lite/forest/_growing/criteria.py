"""The split rules. A search returns the best cut from `first` up to `stop`, and its gain."""

from typing import NamedTuple

import numpy as np

from sksurv_lite._core.typing import Array, Floats, Ints
from sksurv_lite.forest._compile import indicator, inlined_kernel, inner_kernel, int64, prefetch
from sksurv_lite.forest._growing.histogram import Lineup
from sksurv_lite.forest._growing.tallies import ROUND_OFF, Node, is_death

CRITERIA = ("logrank", "logrank_score", "logrank_random", "conserve", "auto")
LOGRANK, LOGRANK_SCORE, LOGRANK_RANDOM, CONSERVE, AUTO = range(5)

# Ordering this many levels by their outcome gains about as much by chance as the choice among
# the cuts of a numeric feature. More levels must prove that they differ.
FEW_LEVELS = 8

_END = -1
_CUTS_AHEAD = 8
_BLOCK_RECORDS = 32


class Sweep(NamedTuple):
    """Room for the rules that move records to the left one bin at a time."""

    head: Ints  # the first record at each position
    following: Ints  # the next record at the same position
    # The rest run over the death times.
    moved_weight: Floats  # a Fenwick tree of the w_j of `sweep_logrank`
    moved_terms: Floats  # and one of its w_j W_j
    linear: Floats  # its A
    quadratic: Floats  # its W
    joining: Floats  # the weight that joins the risk set: a row for the left and for the right
    dying: Floats  # the same for the weight that dies


@inner_kernel
def beats(gain: float, best: float) -> bool:
    """Tell if a gain is better by more than round-off, so that the first of equals wins."""
    return gain > best * (1 + ROUND_OFF) + ROUND_OFF**2


@inlined_kernel
def screen_cuts(
    lineup: Lineup, size: float, first: int, stop: int, gains: Floats
) -> tuple[int, float]:
    """Maximise excess² / (left size x right size / size). `gains` is room to work in.

    That is the log-rank score statistic up to a factor that is constant in the node, and a close
    approximation of the log-rank statistic when sizes are expected deaths.
    """
    excess = left = highest = 0.0
    least = ROUND_OFF * size * size
    for code in lineup.order[:first]:
        excess, left = excess + lineup.bins[code].excess, left + lineup.bins[code].size
    for place, code in enumerate(lineup.order[first:stop]):
        excess, left = excess + lineup.bins[code].excess, left + lineup.bins[code].size
        gains[place] = gain = excess * excess * size / max(left * (size - left), least)
        highest = max(highest, gain)
    place = 0
    while beats(highest, gains[np.uint64(place)]):
        place += 1
    return first + place, gains[place] if beats(highest, 0.0) else 0.0


@inlined_kernel
def logrank_at(node: Node, lineup: Lineup, cut: int, to_beat: float, left_at_risk: Floats) -> float:
    """Return the exact log-rank chi-squared of one cut, or 0 once it cannot reach `to_beat`."""
    excess = left = variance = 0.0
    for code in lineup.order[: cut + 1]:
        excess += lineup.bins[code].excess
    n_records, n_summed = len(node.records), 0
    for start in range(0, n_records, _BLOCK_RECORDS):
        stop = min(start + _BLOCK_RECORDS, n_records)
        for i in range(np.uint64(start), np.uint64(stop)):
            left += node.records[i].weight * indicator(lineup.position[lineup.codes[i]] <= cut)
            left_at_risk[node.rank[i]] = left
        n_whole = node.n_times if stop == n_records else int64(node.rank[stop])
        for k in range(np.uint64(n_summed), np.uint64(n_whole)):
            at_risk = left_at_risk[k]
            variance += node.deaths.variance[k] * at_risk * (node.deaths.at_risk[k] - at_risk)
        if variance * to_beat > excess * excess:  # and the variance only grows
            return 0.0
        n_summed = n_whole
    return _chi_squared(excess, variance)


@inner_kernel
def _chi_squared(excess: float, variance: float) -> float:
    return excess * excess / variance if variance > ROUND_OFF else 0.0


@inner_kernel
def sweep_logrank(
    node: Node, lineup: Lineup, first: int, stop: int, sweep: Sweep
) -> tuple[int, float]:
    """Maximise the exact log-rank chi-squared, in O(log(death times)) a record.

    With A and W the sums of v Y and of v over the times at which a record of weight w is at risk,
    moving it left adds w (A - w W - 2 sum_j w_j min(W, W_j)) to the variance, j running over the
    records already there. A Fenwick tree over the ranks holds the sums of w_j and w_j W_j.
    """
    n_times = node.n_times
    _link_records(lineup, sweep)
    a = w = 0.0
    for k in range(n_times, -1, -1):
        if k < n_times:
            a, w = a + node.deaths.variance[k] * node.deaths.at_risk[k], w + node.deaths.variance[k]
        sweep.moved_weight[k] = sweep.moved_terms[k] = 0.0
        sweep.linear[k], sweep.quadratic[k] = a, w
    best, best_gain = first, 0.0
    excess = variance = moved = 0.0
    for cut in range(stop):
        coming = sweep.head[np.uint64(min(cut + _CUTS_AHEAD, stop - 1))]
        prefetch(node.records, coming)
        prefetch(node.rank, coming)
        prefetch(sweep.following, coming)
        i = sweep.head[cut]
        while i != _END:
            weight, rank = node.records[i].weight, node.rank[i]
            a, w = sweep.linear[rank], sweep.quadratic[rank]
            longer, longer_moved = _sum_and_add(sweep, n_times, rank, weight, weight * w)
            variance += weight * (a - weight * w - 2 * (w * longer + moved - longer_moved))
            moved += weight * w
            i = sweep.following[i]
        excess += lineup.bins[lineup.order[cut]].excess
        gain = _chi_squared(excess, variance)
        if cut >= first and beats(gain, best_gain):
            best, best_gain = cut, gain
    return best, best_gain


@inner_kernel
def _sum_and_add(
    sweep: Sweep, last: int, rank: int, weight: float, term: float
) -> tuple[float, float]:
    """Sum the two Fenwick trees up to `rank`, then add to them at `rank`."""
    weights = terms = 0.0
    k = int64(rank)
    while k >= 0:
        weights, terms = weights + sweep.moved_weight[k], terms + sweep.moved_terms[k]
        k = (k & (k + 1)) - 1
    k = int64(rank)
    while k <= last:
        sweep.moved_weight[np.uint64(k)] += weight
        sweep.moved_terms[np.uint64(k)] += term
        k |= k + 1
    return weights, terms


@inner_kernel
def _link_records(lineup: Lineup, sweep: Sweep) -> None:
    for place in range(len(lineup.order)):
        sweep.head[place] = _END
    for i in range(len(lineup.codes)):
        place = lineup.position[lineup.codes[i]]
        sweep.following[i], sweep.head[place] = sweep.head[place], i


@inner_kernel
def sweep_conserve(
    node: Node, lineup: Lineup, first: int, stop: int, sweep: Sweep
) -> tuple[int, float]:
    """Minimise the children's departure from conservation of events; the gain is 1 / (1 + it)."""
    joining, dying = sweep.joining, sweep.dying
    _link_records(lineup, sweep)
    for k in range(node.n_times + 1):
        joining[0, k] = joining[1, k] = dying[0, k] = dying[1, k] = 0.0
    size = left_size = 0.0
    for i in range(len(node.records)):
        weight, rank = node.records[i].weight, node.rank[i]
        joining[1, rank] += weight
        dying[1, rank] += weight * is_death(node.records[i].stamp)
        size += max(weight, 0.0)
    best, best_gain = first, 0.0
    for cut in range(stop):
        i = sweep.head[cut]
        while i != _END:
            weight, rank = node.records[i].weight, node.rank[i]
            died = weight * is_death(node.records[i].stamp)
            joining[0, rank], joining[1, rank] = (
                joining[0, rank] + weight,
                joining[1, rank] - weight,
            )
            dying[0, rank], dying[1, rank] = dying[0, rank] + died, dying[1, rank] - died
            left_size += max(weight, 0.0)
            i = sweep.following[i]
        if cut >= first:
            departure = left_size * _departure(joining[0], dying[0], node.n_times)
            departure += (size - left_size) * _departure(joining[1], dying[1], node.n_times)
            gain = 1 / (1 + departure / size)
            if beats(gain, best_gain):
                best, best_gain = cut, gain
    return best, best_gain


@inner_kernel
def _departure(joining: Floats, dying: Floats, n_times: int) -> float:
    """Sum (Y_k - Y_k+1) Y_k+1 H_k over a child's times, which here run backwards."""
    at_risk = later_terms = total = 0.0
    for k in range(n_times):
        later_terms += abs(joining[k]) * at_risk  # only delayed entry makes a risk set grow
        at_risk += joining[k]
        total += later_terms * dying[k] / max(at_risk, ROUND_OFF)
    return total


@inner_kernel
def share_beyond_chance(node: Node, tallies: Array, order: Ints, bins: Array) -> float:
    """Return the share of the differences between many levels that chance does not explain.

    This is a one-way analysis of variance of the martingale residuals. Chance is credited with
    the mean of its chi-squared, plus a margin that grows from nothing to two standard deviations
    at 400 levels: the more there are, the more a lucky order of them gains.
    """
    noise = between = 0.0
    for i in range(len(node.records)):
        if tallies[i].deaths:
            noise += node.records[i].weight ** 2 * (1 - node.deaths.hazard[node.rank[i]])
    n_rows = 0
    for code in order:
        between += bins[code].excess ** 2 / bins[code].rows
        n_rows += bins[code].rows
    chi2, freedom = between * (n_rows - 1) / max(noise, ROUND_OFF), len(order) - 1
    chance = freedom + np.sqrt(2 * freedom) * np.log(freedom / FEW_LEVELS) / 2
    return 1 - chance / chi2 if chi2 > chance else 0.0
