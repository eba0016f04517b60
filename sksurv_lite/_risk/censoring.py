"""Censoring weights: rows still under observation stand in for those that are not."""

import numpy as np

from sksurv_lite._core.checks import warn
from sksurv_lite._core.ties import count_earlier, just_after
from sksurv_lite._core.typing import Floats
from sksurv_lite._data.outcome import Outcome
from sksurv_lite._risk.life_table import survival_before, tally
from sksurv_lite._risk.risk_sets import index_times

# Weights from other data must average 1 to within this many standard errors. The bounds spare a
# harmless gap in large data, and catch a gross one in small data.
_ERRORS_ALLOWED = 4
_LEAST_GAP, _MOST_GAP = 0.02, 0.25


class Observation:
    """G(t-), the chance of being under observation just before each time at which a row ends.

    It is the share at risk over the share surviving, since at risk = surviving * observed. Without
    entry times that is the Kaplan-Meier curve of censoring, with events before ties. With them it
    also makes up for late entry, and the end of an interval does not count as censoring.
    """

    def __init__(self, outcome: Outcome) -> None:
        self.outcome, self.slots = outcome, index_times(outcome)
        self.at_risk, self.events, jumps = tally(self.slots, outcome.event, outcome.weight)
        surviving = survival_before(jumps, self.slots.bounds, True)
        surviving *= outcome.weight.sum()
        self.chance = np.divide(self.at_risk, surviving, out=surviving)

    def before(self, times: Floats) -> Floats:
        """Return G(t-), which keeps its last value after the last time."""
        return self.chance.take(count_earlier(self.slots.times, times), mode="clip")

    def influence(self, slopes: Floats, time: float) -> Floats:
        """Return how far each row moves an estimate at `time`, through its part in estimating G.

        `slopes` are the derivatives of the estimate by the logarithm of each row's censoring
        weight. This is the martingale form, as in riskRegression. The outcome has no entry times.
        """
        last, censored = self.slots.last, ~self.outcome.event
        n_slots = len(self.at_risk)
        weighed_at = np.minimum(last, count_earlier(self.slots.times, time))
        # A censoring raises the weights of all the rows that are weighed after it.
        later = np.cumsum(np.bincount(weighed_at, slopes, n_slots + 1)[:0:-1])[::-1]
        effect = later / self.at_risk
        expected = effect * self.slots.ending(self.outcome.weight * censored) / self.at_risk
        return self.outcome.weight * (censored * effect[last] - np.cumsum(expected)[last])


def borrow_observation(own: Observation, train: Outcome, times: Floats) -> Floats | None:
    """Return G(t-) in the slots of `own` and then at `times`, as estimated from `train`.

    After the follow-up of `train` it goes on as in `own`. If it does not fit the rows of `own`, as
    when it comes from a study with other censoring, warn and return None.
    """
    learnt = Observation(train)
    end, asked = learnt.slots.times[-1:], np.concatenate([own.slots.times, times])
    continued = own.before(asked) * (learnt.chance[-1] / own.before(end))
    chance = np.where(asked > just_after(end), continued, learnt.before(asked))

    mean = _mean_weight(own, chance, times)
    rarer = np.minimum(own.before(asked), chance)
    variance = np.maximum(_mean_weight(own, own.before(asked) * rarer, times) - 1, 0)
    weight = own.outcome.weight
    error = np.sqrt(variance * (weight @ weight / weight.sum() ** 2 + 1 / len(train.time)))
    excess = np.abs(mean - 1) - np.clip(_ERRORS_ALLOWED * error, _LEAST_GAP, _MOST_GAP)
    if excess.max() <= 0:
        return chance
    warn(
        "y_train is not censored as y_true is: its weights would average "
        f"{mean[excess.argmax()]:.2f} there, and not 1. Censoring is estimated from y_true "
        "instead. Leave y_train out."
    )
    return None


def _mean_weight(own: Observation, chance: Floats, times: Floats) -> Floats:
    """Return the mean over all rows of their censoring weight at each time."""
    in_slots, at_times = np.split(chance, [len(own.chance)])
    slot = count_earlier(own.slots.times, times)
    ended = np.append(0, np.cumsum(own.events / in_slots))[slot]
    return (ended + np.append(own.at_risk, 0)[slot] / at_times) / own.outcome.weight.sum()
