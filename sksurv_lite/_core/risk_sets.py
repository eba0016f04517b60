"""Who is at risk when: rows placed on a grid of the distinct times of each group."""

from typing import NamedTuple

import numpy as np

from sksurv_lite._core.jit import kernel
from sksurv_lite._core.ranking import rank_values, starts_of_runs
from sksurv_lite._core.target import TIE_TOLERANCE, Outcome
from sksurv_lite._core.typing import Array, Floats, Ints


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

    def at_risk(self, weight: Array) -> Floats:
        """Sum `weight` over the rows at risk in each slot."""
        change = self.ending(weight)
        if self.first is not None:
            entering = np.bincount(self.first, weight, len(self.times))
            entering[self.bounds[:-1]] = 0
            change[:-1] -= entering[1:]
        return cumsum_within(change, self.bounds, True)

    @property
    def ends(self) -> Floats:
        """When the follow-up of each group ends."""
        return self.times[self.bounds[1:] - 1]


def index_times(outcome: Outcome, groups: Ints | None = None, keep_entries: bool = False) -> Slots:
    """Place the rows in slots. `groups` are codes from 0, each of which occurs.

    With `keep_entries`, the times at which rows enter have slots too.
    """
    n_rows = len(outcome.time)
    if outcome.entry is None:
        times, rank = rank_values(outcome.time, TIE_TOLERANCE)
    else:  # ranked together, so that an entry ties with a time that it equals but for round-off
        times, rank = rank_values(np.concatenate([outcome.time, outcome.entry]), TIE_TOLERANCE)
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


class EventSlots(NamedTuple):
    """Like `Slots`, for event times only. A row at risk at none of them has `first` > `last`."""

    times: Floats
    bounds: Ints
    first: Ints
    last: Ints
    ends: Floats  # of each group's follow-up


def index_events(outcome: Outcome, groups: Ints | None = None) -> EventSlots:
    """Place the rows among the distinct event times of each group."""
    slots = index_times(outcome, groups)
    has_events = np.zeros(len(slots.times), bool)
    has_events[slots.last.compress(outcome.event)] = True
    before = count_before(has_events)
    bounds = before[slots.bounds]
    if slots.first is not None:
        first = before[slots.first]
    else:
        first = np.zeros(len(slots.last), np.intp) if groups is None else bounds[groups]
    last = (before[1:] - 1).take(slots.last)
    return EventSlots(slots.times.compress(has_events), bounds, first, last, slots.ends)


def distinct_times(times: Floats) -> Floats:
    """Return the sorted distinct times, with those that differ by round-off merged."""
    ordered = np.sort(times)
    return ordered[starts_of_runs(ordered, TIE_TOLERANCE)]


def count_before(counts: Array) -> Ints:
    """Return the running total of `counts` before each position, and after the last."""
    totals = np.zeros(len(counts) + 1, np.intp)
    np.add.accumulate(counts, dtype=np.intp, out=totals[1:])
    return totals


@kernel
def cumsum_within(values: Floats, bounds: Ints, reverse: bool) -> Floats:
    """Return running sums that start afresh in each group."""
    sums = np.empty(len(values))
    for group in range(len(bounds) - 1):
        total = 0.0
        for step in range(bounds[group + 1] - bounds[group]):
            k = bounds[group + 1] - 1 - step if reverse else bounds[group] + step
            total += values[k]
            sums[k] = total
    return sums


@kernel
def sort_by_code(codes: Ints, starts: Ints) -> Ints:
    """Return the stable order of `codes`, given where each code starts in it."""
    order = np.empty(len(codes), np.intp)
    cursor = starts.copy()
    for row in range(len(codes)):
        order[cursor[codes[row]]] = row
        cursor[codes[row]] += 1
    return order


def group_rows(codes: Ints, n_codes: int) -> tuple[Ints, Ints]:
    """Return the rows in order of their code, in linear time, and where each code starts."""
    starts = count_before(np.bincount(codes, minlength=n_codes))
    return sort_by_code(codes, starts), starts
