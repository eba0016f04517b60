"""The 2008 ensemble's predictions, against the slow mean of its leaves."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from sksurv_lite import RandomSurvivalForest, SurvivalTree, make_target
from sksurv_lite.datasets import make_loans
from sksurv_lite.forest._predicting import long_leaves
from tests.forest.slow import Ensemble, simulate


@pytest.fixture(scope="module", params=["ties", "continuous", "entry"])
def case(request):
    X, y = simulate(150, ties=request.param != "continuous", entry=request.param == "entry")
    forest = RandomSurvivalForest(
        aggregation="mean", n_estimators=30, min_samples_leaf=8, random_state=0
    ).fit(X, y)
    return forest, Ensemble(forest, X, y), X, y


def step(times, curves, at, before):
    """Read each row's step curve at its own row of `at`."""
    padded = np.column_stack([np.full(len(curves), before), curves])
    return np.take_along_axis(padded, times.searchsorted(at, "right"), axis=1)


@pytest.mark.parametrize("oob", [False, True])
def test_curves_are_means_over_the_leaves(case, oob):
    forest, slow, X, _ = case
    assert_array_equal(forest.event_times_, slow.times)
    assert_allclose(forest.predict_cumulative_hazard_function(X, oob=oob), slow.hazard(X, oob))
    assert_allclose(forest.predict_survival_function(X, oob=oob), slow.survival(X, oob))


@pytest.mark.parametrize("oob", [False, True])
def test_risk_sums_over_event_times_and_mortality_over_all_times(case, oob):
    forest, slow, X, y = case
    hazard = slow.hazard(X, oob)
    assert_allclose(forest.predict(X, oob=oob), hazard.sum(axis=1))
    mortality = step(slow.times, hazard, y["time"][None], 0).sum(axis=1)
    assert_allclose(forest.predict_mortality(X, oob=oob), mortality)


def test_new_rows_at_any_times(case):
    forest, slow, _, _ = case
    X, times = simulate(40, seed=9)[0], np.array([7.5, 0, 3, 3, 19.2, 0.01])
    expected = step(slow.times, slow.survival(X), times[None], 1)
    assert_allclose(forest.predict_survival_function(X, times), expected)


def test_a_tree_conserves_events():
    X, y = simulate(200)
    tree = SurvivalTree(aggregation="mean").fit(X, y)
    hazard = tree.predict_cumulative_hazard_function(X, y["time"])
    assert np.trace(hazard) == pytest.approx(y["event"].sum())


def follow_up_ends(slow, X, oob):
    """Return the first time by which more than half of each row's leaves have ended."""
    ends = slow.of_leaves(X, lambda counts: slow.y["time"][counts > 0].max())
    rows = [row[bag == 0] if oob else row for row, bag in zip(ends, slow.counts, strict=True)]
    return np.array([min(end for end in row if np.mean(row <= end) > 0.5) for row in rows])


@pytest.mark.parametrize("oob", [False, True])
def test_with_given_follow_up_ends_where_most_leaves_do(case, oob):
    forest, slow, X, _ = case
    ends = follow_up_ends(slow, X, oob)
    given, times = np.minimum(ends / 2, 2), np.linspace(0.05, 24, 40)
    at, survival = given[:, None] + times, slow.survival(X, oob)
    capped = step(slow.times, survival, np.minimum(at, ends[:, None]), 1)
    expected = capped / step(slow.times, survival, given[:, None], 1)
    flat = forest.predict_survival_function(X, times, given=given, tail="flat", oob=oob)
    assert_allclose(flat, expected)
    with pytest.warns(UserWarning, match="tail="):
        plain = forest.predict_survival_function(X, times, given=given, oob=oob)
    assert_allclose(plain, np.where((at > ends[:, None]) & (capped > 0), np.nan, expected))


def test_the_exponential_tail_starts_there_at_the_recent_hazard():
    X, y = simulate(300, ties=False)
    forest = RandomSurvivalForest(
        aggregation="mean", n_estimators=15, min_samples_leaf=15, random_state=0
    ).fit(X, y)
    slow = Ensemble(forest, X, y)
    ends = follow_up_ends(slow, X, False)
    early, last = step(slow.times, slow.hazard(X), ends[:, None] * [0.8, 1], 0).T
    expected = last + (last - early) / (ends / 5) * (40 - ends)
    found = forest.predict_cumulative_hazard_function(X, 40, tail="exponential")[:, 0]
    goes_on = step(slow.times, slow.survival(X), ends[:, None], 1)[:, 0] > 0
    is_recent = goes_on & (last > early)
    assert is_recent.mean() > 0.5
    assert_allclose(found[is_recent], expected[is_recent])
    assert (found > last)[goes_on].all()


def test_a_new_plan_is_not_given_zero_risk_past_its_own_follow_up():
    rng = np.random.default_rng(0)
    is_new = np.arange(1000) < 400
    leaves, lost = rng.exponential(np.where(is_new, 15, 60)), np.where(is_new, 12, 72)
    y = make_target(time=np.minimum(leaves, lost), event=leaves < lost)
    X = np.column_stack([is_new, rng.normal(size=1000)])
    forest = RandomSurvivalForest(aggregation="mean", n_estimators=50, random_state=0).fit(X, y)
    with pytest.warns(UserWarning, match="tail="):
        risk = forest.predict_event_probability(X, 3, given=12)[:, 0]
    assert_array_equal(np.isnan(risk), is_new)
    risk = forest.predict_event_probability(X[is_new], 3, given=12, tail="exponential")
    assert risk.min() > 0
    assert risk.mean() == pytest.approx(1 - np.exp(-3 / 15), abs=0.05)
    assert np.isfinite(forest.predict_survival_function(X, 72)).all()  # the published ensemble


@pytest.mark.filterwarnings("ignore:.*row")
@pytest.mark.parametrize("oob", [False, True])
@pytest.mark.parametrize("given", [None, np.linspace(0, 90, 400)])
def test_searching_long_leaves_gives_what_walking_them_does(oob, given, monkeypatch):
    X, y = make_loans(400, random_state=0)
    forest = RandomSurvivalForest(aggregation="mean", n_estimators=4, max_depth=2, random_state=0)
    forest.fit(X, y)
    options, times = {"oob": oob, "given": given, "tail": "exponential"}, [0, 7, 30, 100]

    def predict():
        return np.column_stack(
            [
                forest.predict_survival_function(X, times, **options),
                forest.predict_cumulative_hazard_function(X, times, **options),
                forest.predict_event_probability(X, times, cause="default", **options),
                forest.predict_time(X, 0.37, **options),
                forest.predict_mean_time(X, 40, **options),
                forest.predict_mean_time(X, 40, discount=0.05, **options),
            ]
        )

    walked = predict()
    monkeypatch.setattr(long_leaves, "_LONG", 0)
    monkeypatch.setattr(long_leaves, "_JUMPS_WORTH_A_SEARCH", 0)
    assert isinstance(forest._curves(X), long_leaves.LongLeafCurves)
    assert_allclose(predict(), walked, atol=1e-12)
