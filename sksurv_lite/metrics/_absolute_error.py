"""The error of predicted times, in the units of time."""

from typing import Any

import numpy as np

from sksurv_lite._core.checks import check_number, refuse_rows
from sksurv_lite._core.typing import Floats
from sksurv_lite._data.outcome import Outcome
from sksurv_lite.metrics._inputs import counted_rows, read_column, read_from_start, relative_weights
from sksurv_lite.metrics._status import status_at

_NAME = "The mean absolute error"


def mean_absolute_error(
    y_true: Any,
    time_pred: Any,
    *,
    horizon: float | None = None,
    y_train: Any = None,
    sample_weight: Any = None,
) -> float:
    """Return the mean distance between predicted and true times.

    Without `horizon`, it is the mean over the rows whose event was seen, divided by their number.
    That ignores whoever stayed, so it rewards predicting too early: do not choose a model by it.
    With `horizon`, it is the mean of `abs(min(T, horizon) - min(time_pred, horizon))` over all
    rows, weighted for censoring, and the true median minimises it.

    Parameters
    ----------
    y_true : structured array of shape (n_samples,)
        The target. Entry times are refused.
    time_pred : array-like of shape (n_samples,)
        The predicted times, as from `predict_time`. With `horizon` they may be inf.
    horizon : float, optional
        The time at which both the truth and the prediction are capped.
    y_train : structured array, optional
        With `horizon`, the target from which to estimate censoring. The default is `y_true`.
    sample_weight : array-like of shape (n_samples,), optional
        The weight of each row of `y_true`.

    Returns
    -------
    float
    """
    truth = read_from_start(y_true, sample_weight, _NAME)
    predicted = read_column(time_pred, "time_pred", truth)
    if horizon is None:
        if y_train is not None:
            raise ValueError("y_train serves the error weighted for censoring: give a horizon too.")
        return _among_events(truth, predicted)
    check_number("horizon", horizon)
    train = None if y_train is None else read_from_start(y_train, None, _NAME)
    predicted = np.minimum(predicted, horizon)
    _refuse_infinite(predicted, truth.weight, "Give finite times.")
    truth, predicted = counted_rows(truth, predicted)
    status = status_at(truth, np.array([horizon], np.float64), train)
    survived = status.position >= status.threshold
    weight = np.where(survived, status.weight * status.survivor_factor, status.event_weight)
    return float(weight @ np.abs(np.where(survived, horizon, truth.time) - predicted))


def _among_events(truth: Outcome, predicted: Floats) -> float:
    weight = relative_weights(truth)[0].weight * truth.event
    if not weight.any():
        raise ValueError("y_true has no events, so no true time is known. Give a horizon.")
    _refuse_infinite(predicted, weight, "Give a horizon, or predict with tail='exponential'.")
    seen = np.flatnonzero(weight)
    return float(np.average(np.abs(truth.time[seen] - predicted[seen]), weights=weight[seen]))


def _refuse_infinite(predicted: Floats, weight: Floats, remedy: str) -> None:
    refuse_rows(np.isinf(predicted) & (weight > 0), "time_pred is infinite", remedy)
