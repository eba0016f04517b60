"""The law of a response that is location + scale * error."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from sksurv_lite._core.jit import kernel, summing_kernel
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
    """A location and a scale skip the `Jet`, which makes a fit up to twice as quick."""

    law: LocationScale

    def _fill(
        self, kind: Kind, run: slice, predictors: Sequence[Floats], lines: dict[Any, Floats]
    ) -> float:
        if len(predictors) != 2:
            return super()._fill(kind, run, predictors, lines)
        if not lines:
            lines.update(zip(_KEYS, np.empty((5, len(self.rows))), strict=True))
        (location, log_scale), weight, is_event = predictors, self.weight[run], kind is Kind.EXACT
        precision, error = np.exp(-log_scale), self.law.distribution.error
        own = _ByRow(*(lines[key][run] for key in _KEYS))
        if kind is Kind.LEFT:  # everyone lasts until 0
            z = np.zeros(len(weight))
            terms = z, z, z
        else:
            z = (self.lower[run] - location) * precision
            terms = error.event_terms(z) if is_event else error.censored_terms(z)
        _chain_rule(z, weight, precision, is_event, terms, own)
        value = terms[0] - log_scale if is_event else terms[0]
        if kind is Kind.LEFT or kind is Kind.INTERVAL:
            upper = (self.upper[run] - location) * precision
            later = error.censored_terms(upper)
            odds = 1 / np.expm1(value - later[0])
            _add_ending(z, terms, upper, later, odds, weight, precision, own)
            value = value - np.log1p(odds)
        return float(weight @ value)


@summing_kernel
def _chain_rule(
    z: Floats, weight: Floats, precision: Floats, is_event: bool, terms: Derivatives, lines: _ByRow
) -> None:
    """Turn minus the derivatives by z into weighted ones by the location and the log scale."""
    _, first, second = terms
    is_shared = len(precision) == 1
    for i in range(len(z)):  # one loop over so many arrays would not use vector instructions
        own, slope = precision[0] if is_shared else precision[i], weight[i] * first[i]
        lines.location_slope[i] = slope * own
        lines.scale_slope[i] = slope * z[i] - is_event * weight[i]  # a density has 1 / scale
    for i in range(len(z)):
        own, curvature = precision[0] if is_shared else precision[i], weight[i] * second[i]
        mixed = weight[i] * first[i] + z[i] * curvature
        lines.location_curvature[i] = curvature * own * own
        lines.cross_curvature[i] = mixed * own
        lines.scale_curvature[i] = mixed * z[i]


@kernel
def _add_ending(
    lower: Floats,
    earlier: Derivatives,
    upper: Floats,
    later: Derivatives,
    odds: Floats,
    weight: Floats,
    precision: Floats,
    lines: _ByRow,
) -> None:
    """Add the derivatives of log(1 - S(upper) / S(lower)), from the `odds` of that ratio."""
    for i in range(len(odds)):
        if odds[i] == 0:  # the terms at the upper end may have overflowed
            continue
        own, scale = precision[0] if len(precision) == 1 else precision[i], weight[i] * odds[i]
        # The slopes of the log of the ratio, and what its curvatures by the log scale share
        by_location = later[1][i] - earlier[1][i]
        by_scale = later[1][i] * upper[i] - earlier[1][i] * lower[i]
        low, high = earlier[1][i] + lower[i] * earlier[2][i], later[1][i] + upper[i] * later[2][i]
        steep, wide = by_location * (1 + odds[i]), by_scale * (1 + odds[i])
        bend = later[2][i] - earlier[2][i]
        lines.location_slope[i] -= scale * by_location * own
        lines.scale_slope[i] -= scale * by_scale
        lines.location_curvature[i] += (scale * by_location * steep - scale * bend) * own * own
        lines.cross_curvature[i] += (scale * by_location * wide - scale * (high - low)) * own
        widening = high * upper[i] - low * lower[i]
        lines.scale_curvature[i] += scale * by_scale * wide - scale * widening
