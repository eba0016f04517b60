"""Number a node's codes afresh from 0, where a feature has far more codes than the node has rows.

Its bins then lie together, so a search costs what the node's size warrants, and not the table's.
"""

from typing import NamedTuple

import numpy as np

from sksurv_lite._core.typing import Ints
from sksurv_lite.forest._compile import inner_kernel

_FEWEST_DIGIT_BITS, _MOST_DIGIT_BITS = 5, 11

# Looking at every bin costs less than sorting the occupied ones, up to this many bins a record.
_BINS_WORTH_A_SORT = 4
_FEW_CODES = 256  # and so few are never worth it


class Renumbering(NamedTuple):
    """Room to sort the codes of a node."""

    originals: Ints  # the code that each new one stands for
    items: Ints  # two rows, of a code in the high 32 bits and its record in the low
    starts: Ints  # of each digit


def make_renumbering(n_codes: int, n_records: int) -> Renumbering | None:
    """Return room to renumber, if any node may need it. Without it, none of this is compiled."""
    if n_codes <= _FEW_CODES:
        return None
    return Renumbering(
        originals=np.empty(n_codes, np.uint32),
        items=np.empty((2, n_records), np.int64),
        starts=np.empty(2**_MOST_DIGIT_BITS, np.uint32),
    )


@inner_kernel
def is_sparse(n_codes: int, n_records: int) -> bool:
    """Tell if renumbering pays."""
    return n_codes > max(_FEW_CODES, _BINS_WORTH_A_SORT * n_records)


@inner_kernel
def renumber(codes: Ints, missing: int, room: Renumbering) -> int:
    """Replace the codes by their ranks, and return the new code for missing: still the last."""
    items, spare = room.items[0, : len(codes)], room.items[1, : len(codes)]
    for i in range(len(codes)):
        items[i] = np.int64(codes[i]) << 32 | i
    n_bits, shift = _FEWEST_DIGIT_BITS, 0
    while n_bits < _MOST_DIGIT_BITS and 1 << n_bits < len(codes):
        n_bits += 1
    while missing >> shift:
        _sort_by_digit(items, 32 + shift, room.starts[: 1 << n_bits], spare)
        items, spare, shift = spare, items, shift + n_bits
    rank = previous = -1
    for item in items:
        rank, previous = rank + (item >> 32 != previous), item >> 32
        codes[np.uint32(item)], room.originals[np.uint64(rank)] = rank, previous
    rank += previous != missing
    room.originals[rank] = missing
    return rank


@inner_kernel
def restore(codes: Ints, originals: Ints) -> None:
    """Turn new codes back into the feature's own."""
    for i in range(len(codes)):
        codes[i] = originals[codes[i]]


@inner_kernel
def _sort_by_digit(items: Ints, shift: int, starts: Ints, ordered: Ints) -> None:
    mask, total = len(starts) - 1, 0
    for digit in range(len(starts)):
        starts[digit] = 0
    for item in items:
        starts[np.uint64(item >> shift & mask)] += 1
    for digit in range(len(starts)):
        starts[digit], total = total, total + starts[digit]
    for item in items:
        own = np.uint64(item >> shift & mask)
        ordered[starts[own]] = item
        starts[own] += 1
