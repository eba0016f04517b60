"""The cumulative/dynamic AUC: how well risk tells those who had the event by t from the rest."""

from typing import Any, Literal, overload

import numpy as np
import pandas as pd

from sksurv_lite._core.checks import listing, warn
from sksurv_lite._core.jit import kernel
from sksurv_lite._core.ranking import is_ascending, rank_values, sort_with_order
from sksurv_lite._core.typing import Bools, Floats, Ints
from sksurv_lite.metrics._cohort import read_cohort
from sksurv_lite.metrics._errors import estimates_table, standard_error
from sksurv_lite.metrics._inputs import read_matrix, read_times, read_train
from sksurv_lite.metrics._status import Status, status_at

_PROBE_STEP = 64


@overload
def cumulative_dynamic_auc(
    y_true: Any, risk: Any, times: Any, *, details: Literal[True], **options: Any
) -> pd.DataFrame: ...
@overload
def cumulative_dynamic_auc(y_true: Any, risk: Any, times: Any, **options: Any) -> Floats: ...
def cumulative_dynamic_auc(  # type: ignore[misc]
    y_true: Any,
    risk: Any,
    times: Any,
    *,
    given: Any = None,
    cause: Any = None,
    y_train: Any = None,
    sample_weight: Any = None,
    details: bool = False,
    level: float = 0.95,
) -> Floats | pd.DataFrame:
    """Return, at each time, the chance that a case has a higher risk than a control.

    Cases had the event by that time, and are weighted for censoring. Controls are known to have
    survived it, as a row censored at that very time has. A tie in risk counts half.

    Parameters
    ----------
    y_true : structured array of shape (n_samples,)
        The target. With entry times it needs `given`.
    risk : array-like of shape (n_samples,) or (n_samples, n_times)
        Higher means an earlier event. One value a row, or one for each row and time, as from
        `predict_event_probability`.
    times : float or array-like of shape (n_times,)
        In any order. They count from `given`.
    cause : label, optional
        The cause that makes a case. Rows that had another cause are controls.
    given, y_train, sample_weight, details, level
        As in `brier_score`.

    Returns
    -------
    ndarray of shape (n_times,)
        NaN, with a warning, at a time with no case or no control. With `details`, a DataFrame
        with the columns `time, estimate, se, lower, upper`.

    References
    ----------
    Blanche, Dartigues and Jacqmin-Gadda, Statistics in Medicine 32 (2013).

    Examples
    --------
    >>> from sksurv_lite import make_target
    >>> y = make_target(time=[3, 7, 12, 12], event=[1, 1, 0, 0])
    >>> cumulative_dynamic_auc(y, [4, 2, 3, 1], [5, 12]).tolist()
    [1.0, 0.75]
    """
    cohort = read_cohort(y_true, sample_weight, given, cause, risk=risk)
    times = read_times(times)
    risk = read_matrix(risk, "risk", cohort, 1 if np.ndim(risk) == 1 else len(times))
    status = status_at(cohort, times, read_train(y_train))
    if details:
        table = auc_table(cohort.select(risk), status, level)
        table.insert(0, "time", times)
    areas = (
        table["estimate"].to_numpy() if details else areas_under_roc(cohort.select(risk), status)
    )
    if np.isnan(areas).any():
        warn(
            f"y_true has no comparable pair at time {listing(times[np.isnan(areas)])}, so the AUC "
            "there is NaN. It needs an event by that time, and a row that survived it."
        )
    return table if details else areas


def areas_under_roc(risk: Floats, status: Status) -> Floats:
    """Return the AUC of the cohort's risks, and NaN without a warning where it is undefined."""
    cohort, order = status.cohort, None
    is_case = cohort.is_case | ~cohort.truth.event  # a censored row has no weight as either
    columns = status.survives_until, is_case, status.group, cohort.truth.weight, status.event_weight
    varies = [values.min() < values.max() for values in columns]
    areas = np.empty(len(status.times))
    for k in range(risk.shape[1]):
        column = np.ascontiguousarray(risk[:, k])
        # Under proportional hazards, one sort serves every time.
        may_serve = order is not None and is_ascending(column[order[::_PROBE_STEP]])
        if not (may_serve and is_ascending(ordered := column[order])):
            order, ordered = sort_with_order(column)
            rows = [v.take(order) if moves else v for v, moves in zip(columns, varies, strict=True)]
        if risk.shape[1] == len(areas):
            factors = status.survivor_factor[:, k].copy(), status.share[:, k].copy()
            areas[k] = _sweep(ordered, status.times[k], *factors, *rows)
        else:
            areas = _sweep_all(ordered, status.times, status.survivor_factor, status.share, *rows)
    return areas


def auc_table(risk: Floats, status: Status, level: float) -> pd.DataFrame:
    """Return the AUC of the cohort's risks, with its intervals."""
    areas, errors = np.full((2, len(status.times)), np.nan)
    for k in range(len(status.times)):
        if k < risk.shape[1]:
            rank = rank_values(np.ascontiguousarray(risk[:, k]))[1]
        known = status.at(k)
        case, control = known.weight * known.is_case, known.weight * ~known.is_case
        if case.any() and control.any():
            case, control = case / case.sum(), control / control.sum()
            beats, beaten_by = _share_below(rank, control), 1 - _share_below(rank, case)
            areas[k] = case @ beats
            slopes = case * (beats - areas[k]) + control * (beaten_by - areas[k])
            errors[k] = standard_error(known.influence(slopes), status.cohort.truth.subject)
    return estimates_table(areas, errors, level, 0, 1)


def _share_below(rank: Ints, weight: Floats) -> Floats:
    tied = np.bincount(rank, weight)
    return (np.cumsum(tied) - tied / 2)[rank]


@kernel
def _sweep(
    risk: Floats,
    time: float,
    survivor_factor: Floats,
    share: Floats,
    survives_until: Floats,
    is_case: Bools,
    group: Ints,
    weight: Floats,
    event_weight: Floats,
) -> float:
    """Go up the rows by risk, pairing each run of tied cases with the controls so far."""
    pairs = cases = controls = tied_cases = tied_controls = 0.0
    for row in range(len(risk)):
        own, survived = np.uint64(group[row]), time <= survives_until[row]
        ended = event_weight[row] * share[own] * (not survived)
        as_case = ended * is_case[row]
        tied_controls += weight[row] * survivor_factor[own] * survived + (ended - as_case)
        tied_cases += as_case
        if row + 1 == len(risk) or risk[row + 1] != risk[row]:
            pairs += tied_cases * (controls + tied_controls / 2)
            cases += tied_cases
            controls += tied_controls
            tied_cases = tied_controls = 0.0
    return pairs / (cases * controls)


@kernel
def _sweep_all(
    risk: Floats,
    times: Floats,
    survivor_factor: Floats,
    share: Floats,
    survives_until: Floats,
    is_case: Bools,
    group: Ints,
    weight: Floats,
    event_weight: Floats,
) -> Floats:
    """Do `_sweep` for many times in one pass, which is twice as fast when one order serves all."""
    n = len(times)
    pairs, cases, controls = np.zeros(n), np.zeros(n), np.zeros(n)
    tied_cases, tied_controls = np.zeros(n), np.zeros(n)
    for row in range(len(risk)):
        own, until, own_weight = np.uint64(group[row]), survives_until[row], weight[row]
        as_case = event_weight[row] * is_case[row]
        as_control = event_weight[row] - as_case
        closes = 1.0 * (row + 1 == len(risk) or risk[row + 1] != risk[row])
        for k in range(n):
            survived = 1.0 * (times[k] <= until)
            ended = (1 - survived) * share[own, k]
            run_cases = tied_cases[k] + as_case * ended
            run_controls = tied_controls[k] + as_control * ended
            run_controls += own_weight * survivor_factor[own, k] * survived
            pairs[k] += closes * run_cases * (controls[k] + run_controls / 2)
            cases[k] += closes * run_cases
            controls[k] += closes * run_controls
            tied_cases[k], tied_controls[k] = (1 - closes) * run_cases, (1 - closes) * run_controls
    return pairs / (cases * controls)
