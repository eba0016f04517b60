import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

from sksurv_lite import CoxNetCV, CoxPH, make_target
from sksurv_lite.metrics import concordance_index
from tests.models import customers

X, Y = customers(300)


def test_summary_layout():
    summary = CoxPH().fit(X, Y).summary(level=0.9)
    assert summary.index.tolist() == ["usage", "calls", "plan[plus]", "plan[pro]", "autopay"]
    assert summary.columns.tolist() == [
        *("coef", "se", "z", "p", "lower", "upper"),
        *("hazard_ratio", "hazard_ratio_lower", "hazard_ratio_upper"),
    ]
    assert_allclose(summary["upper"], summary["coef"] + 1.6448536 * summary["se"], rtol=1e-6)
    assert_allclose(summary.iloc[:, 6:], np.exp(summary[["coef", "lower", "upper"]]))


def test_risk_ranks_across_strata():
    y = make_target(time=Y["time"] * np.where(X["plan"] == "pro", 5, 1), event=Y["event"])
    model = CoxPH(strata="plan").fit(X, y)
    linear = X.drop(columns="plan").to_numpy(float) @ model.coef_
    offsets = pd.Series(model.predict(X) - linear).groupby(X["plan"])
    assert offsets.std().max() < 1e-12
    assert offsets.mean().idxmin() == "pro"
    assert model.score(X, y) > concordance_index(y, linear) + 0.03
    # At the time common to all strata, risk is the log cumulative hazard but for a constant.
    common = pd.Series(y["time"]).groupby(X["plan"]).max().min()
    log_hazard = np.log(model.predict_cumulative_hazard_function(X, common)[:, 0])
    assert np.ptp(log_hazard - model.predict(X)) < 1e-12


def test_a_stratum_without_events_has_the_lowest_finite_risk():
    table = X[["usage", "plan"]].assign(plan=X["plan"].where(Y["event"] | (X["calls"] > 0), "idle"))
    model = CoxPH(strata="plan").fit(table, Y)
    rows = pd.DataFrame({"usage": 0.0, "plan": ["idle", "basic", "plus", "pro"]})
    assert np.isfinite(model.predict(rows)).all()
    assert model.predict(rows).argmin() == 0
    assert model.predict_survival_function(rows, 5)[0, 0] == 1
    assert np.isfinite(model.residuals(table, Y)).all()


def test_baseline_hazard_is_that_of_the_average_row():
    model = CoxPH(strata="plan").fit(X, Y)
    baseline = model.baseline_hazard().query("plan == 'plus'")
    average = X.drop(columns="plan").mean().to_frame().T.assign(plan="plus")[X.columns]
    expected = model.predict_cumulative_hazard_function(average, baseline["time"])[0]
    assert_allclose(baseline["cumulative_hazard"], expected)


def test_score_respects_entry_times():
    X, y = customers(entry=True)
    model = CoxPH().fit(X, y)
    assert model.score(X, y) == concordance_index(y, model.predict(X))
    assert model.score(X, y) != model.score(X, y[["event", "time"]])


def test_subjects_with_several_events_are_clusters():
    subject = np.arange(len(Y)) // 3
    y = make_target(time=Y["time"], event=Y["event"], subject=subject)
    assert_allclose(CoxPH().fit(X, y).covariance_, CoxPH().fit(X, Y, cluster=subject).covariance_)
    assert_allclose(CoxPH(robust=False).fit(X, y).covariance_, CoxPH().fit(X, Y).covariance_)


def test_residuals_follow_the_order_of_the_rows():
    weights = np.arange(len(Y)) % 3
    model = CoxPH().fit(X, Y, weights)
    residuals = model.residuals(X, Y, "dfbeta").to_numpy()
    assert (np.isnan(residuals[:, 0]) == (weights == 0)).all()
    backwards = model.residuals(X[::-1], Y[::-1], "dfbeta", sample_weight=weights[::-1])
    assert_allclose(backwards[::-1], residuals, atol=1e-12)


def test_residuals_refuse_other_data():
    model = CoxPH(strata="plan").fit(X, Y, np.arange(len(Y)) % 3 + 1)
    for other in [(X[:200], Y[:200]), (X[::-1], Y[::-1]), (X, Y[::-1]), (X.assign(plan="pro"), Y)]:
        with pytest.raises(ValueError, match="not the data that this model was fitted to"):
            model.residuals(*other)


def test_two_clusters_are_too_few():
    y = make_target(time=[2, 3, 5, 6, 8, 9, 11, 13, 15, 17], event=[1, 1, 0, 1, 1, 1, 0, 1, 1, 0])
    x = np.array([1, 0, 1, 1, 0, 1, 0, 1, 0, 0])
    with pytest.warns(UserWarning, match="2 clusters are too few"):
        CoxPH().fit(x[:, None], y, cluster=x)


def test_a_ridge_spends_the_trace_of_its_shrinkage():
    X, y = customers()
    cox = CoxPH(alpha=0.3, standardize=False).fit(X[["usage", "calls"]], y)
    # The covariance is (I + P)^-1, so the trace of (I + P)^-1 I is p less that of (I + P)^-1 P.
    degrees = 2 - np.trace(cox.covariance_) * 0.3 * len(y)
    assert 1 < degrees < 1.8
    assert cox.aic_ == pytest.approx(2 * degrees - 2 * cox.log_likelihood_, rel=1e-12)


def test_the_baseline_is_that_of_the_mean_terms():
    X, y = customers()
    X = X[["usage", "calls"]]
    cox = CoxPH().fit(X, y)
    assert_allclose(cox.term_means_, X.mean())
    at_zero = cox.baseline_hazard()["cumulative_hazard"] * np.exp(-cox.term_means_ @ cox.coef_)
    assert_allclose(cox.predict_cumulative_hazard_function(X[:1] * 0)[0], at_zero)


def test_a_fold_that_holds_every_event_is_named():
    X, y = customers()
    events, others = np.flatnonzero(y["event"]), np.flatnonzero(~y["event"])
    with pytest.raises(ValueError, match="Fold 1 of cv holds out every event"):
        CoxNetCV(cv=[(events, others), (others, events)]).fit(X, y)
