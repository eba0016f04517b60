import numpy as np
import pytest

from sksurv_lite import CoxPH
from sksurv_lite.cox import cox_path
from sksurv_lite.stats import confidence_band, ph_test
from tests.reference import SIMULATED, R, assert_close, each_case, load_case, simulated_target


def fit_case(case):
    X, y, weights = load_case(case)
    model = CoxPH(ties=case["ties"], strata="site" if case["strata"] else None)
    cluster = SIMULATED["family"] if case["cluster"] else None
    return model.fit(X, y, weights, cluster=cluster), X, y


@each_case("cox")
def test_estimates_and_tests(r):
    model, _, _ = fit_case(r["case"])
    assert_close(model.coef_, r["coef"])
    assert_close(model.covariance_, r["covariance"])
    assert_close([model.log_likelihood_, model.aic_, model.bic_], [r["loglik"], r["aic"], r["bic"]])
    assert_close(model.global_tests()["chi2"], r["tests"])
    robust = r["case"]["cluster"] or r["case"]["weights"] == "fractions"
    assert model.summary().attrs["variance"] == ("robust" if robust else "model-based")


@each_case("cox")
def test_curves_and_bands(r):
    model, X, y = fit_case(r["case"])
    assert_close(model.predict_survival_function(X[:3], r["times"]), r["band"]["survival"])
    for name, values in confidence_band(model, X, y, X[:3], r["times"]).items():
        assert_close(values, r["band"][name])


@each_case("cox")
def test_residuals_and_proportional_hazards(r):
    model, X, y = fit_case(r["case"])
    for kind, expected in r.get("residuals", {}).items():
        assert_close(np.asarray(model.residuals(X, y, kind))[:30], expected, atol=1e-9)
    for transform, expected in r["zph"].items():
        assert_close(ph_test(model, X, y, transform), expected)


@pytest.mark.parametrize("r", R["ridge"])
def test_ridge(r):
    X = SIMULATED[["dose", "age", "flag"]]
    model = CoxPH(alpha=r["alpha"]).fit(X, simulated_target(), SIMULATED["counts"])
    assert_close(model.summary()[["coef", "se"]], np.transpose([r["coef"], r["se"]]))


@each_case("path")
def test_elastic_net_matches_glmnet(r):
    case = r["case"]
    _, y, weights = load_case(case)
    X = SIMULATED[r["columns"] + ["site"] * case["strata"]]
    options = {name: case[name] for name in ("ties", "l1_ratio", "standardize")}
    options["strata"] = "site" if case["strata"] else None
    assert_close(cox_path(X, y, weights, alphas=r["alphas"], **options), r["coef"], atol=1e-9)
    alone = CoxPH(alpha=r["alphas"][2], **options).fit(X, y, weights)
    assert_close(alone.coef_, r["coef"][2], atol=1e-9)
