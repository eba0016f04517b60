"""Lift: how many of the events a list of the riskiest rows would catch."""

from typing import Any

import numpy as np
import pandas as pd

from sksurv_lite._core.ranking import rank_values
from sksurv_lite._core.typing import Floats
from sksurv_lite._risk.pairs import UndefinedScoreError
from sksurv_lite.metrics._cohort import read_cohort
from sksurv_lite.metrics._inputs import read_column, read_shares, read_time
from sksurv_lite.metrics._quantiles import quantile_positions
from sksurv_lite.metrics._status import Known, status_at


def lift_curve(
    y_true: Any,
    risk: Any,
    time: float,
    *,
    given: Any = None,
    cause: Any = None,
    shares: Any = None,
    sample_weight: Any = None,
) -> pd.DataFrame:
    """Return the share of the events by `time` that each top share of the rows holds.

    Events are weighted for censoring. Rows that tie in risk are taken in equal part.

    Parameters
    ----------
    y_true : structured array of shape (n_samples,)
        The target. With entry times it needs `given`.
    risk : array-like of shape (n_samples,) or (n_samples, 1)
        Higher means more likely to have the event, as from `predict_event_probability`.
    time : float
        The horizon, which counts from `given`.
    shares : float or array-like, optional
        The top shares of the rows, above 0 and up to 1. The default is each whole percent.
    given, cause, sample_weight
        As in `brier_score`.

    Returns
    -------
    DataFrame
        One line a share: `share_of_rows`, the `share_of_events` in them, the ratio of the two as
        `lift`, their `event_rate`, and the least risk among them as `threshold`.

    Examples
    --------
    >>> from sksurv_lite import make_target
    >>> y = make_target(time=[3, 7, 12, 12], event=[1, 1, 0, 0])
    >>> lift_curve(y, [4, 2, 3, 1], 12, shares=[0.25, 0.75])["share_of_events"].tolist()
    [0.5, 1.0]
    """
    cohort = read_cohort(y_true, sample_weight, given, cause, risk=risk)
    risk = read_column(risk, "risk", cohort)
    return lift_table(risk, status_at(cohort, read_time(time)).at(0), shares)


def lift_table(risk: Floats, known: Known, shares: Any) -> pd.DataFrame:
    """Return the lift of the cohort's risks."""
    shares = np.arange(1, 101) / 100 if shares is None else read_shares(shares, "shares")
    if not shares.all():
        raise ValueError("shares must be above 0: an empty list has no lift.")
    safety, rank = rank_values(-risk)
    rows, events = np.bincount(rank, known.share), np.bincount(rank, known.weight * known.is_case)
    if not events.any():
        raise UndefinedScoreError("y_true has no event by `time`, so there is no lift.")
    caught = np.interp(shares, np.append(0, rows).cumsum(), np.append(0, events).cumsum())
    columns = {
        "share_of_rows": shares,
        "share_of_events": caught / events.sum(),
        "lift": caught / events.sum() / shares,
        "event_rate": caught / shares,
        "threshold": -safety[quantile_positions(rows, shares)],
    }
    return pd.DataFrame(columns, copy=False)
