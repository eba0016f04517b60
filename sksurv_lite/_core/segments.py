"""Arrays that hold one group after another. Group g runs from bounds[g] up to bounds[g + 1]."""

import numpy as np

from sksurv_lite._core.jit import kernel
from sksurv_lite._core.typing import Array, Floats, Ints

# Searches at a time
_BATCH = 512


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


def places_among(rows: Ints, n_rows: int) -> Ints:
    """Return where each of all the rows stands among the distinct `rows`, or -1."""
    place = np.full(n_rows, -1)
    place[rows] = np.arange(len(rows))
    return place


def places_by_code(codes: Ints, starts: Ints) -> Ints:
    """Return each row's place in the order of `sort_by_code`.

    With few codes, moving values to or from these places goes through memory only once.
    """
    places = np.empty(len(codes), np.intp)
    _fill_places(codes, starts.copy(), places)
    return places


def last_at_most(values: Floats, bounds: Ints, groups: Ints, targets: Floats) -> Ints:
    """Return, for each target of each row, the last of its group's values that is not above it."""
    found = np.empty(targets.shape, np.intp)
    if found.size:
        _search(values, bounds, groups, targets.shape[1], targets.ravel(), found.ravel())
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
def _fill_places(codes: Ints, cursor: Ints, places: Ints) -> None:
    for row in range(len(codes)):
        places[row] = cursor[codes[row]]
        cursor[codes[row]] += 1


@kernel
def _search(
    values: Floats, bounds: Ints, groups: Ints, width: int, targets: Floats, found: Ints
) -> None:
    """Take each step for a batch of the flattened targets, so that no look-up waits for another."""
    last, n_rows = np.empty(_BATCH + width, np.intp), _BATCH // width + 1
    for start in range(0, len(groups), n_rows):
        own, wanted, size, longest = found[start * width :], targets[start * width :], 0, 0
        for row in range(start, min(start + n_rows, len(groups))):
            low, high = bounds[groups[row]], bounds[groups[row] + 1] - 1
            for k in range(size, size + width):
                own[k], last[k] = low, high
            size, longest = size + width, max(longest, high - low)
        while longest:
            step = (longest + 1) >> 1
            for k in range(size):
                probe = min(own[k] + step, last[k])
                own[k] += (probe - own[k]) * (values[np.uint64(probe)] <= wanted[k])
            longest -= step
