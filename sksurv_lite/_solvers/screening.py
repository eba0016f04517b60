"""Upper bounds on the slopes of many terms, from a copy of the design in a quarter of the bytes.

The product with a wide design is bound by memory, and the lasso's screening may err on one side.
"""

import numpy as np

from sksurv_lite._core.jit import kernel, summing_kernel
from sksurv_lite._core.typing import Array, Floats

_LARGEST = np.iinfo(np.int16).max


class RoughDesign:
    """Each column as whole multiples of its own unit."""

    def __init__(self, design: Floats) -> None:
        largest = np.maximum(design.max(axis=0), -design.min(axis=0))
        self.unit = np.where(largest > 0, largest, 1) / _LARGEST
        self.multiples = np.empty(design.shape, np.int16)
        _round(design, 1 / self.unit, self.multiples)

    def largest_slopes(self, residuals: Floats) -> Floats:
        """Return at least the size of `residuals @ design`."""
        sums = _product(residuals.astype(np.float32), self.multiples)
        # A value is off by at most half a unit, and the sums by far less.
        return (np.abs(sums) + np.abs(residuals).sum()) * self.unit


@kernel
def _round(design: Floats, inverse_unit: Floats, multiples: Array) -> None:
    for i in range(design.shape[0]):
        for j in range(design.shape[1]):
            multiples[i, j] = np.int32(np.rint(design[i, j] * inverse_unit[j]))


@summing_kernel
def _product(residuals: Array, multiples: Array) -> Array:
    """Take two rows at a time, which halves the traffic to the sums."""
    n_rows, n_terms = multiples.shape
    sums = np.zeros(n_terms, np.float32)
    for i in range(0, n_rows, 2):
        other = min(i + 1, n_rows - 1)
        one, two = residuals[i], residuals[other] if other > i else np.float32(0)
        for j in range(n_terms):
            sums[j] += one * np.float32(multiples[i, j]) + two * np.float32(multiples[other, j])
    return sums
