"""What a model must be able to say of the curves that it predicts."""

from abc import ABC, abstractmethod
from collections.abc import Iterator
from numbers import Real
from typing import Self

import numpy as np

from sksurv_lite._core.typing import Floats, Ints

# How a curve goes on after follow-up: unknown, "flat", "exponential", or a period to repeat.
type Tail = str | float | None

# Tables are worked out this many values at a time, which bounds the memory for the steps between.
_BLOCK_VALUES = 2**22


class Curves(ABC):
    """The predicted curves of a batch of rows.

    `times` ascend and count from `given`, which is None or has one value a row.
    """

    n_rows: int

    @abstractmethod
    def take(self, rows: Ints) -> Self:
        """Return the curves of some ascending rows."""

    @abstractmethod
    def survival(self, times: Floats, given: Floats | None, tail: Tail) -> Floats:
        """Return S, of shape (n_rows, len(times))."""

    @abstractmethod
    def cumulative_hazard(self, times: Floats, given: Floats | None, tail: Tail) -> Floats:
        """Return the hazard gathered, shaped like `survival`."""

    @abstractmethod
    def quantile(self, share: float, given: Floats | None, tail: Tail) -> Floats:
        """Return the time by which `share` has had the event."""

    @abstractmethod
    def mean(
        self, horizon: Floats | None, given: Floats | None, tail: Tail, discount: float
    ) -> Floats:
        """Return the integral of S(t) exp(-discount t) up to `horizon`."""

    def incidence(self, cause: int, times: Floats, given: Floats | None, tail: Tail) -> Floats:
        """Return the chance of the cause at this position in `causes_`, shaped like `survival`."""
        raise NotImplementedError


def check_tail(tail: Tail) -> None:
    """Refuse anything that is not a `Tail`."""
    is_period = isinstance(tail, Real) and not isinstance(tail, bool) and 0 < float(tail) < np.inf
    if not (
        is_period or tail is None or (isinstance(tail, str) and tail in ("flat", "exponential"))
    ):
        raise ValueError(
            f"tail must be one of None, 'flat', 'exponential' or a period above 0; got {tail!r}."
        )


def row_blocks(n_rows: int, n_columns: int) -> Iterator[Ints]:
    """Cut the rows of a table into runs of a bounded number of values."""
    size = max(_BLOCK_VALUES // max(n_columns, 1), 1)
    return (np.arange(start, min(start + size, n_rows)) for start in range(0, n_rows, size))


def discounted(length: Floats, rate: Floats | float) -> Floats:
    """Return the integral of exp(-rate t) from 0 to `length`."""
    with np.errstate(invalid="ignore", divide="ignore"):
        return np.where(rate == 0, length, -np.expm1(-rate * length) / rate)
