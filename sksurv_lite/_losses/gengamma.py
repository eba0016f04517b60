"""The error of the generalised gamma distribution, in Prentice's form (Biometrika, 1974).

With a = 1 / Q², a exp(Q z) has a gamma distribution of shape a. Q = 1 is the extreme-value error.
Q = 0 is the normal one, which the plain formulas approach as a difference of huge numbers.
"""

from math import factorial
from typing import NamedTuple

import numpy as np
from numpy.polynomial.polynomial import polyder, polyval
from scipy import special

from sksurv_lite._core.typing import Floats
from sksurv_lite._losses.jets import Derivatives

# Below this |Q|, two terms of Temme's expansion give S to 13 digits.
_NEARLY_NORMAL = 0.005
# Of the differences that give log S's derivatives by Q, which have no closed form
_SHAPE_STEP = 2e-4
_TINY = 1e-280
# The series of (exp(u) - 1 - u) / u² in u, and of the error of Stirling's formula in Q
_EXCESS = np.array([1 / factorial(k + 2) for k in range(12)])
_STIRLING = np.zeros(15)
_STIRLING[2::4] = 1 / 12, -1 / 360, 1 / 1260, -1 / 1680


class ByShape(NamedTuple):
    """The derivatives of a term by Q."""

    slope: Floats
    curvature: Floats  # minus the second derivative
    cross: Floats  # by both Q and z


class GeneralisedGamma(NamedTuple):
    """The distribution of z at one Q."""

    shape: float

    def event_terms(self, z: Floats) -> Derivatives:
        """Return log f, and minus its first two derivatives."""
        u = self.shape * z
        return self._log_density(z), z * special.exprel(u), np.exp(u)

    def censored_terms(self, z: Floats) -> Derivatives:
        """Return log S, the hazard and its slope."""
        log_density, first, _ = self.event_terms(z)
        log_survival = self.log_survival(z)
        hazard = np.exp(log_density - log_survival)
        # Far out the two logarithms agree in all their digits, and the hazard is -(log f)'.
        is_far = log_survival < -1e8
        hazard = np.where(is_far, first, hazard)
        slope = np.where(is_far, np.exp(self.shape * z), hazard * (hazard - first))
        return log_survival, hazard, np.where(hazard > 0, slope, 0)

    def terms(self, z: Floats, is_event: bool) -> tuple[Derivatives, ByShape]:
        """Return `event_terms` or `censored_terms`, with their derivatives by Q."""
        u, square = self.shape * z, z * z
        excess, first, second = (_excess(u, order) for order in range(3))
        density_slope = -_stirling(self.shape, 1) - square * z * first
        if is_event:
            curvature = _stirling(self.shape, 2) + square**2 * second
            by_shape = ByShape(density_slope, curvature, -square * (excess + u * first))
            return self.event_terms(z), by_shape
        value, hazard, _ = terms = self.censored_terms(z)
        step = _SHAPE_STEP * max(abs(self.shape), 1)
        below, above = (GeneralisedGamma(self.shape + s).log_survival(z) for s in (-step, step))
        slope, curvature = (above - below) / (2 * step), (2 * value - above - below) / step**2
        cross = np.where(hazard > 0, hazard * (slope - density_slope), 0)
        return terms, ByShape(slope, curvature, cross)

    def log_survival(self, z: Floats) -> Floats:
        """Return log S, with all its digits however near 0 it is."""
        log_survival = np.where(z > 0, -np.inf, 0.0)
        with np.errstate(all="ignore"):
            finite = np.isfinite(z) & (self.shape * z < 690)
            own = z[finite]
            is_near = abs(self.shape) < _NEARLY_NORMAL
            log_tail = self._expanded_tail(own) if is_near else self._gamma_tail(own)
            log_survival[finite] = np.where(own > 0, log_tail, np.log1p(-np.exp(log_tail)))
        return log_survival

    def inverse_log_survival(self, log_survival: Floats) -> Floats:
        """Return the z at which log S has this value."""
        q, z = self.shape, -special.ndtri_exp(log_survival)
        inside = np.isfinite(z)
        target, guess = log_survival[inside], z[inside]
        with np.errstate(all="ignore"):
            if abs(q) >= _NEARLY_NORMAL:
                guess = self._gamma_inverse(target)
            # Newton's method on log(-log S), which is nearly straight in both tails
            rest = np.arange(len(guess))
            for _ in range(30):
                value, hazard, _ = self.censored_terms(guess[rest])
                step = np.log(value / target[rest]) * value / hazard
                reach = np.abs(guess[rest]) / 2 + 1
                step = np.where(np.isfinite(step), np.clip(step, -reach, reach), 0)
                guess[rest] += step
                if not len(rest := rest[np.abs(step) > 1e-7]):
                    break
        z[inside] = guess
        return z

    def tail_rates(self) -> tuple[float, float]:
        """Return how fast log f falls far to the left and far to the right."""
        q = self.shape
        return 1 / q if q > 0 else np.inf, -1 / q if q < 0 else np.inf

    def _log_density(self, z: Floats) -> Floats:
        constant = np.log(2 * np.pi) / 2 + _stirling(self.shape, 0)
        return -constant - z * z * _excess(self.shape * z, 0)

    def _gamma_tail(self, z: Floats) -> Floats:
        """Return the log of the mass beyond z, on the side away from 0."""
        q, a = self.shape, self.shape**-2
        x, is_upper = a * np.exp(q * z), (z > 0) == (q > 0)
        tail = np.empty(z.shape)
        tail[is_upper] = special.gammaincc(a, x[is_upper])
        tail[~is_upper] = special.gammainc(a, x[~is_upper])
        log_tail = np.log(tail)
        if (lost := (tail < _TINY) | (x < _TINY)).any():  # go by the tail's ratio to the density
            x, fraction = x[lost], np.array(np.inf)
            for k in range(12, -1, -1):  # Legendre's continued fraction
                fraction = x + 2 * k + 1 - a - (k + 1) * (k + 1 - a) / fraction
            series = special.hyp1f1(1, a + 1, np.minimum(x, a)) / a
            ratio = np.where(is_upper[lost], 1 / fraction, series)
            log_tail[lost] = self._log_density(z[lost]) + np.log(ratio / abs(q))
        return log_tail

    def _expanded_tail(self, z: Floats) -> Floats:
        """Return `_gamma_tail` by Temme's uniform expansion (SIAM J. Math. Anal., 1979)."""
        q = self.shape
        w = z * np.sqrt(2 * _excess(q * z, 0))
        eta, grown = q * w, 1 / np.expm1(q * z)
        correction = np.where(
            np.abs(eta) < 0.01,
            polyval(eta, [-1 / 3, 1 / 12, -2 / 135, 1 / 864, 1 / 2835])
            + q**2 * polyval(eta, [-1 / 540, -1 / 288, 1 / 378]),
            grown - 1 / eta + q**2 * (eta**-3 - grown**3 - grown**2 - grown / 12),
        )
        scaled = special.erfcx(np.abs(w) / np.sqrt(2)) / 2
        scaled += np.where(z > 0, q, -q) * correction / np.sqrt(2 * np.pi)
        return np.log(np.maximum(scaled, _TINY)) - w * w / 2

    def _gamma_inverse(self, log_survival: Floats) -> Floats:
        """Return z by the gamma's quantiles, or by its tails where those underflow."""
        q, a = self.shape, self.shape**-2
        log_failed = np.log(-np.expm1(log_survival))
        log_lower, log_upper = (log_failed, log_survival) if q > 0 else (log_survival, log_failed)
        x, is_lower = np.empty(log_survival.shape), log_lower < log_upper
        x[is_lower] = special.gammaincinv(a, np.exp(log_lower[is_lower]))
        x[~is_lower] = special.gammainccinv(a, np.exp(log_upper[~is_lower]))
        log_x = np.log(np.where(np.isinf(x), a - log_upper, x))
        log_x = np.where(x < _TINY, (log_lower + special.gammaln(a + 1)) / a, log_x)
        return (log_x - np.log(a)) / q


def _excess(u: Floats, order: int) -> Floats:
    """Return (exp(u) - 1 - u) / u², or its first or second derivative."""
    with np.errstate(all="ignore"):
        closed = (np.expm1(u) - u) / (u * u)
        if order:
            first = ((u - 2) * closed + 1) / u
            closed = first if order == 1 else (closed + (u - 3) * first) / u
    small = np.abs(u) < 0.2
    closed[small] = polyval(u[small], polyder(_EXCESS, order))
    return closed


def _stirling(q: float, order: int) -> float:
    """Return the error of Stirling's formula for log Gamma(1 / Q²), or a derivative by Q."""
    if abs(q) < 0.2:
        return float(polyval(q, polyder(_STIRLING, order)))
    a = q**-2
    if order == 0:
        return float(special.gammaln(a) - (a - 0.5) * np.log(a) + a - np.log(2 * np.pi) / 2)
    first = special.digamma(a) - np.log(a) + 0.5 / a
    if order == 1:
        return float(-2 * first / q**3)
    return float(4 * a**3 * (special.polygamma(1, a) - 1 / a - 0.5 / a**2) + 6 * a**2 * first)
