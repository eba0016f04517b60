"""Read a metric's predictions and times."""

from typing import Any

import numpy as np
from sklearn.utils import check_array

from sksurv_lite._core.checks import refuse_rows
from sksurv_lite._core.jit import kernel, read_only
from sksurv_lite._core.typing import Bools, Floats
from sksurv_lite._data.columns import as_floats, as_numbers, unmasked
from sksurv_lite._data.outcome import Outcome
from sksurv_lite._data.target import check_target
from sksurv_lite._data.times import check_times
from sksurv_lite.metrics._cohort import Cohort


def read_column(values: Any, name: str, cohort: Cohort) -> Floats:
    """Read one prediction for each row, and return those of the cohort."""
    return cohort.select(read_matrix(values, name, cohort, 1)[:, 0])


def read_matrix(values: Any, name: str, cohort: Cohort, n_times: int) -> Floats:
    """Read one prediction for each row and time. The result may be the caller's own memory."""
    matrix = _as_matrix(values, name, cohort, n_times)
    if np.isnan(matrix.min()):
        _refuse_missing(matrix, name, cohort)
    return matrix


def read_survival(values: Any, cohort: Cohort, n_times: int) -> Floats:
    """Read a matrix as `read_matrix` does, and refuse a value outside [0, 1] that counts."""
    matrix = np.ascontiguousarray(_as_matrix(values, "survival", cohort, n_times))
    if (bad := _outside(matrix, cohort, 0.0, 1.0)).any():
        _refuse_missing(matrix, "survival", cohort)
        refuse_rows(
            bad,
            "survival is outside [0, 1]",
            "Give probabilities, as from predict_survival_function, rather than risk scores.",
        )
    return matrix


def read_survival_at(values: Any, cohort: Cohort) -> Floats:
    """Read one probability for each row, and return those of the cohort."""
    return cohort.select(read_survival(values, cohort, 1)[:, 0])


def read_times(times: Any, name: str = "times") -> Floats:
    """Read the times at which to judge."""
    values = check_times(times, name)
    if len(values) == 0:
        raise ValueError(f"{name} is empty. Give at least one time.")
    refuse_rows(np.isinf(values), f"{name} is infinite", "Give times within follow-up.")
    return values


def read_time(time: Any) -> Floats:
    """Read one horizon, as an array of one time."""
    if len(times := read_times(time, "time")) > 1:
        raise ValueError(f"time must be one horizon; got {len(times)}.")
    return times


def read_shares(values: Any, name: str) -> Floats:
    """Read one number from 0 to 1, or several."""
    shares = as_numbers(values if np.ndim(values) else [values], name)
    if len(shares) == 0:
        raise ValueError(f"{name} is empty. Give at least one value.")
    refuse_rows(~((shares >= 0) & (shares <= 1)), f"{name} is outside [0, 1]", "Give fractions.")
    return shares


def read_train(y_train: Any) -> Outcome | None:
    """Read the optional target from which to estimate censoring."""
    return None if y_train is None else check_target(y_train)


def _as_matrix(values: Any, name: str, cohort: Cohort, n_times: int) -> Floats:
    values = unmasked(values)
    if type(values) is np.ndarray and values.ndim in (1, 2) and values.dtype.kind in "biuf":
        matrix = values.astype(np.float64, copy=False)
    elif np.ndim(values) == 1:
        matrix = as_floats(values, name)
    else:
        matrix = check_array(values, dtype=np.float64, ensure_all_finite=False, input_name=name)
    matrix = matrix[:, None] if matrix.ndim == 1 else matrix
    if len(matrix) != cohort.n_rows:
        raise ValueError(
            f"The lengths differ: {name} has {len(matrix)} rows but y_true has {cohort.n_rows}. "
            "Give one prediction for each row."
        )
    if matrix.shape[1] != n_times:
        raise ValueError(
            f"{name} has {matrix.shape[1]} column(s) but there are {n_times} times. Give one "
            "column for each time."
        )
    return matrix


def _refuse_missing(matrix: Floats, name: str, cohort: Cohort) -> None:
    refuse_rows(
        _outside(matrix, cohort, -np.inf, np.inf),
        f"{name} is missing (NaN)",
        "If that is past the end of a curve's follow-up, predict with tail='flat'.",
    )


def _outside(matrix: Floats, cohort: Cohort, low: float, high: float) -> Bools:
    """Mark the rows of the cohort that hold NaN or a value out of range."""
    return cohort.spread(
        ~cohort.select(_within(read_only(np.ascontiguousarray(matrix)), low, high))
    )


@kernel
def _within(matrix: Floats, low: float, high: float) -> Bools:
    within = np.empty(len(matrix), np.bool_)
    for row in range(len(matrix)):
        count = 0
        for k in range(matrix.shape[1]):
            count += (matrix[row, k] >= low) & (matrix[row, k] <= high)
        within[row] = count == matrix.shape[1]
    return within
