import json
import re
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

from sksurv_lite import make_interval_target, make_target
from sksurv_lite.parametric import DiscreteHazard, ParametricSurvival, RoystonParmar
from tests.reference import SIMULATED, R, assert_close, each_case, load_case, simulated_target


@each_case("parametric")
def test_fit_and_predictions_match_survreg(r):
    X, y, weights = load_case(r["case"])
    cluster = SIMULATED["family"] if r["case"]["cluster"] else None
    model = ParametricSurvival(distribution=r["case"]["distribution"])
    model.fit(X, y, weights, cluster=cluster)
    assert_close([model.intercept_, *model.coef_, model.scale_], [*r["coef"], r["scale"]])
    assert_close(model.covariance_, r["covariance"])
    assert_close([model.log_likelihood_, model.aic_, model.bic_], [r["loglik"], r["aic"], r["bic"]])
    assert_close(model.predict_survival_function(X[:3], r["times"]), r["survival"])
    assert_close(model.predict_density_function(X[:3], r["times"]), r["density"])
    assert_close(model.predict_time(X[:3], 0.25), r["quartile"])
    interval = model.predict_time_interval(X[:3], 0.25)
    assert_close(interval[["time", "se"]].T, [r["quartile"], r["quartile_se"]])


@pytest.mark.parametrize("r", R["truncated"], ids=lambda r: r["distribution"])
def test_delayed_entry_matches_flexsurv(r):
    model = ParametricSurvival(distribution=r["distribution"])
    model.fit(SIMULATED[["dose", "flag"]], simulated_target(entry=True), SIMULATED["counts"])
    assert_close(model.log_likelihood_, r["loglik"])
    assert_close(model.coef_, r["coef"])


STUDY = pd.read_csv(Path(__file__).parent / "study.csv")
FLEXIBLE = json.loads((Path(__file__).parent / "reference.json").read_text())
FEATURES = STUDY[["dose", "flag"]]
TARGETS = {
    "right": make_target(time=STUDY["time"], event=STUDY["event"]),
    "late": make_target(time=STUDY["time"], event=STUDY["event"], entry=STUDY["start"]),
    "intervals": make_interval_target(lower=STUDY["lower"], upper=STUDY["upper"]),
}
IN_FLEXSURV = {"mu": "(Intercept)", "meanlog": "(Intercept)", "gamma0": "(Intercept)"}


@pytest.mark.parametrize("r", FLEXIBLE["survreg"], ids=lambda r: r["distribution"])
def test_intervals_match_survreg(r):
    model = ParametricSurvival(distribution=r["distribution"])
    model.fit(FEATURES, TARGETS["intervals"], STUDY["counts"])
    assert_close([model.intercept_, *model.coef_, model.scale_], [*r["coef"], r["scale"]])
    scale = np.sqrt(np.outer(*[np.diag(r["covariance"])] * 2))  # a covariance may be near 0
    assert_allclose(model.covariance_ / scale, r["covariance"] / scale, rtol=0, atol=1e-6)
    assert_allclose(model.log_likelihood_, r["loglik"], rtol=0, atol=1e-6)
    assert_close(model.predict_time_interval(FEATURES[:3], 0.25)["se"], r["quartile_se"])


@pytest.mark.parametrize(
    "r", FLEXIBLE["shaped"] + FLEXIBLE["splines"], ids=lambda r: f"{r['target']}{r['options']}"
)
def test_shapes_and_splines_match_flexsurv(r):
    """flexsurv's optimiser and Hessian are numerical, so it gets fewer digits of each estimate."""
    kind = RoystonParmar if "n_knots" in r["options"] else ParametricSurvival
    weights = None if kind is RoystonParmar else STUDY["counts"]
    model = kind(**r["options"]).fit(FEATURES, TARGETS[r["target"]], weights)
    if kind is RoystonParmar:
        assert_close(model.knots_, r["knots"])
    assert_allclose(model.log_likelihood_, r["loglik"], rtol=0, atol=1e-6)
    summary = model.summary()
    for name, coef in r["coef"].items():
        ours = re.sub(r"\((.*)\)", r": \1", name)
        ours = IN_FLEXSURV.get(name, re.sub("sigma|sdlog", "Log(scale)", ours))
        if ours != r["options"].get("time_varying"):  # whose effect flexsurv gives at time 1
            assert abs(summary.loc[ours, "coef"] - coef) < 1e-3 * r["se"][name]
            assert summary.loc[ours, "se"] == pytest.approx(r["se"][name], rel=1e-3)
    for name in ("survival", "hazard"):
        found = getattr(model, f"predict_{name}_function")(FEATURES[:3], FLEXIBLE["times"])
        assert_allclose(found, r[name], rtol=1e-3, atol=1e-6)


def test_discrete_hazards_match_glm():
    time, r = np.ceil(STUDY["time"].clip(upper=12) / 2) * 2, FLEXIBLE["discrete"]
    event, entry = (STUDY["event"] == 1) & (STUDY["time"] <= 12), STUDY["start"] // 2 * 2
    y = make_target(time=time, event=event, entry=entry)
    model = DiscreteHazard(period=2).fit(FEATURES, y, STUDY["counts"])
    assert_allclose(model.log_likelihood_, r["loglik"], rtol=0, atol=1e-6)
    assert_close(model.summary()["coef"], r["coef"])
    assert_close(model.covariance_, r["covariance"])
