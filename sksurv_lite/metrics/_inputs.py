"""Read a metric's truth and predictions."""

from typing import Any

import numpy as np
from sklearn.utils import check_array

from sksurv_lite._core.checks import refuse_rows
from sksurv_lite._core.typing import Bools, Floats
from sksurv_lite._data.columns import as_numbers
from sksurv_lite._data.outcome import Outcome
from sksurv_lite._data.target import check_target
from sksurv_lite._data.times import check_times


def read_column(values: Any, name: str, truth: Outcome) -> Floats:
    """Read one prediction for each row."""
    column = as_numbers(values, name)
    _check_length(column, name, truth)
    refuse_missing(column, name, truth)
    return column


def read_matrix(values: Any, name: str, truth: Outcome, n_times: int) -> Floats:
    """Read one prediction for each row and time. The result may be the caller's own memory."""
    if np.ndim(values) == 1:
        matrix = as_numbers(values, name)[:, None]
    elif type(values) is np.ndarray and values.ndim == 2 and values.dtype.kind in "biuf":
        matrix = values.astype(np.float64, copy=False)
    else:
        matrix = check_array(values, dtype=np.float64, ensure_all_finite=False, input_name=name)
    _check_length(matrix, name, truth)
    if matrix.shape[1] != n_times:
        raise ValueError(
            f"{name} has {matrix.shape[1]} column(s) but there are {n_times} times. Give one "
            "column for each time."
        )
    return matrix


def refuse_missing(values: Floats, name: str, truth: Outcome) -> None:
    """Refuse NaN in a row that counts."""
    if np.isnan(values.min()):
        refuse_rows(
            _counted(np.isnan(values), truth),
            f"{name} is missing (NaN)",
            "If that is past the end of a curve's follow-up, predict with tail='flat'.",
        )


def refuse_non_probabilities(survival: Floats, truth: Outcome) -> None:
    """Refuse a value outside [0, 1] in a row that counts."""
    if not (survival.min() >= 0 and survival.max() <= 1):
        refuse_missing(survival, "survival", truth)
        refuse_rows(
            _counted((survival < 0) | (survival > 1), truth),
            "survival is outside [0, 1]",
            "Give probabilities, as from predict_survival_function, rather than risk scores.",
        )


def read_times(times: Any, name: str = "times") -> Floats:
    """Read the times at which to judge."""
    values = check_times(times, name)
    if len(values) == 0:
        raise ValueError(f"{name} is empty. Give at least one time.")
    refuse_rows(np.isinf(values), f"{name} is infinite", "Give times within follow-up.")
    return values


def read_from_start(y: Any, sample_weight: Any, metric: str) -> Outcome:
    """Read a target for a metric that needs every row to be watched from time 0."""
    outcome = check_target(y, sample_weight)
    if has_late_entries(outcome):
        raise ValueError(
            f"{metric} cannot handle entry times: it needs every row to be observed from time 0. "
            "Use concordance_index or concordance_index_ipcw, which respect them."
        )
    return outcome.replace(entry=None)


def has_late_entries(outcome: Outcome) -> bool:
    """Say whether a row that counts comes under observation after time 0."""
    return outcome.entry is not None and bool(outcome.entry.any(where=outcome.weight > 0))


def counted_rows(truth: Outcome, *predictions: Floats) -> tuple[Any, ...]:
    """Return the truth and the predictions without the rows of weight 0."""
    if truth.weight.all():
        return truth, *predictions
    used = truth.weight > 0
    return truth.take(used), *(values[used] for values in predictions)


def relative_weights(truth: Outcome) -> tuple[Outcome, float]:
    """Scale the weights to at most 1, so that no product overflows; return the divisor too."""
    scale = float(truth.weight.max())
    return truth if scale == 1 else truth.replace(weight=truth.weight / scale), scale


def _check_length(values: Floats, name: str, truth: Outcome) -> None:
    if len(values) != len(truth.time):
        raise ValueError(
            f"The lengths differ: {name} has {len(values)} rows but y_true has {len(truth.time)}. "
            "Give one prediction for each row."
        )


def _counted(bad: Bools, truth: Outcome) -> Bools:
    return bad.reshape(len(bad), -1).any(axis=1) & (truth.weight > 0)
