"""The Brier score: the squared error of predicted survival probabilities."""

from typing import Any

import numpy as np
from scipy.integrate import trapezoid

from sksurv_lite._core.jit import kernel, read_only
from sksurv_lite._core.typing import Floats, Ints
from sksurv_lite.metrics._inputs import (
    counted_rows,
    read_from_start,
    read_matrix,
    read_times,
    refuse_non_probabilities,
)
from sksurv_lite.metrics._status import status_at


def brier_score(
    y_true: Any, survival: Any, times: Any, *, y_train: Any = None, sample_weight: Any = None
) -> Floats:
    """Return the mean squared error of S(t) at each time, weighted for censoring.

    0 is perfect, and predicting 0.5 for everyone scores 0.25. A row censored at exactly t has
    survived t. Censoring weights are taken just before the event, or just before t.

    Parameters
    ----------
    y_true : structured array of shape (n_samples,)
        The target. Entry times are refused.
    survival : array-like of shape (n_samples, n_times)
        The predicted chance of lasting beyond each time. For one time it may be 1-D.
    times : float or array-like of shape (n_times,)
        In any order.
    y_train : structured array, optional
        The target from which to estimate censoring. The default is `y_true`.
    sample_weight : array-like of shape (n_samples,), optional
        The weight of each row of `y_true`.

    Returns
    -------
    ndarray of shape (n_times,)

    Examples
    --------
    >>> from sksurv_lite import make_target
    >>> y = make_target(time=[3, 7, 12, 12], event=[1, 1, 0, 0])
    >>> brier_score(y, [0.2, 0.4, 0.7, 0.9], 12).round(3).tolist()
    [0.075]
    """
    truth = read_from_start(y_true, sample_weight, "The Brier score")
    train = None if y_train is None else read_from_start(y_train, None, "The Brier score")
    times = read_times(times)
    survival = read_matrix(survival, "survival", truth, len(times))
    refuse_non_probabilities(survival, truth)
    truth, survival = counted_rows(truth, survival)
    status = status_at(truth, times, train)
    return _squared_errors(read_only(np.ascontiguousarray(survival)), *status)


def integrated_brier_score(
    y_true: Any, survival: Any, times: Any, *, y_train: Any = None, sample_weight: Any = None
) -> float:
    """Return the mean Brier score from the first of `times` to the last, by the trapezoid rule.

    The parameters are those of `brier_score`. With one distinct time, it is that time's score.

    Returns
    -------
    float
    """
    scores = brier_score(y_true, survival, times, y_train=y_train, sample_weight=sample_weight)
    times, first = np.unique(read_times(times), return_index=True)
    if len(times) == 1:
        return float(scores[0])
    return float(trapezoid(scores[first], times) / (times[-1] - times[0]))


@kernel
def _squared_errors(
    survival: Floats,
    position: Ints,
    threshold: Ints,
    weight: Floats,
    survivor_factor: Floats,
    event_weight: Floats,
) -> Floats:
    errors = np.zeros(len(threshold))
    for row in range(len(position)):
        place, own_weight, if_ended = position[row], weight[row], event_weight[row]
        for k in range(len(threshold)):
            survived = place >= threshold[k]
            miss = survival[row, k] - survived
            if_survived = own_weight * survivor_factor[k]
            errors[k] += (if_survived if survived else if_ended) * miss * miss
    return errors
