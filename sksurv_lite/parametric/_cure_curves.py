"""The curves of a population of which a share is cured."""

from typing import Self

import numpy as np
from scipy.special import expit, log_expit

from sksurv_lite._core.typing import Floats, Ints
from sksurv_lite._curves.protocol import discounted
from sksurv_lite._losses.cure import log_mixture
from sksurv_lite.parametric._curves import SmoothCurves, of_rows


class CureCurves(SmoothCurves):
    """From the curves of the `uncured`, and a column of the log `odds` of cure."""

    def __init__(self, uncured: SmoothCurves, odds: Floats) -> None:
        self.uncured, self.odds, self.n_rows, self.end = uncured, odds, uncured.n_rows, uncured.end

    def take(self, rows: Ints | slice) -> Self:
        """Return the curves of some rows."""
        return type(self)(self.uncured.take(rows), of_rows(self.odds, rows))

    def odds_after(self, time: Floats) -> Floats:
        """Return the log odds of cure of those who have lasted."""
        return self.odds - self.uncured.log_survival(time)

    def log_survival(self, time: Floats) -> Floats:
        """Return log S."""
        return log_mixture(self.uncured.log_survival(time), self.odds)

    def hazard_at(self, time: Floats) -> Floats:
        """Return h."""
        share = expit(-self.odds_after(time))
        return np.multiply(share, self.uncured.hazard_at(time), out=share, where=share > 0)

    def time_at(self, log_survival: Floats) -> Floats:
        """Return the time at which log S has this value: inf below the cured share."""
        with np.errstate(all="ignore"):
            below = np.minimum(log_expit(self.odds) - log_survival, 0)
            own = log_survival + np.log(-np.expm1(below)) - log_expit(-self.odds)
            return self.uncured.time_at(np.where(log_survival < 0, np.minimum(own, 0), 0))

    def mean_after(self, start: Floats, horizon: Floats, discount: float) -> Floats:
        """Mix the whole horizon of the cured with the mean of the others."""
        odds, whole = self.odds_after(start), discounted(horizon, discount)
        with np.errstate(invalid="ignore"):
            own = expit(-odds) * self.uncured.mean_after(start, horizon, discount)
            return np.where(np.isinf(whole), np.inf, expit(odds) * whole + own)
