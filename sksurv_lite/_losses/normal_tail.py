"""The normal distribution's survival and hazard, several times quicker than through SciPy's."""

from typing import Any

import numpy as np
from numpy.polynomial import chebyshev
from scipy.special import erfcx

from sksurv_lite._core.jit import kernel
from sksurv_lite._core.typing import Floats
from sksurv_lite._losses.jets import Derivatives

# (1 + x) exp(x² / 2) S(x) is a polynomial in (x - 5) / (x + 5) to 14 digits, for all x >= 0. Unlike
# SciPy's table of pieces, that runs on vector instructions. After Shepherd and Laframboise (1981).
_MIDDLE, _DEGREE = 5.0, 23
_ROOT_TWO_PI = np.sqrt(2 * np.pi)


def _exact(t: Any) -> Any:
    x = _MIDDLE * (1 + t) / (1 - t)
    return (1 + x) * erfcx(x / np.sqrt(2)) / 2


_POWERS = chebyshev.cheb2poly(chebyshev.chebinterpolate(_exact, _DEGREE))[::-1].copy()


def normal_censored_terms(z: Floats) -> Derivatives:
    """Return log S with its digits in both tails, the hazard, and the hazard's slope."""
    flat = z.ravel()
    bell, lines = np.exp(-0.5 * flat * flat), np.empty((3, z.size))
    _from_bell(flat, bell, *lines)
    log_survival, hazard, slope = lines
    np.log1p(log_survival, out=log_survival)
    log_survival -= 0.5 * np.maximum(flat, 0) ** 2
    return log_survival.reshape(z.shape), hazard.reshape(z.shape), slope.reshape(z.shape)


@kernel
def _from_bell(z: Floats, bell: Floats, rest: Floats, hazard: Floats, slope: Floats) -> None:
    """Fill in the hazard, its slope, and S - 1; above 0, S over the `bell` in place of S."""
    for i in range(len(z)):
        size = abs(z[i])
        t, scaled = 1 - 2 * _MIDDLE / (size + _MIDDLE), 0.0
        for k in range(_DEGREE + 1):
            scaled = scaled * t + _POWERS[k]
        scaled /= 1 + size
        is_late, tail = z[i] > 0, scaled * bell[i]
        rest[i] = scaled - 1 if is_late else -tail
        own = (1.0 if is_late else bell[i]) / (_ROOT_TWO_PI * (scaled if is_late else 1 - tail))
        hazard[i], slope[i] = own, min(max(own * (own - z[i]), 0.0), 1.0)
