"""The sweeps against the definition, where R cannot follow: outliers and very large inputs."""

import math

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy.special import logsumexp, softmax
from sklearn.exceptions import ConvergenceWarning

from sksurv_lite import CoxPH, WeibullAFT, make_target
from sksurv_lite._data import design
from sksurv_lite._data.target import check_target
from sksurv_lite._losses.cox import PartialLikelihood
from sksurv_lite._solvers.problem import Problem
from sksurv_lite.stats import ph_test
from tests.models import customers, predictions


def by_definition(X, outcome, eta):
    """Return Efron's log-likelihood, gradient and information, one risk set at a time."""
    event, time, entry, weight = outcome.event, outcome.time, outcome.entry, outcome.weight
    value, gradient, information = 0, 0, 0
    for t in np.unique(time[event]):
        at_risk = (time >= t) & (True if entry is None else entry < t)
        dies = event & (time == t)
        value, gradient = value + weight[dies] @ eta[dies], gradient + weight[dies] @ X[dies]
        for gone in np.arange(dies.sum()) / dies.sum():
            logs = (eta + np.log(weight * (1 - gone * dies)))[at_risk]
            share = softmax(logs)
            mean = share @ X[at_risk]
            value -= weight[dies].mean() * logsumexp(logs)
            gradient -= weight[dies].mean() * mean
            information += (
                weight[dies].mean() * (share * (X[at_risk] - mean).T) @ (X[at_risk] - mean)
            )
    return value, gradient, information


@pytest.mark.parametrize("entry", [False, True])
@pytest.mark.parametrize("outliers", [0, 12, 40, 5000])
@pytest.mark.parametrize("seed", range(4))
def test_extreme_linear_predictors(entry, outliers, seed, monkeypatch):
    monkeypatch.setattr(design, "BLOCK", 16)
    monkeypatch.setattr("sksurv_lite._losses.cox._MOST_SCORES", 1000 * (seed % 2))
    rng = np.random.default_rng(seed)
    _, y = customers(90, seed, entry)
    weight = rng.uniform(0.5, 2, 90)
    outcome, X, eta = (
        check_target(y, weight / weight.mean()),
        rng.normal(size=(90, 3)),
        rng.normal(size=90),
    )
    eta[:8] += outliers * rng.uniform(-1, 1, 8)
    likelihood = PartialLikelihood(outcome, None, "efron")
    point, rows = likelihood.at([eta[likelihood.rows]]), X[likelihood.rows]
    value, gradient, information = by_definition(X, outcome, eta)
    assert point.value == pytest.approx(value, rel=1e-10)
    etas = np.array([eta, eta / 2])
    expected = [by_definition(X, outcome, own)[0] for own in etas]
    assert_allclose(likelihood.values(etas.take(likelihood.rows, axis=1)), expected, rtol=1e-10)
    assert_allclose(point.slope @ rows, gradient, atol=1e-8)
    assert_allclose(point.row_scores(rows).sum(axis=0), gradient, atol=1e-8)
    assert_allclose(point.information(rows), information, atol=1e-8)


@pytest.mark.parametrize("n_rows", [90, 2103])
def test_untied_strata_against_the_definition(n_rows, monkeypatch):
    monkeypatch.setattr(design, "BLOCK", 16)
    rng = np.random.default_rng(0)
    y = make_target(time=rng.exponential(size=n_rows), event=rng.random(n_rows) < 0.7)
    weight, strata = rng.uniform(0.5, 2, n_rows), rng.integers(4, size=n_rows)
    y["event"][strata == 2] = False
    outcome, X = check_target(y, weight / weight.mean()), rng.normal(size=(n_rows, 3))
    likelihood, coef = PartialLikelihood(outcome, strata, "efron"), np.array([1, -0.5, 0])
    found = Problem(likelihood, X[likelihood.rows]).at(coef)
    members = (np.flatnonzero(strata == k) for k in (0, 1, 3))
    parts = [by_definition(X[own], outcome.take(own), X[own] @ coef) for own in members]
    value, gradient, information = map(sum, zip(*parts, strict=True))
    assert found.point.value == pytest.approx(value, rel=1e-12)
    assert_allclose(found.gradient, gradient, rtol=1e-10)
    assert_allclose(found.information, information, rtol=1e-10)


def test_an_outlier_that_has_the_first_event_changes_nothing():
    X, y = customers()
    X.loc[0, "usage"], y[0] = 9999, (True, 0.5)
    with_it, without = CoxPH().fit(X, y), CoxPH().fit(X[1:], y[1:])
    assert_allclose(with_it.summary(), without.summary(), rtol=1e-6)
    assert_allclose(
        predictions(with_it, X[1:])[:, 1:], predictions(without, X[1:])[:, 1:], rtol=1e-6
    )


@pytest.mark.parametrize("model", [CoxPH(), CoxPH(strata="plan", robust=True), WeibullAFT()])
def test_coding_rows_on_demand_equals_coding_them_all(model, monkeypatch):
    X, y = customers()
    expected = model.fit(X, y).summary()
    monkeypatch.setattr(design, "BLOCK", 16)
    monkeypatch.setattr(design, "_LARGEST_COPY", 0)
    assert_allclose(model.fit(X, y).summary(), expected, rtol=1e-9)


@pytest.mark.parametrize("n_rows", [20, 30, 100])
@pytest.mark.parametrize("seed", range(10))
def test_a_perfect_column_is_warned_of_whatever_the_round_off(n_rows, seed):
    rng = np.random.default_rng(seed)
    time = np.sort(rng.exponential(size=n_rows))
    with pytest.warns(ConvergenceWarning, match="grow without bound"):
        CoxPH().fit(time[:, None], make_target(time=time, event=rng.random(n_rows) < 0.7))


def test_a_hundred_thousand_tied_deaths():
    y = make_target(time=np.ones(100_000), event=np.ones(100_000))
    model = CoxPH().fit(np.arange(100_000)[:, None] % 2, y)
    assert model.coef_ == pytest.approx(0, abs=1e-9)
    assert model.log_likelihood_ == pytest.approx(-math.lgamma(100_001), rel=1e-12)


@pytest.mark.parametrize("entry", [False, True])
def test_many_levels_by_column_and_from_a_head_start(entry, monkeypatch):
    X, y = customers(600, entry=entry)
    X = X[["usage"]].assign(postcode=[f"p{row % 60}" for row in range(len(X))])
    model = CoxPH(alpha=0.01, robust=True)
    expected, steps = model.fit(X, y).summary(), model.n_iter_
    trends = ph_test(model, X, y)
    monkeypatch.setattr(design, "_LARGEST_COPY", 0)
    monkeypatch.setattr("sksurv_lite._solvers.head_starts._MANY_TERMS", 0)
    assert_allclose(model.fit(X, y).summary(), expected, rtol=1e-5, atol=1e-7)
    assert model.n_iter_ < steps / 2
    assert_allclose(ph_test(model, X, y), trends, rtol=1e-5)


def test_a_robust_variance_that_is_too_large_is_refused_before_the_features_are_read():
    unreadable = np.broadcast_to(np.nan, (100_000, 6000))
    y = make_target(time=np.ones(100_000), event=np.ones(100_000))
    with pytest.raises(ValueError, match="robust variance"):
        CoxPH().fit(unreadable, y, 0.5)
