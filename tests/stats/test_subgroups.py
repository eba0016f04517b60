import numpy as np
import pandas as pd
import polars as pl
import pytest
from numpy.testing import assert_allclose
from sklearn.compose import make_column_transformer
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, StandardScaler

from sksurv_lite import CoxPH, WeibullAFT
from sksurv_lite.stats import contrast, split_at_times, subgroup_effects
from tests.stats.trial import WARD, R, X, Y, confounded

THREE = X[["horTh", "tgrade", "pnodes"]]
NUMBERS = ["n", "events", "estimate", "se", "p_interaction"]
CODER = make_column_transformer(
    (OneHotEncoder(drop="first"), ["horTh"]), (StandardScaler(), ["pnodes"])
)


def assert_is_r(table, case):
    for column, name in ("estimate", "estimate"), ("se", "se"), ("p_interaction", "p"):
        assert_allclose(table[column], R["subgroups"][case][name], rtol=1e-6)


@pytest.mark.parametrize(
    ("case", "model", "data"),
    [
        ("cox", CoxPH(), THREE),
        ("cox", CoxPH(), pl.DataFrame(THREE.to_dict("list"))),
        ("cox", CoxPH(formula="horTh + pnodes"), X),
        ("cox", CoxPH(formula="horTh * tgrade + pnodes"), X),
        ("cox", make_pipeline(CODER, CoxPH()), X),
        ("weibull", WeibullAFT(), THREE),
    ],
)
def test_effects_are_those_of_r_s_interaction_model(case, model, data):
    table = subgroup_effects(model.fit(data, Y), data, Y, "horTh", "tgrade")
    assert_is_r(table, case)
    assert table["value"].tolist() == ["I", "II", "III"]
    assert table["n"].tolist() == [81, 444, 161]
    assert table["events"].tolist() == [18, 202, 79]


def test_effects_are_the_same_in_blocks_of_rows(monkeypatch):
    monkeypatch.setattr("sksurv_lite._curves.protocol._BLOCK_VALUES", 10_000)
    assert_is_r(subgroup_effects(CoxPH().fit(THREE, Y), THREE, Y, "horTh", "tgrade"), "cox")


@pytest.mark.parametrize("formula", [None, "x0 + x1"])
def test_an_array_of_numbers(formula):
    numbers = np.column_stack([X["horTh"] == "yes", X["pnodes"]]).astype(float)
    model = CoxPH(formula=formula).fit(numbers, Y)
    assert_is_r(subgroup_effects(model, numbers, Y, 0, X["tgrade"]), "cox")


def test_clusters_must_be_given_again():
    model = CoxPH().fit(THREE, Y, cluster=WARD)
    assert_is_r(subgroup_effects(model, THREE, Y, "horTh", "tgrade", cluster=WARD), "clustered")
    with pytest.raises(ValueError, match="98 clusters"):
        subgroup_effects(model, THREE, Y, "horTh", "tgrade")


def test_three_arms_and_a_chosen_reference():
    table = subgroup_effects(CoxPH().fit(THREE, Y), THREE, Y, "tgrade", "horTh")
    assert_is_r(table.sort_values(["treatment", "value"]), "three_arms")
    model = CoxPH(formula="horTh + C(tgrade, contr.treatment('III')) + pnodes").fit(X, Y)
    other = subgroup_effects(model, X, Y, "tgrade", "horTh")
    assert other["treatment"].tolist() == ["I", "II", "I", "II"]
    assert_allclose(other["estimate"][::2], -table["estimate"][1::2])
    assert_allclose(other["p_interaction"], table["p_interaction"])


def test_a_continuous_treatment_within_strata_is_a_fit_to_each():
    data = X[["pnodes", "menostat"]]
    table = subgroup_effects(CoxPH(strata="menostat").fit(data, Y), data, Y, "pnodes", "menostat")
    for _, row in table.iterrows():
        own = (X["menostat"] == row["value"]).to_numpy()
        alone = CoxPH().fit(X.loc[own, ["pnodes"]], Y[own]).summary().iloc[0]
        assert_allclose([row["estimate"], row["se"]], alone[["coef", "se"]], rtol=1e-6)


def test_groupings_from_outside_x_and_one_that_holds_everyone():
    model, age = CoxPH().fit(THREE, Y), pd.cut(X["age"], [0, 50, 99])
    table = subgroup_effects(model, THREE, Y, "horTh", {"age": age, "all": np.zeros(len(Y))})
    assert table["by"].tolist() == ["age", "age", "all"]
    assert_allclose(table[NUMBERS][:2], subgroup_effects(model, THREE, Y, "horTh", age)[NUMBERS])
    overall = contrast(model, THREE[:1].assign(horTh="yes"), THREE[:1].assign(horTh="no"))
    assert_allclose(table[overall.columns][2:], overall, rtol=1e-6)
    assert np.isnan(table["p_interaction"][2])


def test_an_unfitted_model_an_array_of_labels_and_columns_labelled_by_numbers():
    model, grade = CoxPH(strata="menostat"), X["tgrade"].to_numpy()
    expected = subgroup_effects(model, X, Y, "horTh", "tgrade")[NUMBERS]
    assert not hasattr(model, "coef_")
    years = X.set_axis(range(2000, 2008), axis=1)
    assert_allclose(subgroup_effects(CoxPH(strata=2002), years, Y, 2000, grade)[NUMBERS], expected)


def test_weights_are_repeats_and_intervals_are_one_subject():
    def table(X, y, weight=None):
        model = CoxPH(ties="breslow").fit(X, y, weight)
        return subgroup_effects(model, X, y, "horTh", "tgrade")[NUMBERS]

    rows = np.arange(len(Y)).repeat(WARD % 3)
    assert_allclose(table(THREE, Y, WARD % 3), table(THREE.iloc[rows], Y[rows]), rtol=1e-6)
    assert_allclose(table(*split_at_times(THREE, Y, [500])), table(THREE, Y), rtol=1e-6)


def test_an_arm_without_events_has_no_estimate():
    lucky = np.flatnonzero((X["horTh"] == "no") | ~Y["event"])[:30]
    site = X["menostat"].mask(X.index.isin(lucky), "A").rename("site")
    with pytest.warns(UserWarning, match="no events where site is 'A'"):
        table = subgroup_effects(CoxPH().fit(THREE, Y), THREE, Y, "horTh", site)
    assert table["estimate"].isna().tolist() == [True, False, False]
    assert table["se"][1:].between(0.1, 0.3).all()
    assert 0.05 < table["p_interaction"][0] < 1


def test_refusals():
    model = CoxPH(formula="horTh + pnodes", strata="tgrade").fit(X, Y)
    for treatment, by, message in [
        ("tgrade", "horTh", "changes with time"),
        ("menostat", "horTh", "no coefficient for the treatment 'menostat'"),
        ("horTh", "progrec", "Bin it"),
        ("horTh", [], "empty"),
        ("horTh", X["menostat"][::-1], "different orders"),
        ("horTh", X["menostat"].where(X["age"] > 30), "missing"),
    ]:
        with pytest.raises(ValueError, match=message):
            subgroup_effects(model, X, Y, treatment, by)
    with pytest.raises(ValueError, match="without a penalty"):
        subgroup_effects(CoxPH(alpha=0.1), X, Y, "horTh", "menostat")
    with pytest.raises(ValueError, match="not the data"):
        subgroup_effects(model, X[1:], Y[1:], "horTh", "menostat")


def test_intervals_cover_the_truth():
    covered = []
    for seed in range(60):
        X, y = confounded(300, seed)
        table = subgroup_effects(CoxPH().fit(X, y), X, y, "treated", "age")
        truth = np.log([1, 0.5])
        covered += [*((table["lower"] < truth) & (truth < table["upper"]))]
    assert 0.9 < np.mean(covered) < 0.99
