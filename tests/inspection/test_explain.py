"""Shapley values against enumeration."""

from itertools import permutations

import numpy as np
import pandas as pd
import polars as pl
import pytest
from numpy.testing import assert_allclose
from sklearn.compose import make_column_transformer
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder

from sksurv_lite import CoxPH, FineGray, RandomSurvivalForest, SurvivalTree, WeibullAFT, as_survival
from sksurv_lite.datasets import make_churn, make_loans
from sksurv_lite.inspection import _hybrids, explain
from sksurv_lite.plot import BeeswarmDisplay, WaterfallDisplay
from tests.models import ALL, customers, each, fit

X, Y = customers(200)
ROWS, BACKGROUND = X[:3], X[20:28]
PIPELINE = make_pipeline(
    make_column_transformer((OneHotEncoder(drop="first"), ["plan"]), remainder="passthrough"),
    CoxPH(),
)
JOINT = [
    CoxPH(formula="plan * usage + cr(calls, df=2)"),
    CoxPH(strata=["plan", "autopay"]),
    WeibullAFT(offset="usage"),
]


def shapley(worth, n_players):
    """Average what each player adds, over every order."""
    values, orders, known = np.zeros(n_players), list(permutations(range(n_players))), {}
    for order in orders:
        steps = [frozenset(order[:k]) for k in range(n_players + 1)]
        known |= {step: worth(step) for step in steps if step not in known}
        values[list(order)] += np.diff([known[step] for step in steps])
    return values / len(orders)


def by_mixing(predict, row, background):
    def worth(known):
        return predict(background.assign(**{row.index[j]: row.iloc[j] for j in known})).mean()

    return shapley(worth, len(row))


@each([*ALL, *JOINT])
def test_risk_against_a_background(model):
    fitted = fit(model, X, Y)
    found = explain(fitted, ROWS, background=BACKGROUND)
    expected = [by_mixing(fitted.predict, row, BACKGROUND) for _, row in ROWS.iterrows()]
    assert_allclose(found.values, expected, atol=1e-9)
    assert_allclose(found.base, fitted.predict(BACKGROUND).mean(), atol=1e-9)
    assert found.values.columns.equals(X.columns)


@each([*ALL, *JOINT])
def test_without_a_background_all_rows_share_one_base(model):
    fitted = fit(model, X, Y)
    found = explain(fitted, X[:30])
    assert np.ptp(found.base) < 1e-9
    assert_allclose(found.base + found.values.sum(axis=1), fitted.predict(X[:30]), atol=1e-9)


@pytest.mark.parametrize("model", [CoxPH(), PIPELINE])
def test_probabilities_at_each_row_s_own_tenure(model):
    view, given = as_survival(model.fit(X, Y)), [0, 4, 9]
    found = explain(model, ROWS, time=3, given=given, background=BACKGROUND)
    for (_, row), values, tenure in zip(
        ROWS.iterrows(), found.values.to_numpy(), given, strict=True
    ):

        def predict(rows, tenure=tenure):
            return view.predict_event_probability(rows, 3, given=tenure)

        assert_allclose(values, by_mixing(predict, row, BACKGROUND), atol=1e-12)


def test_a_tree_follows_its_training_shares():
    gaps = X.assign(usage=X["usage"].mask(X.index % 9 == 0))
    model = SurvivalTree(min_samples_leaf=6).fit(gaps, Y)
    tree, leaves = model._trees.tree(0), model.apply(gaps)
    risks = pd.Series(model.predict(gaps)).groupby(leaves).first()

    def under(node):
        feature, child = tree.nodes[node][["feature", "child"]]
        return [child] if feature < 0 else under(child) + under(child + 1)

    def expected(row, known, node=0):
        feature, child = tree.nodes[node][["feature", "child"]]
        if feature < 0:
            return risks[child]
        shares = [np.isin(leaves, under(child + side)).sum() for side in (0, 1)]
        if feature in known:  # follow the row, in a training row that does reach this split
            visitor = gaps[np.isin(leaves, under(node))][:1].copy()
            visitor[X.columns[feature]] = gaps.iloc[row, feature]
            leaf = model.apply(visitor)[0]
            if leaf not in under(node):  # an earlier split on this feature gave it no chance
                return np.nan
            shares = [leaf in under(child + side) for side in (0, 1)]
        parts = [
            share * expected(row, known, child + side) for side, share in enumerate(shares) if share
        ]
        return sum(parts) / sum(shares)

    assert model.get_depth() > 4
    for row in (0, 1):
        values = shapley(lambda known, row=row: expected(row, known), 4)
        assert_allclose(explain(model, gaps[row : row + 1]).values.iloc[0], values, atol=1e-9)


def test_sampling_is_near_the_exact_values_and_adds_up(monkeypatch):
    table, y = make_churn(400, random_state=0)
    model = CoxPH(formula=". - region").fit(table, y)
    options = {"time": 12, "given": [0, 10], "background": table[:120]}
    exact = explain(model, table[:2], **options)
    monkeypatch.setattr(_hybrids, "_EXACT_IN_ALL", 0)
    monkeypatch.setattr(_hybrids, "_CELLS_AT_ONCE", 1)
    sampled = explain(model, table[:2], **options)
    error = (sampled.values - exact.values).abs().max(axis=None)
    assert 0 < error < exact.values.abs().max(axis=None) / 4
    assert_allclose(sampled.base, exact.base)
    assert (sampled.values["region"] == 0).all()


def test_by_cause():
    loans, y = make_loans(600, random_state=0)
    forest = RandomSurvivalForest(n_estimators=10, random_state=0).fit(loans, y)
    rows, others = loans[:2], loans[10:20]
    for cause in forest.causes_:
        risk = explain(forest, rows, cause=cause, background=others)
        assert_allclose(risk.base, forest.predict(others, cause=cause).mean())
        chance = explain(forest, rows, time=24, cause=cause, background=others)
        assert_allclose(
            chance.base, forest.predict_event_probability(others, 24, cause=cause).mean()
        )


def test_a_cause_that_training_lacked_has_no_effects():
    loans, y = make_loans(300, random_state=0)
    with pytest.warns(UserWarning, match="has incidence 0"):
        found = explain(FineGray(cause="default").fit(loans, y), loans[:2], cause="sold")
    assert not found.values.to_numpy().any()


def test_polars_and_arrays_give_the_same():
    model = CoxPH().fit(X, Y)
    expected = explain(model, X[:9], time=5).values
    assert_allclose(explain(model, pl.from_pandas(X[:9]), time=5).values, expected)
    cells = X.to_numpy()
    assert_allclose(explain(CoxPH().fit(cells, Y), cells[:9], time=5).values, expected, atol=1e-12)


@pytest.mark.parametrize(
    ("rows", "options", "message"),
    [
        (X[:1], {"time": 3}, "Pass background="),
        (ROWS, {"given": 3}, "give `time` too"),
        (ROWS, {"time": [1, 2]}, "time must be a number"),
        (ROWS, {"background": X.iloc[:, ::-1]}, "same columns"),
    ],
)
def test_bad_arguments(rows, options, message):
    with pytest.raises(ValueError, match=message):
        explain(CoxPH().fit(X, Y), rows, **options)


def test_shap_draws_it():
    shap = pytest.importorskip("shap")
    found = explain(CoxPH().fit(X, Y), X)
    converted = found.to_shap()
    assert_allclose(converted.values, found.values)
    assert shap.plots.beeswarm(converted, show=False).get_yticklabels()[-1].get_text() == "usage"
    shap.plots.waterfall(converted[0], show=False)


def test_pictures():
    table = X.rename(columns={"usage": "$a^^b$"})
    model = CoxPH().fit(table, Y)
    waterfall = WaterfallDisplay.from_estimator(model, table, 5, top=3, time=4)
    largest = waterfall.bars_[0]
    predicted = model.predict_event_probability(table[5:6], 4).item()
    assert largest.get_x() + largest.get_width() == pytest.approx(predicted)
    swarm = BeeswarmDisplay.from_estimator(model, table)
    drawn = np.sort(swarm.points_[0].get_offsets()[:, 0])
    assert_allclose(drawn, np.sort(swarm.explanation.values["$a^^b$"]))
    for display in (waterfall, swarm):
        display.figure_.canvas.draw()  # it would fail on the name, were that read as mathematics


def test_a_waterfall_writes_round_off_in_its_base_as_zero():
    display = WaterfallDisplay.from_estimator(CoxPH().fit(X, Y), X)
    assert display.ax_.get_xlabel().endswith("from a base of 0")
