"""Rows find the same leaves in any block, on any number of threads."""

import threading

import numpy as np
import pytest
from numpy.testing import assert_array_equal

from sksurv_lite import RandomSurvivalForest
from sksurv_lite.forest._predicting.routing import Router
from tests.forest.slow import simulate


def walk(nodes, row):
    node = nodes[0]
    while node["feature"] >= 0:
        value = row[node["feature"]]
        left = node["missing_left"] if np.isnan(value) else value <= node["threshold"]
        node = nodes[node["child"] + (not left)]
    return node["child"]


@pytest.mark.parametrize("n_features", [3, 70])
@pytest.mark.parametrize("n_rows", [1, 127, 129, 500])
def test_leaves_are_those_of_a_walk_from_the_root(n_rows, n_features):
    X, y = simulate(500, n_features=n_features)
    X[np.random.default_rng(0).random(X.shape) < 0.1] = np.nan
    forest = RandomSurvivalForest(n_estimators=2, min_samples_leaf=3, random_state=0).fit(X, y)
    trees = [forest._trees.tree(index).nodes for index in range(2)]
    expected = [[walk(nodes, row) for nodes in trees] for row in X[:n_rows]]
    assert_array_equal(forest.apply(X[:n_rows]), expected)


@pytest.mark.parametrize("aggregation", ["pooled", "mean"])
@pytest.mark.parametrize("oob", [False, True])
def test_threads_share_a_small_batch_and_change_nothing(aggregation, oob, monkeypatch):
    X, y = simulate(1003)
    forest = RandomSurvivalForest(
        n_estimators=100, min_samples_leaf=20, aggregation=aggregation, random_state=0
    ).fit(X, y)

    def predict():
        return forest.predict(X, oob=oob), forest.predict_survival_function(X, [1, 3], oob=oob)

    expected, find, blocks = predict(), Router.find_leaves, {}

    def spy(router, rows):
        blocks[rows.start] = threading.current_thread()
        return find(router, rows)

    monkeypatch.setattr(Router, "find_leaves", spy)
    forest.set_params(n_jobs=3)
    for found, serial in zip(predict(), expected, strict=True):
        assert_array_equal(found, serial)
    assert len(blocks) == 3
    assert threading.main_thread() not in blocks.values()
