"""A model whose predictions the test dictates."""

import numpy as np

from sksurv_lite import make_target
from sksurv_lite._curves.protocol import Curves
from sksurv_lite.base import SurvivalEstimator


class Known(SurvivalEstimator):
    """`function(X, times, given, cause)` is S, or 1 less the incidence of a cause."""

    event_times_, causes_, _subjects = np.ones(1), np.array([1, 2]), None

    def __init__(self, function=None):
        self.function = function

    def predict(self, X, cause=None):
        return X[:, 0]

    def _curves(self, X):
        return _KnownCurves(self.function, X)


class _KnownCurves(Curves):
    take = cumulative_hazard = quantile = mean = None

    def __init__(self, function, X):
        self.function, self.X, self.n_rows = function, X, len(X)

    def survival(self, times, given, tail):
        return self.function(self.X, times, 0 if given is None else given[:, None], None)

    def incidence(self, cause, times, given, tail):
        return 1 - self.function(self.X, times, 0 if given is None else given[:, None], cause + 1)


def weibull(X, times, given, cause=None, shape=1.5, factor=1.0):
    """The truth of `lives`. 40% of the events have cause 1, whenever they come."""
    rate = factor * np.exp(0.7 * X[:, :1])
    survival = np.exp(-rate * (((given + times) / 20) ** shape - (given / 20) ** shape))
    return survival if cause is None else 1 - (0.4 if cause == 1 else 0.6) * (1 - survival)


def lives(rng, n):
    """Return X, the uncensored times and their causes."""
    X = rng.normal(size=(n, 1))
    time = 20 * (rng.exponential(size=n) / np.exp(0.7 * X[:, 0])) ** (1 / 1.5)
    return X, time, 1 + (rng.random(n) > 0.4)


def censor(time, cause, end, **fields):
    status = cause * (time <= end)
    return make_target(time=np.minimum(time, end), event=status, censored_value=0, **fields)


def snapshots(time, cause, end, step=3):
    """Return the subject of each row, and a target with a row for each `step` of follow-up."""
    stop = np.minimum(time, end)
    counts = np.ceil(stop / step).astype(int)
    subject = np.arange(len(time)).repeat(counts)
    entry = step * (np.arange(len(subject)) - (counts.cumsum() - counts)[subject])
    ends = np.minimum(stop[subject], entry + step)
    return subject, censor(time[subject], cause[subject], ends, entry=entry, subject=subject)
