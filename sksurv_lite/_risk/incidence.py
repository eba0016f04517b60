"""The Aalen-Johansen estimate: how much of each group has had each cause, on arrays."""

from typing import NamedTuple

import numpy as np

from sksurv_lite._core.segments import cumsum_within, last_at_most
from sksurv_lite._core.ties import just_after
from sksurv_lite._core.typing import Bools, Floats, Ints
from sksurv_lite._data.outcome import Outcome
from sksurv_lite._risk.life_table import survival_before, tally
from sksurv_lite._risk.risk_sets import Slots, index_times


class Incidence(NamedTuple):
    """One cause's cumulative incidence in each slot, and what it is made of."""

    at_risk: Floats
    jumps: Floats  # the hazard of any cause
    own_jumps: Floats  # the hazard of this one
    before: Floats  # S(t-)
    incidence: Floats


def aalen_johansen(slots: Slots, event: Bools, is_cause: Bools, weight: Floats) -> Incidence:
    """Return the incidence of the events marked `is_cause`, which compete with the other events."""
    at_risk, events, jumps = tally(slots, event, weight)
    own_jumps = jumps * slots.ending(weight * is_cause) / np.where(events > 0, events, 1)
    before = survival_before(jumps, slots.bounds, False)
    incidence = cumsum_within(before * own_jumps, slots.bounds, False)
    return Incidence(at_risk, jumps, own_jumps, before, incidence)


def incidence_at(
    outcome: Outcome, is_cause: Bools, times: Floats, groups: Ints | None = None
) -> Floats:
    """Return a cause's incidence, of shape (n_groups, n_times). It is flat after follow-up."""
    slots = index_times(outcome, groups)
    incidence = aalen_johansen(slots, outcome.event, is_cause, outcome.weight).incidence
    every = np.arange(len(slots.bounds) - 1)
    targets = np.tile(just_after(times), (len(every), 1))
    lines = last_at_most(slots.times, slots.bounds, every, targets)
    return np.where(slots.times[lines] <= targets, incidence[lines], 0.0)
