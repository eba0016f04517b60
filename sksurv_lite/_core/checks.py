"""Checks on parameters and sizes, and the wording that errors and warnings share."""

import sys
import warnings
from collections.abc import Collection, Iterable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from itertools import islice
from numbers import Integral, Real
from typing import Any

import numpy as np

from sksurv_lite._core.typing import Bools

# The most float64 values (4 GB) in an array that the caller did not supply.
MAX_VALUES = 500_000_000

_ALREADY_SAID: ContextVar[set[str] | None] = ContextVar("already_said", default=None)


@contextmanager
def each_warning_once() -> Iterator[None]:
    """Keep the members of an ensemble, which read the same X, from repeating each other."""
    said = _ALREADY_SAID.get()
    token = _ALREADY_SAID.set(set() if said is None else said)
    try:
        yield
    finally:
        _ALREADY_SAID.reset(token)


def warn(message: str, category: type[Warning] = UserWarning) -> None:
    """Warn at the line of the caller's own code, however deep in this package we are."""
    if (said := _ALREADY_SAID.get()) is not None:
        if message in said:
            return
        said.add(message)
    frame, level = sys._getframe(), 1
    while frame.f_back and frame.f_globals.get("__name__", "").startswith("sksurv_lite."):
        frame, level = frame.f_back, level + 1
    warnings.warn(message, category, stacklevel=level)


def listing(values: Iterable[Any], most: int = 6) -> str:
    """Quote the first few values for a message."""
    first = [v.item() if isinstance(v, np.generic) else v for v in islice(values, most + 1)]
    return ", ".join(map(repr, first[:most])) + (", ..." if len(first) > most else "")


def refuse_rows(bad: Bools, problem: str, remedy: str) -> None:
    """Raise a ValueError that names the marked rows, if there are any."""
    if bad.any():
        rows = np.flatnonzero(bad)
        raise ValueError(f"{problem} in {len(rows)} row(s), at position {listing(rows)}. {remedy}")


def check_size(n_rows: int, n_columns: int, what: str, remedy: str) -> None:
    """Refuse an array that is too large for memory, before it is allocated."""
    if n_rows * n_columns > MAX_VALUES:
        raise ValueError(
            f"{what} would hold {n_rows:,} x {n_columns:,} values "
            f"({n_rows * n_columns * 8e-9:,.1f} GB of memory), above the limit of "
            f"{MAX_VALUES:,}. {remedy}"
        )


def check_option(name: str, value: Any, options: Collection[Any]) -> None:
    """Refuse a parameter that is not one of `options`."""
    if not (value is None or np.isscalar(value)) or value not in options:
        raise ValueError(f"{name} must be one of {listing(options, len(options))}; got {value!r}.")


def check_number(
    name: str,
    value: Any,
    low: float = 0,
    high: float = np.inf,
    *,
    integer: bool = False,
    strict: bool = False,
) -> None:
    """Refuse a parameter that is not a finite number from `low` to `high` (between, if strict)."""
    number: Any = value if isinstance(value, Integral if integer else Real) else np.nan
    if not (np.isfinite(number) and (low < number < high if strict else low <= number <= high)):
        opening, closing = "(" if strict else "[", ")" if strict or high == np.inf else "]"
        raise ValueError(
            f"{name} must be {'an integer' if integer else 'a number'} in "
            f"{opening}{low}, {high}{closing}; got {value!r}."
        )
