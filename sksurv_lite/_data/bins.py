"""Cut a numeric column into bins of about equal size, for the tree models."""

import numpy as np

from sksurv_lite._core.jit import kernel
from sksurv_lite._core.typing import Floats, Ints

_BLOCK_VALUES = 1024


def find_ranges(column: Floats, max_bins: int | None) -> tuple[Floats, Floats]:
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
