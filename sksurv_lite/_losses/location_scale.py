"""The law of a response that is location + scale * error."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from sksurv_lite._core.typing import Floats
from sksurv_lite._losses.censoring import End
from sksurv_lite._losses.distributions import Distribution
from sksurv_lite._losses.gengamma import GeneralisedGamma
from sksurv_lite._losses.jets import Jet


class LocationScale(NamedTuple):
    """The predictors are the location, then the log scale and the shape if the model has them."""

    distribution: Distribution

    def log_density(self, response: Floats, predictors: Sequence[Floats]) -> Jet:
        """Return log f."""
        jet = self._term(response, predictors, is_event=True)
        if not self.distribution.has_scale:
            return jet
        jet.slopes[1] -= 1  # the density has a factor of 1 / scale
        return jet._replace(value=jet.value - predictors[1])

    def log_survival(self, response: Floats, predictors: Sequence[Floats], end: End) -> Jet:
        """Return log S."""
        return self._term(response, predictors, is_event=False)

    def _term(self, response: Floats, predictors: Sequence[Floats], is_event: bool) -> Jet:
        """Turn minus the derivatives by z into those by the predictors."""
        error, z = self.distribution.error, response - predictors[0]
        if not self.distribution.has_scale:
            value, first, second = error.event_terms(z) if is_event else error.censored_terms(z)
            return Jet(value, {0: first}, {(0, 0): second})
        precision = np.exp(-predictors[1])
        z *= precision
        if self.distribution.has_shape:
            shaped = GeneralisedGamma(predictors[2][0])
            (value, first, second), by_shape = shaped.terms(z, is_event)
        else:
            value, first, second = error.event_terms(z) if is_event else error.censored_terms(z)
        mixed = first + z * second
        slopes = {0: first * precision, 1: first * z}
        curvatures = {(0, 0): second * precision**2, (0, 1): mixed * precision, (1, 1): mixed * z}
        if self.distribution.has_shape:
            slopes[2], curvatures[2, 2] = by_shape.slope, by_shape.curvature
            curvatures |= {(0, 2): by_shape.cross * precision, (1, 2): by_shape.cross * z}
        return Jet(value, slopes, curvatures)
