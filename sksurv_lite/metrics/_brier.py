"""The Brier score: the squared error of predicted survival probabilities."""

from typing import Any, Literal, overload

import numpy as np
import pandas as pd
lazy from scipy.integrate import trapezoid

from sksurv_lite._core.jit import kernel, read_only
from sksurv_lite._core.typing import Bools, Floats, Ints
from sksurv_lite.metrics._cohort import read_cohort
from sksurv_lite.metrics._errors import estimates_table, standard_error
from sksurv_lite.metrics._inputs import read_survival, read_times, read_train
from sksurv_lite.metrics._status import Status, status_at


@overload
def brier_score(
    y_true: Any, survival: Any, times: Any, *, details: Literal[True], **options: Any
) -> pd.DataFrame: ...
@overload
def brier_score(y_true: Any, survival: Any, times: Any, **options: Any) -> Floats: ...
def brier_score(  # type: ignore[misc]
    y_true: Any,
    survival: Any,
    times: Any,
    *,
    given: Any = None,
    cause: Any = None,
    y_train: Any = None,
    sample_weight: Any = None,
    details: bool = False,
    level: float = 0.95,
) -> Floats | pd.DataFrame:
    """Return the mean squared error of S(t) at each time, weighted for censoring.

    0 is perfect, and predicting 0.5 for everyone scores 0.25. A row censored at exactly t has
    survived t. Censoring weights are taken just before the event, or just before t.

    Parameters
    ----------
    y_true : structured array of shape (n_samples,)
        The target. With entry times it needs `given`.
    survival : array-like of shape (n_samples, n_times)
        The predicted chance of lasting beyond each time. For one time it may be 1-D. With
        `cause`, it is 1 less the incidence of that cause.
    times : float or array-like of shape (n_times,)
        In any order. They count from `given`.
    given : float or array-like of shape (n_samples,), optional
        When the forecasts were made. A row counts only if entry <= given < time, and the others
        may hold NaN. Where a subject's intervals continue one another, the outcome is the
        subject's.
    cause : label, optional
        The cause that is forecast. A row that had another cause is known to be free of it.
    y_train : structured array, optional
        The target from which to estimate censoring. The default is `y_true`, which is also used,
        with a warning, if the weights from `y_train` do not average near 1.
    sample_weight : array-like of shape (n_samples,), optional
        The weight of each row of `y_true`.
    details : bool, default=False
        Whether to return standard errors and intervals too. They allow for the estimated
        censoring, read weights as sampling weights, and take a subject's rows as one cluster.
    level : float, default=0.95
        The coverage of the intervals.

    Returns
    -------
    ndarray of shape (n_times,)
        With `details`, a DataFrame with the columns `time, estimate, se, lower, upper`.

    References
    ----------
    Graf, Schmoor, Sauerbrei and Schumacher, Statistics in Medicine 18 (1999).

    Examples
    --------
    >>> from sksurv_lite import make_target
    >>> y = make_target(time=[3, 7, 12, 12], event=[1, 1, 0, 0])
    >>> brier_score(y, [0.2, 0.4, 0.7, 0.9], 12).round(3).tolist()
    [0.075]
    >>> brier_score(y, [np.nan, 0.5, 0.8, 0.9], 6, given=6).round(3).tolist()
    [0.1]
    """
    cohort = read_cohort(y_true, sample_weight, given, cause, survival=survival)
    times = read_times(times)
    survival = read_survival(survival, cohort, len(times))
    status = status_at(cohort, times, read_train(y_train))
    if not details:
        return squared_errors(survival, status, cohort.rows)
    table = brier_table(cohort.select(survival), status, level)
    table.insert(0, "time", times)
    return table


def integrated_brier_score(
    y_true: Any,
    survival: Any,
    times: Any,
    *,
    given: Any = None,
    cause: Any = None,
    y_train: Any = None,
    sample_weight: Any = None,
) -> float:
    """Return the mean Brier score from the first of `times` to the last, by the trapezoid rule.

    The parameters are those of `brier_score`. With one distinct time, it is that time's score.

    Returns
    -------
    float

    References
    ----------
    Graf, Schmoor, Sauerbrei and Schumacher, Statistics in Medicine 18 (1999).

    Examples
    --------
    >>> from sksurv_lite import make_target
    >>> y = make_target(time=[3, 7, 12, 12], event=[1, 1, 0, 0])
    >>> integrated_brier_score(y, np.full((4, 2), 0.5), [6, 12])
    0.25
    """
    options = {"given": given, "cause": cause, "y_train": y_train, "sample_weight": sample_weight}
    return mean_over_time(brier_score(y_true, survival, times, **options), read_times(times))


def mean_over_time(scores: Floats, times: Floats) -> float:
    """Return the area under the scores, over the span of the times."""
    times, first = np.unique(times, return_index=True)
    if len(times) == 1:
        return float(scores[0])
    return float(trapezoid(scores[first], times) / (times[-1] - times[0]))


def squared_errors(survival: Floats, status: Status, rows: Ints | None = None) -> Floats:
    """Return the Brier scores of the cohort, which has these `rows` of `survival`, or all."""
    return _squared_errors(
        read_only(np.ascontiguousarray(survival)),
        np.arange(len(survival)) if rows is None else rows,
        status.times,
        status.survives_until,
        status.cohort.is_case,
        status.group,
        status.cohort.truth.weight,
        status.survivor_factor,
        status.event_weight,
        status.share,
    )


def brier_table(survival: Floats, status: Status, level: float) -> pd.DataFrame:
    """Return the Brier scores of the cohort's predictions, with their intervals."""
    scores, errors = np.empty((2, len(status.times)))
    for k in range(len(status.times)):
        known = status.at(k)
        scores[k], influence = known.mean((survival[:, k] - ~known.is_case) ** 2)
        errors[k] = standard_error(influence, status.cohort.truth.subject)
    return estimates_table(scores, errors, level, 0, 1)


@kernel
def _squared_errors(
    survival: Floats,
    rows: Ints,
    times: Floats,
    survives_until: Floats,
    is_case: Bools,
    group: Ints,
    weight: Floats,
    survivor_factor: Floats,
    event_weight: Floats,
    share: Floats,
) -> Floats:
    errors = np.zeros(len(times))
    for i in range(len(rows)):
        row, own, until = np.uint64(rows[i]), np.uint64(group[i]), survives_until[i]
        own_weight, if_ended, is_spared = weight[i], event_weight[i], 1.0 - is_case[i]
        for k in range(len(times)):
            survived = times[k] <= until
            miss = survival[row, k] - (1.0 if survived else is_spared)
            as_survivor, as_ended = own_weight * survivor_factor[own, k], if_ended * share[own, k]
            errors[k] += (as_survivor if survived else as_ended) * miss * miss
    return errors
