"""Leaves, single trees and the text view."""

import pickle

import joblib
import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.exceptions import NotFittedError

from sksurv_lite import RandomSurvivalForest, SurvivalTree, make_target
from tests.forest.slow import simulate

X, Y = simulate()


@pytest.fixture(scope="module")
def forest():
    return RandomSurvivalForest(n_estimators=6, random_state=0).fit(X, Y)


def test_a_forest_is_its_trees(forest):
    trees = forest.estimators_
    assert_array_equal(forest.apply(X).T, [tree.apply(X) for tree in trees])
    assert_allclose(forest.predict(X), np.mean([tree.predict(X) for tree in trees], axis=0))
    assert_array_equal(np.unique(trees[4].apply(X)), range(trees[4].get_n_leaves()))
    assert forest.export_text(4) == trees[4].export_text()


def test_a_forest_of_one_whole_tree_is_the_tree():
    weight = np.linspace(0, 2, len(Y))
    forest = RandomSurvivalForest(n_estimators=1, bootstrap=False, max_features=None)
    assert_array_equal(
        forest.fit(X, Y, weight).predict(X), SurvivalTree().fit(X, Y, weight).predict(X)
    )


def test_the_text_of_a_tree_solved_by_hand():
    table = pd.DataFrame({"plan": list("aaabcbc"), "age": [20, 20, 20, 20, 20, 30, 30]})
    y = make_target(time=[1, 1, 1, 2, 2, 3, 3], event=[1] * 7)
    tree = SurvivalTree(aggregation="mean", min_samples_leaf=2).fit(table, y)
    assert tree.export_text().splitlines() == [
        "|-- plan not in {'a'}",
        "|   |-- age <= 25 or missing",
        "|   |   |-- leaf 0: 2 rows, 1 event times, risk 2",
        "|   |-- age > 25",
        "|   |   |-- leaf 1: 2 rows, 1 event times, risk 1",
        "|-- plan in {'a'}",
        "|   |-- leaf 2: 3 rows, 1 event times, risk 3",
    ]
    assert_array_equal(tree.apply(table), [2, 2, 2, 0, 0, 1, 1])
    assert tree.export_text(max_depth=1).splitlines()[:2] == [
        "|-- plan not in {'a'}",
        "|   |-- ...",
    ]


def test_bad_requests_for_text(forest):
    with pytest.raises(ValueError, match=r"tree must be an integer in \[0, 5\]"):
        forest.export_text(6)
    with pytest.raises(NotFittedError):
        SurvivalTree().export_text()


@pytest.mark.parametrize("leaf", [1, 5, 15, 50])
@pytest.mark.parametrize("share", [0.03, 1])
def test_pooling_at_most_doubles_a_pickle(leaf, share):
    X, y = simulate(3000, ties=False)
    y["event"] &= np.random.default_rng(0).random(3000) < share
    pooled, mean = (
        RandomSurvivalForest(
            n_estimators=30, aggregation=how, min_samples_leaf=leaf, random_state=0
        ).fit(X, y)
        for how in ("pooled", "mean")
    )
    assert len(pickle.dumps(pooled)) < 2 * len(pickle.dumps(mean))


def test_a_forest_mapped_from_disk_does_everything(forest, tmp_path):
    joblib.dump(forest, tmp_path / "forest")
    loaded = joblib.load(tmp_path / "forest", mmap_mode="r")
    assert_array_equal(loaded.predict_mortality(X), forest.predict_mortality(X))
    assert_array_equal(loaded.predict_mean_time(X), forest.predict_mean_time(X))
    assert_array_equal(loaded.oob_importance(X, Y), forest.oob_importance(X, Y))


def test_the_size_of_a_pickle_does_not_grow_with_nodes_times_event_times():
    forest = RandomSurvivalForest(n_estimators=20, min_samples_leaf=15, random_state=0)
    assert len(pickle.dumps(forest.fit(*simulate(5000, ties=False)))) < 12 * 5000 * 20


def test_a_tree_of_the_forest_knows_columns_by_their_numbers():
    table = pd.DataFrame(np.random.default_rng(0).normal(size=(len(Y), 2)), columns=[7, 3])
    tree = RandomSurvivalForest(n_estimators=1).fit(table, Y).estimators_[0]
    with pytest.raises(ValueError, match="same order"):
        tree.predict(table[[3, 7]])
