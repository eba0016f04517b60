"""The booster against known truths, and each of its options."""

import sys
from functools import cache
from itertools import combinations
from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from sksurv_lite import (
    CoxPH,
    GradientBoostingSurvival,
    KaplanMeier,
    RandomSurvivalForest,
    demo,
    make_target,
)
from sksurv_lite.boosting import _settings, _training
from sksurv_lite.inspection import explain
from tests.models import customers, predictions


def boost(X, y, sample_weight=None, **parameters):
    return GradientBoostingSurvival(random_state=0, **parameters).fit(X, y, sample_weight)


def follow(lifetime, rng, longest=3):
    followed = rng.uniform(0, longest, len(lifetime))
    return make_target(time=np.minimum(lifetime, followed), event=lifetime <= followed)


@cache
def interacting(n_rows=2000, seed=0):
    """Return X, y and the true log hazard, most of which no additive model can see."""
    rng = np.random.default_rng(seed)
    X = pd.DataFrame(rng.normal(size=(n_rows, 3)), columns=["a", "b", "c"])
    X["plan"] = rng.choice(["basic", "plus", "pro"], n_rows)
    truth = 0.5 * X["a"] + 1.5 * (X["b"] > 0) * (X["plan"] == "pro") - 1.5 * (X["b"] * X["a"] > 0)
    return X, follow(rng.exponential(np.exp(-truth)), rng), truth.to_numpy()


@pytest.fixture(params=["small", "large"])
def any_size(request, monkeypatch):
    """Also take the path of large data: one member, and a sample for the start."""
    if request.param == "large":
        monkeypatch.setattr(_settings, "_LARGE", 500)
        monkeypatch.setattr(_training, "_START_ROWS", 500)


@pytest.mark.usefixtures("any_size")
def test_trees_find_interactions():
    X, y, _ = interacting()
    X_new, _, truth = interacting(seed=1)
    model, additive = boost(X, y, learning_rate=0.2), boost(X, y, max_iter=0)
    assert np.corrcoef(model.predict(X_new), truth)[0, 1] > 0.88
    assert np.corrcoef(additive.predict(X_new), truth)[0, 1] < 0.75
    assert len(model.validation_score_) == model.n_iter_ + 1
    assert model.validation_score_[-1] == model.validation_score_.max() > 0.1


def test_hazards_that_cross():
    rng = np.random.default_rng(0)
    X = pd.DataFrame({"arm": rng.choice(["surgery", "drug"], 6000), "noise": rng.normal(size=6000)})
    shape = np.where(X["arm"] == "surgery", 0.7, 1.5)
    y, times = follow(rng.weibull(shape), rng, 4), np.array([0.3, 0.6, 1, 1.6])
    truth = np.exp(-(times ** shape[:, None]))

    def error(**parameters):
        predicted = boost(X, y, **parameters).predict_survival_function(X, times)
        return np.abs(predicted - truth).mean(axis=0).max()

    assert error() < 0.025
    assert error(proportional=True) > 0.07


def test_a_proportional_model_has_one_hazard_ratio():
    X, y, _ = interacting()
    model = boost(X, y, proportional=True, max_iter=10)
    hazard, risk = model.predict_cumulative_hazard_function(X, [0.1, 1, 2]), model.predict(X)
    assert_allclose(hazard / hazard[0], np.exp(risk - risk[0])[:, None].repeat(3, axis=1))


def test_whole_months_with_a_high_hazard():
    rng = np.random.default_rng(0)
    X = pd.DataFrame({"trial": rng.random(8000) < 0.5})
    months = rng.geometric(np.where(X["trial"], 0.4, 0.1))
    y = make_target(time=np.minimum(months, 6), event=months <= 6)
    predicted = boost(X, y).predict_survival_function(
        pd.DataFrame({"trial": [True, False]}), [1, 4]
    )
    assert_allclose(predicted, [[0.6, 0.6**4], [0.9, 0.9**4]], atol=0.02)


@pytest.mark.usefixtures("any_size")
def test_a_straight_line_is_not_spoilt():
    X, y = customers(1500)
    assert np.std(boost(X, y).predict(X) - CoxPH().fit(X, y).predict(X)) < 0.12


@pytest.mark.usefixtures("any_size")
def test_subjects_with_many_events_are_not_memorised():
    rng = np.random.default_rng(0)
    subject = np.arange(200).repeat(10)
    X, gaps = rng.normal(size=(200, 5))[subject], rng.exponential(rng.lognormal(size=200)[subject])
    plain = {"time": gaps, "event": np.ones(len(gaps))}
    whole, parted = (
        boost(X, y, max_iter=60, learning_rate=0.3).predict(X).std()
        for y in (make_target(**plain, subject=subject), make_target(**plain))
    )
    assert whole < 0.2 < parted  # the columns are noise, so the true spread is 0


def test_weights_steer_the_fit():
    rng = np.random.default_rng(0)
    X, sign = rng.normal(size=(2000, 1)), np.tile([1, -1], 1000)
    y = follow(rng.exponential(np.exp(-sign * X[:, 0])), rng)
    for chosen in (1, -1):
        risk = boost(X, y, np.where(sign == chosen, 1, 1e-3)).predict(X)
        assert np.polyfit(X[:, 0], risk, 1)[0] == pytest.approx(chosen, abs=0.2)


@pytest.mark.parametrize("column", ["number", "text"])
def test_missing_values_carry_their_own_risk(column):
    rng = np.random.default_rng(0)
    X = pd.DataFrame({"number": rng.normal(size=1500), "text": rng.choice(["a", "b"], 1500)})
    is_missing = rng.random(1500) < 0.3
    X[column] = X[column].where(~is_missing)
    risk = boost(X.assign(empty=np.nan), follow(rng.exponential(np.exp(-1.0 * is_missing)), rng))
    risk = risk.predict(X.assign(empty=np.nan))
    assert risk[is_missing].mean() - risk[~is_missing].mean() == pytest.approx(1, abs=0.2)


def test_a_gap_that_training_never_saw_is_a_typical_value():
    X, y, _ = interacting()
    model = boost(X, y, max_iter=10)
    assert_allclose(model.predict(X.assign(a=np.nan)), model.predict(X.assign(a=X["a"].median())))


def test_constant_columns_give_the_curve_of_the_whole_sample():
    X, y = customers(400)
    X = X.assign(usage=1.0, calls=np.nan, plan="basic", autopay=True)
    expected = KaplanMeier().fit(X, y).predict_survival_function(X, [3, 10])
    assert_allclose(boost(X, y).predict_survival_function(X, [3, 10]), expected, atol=1e-3)


def test_more_columns_than_rows():
    rng = np.random.default_rng(0)
    hidden = rng.normal(size=400)
    X = 0.3 * hidden[:, None] + rng.normal(size=(400, 600))
    y = follow(rng.exponential(np.exp(-hidden)), rng)
    risk = boost(X[:200], y[:200], max_iter=5).predict(X[200:])
    assert np.corrcoef(risk, hidden[200:])[0, 1] > 0.85


@pytest.mark.usefixtures("any_size")
@pytest.mark.parametrize("constraints", [{"a": -1, "b": 1}, [-1, 1, 0, 0]])
def test_monotone_constraints_hold_at_every_time(constraints):
    X, y, _ = interacting()  # risk rises with a, against its constraint
    model = boost(X, y, monotonic_cst=constraints, max_iter=20, early_stopping=False)
    for name, sign in (("a", -1), ("b", 1)):
        rows = X.iloc[np.arange(20).repeat(30)].assign(
            **{name: np.tile(np.linspace(-3, 3, 30), 20)}
        )
        hazard = model.predict_cumulative_hazard_function(rows, [0.05, 1], given=1).reshape(
            20, 30, 2
        )
        assert (sign * np.diff(hazard, axis=1) >= -1e-12).all()
    assert np.ptp(hazard, axis=1).max() > 0.1


@pytest.mark.usefixtures("any_size")
def test_a_seed_gives_the_same_model_on_any_threads():
    X, y, _ = interacting()
    one, two = (boost(X, y, n_jobs=n_jobs, max_iter=4, learning_rate=0.3) for n_jobs in (1, 2))
    assert one.n_iter_ > 0
    assert_array_equal(predictions(one, X, [1]), predictions(two, X, [1]))
    other = GradientBoostingSurvival(random_state=1, max_iter=4, learning_rate=0.3).fit(X, y)
    assert (other.predict(X) != one.predict(X)).any()


def test_without_early_stopping_every_tree_is_kept(capsys):
    X, y = customers()
    model = boost(X, y, early_stopping=False, max_iter=7, verbose=1)
    assert (model.n_iter_, len(model.validation_score_)) == (14, 0)
    assert "7/7" in capsys.readouterr().err


def test_the_predictors_of_training_are_those_of_predict():
    X, y, _ = interacting()
    model = GradientBoostingSurvival(random_state=0, max_iter=15)
    fitted = model._train(X, y, None).predictors
    assert_allclose(model._predictors(X), fitted - model._centres[:, None], atol=1e-9)


def test_contributions_add_up_and_go_to_the_columns_that_matter():
    X, y, _ = interacting()
    model = boost(X, y, learning_rate=0.3)
    found = explain(model, X[:200])
    assert np.ptp(found.base) < 1e-10
    a, b, noise, plan = found.values.abs().mean()
    assert all(3 * noise < one + other for one, other in combinations((a, b, plan), 2))


@pytest.mark.parametrize(
    ("parameters", "message"),
    [
        ({"learning_rate": 0}, "learning_rate must be a number"),
        ({"max_leaf_nodes": 1}, "max_leaf_nodes must be an integer"),
        ({"max_features": 3}, "max_features must be a number"),
        ({"early_stopping": "yes"}, "early_stopping must be one of"),
        ({"monotonic_cst": [1]}, "one value for each of the 4 columns"),
        ({"monotonic_cst": {"age": 1}}, "monotonic_cst names 'age'"),
        ({"monotonic_cst": {"usage": 2}}, "for 'usage' must be one of"),
        ({"monotonic_cst": {"plan": 1}}, "'plan', whose levels have no order"),
    ],
)
def test_bad_parameters(parameters, message):
    with pytest.raises(ValueError, match=message):
        boost(*customers(), **parameters)


def test_without_openmp_the_demo_names_the_remedy_and_goes_on(monkeypatch, capsys):
    def find_spec(name, *_):
        if name == "lightgbm":
            raise OSError("libgomp.so.1: cannot open shared object file")

    monkeypatch.delitem(sys.modules, "lightgbm", raising=False)
    monkeypatch.setattr(sys, "meta_path", [SimpleNamespace(find_spec=find_spec), *sys.meta_path])
    forest = RandomSurvivalForest(n_estimators=30, oob_score=True, random_state=0)
    quick = {"Booster": demo.CANDIDATES["Booster"], "Forest": (forest, {})}
    monkeypatch.setattr(demo, "CANDIDATES", quick)
    demo.main()
    printed = capsys.readouterr().out
    assert "apt-get install libgomp1" in printed
    assert "Forest out-of-bag error" in printed


def test_the_start_learns_the_rarer_of_many_levels():
    rng = np.random.default_rng(0)
    effects, centre = rng.normal(0, 0.6, 150), rng.integers(0, 150, 6000)
    X = pd.DataFrame({"centre": pd.Categorical(centre)})
    model = boost(X, follow(rng.exponential(np.exp(-effects[centre])), rng), max_iter=0)
    assert np.corrcoef(model.predict(X), effects[centre])[0, 1] > 0.9
