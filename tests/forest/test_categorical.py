"""Splits on sets of levels."""

from itertools import combinations

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_array_equal

from sksurv_lite import CoxPH, RandomSurvivalForest, SurvivalTree, make_target
from tests.forest import slow


def by_level(effects, n_rows, seed=0):
    """Return a table in which `x` and the `level` add to the log hazard, its target, and that."""
    rng = np.random.default_rng(seed)
    codes, x = rng.integers(0, len(effects), n_rows), rng.normal(size=n_rows)
    risk = np.asarray(effects)[codes] + 0.6 * x
    dies, lost = rng.exponential(np.exp(-risk)), rng.uniform(0, 4, n_rows)
    X = pd.DataFrame({"x": x, "level": [f"L{code}" for code in codes]})
    return X, make_target(time=np.minimum(dies, lost), event=dies < lost), risk


def forest_of(**parameters):
    return RandomSurvivalForest(n_estimators=40, random_state=0, **parameters)


@pytest.mark.parametrize("max_bins", [None, 2, 255])
@pytest.mark.parametrize("criterion", ["logrank", "logrank_score"])
def test_one_split_finds_the_best_set_of_levels(criterion, max_bins):
    X, y, _ = by_level([1, -1, -1, 1, -1, 1], 400)
    X, rule = X[["level"]], getattr(slow, criterion)
    sets = (chosen for size in (1, 2, 3) for chosen in combinations(X["level"].unique(), size))
    sides = (X["level"].isin(chosen).to_numpy() for chosen in sets)
    best = max(sides, key=lambda left: rule(y, np.ones(len(y)), left))
    tree = SurvivalTree(criterion=criterion, max_bins=max_bins, max_depth=1).fit(X, y)
    assert slow.same_groups(tree.apply(X), best)


@pytest.mark.parametrize("criterion", ["logrank", "logrank_score", "logrank_random", "conserve"])
@pytest.mark.parametrize("n_levels", [30, 400])
def test_many_levels_of_noise_cost_little(criterion, n_levels):
    (X, y, _), (new, new_y, _) = (by_level([0] * n_levels, 4000, seed) for seed in (0, 1))
    forest = forest_of(criterion=criterion, min_samples_leaf=40)
    without = forest.fit(X[["x"]], y).score(new[["x"]], new_y)
    assert forest.fit(X, y).score(new, new_y) > without - 0.005


def test_many_levels_of_noise_do_not_win_the_root():
    X, y, _ = by_level([0] * 400, 2000)
    forest = forest_of(max_features=None, max_depth=1).fit(X, y)
    assert not any("level" in forest.export_text(tree) for tree in range(40))


@pytest.mark.parametrize(("n_levels", "n_rows"), [(20, 300), (30, 3000), (300, 4000)])
def test_many_levels_that_matter_are_used(n_levels, n_rows):
    effects = np.random.default_rng(2).normal(size=n_levels)
    (X, y, _), (new, new_y, _) = by_level(effects, n_rows), by_level(effects, 3000, seed=1)
    right_model = CoxPH(alpha=0.1).fit(X, y).score(new, new_y)
    without = forest_of().fit(X[["x"]], y).score(new[["x"]], new_y)
    assert right_model > without + 0.1
    assert forest_of().fit(X, y).score(new, new_y) > without + 0.7 * (right_model - without)


def test_levels_past_a_byte_go_where_they_went_in_training():
    X, _, risk = by_level([-9, 9] * 150, 3000)
    y = make_target(time=1 + (risk < 0), event=np.ones(3000))
    assert slow.same_groups(SurvivalTree(max_depth=1).fit(X, y).apply(X), risk > 0)


@pytest.mark.parametrize("missing", ["split", "impute"])
@pytest.mark.parametrize("has_gaps", [False, True])
def test_an_unseen_level_warns_and_counts_as_missing(missing, has_gaps):
    X, y, _ = by_level([1, -1, 0], 300)
    X.loc[: 40 if has_gaps else -1, "level"] = None
    forest = forest_of(missing=missing).fit(X, y)
    with pytest.warns(UserWarning, match="'level' has levels unseen in training: 'new'"):
        unseen = forest.predict(X.assign(level="new"))
    assert_array_equal(unseen, forest.predict(X.assign(level=None)))


def test_missing_is_a_level_of_its_own():
    X, y, risk = by_level([-9, 9, -9, 9], 300)
    X = X.mask(X == "L1")
    assert slow.same_groups(SurvivalTree(max_depth=1).fit(X, y).apply(X), risk > 0)


def test_the_names_of_levels_play_no_part():
    X, y, _ = by_level(np.linspace(-1, 1, 12), 500)
    renamed = X.assign(level=X["level"].map({f"L{k}": f"M{99 - k}" for k in range(12)}))
    assert_array_equal(forest_of().fit(X, y).apply(X), forest_of().fit(renamed, y).apply(renamed))
