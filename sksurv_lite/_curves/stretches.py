"""What a model with step curves supplies: what happens in a stretch of its follow-up."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from typing import Self

import numpy as np

from sksurv_lite._core.ties import just_after
from sksurv_lite._core.typing import Floats, Ints

FOREVER = np.full((1, 1), np.inf)


class Stretches(ABC):
    """Right-continuous steps, which these methods take as flat after each row's `end`.

    A stretch is (start, stop]. `start` has shape (n_rows,), and is -inf for "before any event".
    In a table, `stop` has shape (1, m) or (n_rows, m), and each row of it ascends from `start`.
    Both already allow for round-off.
    """

    n_rows: int
    begin: float  # of follow-up
    end: Floats  # of each row's follow-up

    @abstractmethod
    def take(self, rows: Ints) -> Self:
        """Return the curves of some ascending rows."""

    @abstractmethod
    def hazard_between(self, start: Floats, stop: Floats) -> Floats:
        """Return the table of H(stop) - H(start)."""

    def survival_between(self, start: Floats, stop: Floats) -> Floats:
        """Return the table of S(stop) / S(start); NaN where S(start) is 0."""
        return np.exp(-self.hazard_between(start, stop))

    def incidence_between(self, cause: int, start: Floats, stop: Floats) -> Floats:
        """Return the table of (F(stop) - F(start)) / S(start), where F is a cause's incidence."""
        raise NotImplementedError

    @abstractmethod
    def area_between(self, start: Floats, stop: Floats, discount: float) -> Floats:
        """Integrate S(t) / S(start) exp(-discount (t - a)) from a = max(start, 0) to `stop`.

        `stop` has one value a row, and none is after `end`. The area is 0 where it is not after a.
        """

    @abstractmethod
    def first_time_below(self, start: Floats, levels: Floats) -> Floats:
        """Return when S / S(start) first falls below each level, or inf.

        `levels` has shape (n_rows, m), and each row of it descends.
        """

    def log_drop_between(self, start: Floats, stop: Floats) -> Floats:
        """Return the table of -log(S(stop) / S(start))."""
        with np.errstate(divide="ignore"):
            return -np.log(self.survival_between(start, stop))


def while_followed(parts: Sequence[Stretches], start: Floats, stop: Floats) -> Floats:
    """Limit a table of stops, to hold all the curves still once the follow-up of any has ended."""
    if all(np.array_equal(part.end, parts[0].end) for part in parts[1:]):
        return stop
    end = np.min([part.end for part in parts], axis=0)
    return np.minimum(stop, np.maximum(just_after(end), start)[:, None])
