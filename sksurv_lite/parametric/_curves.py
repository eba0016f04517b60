"""The smooth curves of a location-scale model."""

import numpy as np
from scipy.special import beta, betainc, expit

from sksurv_lite._core.typing import Floats, Ints
from sksurv_lite._curves.protocol import Curves, Tail, discounted
from sksurv_lite._data.design import blocks
from sksurv_lite._losses.distributions import LOGISTIC, NORMAL, Distribution

# The tanh-sinh rule on (0, 1), whose nodes crowd towards both ends, where quantiles are singular.
_STEPS = np.arange(-24, 25) / 8
_NODES = expit(np.pi * np.sinh(_STEPS))
_NODE_WEIGHTS = np.pi * np.cosh(_STEPS) * _NODES * (1 - _NODES) / 8
# Those who outlast this much hazard are too few to move a mean.
_LAST_HAZARD = 50.0


class SmoothCurves(Curves):
    """The curves of a batch of rows. They are known at all times, so `tail` has no effect."""

    def __init__(
        self, distribution: Distribution, location: Floats, scale: float, end: float
    ) -> None:
        self.distribution, self.error = distribution, distribution.error
        self.location, self.scale, self.end = location[:, None], scale, end
        self.n_rows = len(location)

    def take(self, rows: Ints | slice) -> "SmoothCurves":
        """Return the curves of some rows."""
        return SmoothCurves(self.distribution, self.location[rows, 0], self.scale, self.end)

    def survival(self, times: Floats, given: Floats | None, tail: Tail = None) -> Floats:
        """Return S at `times` after `given`."""
        log_survival = self._log_survival_after(times, given)
        return np.exp(log_survival, out=log_survival)

    def cumulative_hazard(self, times: Floats, given: Floats | None, tail: Tail) -> Floats:
        """Return the hazard gathered in `times` after `given`."""
        log_survival = self._log_survival_after(times, given)
        return np.subtract(0, log_survival, out=log_survival)

    def hazard(self, times: Floats, given: Floats | None) -> Floats:
        """Return the hazard rate at `times` after `given`."""
        time = times if given is None else given[:, None] + times
        with np.errstate(all="ignore"):
            hazard = self.error.censored_terms(self._z(time))[1] / self.scale
            if not self.distribution.log_time:
                return hazard
            # Near 0 the Weibull and log-logistic hazards go as a power of time.
            power = 1 if self.error is NORMAL else 1 / self.scale - 1
            at_zero = np.exp(-self.location) if power == 0 else np.float64(0) ** power
            return np.where(time > 0, hazard / time, at_zero)

    def quantile(self, share: float, given: Floats | None, tail: Tail) -> Floats:
        """Return the time after `given` by which `share` has had the event."""
        if given is None:
            return self._time_at(np.log1p([-share]))[:, 0]
        time = self._time_at(self._log_survival(given[:, None]) + np.log1p(-share))[:, 0]
        return np.maximum(time - given, 0)

    def mean(
        self, horizon: Floats | None, given: Floats | None, tail: Tail, discount: float
    ) -> Floats:
        """Return the area under the curve from `given` to `horizon` after it."""
        horizon = np.full(self.n_rows, self.end) if horizon is None else horizon
        start = np.zeros(self.n_rows) if given is None else given
        if (
            given is None
            and self.distribution.log_time
            and np.isinf(horizon).all()
            and not discount
        ):
            # The location only stretches time, so one curve serves every row.
            unit = SmoothCurves(self.distribution, np.zeros(1), self.scale, self.end)
            log_mean = np.log(unit._mean_after(start[:1, None], horizon[:1, None], 0.0))
            return self.distribution.time(self.location + log_mean)[:, 0]
        means = np.empty(self.n_rows)
        for block in blocks(self.n_rows):
            part = self.take(block)
            means[block] = part._mean_after(start[block, None], horizon[block, None], discount)[
                :, 0
            ]
        if given is not None:
            return means
        # Where time itself is normal or logistic, some or all of the mass lies below 0.
        positive = self.survival(np.zeros(1), None)[:, 0]
        return np.multiply(means, positive, out=positive, where=positive > 0)

    def _mean_after(self, start: Floats, horizon: Floats, discount: float) -> Floats:
        """Average min(T - start, horizon) over the hazard that T gathers after `start`."""
        at_start = self._log_survival(start)
        drop = self._log_survival(start + horizon) - at_start
        left, span = np.exp(drop), np.minimum(-drop, _LAST_HAZARD)
        log_share = span * -_NODES
        with np.errstate(invalid="ignore"):
            waits = np.clip(self._time_at(at_start + log_share) - start, 0, horizon)
            waits = discounted(waits, discount) if discount else waits
            means = span * ((waits * np.exp(log_share)) @ _NODE_WEIGHTS[:, None])
            means += np.where(left > 0, left * discounted(horizon, discount), 0)
        has_heavy_tail = self.error is LOGISTIC and self.distribution.log_time and not discount
        if has_heavy_tail and np.isinf(horizon).any():
            return np.where(np.isinf(horizon), self._log_logistic_mean(np.exp(at_start)), means)
        return means

    def _log_logistic_mean(self, at_start: Floats) -> Floats:
        """Use the closed form, as the tail is too heavy for quadrature."""
        if self.scale >= 1:
            return np.full_like(at_start, np.inf)
        shapes = 1 - self.scale, self.scale
        area = self.scale * beta(*shapes) * betainc(*shapes, at_start)
        return np.exp(self.location) * area / at_start

    def _z(self, time: Floats) -> Floats:
        z = self.distribution.response(time) / self.scale - self.location / self.scale
        return np.minimum(z, 700, out=z) if self.error is not LOGISTIC else z  # exp(z) stays finite

    def _log_survival(self, time: Floats) -> Floats:
        return self.error.log_survival(self._z(time))

    def _log_survival_after(self, times: Floats, given: Floats | None) -> Floats:
        if given is None:
            return self._log_survival(times)
        return self._log_survival(given[:, None] + times) - self._log_survival(given[:, None])

    def _time_at(self, log_survival: Floats) -> Floats:
        with np.errstate(divide="ignore"):
            z = self.error.inverse_log_survival(log_survival)
        return self.distribution.time(self.location + self.scale * z)
