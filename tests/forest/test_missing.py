"""Missing values at fit and at predict, and the completed table."""

import numpy as np
import pandas as pd
import polars as pl
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from sksurv_lite import RandomSurvivalForest, SurvivalTree, make_target
from tests.forest.slow import simulate

MODES = pytest.mark.parametrize("missing", ["split", "impute"])


def forest_of(n_estimators=40, **parameters):
    return RandomSurvivalForest(n_estimators=n_estimators, random_state=0, **parameters)


def with_gaps(X, share=0.2):
    return np.where(np.random.default_rng(5).random(X.shape) < share, np.nan, X)


def two_groups(n_missing):
    """Return 100 rows with x = 0 that die early, 300 with x = 1, and early ones that lack x."""
    x = np.repeat([0, 1, np.nan], [100, 300, n_missing])
    time = np.random.default_rng(0).uniform(1, 2, len(x)) + 5 * (x == 1)
    return x[:, None], make_target(time=time, event=np.ones(len(x)))


def test_split_learns_the_side_of_missing_values():
    tree = SurvivalTree(max_depth=1).fit(*two_groups(50))
    assert_array_equal(tree.apply([[0], [np.nan], [1]]), [0, 0, 1])


def test_split_sends_values_first_missing_at_predict_with_the_majority():
    X, y = two_groups(0)
    for sign in (1, -1):
        tree = SurvivalTree(max_depth=1).fit(sign * X, y)
        assert tree.apply([[np.nan]]) == tree.apply([[sign]])


def test_split_can_use_being_missing_alone():
    X, y = two_groups(0)
    tree = SurvivalTree().fit(np.where(X == 0, np.nan, X), y)
    assert_array_equal(tree.apply([[-1e300], [1], [1e300], [np.nan]]), [0, 0, 0, 1])
    assert "x0 is missing" in tree.export_text()


@pytest.mark.parametrize("n_missing", [0, 100])
@pytest.mark.parametrize("as_text", [False, True])
def test_impute_goes_each_way_with_the_observed_share(n_missing, as_text):
    X, y = two_groups(n_missing)
    new = np.array([[np.nan], [0]])
    if as_text:
        X, new = (pd.DataFrame({"x": pd.Series(x[:, 0]).map({0: "a", 1: "b"})}) for x in (X, new))
    leaves = forest_of(1500, missing="impute", max_depth=1).fit(X, y).apply(new)
    assert np.mean(leaves[0] == leaves[1]) == pytest.approx(0.25, abs=0.035)


def test_impute_deals_the_rows_in_a_node_out_by_that_share():
    tree = SurvivalTree(missing="impute", max_depth=1, random_state=0).fit(*two_groups(1000))
    early = tree.predict_event_probability([[1]], 2)[0, 0]  # only rows that lack x die so early
    assert 300 * early / (1 - early) == pytest.approx(750, abs=45)


@MODES
@pytest.mark.parametrize("criterion", ["logrank", "logrank_score", "logrank_random", "conserve"])
def test_gaps_cost_little_accuracy(missing, criterion):
    (X, y), (new, new_y) = simulate(400, entry=True), simulate(1000, seed=1)
    forest = forest_of(missing=missing, criterion=criterion)
    complete = forest.fit(X, y).score(new, new_y)
    assert forest.score(with_gaps(new), new_y) > complete - 0.05
    assert forest.fit(with_gaps(X), y).score(new, new_y) > complete - 0.02


@MODES
def test_a_row_does_not_depend_on_its_batch(missing):
    X, y = simulate()
    X = with_gaps(X, 0.4)
    forest = forest_of(missing=missing).fit(X, y)
    assert_array_equal(forest.predict(X), [forest.predict(row[None])[0] for row in X])
    assert_array_equal(forest.predict(X), forest.predict(X[::-1])[::-1])


def test_out_of_bag_rows_never_donate_to_a_split():
    X, y = simulate()
    y["time"] += np.linspace(0, 0.5, len(y))  # without ties, X plays no part in the samples
    X = with_gaps(X)
    forest = forest_of(1, missing="impute", aggregation="mean").fit(X, y)
    before, changed = forest.predict(X), X + 100
    changed[forest.estimators_samples_[0]] = X[forest.estimators_samples_[0]]
    assert_array_equal(forest.fit(changed, y).predict(X), before)


@MODES
def test_a_column_with_no_values(missing):
    X, y = simulate()
    X[:, 2] = np.nan
    forest = forest_of(missing=missing).fit(X, y)
    assert_array_equal(forest.predict(X), forest.predict(np.nan_to_num(X)))
    assert_array_equal(forest.impute(X, y), X)


@MODES
def test_each_tree_draws_from_the_in_bag_rows_of_the_leaf(missing):
    X, y = simulate(300)
    X[:, 2] = with_gaps(X[:, 2], 0.6)
    forest = forest_of(1, missing=missing, min_samples_leaf=3).fit(X, y)
    filled, leaves, bag = forest.impute(X, y), forest.apply(X)[:, 0], forest.estimators_samples_[0]
    donors = bag[~np.isnan(X[bag, 2])]
    assert set(leaves) > set(leaves[donors])  # some leaves must turn to an ancestor
    for row in np.flatnonzero(np.isnan(X[:, 2])):
        near = donors[leaves[donors] == leaves[row]]
        assert filled[row, 2] in X[near if len(near) else donors, 2]


def test_the_result_is_the_mean_or_the_mode_of_the_draws():
    X, y = simulate(100)
    table = pd.DataFrame({"size": X[:, 0] ** 2, "plan": ["a", "b", "b", "c"] * 25})
    table = table.assign(flag=[0.0, 1, 1, 1] * 25)
    table.iloc[:4] = np.nan
    filled = forest_of(2000, max_depth=0).fit(table, y).impute(table, y)[:4]
    assert_allclose(filled["size"], table["size"].mean(), rtol=0.1)
    assert list(filled["plan"]) == ["b"] * 4
    assert list(filled["flag"]) == [1] * 4


def test_imputation_beats_the_mean_and_iteration_helps():
    X, y = simulate(600)
    X[:, 2] = X[:, 0] + 0.2 * X[:, 2]
    holed = with_gaps(X, [0.3, 0, 0])
    gaps, forest = np.isnan(holed), forest_of(missing="impute").fit(holed, y)
    before = forest.predict(holed)
    once, thrice = (np.std((forest.impute(holed, y, n_iter) - X)[gaps]) for n_iter in (1, 3))
    assert thrice < once < 0.7 * X[gaps].std()
    assert_array_equal(forest.predict(holed), before)


@pytest.mark.parametrize("library", ["pandas", "polars"])
def test_a_completed_frame_keeps_its_types_and_its_observed_cells(library):
    X, y = simulate(100)
    whole = pd.DataFrame(
        {
            "number": X[:, 0].astype("float32"),
            "count": pd.array(X[:, 1], "Int64"),
            "flag": pd.array(X[:, 2] > 0, "boolean"),
            "text": np.where(X[:, 0] > 0, "high", "low"),
            "plan": pd.Categorical(["a", "b"] * 50),
        },
        index=range(500, 400, -1),
    )
    gaps = np.random.default_rng(0).random(whole.shape) < 0.2
    table = whole.mask(gaps) if library == "pandas" else pl.from_pandas(whole.mask(gaps))
    filled = forest_of().fit(table, y).impute(table, y)
    assert type(filled) is type(table)
    assert list(filled.dtypes) == list(table.dtypes)
    if library == "polars":
        table, filled = table.to_pandas(), filled.to_pandas()
    assert_array_equal(table.isna(), gaps)
    assert_array_equal(filled.index, table.index)
    assert not filled.isna().any(axis=None)
    assert_array_equal(filled.to_numpy()[~gaps], whole.to_numpy()[~gaps])


def test_impute_needs_the_training_data():
    X, y = simulate()
    forest = forest_of(2).fit(X, y)
    with pytest.raises(ValueError, match="training rows only"):
        forest.impute(with_gaps(X), y)
    with pytest.raises(ValueError, match="n_iter must be"):
        forest.impute(X, y, n_iter=0)
