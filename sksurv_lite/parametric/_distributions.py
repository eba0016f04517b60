"""The standard error distributions, stable far into both tails, and the models built on them."""

from typing import NamedTuple, Protocol

import numpy as np
from scipy.special import erfcx, expit, log_ndtr, ndtri_exp

from sksurv_lite._core.typing import Floats

Derivatives = tuple[Floats, Floats, Floats]


class Error(Protocol):
    """The distribution of the standardised residual z."""

    def log_density(self, z: Floats) -> Derivatives:
        """Return log f and its first two derivatives."""

    def log_survival(self, z: Floats) -> Floats:
        """Return log S."""

    def hazard(self, z: Floats) -> tuple[Floats, Floats]:
        """Return f / S, which is minus the derivative of log S, and its own derivative."""

    def inverse_log_survival(self, log_survival: Floats) -> Floats:
        """Return the z at which log S has this value."""


class _ExtremeValue:
    def log_density(self, z: Floats) -> Derivatives:
        hazard = np.exp(z)
        return z - hazard, 1 - hazard, -hazard

    def log_survival(self, z: Floats) -> Floats:
        return -np.exp(z)

    def hazard(self, z: Floats) -> tuple[Floats, Floats]:
        hazard = np.exp(z)
        return hazard, hazard

    def inverse_log_survival(self, log_survival: Floats) -> Floats:
        return np.log(-log_survival)


class _Normal:
    def log_density(self, z: Floats) -> Derivatives:
        return -0.5 * (z * z + np.log(2 * np.pi)), -z, np.full_like(z, -1.0)

    def log_survival(self, z: Floats) -> Floats:
        return log_ndtr(-z)

    def hazard(self, z: Floats) -> tuple[Floats, Floats]:
        hazard = np.sqrt(2 / np.pi) / erfcx(z / np.sqrt(2))
        return hazard, np.clip(hazard * (hazard - z), 0, 1)

    def inverse_log_survival(self, log_survival: Floats) -> Floats:
        return -ndtri_exp(log_survival)


class _Logistic:
    def log_density(self, z: Floats) -> Derivatives:
        tail = np.exp(-np.abs(z))
        body = 1 / (1 + tail)
        return 2 * np.log(body) - np.abs(z), np.copysign((1 - tail) * body, -z), -2 * tail * body**2

    def log_survival(self, z: Floats) -> Floats:
        return -np.maximum(z, 0) - np.log1p(np.exp(-np.abs(z)))

    def hazard(self, z: Floats) -> tuple[Floats, Floats]:
        hazard = expit(z)
        return hazard, hazard * (1 - hazard)

    def inverse_log_survival(self, log_survival: Floats) -> Floats:
        return np.log(-np.expm1(log_survival)) - log_survival


EXTREME_VALUE, NORMAL, LOGISTIC = _ExtremeValue(), _Normal(), _Logistic()


class Distribution(NamedTuple):
    """A model for time, or for its logarithm: location + scale * error."""

    error: Error
    log_time: bool
    has_scale: bool = True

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
    "normal": Distribution(NORMAL, log_time=False),
    "logistic": Distribution(LOGISTIC, log_time=False),
}
