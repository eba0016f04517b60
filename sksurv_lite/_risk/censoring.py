"""Censoring weights: rows still under observation stand in for those that are not."""

from typing import NamedTuple

import numpy as np

from sksurv_lite._core.ties import count_earlier, just_after
from sksurv_lite._core.typing import Floats
from sksurv_lite._data.outcome import Outcome
from sksurv_lite._risk.risk_sets import Slots, index_times


class Observation(NamedTuple):
    """G(t-), the chance of being under observation just before each distinct time."""

    times: Floats
    chance: Floats

    def before(self, times: Floats) -> Floats:
        """Return G(t-), which keeps its last value after the last time."""
        return self.chance.take(count_earlier(self.times, times), mode="clip")

    def at_slots(self, slots: Slots) -> Floats:
        """Return G(t-) at the time of each slot."""
        return self.chance if self.times is slots.times else self.before(slots.times)


def estimate_observation(truth: Outcome, slots: Slots, train: Outcome | None) -> Observation:
    """Estimate G from `train` as far as its follow-up goes, and from `truth` after that."""
    own = _reverse_kaplan_meier(truth, slots)
    if train is None:
        return own
    learnt = _reverse_kaplan_meier(train, index_times(train))
    end = learnt.times[-1:]
    later = own.times > just_after(end)
    continued = own.chance[later] * learnt.chance[-1] / own.before(end)
    return Observation(
        np.concatenate([learnt.times, own.times[later]]), np.concatenate([learnt.chance, continued])
    )


def _reverse_kaplan_meier(outcome: Outcome, slots: Slots) -> Observation:
    """Return the share at risk over the share surviving, since at risk = surviving * observed.

    Without entry times this is the Kaplan-Meier curve of censoring, with events before ties. With
    them it also makes up for late entry, and the end of an interval does not count as censoring.
    """
    at_risk = slots.at_risk(outcome.weight)
    spared = 1 - slots.ending(outcome.weight * outcome.event)[:-1] / at_risk[:-1]
    if slots.first is not None:
        # Losing a whole early risk set says nothing of those who enter later.
        spared[(slots.at_risk(np.ones(len(outcome.time))) == slots.ending(outcome.event))[:-1]] = 1
    chance = at_risk / outcome.weight.sum()
    chance[1:] /= np.cumprod(spared)
    return Observation(slots.times, chance)
