"""Follow a subject through the (entry, time] rows that continue one another."""

import numpy as np

from sksurv_lite._core.checks import refuse_rows
from sksurv_lite._core.ranking import sort_with_order
from sksurv_lite._core.segments import group_rows
from sksurv_lite._core.ties import just_after, just_before
from sksurv_lite._data.outcome import Outcome


def follow_to_end(outcome: Outcome) -> Outcome:
    """Give each row the ending of its subject's next event, gap or end of follow-up."""
    if outcome.entry is None or outcome.subject is None:
        return outcome
    order = sort_with_order(outcome.entry)[0]
    order = order[group_rows(outcome.subject[order], outcome.subject.max() + 1)[0]]
    row, following = order[:-1], order[1:]
    is_same = outcome.subject[row] == outcome.subject[following]
    stop, resume = outcome.time[row], outcome.entry[following]
    overlaps = np.zeros(len(order), bool)
    overlaps[following] = is_same & (resume < just_before(stop))
    refuse_rows(overlaps, "The rows of a subject overlap", "Each must begin where another ends.")
    goes_on = is_same & ~outcome.event[row] & (resume <= just_after(stop))
    ends = np.flatnonzero(np.append(~goes_on, True))
    last = np.empty(len(order), np.intp)
    last[order] = order[ends].repeat(np.diff(ends, prepend=-1))
    cause = None if outcome.cause is None else outcome.cause[last]
    return outcome.replace(time=outcome.time[last], event=outcome.event[last], cause=cause)
