"""The exact methods for trees, against enumeration on awkward columns."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

from sksurv_lite import GradientBoostingSurvival, RandomSurvivalForest, make_target
from sksurv_lite.forest._storage import LEAF_MARK, NODE, NUMERIC
from sksurv_lite.inspection import explain
from sksurv_lite.inspection._donors import ValuedTree, against_donors
from tests.inspection.test_explain import shapley

BOOSTER = {"early_stopping": False, "max_iter": 12, "learning_rate": 0.3, "random_state": 0}


def awkward(n_rows, n_noise=0):
    """Return text and numbers that interact, with gaps that matter."""
    rng = np.random.default_rng(0)
    a, b = rng.normal(size=(2, n_rows))
    shop, plan = rng.integers(20, size=n_rows), rng.integers(3, size=n_rows)
    no_a, no_shop = rng.random((2, n_rows)) < 0.2
    risk = np.where(no_a, 1, a) * b + np.where(no_shop, 1, shop % 2) * (plan - 1)
    X = pd.DataFrame(
        {
            "a": np.where(no_a, np.nan, a),
            "b": b,
            "shop": pd.Series([f"shop {k}" for k in shop]).mask(no_shop),
            "plan": np.array(["free", "plus", "team"])[plan],
        }
        | {f"noise {k}": rng.normal(size=n_rows) for k in range(n_noise)}
    )
    return X, make_target(time=rng.exponential(np.exp(-risk)), event=rng.random(n_rows) < 0.8)


def by_mixing(model, X, row, donors):
    def worth(known):
        own = X.iloc[[row] * len(donors)].set_axis(donors.index)
        return model.predict(donors.assign(**own.iloc[:, sorted(known)])).mean()

    return shapley(worth, X.shape[1])


@pytest.mark.filterwarnings("ignore:Column 'shop' has levels unseen")
@pytest.mark.parametrize(
    "model",
    [
        GradientBoostingSurvival(**BOOSTER, max_leaf_nodes=30, n_jobs=2),
        GradientBoostingSurvival(**BOOSTER, proportional=True, monotonic_cst={"b": 1}),
        GradientBoostingSurvival(max_iter=12, learning_rate=0.3, random_state=0),
        RandomSurvivalForest(n_estimators=5, min_samples_leaf=5, random_state=0, n_jobs=2),
    ],
)
def test_text_and_missing_values_against_enumeration(model):
    X, y = awkward(3000)
    model.fit(X, y)
    assert getattr(model, "n_iter_", 1) > 0
    # Training had gaps in the first and third columns only.
    X.loc[[0, 10], "a"], X.loc[[1, 11], "b"], X.loc[[2, 12], "shop"] = np.nan, np.nan, None
    X.loc[[3, 13], "shop"], X.loc[[4, 14], "plan"] = "new", None
    found = explain(model, X[:6], background=X[10:60])
    expected = [by_mixing(model, X, row, X[10:60]) for row in range(6)]
    assert_allclose(found.values, expected, rtol=1e-9, atol=1e-10)


def test_a_booster_of_many_columns_is_not_sampled():
    X, y = awkward(1500, n_noise=16)
    model = GradientBoostingSurvival(**BOOSTER).fit(X, y)
    whole = explain(model, X[:200], background=X)
    assert_allclose(whole.base, model.predict(X).mean(), atol=1e-12)
    halves = [explain(model, X[:200], background=X[k::2], random_state=k).values for k in (0, 1)]
    assert_allclose(whole.values, sum(halves) / 2, atol=1e-12)
    # Where a row and its donor differ in four columns, the others have no value.
    row, donor = X[:1], X[:1].assign(**X.iloc[[7], :4].set_axis([0]))

    def worth(known):
        return model.predict(donor.assign(**row.iloc[:, sorted(known)])).item()

    expected = np.append(shapley(worth, 4), np.zeros(16))
    assert_allclose(explain(model, row, background=donor).values.iloc[0], expected, atol=1e-12)


@pytest.mark.parametrize("options", [{"max_iter": 0}, {"min_samples_leaf": 140}])
def test_a_booster_with_no_split(options):
    X, y = awkward(300)
    model = GradientBoostingSurvival(**BOOSTER | options).fit(X, y)
    found = explain(model, X[:1], background=X[1:9])
    assert_allclose(found.values.iloc[0], by_mixing(model, X, 0, X[1:9]), atol=1e-12)


def test_a_path_of_more_features_than_a_word_has_bits():
    """The tree is 1 where all 70 features are positive, and otherwise 0."""
    nodes = []
    for feature in range(70):
        nodes += [(0, feature, 2 * feature + 1, NUMERIC, False), (0, LEAF_MARK, 0, NUMERIC, False)]
    nodes = np.array([*nodes, (0, LEAF_MARK, 1, NUMERIC, False)], NODE)
    tree = ValuedTree(nodes, np.empty(0, np.uint8), np.array([0.0, 1.0]), 70)
    rows, donor, expected = np.ones((3, 70)), np.ones((1, 70)), np.zeros((3, 70))
    donor[0, [2, 68]] = rows[1, 66] = rows[2, 68] = -1
    expected[0, [2, 68]] = 1 / 2
    expected[1, [2, 68, 66]] = 1 / 6, 1 / 6, -1 / 3
    assert_allclose(against_donors([tree], rows, donor), expected, atol=1e-15)
