"""When two times are the same but for round-off, as 0.1 + 0.2 and 0.3 are."""

from typing import Any

import numpy as np

from sksurv_lite._core.ranking import rank_values, starts_of_runs
from sksurv_lite._core.typing import Floats, Ints

# Relative to the size of the times
_TOLERANCE = 1e-12


def just_after(times: Any) -> Any:
    """Return the latest time that still ties with each of `times`."""
    return times * (1 + _TOLERANCE)


def just_before(times: Any) -> Any:
    """Return the earliest time that still ties with each of `times`."""
    return times * (1 - _TOLERANCE)


def count_until(ascending: Floats, times: Any) -> Ints:
    """Count the entries that are before each time or tie with it."""
    return np.searchsorted(ascending, just_after(times), side="right")


def count_earlier(ascending: Floats, times: Any) -> Ints:
    """Count the entries that are before each time and do not tie with it."""
    return np.searchsorted(ascending, just_before(times))


def rank_times(times: Floats) -> tuple[Floats, Ints]:
    """Return the sorted distinct times, and each time's place among them."""
    return rank_values(times, _TOLERANCE)


def distinct_times(times: Floats) -> Floats:
    """Return the sorted distinct times."""
    ordered = np.sort(times)
    return ordered[starts_of_runs(ordered, _TOLERANCE)]
