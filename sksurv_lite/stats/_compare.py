"""Differences between the curves of groups, at a time or in restricted mean."""

from typing import Any

import numpy as np
import pandas as pd

from sksurv_lite._core.checks import check_number, warn
from sksurv_lite._core.intervals import label_variance, normal_columns
from sksurv_lite._data.columns import float_frame
from sksurv_lite._wrapper import as_survival
from sksurv_lite.nonparametric import AalenJohansen, KaplanMeier, NelsonAalen


def compare_groups(
    curves: Any,
    *,
    time: float | None = None,
    horizon: float | None = None,
    cause: Any = None,
    level: float = 0.95,
) -> pd.DataFrame:
    """Estimate each group less the first, in survival at a time or in restricted mean.

    Parameters
    ----------
    curves : estimator
        A fitted `KaplanMeier`, `NelsonAalen` or `AalenJohansen` with `by`. The groups must be
        independent, so no subject may be in two. Make `by` a category to choose which is first.
    time : float, optional
        When to compare survival.
    horizon : float, optional
        Up to when to compare the mean time survived. Give either this or `time`.
    cause : label, optional
        With `AalenJohansen`, the cause whose incidence or time lost is compared.
    level : float, default=0.95
        The coverage of the interval.

    Returns
    -------
    DataFrame
        `estimate`, `se`, `lower`, `upper` and `p`, indexed by each group but the first. They are
        NaN, with a warning, where a group was not followed that long.

    References
    ----------
    Klein et al. (2007), Statistics in Medicine 26, 4505-4519. Royston and Parmar (2013), BMC
    Medical Research Methodology 13, 152.

    Examples
    --------
    >>> from sksurv_lite.datasets import load_gbsg2
    >>> curves = KaplanMeier(by="horTh").fit(*load_gbsg2())
    >>> compare_groups(curves, horizon=1825)["estimate"].round().to_dict()
    {'yes': 149.0}
    """
    model = as_survival(curves).estimator
    if not isinstance(model, KaplanMeier | NelsonAalen | AalenJohansen):
        raise TypeError(
            "compare_groups needs a KaplanMeier, NelsonAalen or AalenJohansen; got "
            f"{type(model).__name__}. For a regression, see adjusted_curves and contrast."
        )
    if model._grouping is None or len(labels := model._grouping.labels) < 2:
        raise ValueError("compare_groups needs two groups or more: fit the curves with by=.")
    if (time is None) == (horizon is None):
        raise ValueError("Give either time, to compare survival, or horizon, to compare means.")
    if model._shares_subjects:
        raise ValueError(
            "Some subjects have rows in several groups, so the curves are not independent and "
            "their variances do not add. Bootstrap the subjects, or use logrank_test or CoxPH."
        )
    table = _estimates(model, time, horizon, cause, labels.shape[1])
    value, error = table.iloc[:, -2:].to_numpy().T
    error = np.where(np.isnan(error) & (value == 0), 0, error)  # Greenwood's, where S is 0
    if np.isnan(value).any():
        warn(
            f"{np.isnan(value).sum()} group(s) were not followed that long, so their differences "
            f"are NaN. Every group was followed to {model._life_table.ends.min():g}."
        )
    columns = normal_columns(value[1:] - value[0], np.hypot(error[1:], error[0]), level)
    result = float_frame(columns, labels.set_index(list(labels.columns)).index[1:])
    return label_variance(result, table.attrs["variance"])


def _estimates(model: Any, time: Any, horizon: Any, cause: Any, n_by: int) -> pd.DataFrame:
    """Return each group's estimate and its standard error."""
    if time is not None:
        check_number("time", time)
    if cause is None and not isinstance(model, AalenJohansen):
        table = model.restricted_mean(horizon) if time is None else model.summary(time)
        return table.iloc[:, n_by:][["mean" if time is None else "survival", "se"]]
    if cause is None or model._find_cause(cause) is None:
        raise ValueError(f"cause must be one of {model.causes_.tolist()}; got {cause!r}.")
    table = model.restricted_time_lost(horizon) if time is None else model.summary(time)
    table = table.iloc[:, n_by:]  # by position, as a group may be called "cause"
    return table.loc[table["cause"] == cause, ["estimate" if time is None else "incidence", "se"]]
