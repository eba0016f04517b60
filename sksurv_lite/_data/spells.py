"""Follow a subject through the (entry, time] rows that continue one another."""

import numpy as np

from sksurv_lite._core.checks import refuse_rows
from sksurv_lite._core.ranking import sort_with_order
from sksurv_lite._core.segments import group_rows
from sksurv_lite._core.ties import just_after, just_before
from sksurv_lite._core.typing import Ints
from sksurv_lite._data.outcome import Outcome


def last_intervals(outcome: Outcome, *, allow_overlaps: bool = True) -> Ints | None:
    """Return the row at which each row's run of intervals ends, or None if none can go on.

    A run ends at an event, at a gap, or with the subject's rows. Rows may overlap if `subject` is a
    cluster, such as a family.
    """
    subject, entry, time, event = outcome.subject, outcome.entry, outcome.time, outcome.event
    if subject is None or entry is None:
        return None
    order = None
    is_same = subject[1:] == subject[:-1]
    if not np.where(is_same, entry[1:] >= entry[:-1], subject[1:] > subject[:-1]).all():
        order = sort_with_order(entry)[0]
        order = order[group_rows(subject[order], 0)[0]]
        subject, entry, time, event = subject[order], entry[order], time[order], event[order]
        is_same = subject[1:] == subject[:-1]
    is_early = entry[1:] < just_before(time[:-1])
    if not allow_overlaps:
        overlaps = np.zeros(len(time), bool)
        overlaps[slice(1, None) if order is None else order[1:]] = is_same & is_early
        refuse_rows(
            overlaps, "The rows of a subject overlap", "Each must begin after another ends."
        )
    meet = ~is_early & (entry[1:] <= just_after(time[:-1]))
    ends = np.flatnonzero(np.append(~(is_same & meet) | event[:-1], True))
    lengths = np.diff(ends, prepend=-1)
    if order is None:
        return ends.repeat(lengths)
    last = np.empty(len(order), np.intp)
    last[order] = order[ends].repeat(lengths)
    return last


def follow_to_end(outcome: Outcome) -> Outcome:
    """Give each row the ending of its subject's next event, gap or end of follow-up."""
    if (last := last_intervals(outcome, allow_overlaps=False)) is None:
        return outcome
    cause = None if outcome.cause is None else outcome.cause[last]
    return outcome.replace(time=outcome.time[last], event=outcome.event[last], cause=cause)
