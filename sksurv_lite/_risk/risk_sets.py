"""Who is at risk when: rows placed on a grid of the distinct times of each group.

A slot is one distinct time within one group. Slots are numbered group after group.
"""

from typing import NamedTuple

import numpy as np

from sksurv_lite._core.jit import kernel
from sksurv_lite._core.ranking import rank_values
from sksurv_lite._core.segments import count_before, cumsum_within
from sksurv_lite._core.ties import rank_times
from sksurv_lite._core.typing import Array, Bools, Floats, Ints
from sksurv_lite._data.outcome import Outcome


class EventSlots(NamedTuple):
    """Like `Slots`, for event times only. A row at risk at none of them has `first` > `last`."""

    times: Floats
    bounds: Ints
    first: Ints
    last: Ints
    ends: Floats  # of each group's follow-up


class Slots(NamedTuple):
    """The distinct times at which rows end, group after group, and each row's place among them.

    Row i is at risk in the slots from `first[i]` to `last[i]`, both included. Without entry
    times `first` is None, and a row is at risk from the first slot of its group.
    """

    times: Floats
    bounds: Ints  # group g has the slots from bounds[g] up to bounds[g + 1]
    first: Ints | None
    last: Ints

    def ending(self, weight: Array) -> Floats:
        """Sum `weight` over the rows that end in each slot."""
        return np.bincount(self.last, weight, len(self.times))

    def ending_by(self, marked: Bools, weight: Floats) -> Floats:
        """Sum `weight` over the rows that end in each slot: the unmarked, and then the marked."""
        sums = np.full((2, len(self.times)), 0.0)
        _add_by_mark(self.last, marked, weight, sums)
        return sums

    def ending_where(self, marked: Bools, weight: Floats) -> Floats:
        """Sum `weight` over the marked rows that end in each slot."""
        return self.ending_by(marked, weight)[1]

    def at_risk(self, weight: Array) -> Floats:
        """Sum `weight` over the rows at risk in each slot."""
        change = self.ending(weight)
        if self.first is not None:
            entering = np.bincount(self.first, weight, len(self.times))
            entering[self.bounds[:-1]] = 0
            change[:-1] -= entering[1:]
        return cumsum_within(change, self.bounds, True)

    def gathered(self, values: Floats) -> Floats:
        """Sum `values`, which has one for each slot, over the slots where each row is at risk."""
        so_far = cumsum_within(values, self.bounds, False)
        totals = so_far.take(self.last)
        return totals if self.first is None else totals - (so_far - values).take(self.first)

    @property
    def ends(self) -> Floats:
        """When the follow-up of each group ends."""
        return self.times[self.bounds[1:] - 1]

    def holding(self, event: Bools) -> Bools:
        """Mark the slots in which a marked row ends."""
        holds = np.zeros(len(self.times), bool)
        holds[self.last.compress(event)] = True
        return holds

    def of_events(self, event: Bools, groups: Ints | None = None) -> EventSlots:
        """Keep the slots in which a marked row ends. `groups` are those that made the slots."""
        kept = self.holding(event)
        before = count_before(kept)
        bounds = before[self.bounds]
        if self.first is not None:
            first = before[self.first]
        else:
            first = np.zeros(len(self.last), np.intp) if groups is None else bounds[groups]
        last = (before[1:] - 1).take(self.last)
        return EventSlots(self.times.compress(kept), bounds, first, last, self.ends)


@kernel
def _add_by_mark(slot: Ints, marked: Bools, weight: Floats, sums: Floats) -> None:
    for row in range(len(slot)):
        sums[np.uint64(marked[row]), np.uint64(slot[row])] += weight[row]


def index_times(outcome: Outcome, groups: Ints | None = None, keep_entries: bool = False) -> Slots:
    """Place the rows in slots. `groups` are codes from 0, each of which occurs.

    With `keep_entries`, the times at which rows enter have slots too.
    """
    n_rows = len(outcome.time)
    if outcome.entry is None:
        times, rank = rank_times(outcome.time)
    else:  # ranked together, so that an entry ties with a time that it equals but for round-off
        times, rank = rank_times(np.concatenate([outcome.time, outcome.entry]))
    bounds = np.array([0, len(times)])
    if groups is not None:
        n_times = len(times)
        keys, rank = rank_values((groups * n_times + rank.reshape(-1, n_rows)).ravel())
        times = times[keys % n_times]
        bounds = np.searchsorted(keys, np.arange(groups.max() + 2) * n_times)
    if outcome.entry is None:
        return Slots(times, bounds, None, rank)
    is_end = np.full(len(times), keep_entries)
    is_end[rank[:n_rows]] = True
    ends_before = count_before(is_end)
    return Slots(
        times[is_end],
        ends_before[bounds],
        ends_before[rank[n_rows:] + 1],
        ends_before[rank[:n_rows]],
    )


def index_events(outcome: Outcome, groups: Ints | None = None) -> EventSlots:
    """Place the rows among the distinct event times of each group."""
    return index_times(outcome, groups).of_events(outcome.event, groups)
