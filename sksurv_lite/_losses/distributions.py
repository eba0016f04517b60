"""The standard error distributions, stable far into both tails, and the models built on them."""

from typing import NamedTuple, Protocol

import numpy as np
from scipy.special import log_ndtr, ndtri_exp

from sksurv_lite._core.typing import Floats
from sksurv_lite._losses.jets import Derivatives
from sksurv_lite._losses.normal_tail import normal_censored_terms


class Error(Protocol):
    """The distribution of the standardised residual z."""

    def event_terms(self, z: Floats) -> Derivatives:
        """Return log f, and minus its first two derivatives."""

    def censored_terms(self, z: Floats) -> Derivatives:
        """Return log S, and minus its first two derivatives: the hazard f / S and its slope."""

    def log_survival(self, z: Floats) -> Floats:
        """Return log S alone, with all its digits however near 0 it is."""

    def inverse_log_survival(self, log_survival: Floats) -> Floats:
        """Return the z at which log S has this value."""

    def tail_rates(self) -> tuple[float, float]:
        """Return how fast log f falls far to the left and far to the right."""


class _ExtremeValue:
    def event_terms(self, z: Floats) -> Derivatives:
        hazard = np.exp(z)
        return z - hazard, hazard - 1, hazard

    def censored_terms(self, z: Floats) -> Derivatives:
        hazard = np.exp(z)
        return -hazard, hazard, hazard

    def log_survival(self, z: Floats) -> Floats:
        return -np.exp(z)

    def inverse_log_survival(self, log_survival: Floats) -> Floats:
        return np.log(-log_survival)

    def tail_rates(self) -> tuple[float, float]:
        return 1, np.inf


class _Normal:
    def event_terms(self, z: Floats) -> Derivatives:
        return -0.5 * (z * z + np.log(2 * np.pi)), z, np.ones_like(z)

    def censored_terms(self, z: Floats) -> Derivatives:
        return normal_censored_terms(z)

    def log_survival(self, z: Floats) -> Floats:
        return log_ndtr(-z)

    def inverse_log_survival(self, log_survival: Floats) -> Floats:
        return -ndtri_exp(log_survival)

    def tail_rates(self) -> tuple[float, float]:
        return np.inf, np.inf


class _Logistic:
    def event_terms(self, z: Floats) -> Derivatives:
        size = np.abs(z)
        tail = np.exp(-size)
        body = 1 / (1 + tail)
        return 2 * np.log(body) - size, np.copysign(2 * body - 1, z), 2 * tail * body**2

    def censored_terms(self, z: Floats) -> Derivatives:
        tail = np.exp(-np.abs(z))
        body = 1 / (1 + tail)
        log_survival = -np.log1p(tail) - np.maximum(z, 0)
        return log_survival, np.maximum(tail, z > 0) * body, tail * body**2

    def log_survival(self, z: Floats) -> Floats:
        return -np.maximum(z, 0) - np.log1p(np.exp(-np.abs(z)))

    def inverse_log_survival(self, log_survival: Floats) -> Floats:
        return np.log(-np.expm1(log_survival)) - log_survival

    def tail_rates(self) -> tuple[float, float]:
        return 1, 1


EXTREME_VALUE, NORMAL, LOGISTIC = _ExtremeValue(), _Normal(), _Logistic()


def within_range(z: Floats, error: Error) -> Floats:
    """Cap z in place where the cumulative hazard would overflow."""
    return np.minimum(z, 700, out=z) if error is EXTREME_VALUE else z


class Distribution(NamedTuple):
    """A model for time, or for its logarithm: location + scale * error."""

    error: Error
    log_time: bool
    has_scale: bool = True
    has_shape: bool = False  # the generalised gamma's Q; `error` is then that at Q = 0

    @property
    def n_predictors(self) -> int:
        """The location, and the scale and shape that are not fixed."""
        return 1 + self.has_scale + self.has_shape

    def response(self, time: Floats) -> Floats:
        """Return time on the scale on which the model is linear."""
        with np.errstate(divide="ignore"):
            return np.log(time) if self.log_time else time

    def time(self, response: Floats) -> Floats:
        """Undo `response`."""
        with np.errstate(over="ignore"):
            return np.exp(response) if self.log_time else response


DISTRIBUTIONS = {
    "exponential": Distribution(EXTREME_VALUE, log_time=True, has_scale=False),
    "weibull": Distribution(EXTREME_VALUE, log_time=True),
    "lognormal": Distribution(NORMAL, log_time=True),
    "loglogistic": Distribution(LOGISTIC, log_time=True),
    "gengamma": Distribution(NORMAL, log_time=True, has_shape=True),
    "normal": Distribution(NORMAL, log_time=False),
    "logistic": Distribution(LOGISTIC, log_time=False),
}
