"""The split rules and the limits on leaves, against the textbook."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.stats import chisquare

from sksurv_lite import RandomSurvivalForest, SurvivalTree, make_target
from tests.forest import slow
from tests.forest.slow import Builder, simulate

RULES = {"logrank": slow.logrank, "logrank_score": slow.logrank_score, "conserve": slow.conserve}
CRITERIA = [*RULES, "logrank_random"]


def weights_of(kind, n_rows):
    rng = np.random.default_rng(1)
    if kind == "fractional":
        weight = rng.uniform(0.2, 3, n_rows)
        return weight / weight.mean()
    return rng.integers(1, 4, n_rows) * 1.0 if kind == "counts" else np.ones(n_rows)


def exact_tree(criterion="logrank", min_rows=6, min_times=1, **parameters):
    return SurvivalTree(
        criterion=criterion,
        max_bins=None,
        min_samples_leaf=min_rows,
        min_events_leaf=min_times,
        **parameters,
    )


@pytest.mark.parametrize("criterion", RULES)
@pytest.mark.parametrize("weights", ["none", "counts", "fractional"])
@pytest.mark.parametrize("entry", [False, True])
@pytest.mark.parametrize("ties", [False, True])
def test_a_tree_picks_the_textbook_splits(criterion, weights, entry, ties):
    X, y = simulate(90, ties=ties, entry=entry)
    weight = weights_of(weights, len(y))
    expected = Builder(RULES[criterion], 6, 1).leaves(X, y, weight)
    assert expected.max() >= 7
    assert_array_equal(exact_tree(criterion).fit(X, y, weight).apply(X), expected)


@pytest.mark.parametrize("criterion", RULES)
@pytest.mark.parametrize(("min_rows", "min_times"), [(1, 3), (4, 2), (5, 0), (1, 1)])
@pytest.mark.parametrize("entry", [False, True])
def test_limits_on_leaves_bind_as_in_the_textbook(criterion, min_rows, min_times, entry):
    X, y = simulate(70, seed=2, entry=entry)
    expected = Builder(RULES[criterion], min_rows, min_times).leaves(X, y, np.ones(len(y)))
    assert_array_equal(exact_tree(criterion, min_rows, min_times).fit(X, y).apply(X), expected)


@pytest.mark.parametrize("criterion", RULES)
def test_missing_values_take_the_better_side(criterion):
    X, y = simulate(100, seed=3, entry=True)
    X[np.random.default_rng(0).random(X.shape) < 0.2] = np.nan
    expected = Builder(RULES[criterion], 6, 2).leaves(X, y, np.ones(len(y)))
    assert slow.same_groups(exact_tree(criterion, 6, 2).fit(X, y).apply(X), expected)


def test_more_values_than_fit_in_a_byte():
    X, y = simulate(420, seed=4, n_features=2)
    expected = Builder(slow.logrank, 3, 1).leaves(X, y, np.ones(len(y)))
    assert_array_equal(exact_tree(min_rows=3).fit(X, y).apply(X), expected)


def test_missing_values_among_more_than_fit_in_a_byte():
    X, y = simulate(420, seed=4, n_features=2, entry=True)
    X[::6, 0] = np.nan
    expected = Builder(slow.logrank, 5, 1).leaves(X, y, np.ones(len(y)))
    assert slow.same_groups(exact_tree(min_rows=5).fit(X, y).apply(X), expected)


def test_a_forest_splits_its_bootstrap_samples_as_the_textbook_does():
    X, y = simulate(130, seed=5)
    parameters = exact_tree(random_state=0).get_params()
    forest = RandomSurvivalForest(n_estimators=3, **parameters).fit(X, y)
    for leaves, sample in zip(forest.apply(X).T, forest.estimators_samples_, strict=True):
        rows, counts = np.unique(sample, return_counts=True)
        expected = Builder(slow.logrank, 6, 1).leaves(X[rows], y[rows], counts * 1.0)
        assert_array_equal(leaves[rows], expected)


@pytest.mark.parametrize("criterion", ["logrank", "logrank_random"])
@pytest.mark.parametrize("weights", ["none", "fractional"])
@pytest.mark.parametrize("entry", [False, True])
def test_with_one_cut_a_feature_the_quick_rules_are_the_log_rank_rule(criterion, weights, entry):
    X, y = simulate(200, seed=6, entry=entry, n_features=8)
    X, weight = (X > 0) * 1.0, weights_of(weights, len(y))
    tree = SurvivalTree(criterion=criterion, min_samples_leaf=6, min_events_leaf=1)
    expected = Builder(slow.logrank, 6, 1).leaves(X, y, weight)
    assert_array_equal(tree.fit(X, y, weight).apply(X), expected)


@pytest.mark.parametrize("seed", range(8))
def test_the_best_of_the_random_cuts_wins(seed):
    X, y = simulate(seed=seed)
    stump = exact_tree("logrank_random", max_depth=1, random_state=seed)
    # With the other features made constant, the same seed shows the cut that each one drew.
    cuts = [stump.fit(alone, y).apply(alone) == 0 for alone in X * np.eye(3)[:, None]]
    best = max(cuts, key=lambda left: slow.logrank(y, np.ones(len(y)), left))
    assert_array_equal(stump.fit(X, y).apply(X) == 0, best)


def test_random_cuts_are_uniform_over_those_allowed():
    X, y = np.arange(20.0)[:, None], simulate(20)[1]
    parameters = exact_tree("logrank_random", 5, 0, max_depth=1, random_state=0).get_params()
    forest = RandomSurvivalForest(n_estimators=2000, bootstrap=False, **parameters).fit(X, y)
    sizes, counts = np.unique((forest.apply(X) == 0).sum(axis=0), return_counts=True)
    assert_array_equal(sizes, range(5, 16))
    assert chisquare(counts).pvalue > 0.01


def test_binned_and_screened_cuts_come_close_to_the_best():
    shares = []
    for seed in range(10):
        X, y = simulate(600, seed)
        gains = [
            slow.logrank(y, np.ones(len(y)), tree.fit(X, y).apply(X) == 0)
            for tree in (SurvivalTree(max_depth=1), SurvivalTree(max_depth=1, max_bins=None))
        ]
        shares.append(gains[0] / gains[1])
    assert 0.9 < min(shares) <= max(shares) <= 1
    assert np.mean(shares) > 0.98


@pytest.mark.parametrize("max_bins", [2, 5, 300])
def test_bins_are_quantiles(max_bins):
    X, y = simulate(3000, ties=False)
    tree = SurvivalTree(max_bins=max_bins, min_samples_leaf=1, min_events_leaf=0).fit(X[:, :1], y)
    assert_array_equal(np.bincount(tree.apply(X[:, :1])), [3000 // max_bins] * max_bins)


def test_a_common_value_does_not_use_up_the_bins():
    X, y = simulate(2000, ties=False)
    X = np.maximum(X[:, :1], 1.3)
    assert SurvivalTree(max_bins=20, min_samples_leaf=1).fit(X, y).get_n_leaves() >= 14


def test_a_threshold_lies_between_its_neighbours_however_close():
    y = make_target(time=[1, 2, 3, 4, 5, 6], event=[1] * 6)
    for low, high in [(0, 2), (1, np.nextafter(1, 2)), (-1.7e308, 1.7e308), (0, 5e-324)]:
        X = np.repeat([[low], [high]], 3, axis=0)
        assert_array_equal(SurvivalTree().fit(X, y).apply(X), [0, 0, 0, 1, 1, 1])
    tree = SurvivalTree().fit(np.repeat([[0], [2]], 3, axis=0), y)
    assert_array_equal(tree.apply([[0.99], [1.01]]), [0, 1])


@pytest.mark.parametrize("criterion", CRITERIA)
@pytest.mark.parametrize("max_bins", [None, 16])
def test_every_leaf_has_its_distinct_rows_and_death_times(criterion, max_bins):
    X, y = simulate(300, entry=True)
    forest = RandomSurvivalForest(
        n_estimators=5,
        criterion=criterion,
        max_bins=max_bins,
        min_samples_leaf=7,
        min_events_leaf=4,
        random_state=0,
    ).fit(X, y)
    sizes = slow.Ensemble(forest, X, y).of_leaves(
        X, lambda counts: (np.count_nonzero(counts), len(slow.death_times(y[counts > 0])))
    )
    assert_array_equal(sizes.min(axis=(0, 1)), [7, 4])


def test_a_group_that_never_has_the_event_is_set_apart():
    X, y = simulate(400)
    X[:, 2] = immune = np.arange(400) < 120
    y["event"][immune], y["time"][immune] = False, 25
    forest = RandomSurvivalForest(n_estimators=20, max_features=None, random_state=0)
    assert_allclose(forest.fit(X, y).predict(X[immune]).mean(), 0, atol=0.5)
    assert forest.set_params(min_events_leaf=1).fit(X, y).predict(X[immune]).mean() > 3


def test_by_default_chance_leaves_no_leaf_without_events():
    X, y = simulate(1000)
    y["event"] &= np.random.default_rng(0).random(1000) < 0.1
    assert SurvivalTree(aggregation="mean").fit(X, y).predict(X).min() > 0
    assert SurvivalTree(aggregation="mean", min_events_leaf=0).fit(X, y).predict(X).min() == 0


@pytest.mark.parametrize(("n_rows", "least"), [(12, 1), (30, 3), (125, 5), (1000, 10)])
def test_the_default_leaf_grows_with_the_data(n_rows, least):
    X, y = simulate(n_rows, ties=False)
    assert np.bincount(SurvivalTree().fit(X, y).apply(X)).min() == least


@pytest.mark.parametrize(
    ("max_features", "tried"), [(1, 1), (0.5, 5), ("sqrt", 4), ("log2", 4), (None, 10), (99, 10)]
)
def test_the_number_of_features_tried(max_features, tried):
    X, y = simulate(60, n_features=10, ties=False)
    X[:, 0], y["event"] = y["time"], True  # so this feature wins whenever it is tried
    forest = RandomSurvivalForest(
        n_estimators=1000, max_features=max_features, max_depth=1, random_state=0
    ).fit(X, y)
    wins = [forest.export_text(tree).startswith("|-- x0 ") for tree in range(1000)]
    assert np.mean(wins) == pytest.approx(tried / 10, abs=0.045)


def test_constant_features_do_not_stop_a_tree():
    X, y = simulate()
    padded = np.column_stack([np.zeros((len(y), 30)), X[:, 0]])
    tree = SurvivalTree(max_features=1, random_state=0)
    assert_array_equal(tree.fit(padded, y).apply(padded), tree.fit(X[:, :1], y).apply(X[:, :1]))


@pytest.mark.parametrize("depth", [0, 1, 3])
def test_max_depth(depth):
    tree = SurvivalTree(max_depth=depth).fit(*simulate(500))
    assert tree.get_depth() == depth
    assert depth < tree.get_n_leaves() <= 2**depth


@pytest.mark.parametrize(
    ("n_rows", "parameters", "share"),
    [
        (200, {}, 0.75),
        (4000, {}, 0.375),
        (200, {"aggregation": "mean"}, 0),
        (200, {"bootstrap": False}, 0),
    ],
)
def test_the_share_of_trees_with_random_cuts(n_rows, parameters, share):
    X, y = simulate(n_rows, ties=False)
    y["event"] = True
    X = X[:, :1]
    settings = {"n_estimators": 400, "max_depth": 1, "min_samples_leaf": 5, "random_state": 0}
    auto, best = (
        RandomSurvivalForest(criterion=criterion, **settings, **parameters).fit(X, y).apply(X)
        for criterion in ("auto", "logrank")
    )
    assert (auto != best).any(axis=0).mean() == pytest.approx(share, abs=0.06)
