"""Undo a forest's pull towards the average row.

A tree splits on only some of the features that matter, so the mean of many trees understates how
far rows differ. Out-of-bag rows tell by how much. A row's risk is then raised to a power.
"""

from typing import NamedTuple

import numpy as np

from sksurv_lite._core.state import stored
from sksurv_lite._core.typing import Floats
from sksurv_lite.forest._growing.exposure import Exposure

# The prior of the power: its mean and its standard deviation
_USUAL_POWER, _POWER_SPREAD = 1.35, 0.25
_LEAST_POWER, _MOST_POWER = 1.0, 3.0
_MOST_RISE = 1.5
_N_STEPS = 4


class Hazards(NamedTuple):
    """What a forest says of some rows, or NaN of a row that has no leaves."""

    ratios: Floats  # by row, cause and period: the hazard over the whole sample's from any cause
    risks: Floats  # by row and cause: observed over expected events in all the periods


@stored
class Stretch(NamedTuple):
    """A row's odds of a cause in a period are multiplied by scale * risk ** (power - 1)."""

    powers: Floats  # by cause
    scales: Floats  # by cause and period. They match the events expected to those seen

    def apply(self, hazards: Hazards, step: Floats) -> Floats:
        """Return the stretched ratios, where the whole sample's hazard has this usual `step`."""
        stretched = hazards.ratios * (hazards.risks ** (self.powers - 1))[..., None]
        stretched *= self.scales
        lasting = _chance_of_lasting(hazards.ratios, step)
        stretched /= lasting + stretched.sum(axis=1, keepdims=True) * step
        return stretched


def fit_stretch(hazards: Hazards, exposure: Exposure, step: Floats) -> Stretch:
    """Choose the likeliest powers, from the out-of-bag `hazards` of rows with this `exposure`."""
    due = hazards.ratios * exposure.expected[:, None]
    # A chance that is near 1 hardly moves with its odds.
    movable = due * _chance_of_lasting(hazards.ratios, step)
    excess = exposure.observed - due
    logs, totals = np.log(hazards.risks), movable.sum(axis=0)

    def mean(values: Floats, weights: Floats) -> Floats:
        """Average a value of each row and cause over the rows, for each cause and period."""
        sums = np.einsum("ic,ick->ck", values, weights)
        return np.divide(sums, totals, out=np.zeros(totals.shape), where=totals > 0)

    def find_scales(powers: Floats) -> Floats:
        grown = mean(np.exp((powers - 1) * logs), movable)
        return 1 / np.where(grown > 0, grown, 1)

    centres = mean(logs, movable)
    score = np.einsum("ic,ick->c", logs, excess) - (centres * excess.sum(axis=0)).sum(axis=1)
    # Pooling also leans towards safe rows, which stay at risk longer, so it expects too few events.
    rise = np.clip(1 + excess.sum(axis=0) / (totals + 1), 1 / _MOST_RISE, _MOST_RISE)
    powers = np.ones(len(totals))
    for _ in range(_N_STEPS):
        factors, scales = np.exp((powers - 1) * logs), find_scales(powers)
        first, second = (scales * mean(factors * logs**n, movable) for n in (1, 2))
        slope = score - (rise * totals * (first - centres)).sum(axis=1)
        slope -= (powers - _USUAL_POWER) / _POWER_SPREAD**2
        curvature = (rise * totals * (second - first**2)).sum(axis=1) + 1 / _POWER_SPREAD**2
        powers = np.clip(powers + slope / curvature, _LEAST_POWER, _MOST_POWER)
    return Stretch(powers, rise * find_scales(powers))


def _chance_of_lasting(ratios: Floats, step: Floats) -> Floats:
    return np.maximum(1 - ratios.sum(axis=1, keepdims=True) * step, 0)
