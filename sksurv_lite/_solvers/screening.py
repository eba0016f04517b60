"""Upper bounds on the slopes of many terms, from a copy of the design in a quarter of the bytes.

The product with a wide design is bound by memory, and the lasso's screening may err on one side.
"""

import numpy as np

from sksurv_lite._core.jit import kernel
from sksurv_lite._core.row_sums import sum_rows
from sksurv_lite._core.typing import Array, Floats

_LARGEST = np.iinfo(np.int16).max


class RoughDesign:
    """Each column as whole multiples of its own unit."""

    def __init__(self, design: Floats) -> None:
        largest = _largest_sizes(design)
        self.unit = np.where(largest > 0, largest, 1) / _LARGEST
        self.multiples = np.empty(design.shape, np.int16)
        _round(design, 1 / self.unit, self.multiples)

    def largest_slopes(self, residuals: Floats) -> Floats:
        """Return at least the size of `residuals @ design`."""
        sums = sum_rows(residuals.astype(np.float32), self.multiples)
        # A value is off by at most half a unit, and the sums by far less.
        return (np.abs(sums) + np.abs(residuals).sum()) * self.unit


@kernel
def _largest_sizes(design: Floats) -> Floats:
    largest = np.zeros(design.shape[1])
    for i in range(design.shape[0]):
        for j in range(design.shape[1]):
            largest[j] = max(largest[j], abs(design[i, j]))
    return largest


@kernel
def _round(design: Floats, inverse_unit: Floats, multiples: Array) -> None:
    for i in range(design.shape[0]):
        for j in range(design.shape[1]):
            multiples[i, j] = np.int32(np.rint(design[i, j] * inverse_unit[j]))
