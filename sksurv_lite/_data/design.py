"""The terms of a regression, and the centred and scaled matrix that its solver works on."""

from collections.abc import Callable, Iterator
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
from scipy import sparse

from sksurv_lite._core.checks import check_size
from sksurv_lite._core.jit import kernel, read_only
from sksurv_lite._core.ranking import is_ascending
from sksurv_lite._core.row_sums import centred_times, moments, narrow_gram
from sksurv_lite._core.segments import places_among
from sksurv_lite._core.state import stored
from sksurv_lite._core.typing import Array, Floats, Ints
from sksurv_lite._data.columns import take_rows
from sksurv_lite._data.features import UNSEEN

NUMERIC = -1
# Rows at a time: small enough to stay in cache between being written and being multiplied.
BLOCK = 2048
# A design with more values than this (200 MB) is not kept beside X.
_LARGEST_COPY = 25_000_000
# From this many terms for each column of X, products are quicker by level than by term.
_MANY_LEVELS = 20
# Up to this many terms, BLAS spends longer on copying the rows than on multiplying them.
_FEW_TERMS = 8


@stored
class Terms(NamedTuple):
    """One entry for each coefficient: a numeric column, or one level of a categorical."""

    column: Ints
    level: Ints  # NUMERIC, or the level's code
    mean: Floats
    inverse_sd: Floats  # 0 for a constant

    def names(self, schema: Any) -> Array:
        """Return `column` or `column[level]` for each term."""
        levels: list[Any] = schema.levels
        names = np.array(schema.names, object)[self.column]
        for term in np.flatnonzero(self.level != NUMERIC):
            names[term] += f"[{levels[self.column[term]][self.level[term]]}]"
        return names

    def take(self, chosen: Array | slice) -> Terms:
        """Select terms by position or by mask."""
        return Terms._make(part[chosen] for part in self)

    def design(self, matrix: Floats, rows: Ints) -> Floats:
        """Return the standardised terms of distinct `rows`. An unseen level is the average."""
        check_size(len(rows), len(self.column), "The coded X", "Use fewer columns or levels.")
        design = np.empty((len(rows), len(self.column)))
        if 4 * len(rows) < len(matrix):
            matrix, place = take_rows(matrix, rows), np.arange(len(rows))
        else:  # writing rows out of order is several times quicker than reading them so
            place = places_among(rows, len(matrix))
        matrix, (column, level, *scale) = read_only(matrix), map(read_only, self)
        is_as_given = len(column) == matrix.shape[1] and (level == NUMERIC).all()
        if is_as_given and matrix.flags.c_contiguous and is_ascending(column):
            _standardise_numbers(matrix, place, design, *scale)
        else:
            _standardise(matrix, place, design, column, level, *scale)
        return design

    def linear_predictor(self, matrix: Floats, coef: Floats) -> Floats:
        """Return the centred terms times `coef`, without coding them. NaN marks a bad row."""
        numeric = self.level == NUMERIC
        mean, slope = np.zeros((2, matrix.shape[1]))
        mean[self.column[numeric]], slope[self.column[numeric]] = self.mean[numeric], coef[numeric]
        result = centred_times(matrix, mean, slope)
        if numeric.all() or np.isnan(result).any():
            return result
        for j in np.unique(self.column[~numeric]):
            own = self.column == j
            effect = np.zeros(self.level[own][-1] + 2)
            effect[self.level[own]] = coef[own]
            effect -= self.mean[own] @ coef[own]
            effect[UNSEEN] = 0
            result += effect[matrix[:, j].astype(np.intp)]
        return result


def learn_terms(matrix: Floats, n_levels: Ints, weight: Floats, every_level: bool) -> Terms:
    """List the terms, with their weighted means and standard deviations."""
    first = 0 if every_level else 1
    # A categorical with one level keeps one constant term, so that it is warned about by name.
    counts = np.maximum(n_levels - first, 1)
    column = np.arange(len(n_levels)).repeat(counts)
    share = weight / weight.sum()
    # Sums about a value from the data keep the digits in which huge numbers differ.
    shift, square = moments(read_only(matrix), matrix[0].copy(), share)
    mean, variance = (matrix[0] + shift)[column], (square - shift**2)[column]
    level = np.full(len(column), NUMERIC)
    for j in np.flatnonzero(n_levels):
        own = column == j
        level[own] = np.arange(n_levels[j] - counts[j], n_levels[j])
        shares = np.bincount(matrix[:, j].astype(np.intp), share, n_levels[j])
        mean[own] = (shares / shares.sum())[level[own]]
        variance[own] = mean[own] * (1 - mean[own])
    sd = np.sqrt(np.maximum(variance, 0))
    # Round-off is no variation, but a difference of 1 between huge integers is.
    varies = sd > np.minimum(1e-15 * np.abs(mean), 1e-6)
    return Terms(column, level, mean, np.divide(1, sd, out=np.zeros(len(sd)), where=varies))


class LazyDesign:
    """Stands in for a design too large to copy, by coding the rows that are asked for."""

    __array_ufunc__ = None  # so that `vector @ design` comes to __rmatmul__

    def __init__(self, terms: Terms, matrix: Floats, rows: Ints) -> None:
        self.terms, self.matrix, self.rows = terms, matrix, rows
        self.shape = len(rows), len(terms.column)

    def __getitem__(self, block: slice) -> Floats:
        return self.terms.design(self.matrix, self.rows[block])

    def __matmul__(self, coef: Floats) -> Floats:
        result = np.empty(len(self.rows) + 1)
        result[self._place] = self.terms.linear_predictor(self.matrix, coef * self.terms.inverse_sd)
        return result[:-1]

    def __rmatmul__(self, values: Floats) -> Floats:
        in_place = values.take(self._place)
        in_place[self._left_out] = 0
        column, level, mean, inverse_sd = self.terms
        numeric = level == NUMERIC
        centre = np.zeros(self.matrix.shape[1])
        centre[column[numeric]] = mean[numeric]
        sums = moments(read_only(self.matrix), centre, in_place)[0, column]
        for j in np.unique(column[~numeric]):
            own = column == j
            by_level = np.bincount(self.matrix[:, j].astype(np.intp), in_place)
            sums[own] = by_level[level[own]] - mean[own] * by_level.sum()
        return sums * inverse_sd

    @cached_property
    def _place(self) -> Ints:
        """Where each row of X is among `rows`, or -1. X is far quicker to go through in order."""
        return places_among(self.rows, len(self.matrix))

    @cached_property
    def _left_out(self) -> Ints:
        return np.flatnonzero(self._place < 0)

    @property
    def is_mostly_levels(self) -> bool:
        """Whether the terms are mostly indicators of many levels, as of postcodes."""
        return self.shape[1] > _MANY_LEVELS * self.matrix.shape[1]

    def column_blocks(self) -> Iterator[tuple[slice, Floats]]:
        """Yield the design a few whole columns at a time."""
        width = max(_LARGEST_COPY // 10 // self.shape[0], 8)
        for start in range(0, self.shape[1], width):
            columns = slice(start, start + width)
            yield columns, self.terms.take(columns).design(self.matrix, self.rows)

    def sandwich(self, apply: Callable[[Floats], Floats]) -> Floats:
        """Return design' A design for the symmetric A that `apply` multiplies columns by.

        A row has one level of each column, so this costs rows x terms, not rows x terms².
        """
        column, level, mean, inverse_sd = self.terms
        values, is_level = self.matrix[self.rows], level != NUMERIC
        indicators = []
        for j in np.unique(column[is_level]):
            codes = values[:, j].astype(np.intp)
            by_level = sparse.csr_array((np.ones(len(codes)), (codes, np.arange(len(codes)))))
            indicators.append((column == j, by_level[level[column == j]]))
        numbers = values[:, column[~is_level]] - mean[~is_level]
        result = np.empty((self.shape[1], self.shape[1]))
        for columns, block in self.column_blocks():
            product = apply(block)
            result[~is_level, columns] = numbers.T @ product
            for own, by_level in indicators:
                result[own, columns] = by_level @ product - np.outer(mean[own], product.sum(axis=0))
        result *= inverse_sd[:, None]
        return (result + result.T) / 2


Design = Floats | LazyDesign


def make_design(terms: Terms, matrix: Floats, rows: Ints) -> Design:
    """Return the standardised terms of `rows`: an array, or a stand-in if that would be large."""
    lazy = LazyDesign(terms, matrix, rows)
    return lazy if lazy.shape[0] * lazy.shape[1] > _LARGEST_COPY else lazy[:]


def blocks(n_rows: int) -> Iterator[slice]:
    """Cut the rows into runs that fit in cache."""
    return (slice(start, min(start + BLOCK, n_rows)) for start in range(0, n_rows, BLOCK))


def weighted_gram(rows: Floats, weight: Floats) -> Floats:
    """Return rows' diag(weight) rows."""
    if rows.shape[1] <= _FEW_TERMS:
        return narrow_gram(read_only(rows), read_only(weight))
    scaled = np.empty(rows.shape)
    # A symmetric product takes half the work.
    return scaled.T @ (scaled if _scale_rows(rows, weight, scaled) else rows)


@kernel
def _scale_rows(rows: Floats, weight: Floats, scaled: Floats) -> bool:
    """Scale by the roots of the weights if they all have one, and say whether they did."""
    has_roots = True
    for i in range(len(weight)):
        has_roots &= weight[i] >= 0
    for i in range(rows.shape[0]):
        factor = np.sqrt(weight[i]) if has_roots else weight[i]
        for j in range(rows.shape[1]):
            scaled[i, j] = rows[i, j] * factor
    return has_roots


@kernel
def _standardise(
    matrix: Floats,
    place: Ints,
    design: Floats,
    column: Ints,
    level: Ints,
    mean: Floats,
    inverse_sd: Floats,
) -> None:
    for i in range(len(matrix)):
        row = np.uint64(place[i])  # unsigned needs no checks
        for term in range(len(column) if place[i] >= 0 else 0):
            value = matrix[i, np.uint64(column[term])]
            if level[term] != NUMERIC:
                value = mean[term] if value == UNSEEN else 1.0 * (value == level[term])
            design[row, term] = (value - mean[term]) * inverse_sd[term]


@kernel
def _standardise_numbers(
    matrix: Floats, place: Ints, design: Floats, mean: Floats, inverse_sd: Floats
) -> None:
    """Where each column is a term, whole rows go through vector instructions."""
    for i in range(len(matrix)):
        row = place[i]
        for j in range(len(mean) if row >= 0 else 0):
            design[row, j] = (matrix[i, j] - mean[j]) * inverse_sd[j]
