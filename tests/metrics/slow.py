"""The metrics written from their definitions, pair by pair and row by row."""

import numpy as np

from sksurv_lite import make_target


def sample(seed, n=70, *, entry=False, tied=True):
    rng = np.random.default_rng(seed)
    risk = rng.normal(size=n).round(1 if tied else 12)
    event_time, censor_time = rng.exponential(8 * np.exp(-risk)), rng.uniform(0, 20, n)
    time = np.minimum(event_time, censor_time)
    time = np.ceil(time) if tied else time
    start = np.floor(time * rng.random(n) * (rng.random(n) < 0.6)) if entry else None
    y = make_target(time=time, event=event_time <= censor_time, entry=start)
    return y, risk, rng.uniform(0.2, 3, n)


def uncensored_before(y, weight, t):
    """The Kaplan-Meier curve of censoring just before t. Events leave before tied censoring."""
    chance = 1.0
    for s in np.unique(y["time"][~y["event"] & (y["time"] < t)]):
        censored = (y["time"] == s) & ~y["event"]
        chance *= 1 - weight[censored].sum() / weight[censored | (y["time"] > s)].sum()
    return chance


def survived(y, t):
    return (y["time"] > t) | ((y["time"] == t) & ~y["event"])


def concordance(y, risk, weight, time_weight=lambda t: 1.0):
    right = total = 0.0
    for i in np.flatnonzero(y["event"]):
        t = y["time"][i]
        others = survived(y, t) & (y["entry"] < t if "entry" in y.dtype.names else True)
        pair = weight[i] * weight[others] * time_weight(t)
        right += pair @ ((risk[i] > risk[others]) + (risk[i] == risk[others]) / 2)
        total += pair.sum()
    return right / total


def censoring_weights(y, weight, t, y_train=None):
    source = (y, weight) if y_train is None else (y_train, np.ones(len(y_train)))
    known = survived(y, t) | y["event"]
    chance = [uncensored_before(*source, min(time, t)) for time in y["time"]]
    return weight * known / chance / weight.sum()


def brier(y, survival, t, weight, y_train=None):
    return censoring_weights(y, weight, t, y_train) @ (survived(y, t) - survival) ** 2


def auc(y, risk, t, weight, y_train=None):
    weight, alive = censoring_weights(y, weight, t, y_train), survived(y, t)
    right = (1 + np.sign(risk[~alive, None] - risk[alive])) / 2
    return np.average(right, weights=np.outer(weight[~alive], weight[alive]))


def kaplan_meier(y, t):
    """S(t) with its 95% log-log bounds, from Greenwood's variance."""
    survival, variance = 1.0, 0.0
    for s in np.unique(y["time"][y["event"] & (y["time"] <= t)]):
        at_risk, events = np.sum(y["time"] >= s), np.sum(y["event"] & (y["time"] == s))
        if events == at_risk:
            return 0, np.nan, np.nan
        survival *= 1 - events / at_risk
        variance += events / (at_risk * (at_risk - events))
    if t > y["time"].max():
        return np.nan, np.nan, np.nan
    stretch = 1 if survival == 1 else np.exp(1.959963985 * np.sqrt(variance) / -np.log(survival))
    return survival, survival**stretch, survival ** (1 / stretch)
