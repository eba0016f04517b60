import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from sklearn.base import clone
from sklearn.compose import make_column_transformer
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder

from sksurv_lite import CoxPH, RandomSurvivalForest, WeibullAFT, make_target
from sksurv_lite.stats import adjusted_curves, split_at_times
from tests.stats.trial import WARD, R, X, Y, confounded, true_hazard

THREE = X[["horTh", "tgrade", "pnodes"]]
UNTIED = make_target(time=Y["time"] + np.arange(1, len(Y) + 1) / 1000, event=Y["event"])
TIMES = [365, 1000, 1825]
NUMBERS = ["estimate", "se", "lower", "upper"]
CODER = make_column_transformer(
    (OneHotEncoder(drop="first"), ["horTh", "tgrade"]), remainder="passthrough"
)


@pytest.mark.parametrize(
    ("case", "model"),
    [
        ("plain", CoxPH()),
        ("plain", make_pipeline(CODER, CoxPH())),
        ("interaction", CoxPH(formula="horTh * tgrade + pnodes")),
        ("by_stratum", CoxPH(strata="horTh")),
        ("stratified", CoxPH(strata="tgrade")),
    ],
)
def test_against_risk_regression(case, model):
    y, expected = UNTIED, R["adjusted"][case]
    found = adjusted_curves(model.fit(THREE, y), THREE, y, "horTh", TIMES)
    assert found[["value", "time"]].to_numpy().tolist() == [
        [value, time] for value in ("no", "yes") for time in TIMES
    ]
    assert_allclose(1 - found["estimate"], expected["risk"], rtol=1e-6)
    assert_allclose(found["se"], expected["se"], rtol=1e-6)
    gap = adjusted_curves(model, THREE, y, "horTh", TIMES[::-1], difference=True)[::-1]
    assert_allclose(-gap["estimate"], expected["difference"], rtol=1e-6)
    assert_allclose(gap["se"], expected["difference_se"], rtol=1e-6)


@pytest.mark.parametrize("ties", ["breslow", "efron"])
def test_tied_times_give_the_curves_of_risk_regression(ties):
    # With ties its influences depart from those of R's survival. The next test checks ours.
    found = adjusted_curves(CoxPH(ties=ties).fit(THREE, Y), THREE, Y, "horTh", TIMES)
    assert_allclose(1 - found["estimate"], R["adjusted"][ties]["risk"], rtol=1e-6)


def test_errors_are_the_jackknife_with_ties_entry_strata_weights_and_clusters():
    rng = np.random.default_rng(0)
    X = pd.DataFrame(rng.integers(0, [2, 2, 5], (60, 3)), columns=["arm", "site", "x"])
    time, weight, cluster = rng.integers(1, 8, 60), rng.uniform(1, 3, 60), np.arange(60) // 4
    y = make_target(entry=rng.integers(0, time), time=time, event=rng.random(60) < 0.7)

    def means(weight):
        model = CoxPH(strata="site").fit(X, y, weight)
        curves = (model.predict_survival_function(X.assign(arm=arm), [2, 5]) for arm in (0, 1))
        return np.ravel([np.average(own, axis=0, weights=weight) for own in curves])

    slopes = [
        (means(weight * (1 + 1e-6 * (cluster == k))) - means(weight)) / 1e-6 for k in range(15)
    ]
    model = CoxPH(strata="site").fit(X, y, weight, cluster=cluster)
    found = adjusted_curves(model, X, y, "arm", [2, 5], cluster=cluster)
    assert_allclose(found["estimate"], means(weight))
    assert_allclose(found["se"], np.linalg.norm(slopes, axis=0), rtol=1e-5)


@pytest.mark.parametrize("model", [CoxPH(ties="breslow"), WeibullAFT()])
def test_weights_are_repeats_and_intervals_are_one_subject(model):
    def table(X, y, weight=None):
        fitted = clone(model).fit(X, y, weight)
        return adjusted_curves(fitted, X, y, "horTh", TIMES, sample_weight=weight)[NUMBERS]

    rows = np.arange(len(Y)).repeat(WARD % 3)
    assert_allclose(table(THREE, Y, WARD % 3), table(THREE.iloc[rows], Y[rows]), rtol=1e-6)
    assert_allclose(table(*split_at_times(THREE, Y, [500, 900])), table(THREE, Y), rtol=1e-6)


@pytest.mark.parametrize("model", [CoxPH(), WeibullAFT()])
def test_the_formula_agrees_with_the_bootstrap(model):
    X, y = confounded(500, 0)
    formula, bootstrap = (
        adjusted_curves(model.fit(X, y), X, y, "treated", 1, n_bootstrap=n) for n in (None, 150)
    )
    assert_allclose(bootstrap["estimate"], formula["estimate"])
    assert_allclose(bootstrap["se"], formula["se"], rtol=0.15)
    assert bootstrap.attrs["variance"] == "bootstrap"


@pytest.mark.parametrize("model", [CoxPH(), WeibullAFT()])
def test_intervals_cover_the_truth(model):
    everyone = confounded(200_000, 1000)[0].assign(age="young")
    truth = [np.exp(-true_hazard(everyone.assign(treated=arm))).mean() for arm in (0, 1)]
    covered = []
    for seed in range(80):
        X, y = confounded(500, seed)
        young = (X.pop("age") == "young").to_numpy()
        X, y = X[young].to_numpy(), y[young]
        table = adjusted_curves(model.fit(X, y), X, y, 1, 1)
        covered += [*((table["lower"] < truth) & (truth < table["upper"]))]
    assert 0.9 < np.mean(covered) < 0.99


def test_the_ends_of_time_and_many_times():
    model = CoxPH().fit(THREE, Y)
    with pytest.warns(UserWarning, match="past the end"):
        found = adjusted_curves(model, THREE, Y, "horTh", [0, 9000], values=["no"])
    assert_allclose(found[NUMBERS], [[1, 0, 1, 1], [np.nan] * 4], atol=1e-12)
    flat = adjusted_curves(model, THREE, Y, "horTh", [2600, 9000], values="no", tail="flat")
    assert_allclose(flat[NUMBERS][:1], flat[NUMBERS][1:])
    daily = adjusted_curves(model, THREE, Y, "horTh", np.arange(2000))  # several blocks
    few = adjusted_curves(model, THREE, Y, "horTh", TIMES)
    assert_allclose(daily[daily["time"].isin(TIMES)][NUMBERS], few[NUMBERS])


@pytest.mark.parametrize(
    "model", [CoxPH(alpha=0.01, l1_ratio=1), RandomSurvivalForest(n_estimators=5, random_state=0)]
)
def test_a_model_without_a_variance_has_curves_alone(model):
    found = adjusted_curves(model.fit(X, Y), X, Y, "age", 1000)
    assert found["value"].tolist() == [40, 53, 65]
    expected = model.predict_survival_function(X.assign(age=40), 1000).mean()
    assert_allclose(found[NUMBERS][:1], [[expected, np.nan, np.nan, np.nan]])


def test_refusals():
    model = WeibullAFT().fit(THREE, Y, 1 + WARD % 2)
    with pytest.raises(ValueError, match="sample_weight that was given"):
        adjusted_curves(model, THREE, Y, "horTh", 1000)
    with pytest.raises(ValueError, match="different orders"):
        adjusted_curves(model, THREE, Y, "horTh", 1000, sample_weight=X["age"][::-1])
    model = CoxPH().fit(THREE, Y)
    for options, message in [
        ({"values": ["no"], "difference": True}, "at least 2"),
        ({"values": ["no", "Yes"]}, "'Yes'"),
        ({"n_bootstrap": 1}, "n_bootstrap"),
        ({"cause": "death"}, "competing causes"),
    ]:
        with pytest.raises(ValueError, match=message):
            adjusted_curves(model, THREE, Y, "horTh", 1000, **options)
