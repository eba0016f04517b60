"""Products of a tall matrix with a vector. BLAS takes up to twice as long if the rows are short."""

from typing import Any

import numpy as np

from sksurv_lite._core.jit import kernel, read_only, summing_kernel
from sksurv_lite._core.typing import Array, Floats

# BLAS is as quick with more columns, or with fewer rows, than these.
_NARROW, _TALL = 32, 2000
_TILE = 256  # rows


def times(matrix: Any, coef: Floats) -> Floats:
    """Return `matrix @ coef`."""
    return centred_times(matrix, np.zeros(len(coef)), coef) if _is_tall(matrix) else matrix @ coef


def centred_times(matrix: Floats, mean: Floats, coef: Floats) -> Floats:
    """Return `(matrix - mean) @ coef`."""
    result = np.empty(len(matrix))
    _centred_dot(read_only(matrix), mean, coef, result)
    return result


def summed(weight: Floats, matrix: Any) -> Floats:
    """Return `weight @ matrix`."""
    return sum_rows(read_only(weight), read_only(matrix)) if _is_tall(matrix) else weight @ matrix


def _is_tall(matrix: object) -> bool:
    """Anything but an array has products of its own."""
    return isinstance(matrix, np.ndarray) and len(matrix) > _TALL and matrix.shape[1] <= _NARROW


@summing_kernel
def sum_rows(weight: Array, rows: Array) -> Array:
    """Return `weight @ rows`, in the type of `weight`. Four rows share each trip to the total."""
    total = np.zeros(rows.shape[1], weight.dtype)
    for four in range(len(rows) // 4):
        i = 4 * four
        a, b, c, d = weight[i], weight[i + 1], weight[i + 2], weight[i + 3]
        for j in range(len(total)):
            total[j] += (
                a * rows[i, j] + b * rows[i + 1, j] + c * rows[i + 2, j] + d * rows[i + 3, j]
            )
    for i in range(len(rows) // 4 * 4, len(rows)):
        for j in range(len(total)):
            total[j] += weight[i] * rows[i, j]
    return total


@summing_kernel
def narrow_gram(rows: Floats, weight: Floats) -> Floats:
    """Return rows' diag(weight) rows. Each entry is summed down a tile that is held by column."""
    gram, tile = np.zeros((rows.shape[1], rows.shape[1])), np.empty((rows.shape[1], _TILE))
    for start in range(0, len(rows), _TILE):
        part, own = rows[start : start + _TILE], weight[start : start + _TILE]
        for j in range(len(gram)):
            for i in range(len(part)):
                tile[j, i] = part[i, j]
            for k in range(j + 1):
                total = 0.0
                for i in range(len(part)):
                    total += own[i] * tile[j, i] * tile[k, i]
                gram[j, k] = gram[k, j] = gram[j, k] + total
    return gram


@kernel
def moments(matrix: Floats, centre: Floats, share: Floats) -> Floats:
    """Return each column's sums of `share` times its distance from `centre`, and its square."""
    sums = np.zeros((2, matrix.shape[1]))
    if matrix.flags.f_contiguous:  # as from a DataFrame; the sums are the same to the last bit
        for j in range(matrix.shape[1]):
            first, second = 0.0, 0.0
            for i in range(matrix.shape[0]):
                distance = matrix[i, j] - centre[j]
                first, second = first + share[i] * distance, second + share[i] * distance * distance
            sums[0, j], sums[1, j] = first, second
        return sums
    for i in range(matrix.shape[0]):
        own = share[i]
        for j in range(matrix.shape[1]):
            distance = matrix[i, j] - centre[j]
            sums[0, j] += own * distance
            sums[1, j] += own * distance * distance
    return sums


@summing_kernel
def _centred_dot(matrix: Floats, mean: Floats, slope: Floats, result: Floats) -> None:
    if matrix.flags.f_contiguous:
        for i in range(matrix.shape[0]):
            result[i] = 0.0
        for j in range(matrix.shape[1]):
            for i in range(matrix.shape[0]):
                result[i] += (matrix[i, j] - mean[j]) * slope[j]
        return
    for i in range(matrix.shape[0]):
        total = 0.0
        for j in range(matrix.shape[1]):
            total += (matrix[i, j] - mean[j]) * slope[j]
        result[i] = total
