import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from scipy.integrate import quad
from scipy.special import expit
from sklearn.exceptions import ConvergenceWarning

from sksurv_lite import MixtureCure, make_target


def simulate(follow_up, n_rows=20_000, entry=False):
    rng = np.random.default_rng(0)
    X = pd.DataFrame({"age": rng.normal(size=n_rows), "arm": rng.choice(["a", "b"], n_rows)})
    time = np.exp(1 + 0.3 * X["age"].to_numpy()) * rng.weibull(1.5, n_rows)
    time[rng.random(n_rows) < expit(-0.5 + (X["arm"] == "b") - 0.7 * X["age"])] = np.inf
    start = rng.uniform(-3, 3, n_rows).clip(0) * entry
    stop = start + rng.uniform(0.1, 1, n_rows) * follow_up * np.where(X["arm"] == "b", 0.5, 1)
    seen = time > start
    return X[seen], make_target(
        time=np.minimum(time, stop)[seen], event=(time <= stop)[seen], entry=start[seen]
    )


@pytest.mark.parametrize("unit", [1, 1000])
def test_half_of_twelve_are_cured(unit):
    time = np.array([1, 2, 3, 4, 6, 8, 20, 22, 25, 30, 30, 30]) * unit
    model = MixtureCure().fit(None, make_target(time=time, event=[1] * 6 + [0] * 6))
    assert model.predict_cure_probability(None)[0] == pytest.approx(0.5, abs=1e-6)
    assert model.log_likelihood_ + 6 * np.log(unit) == pytest.approx(-21.476848, abs=1e-6)
    assert model.predict_time(None, 0.6)[0] == model.predict_mean_time(None, np.inf)[0] == np.inf
    assert model.predict_time_interval(None, 0.6).iloc[0].isna().tolist() == [False, *[True] * 3]


@pytest.mark.parametrize("entry", [False, True])
def test_a_simulated_truth_is_recovered(entry):
    summary = MixtureCure().fit(*simulate(30, entry=entry)).summary()
    truth = {"(Intercept)": 1, "age": 0.3, "arm[b]": 0, "Log(scale)": -np.log(1.5)}
    truth |= {"Cure": -0.5, "Cure: age": -0.7, "Cure: arm[b]": 1}
    assert summary.index.tolist() == list(truth)
    assert (abs(summary["coef"] - pd.Series(truth)) < 3 * summary["se"]).all()
    assert (summary["se"] < 0.04).all()


def test_predictions_for_those_who_have_lasted():
    X, y = simulate(30, 500)
    model, row = MixtureCure().fit(X, y), X[:1]
    cured, survival = model.predict_cure_probability(row), model.predict_survival_function
    assert_allclose(survival(row, [0, np.inf])[0], [1, cured[0]])
    assert_allclose(model.predict_cure_probability(row, given=4), cured / survival(row, 4)[0])
    value = quad(lambda t: survival(row, t, given=2)[0, 0] * np.exp(-0.1 * t), 0, np.inf)[0]
    assert_allclose(model.predict_mean_time(row, np.inf, given=2, discount=0.1), value, rtol=1e-7)


def test_short_follow_up_is_announced():
    with pytest.warns(UserWarning, match=r"follow-up is too short.* \d+% of the uncured"):
        MixtureCure().fit(*simulate(3))


def test_data_without_cure_is_announced():
    time = np.random.default_rng(0).weibull(2, 300)
    with pytest.warns(ConvergenceWarning, match="'Cure' grow without bound.*nobody there is cured"):
        model = MixtureCure().fit(None, make_target(time=time, event=np.ones(300)))
    assert model.predict_cure_probability(None)[0] < 1e-9


def test_the_distribution_must_be_of_log_time():
    with pytest.raises(ValueError, match="distribution must be one of"):
        MixtureCure(distribution="normal").fit(*simulate(30, 50))
