"""Two habits of real risks, which a sum of effects cannot show and trees need much data to learn.

Risk factors overlap, so that together they do less than their product. And what was measured at the
start says less as time passes. Each habit takes one number, fitted to the sum of all the effects.
"""

from typing import NamedTuple

import numpy as np

from sksurv_lite._core.state import stored
from sksurv_lite._core.typing import Floats
from sksurv_lite._losses.piecewise import DRIFT, LEVEL, PiecewiseExponential


class Prior(NamedTuple):
    """What to expect of a coefficient."""

    mean: float
    spread: float


_BEND, _FADE = Prior(-0.2, 0.3), Prior(0.1, 0.2)
# Within this, the hazard rises with the level at every time, as monotone constraints need.
_LARGEST = 0.45


@stored
class Link(NamedTuple):
    """The level becomes slope * level + bend * hypot(level, spread), and adds to the drift."""

    slope: float = 1.0
    bend: float = 0.0
    spread: float = 0.0
    fade: float = 0.0  # the share of the bent level that the drift gains

    def apply(self, level: Floats, drift: Floats) -> tuple[Floats, Floats]:
        """Return the level and the drift of the hazard, from the centred sums of the effects."""
        bent = self.slope * level + self.bend * (np.hypot(level, self.spread) - self.spread)
        return bent, drift + self.fade * bent


def fit_link(loss: PiecewiseExponential, level: Floats, drift: Floats) -> Link:
    """Take one Newton step for each number, from the sums of the training rows."""
    spread = float(np.sqrt(np.average(level**2, weights=loss.weight)))
    point = loss.at([level, drift])
    slopes, curvatures = point.derivatives(LEVEL)
    line, curve = (_centred(values, curvatures) for values in (level, np.hypot(level, spread)))
    if not (size := curvatures @ line**2) > 0:
        return Link()
    # The fit has settled the overall slope, so the bend must leave that as it is.
    tilt = float(curvatures @ (line * curve) / size)
    bend = _step(curve - tilt * line, slopes, curvatures, _BEND, loss.dispersion)
    slopes, curvatures = point.derivatives(DRIFT)
    fade = _step(_centred(level, curvatures), slopes, curvatures, _FADE, loss.dispersion)
    return Link(1 - bend * tilt, bend, spread, fade)


def _centred(values: Floats, weights: Floats) -> Floats:
    return values - values @ weights / weights.sum()


def _step(
    term: Floats, slopes: Floats, curvatures: Floats, prior: Prior, dispersion: float
) -> float:
    precision = dispersion / prior.spread**2
    likeliest = (slopes @ term + precision * prior.mean) / (curvatures @ term**2 + precision)
    return float(np.clip(likeliest, -_LARGEST, _LARGEST))
