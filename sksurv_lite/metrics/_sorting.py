"""A quicker argsort of floats."""

import numpy as np

from sksurv_lite._core.typing import Floats, Ints

_SMALL = 2000


def sort_with_order(values: Floats) -> tuple[Ints, Floats]:
    """Return an order that sorts `values`, which hold no NaN, and the sorted values.

    NumPy sorts three times as fast as it argsorts, so each value carries its position through the
    sort in place of its last digits.
    """
    if len(values) < _SMALL or not np.isfinite([values.min(), values.max()]).all():
        order = np.argsort(values)
        return order, values[order]
    mask = (1 << len(values).bit_length()) - 1
    order = values.view(np.int64) & ~mask
    order |= np.arange(len(values))
    order.view(np.float64).sort()
    order &= mask
    ordered = values[order]
    if not is_ascending(ordered):  # some differ only in those digits; a merge sort mends that fast
        mended = np.argsort(ordered, kind="stable")
        return order[mended], ordered[mended]
    return order, ordered


def is_ascending(values: Floats) -> bool:
    """Say whether no value is below the one before it."""
    return bool((values[1:] >= values[:-1]).all())
