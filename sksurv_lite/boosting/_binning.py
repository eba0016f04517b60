"""Each column as small codes, which are all that the additive start and the trees ever see."""

from typing import NamedTuple

import numpy as np

from sksurv_lite._core.jit import kernel, read_only
from sksurv_lite._core.segments import count_before
from sksurv_lite._core.state import stored
from sksurv_lite._core.typing import Array, Floats, Ints
from sksurv_lite._data.bins import code_numbers, find_ranges

_MOST_BINS = 255
# Quantiles come from about this many rows, evenly spaced.
_SAMPLE = 20_000
# Rows at a time, so that a table in row order is read from memory only once
_BLOCK = 4096


@stored
class Binning(NamedTuple):
    """Column j has the codes from 0 to `sizes[j]`, the last of which is for a missing value."""

    cuts: list[Floats | None]  # between the bins; None for a categorical, which has a bin a level
    sizes: Ints
    if_missing: Ints  # a typical code, where training had no missing value to learn from

    @property
    def starts(self) -> Ints:
        """Where each column starts in a table that has an entry for every code of every column."""
        return count_before(self.sizes + 1)

    def encode(self, matrix: Floats) -> Array:
        """Return the codes, with a row for each column. An unseen level counts as missing."""
        codes = np.empty(matrix.shape[::-1], np.uint16 if self.sizes.max() < 2**16 else np.uint32)
        for start in range(0, len(matrix), _BLOCK):
            rows = slice(start, start + _BLOCK)
            for j, column in enumerate(np.ascontiguousarray(matrix[rows].T)):
                if (cuts := self.cuts[j]) is None:
                    codes[j, rows] = np.where(column >= 0, column, self.if_missing[j])
                else:
                    found = np.empty(len(column), np.uint32)  # the search is quickest in 32 bits
                    code_numbers(read_only(column), cuts.copy(), found)
                    found[np.isnan(column)] = self.if_missing[j]
                    codes[j, rows] = found
        return codes

    def for_trees(self, codes: Array) -> Floats:
        """Return the codes as LightGBM takes them."""
        matrix = codes.astype(np.float32)
        for j in np.flatnonzero(self.if_missing == self.sizes):
            matrix[j, codes[j] == self.sizes[j]] = np.nan
        return matrix.T

    def look_up(self, tables: Floats, codes: Array) -> list[Floats]:
        """For each table, sum each row's entries for its codes."""
        totals = list(np.zeros((len(tables), codes.shape[1])))
        for table, own in zip(tables, totals, strict=True):
            if table.any():
                _add_entries(read_only(table), self.starts, codes, own)
        return totals

    def tally(self, values: Floats, codes: Array) -> Floats:
        """Return the table of the sums of `values` over the rows with each code."""
        table = np.zeros(self.starts[-1])
        _add_values(values, self.starts, codes, table)
        return table


def learn_binning(matrix: Floats, n_levels: Ints) -> tuple[Binning, list[Floats | None]]:
    """Return the binning, and for each numeric column a typical value of each bin."""
    sample, has_gaps = matrix[:: 1 + len(matrix) // _SAMPLE], np.isnan(matrix.min(axis=0))
    cuts: list[Floats | None] = [None] * len(n_levels)
    values, sizes, typical = cuts.copy(), np.maximum(n_levels, 1), np.zeros(len(cuts), np.intp)
    for j, column in enumerate(sample.T):
        if n_levels[j]:
            typical[j] = np.bincount(column[column >= 0].astype(np.intp), minlength=1).argmax()
            continue
        if not len(present := column[~np.isnan(column)]):
            present = np.zeros(1)
        lowest, highest = find_ranges(present, _MOST_BINS)
        if len(lowest) < _MOST_BINS and len(sample) < len(
            matrix
        ):  # the sample may miss rare values
            lowest, highest = _ranges_of_all_rows(matrix[:, j], present)
        # Halfway, unless round-off makes that the next value itself
        halfway = highest[:-1] / 2 + lowest[1:] / 2
        cuts[j] = own = np.where(halfway < lowest[1:], halfway, highest[:-1])
        sizes[j], typical[j] = len(lowest), own.searchsorted(np.median(present))
        # The end of a bin that is nearer the middle is no outlier.
        values[j] = np.where(np.arange(sizes[j]) < typical[j], highest, lowest) - lowest[typical[j]]
    return Binning(cuts, sizes, np.where(has_gaps, sizes, typical)), values


def _ranges_of_all_rows(column: Floats, sample: Floats) -> tuple[Floats, Floats]:
    return find_ranges(sample if np.isnan(column).all() else column, _MOST_BINS)


@kernel
def _add_entries(table: Floats, starts: Ints, codes: Array, totals: Floats) -> None:
    for j in range(len(codes)):
        entries = table[starts[j] :]
        for row in range(len(totals)):
            totals[row] += entries[codes[j, row]]


@kernel
def _add_values(values: Floats, starts: Ints, codes: Array, table: Floats) -> None:
    for j in range(len(codes)):
        entries = table[starts[j] :]
        for row in range(len(values)):
            entries[codes[j, row]] += values[row]
