import numpy as np
import pytest

from sksurv_lite import CoxPH, KaplanMeier, make_target
from sksurv_lite.nonparametric import AalenJohansen
from sksurv_lite.stats._compare import compare_groups
from tests.nonparametric import reference
from tests.reference import SIMULATED, R, assert_close, load_case, simulated_target

X = SIMULATED[["arm"]]


def assert_differences(table, values, errors):
    values, errors = np.array(values), np.array(errors)
    assert table.index.tolist() == ["b", "c"]
    assert_close(table["estimate"], values[1:] - values[0])
    assert_close(table["se"], np.sqrt(errors[1:] ** 2 + errors[0] ** 2))


def test_against_survfit():
    r = next(r for r in R["curves"] if r["case"]["estimator"] == "KaplanMeier")
    curves = KaplanMeier(by="arm").fit(*load_case(r["case"]))
    assert_differences(compare_groups(curves, time=7), r["survival"][1::4], r["se"][1::4])
    assert_differences(compare_groups(curves, horizon=18.5), r["mean"], r["mean_se"])


def test_a_cause_against_survfit():
    r, curves = reference.R["incidence"][0], AalenJohansen(by="arm").fit(X, reference.with_causes())
    at_seven, lost = (
        compare_groups(curves, cause=2, **k) for k in ({"time": 7}, {"horizon": 18.5})
    )
    assert_differences(at_seven, r["incidence"][5::12], r["se"][5::12])
    assert_differences(lost, r["lost"][1::3], r["lost_se"][1::3])
    with pytest.raises(ValueError, match="cause must be one of"):
        compare_groups(curves, time=7)


def test_intervals_cover_the_truth():
    rng, arm, tables = np.random.default_rng(0), np.arange(200) % 2, []
    for _ in range(250):
        time, end = rng.exponential(10 + 5 * arm), rng.uniform(0, 40, 200)
        y = make_target(time=np.minimum(time, end), event=time < end)
        curves = KaplanMeier(by=0).fit(arm[:, None], y)
        tables.append(
            [compare_groups(curves, **{k: 12}).to_numpy()[0] for k in ("time", "horizon")]
        )
    _, _, lower, upper, p = np.transpose(tables, (2, 0, 1))
    truth = [np.exp(-0.8) - np.exp(-1.2), 10 * np.expm1(-1.2) - 15 * np.expm1(-0.8)]
    assert np.abs(((lower < truth) & (truth < upper)).mean(axis=0) - 0.95).max() < 0.035
    assert ((p < 0.05) == (lower * upper > 0)).all()


def test_bad_input():
    y = simulated_target()
    curves = KaplanMeier(by="arm").fit(X, y)
    shared = KaplanMeier(by="arm").fit(X, simulated_target(subject=SIMULATED["family"]))
    for model, options, message in [
        (curves, {}, "either time"),
        (curves, {"time": 1, "horizon": 2}, "either time"),
        (curves, {"time": [1, 2]}, "time must be a number"),
        (KaplanMeier().fit(None, y), {"time": 1}, "two groups"),
        (shared, {"time": 1}, "not independent"),
    ]:
        with pytest.raises(ValueError, match=message):
            compare_groups(model, **options)
    with pytest.raises(TypeError, match="got CoxPH"):
        compare_groups(CoxPH().fit(X, y), time=1)
    short = KaplanMeier(by=0).fit([[0], [0], [1]], make_target(time=[1, 9, 3], event=[1, 0, 0]))
    with pytest.warns(UserWarning, match="followed to 3"):
        assert compare_groups(short, horizon=5).isna().all(axis=None)
