"""Calibration: whether rows given a chance of surviving go on to survive that often."""

from typing import Any

import numpy as np
import pandas as pd

from sksurv_lite._core.checks import check_number, check_option, warn
from sksurv_lite._core.intervals import survival_band
from sksurv_lite._core.ranking import sort_with_order
from sksurv_lite._core.typing import Floats, Ints
from sksurv_lite._data.outcome import Outcome
from sksurv_lite._data.target import check_target
from sksurv_lite._risk.life_table import Counts
from sksurv_lite.metrics._grid import quantile_positions
from sksurv_lite.metrics._inputs import (
    counted_rows,
    has_late_entries,
    read_matrix,
    read_times,
    refuse_non_probabilities,
    relative_weights,
)


def calibration_curve(
    y_true: Any,
    survival: Any,
    time: float,
    *,
    n_bins: int = 10,
    strategy: str = "quantile",
    level: float = 0.95,
    sample_weight: Any = None,
) -> pd.DataFrame:
    """Group rows by predicted S(time), and set each group's Kaplan-Meier estimate beside it.

    Parameters
    ----------
    y_true : structured array of shape (n_samples,)
        The target. Delayed entry is respected. A subject split into intervals is refused, since
        it has no single prediction.
    survival : array-like of shape (n_samples,) or (n_samples, 1)
        The predicted chance of lasting beyond `time`, from any model.
    time : float
        The horizon.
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
    """
    check_number("n_bins", n_bins, 1, integer=True)
    check_option("strategy", strategy, ("quantile", "uniform"))
    if len(horizon := read_times(time, "time")) > 1:
        raise ValueError(f"time must be one horizon; got {len(horizon)}.")
    truth = check_target(y_true, sample_weight)
    survival = read_matrix(survival, "survival", truth, 1)[:, 0]
    refuse_non_probabilities(survival, truth)
    truth, survival = counted_rows(truth, survival)
    truth, _ = relative_weights(truth)
    _refuse_intervals(truth)

    bins = _bins(survival, truth.weight, n_bins, strategy)
    if truth.entry is None:  # later times change nothing, and are quicker to count as one
        truth = truth.replace(time=np.minimum(truth.time, horizon[0] * 1.001 or np.inf))
    table = Counts(truth, bins, product_limit=True).life_table(truth.needs_robust_variance)
    log_drop, variance = (
        table.log_drop_at(horizon)[:, 0],
        table.read(horizon, table.variance)[0, :, 0],
    )
    band = survival_band(log_drop, variance, level, "log-log")
    if n_unknown := np.isnan(log_drop).sum():
        warn(
            f"Follow-up ends before time {horizon[0]:g} in {n_unknown} group(s), so their observed "
            "survival is NaN. Use an earlier time or fewer bins."
        )
    columns = {
        "predicted": np.bincount(bins, truth.weight * survival) / np.bincount(bins, truth.weight),
        "observed": band["survival"],
        "lower": band["lower"],
        "upper": band["upper"],
        "rows": np.bincount(bins),
    }
    return pd.DataFrame(columns, copy=False)


def _bins(survival: Floats, weight: Floats, n_bins: int, strategy: str) -> Ints:
    """Number the groups that hold rows. Each includes its upper edge."""
    order, ordered = sort_with_order(survival)
    edges = np.arange(1, n_bins + 1) / n_bins
    if strategy == "quantile":
        edges[:-1] = ordered[quantile_positions(weight[order], edges[:-1])]
    sizes = np.diff(np.searchsorted(ordered, edges, side="right"), prepend=0)
    bins = np.empty(len(order), np.intp)
    bins[order] = np.arange(np.count_nonzero(sizes)).repeat(sizes[sizes > 0])
    return bins


def _refuse_intervals(truth: Outcome) -> None:
    if (
        has_late_entries(truth)
        and truth.subject is not None
        and np.bincount(truth.subject).max() > 1
    ):
        raise ValueError(
            "The calibration curve cannot handle entry times that split a subject into several "
            "rows. Give one row a subject, with the prediction made at its start."
        )
