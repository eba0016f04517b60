"""Trees and forests with competing causes."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from sksurv_lite import RandomSurvivalForest, SurvivalTree, make_target
from sksurv_lite.datasets import make_loans
from sksurv_lite.datasets._loans import true_loan_incidence
from tests.forest.slow import Builder, Ensemble, death_times, risk_sets, same_groups, simulate

BOTH = pytest.mark.parametrize("aggregation", ["pooled", "mean"])
LOANS, Y = make_loans(6000, random_state=0)


def forest_of(n_estimators=30, **parameters):
    return RandomSurvivalForest(n_estimators=n_estimators, random_state=0, **parameters)


def with_causes(n_rows=120, entry=False):
    """Return three causes, whose shares depend on the last feature."""
    X, y = simulate(n_rows, entry=entry)
    cause = np.digitize(X[:, 2] + np.random.default_rng(1).normal(size=n_rows), [-0.5, 0.5]) + 1
    fields = {"time": y["time"], "entry": y["entry"] if entry else None}
    return X, make_target(event=cause * y["event"], censored_value=0, **fields)


def only(y, cause):
    y = y.copy()
    y["event"] &= y["cause"] == cause
    return y


def incidence_of(y, weight, times, cause):
    at_risk, events = risk_sets(y, weight * 1.0, times)
    at_risk = np.maximum(at_risk, 1e-9)
    before = np.append(1, np.cumprod(1 - events / at_risk)[:-1])
    return np.cumsum(before * risk_sets(only(y, cause), weight * 1.0, times)[1] / at_risk)


def summed_logrank(y, weight, left):
    total, times = 0, death_times(y)
    for cause in (1, 2, 3):
        (Y, d), (Y1, d1) = (risk_sets(only(y, cause), w, times) for w in (weight, weight * left))
        expected = np.sum(d * Y1 / Y)
        if 1e-9 < expected < d.sum() - 1e-9:
            total += (d1.sum() - expected) ** 2 * d.sum() / (expected * (d.sum() - expected))
    return total


@pytest.mark.parametrize("entry", [False, True])
def test_a_split_has_the_largest_sum_of_the_causes_statistics(entry):
    X, y = with_causes(entry=entry)
    weight = np.random.default_rng(0).integers(1, 4, len(y)) * 1.0
    tree = SurvivalTree(min_samples_leaf=8, min_events_leaf=2, max_bins=None).fit(X, y, weight)
    assert tree.get_n_leaves() > 5
    assert same_groups(tree.apply(X), Builder(summed_logrank, 8, 2).leaves(X, y, weight))


@pytest.mark.parametrize("as_text", [False, True])
def test_a_feature_that_only_swaps_the_causes_is_found(as_text):
    rng = np.random.default_rng(0)
    level = rng.integers(0, 12, 2000)
    swaps = level % 2 == 0 if as_text else level < 6
    X = pd.DataFrame({"level": np.array(list("abcdefghijkl"))[level] if as_text else level})
    X["noise"], cause = rng.normal(size=2000), 1 + (rng.random(2000) < np.where(swaps, 0.8, 0.2))
    y = make_target(time=rng.exponential(size=2000), event=cause, censored_value=0)
    assert same_groups(SurvivalTree(max_depth=1).fit(X, y).apply(X), swaps)


@BOTH
def test_a_tree_without_splits_has_the_incidences_of_r(aggregation):
    time, status = [0, 2, 2, 2, 3, 5, 5, 7, 8, 10], [1, 1, 2, 0, 2, 1, 2, 0, 1, 0]
    y = make_target(time=time, event=status, censored_value=0)
    tree = SurvivalTree(aggregation=aggregation).fit(np.zeros((10, 1)), y)
    found = tree.predict_event_probability([[0]], [0, 2.5, 6, 10], cause=1)[0]
    assert_allclose(found, [0.1, 0.2, 0.3166667, 0.4916667], rtol=1e-6)


@pytest.mark.parametrize("oob", [False, True])
def test_the_mean_is_that_of_the_leaves_aalen_johansen_curves(oob):
    X, y = with_causes(entry=True)
    forest = forest_of(aggregation="mean", min_samples_leaf=10).fit(X, y)
    slow = Ensemble(forest, X, y)
    expected = slow.mean(slow.of_leaves(X, lambda w: incidence_of(y, w, slow.times, 2)), oob)
    assert_allclose(forest.predict_event_probability(X, cause=2, oob=oob), expected, atol=1e-12)
    assert_allclose(forest.predict(X, cause=2, oob=oob), expected.mean(axis=1))


@BOTH
@pytest.mark.parametrize("given", [None, np.linspace(0, 5, 300)])
@pytest.mark.parametrize("tail", ["flat", "exponential", 6])
def test_survival_and_the_incidences_add_up_and_none_falls(aggregation, given, tail):
    X, y = with_causes(300, entry=True)
    forest = forest_of(aggregation=aggregation, min_samples_leaf=40).fit(X, y)
    options = {"times": np.linspace(0, 40, 90), "given": given, "tail": tail, "oob": True}
    parts = np.array([forest.predict_event_probability(X, cause=c, **options) for c in (1, 2, 3)])
    assert_allclose(parts.sum(axis=0) + forest.predict_survival_function(X, **options), 1)
    assert np.diff(parts).min() > -1e-12


@pytest.fixture(scope="module")
def book():
    return forest_of(60, oob_score=True).fit(LOANS, Y)


@pytest.mark.parametrize("cause", ["default", "prepaid"])
def test_the_true_incidences_of_a_loan_book(book, cause):
    new, times = make_loans(2000, random_state=1)[0], [12, 36, 60]
    truth = true_loan_incidence(new, times, cause)
    found = book.predict_event_probability(new, times, cause=cause)
    assert_allclose(found.mean(axis=0), truth.mean(axis=0), atol=0.02)
    assert np.abs(found - truth).mean() < 0.04
    assert np.corrcoef(book.predict(new, cause=cause), truth[:, 1])[0, 1] > 0.8


def test_the_out_of_bag_score_of_a_cause_counts_the_others_as_never():
    X, y = with_causes()
    forest = forest_of(oob_score=True).fit(X, y)
    for cause, score in zip(forest.causes_, forest.oob_cause_scores_, strict=True):
        risk, is_case = forest.predict(X, cause=cause, oob=True), only(y, cause)["event"]
        time = np.where(y["event"] & ~is_case, np.inf, y["time"] + 0.5 * ~y["event"])
        pairs = is_case[:, None] & (time[:, None] < time)
        assert score == pytest.approx((np.sign(risk[:, None] - risk)[pairs].mean() + 1) / 2)


def test_importance_by_cause(book):
    default, prepaid = (book.oob_importance(LOANS, Y, cause=c)["importance"] for c in book.causes_)
    assert default.idxmax() == "credit_score"
    assert default["debt_to_income"] > 3 * prepaid["debt_to_income"]
    assert prepaid["interest_rate"] > 3 * default["interest_rate"]
    assert max(abs(default["region"]), abs(prepaid["region"])) < 0.003


def test_the_order_of_the_rows_plays_no_part():
    X, y = with_causes(300)
    forests = forest_of().fit(X, y), forest_of().fit(X[::-1], y[::-1])
    assert_allclose(*(forest.predict_event_probability(X, cause=1) for forest in forests))


@BOTH
def test_one_cause_is_the_plain_forest_and_an_absent_one_never_comes(aggregation):
    X, plain = simulate()
    y = make_target(
        time=plain["time"], event=np.where(plain["event"], "a", "-"), censored_value="-"
    )
    forest = forest_of(aggregation=aggregation).fit(X, y)
    incidence, risk = forest.predict_event_probability(X, cause="a"), forest.predict(X, cause="a")
    with pytest.warns(UserWarning, match="incidence 0"):
        assert not forest.predict(X, cause="b").any()
    forest.fit(X, plain)
    assert_allclose(incidence, forest.predict_event_probability(X), atol=1e-12)
    assert_array_equal(risk, forest.predict(X))
    with pytest.raises(ValueError, match="needs a model of competing causes"):
        forest.predict(X, cause="a")


def test_a_cause_whose_rows_have_no_weight_never_comes():
    X, y = with_causes()
    forest = forest_of(oob_score=True).fit(X, y, y["cause"] != 2)
    assert not forest.predict_event_probability(X, cause=2).any()
    assert np.isfinite(forest.predict_event_probability(X, cause=1)).all()


@pytest.mark.parametrize("criterion", ["logrank_score", "conserve"])
def test_rules_for_one_kind_of_event_are_refused(criterion):
    with pytest.raises(ValueError, match="competing causes"):
        SurvivalTree(criterion=criterion).fit(*with_causes())
