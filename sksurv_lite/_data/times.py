"""The times at which a caller wants answers."""

from typing import Any

import numpy as np

from sksurv_lite._core.checks import refuse_rows
from sksurv_lite._core.typing import Floats
from sksurv_lite._data.columns import as_numbers


def check_times(times: Any, name: str = "times") -> Floats:
    """Read one time or several, each at least 0."""
    values = as_numbers(times if np.ndim(times) else np.reshape(times, 1), name)
    refuse_rows(~(values >= 0), f"{name} is negative or missing (NaN)", "Times count from 0.")
    return values


def time_for_each_row(values: Any, name: str, n_rows: int, rows_of: str = "X") -> Floats | None:
    """Read one time for all rows, or one for each."""
    if values is None:
        return None
    times = check_times(values, name)
    if np.ndim(values) == 0:
        return np.full(n_rows, times[0])
    if len(times) != n_rows:
        raise ValueError(
            f"{name} has {len(times)} values but {rows_of} has {n_rows} rows. Give one value, or "
            "one a row."
        )
    return times


def read_given(given: Any, n_rows: int, rows_of: str = "X") -> Floats | None:
    """Read the time already survived, by all rows or by each."""
    if (times := time_for_each_row(given, "given", n_rows, rows_of)) is not None:
        refuse_rows(np.isinf(times), "given is infinite", "Give the time survived so far.")
    return times
