"""Replace each feature by small integer codes, which is all that a split search needs."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from sksurv_lite._core.jit import read_only
from sksurv_lite._core.typing import Array, Floats, Ints
from sksurv_lite._data.bins import code_numbers, find_ranges
from sksurv_lite.forest._compile import COLUMNS_IN_A_LINE, inner_kernel

_BLOCK_ROWS = 512  # whose lines stay in the nearest cache, however wide the rows are
_MASKS = np.array([0, -1])  # looked up, since a product with a flag would compile to a branch


class Bins(NamedTuple):
    """What the codes stand for. A column with k bins has the codes 0 to k - 1, and k if missing."""

    starts: Ints  # where each column's bins start in `lowest` and `highest`
    lowest: Floats  # the smallest training value in each bin; a categorical has a bin a level
    highest: Floats
    n_levels: Ints  # of each column, 0 if it is numeric


def bin_features(
    matrix: Floats, n_levels: Ints, max_bins: int | None, stamps: Ints
) -> tuple[Array, Bins]:
    """Return the codes, with a row for each column, and their meaning.

    `stamps` stand for the outcomes, and serve only to number levels without regard to their names.
    """
    n_rows, n_columns = matrix.shape
    most_bins = np.where(n_levels, n_levels, min(max_bins or n_rows, n_rows))
    codes = np.empty((n_columns, n_rows), np.uint8 if most_bins.max() < 256 else np.uint32)
    column_codes = np.empty(n_rows, np.uint32)
    # Unless values share a bin, its lowest is its highest. The pages left over are never touched.
    ranges = np.empty((2 if max_bins else 1, most_bins.sum()))
    starts = [0]
    for j, column in enumerate(_each_column(matrix)):
        if n_levels[j]:
            lowest, codes[j] = _code_levels(column, n_levels[j], stamps)
            highest = lowest
        else:
            lowest, highest = find_ranges(column, max_bins)
            code_numbers(read_only(column), highest, column_codes)
            codes[j] = column_codes
        start, stop = starts[-1], starts[-1] + len(lowest)
        ranges[0, start:stop], ranges[-1, start:stop] = lowest, highest
        starts.append(stop)
    return codes, Bins(np.array(starts), ranges[0, :stop], ranges[-1, :stop], n_levels)


@inner_kernel
def count_up_to(ascending: Array, value: float) -> int:
    """Count the entries that are at most `value`, by a binary search that does not branch."""
    count, span = 0, len(ascending) + 1
    while span > 1:
        half = span >> 1
        count += half & _MASKS[np.uint64(ascending[np.uint64(count + half - 1)] <= value)]
        span -= half
    return count


def _each_column(matrix: Floats) -> Iterator[Floats]:
    """Yield each column, contiguous and valid until the next. Neighbours are read together."""
    if matrix.flags.f_contiguous:
        yield from matrix.T
        return
    room = np.empty((COLUMNS_IN_A_LINE, len(matrix)))
    for first in range(0, matrix.shape[1], len(room)):
        columns = matrix.T[first : first + len(room)]
        for start in range(0, len(matrix), _BLOCK_ROWS):
            rows = slice(start, start + _BLOCK_ROWS)
            room[: len(columns), rows] = columns[:, rows]
        yield from room[: len(columns)]


def _code_levels(column: Floats, n_levels: int, stamps: Ints) -> tuple[Floats, Ints]:
    level = np.where(column >= 0, column, n_levels).astype(np.intp)
    sizes = np.bincount(level, minlength=n_levels)[:n_levels]
    outcomes = np.bincount(level, stamps, n_levels)[:n_levels]
    order = np.lexsort((outcomes, sizes))
    return order.astype(np.float64), np.append(np.argsort(order), n_levels)[level]
