"""Sorting and ranking, which is most of the work of a small model."""

from typing import Any

import numpy as np
import pandas as pd

from sksurv_lite._core.jit import kernel, read_only
from sksurv_lite._core.typing import Array, Bools, Floats, Ints

# With fewer values than this, NumPy's own argsort is the quickest way.
_FEW = 1000
# The hash table has at most 2 ** this many places, so that it stays in cache.
_TABLE_BITS = 17


def rank_values(values: Array, tolerance: float = 0.0) -> tuple[Array, Ints]:
    """Return the sorted distinct values, which hold no NaN, and each value's place among them.

    Non-negative neighbours within the relative `tolerance` count as the smallest of them.
    """
    codes = None
    if len(values) >= _FEW:
        if values.dtype.kind == "i" and values.min() >= 0 and values.max() < 8 * len(values):
            return _rank_small_integers(values)
        if values.itemsize == 8:
            codes, values = _merge_repeats(values)
    order, ordered = sort_with_order(values)
    is_new = starts_of_runs(ordered, tolerance)
    rank = np.empty(len(order), np.intp)
    _spread_ranks(order, is_new, rank)
    if codes is not None:
        _recode(codes, rank)
    return ordered if is_new.all() else ordered.compress(is_new), rank if codes is None else codes


def factorize(column: Any) -> tuple[Ints, Any]:
    """Return each label's code, -1 if it is missing, and the sorted distinct labels."""
    if isinstance(column, np.ndarray) and column.dtype.kind in "if" and not np.isnan(column).any():
        return rank_values(column)[::-1]
    return pd.factorize(column, sort=True)


def sort_with_order(values: Array) -> tuple[Ints, Array]:
    """Return an order that sorts `values`, which hold no NaN, and the sorted values.

    NumPy sorts three times as fast as it argsorts, so each value carries its position through the
    sort in place of its last digits.
    """
    if len(values) < _FEW or not np.isfinite(values).all():
        order = np.argsort(values)
        return order, values[order]
    mask = (1 << len(values).bit_length()) - 1
    bits, order = values.astype(np.float64, copy=False).view(np.int64), np.arange(len(values))
    order ^= bits  # these three steps need no array besides
    order &= mask
    order ^= bits
    order.view(np.float64).sort()
    order &= mask
    ordered = values.take(order)
    # Values that differ only in those digits may be out of order, though they are seldom many.
    if is_ascending(ordered) or (ordered.dtype == np.float64 and _mend(order, ordered)):
        return order, ordered
    mended = np.argsort(ordered, kind="stable")
    return order[mended], ordered[mended]


def is_ascending(values: Floats) -> bool:
    """Say whether no value is below the one before it."""
    return bool((values[1:] >= values[:-1]).all())


def starts_of_runs(ordered: Array, tolerance: float) -> Bools:
    """Mark each sorted value that is beyond the relative `tolerance` of the one before it."""
    is_new = np.ones(len(ordered), bool)
    is_new[1:] = ordered[1:] > (ordered[:-1] * (1 + tolerance) if tolerance else ordered[:-1])
    return is_new


def _rank_small_integers(values: Ints) -> tuple[Ints, Ints]:
    places = values.astype(np.intp, copy=False)
    occurs = np.zeros(places.max() + 1, bool)
    occurs[places] = True
    distinct, rank = np.flatnonzero(occurs), np.empty(len(occurs), np.intp)
    rank[distinct] = np.arange(len(distinct))
    return distinct.astype(values.dtype), rank.take(places)


def _merge_repeats(values: Array) -> tuple[Ints | None, Array]:
    """Return codes and the distinct values if those are few, or else None and all the values."""
    bits = min(len(values).bit_length() - 1, _TABLE_BITS)
    codes, table = np.empty(len(values), np.intp), np.zeros(1 << bits, np.int32)
    distinct = np.empty(len(table) // 3, np.uint64)
    keys = read_only(np.ascontiguousarray(values).view(np.uint64))
    count = _hash_codes(keys, np.uint64(64 - bits), table, distinct, codes)
    return (codes, distinct[:count].view(values.dtype)) if count else (None, values)


@kernel
def _mend(order: Ints, ordered: Floats) -> bool:
    """Finish a sort by insertion, and say whether that took no more than a move a value."""
    moves_left = len(order)
    for start in range(1, len(order)):
        k = start
        while k > 0 and ordered[k] < ordered[k - 1]:
            ordered[k - 1], ordered[k] = ordered[k], ordered[k - 1]
            order[k - 1], order[k] = order[k], order[k - 1]
            k, moves_left = k - 1, moves_left - 1
        if moves_left < 0:
            return False
    return True


@kernel
def _spread_ranks(order: Ints, is_new: Bools, rank: Ints) -> None:
    place = -1
    for k in range(len(order)):
        place += is_new[k]
        rank[order[k]] = place


@kernel
def _recode(codes: Ints, new_codes: Ints) -> None:
    for row in range(len(codes)):
        codes[row] = new_codes[np.uint64(codes[row])]


@kernel
def _hash_codes(keys: Array, shift: Any, table: Array, distinct: Array, codes: Ints) -> int:
    """Number the keys as they appear, and return how many differ: 0 if `distinct` overflows."""
    count, last = 0, np.uint64(len(table) - 1)
    for row in range(len(keys)):
        key = keys[row]
        place = ((key ^ (key >> np.uint64(32))) * np.uint64(0x9E3779B97F4A7C15)) >> shift
        while table[place] and distinct[table[place] - 1] != key:
            place = (place + np.uint64(1)) & last
        if not table[place]:
            if count == len(distinct):
                return 0
            distinct[count] = key
            count += 1
            table[place] = count
        codes[row] = table[place] - 1
    return count
