"""The cumulative/dynamic AUC: how well risk tells those who had the event by t from the rest."""

from typing import Any

import numpy as np

from sksurv_lite._core.checks import listing, warn
from sksurv_lite._core.jit import kernel
from sksurv_lite._core.ranking import is_ascending, sort_with_order
from sksurv_lite._core.typing import Floats, Ints
from sksurv_lite.metrics._inputs import (
    counted_rows,
    read_from_start,
    read_matrix,
    read_times,
    refuse_missing,
)
from sksurv_lite.metrics._status import Status, status_at

_PROBE_STEP = 64


def cumulative_dynamic_auc(
    y_true: Any, risk: Any, times: Any, *, y_train: Any = None, sample_weight: Any = None
) -> Floats:
    """Return, at each time, the chance that a case has a higher risk than a control.

    Cases had the event by that time, and are weighted for censoring. Controls are known to have
    survived it, as a row censored at that very time has. A tie in risk counts half.

    Parameters
    ----------
    y_true : structured array of shape (n_samples,)
        The target. Entry times are refused.
    risk : array-like of shape (n_samples,) or (n_samples, n_times)
        Higher means an earlier event. One value a row, or one for each row and time, as from
        `predict_event_probability`.
    times : float or array-like of shape (n_times,)
        In any order.
    y_train : structured array, optional
        The target from which to estimate censoring. The default is `y_true`.
    sample_weight : array-like of shape (n_samples,), optional
        The weight of each row of `y_true`.

    Returns
    -------
    ndarray of shape (n_times,)
        NaN, with a warning, at a time with no case or no control.
    """
    times = read_times(times)
    areas = areas_under_roc(y_true, risk, times, y_train, sample_weight)
    if np.isnan(areas).any():
        warn(
            f"y_true has no comparable pair at time {listing(times[np.isnan(areas)])}, so the AUC "
            "there is NaN. It needs an event by that time, and a row that survived it."
        )
    return areas


def areas_under_roc(
    y_true: Any, risk: Any, times: Floats, y_train: Any, sample_weight: Any
) -> Floats:
    """Return the AUC at each time, and NaN without a warning where it is undefined."""
    truth = read_from_start(y_true, sample_weight, "The AUC")
    train = None if y_train is None else read_from_start(y_train, None, "The AUC")
    risk = read_matrix(risk, "risk", truth, 1 if np.ndim(risk) == 1 else len(times))
    refuse_missing(risk, "risk", truth)
    truth, risk = counted_rows(truth, risk)
    return _areas(risk, status_at(truth, times, train))


def _areas(risk: Floats, status: Status) -> Floats:
    thresholds = status.threshold.reshape(risk.shape[1], -1)  # those that each column serves
    areas = np.empty(thresholds.shape)
    position, order = status.position.astype(np.int32), None  # narrow, to stay in cache
    is_weighted = status.weight.min() < status.weight.max()
    for k in range(risk.shape[1]):
        column = np.ascontiguousarray(risk[:, k])
        # Under proportional hazards, one sort serves every time.
        may_serve = order is not None and is_ascending(column[order[::_PROBE_STEP]])
        if not (may_serve and is_ascending(ordered := column[order])):
            order, ordered = sort_with_order(column)
            weight = status.weight[order] if is_weighted else status.weight
            rows = position[order], weight, status.event_weight[order]
        areas[k] = _sweep(ordered, *rows, thresholds[k])
    return areas.ravel()


@kernel
def _sweep(
    risk: Floats, position: Ints, weight: Floats, event_weight: Floats, thresholds: Ints
) -> Floats:
    """Go up the rows by risk, pairing each run of tied cases with the controls so far."""
    areas = np.empty(len(thresholds))
    for k, threshold in enumerate(thresholds):
        pairs = cases = controls = tied_cases = tied_controls = 0.0
        for row in range(len(risk)):
            survived = position[row] >= threshold
            tied_controls += weight[row] * survived
            tied_cases += event_weight[row] * (not survived)
            if row + 1 == len(risk) or risk[row + 1] != risk[row]:
                pairs += tied_cases * (controls + tied_controls / 2)
                cases += tied_cases
                controls += tied_controls
                tied_cases = tied_controls = 0.0
        areas[k] = pairs / (cases * controls)
    return areas
