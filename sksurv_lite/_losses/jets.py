"""Values that carry their first two derivatives, so that a likelihood reads like its formula."""

from collections.abc import Iterator
from itertools import combinations_with_replacement
from typing import Any, NamedTuple

import numpy as np

from sksurv_lite._core.typing import Floats

# A function's value, and minus its first two derivatives
Derivatives = tuple[Floats, Floats, Floats]


class Jet(NamedTuple):
    """A value for each row, with its derivatives by the predictors. Missing ones are 0."""

    value: Floats
    slopes: dict[int, Any]
    curvatures: dict[tuple[int, int], Any]  # minus the second derivatives, for j <= k

    def plus(self, other: Jet) -> Jet:
        """Return the sum."""
        return self._joined(other, np.add)

    def minus(self, other: Jet) -> Jet:
        """Return the difference."""
        return self._joined(other, np.subtract)

    def through(self, terms: Derivatives) -> Jet:
        """Return f(self), from the `terms` of f at `self.value`."""
        value, first, second = terms
        slope = -first
        slopes = {j: slope * own for j, own in self.slopes.items()}
        curvatures = {(j, k): second * self.slopes[j] * self.slopes[k] for j, k in self._pairs()}
        for pair, own in self.curvatures.items():
            curvatures[pair] = curvatures[pair] + slope * own
        return Jet(value, slopes, curvatures)._level_where((first == 0) & (second == 0))

    def log_complement(self) -> Jet:
        """Return log(1 - exp(self)), in a form whose derivatives stay finite near 0."""
        slope = -1 / np.expm1(-self.value)
        slopes = {j: slope * own for j, own in self.slopes.items()}
        curvatures = {(j, k): slopes[j] * (slopes[k] - self.slopes[k]) for j, k in self._pairs()}
        for pair, own in self.curvatures.items():
            curvatures[pair] += slope * own
        return Jet(-np.log1p(-slope), slopes, curvatures)._level_where(slope == 0)

    def _pairs(self) -> Iterator[Any]:
        return combinations_with_replacement(sorted(self.slopes), 2)

    def _joined(self, other: Jet, join: np.ufunc) -> Jet:
        def joined(own: dict[Any, Any], others: dict[Any, Any]) -> dict[Any, Any]:
            return own | {key: join(own.get(key, 0.0), line) for key, line in others.items()}

        slopes = joined(self.slopes, other.slopes)
        return Jet(join(self.value, other.value), slopes, joined(self.curvatures, other.curvatures))

    def _level_where(self, rows: Any) -> Jet:
        """Clear the derivatives where the outer function is flat, as the inner may overflow."""
        if rows.any():
            for line in (*self.slopes.values(), *self.curvatures.values()):
                line[rows] = 0
        return self


def variable(position: int, value: Floats) -> Jet:
    """Return a predictor itself."""
    return Jet(value, {position: 1.0}, {})
