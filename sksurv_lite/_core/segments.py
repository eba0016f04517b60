"""Arrays that hold one group after another. Group g runs from bounds[g] up to bounds[g + 1]."""

import numpy as np

from sksurv_lite._core.jit import kernel
from sksurv_lite._core.typing import Array, Floats, Ints


def count_before(counts: Array) -> Ints:
    """Return the running total of `counts` before each position, and after the last."""
    totals = np.zeros(len(counts) + 1, np.intp)
    np.add.accumulate(counts, dtype=np.intp, out=totals[1:])
    return totals


def cumsum_within(values: Floats, bounds: Ints, reverse: bool) -> Floats:
    """Return running sums that start afresh in each group."""
    sums = np.empty(len(values))
    _fill_sums(values, bounds, reverse, sums)
    return sums


def sort_by_code(codes: Ints, starts: Ints) -> Ints:
    """Return the stable order of `codes`, given where each code starts in it."""
    order = np.empty(len(codes), np.intp)
    _fill_order(codes, starts.copy(), order)
    return order


def group_rows(codes: Ints, n_codes: int) -> tuple[Ints, Ints]:
    """Return the rows in order of their code, in linear time, and where each code starts."""
    starts = count_before(np.bincount(codes, minlength=n_codes))
    return sort_by_code(codes, starts), starts


def last_at_most(values: Floats, bounds: Ints, groups: Ints, targets: Floats) -> Ints:
    """Return, for each target of each row, the last of its group's values that is not above it."""
    found = np.empty(targets.shape, np.intp)
    _search(values, bounds, groups, targets, found)
    return found


@kernel
def _fill_sums(values: Floats, bounds: Ints, reverse: bool, sums: Floats) -> None:
    for group in range(len(bounds) - 1):
        total = 0.0
        for step in range(bounds[group + 1] - bounds[group]):
            k = bounds[group + 1] - 1 - step if reverse else bounds[group] + step
            total += values[k]
            sums[k] = total


@kernel
def _fill_order(codes: Ints, cursor: Ints, order: Ints) -> None:
    for row in range(len(codes)):
        order[cursor[codes[row]]] = row
        cursor[codes[row]] += 1


@kernel
def _search(values: Floats, bounds: Ints, groups: Ints, targets: Floats, found: Ints) -> None:
    for row in range(targets.shape[0]):
        for column in range(targets.shape[1]):
            low = bounds[groups[row]]
            length = bounds[groups[row] + 1] - low
            while length > 1:
                half = length >> 1
                low += half * (values[low + half] <= targets[row, column])
                length -= half
            found[row, column] = low
