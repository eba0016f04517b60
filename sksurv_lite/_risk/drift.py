"""Follow-up cut into periods, over which a row's log hazard ratio drifts in even steps.

In period k that log ratio is level + TREND[k] * drift.
"""

import numpy as np

from sksurv_lite._core.jit import kernel
from sksurv_lite._core.segments import cumsum_within
from sksurv_lite._core.typing import Bools, Floats, Ints
from sksurv_lite._data.outcome import Outcome
from sksurv_lite._risk.risk_sets import index_events

N_PERIODS = 8
TREND = np.linspace(1, -1, N_PERIODS)
# A predictor is held this close to 0, so that sums of risks keep their small terms.
_LIMIT = 15.0


def bounded(predictor: Floats) -> Floats:
    """Return a centred predictor without its absurd values."""
    return np.clip(predictor, -_LIMIT, _LIMIT)


def risk_steps(level: Floats, drift: Floats) -> tuple[Floats, Floats]:
    """Return each row's hazard ratio in the first period, and its factor from one to the next."""
    first, step = level + drift, drift * (TREND[1] - TREND[0])
    return np.exp(first, out=first), np.exp(step, out=step)


class Periods:
    """A sample's event times, in periods with equal shares of the events. Some may be empty.

    Period k holds the event times from `bounds[k]` up to `bounds[k + 1]`.
    """

    def __init__(self, outcome: Outcome) -> None:
        self.times, _, self.first, self.last, _ = index_events(outcome)
        self.event, self.weight = outcome.event, outcome.weight / outcome.weight.mean()
        ended = self.last.compress(self.event)
        self.n_tied = np.bincount(ended)
        self.deaths = np.bincount(ended, self.weight.compress(self.event))
        middles = (np.cumsum(self.deaths) - self.deaths / 2) / self.deaths.sum()
        # The small offset keeps round-off in the weights from moving a boundary.
        self.period = np.minimum(middles * N_PERIODS + 1e-7, N_PERIODS - 1).astype(np.intp)
        self.bounds = self.period.searchsorted(np.arange(N_PERIODS + 1))

    def baseline(self, level: Floats, drift: Floats) -> Floats:
        """Return the jump of the hazard at each event time, for a row whose predictors are 0."""
        risk, step = risk_steps(bounded(level), bounded(drift))
        change, dying = np.zeros((2, len(self.times)))
        risk *= self.weight
        _tally(self.first, self.last, self.event, self.bounds, risk, step, change, dying)
        lasting = np.maximum(cumsum_within(change, self.bounds, True), 0)
        # Efron's sum over tied events, as an integral. With no tie it is close to Breslow's jump.
        return self.deaths / dying * np.log1p(dying / (lasting + dying / self.n_tied / 2))

    def mean_trend(self) -> float:
        """Return the mean of TREND over the pairs of rows that a concordance index compares."""
        size = len(self.times) + 1
        change = np.bincount(self.first, self.weight, size)
        at_risk = np.cumsum(change - np.bincount(self.last + 1, self.weight, size))[:-1]
        return float(np.average(TREND[self.period], weights=self.deaths * at_risk))


@kernel
def _tally(
    first: Ints,
    last: Ints,
    event: Bools,
    bounds: Ints,
    risk: Floats,
    step: Floats,
    change: Floats,
    dying: Floats,
) -> None:
    """Sum the risk that ends in each event, and the changes, going backwards, in what lasts."""
    for row in range(len(first)):
        own = risk[row]
        for k in range(N_PERIODS):
            low, high = max(first[row], bounds[k]), min(last[row], bounds[k + 1] - 1)
            if low <= high and high == last[row] and event[row]:
                dying[high] += own
                high -= 1
            if low <= high:
                change[high] += own
                if low > bounds[k]:
                    change[low - 1] -= own
            own *= step[row]
