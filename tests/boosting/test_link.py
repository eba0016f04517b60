"""The bend and the fade of the booster's level, against known truths."""

import numpy as np
import pytest

from sksurv_lite import GradientBoostingSurvival, make_target
from sksurv_lite.boosting._link import _LARGEST, Link

TIMES = np.array([0.1, 0.5, 1.5])


def cohort(log_rate, n_rows=6000):
    """Return the additive model fitted to eight risk factors, them, and the true survival."""
    rng = np.random.default_rng(0)
    X = rng.normal(size=(n_rows, 8))
    rate = np.exp(log_rate(0.4 * X.sum(axis=1)))
    leaves, lost = rng.exponential(1 / rate), rng.uniform(0, 4, n_rows)
    y = make_target(time=np.minimum(leaves, lost), event=leaves < lost)
    model = GradientBoostingSurvival(max_iter=0, random_state=0).fit(X, y)
    return model, X, np.exp(-np.outer(rate, TIMES))


def test_risk_factors_that_overlap_are_followed():
    model, X, truth = cohort(lambda total: total - 0.4 * np.hypot(total, 1))
    assert model._link.bend == pytest.approx(-0.4, abs=0.1)
    assert np.abs(model.predict_survival_function(X, TIMES) - truth).mean() < 0.02


def test_data_that_follow_coxs_model_overrule_the_priors():
    model, X, truth = cohort(lambda total: total)
    assert abs(model._link.bend) < 0.06
    assert abs(model._link.fade) < 0.06
    assert np.abs(model.predict_survival_function(X, TIMES) - truth).mean() < 0.02


@pytest.mark.parametrize("bend", [-_LARGEST, _LARGEST])
@pytest.mark.parametrize("tilt", [-1, 1])
def test_the_strongest_link_keeps_the_order_of_rows_at_every_time(bend, tilt):
    link = Link(1 - bend * tilt, bend, 1.0, _LARGEST)
    level, drift = link.apply(np.linspace(-20, 20, 400), np.zeros(400))
    assert (np.diff([level + drift, level - drift]) > 0).all()
