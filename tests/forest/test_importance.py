"""Variable importance."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.feature_selection import RFE, SelectFromModel

from sksurv_lite import RandomSurvivalForest
from sksurv_lite.forest._inspecting.importance import _make_noise
from sksurv_lite.forest._sampling import COINS, subkey
from sksurv_lite.metrics import concordance_index
from tests.forest.slow import simulate

MATRIX, Y = simulate(500, n_features=5)
X = pd.DataFrame(MATRIX, columns=["strong", "weak", "a", "b", "c"])
METHODS = pytest.mark.parametrize("method", ["random", "permute"])


def forest_of(n_estimators=60, **parameters):
    return RandomSurvivalForest(n_estimators=n_estimators, random_state=0, **parameters)


def slow_error(forest, X, y, weight, method, features):
    """Drop every out-of-bag row from the root, with the forest's own coins and permutations."""
    rows = forest._samples.weighted_rows()
    samples = forest._samples._replace(unit=forest._samples.unit[rows])
    risks = [[] for _ in rows]
    for number in range(forest.n_estimators):
        tree, noise = forest._trees.tree(number), _make_noise(samples, rows, number, method)
        for member, row in enumerate(noise.rows):
            index, coins = 0, subkey(subkey(noise.seed, COINS), row)
            while (node := tree.nodes[index])["feature"] >= 0:
                is_noised = node["feature"] in features
                source = noise.donors[member] if is_noised and method == "permute" else rows[row]
                right = X[source, node["feature"]] > node["threshold"]
                reverse = is_noised and method == "random" and subkey(coins, index) % 2 == 1
                index = int(node["child"]) + int(right != reverse)
            risks[row].append(tree.leaf_risks[node["child"]])
    risk = [np.mean(values) for values in risks]
    return 1 - concordance_index(y[rows], risk, sample_weight=weight[rows])


@METHODS
def test_importance_is_the_rise_in_the_error_of_the_ensemble(method):
    X, y = simulate(100, entry=True)
    weight = np.append(0, np.linspace(1, 1.5, 99))
    forest = forest_of(30).fit(X, y, weight)
    groups = [[0], [1], [2], [0, 2], [0, 1, 2]]
    errors = np.array([slow_error(forest, X, y, weight, method, g) for g in [[], *groups]])
    found = forest.oob_importance(X, y, method, groups)["importance"]
    assert_allclose(found, errors[1:] - errors[0], atol=1e-12)


@METHODS
def test_blocks_of_rows_change_no_importance(method, monkeypatch):
    expected = forest_of(5, importance=method).fit(X, Y).feature_importances_
    monkeypatch.setattr("sksurv_lite.forest._inspecting.importance._TASK_ROWS", 50)
    assert_array_equal(forest_of(5, importance=method).fit(X, Y).feature_importances_, expected)


def test_a_permutation_keeps_to_the_out_of_bag_rows():
    forest = forest_of(1).fit(X, Y)
    noise = _make_noise(forest._samples, np.arange(len(X)), 0, "permute")
    assert_array_equal(np.sort(noise.donors), np.setdiff1d(X.index, forest.estimators_samples_[0]))
    assert np.mean(noise.donors == noise.rows) < 0.05


@METHODS
def test_signal_ranks_above_noise_and_an_unused_feature_gets_zero(method):
    table = X.assign(constant=1.0)
    result = forest_of().fit(table, Y).oob_importance(table, Y, method=method)
    assert list(result.index) == list(table.columns)
    assert list(result.columns) == ["importance"]
    importance = result["importance"]
    assert importance["strong"] > importance["weak"] > importance[["a", "b", "c"]].abs().max()
    assert importance["strong"] > 0.1
    assert importance["constant"] == 0


@METHODS
def test_noising_everything_leaves_chance(method):
    forest = forest_of(oob_score=True).fit(X, Y)
    rise = forest.oob_importance(X, Y, method, {"all": list(X)}).loc["all", "importance"]
    assert forest.oob_score_ - rise == pytest.approx(0.5, abs=0.05)


@METHODS
def test_a_group_shows_what_correlated_features_hide(method):
    table = X.assign(twin=X["strong"] + X["a"] / 100)
    forest = forest_of().fit(table, Y)
    alone = forest.oob_importance(table, Y, method)["importance"]
    grouped = forest.oob_importance(table, Y, method, [["strong", "twin"], ["weak"]])["importance"]
    assert grouped["strong + twin"] > 1.5 * (alone["strong"] + alone["twin"])
    assert grouped["weak"] == alone["weak"]


@METHODS
def test_categorical_and_missing_values(method):
    table = X.assign(strong=pd.cut(X["strong"], 6).astype(str).mask(X["a"] > 1))
    importance = forest_of().fit(table, Y).oob_importance(table, Y, method)["importance"]
    assert list(importance.nlargest(2).index) == ["strong", "weak"]


@METHODS
def test_the_attribute_is_the_table_for_any_n_jobs_and_order_of_rows(method):
    expected = forest_of().fit(X, Y).oob_importance(X, Y, method)["importance"]
    forest = forest_of(importance=method, n_jobs=2).fit(X[::-1], Y[::-1])
    assert_array_equal(forest.feature_importances_, expected)


def test_feature_selection():
    forest = forest_of(importance="random")
    for selector in (
        SelectFromModel(forest, threshold=-np.inf, max_features=2),
        RFE(forest, n_features_to_select=2),
    ):
        assert list(selector.fit(X, Y).get_feature_names_out()) == ["strong", "weak"]


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"X": X[::-1]}, "training rows only"),
        ({"y": Y[::-1]}, "training target"),
        ({"method": "gini"}, "method must be one of"),
        ({"groups": [["strong", "absent"]]}, "'absent', which is not a column"),
        ({"groups": {"empty": []}}, "none may be empty"),
        ({"groups": "strong"}, "groups must be a dict"),
    ],
)
def test_bad_arguments(change, message):
    with pytest.raises(ValueError, match=message):
        forest_of(2).fit(X, Y).oob_importance(**{"X": X, "y": Y} | change)
