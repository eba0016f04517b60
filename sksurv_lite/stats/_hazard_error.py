"""How a Cox model's baseline hazard depends on the sample that it was fitted to."""

from functools import cached_property
from typing import NamedTuple

import numpy as np

from sksurv_lite._core.segments import cumsum_within, last_at_most
from sksurv_lite._core.ties import just_after
from sksurv_lite._core.typing import Floats, Ints
from sksurv_lite.cox._baseline import bounded_exp
from sksurv_lite.cox._residuals import TrainingFit


class _OwnLines(NamedTuple):
    """Where each training row is at risk, and what it brings there."""

    stratum: Ints
    before: Ints  # the last line before it enters
    last: Ints
    risk: Floats  # times its weight
    jump: Floats  # what its event adds to the hazard


class HazardError:
    """Running sums over the event times of each stratum, for a row whose risk is 1.

    A stratum's first line stands for the time before its first event. One more stratum, of NaN,
    stands for those that training did not have.
    """

    def __init__(self, fit: TrainingFit) -> None:
        self.fit = fit
        likelihood = fit.likelihood
        self.n_strata = len(likelihood.ends) + 1
        self.times = np.insert(likelihood.times, likelihood.bounds, -np.inf)
        self.bounds = np.append(likelihood.bounds + np.arange(self.n_strata), len(self.times))
        # The sweeps measure each risk set from a predictor of its own.
        self.rescale = bounded_exp(fit.model._reference - fit.point.risks.shift)

    def lines_at(self, strata: Ints, times: Floats) -> Ints:
        """Return the line that holds each time, of shape (len(strata), len(times))."""
        targets = just_after(times)[None].repeat(len(strata), axis=0)
        return last_at_most(self.times, self.bounds, strata, targets)

    @cached_property
    def noise(self) -> Floats:
        """The variance of the hazard, were the coefficients known and the mean weight 1."""
        return self._running_sum(self.fit.point.hazards.variance * self.rescale**2)

    @cached_property
    def drift(self) -> Floats:
        """Minus the derivative of the hazard by each standardised coefficient."""
        slopes = self.fit.point.hazard_slopes(self.fit.design)
        drift = np.empty((len(self.times), slopes.shape[1]))
        for term, column in enumerate(slopes.T):
            drift[:, term] = self._running_sum(column * self.rescale)
        return drift

    @property
    def strata_of_rows(self) -> Ints:
        """The stratum of each row, in the order of the sweeps."""
        return self._own_lines.stratum

    def influence(self, times: Floats) -> Floats:
        """Return how each row moves its stratum's hazard at `times`, were the coefficients known.

        That is the derivative by the log of its weight. Rows are in the order of the sweeps.
        """
        own = self._own_lines
        lines = self.lines_at(np.arange(self.n_strata), times)[own.stratum]
        influence = self.noise[np.minimum(lines, own.before[:, None])]
        influence -= self.noise[np.minimum(lines, own.last[:, None])]
        influence *= own.risk[:, None]
        influence += (own.last[:, None] <= lines) * own.jump[:, None]
        return influence

    @cached_property
    def _own_lines(self) -> _OwnLines:
        sets, hazards = self.fit.point.sets, self.fit.point.hazards
        stratum = np.searchsorted(self.fit.likelihood.bounds, sets.last, side="right") - 1
        before = sets.first + stratum if len(sets.first) else self.bounds[stratum]
        risk = sets.weight * bounded_exp(self.fit.point.risks.eta - self.fit.model._reference)
        jump = sets.weight * (hazards.jump / sets.deaths * self.rescale)[sets.last]
        # Under Efron's rule a row is only partly at risk among the events that it ties with.
        jump += risk * (hazards.variance_spared * self.rescale**2)[sets.last]
        return _OwnLines(stratum, before, sets.last + stratum + 1, risk, jump * sets.event)

    def _running_sum(self, by_event_time: Floats) -> Floats:
        values = np.insert(by_event_time, self.fit.likelihood.bounds, 0.0)
        values[-1] = np.nan
        return cumsum_within(values, self.bounds, False)
