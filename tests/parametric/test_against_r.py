import pytest

from sksurv_lite import ParametricSurvival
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
