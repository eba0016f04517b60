"""Data with every kind of censoring."""

from typing import NamedTuple

import numpy as np
import pandas as pd

from sksurv_lite import make_interval_target
from sksurv_lite._data.outcome import INTERVAL, RIGHT
from sksurv_lite._data.target import check_target


class Study(NamedTuple):
    X: pd.DataFrame
    y: np.ndarray

    def outcome(self, weights=None):
        return check_target(self.y, weights, (RIGHT, INTERVAL))


def visits(n_rows, entry=False, cured=0.0, seed=0):
    """Return Weibull times, of which a third are exact and the rest are seen at two visits."""
    rng = np.random.default_rng(seed)
    X = pd.DataFrame({"dose": rng.normal(size=n_rows), "flag": rng.integers(0, 2, n_rows)})
    time = 6 * rng.weibull(1.4, n_rows) * np.exp(0.4 * X["dose"] - 0.5 * X["flag"]).to_numpy()
    time[rng.random(n_rows) < cured] = np.inf
    first = rng.uniform(1, 4, n_rows)
    second = first + rng.uniform(1, 60 if cured else 8, n_rows)
    lower = np.select([time > second, time > first], [second, first], 0)
    upper = np.select([time > second, time > first], [np.inf, second], first)
    is_exact = (np.arange(n_rows) % 3 == 0) & (time <= second)
    lower, upper = np.where(is_exact, time, lower), np.where(is_exact, time, upper)
    entries = lower * rng.uniform(-0.5, 0.5, n_rows).clip(0) if entry else None
    return Study(X, make_interval_target(lower=lower, upper=upper, entry=entries))
