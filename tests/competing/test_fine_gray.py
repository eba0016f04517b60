"""FineGray against R's crr and finegray, and against its definition."""

import pickle

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from scipy.special import logsumexp, softmax
from sklearn.model_selection import cross_val_score

from sksurv_lite import CoxPH, as_survival, make_target, stats
from sksurv_lite._data import design
from sksurv_lite._data.target import check_target
from sksurv_lite._losses.fine_gray import FineGrayLikelihood
from sksurv_lite.competing import FineGray
from sksurv_lite.datasets import make_loans, true_loan_incidence
from sksurv_lite.metrics import concordance_index, survival_scorer
from sksurv_lite.model_selection import backtest
from tests.competing.data import DATA, NEW, SMALL, SMALL_Y, TIMES, R, target

X, Y = DATA[["x", "z"]], target()


@pytest.mark.parametrize("case", ["exact", "ties", "second", "counts"])
def test_against_crr(case):
    y, weights = target("exact") if case == "exact" else Y, DATA["count"]
    model = FineGray(cause=2 if case == "second" else 1)
    model, expected = model.fit(X, y, weights if case == "counts" else None), R["crr"][case]
    assert_allclose(model.coef_, expected["coef"], atol=1e-7)
    assert_allclose(model.covariance_, expected["covariance"], atol=1e-8)
    assert model.log_likelihood_ == pytest.approx(expected["log_likelihood"], rel=1e-9)
    for cause in (None, model.cause):
        found = model.predict_event_probability(NEW, TIMES, cause=cause)
        assert_allclose(found, expected["incidence"], atol=1e-7)


@pytest.mark.parametrize("strata", [None, "g"])
def test_the_test_of_proportionality_against_cox_zph(strata):
    table, y = DATA[["x", "z", "g"]] if strata else X, target("exact")
    model = FineGray(cause=1, strata=strata).fit(table, y)
    expected = R["expanded_strata" if strata else "expanded"]
    assert_allclose(model.coef_, expected["coef"], atol=1e-7)
    assert_allclose(stats.ph_test(model, table, y, "identity")["chi2"], expected["zph"], atol=1e-6)


@pytest.mark.parametrize("time", ["exact", "time"])
def test_entry_times_against_finegray(time):
    expected = R["late"][time]
    y = target(time, entry=expected["entry"])
    for data in ((X, y), stats.split_at_times(X, y, [2.5, 6])):
        model = FineGray(cause=1).fit(*data)
        assert_allclose(model.coef_, expected["coef"], atol=1e-7)
        assert_allclose(model.covariance_, expected["covariance"], atol=1e-7)
        assert_allclose(
            model.predict_event_probability(NEW, TIMES), expected["incidence"], atol=1e-7
        )


def test_twelve_rows():
    model = FineGray(cause=1).fit(SMALL[["x"]], SMALL_Y)
    assert_allclose(model.summary().loc["x", ["coef", "se"]], [1.0624465, 0.8699903], atol=1e-6)
    incidence = model.predict_event_probability(pd.DataFrame({"x": [1]}), 9)
    assert incidence[0, 0] == pytest.approx(0.5962509, abs=1e-6)
    assert FineGray(cause=1, strata="g").fit(SMALL, SMALL_Y).coef_ == pytest.approx(1.6820780)


def by_definition(time, status, weight, features, eta):
    """Return the log-likelihood and its gradient, one risk set at a time."""

    def uncensored(t):
        earlier = np.unique(time[time < t])
        lost = [weight @ ((time == u) & (status == 0)) / (weight @ (time >= u)) for u in earlier]
        return np.prod(1 - np.array(lost))

    own, value, gradient = np.array([uncensored(t) for t in time]), 0, 0
    for i in np.flatnonzero(status == 1):
        counts = (time >= time[i]) | (status > 1)
        logs = (eta + np.log(weight * np.minimum(own[i] / own, 1)))[counts]
        value += weight[i] * (eta[i] - logsumexp(logs))
        gradient += weight[i] * (features[i] - softmax(logs) @ features[counts])
    return value, gradient


@pytest.mark.parametrize("outliers", [0, 40, 5000])
@pytest.mark.parametrize("seed", range(3))
def test_extreme_linear_predictors(outliers, seed, monkeypatch):
    monkeypatch.setattr(design, "BLOCK", 16)
    rng, weight = np.random.default_rng(seed), (DATA["w"] / DATA["w"].mean()).to_numpy()
    features, eta = X.to_numpy(), rng.normal(size=len(X))
    eta[rng.choice(len(X), 8)] += outliers * rng.uniform(-1, 1, 8)
    outcome = check_target(Y, weight)
    likelihood = FineGrayLikelihood(outcome.replace(event=outcome.has_cause(1)), None)
    point, rows = likelihood.at([eta[likelihood.rows]]), features[likelihood.rows]
    value, gradient = by_definition(Y["time"], Y["cause"], weight, features, eta)
    assert point.value == pytest.approx(value, rel=1e-10)
    assert_allclose(point.slope @ rows, gradient, atol=1e-8)
    assert_allclose(point.influence(rows).sum(axis=0), gradient, atol=1e-8)


def test_strata_and_clusters_of_copies():
    """Two copies of the data halve the variance, unless a row and its copy are one cluster."""
    table, y = pd.concat([X.assign(g=0), X.assign(g=1)]), np.tile(Y, 2)
    once, model = FineGray(cause=1).fit(X, Y), FineGray(cause=1, strata="g")
    assert_allclose(model.fit(table, y).covariance_, once.covariance_ / 2)
    paired = model.fit(table, y, cluster=np.tile(np.arange(len(X)), 2))
    assert_allclose(paired.covariance_, once.covariance_)


def test_a_stratum_without_the_cause_adds_nothing():
    others = DATA["cause"].to_numpy() != 1
    for label in (-1, 1):
        table = pd.concat([X.assign(g=0), X[others].assign(g=label)])
        model = FineGray(cause=1, strata="g").fit(table, np.concatenate([Y, Y[others]]))
        assert_allclose(model.summary(), FineGray(cause=1).fit(X, Y).summary())
        assert not model.predict_event_probability(table[-1:], 5).any()


def test_the_scale_of_fractional_weights_changes_nothing():
    one, other = (FineGray(cause=1).fit(X, Y, DATA["w"] * scale) for scale in (1, 1e-3))
    assert_allclose(one.summary(), other.summary())


def test_with_one_cause_it_is_a_robust_cox_model():
    kept = DATA["cause"].to_numpy() < 2
    model = FineGray().fit(X[kept], Y[kept])
    cox = CoxPH(ties="breslow", robust=True).fit(X[kept], Y[kept])
    assert_allclose(model.summary(), cox.summary())
    with pytest.warns(UserWarning, match="incidence 0"):
        assert not model.predict_event_probability(NEW, TIMES, cause=2).any()


def test_the_lasso_meets_its_conditions_of_optimality():
    features = np.column_stack([X, np.random.default_rng(0).normal(size=(len(X), 4))])
    model = FineGray(cause=1, alpha=0.04, l1_ratio=1, standardize=False).fit(features, Y)
    eta, ones = features @ model.coef_, np.ones(len(X))
    slope = by_definition(Y["time"], Y["cause"], ones, features, eta)[1] / len(X)
    active = model.coef_ != 0
    assert 0 < active.sum() < 6
    assert_allclose(slope[active], 0.04 * np.sign(model.coef_[active]), atol=1e-6)
    assert (np.abs(slope[~active]) < 0.04).all()


def test_a_formula_an_offset_and_rows_coded_on_demand(monkeypatch):
    plain = FineGray(cause=1).fit(X.assign(both=X["x"] * X["z"]), Y)
    model = pickle.loads(pickle.dumps(FineGray(cause=1, formula="x * z").fit(X, Y)))
    assert_allclose(model.summary(), plain.summary())
    fixed = X.assign(both=X["x"] * X["z"] * plain.coef_[2])
    assert_allclose(
        FineGray(cause=1, offset="both").fit(fixed, Y).coef_, plain.coef_[:2], rtol=1e-6
    )
    monkeypatch.setattr(design, "BLOCK", 16)
    monkeypatch.setattr(design, "_LARGEST_COPY", 0)
    assert_allclose(model.fit(X, Y).summary(), plain.summary())


def test_loans():
    loans, y = make_loans(6000, random_state=1)
    model = FineGray(cause="default").fit(loans, y)
    error = model.predict_event_probability(loans, 60) - true_loan_incidence(loans, 60, "default")
    assert abs(error.mean()) < 0.01
    assert np.abs(error).mean() < 0.025
    scores = cross_val_score(model, loans, y, cv=2)
    # A prepaid loan outlasts every default.
    never = make_target(
        time=np.where(y["cause"] == "prepaid", 99, y["time"]), event=y["cause"] == "default"
    )
    best = concordance_index(never, true_loan_incidence(loans, 24, "default")[:, 0])
    assert scores.mean() == pytest.approx(best, abs=0.01)


def test_a_book_of_loans_that_was_first_seen_late():
    loans, y = make_loans(20_000, random_state=1)
    entry = np.random.default_rng(0).uniform(-20, 40, len(y)).clip(0).round()
    seen = entry < y["time"]
    late = make_target(
        time=y["time"][seen], event=y["cause"][seen], entry=entry[seen], censored_value="open"
    )
    found = FineGray(cause="default").fit(loans[seen], late).predict_event_probability(loans, 60)
    assert found.mean() == pytest.approx(true_loan_incidence(loans, 60, "default").mean(), abs=0.01)


def test_refusals():
    model = FineGray(cause=1).fit(X, Y)
    for call, message in [
        (lambda: FineGray().fit(X, Y), "cause must be one of those in y: 1, 2, 3"),
        (lambda: FineGray(cause="1").fit(X, Y), "cause must be one label"),
        (lambda: model.fit(X, make_target(time=Y["time"], event=Y["event"])), "censored_value"),
        (lambda: model.predict(X, cause=2), "for 1 only"),
        (lambda: model.predict_event_probability(X, 3, cause=2), "for 1 only"),
    ]:
        with pytest.raises(ValueError, match=message):
            call()
    with pytest.warns(UserWarning, match="includes those who already had another cause"):
        model.predict_event_probability(X, 3, given=2)


def test_the_size_refusal_names_no_parameter_that_it_lacks():
    unreadable = np.broadcast_to(np.nan, (100_000, 6000))
    y = make_target(time=np.ones(100_000), event=np.ones(100_000))
    with pytest.raises(ValueError, match=r"robust variance.*\. Use fewer rows"):
        FineGray().fit(unreadable, y)


def test_a_view_and_a_scorer_refuse_and_warn_as_the_model_does():
    model = FineGray(cause=1).fit(X, Y)
    with pytest.raises(ValueError, match="for 1 only"):
        as_survival(model).predict_event_probability(X, 3, cause=2)
    with pytest.raises(ValueError, match="for 1 only"):
        survival_scorer("neg_brier", cause=2, times=3)(model, X, Y)
    with pytest.warns(UserWarning, match="already had another cause"):
        survival_scorer("neg_brier", given=2, times=3)(model, X, Y)


def test_a_backtest_judges_its_own_cause():
    loans, y = make_loans(1000, random_state=0)
    plan = {"start": np.arange(1000) % 20, "cutoffs": 24, "horizon": 6}
    with pytest.warns(UserWarning, match="already had another cause"):
        unsaid, said = (
            backtest(FineGray(cause="default"), loans, y, cause=cause, **plan)
            for cause in (None, "default")
        )
    pd.testing.assert_frame_equal(unsaid, said)


@pytest.mark.parametrize("strata", [None, 1])
def test_a_cause_that_the_fold_lacks_has_no_incidence(strata):
    y = make_target(time=np.arange(1, 9), event=[1, 0, 2, 1, 0, 1, 2, 0], censored_value=0)
    x = np.column_stack([np.arange(8.0), np.arange(8) % 2])
    with pytest.warns(UserWarning, match="3 has incidence 0"):
        model = FineGray(cause=3, strata=strata).fit(x, y)
    assert not model.predict_event_probability(x, [2, 7]).any()
    assert not model.predict(x).any()
