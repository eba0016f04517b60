"""The likelihood of proportional hazards when time is counted in periods."""

from collections.abc import Sequence

import numpy as np

from sksurv_lite._core.typing import Bools, Floats
from sksurv_lite._losses.censoring import CensoredPoint


class PeriodLikelihood:
    """The complementary log-log likelihood of all of a row's periods at once.

    The predictors are the log hazard ratio, the baseline hazard that the row outlasted, and that
    of the period of its event, which is 0 if it has none.
    """

    unit = 1.0

    def __init__(self, event: Bools, weight: Floats) -> None:
        self.rows, self.events = np.arange(len(event)), np.flatnonzero(event)
        self.mean_weight = float(weight.mean())
        self.weight = weight / self.mean_weight

    def at(self, predictors: Sequence[Floats]) -> CensoredPoint:
        """Evaluate."""
        log_ratio, outlasted, last = predictors
        events, weight, last = self.events, self.weight[self.events], last[self.events]
        by_last, across, twice_by_last = np.zeros((3, len(log_ratio)))
        with np.errstate(all="ignore"):  # a step too far overflows, and the solver then halves it
            ratio = np.exp(np.minimum(log_ratio, 600))
            at_risk, hazard = self.weight * ratio, np.minimum(ratio[events] * last, 700)
            expected, odds = at_risk * outlasted, np.expm1(hazard)
            value = -expected.sum() - weight @ np.log1p(1 / odds)
            slope = weight * hazard / odds
            curvature = slope * (hazard / odds + hazard - 1)
            by_last[events], across[events] = slope / last, curvature / last
            twice_by_last[events] = (slope + curvature) / last**2
            by_ratio, twice_by_ratio = -expected, expected
            by_ratio[events] += slope
            twice_by_ratio[events] += curvature
        curvatures = {
            (0, 0): twice_by_ratio,
            (0, 1): at_risk,
            (0, 2): across,
            (2, 2): twice_by_last,
        }
        return CensoredPoint(float(value), [by_ratio, -at_risk, by_last], curvatures)

    def in_given_units(self, value: float) -> float:
        """Convert a log-likelihood to the weights as given."""
        return self.mean_weight * value
