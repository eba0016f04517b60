"""Calibration: whether rows given a chance of surviving go on to survive that often."""

from typing import Any

import numpy as np
import pandas as pd

from sksurv_lite._core.checks import check_number, check_option, warn
from sksurv_lite._core.intervals import survival_band
from sksurv_lite._core.segments import group_rows
from sksurv_lite._core.ties import just_after
from sksurv_lite._core.typing import Floats, Ints
from sksurv_lite._data.outcome import Outcome
from sksurv_lite._risk.life_table import Counts
from sksurv_lite.metrics._cohort import Cohort, read_cohort
from sksurv_lite.metrics._errors import standard_error
from sksurv_lite.metrics._inputs import read_survival_at, read_time
from sksurv_lite.metrics._quantiles import place_among, weighted_quantiles
from sksurv_lite.metrics._status import capped, last_known_time, status_at


def calibration_curve(
    y_true: Any,
    survival: Any,
    time: float,
    *,
    given: Any = None,
    cause: Any = None,
    n_bins: int = 10,
    strategy: str = "quantile",
    level: float = 0.95,
    sample_weight: Any = None,
) -> pd.DataFrame:
    """Group rows by predicted S(time), and set each group's Kaplan-Meier estimate beside it.

    Parameters
    ----------
    y_true : structured array of shape (n_samples,)
        The target. With entry times it needs `given`, unless it has one row a subject and the
        forecasts are from time 0.
    survival : array-like of shape (n_samples,) or (n_samples, 1)
        The predicted chance of lasting beyond `time`, from any model. With `cause`, it is 1 less
        the incidence of that cause.
    time : float
        The horizon, which counts from `given`.
    given : float or array-like of shape (n_samples,), optional
        As in `brier_score`.
    cause : label, optional
        The cause that is forecast. What is observed is then 1 less its Aalen-Johansen incidence.
    n_bins : int, default=10
        The most groups. Equal predictions share a group, and empty groups are left out.
    strategy : {"quantile", "uniform"}, default="quantile"
        Whether the groups have equal weight, or equal width on [0, 1].
    level : float, default=0.95
        The coverage of the intervals.
    sample_weight : array-like of shape (n_samples,), optional
        The weight of each row. Unequal weights give robust intervals, whatever their scale.

    Returns
    -------
    DataFrame
        One line a group, in ascending order: the mean `predicted` survival, the `observed`
        survival, its `lower` and `upper` bounds, and the number of `rows`. The observed value is
        NaN, with a warning, for a group whose follow-up ends before `time`.

    References
    ----------
    Royston and Altman, BMC Medical Research Methodology 13 (2013). For causes, Gerds, Andersen and
    Kattan, Statistics in Medicine 33 (2014).

    Examples
    --------
    >>> from sksurv_lite import make_target
    >>> y = make_target(time=[1, 2, 6, 6], event=[1, 1, 0, 0])
    >>> calibration_curve(y, [0.1, 0.8, 0.2, 0.9], 5, n_bins=2)["observed"].tolist()
    [0.5, 0.5]
    """
    cohort = read_cohort(
        y_true, sample_weight, given, cause, from_start=cause is not None, survival=survival
    )
    if cohort.truth.entry is not None and not has_one_row_a_subject(cohort.truth):
        raise ValueError(
            "y_true has entry times that split a subject into several rows, so say when the "
            "forecasts were made: given=y['entry'] for each row's entry, or one time for all."
        )
    survival = read_survival_at(survival, cohort)
    bins = bin_rows(survival, cohort.truth.weight, n_bins, strategy)
    return calibration_table(cohort, survival, read_time(time), bins, level)


def calibration_table(
    cohort: Cohort, survival: Floats, horizon: Floats, bins: Ints, level: float
) -> pd.DataFrame:
    """Return the predicted and observed survival in each bin. Every bin holds rows."""
    is_plain = not cohort.is_staggered and (cohort.is_case == cohort.truth.event).all()
    estimate = _kaplan_meier if is_plain else _weighted_for_censoring
    predicted, log_drop, variance = estimate(cohort, survival, horizon, bins)
    band = survival_band(log_drop, variance, level, "log-log")
    if n_unknown := np.isnan(log_drop).sum():
        warn(
            f"Follow-up ends before time {horizon[0]:g} in {n_unknown} group(s), so their observed "
            "survival is NaN. Use an earlier time or fewer bins."
        )
    columns = {
        "predicted": predicted,
        "observed": band["survival"],
        "lower": band["lower"],
        "upper": band["upper"],
        "rows": np.bincount(bins),
    }
    return pd.DataFrame(columns, copy=False)


def _kaplan_meier(cohort: Cohort, survival: Floats, horizon: Floats, bins: Ints) -> Floats:
    """Return each bin's mean prediction, its observed -log S, and the variance of that."""
    truth, horizon = cohort.truth, horizon + cohort.origin
    if truth.entry is None:
        truth = capped(truth, horizon[0])
    table = Counts(truth, bins, product_limit=True).life_table(truth.needs_robust_variance)
    predicted = np.bincount(bins, truth.weight * survival) / np.bincount(bins, truth.weight)
    variance = table.read(horizon, table.variance)[0, :, 0]
    return np.array([predicted, table.log_drop_at(horizon)[:, 0], variance])


def _weighted_for_censoring(
    cohort: Cohort, survival: Floats, horizon: Floats, bins: Ints
) -> Floats:
    """Do as `_kaplan_meier` with causes, or with forecasts that are made at different times.

    With censoring estimated within a bin, the weighted share of cases is Aalen and Johansen's.
    """
    order, starts = group_rows(bins, 0)
    columns = np.full((3, len(starts) - 1), np.nan)
    for group, rows in enumerate(np.split(order, starts[1:-1])):
        part = cohort.subset(rows)
        if horizon[0] + part.origin > just_after(last_known_time(part.truth)):
            columns[0, group] = np.average(survival[rows], weights=part.truth.weight)
            continue
        known = status_at(part, horizon).at(0)
        risk, influence = known.mean(known.is_case)
        left = max(1 - risk, 0) if known.weight[~known.is_case].any() else 0.0
        with np.errstate(divide="ignore", invalid="ignore"):
            error = np.divide(standard_error(influence, part.truth.subject), left)
            columns[:, group] = known.share @ survival[rows], -np.log(left), error**2
    return columns


def bin_rows(values: Floats, weight: Floats, n_bins: int, strategy: str) -> Ints:
    """Number the groups that hold rows. Each includes its upper edge."""
    check_number("n_bins", n_bins, 1, integer=True)
    check_option("strategy", strategy, ("quantile", "uniform"))
    edges = np.arange(1, n_bins) / n_bins
    if strategy == "quantile":
        edges = weighted_quantiles(values, weight, edges)
    bins = place_among(np.append(-np.inf, np.nextafter(edges, np.inf)), values)
    is_used = np.bincount(bins) > 0
    return bins if is_used.all() else (np.cumsum(is_used) - 1).take(bins)


def has_one_row_a_subject(outcome: Outcome) -> bool:
    """Say whether no subject is split into several rows."""
    return outcome.subject is None or np.bincount(outcome.subject, outcome.weight > 0).max() == 1
