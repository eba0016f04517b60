"""The booster's loss and baseline, against slow arithmetic and against Cox's model."""

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy.optimize import minimize

from sksurv_lite import CoxPH
from sksurv_lite._data.target import check_target
from sksurv_lite._losses.piecewise import DRIFT, LEVEL, PiecewiseExponential
from sksurv_lite._risk.drift import TREND, Periods
from tests.losses.cases_boosting import case
from tests.losses.test_derivatives import differences
from tests.models import customers

with_and_without_entry = pytest.mark.parametrize("entry", [False, True])


@with_and_without_entry
@pytest.mark.parametrize("k", [LEVEL, DRIFT])
def test_slopes_of_the_profile_likelihood(entry, k):
    loss, predictors = case(entry, PiecewiseExponential)
    slope = loss.at(predictors).derivatives(k)[0]
    assert_allclose(slope, differences(loss, predictors, k, lambda point: point.value), atol=1e-7)
    far = loss.at([values + 800 for values in predictors])
    assert_allclose(far.derivatives(k)[0], slope, atol=1e-10)


@with_and_without_entry
def test_the_baseline_against_efrons_sum(entry):
    rng = np.random.default_rng(0)
    outcome = check_target(customers(600, entry=entry)[1], rng.uniform(0.5, 2, 600))
    periods, (level, drift) = Periods(outcome), rng.normal(size=(2, 600)) / 2
    slow = []
    for time, period in zip(periods.times, periods.period, strict=True):
        risk = outcome.weight * np.exp(level + TREND[period] * drift)
        at_risk = (outcome.time >= time) & (outcome.entry < time if entry else True)
        dead = outcome.event & (outcome.time == time)
        left = risk[at_risk].sum() - risk[dead].sum() * np.arange(dead.sum()) / dead.sum()
        slow.append((outcome.weight[dead].mean() / left).sum())
    # The integral that stands for the sum parts from it only in the smallest risk sets.
    assert_allclose(periods.baseline(level, drift)[:20], slow[:20], rtol=1e-4)


@with_and_without_entry
def test_its_maximum_is_close_to_coxs(entry):
    X, y = customers(2000, entry=entry)
    design = X[["usage", "calls"]].to_numpy(float)
    cox, still = CoxPH().fit(design, y), np.zeros(len(y))
    periods = Periods(check_target(y))
    loss = PiecewiseExponential.on_clock(periods, periods.baseline(cox.predict(design), still))
    best = minimize(lambda coef: -loss.at([design @ coef, still]).value, [0, 0])
    assert_allclose(best.x, cox.coef_, atol=0.003)
