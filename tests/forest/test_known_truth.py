"""The default forest against the truth, where its leaves differ in follow-up."""

import numpy as np
import pytest

from sksurv_lite import CoxPH, RandomSurvivalForest, SurvivalTree, make_target


def fit(X, y, **parameters):
    return RandomSurvivalForest(n_estimators=30, random_state=0, **parameters).fit(X, y)


def near(value):
    return pytest.approx(value, abs=0.02)


def accounts(n_rows=10_000, young=1.0, seed=1):
    """Censor accounts at their age, the first feature. The hazard is 0.1, times `young` below 5."""
    rng = np.random.default_rng(seed)
    age = rng.uniform(0, 25, n_rows)
    leaves = rng.exponential(10 / np.where(age < 5, young, 1))
    y = make_target(time=np.minimum(leaves, age), event=leaves < age)
    return np.column_stack([age, rng.normal(size=(n_rows, 3))]), y


def test_the_age_of_an_account_as_a_feature():
    X, y = accounts()
    forest, active, young = fit(X, y), ~y["event"], X[:, 0] < 3
    risk = forest.predict_event_probability(
        X[active], 2, given=y["time"][active], tail="exponential"
    )
    assert risk.mean() == near(1 - np.exp(-0.2))
    assert forest.predict_survival_function(X[young], 20).mean() == near(np.exp(-2))
    assert forest.predict_time(X[young], tail="flat").mean() == pytest.approx(6.93, rel=0.1)
    assert forest.predict_mean_time(X[young], 20).mean() == pytest.approx(8.65, rel=0.1)


def test_a_short_follow_up_is_no_reason_for_a_low_risk():
    ratios = []
    for seed in range(6):  # one sample's young accounts are off by about 8%
        X, y = accounts(seed=seed)
        forest, young = fit(X, y), X[:, 0] < 3
        risks = np.array([forest.predict(X), forest.predict_mortality(X)])
        ratios.append(risks[:, young].mean(axis=1) / risks[:, ~young].mean(axis=1))
    assert np.mean(ratios, axis=0) == pytest.approx(1, abs=0.07)


def test_young_accounts_that_leave_sooner_rank_higher():
    X, y = accounts(young=2)
    forest, young = fit(X, y, oob_score=True, importance="permute"), X[:, 0] < 5
    for risk in (forest.predict(X), forest.predict_mortality(X), forest.oob_prediction_):
        assert risk[young].mean() > 1.5 * risk[~young].mean()
    assert forest.feature_importances_[0] > 0.02
    assert forest.feature_importances_.argmax() == 0


@pytest.mark.parametrize("effect", [0, 0.7])
def test_monthly_snapshots(effect):
    rng = np.random.default_rng(0)
    X, month = rng.normal(size=(5000, 36, 4)), np.tile(np.arange(36), (5000, 1))
    rate = 0.05 * np.exp(effect * (X[:, :, 0] > 0))
    wait, left = rng.exponential(1 / rate), np.minimum(rng.uniform(0, 36, (5000, 1)) - month, 1)
    event = wait < left
    rows = (left > 0) & (event.cumsum(axis=1) - event == 0)
    time = (month + np.minimum(wait, left))[rows]
    y = make_target(time=time, event=event[rows], entry=month[rows], subject=np.nonzero(rows)[0])
    forest, cox = fit(X[rows], y), CoxPH().fit(X[rows], y)
    for tenure in (0, 12, 18):
        now = X[:2000, tenure]
        ours, linear = (m.predict_event_probability(now, 3, given=tenure) for m in (forest, cox))
        truth = 1 - np.exp(-3 * rate[:2000, tenure])
        assert ours.mean() == near(truth.mean()) or ours.mean() == near(linear.mean())


@pytest.mark.parametrize("age_is_known", [False, True])
def test_accounts_observed_for_the_last_year_only(age_is_known):
    rng = np.random.default_rng(0)
    age = rng.uniform(0, 120, 40_000)
    entry = np.maximum(age - 12, 0)
    leaves = entry + rng.exponential(50, len(age))
    y = make_target(time=np.minimum(leaves, age), event=leaves < age, entry=entry)
    X = np.column_stack([age * age_is_known, rng.normal(size=(len(age), 3))])
    forest = fit(X, y)
    assert forest.predict_event_probability(X[:3000], 3, given=90).mean() == near(0.058)
    assert forest.predict_survival_function(X[:3000], 60).mean() == near(np.exp(-1.2))


def test_a_lone_tree_with_delayed_entry_gives_nobody_up():
    rng = np.random.default_rng(0)
    entry, X = rng.uniform(0, 10, 1000), rng.normal(size=(2000, 4))
    leaves = entry + rng.exponential(10 * np.exp(0.2 * X[:1000, 0]))
    y = make_target(time=np.minimum(leaves, 25), event=leaves < 25, entry=entry)
    survival = SurvivalTree().fit(X[:1000], y).predict_survival_function(X[1000:], 2)
    assert survival.min() > 0
    cox = CoxPH().fit(X[:1000], y).predict_survival_function(X[1000:], 2)
    assert survival.mean() == pytest.approx(cox.mean(), abs=0.04)


def test_a_new_plan_keeps_its_own_risk_past_its_own_follow_up():
    rng = np.random.default_rng(0)
    is_new = np.arange(8000) < 3000
    leaves, lost = np.ceil(rng.exponential(np.where(is_new, 25, 60))), np.where(is_new, 12, 72)
    y = make_target(time=np.minimum(leaves, lost), event=leaves <= lost)
    X = np.column_stack([is_new, rng.normal(size=8000)])
    risk = fit(X, y).predict_event_probability(X, 6, given=24)
    assert risk[is_new].mean() == near(1 - np.exp(-6 / 25))
    assert risk[~is_new].mean() == near(1 - np.exp(-6 / 60))


def test_a_renewal_date_belongs_to_the_plan_that_has_it():
    rng = np.random.default_rng(0)
    is_yearly = np.arange(8000) < 2000
    leaves = np.where(is_yearly, 12 * rng.geometric(0.4, 8000), rng.geometric(0.04, 8000))
    lost = rng.integers(1, 73, 8000)
    y = make_target(time=np.minimum(leaves, lost), event=leaves <= lost)
    X = np.column_stack([is_yearly, rng.normal(size=8000)])
    forest = fit(X, y)
    for given, yearly in [(10, 0), (11, 0.4), (12, 0)]:
        risk = forest.predict_event_probability(X, 1, given=given)
        assert risk[is_yearly].mean() == pytest.approx(yearly, abs=0.03)
        assert risk[~is_yearly].mean() == near(0.04)


def test_hazards_that_cross():
    rng = np.random.default_rng(0)
    shape = np.where(np.arange(8000) < 4000, 0.6, 2.5)
    leaves, lost = 10 * rng.weibull(shape), rng.uniform(0, 30, 8000)
    y = make_target(time=np.minimum(leaves, lost), event=leaves < lost)
    times = np.array([2, 6, 10, 15])
    survival = fit(shape[:, None], y).predict_survival_function(shape[:, None], times)
    for value in (0.6, 2.5):
        assert survival[shape == value].mean(axis=0) == near(np.exp(-((times / 10) ** value)))
