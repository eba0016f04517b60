"""Confidence intervals, and the label that says which variance is behind them."""

import numpy as np
import pandas as pd
from scipy.special import ndtr, ndtri

from sksurv_lite._core.checks import check_number
from sksurv_lite._core.typing import Floats

CONF_TYPES = ("log-log", "log", "plain")
# A robust variance from fewer clusters than this is too small, often by far.
FEW_CLUSTERS = 5


def critical_value(level: float) -> float:
    """Return how many standard errors a two-sided normal interval reaches."""
    check_number("level", level, 0, 1, strict=True)
    return float(ndtri((1 + level) / 2))


def normal_interval(estimate: Floats, se: Floats, level: float) -> dict[str, Floats]:
    """Return the columns `se`, `lower` and `upper` of a symmetric interval."""
    margin = critical_value(level) * se
    return {"se": se, "lower": estimate - margin, "upper": estimate + margin}


def normal_columns(estimate: Floats, se: Floats, level: float) -> dict[str, Floats]:
    """Return estimates with their symmetric intervals, and the test that each is 0."""
    with np.errstate(all="ignore"):
        p = 2 * ndtr(-np.abs(estimate / se))
    return {"estimate": estimate, **normal_interval(estimate, se, level), "p": p}


def survival_band(
    log_drop: Floats, variance: Floats, level: float, conf_type: str
) -> dict[str, Floats]:
    """Return S, its standard error and its pointwise bounds, from -log S and its variance."""
    survival = np.exp(-log_drop)
    # A variance of 0 can round to below 0.
    error = np.where(np.isinf(log_drop), np.nan, np.sqrt(np.maximum(variance, 0)))
    margin = critical_value(level) * error
    with np.errstate(all="ignore"):
        if conf_type == "plain":
            lower, upper = survival * (1 - margin), survival * (1 + margin)
        elif conf_type == "log":
            lower, upper = np.exp(-log_drop - margin), np.exp(margin - log_drop)
        else:
            stretch = np.where(log_drop == 0, 1, np.exp(margin / log_drop))
            lower, upper = np.exp(-log_drop * stretch), np.exp(-log_drop / stretch)
    lower, upper = np.maximum(lower, 0), np.minimum(upper, 1)
    return {"survival": survival, "se": survival * error, "lower": lower, "upper": upper}


def label_variance(table: pd.DataFrame, variance: str) -> pd.DataFrame:
    """Name the kind of variance, both where it is printed and where programs can read it."""
    table.columns.name = f"({variance} se)"
    table.attrs["variance"] = variance
    return table
