"""Cut a numeric column into bins of about equal size, for the tree models."""

import numpy as np

from sksurv_lite._core.jit import kernel
from sksurv_lite._core.typing import Floats, Ints

_BLOCK_VALUES = 1024


def find_ranges(column: Floats, max_bins: int | None) -> tuple[Floats, Floats]:
    """Give each distinct value a bin or, if they are too many, cut at quantiles."""
    values, ends = np.sort(column), np.empty(len(column), np.intp)
    lowest, highest = np.empty((2, min(max_bins or len(column), len(column))))
    n_bins = _fill_ranges(values, ends, lowest, highest)
    return lowest[:n_bins], highest[:n_bins]


@kernel
def _fill_ranges(values: Floats, ends: Ints, lowest: Floats, highest: Floats) -> int:
    """Join the runs of equal values into bins, and return their number. `ends` is room to work."""
    n_values = len(values)
    while n_values and values[n_values - 1] != values[n_values - 1]:  # NaN is sorted last
        n_values -= 1
    if not n_values:
        return 0
    last_run = 0
    for i in range(1, n_values):
        ends[np.uint64(last_run)] = i
        last_run += values[np.uint64(i)] != values[np.uint64(i - 1)]
    ends[last_run] = n_values
    # A very common value, such as 0, fills one bin and must not use up the quantiles of many.
    max_bins = len(lowest)
    most = n_values // max_bins + 1 if last_run >= max_bins else 1
    total = start = 0
    for end in ends[: last_run + 1]:
        total, start = total + min(end - start, most), end
    n_bins = start = first = filled = 0
    quantile = total  # the next one, like `filled`, in steps of 1 / max_bins
    for end in ends[: last_run + 1]:
        filled, start = filled + min(end - start, most) * max_bins, end
        if filled >= quantile:
            lowest[n_bins], highest[n_bins] = values[first], values[end - 1]
            n_bins, first = n_bins + 1, end
            while quantile <= filled:
                quantile += total
    return n_bins


@kernel
def code_numbers(column: Floats, highest: Floats, codes: Ints) -> None:
    """Fill `codes` with the number of `highest` that are below each value."""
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
