"""The curves of a location-scale model."""

import copy
from collections.abc import Sequence
from typing import Self

import numpy as np

from sksurv_lite._core.typing import Floats, Ints
from sksurv_lite._curves.protocol import Tail
from sksurv_lite._losses.distributions import Distribution, Error, within_range
from sksurv_lite._losses.gengamma import GeneralisedGamma
from sksurv_lite.parametric._curves import SmoothCurves, hazard_at_zero, of_rows


class LocationScaleCurves(SmoothCurves):
    """From the location, and the log scale and the shape if the distribution has them."""

    def __init__(
        self, distribution: Distribution, predictors: Sequence[Floats], end: float
    ) -> None:
        self.distribution, self.end, self.n_rows = distribution, end, len(predictors[0])
        self.location = predictors[0][:, None]
        self.scale = np.exp(predictors[1][:, None]) if distribution.has_scale else np.ones((1, 1))
        self.error: Error = distribution.error
        if distribution.has_shape:
            self.error = GeneralisedGamma(predictors[2][0])

    def take(self, rows: Ints | slice) -> Self:
        """Return the curves of some rows."""
        part = copy.copy(self)
        part.location, part.scale = self.location[rows], of_rows(self.scale, rows)
        part.n_rows = len(part.location)
        return part

    def log_survival(self, time: Floats) -> Floats:
        """Return log S."""
        return self.error.log_survival(self._z(time))

    def hazard_at(self, time: Floats) -> Floats:
        """Return h."""
        with np.errstate(all="ignore"):
            hazard = self.error.censored_terms(self._z(time))[1] / self.scale
            if not self.distribution.log_time:
                return hazard
            power = self.error.tail_rates()[0] / self.scale - 1
            return np.where(time > 0, hazard / time, hazard_at_zero(power, np.exp(-self.location)))

    def time_at(self, log_survival: Floats) -> Floats:
        """Return the time at which log S has this value."""
        with np.errstate(divide="ignore"):
            z = self.error.inverse_log_survival(log_survival)
        return self.distribution.time(self.location + self.scale * z)

    def tail_power(self) -> Floats | float:
        """Return the k for which S ends as time to the power -k."""
        return self.error.tail_rates()[1] / self.scale if self.distribution.log_time else np.inf

    def mean(
        self, horizon: Floats | None, given: Floats | None, tail: Tail, discount: float
    ) -> Floats:
        """Return the area under the curve from `given` to `horizon` after it."""
        is_whole = (
            given is None and not discount and horizon is not None and np.isinf(horizon).all()
        )
        if not (is_whole and self.distribution.log_time and len(self.scale) == 1):
            return super().mean(horizon, given, tail, discount)
        # The location only stretches time, so one curve serves every row.
        unit = self.take(slice(1))
        unit.location = np.zeros((1, 1))
        log_mean = np.log(unit.mean_after(np.zeros((1, 1)), np.full((1, 1), np.inf), 0.0))
        return self.distribution.time(self.location + log_mean)[:, 0]

    def _z(self, time: Floats) -> Floats:
        z = self.distribution.response(time) / self.scale - self.location / self.scale
        return within_range(z, self.error)
