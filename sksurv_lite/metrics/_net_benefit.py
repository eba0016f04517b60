"""Decision curves: whether acting on a model's risks does more good than harm."""

from typing import Any

import numpy as np
import pandas as pd

from sksurv_lite._core.checks import listing, warn
from sksurv_lite._core.ties import just_after
from sksurv_lite._core.typing import Floats
from sksurv_lite.metrics._cohort import Cohort, read_cohort
from sksurv_lite.metrics._errors import estimates_table, standard_error
from sksurv_lite.metrics._inputs import read_shares, read_survival_at, read_time
from sksurv_lite.metrics._quantiles import weighted_quantiles
from sksurv_lite.metrics._status import last_known_time, status_at

# A risk that is short of a threshold only by the round-off in 1 - S reaches it.
_ROUND_OFF = 1e-15


def net_benefit(
    y_true: Any,
    survival: Any,
    time: float,
    thresholds: Any = None,
    *,
    given: Any = None,
    cause: Any = None,
    sample_weight: Any = None,
    level: float = 0.95,
) -> pd.DataFrame:
    """Return the net benefit of treating the rows whose predicted risk reaches each threshold.

    At the threshold p it is the share of all rows that are treated and have the event, less
    p / (1 - p) times the share that are treated and do not. The risk of the treated is their own
    Kaplan-Meier estimate, or Aalen and Johansen's for a cause.

    Parameters
    ----------
    y_true : structured array of shape (n_samples,)
        The target. With entry times it needs `given`.
    survival : array-like of shape (n_samples,) or (n_samples, 1)
        The predicted chance of lasting beyond `time`, or 1 less the incidence of `cause`.
    time : float
        The horizon, which counts from `given`.
    thresholds : float or array-like, optional
        Risks of the event, from 0 to below 1. The default is each whole percent up to the risk
        that only 5% of the rows exceed.
    given, cause, sample_weight, level
        As in `brier_score`.

    Returns
    -------
    DataFrame
        One line a `threshold`: the model's `estimate, se, lower, upper`, the net benefits
        `treat_all` and `treat_none`, and the share `treated`. The estimate is NaN, with a warning,
        where the follow-up of the treated ends before `time`.

    References
    ----------
    Vickers, Cronin, Elkin and Gonen, BMC Medical Informatics and Decision Making 8 (2008).

    Examples
    --------
    >>> from sksurv_lite import make_target
    >>> y = make_target(time=[3, 7, 12, 12], event=[1, 1, 0, 0])
    >>> net_benefit(y, [0.2, 0.4, 0.7, 0.9], 12, 0.5)[["estimate", "treat_all"]].round(3)
       estimate  treat_all
    0       0.5        0.0
    """
    cohort = read_cohort(y_true, sample_weight, given, cause, survival=survival)
    risk = 1 - read_survival_at(survival, cohort)
    return benefit_table(cohort, risk, read_time(time), thresholds, level)


def benefit_table(
    cohort: Cohort, risk: Floats, horizon: Floats, thresholds: Any, level: float
) -> pd.DataFrame:
    """Return the decision curve of the cohort's risks."""
    if thresholds is None:
        (high,) = weighted_quantiles(risk, cohort.truth.weight, np.array([0.95]))
        thresholds = np.arange(1, np.clip(np.floor(100 * high), 5, 99) + 1) / 100
    thresholds = read_shares(thresholds, "thresholds")
    if thresholds.max() == 1:
        raise ValueError("thresholds must be below 1, where a needless treatment costs infinitely.")
    everyone = status_at(cohort, horizon).at(0)
    horizon = np.array([everyone.time - cohort.origin])
    share, benefit, error = np.empty((3, len(thresholds)))
    weight = cohort.truth.weight / cohort.truth.weight.sum()
    for k, threshold in enumerate(thresholds):
        treated = np.flatnonzero(risk >= threshold - _ROUND_OFF)
        share[k], influence, gain = weight[treated].sum(), np.zeros(len(risk)), 0.0
        if len(treated):
            gain, own = _gain(cohort.subset(treated), horizon, threshold)
            influence[treated] = share[k] * own + weight[treated] * gain
        benefit[k] = share[k] * gain
        error[k] = standard_error(influence - weight * benefit[k], cohort.truth.subject)
    if np.isnan(benefit).any():
        warn(
            f"At the threshold {listing(thresholds[np.isnan(benefit)])}, the follow-up of the "
            f"treated ends before time {horizon[0]:g}, so the net benefit is NaN."
        )
    table = estimates_table(benefit, error, level)
    table.insert(0, "threshold", thresholds)
    treat_all = (everyone.weight @ everyone.is_case - thresholds) / (1 - thresholds)
    return table.assign(treat_all=treat_all, treat_none=0.0, treated=share)


def _gain(treated: Cohort, horizon: Floats, threshold: float) -> tuple[float, Floats]:
    """Return the net benefit for each treated row, and the influence of those rows on it."""
    if horizon[0] + treated.origin > just_after(last_known_time(treated.truth)):
        return np.nan, np.zeros(len(treated.rows))
    known = status_at(treated, horizon).at(0)
    risk, influence = known.mean(known.is_case)
    return (risk - threshold) / (1 - threshold), influence / (1 - threshold)
