"""The error of predicted times, in the units of time."""

from typing import Any

import numpy as np

from sksurv_lite._core.checks import check_number, refuse_rows
from sksurv_lite._core.typing import Bools, Floats
from sksurv_lite.metrics._cohort import Cohort, read_cohort
from sksurv_lite.metrics._inputs import read_column, read_train
from sksurv_lite.metrics._status import Status, status_at


def mean_absolute_error(
    y_true: Any,
    time_pred: Any,
    *,
    horizon: float | None = None,
    given: Any = None,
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
        The target. With entry times it needs `given`.
    time_pred : array-like of shape (n_samples,)
        The predicted times, as from `predict_time`. With `horizon` they may be inf.
    horizon : float, optional
        The time at which both the truth and the prediction are capped.
    given : float or array-like of shape (n_samples,), optional
        As in `brier_score`. `time_pred` and `horizon` count from it.
    y_train : structured array, optional
        With `horizon`, the target from which to estimate censoring. The default is `y_true`.
    sample_weight : array-like of shape (n_samples,), optional
        The weight of each row of `y_true`.

    Returns
    -------
    float

    Examples
    --------
    >>> from sksurv_lite import make_target
    >>> y = make_target(time=[3, 7, 12, 12], event=[1, 1, 0, 0])
    >>> mean_absolute_error(y, [4, 4, 8, np.inf], horizon=12)
    2.0
    """
    cohort = read_cohort(y_true, sample_weight, given, None, time_pred=time_pred)
    predicted = read_column(time_pred, "time_pred", cohort)
    if horizon is None:
        if y_train is not None:
            raise ValueError("y_train serves the error weighted for censoring: give a horizon too.")
        return _among_events(cohort, predicted)
    check_number("horizon", horizon)
    _refuse_infinite(predicted == -np.inf, cohort, "Give finite times.")
    status = status_at(cohort, np.array([horizon], np.float64), read_train(y_train))
    return capped_error(predicted, horizon, status)


def capped_error(predicted: Floats, horizon: float, status: Status) -> float:
    """Return the error of the cohort's predictions, given its status at `horizon`."""
    known, cohort = status.at(0), status.cohort
    error = cohort.truth.time - cohort.origin
    if status.times[0] < horizon + cohort.origin:  # follow-up ends first, and its survivors last
        error[known.survived] = horizon
    error[cohort.truth.event & ~cohort.is_case] = horizon  # after another cause it never comes
    np.minimum(error, horizon, out=error)
    error -= np.minimum(predicted, horizon)
    return float(known.weight @ np.abs(error, out=error))


def _among_events(cohort: Cohort, predicted: Floats) -> float:
    truth = cohort.truth
    if not truth.event.any():
        raise ValueError("y_true has no events, so no true time is known. Give a horizon.")
    remedy = "Give a horizon, or predict with tail='exponential'."
    _refuse_infinite(np.isinf(predicted) & truth.event, cohort, remedy)
    seen = np.flatnonzero(truth.event)
    errors = np.abs(truth.time[seen] - cohort.origin - predicted[seen])
    return float(np.average(errors, weights=truth.weight[seen]))


def _refuse_infinite(is_infinite: Bools, cohort: Cohort, remedy: str) -> None:
    refuse_rows(cohort.spread(is_infinite), "time_pred is infinite", remedy)
