"""Every estimator against the truth of simulations in which follow-up is uneven.

Each has a constant hazard, so that every model that takes the logarithm of time, or no shape at
all, contains the truth or comes close to it.
"""

from functools import cache

import numpy as np
import pandas as pd
import pytest

from sksurv_lite import make_target
from sksurv_lite.stats import split_at_times
from tests.models import CAN_FIT_A_CONSTANT_HAZARD, each, fit


def accounts(rng, n_rows, rate):
    """Return features, and lifetimes whose hazard is `rate`, or twice that on the pro plan."""
    X = pd.DataFrame(rng.normal(size=(n_rows, 3)), columns=["usage", "calls", "noise"])
    X["plan"] = rng.choice(["basic", "pro"], n_rows)
    hazard = np.where(X["plan"] == "pro", 2 * rate, rate)
    return X, hazard, rng.exponential(1 / hazard)


@cache
def simulate(kind):
    """Return X, y, each row's hazard, and the tenures at which the data knows the risk."""
    rng = np.random.default_rng(7)
    if kind == "the sign-up date is a feature":
        X, hazard, lifetime = accounts(rng, 24_000, 0.05)
        age = rng.uniform(0, 25, len(X))
        y = make_target(time=np.minimum(lifetime, age), event=lifetime <= age)
        return X.assign(noise=age), y, hazard, [0, 5, 10]
    if kind == "one plan is followed for less":
        X, hazard, lifetime = accounts(rng, 24_000, 0.04)
        followed = np.where(X["plan"] == "pro", 14, 40) * rng.uniform(0.7, 1, len(X))
        y = make_target(time=np.minimum(lifetime, followed), event=lifetime <= followed)
        return X, y, hazard, [0, 4, 8]
    if kind == "only the last year is on record":
        X, hazard, lifetime = accounts(rng, 24_000, 0.015)
        age = rng.uniform(1, 60, len(X))
        entry = np.maximum(age - 12, 0)
        y = make_target(
            time=np.maximum(np.minimum(lifetime, age), entry + 1e-6),
            event=lifetime <= age,
            entry=entry,
        )
        seen = lifetime > entry
        return X[seen], y[seen], hazard[seen], [2, 20, 40]
    X, hazard, lifetime = accounts(rng, 6000, 0.03)
    followed = rng.uniform(0, 30, len(X))
    y = make_target(time=np.minimum(lifetime, followed), event=lifetime <= followed)
    X, y, rows = split_at_times(X, y, np.arange(1, 30), return_rows=True)
    fresh = {name: rng.normal(size=len(y)) for name in ("usage", "calls", "noise")}
    return X.assign(**fresh), y, hazard[rows], [0, 6, 12]


@each(CAN_FIT_A_CONSTANT_HAZARD)
@pytest.mark.parametrize(
    "kind",
    [
        "the sign-up date is a feature",
        "one plan is followed for less",
        "only the last year is on record",
        "monthly snapshots",
    ],
)
def test_the_mean_risk_of_the_next_three_months(model, kind):
    X, y, hazard, tenures = simulate(kind)
    fitted, rows = fit(model, X, y), slice(None, None, len(y) // 1000)
    for tenure in tenures:
        risk = fitted.predict_event_probability(X[rows], 3, given=tenure, tail="exponential")
        assert risk.mean() == pytest.approx(1 - np.exp(-3 * hazard[rows]).mean(), abs=0.02)
