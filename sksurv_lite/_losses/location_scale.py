"""The law of a response that is location + scale * error."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from sksurv_lite._core.jit import summing_kernel
from sksurv_lite._core.typing import Floats
from sksurv_lite._losses.censoring import CensoredLikelihood, End, Kind
from sksurv_lite._losses.distributions import Distribution
from sksurv_lite._losses.gengamma import GeneralisedGamma
from sksurv_lite._losses.jets import Derivatives, Jet


class _ByRow(NamedTuple):
    """Each row's slopes and curvatures, by its location and its log scale."""

    location_slope: Floats
    scale_slope: Floats
    location_curvature: Floats
    cross_curvature: Floats
    scale_curvature: Floats


# The same, as a `Jet` names them
_KEYS = 0, 1, (0, 0), (0, 1), (1, 1)


class LocationScale(NamedTuple):
    """The predictors are the location, then the log scale and the shape if the model has them."""

    distribution: Distribution

    def log_density(self, response: Floats, predictors: Sequence[Floats]) -> Jet:
        """Return log f."""
        return self._term(response, predictors, is_event=True)

    def log_survival(self, response: Floats, predictors: Sequence[Floats], end: End) -> Jet:
        """Return log S."""
        return self._term(response, predictors, is_event=False)

    def _term(self, response: Floats, predictors: Sequence[Floats], is_event: bool) -> Jet:
        error, z = self.distribution.error, response - predictors[0]
        by_z = error.event_terms if is_event else error.censored_terms
        if not self.distribution.has_scale:
            value, first, second = by_z(z)
            return Jet(value, {0: first}, {(0, 0): second})
        precision, lines = np.exp(-predictors[1]), _ByRow(*np.empty((5, len(z))))
        z *= precision
        slopes = dict(zip((0, 1), lines, strict=False))
        curvatures = dict(zip(((0, 0), (0, 1), (1, 1)), lines[2:], strict=True))
        if self.distribution.has_shape:
            terms, by_shape = GeneralisedGamma(predictors[2][0]).terms(z, is_event)
            slopes[2], curvatures[2, 2] = by_shape.slope, by_shape.curvature
            curvatures |= {(0, 2): by_shape.cross * precision, (1, 2): by_shape.cross * z}
        else:
            terms = by_z(z)
        _chain_rule(z, np.ones(len(z)), precision, is_event, terms, lines)
        return Jet(terms[0] - predictors[1] if is_event else terms[0], slopes, curvatures)


class LocationScaleLikelihood(CensoredLikelihood):
    """The commonest rows skip the `Jet`, which makes a fit a fifth quicker."""

    law: LocationScale

    def _fill(
        self, kind: Kind, run: slice, predictors: Sequence[Floats], lines: dict[Any, Floats]
    ) -> float:
        if len(predictors) != 2 or kind not in (Kind.EXACT, Kind.RIGHT):
            return super()._fill(kind, run, predictors, lines)
        if not lines:
            lines.update(zip(_KEYS, np.empty((5, len(self.rows))), strict=True))
        (location, log_scale), weight, is_event = predictors, self.weight[run], kind is Kind.EXACT
        precision, error = np.exp(-log_scale), self.law.distribution.error
        z = (self.lower[run] - location) * precision
        terms = error.event_terms(z) if is_event else error.censored_terms(z)
        _chain_rule(z, weight, precision, is_event, terms, _ByRow(*(lines[k][run] for k in _KEYS)))
        return float(weight @ (terms[0] - log_scale if is_event else terms[0]))


@summing_kernel
def _chain_rule(
    z: Floats, weight: Floats, precision: Floats, is_event: bool, terms: Derivatives, lines: _ByRow
) -> None:
    """Turn minus the derivatives by z into weighted ones by the location and the log scale."""
    _, first, second = terms
    is_shared = len(precision) == 1
    for i in range(len(z)):
        own = precision[0] if is_shared else precision[i]
        slope, curvature = weight[i] * first[i], weight[i] * second[i]
        mixed = slope + z[i] * curvature
        lines.location_slope[i] = slope * own
        lines.scale_slope[i] = slope * z[i] - is_event * weight[i]  # a density has 1 / scale
        lines.location_curvature[i] = curvature * own * own
        lines.cross_curvature[i] = mixed * own
        lines.scale_curvature[i] = mixed * z[i]
