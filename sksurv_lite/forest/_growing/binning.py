"""Replace each feature by small integer codes, which is all that a split search needs."""

from typing import NamedTuple

import numpy as np

from sksurv_lite._core.jit import read_only
from sksurv_lite._core.segments import count_before
from sksurv_lite._core.typing import Array, Floats, Ints
from sksurv_lite.forest._compile import entry_kernel, inner_kernel

_BLOCK_VALUES = 1024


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
    most_bins = max(min(max_bins or n_rows, n_rows), n_levels.max())
    codes = np.empty((n_columns, n_rows), np.uint8 if most_bins < 256 else np.uint32)
    column_codes = np.empty(n_rows, np.uint32)
    ranges = []
    for j in range(n_columns):
        column = np.ascontiguousarray(matrix[:, j])
        if n_levels[j]:
            levels, codes[j] = _code_levels(column, n_levels[j], stamps)
            ranges.append((levels, levels))
        else:
            ranges.append(_find_ranges(column, max_bins))
            _code_numbers(read_only(column), ranges[-1][1], column_codes)
            codes[j] = column_codes
    lowest, highest = zip(*ranges, strict=True)
    starts = count_before(np.array([len(values) for values in lowest]))
    return codes, Bins(starts, np.concatenate(lowest), np.concatenate(highest), n_levels)


def _find_ranges(column: Floats, max_bins: int | None) -> tuple[Floats, Floats]:
    """Give each distinct value a bin or, if they are too many, cut at quantiles."""
    values = np.sort(column)
    values = values[: values.searchsorted(np.nan)]
    if not len(values):
        return values, values
    ends = np.append(np.flatnonzero(values[1:] != values[:-1]) + 1, len(values))
    if max_bins is not None and len(ends) > max_bins:
        ends = _spread_ends(ends, max_bins)
    return values[np.append(0, ends[:-1])], values[ends - 1]


def _spread_ends(ends: Ints, max_bins: int) -> Ints:
    """Keep the ends of at most `max_bins` runs of equal values, evenly spread over the rows."""
    # A very common value, such as 0, fills one bin and must not use up the quantiles of many.
    sizes = np.minimum(np.diff(ends, prepend=0), ends[-1] // max_bins + 1)
    filled = np.cumsum(sizes)
    quantiles = filled[-1] * np.arange(1, max_bins + 1) / max_bins
    return ends[np.unique(filled.searchsorted(quantiles))]


@inner_kernel
def count_up_to(ascending: Array, value: float) -> int:
    """Count the entries that are at most `value`, by a binary search that does not branch."""
    count, span = 0, len(ascending) + 1
    while span > 1:
        half = span >> 1
        count += half * (ascending[np.uint64(count + half - 1)] <= value)
        span -= half
    return count


@entry_kernel
def _code_numbers(column: Floats, highest: Floats, codes: Ints) -> None:
    # A binary search in which a block of values takes each step together, so that no step
    # branches or waits for the last. NaN fails each test, so it ends up last.
    for start in range(0, len(column), _BLOCK_VALUES):
        values, found = column[start : start + _BLOCK_VALUES], codes[start:]
        for i in range(len(values)):
            found[i] = 0
        span = len(highest) + 1
        while span > 1:
            half = span >> 1
            edges = highest[half - 1 :]
            for i in range(len(values)):
                found[i] += half * (not values[i] <= edges[found[i]])
            span -= half


def _code_levels(column: Floats, n_levels: int, stamps: Ints) -> tuple[Floats, Ints]:
    level = np.where(column >= 0, column, n_levels).astype(np.intp)
    sizes = np.bincount(level, minlength=n_levels)[:n_levels]
    outcomes = np.bincount(level, stamps, n_levels)[:n_levels]
    order = np.lexsort((outcomes, sizes))
    return order.astype(np.float64), np.append(np.argsort(order), n_levels)[level]
