"""The pooled ensemble, against slow sums over the rows of its leaves."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from sksurv_lite import RandomSurvivalForest, SurvivalTree, make_target
from sksurv_lite.forest._growing.risks import RISK_PRIOR
from sksurv_lite.forest._predicting import pooled
from tests.forest.slow import Ensemble, risk_sets, simulate


class Pooled(Ensemble):
    """The formulas of the manual, from nothing but the leaves, the samples and the periods."""

    def __init__(self, forest, X, y):
        super().__init__(forest, X, y)
        at_risk, events = risk_sets(y, np.ones(len(y)), self.times)
        self.starts, self.whole = forest._periods.starts, events / at_risk
        self.levels = forest._periods.levels[0]
        self.usual = self.by_period(events) / self.by_period(at_risk)

    def by_period(self, values):
        return np.add.reduceat(values, self.starts[:-1])

    def by_time(self, values):
        return values.repeat(np.diff(self.starts), axis=-1)

    def counts_of(self, weight):
        at_risk, events = risk_sets(self.y, weight * 1.0, self.times)
        one = np.ones(len(self.usual))
        return np.array([self.by_period(events), self.by_period(at_risk * self.whole), one])

    def ratios(self, X, oob):
        tables = self.of_leaves(X, lambda weight: self.counts_of(weight) / weight.sum())
        seen, due, one = (self.mean(tables[:, :, k], oob) for k in range(3))
        prior = pooled._OVERALL_PRIOR * one
        overall = (
            (seen.sum(axis=1)[:, None] + prior)
            / ((due @ self.levels)[:, None] + prior)
            * self.levels
        )
        overall /= 1 + self.usual * np.maximum(overall - 1, 0)
        prior = pooled._PERIOD_PRIOR * one / len(self.usual)
        return (seen + prior * overall) / (due + prior)

    def hazard(self, X, oob=False):
        return (self.by_time(self.ratios(X, oob)) * self.whole).cumsum(axis=1)

    def survival(self, X, oob=False):
        power = np.log(1 - self.ratios(X, oob) * self.usual) / np.log(1 - self.usual)
        return ((1 - self.whole) ** self.by_time(power)).cumprod(axis=1)


@pytest.fixture(scope="module", params=["ties", "continuous", "entry"])
def case(request):
    X, y = simulate(150, ties=request.param != "continuous", entry=request.param == "entry")
    y["event"] &= y["time"] < 20
    plain = {"calibrate": False, "criterion": "logrank"}
    forest = RandomSurvivalForest(n_estimators=30, min_samples_leaf=8, random_state=0, **plain)
    forest.fit(X, y)
    return forest, Pooled(forest, X, y), X, y


@pytest.mark.parametrize("oob", [False, True])
def test_curves_pool_the_counts_of_the_leaves(case, oob):
    forest, slow, X, y = case
    hazard = slow.hazard(X, oob)
    assert_allclose(forest.predict_cumulative_hazard_function(X, oob=oob), hazard, rtol=1e-6)
    assert_allclose(forest.predict_survival_function(X, oob=oob), slow.survival(X, oob), atol=1e-6)
    mortality = np.diff(hazard, prepend=0) @ (slow.times[:, None] <= y["time"]).sum(axis=1)
    assert_allclose(forest.predict_mortality(X, oob=oob), mortality, rtol=1e-6)


@pytest.mark.parametrize("oob", [False, True])
def test_risk_is_the_mean_of_observed_over_expected(case, oob):
    forest, slow, X, _ = case
    counts = slow.of_leaves(X, slow.counts_of)
    seen, due = counts[:, :, 0].sum(axis=2), counts[:, :, 1] @ slow.levels
    ratio = slow.mean(((seen + RISK_PRIOR) / (due + RISK_PRIOR))[:, :, None], oob)[:, 0]
    assert_allclose(forest.predict(X, oob=oob), ratio * slow.whole.cumsum().sum(), rtol=1e-6)


@pytest.mark.parametrize("discount", [0, 0.1])
def test_the_mean_after_given_is_the_area_under_the_steps(case, discount):
    forest, slow, X, _ = case
    given = np.linspace(0, 15, len(X))
    survival = np.column_stack([np.ones(len(X)), forest.predict_survival_function(X)])
    edges = (np.concatenate([[0], slow.times, [np.inf]]) - given[:, None]).clip(0, 6)
    widths = np.diff(-np.exp(-discount * edges) / discount if discount else edges)
    now = survival[np.arange(len(X)), slow.times.searchsorted(given, "right")]
    found = forest.predict_mean_time(X, 6, given=given, discount=discount)
    assert_allclose(found, (survival * widths).sum(axis=1) / now)


@pytest.mark.parametrize("discount", [0, 0.1])
@pytest.mark.parametrize("horizon", [None, 0.01, 2])
def test_the_mean_of_steep_and_shallow_curves_is_the_area_under_the_steps(horizon, discount):
    rng = np.random.default_rng(0)
    X = rng.standard_normal((5000, 1))  # more than one block of rows
    time = rng.exponential(np.exp(3 * X[:600, 0]))
    forest = RandomSurvivalForest(n_estimators=3, min_samples_leaf=10, random_state=0)
    forest.fit(X[:600], make_target(time=time, event=np.ones(600, bool)))
    survival = np.column_stack([np.ones(len(X)), forest.predict_survival_function(X)[:, :-1]])
    edges = np.append(0, forest.event_times_).clip(0, horizon)
    widths = np.diff(-np.exp(-discount * edges) / discount if discount else edges)
    found = forest.predict_mean_time(X, horizon, discount=discount)
    assert_allclose(found, survival @ widths, rtol=1e-10)


def test_too_many_rows_to_remember_change_nothing(case, monkeypatch):
    forest, _, X, _ = case
    options = {"given": np.linspace(0, 30, len(X)), "tail": "exponential", "oob": True}
    remembered = forest.predict_survival_function(X, [1, 9], **options)
    monkeypatch.setattr(pooled, "_MOST_REMEMBERED", 0)
    assert_array_equal(forest.predict_survival_function(X, [1, 9], **options), remembered)


def test_both_aggregations_have_the_same_trees(case):
    forest, _, X, y = case
    other = RandomSurvivalForest(**forest.get_params() | {"aggregation": "mean"}).fit(X, y)
    assert_array_equal(other.apply(X), forest.apply(X))


def test_an_early_risk_set_that_dies_out_ends_no_curve():
    y = make_target(time=[1, 4, 5, 6, 7], event=[1, 1, 0, 1, 0], entry=[0, 2, 2, 2, 2])
    tree = SurvivalTree(max_depth=0).fit(np.zeros((5, 1)), y)
    assert (tree.predict_survival_function([[0]]) > 0).all()


def test_the_last_death_of_one_group_does_not_end_a_safer_one():
    time = np.concatenate([np.arange(1, 101), np.full(200, 50)])
    y, X = make_target(time=time, event=np.arange(300) < 100), (np.arange(300) < 100)[:, None]
    risky, safe = SurvivalTree().fit(X, y).predict_survival_function(X[[0, -1]], 100)[:, 0]
    assert risky < 0.01
    assert safe > 0.9


@pytest.mark.parametrize("given", [None, 3, np.linspace(0, 30, 400)])
def test_a_lone_tree_answers_many_rows_as_it_does_each(given):
    X, y = simulate(400)
    y["event"] &= y["time"] < 20
    tree = SurvivalTree().fit(X, y)

    def predict(rows):
        options = {"given": given[rows] if np.ndim(given) else given, "tail": "exponential"}
        return np.column_stack(
            [
                tree.predict_survival_function(X[rows], [2, 9, 40], **options),
                tree.predict_cumulative_hazard_function(X[rows], [2, 9, 40], **options),
                tree.predict_time(X[rows], **options),
                tree.predict_mean_time(X[rows], 30, **options),
            ]
        )

    alone = np.vstack([predict([row]) for row in range(0, 400, 19)])
    assert_allclose(predict(slice(None))[::19], alone)
