"""Count the pairs that are ordered both by risk and by time, in O(n log n)."""

import numpy as np

from sksurv_lite._core.jit import kernel
from sksurv_lite._core.risk_sets import count_before, index_times
from sksurv_lite._core.target import Outcome
from sksurv_lite._core.typing import Floats, Ints
from sksurv_lite.metrics._sorting import sort_with_order


class Pairs:
    """The rows in order of risk, placed among the `size` distinct event times.

    Row j outlasts the events at the k-th of those times if entered[j] <= k < reach[j]. Its own
    event is at own_time[j], which is `size` if it was censored.
    """

    def __init__(self, truth: Outcome, risk: Floats) -> None:
        self.truth, self.slots = truth, index_times(truth)
        self.has_event = self.slots.ending(truth.event) > 0
        # Narrow integers keep the reordering in cache for longer.
        earlier = count_before(self.has_event).astype(np.int32)
        self.size = int(earlier[-1])
        self.order, self.risk = sort_with_order(risk)
        is_weighted = truth.weight.min() < truth.weight.max()
        self.weight = truth.weight[self.order] if is_weighted else truth.weight
        self.event = truth.event[self.order]
        self.reach = earlier[self.slots.last + ~truth.event][self.order]
        self.entered = None if self.slots.first is None else earlier[self.slots.first][self.order]
        self.own_time = np.maximum(self.reach, ~self.event * earlier[-1])

    def as_earlier(self) -> Floats:
        """Return the weight that outlasts each row's event: less risky, as risky, and in all."""
        sums = _weight_beyond(self.risk, self.reach, self.weight, self.own_time, self.size)
        if self.entered is not None:
            sums -= _weight_beyond(self.risk, self.entered, self.weight, self.own_time, self.size)
            entering = np.bincount(self.entered, minlength=self.size + 1)
            outlasting = np.cumsum(entering - np.bincount(self.reach, minlength=self.size + 1))
            sums *= outlasting[self.own_time] > 0  # subtraction leaves round-off where none does
        return sums

    def as_later(self) -> Floats:
        """Return the weight of the events that each row outlasts: riskier, as risky, and in all."""
        # Reversing both risk and time makes this the same sum as that of `as_earlier`.
        risk, weight = self.risk[::-1].copy(), self.weight[::-1].copy()
        own_time = self.size - self.own_time[::-1]
        sums = _weight_beyond(risk, own_time, weight, self.size - self.reach[::-1], self.size)
        if self.entered is not None:
            sums -= _weight_beyond(
                risk, own_time, weight, self.size - self.entered[::-1], self.size
            )
        return sums[:, ::-1]

    def tied_in_time(self) -> float:
        """Return the weight of the pairs of events at the same time."""
        deaths = self.weight * self.event
        return deaths @ (np.bincount(self.own_time, deaths)[self.own_time] - deaths) / 2


@kernel
def _weight_beyond(risk: Floats, reach: Ints, weight: Floats, asked: Ints, size: int) -> Floats:
    """For each row i, sum the weight of the rows j with reach[j] > asked[i].

    The rows are sorted by `risk`, either way, and no reach is above `size`. The result has three
    rows: the sums over the j that come before i in risk, over those that tie with it, and over all.
    """
    sums = np.zeros((3, len(risk)))
    tree = np.zeros(size + 1)  # a Fenwick tree of suffix sums
    start = 0
    while start < len(risk):
        stop = start + 1
        while stop < len(risk) and risk[stop] == risk[start]:
            stop += 1
        for row in range(start, stop):
            sums[0, row] = _sum_above(tree, asked[row])
        for row in range(start, stop):
            node = reach[row]
            while node > 0:
                tree[node] += weight[row]
                node &= node - 1
        if stop - start > 1:
            for row in range(start, stop):
                sums[1, row] = _sum_above(tree, asked[row]) - sums[0, row]
        start = stop
    for node in range(size, 0, -1):  # turn the tree into the plain sums that it stands for
        if node + (node & -node) <= size:
            tree[node] += tree[node + (node & -node)]
    for row in range(len(risk)):
        sums[2, row] = tree[asked[row] + 1] if asked[row] < size else 0.0
    return sums


@kernel
def _sum_above(tree: Floats, position: int) -> float:
    total, node = 0.0, position + 1
    while node < len(tree):
        total += tree[node]
        node += node & -node
    return total
