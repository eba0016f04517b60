"""Count the pairs that are ordered both by risk and by time, in O(n log n)."""

from functools import partial
from typing import NamedTuple

import numpy as np

from sksurv_lite._core.checks import refuse_rows
from sksurv_lite._core.jit import kernel
from sksurv_lite._core.ranking import sort_with_order
from sksurv_lite._core.typing import Bools, Floats, Ints
from sksurv_lite._data.outcome import Outcome
from sksurv_lite._risk.risk_sets import Slots, index_times

_BITS = 3
_FAN = 1 << _BITS
_IS_EARLIER = np.tri(_FAN, k=-1).ravel()  # for each child in turn, 1 at each earlier sibling
# The leaves of a tree with more nodes than _CACHED are fetched for _AHEAD rows at a time.
_CACHED, _AHEAD = 2**17, 256
_inlined = partial(kernel, forceinline=True)


class UndefinedScoreError(ValueError):
    """The outcomes hold nothing by which to judge, whatever the predictions are."""


class Comparison(NamedTuple):
    """Row j is compared with the events at the k-th event time if entered[j] <= k < reach[j].

    The pair of an event i and a row j counts earlier[i] * later[j].
    """

    entered: Ints | None  # None for 0
    reach: Ints
    earlier: Floats
    later: Floats


class Pairs:
    """The rows in order of risk, placed among the `size` distinct event times of their groups.

    A row's own event is at own_time, which is `size` if it was censored. `outlasting` compares
    each event with the rows of its group that outlast it.
    """

    def __init__(
        self, truth: Outcome, slots: Slots, risk: Floats, groups: Ints | None = None
    ) -> None:
        events = slots.of_events(truth.event, groups)
        self.size, self.bounds = len(events.times), events.bounds
        self.order, self.risk = sort_with_order(risk)
        self.groups = None if groups is None else groups[self.order]
        is_weighted = truth.weight.min() < truth.weight.max()
        self.weight = truth.weight[self.order] if is_weighted else truth.weight
        self.event = truth.event[self.order]
        # Narrow integers keep the reordering in cache for longer.
        reach = events.last.astype(np.int32)[self.order] + ~self.event
        from_start = slots.first is None and groups is None
        entered = None if from_start else events.first.astype(np.int32)[self.order]
        self.own_time = np.maximum(reach, ~self.event * np.int32(self.size))
        self.outlasting = Comparison(entered, reach, self.weight, self.weight)

    def after(self, marked: Bools) -> Comparison:
        """Compare each event with the marked rows of its group that ended before it."""
        ended = self.outlasting.reach
        end = self.size if self.groups is None else self.bounds[1:][self.groups]
        reach = np.where(marked[self.order], end, ended).astype(np.int32)
        return Comparison(ended, reach, self.weight, self.weight)

    def count(self, comparison: Comparison) -> Floats:
        """Return the weight of the concordant pairs, those tied in risk, and all of them."""
        return self.as_earlier(comparison) @ comparison.earlier

    def as_earlier(self, comparison: Comparison) -> Floats:
        """Return the weight compared with each row's event: less risky, as risky, and in all."""
        entered, reach, _, weight = comparison
        sums = _weight_beyond(self.risk, reach, weight, self.own_time, self.size)
        if entered is not None:
            sums -= _weight_beyond(self.risk, entered, weight, self.own_time, self.size)
            entering = np.bincount(entered, minlength=self.size + 1)
            compared = np.cumsum(entering - np.bincount(reach, minlength=self.size + 1))
            sums *= compared[self.own_time] > 0  # subtraction leaves round-off where none is
        return sums

    def as_later(self, comparison: Comparison) -> Floats:
        """Return the weight of the events compared with each row: riskier, as risky, and in all."""
        # Reversing both risk and time makes this the same sum as that of `as_earlier`.
        entered, reach, weight, _ = comparison
        risk, weight = self.risk[::-1].copy(), weight[::-1].copy()
        own_time = self.size - self.own_time[::-1]
        sums = _weight_beyond(risk, own_time, weight, self.size - reach[::-1], self.size)
        if entered is not None:
            sums -= _weight_beyond(risk, own_time, weight, self.size - entered[::-1], self.size)
        return sums[:, ::-1]

    def tied_in_time(self, comparison: Comparison) -> float:
        """Return the weight of the pairs of events at the same time."""
        deaths = comparison.later * self.event
        others = np.bincount(self.own_time, deaths)[self.own_time] - deaths
        return comparison.earlier @ others / 2


def count_pairs(truth: Outcome, risk: Floats, is_cause: Bools | None = None) -> Floats:
    """Return the weight of the concordant pairs, those tied in risk, and all comparable pairs.

    With `is_cause` only the marked events count, and a row that had another outlasts them all.
    """
    event = truth.event if is_cause is None else is_cause
    own = truth.replace(event=event, weight=truth.weight / truth.weight.max())
    pairs = Pairs(own, index_times(own), risk)
    counts = pairs.count(pairs.outlasting)
    return counts if is_cause is None else counts + pairs.count(pairs.after(truth.event & ~event))


def harrell(truth: Outcome, risk: Floats, is_cause: Bools | None = None) -> float:
    """Return Harrell's C of rows that all have weight."""
    refuse_rows(np.isnan(risk), "risk is missing (NaN)", "Give every row a risk.")
    return concordance(*count_pairs(truth, risk, is_cause))


def share_concordant(concordant: float, tied: float, total: float) -> float:
    """Return the concordance index, or NaN if no pair is comparable."""
    return float(min(max((concordant + tied / 2) / total, 0), 1)) if total > 0 else np.nan


def concordance(concordant: float, tied: float, total: float, where: str = "") -> float:
    """Return the concordance index, and refuse data with no comparable pair."""
    if not total > 0:
        raise UndefinedScoreError(
            f"y_true has no comparable pair{where}: no event is outlasted by another row at risk, "
            "so concordance is undefined. Use more rows, or fewer folds with EventStratifiedKFold."
        )
    return share_concordant(concordant, tied, total)


def _weight_beyond(risk: Floats, reach: Ints, weight: Floats, asked: Ints, size: int) -> Floats:
    """For each row i, sum the weight of the rows j with reach[j] > asked[i].

    The rows are sorted by `risk`, either way, and no reach is above `size`. The result has three
    rows: the sums over the j that come before i in risk, over those that tie with it, and over all.
    """
    # A tree with _FAN children a node, stored level after level from the leaves. Each node holds
    # the weight of its later siblings. Unlike a Fenwick tree it needs no unpredictable branch.
    levels = range(0, size.bit_length(), _BITS)
    starts = np.cumsum([0, *(_FAN * ((size >> (bits + _BITS)) + 1) for bits in levels)], dtype="u8")
    tree, sums = np.full(starts[-1], 0.0), np.empty((3, len(risk)))
    _sweep(risk, reach, weight, asked, tree, starts[:-1], sums)
    return sums


@kernel
def _sweep(
    risk: Floats, reach: Ints, weight: Floats, asked: Ints, tree: Floats, starts: Ints, sums: Floats
) -> None:
    start, fetched = 0, 0 if len(tree) > _CACHED else len(risk)
    while start < len(risk):
        if start >= fetched:  # in so short a loop, the waits for memory overlap
            fetched = min(start + _AHEAD, len(risk))
            for row in range(start, fetched):
                tree[np.uint64(reach[row])] += 0.0
                tree[np.uint64(asked[row])] += 0.0
        stop = start + 1
        while stop < len(risk) and risk[stop] == risk[start]:
            stop += 1
        for row in range(start, stop):
            sums[0, row], sums[1, row] = _sum_above(tree, starts, asked[row]), 0.0
        for row in range(start, stop):
            _add(tree, starts, reach[row], weight[row])
        if stop - start > 1:
            for row in range(start, stop):
                sums[1, row] = _sum_above(tree, starts, asked[row]) - sums[0, row]
        start = stop
    for row in range(len(risk)):
        sums[2, row] = _sum_above(tree, starts, asked[row])


@_inlined
def _add(tree: Floats, starts: Ints, position: int, weight: float) -> None:
    for level in range(len(starts)):
        node = position >> (_BITS * level)
        first = starts[level] + np.uint64(node & -_FAN)  # unsigned, so that the loop is vectorised
        child = np.uint64((node & (_FAN - 1)) * _FAN)
        for sibling in range(_FAN):
            tree[first + np.uint64(sibling)] += weight * _IS_EARLIER[child + np.uint64(sibling)]


@_inlined
def _sum_above(tree: Floats, starts: Ints, position: int) -> float:
    total = 0.0
    for level in range(len(starts)):
        total += tree[starts[level] + np.uint64(position >> (_BITS * level))]
    return total
