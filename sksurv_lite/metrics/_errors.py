"""Standard errors and intervals, from each row's influence on an estimate."""

from typing import Any

import numpy as np
import pandas as pd

from sksurv_lite._core.intervals import normal_interval
from sksurv_lite._core.typing import Floats, Ints


def covariance(influence: Floats, subject: Ints | None) -> Floats:
    """Return the covariance of estimates from each row's influence, clustered by subject."""
    count = len(influence)
    if subject is not None:
        influence = np.column_stack([np.bincount(subject, column) for column in influence.T])
        count = int(np.count_nonzero(np.bincount(subject)))
    return influence.T @ influence * (count / (count - 1) if count > 1 else np.nan)


def standard_error(influence: Floats, subject: Ints | None) -> float:
    """Return the standard error of one estimate from each row's influence."""
    return float(np.sqrt(covariance(influence[:, None], subject)[0, 0]))


def estimates_table(
    estimate: Any, se: Any, level: float, low: float = -np.inf, high: float = np.inf
) -> pd.DataFrame:
    """Return estimates with their normal intervals, cut to the range that is possible."""
    estimate, se = np.asarray(estimate, float), np.asarray(se, float)
    interval = normal_interval(estimate, se, level)
    lower, upper = np.maximum(interval["lower"], low), np.minimum(interval["upper"], high)
    return pd.DataFrame({"estimate": estimate, "se": se, "lower": lower, "upper": upper})
