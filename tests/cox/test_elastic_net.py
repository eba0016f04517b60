import tracemalloc

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.model_selection import KFold

from sksurv_lite import CoxNetCV, CoxPH, make_target
from sksurv_lite._solvers.screening import RoughDesign
from sksurv_lite.cox import cox_path
from tests.models import customers


def wide_data(n_rows, n_columns):
    rng = np.random.default_rng(0)
    X = rng.normal(size=(n_rows, n_columns)) + 0.5 * rng.normal(size=(n_rows, 1))
    time = rng.exponential(np.exp(-X[:, :3] @ [1.2, -1.2, 1]))
    return (X - X.mean(axis=0)) / X.std(axis=0), make_target(
        time=time, event=rng.random(n_rows) < 0.8
    )


def breslow(X, y, coef):
    """Return the log-likelihood and its gradient from the dense table of who is at risk."""
    risk = (y["time"] >= y["time"][y["event"], None]) * np.exp(X @ coef)
    total = risk.sum(axis=1, keepdims=True)
    return (X[y["event"]] @ coef).sum() - np.log(total).sum(), (
        X[y["event"]] - risk / total @ X
    ).sum(axis=0)


@pytest.mark.parametrize("l1_ratio", [0, 0.3, 1])
def test_a_wide_path_meets_the_optimality_conditions(l1_ratio):
    X, y = wide_data(80, 600)
    path = cox_path(X, y, l1_ratio=l1_ratio, alphas=15)
    for alpha, coef in zip(path.index, path.to_numpy(), strict=True):
        slope = breslow(X, y, coef)[1] / len(y) - alpha * (1 - l1_ratio) * coef
        assert_allclose(slope[coef != 0], alpha * l1_ratio * np.sign(coef[coef != 0]), atol=1e-7)
        assert (np.abs(slope[coef == 0]) <= alpha * l1_ratio + 1e-7).all()
    if l1_ratio:
        assert not path.iloc[0].any()
        assert cox_path(X, y, l1_ratio=l1_ratio, alphas=[0.999 * path.index[0]]).iloc[0].any()
    alone = CoxPH(alpha=path.index[9], l1_ratio=l1_ratio).fit(X, y)
    assert_allclose(alone.coef_, path.iloc[9], atol=1e-6)


@pytest.mark.parametrize("l1_ratio", [0, 1])
def test_a_wide_fit_builds_no_square_matrix(l1_ratio):
    X, y = wide_data(100, 8000)
    CoxNetCV(l1_ratio=l1_ratio, alphas=2, cv=2).fit(X[:, :200], y)  # compiling takes memory too
    tracemalloc.start()
    model = CoxNetCV(l1_ratio=l1_ratio, alphas=5, alpha_min_ratio=0.1, cv=2).fit(X, y)
    summary = model.summary()
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 8000**2 * 8 / 5
    assert summary["p"].isna().all()


def test_cross_validated_likelihood_against_the_slow_way():
    X, y = wide_data(120, 30)
    model = CoxNetCV(alphas=8, alpha_min_ratio=0.01, cv=KFold(3)).fit(X, y)
    for fold, (train, _) in enumerate(KFold(3).split(X)):
        for k, alpha in enumerate(model.alphas_):
            coef = CoxPH(alpha=alpha, l1_ratio=1).fit(X[train], y[train]).coef_
            gain = breslow(X, y, coef)[0] - breslow(X[train], y[train], coef)[0]
            assert model.cv_scores_[k, fold] == pytest.approx(gain / y["event"].sum(), rel=1e-6)
    best = model.cv_scores_.mean(axis=1).argmax()
    assert 0 < best < 7
    assert model.alpha_ == model.alphas_[best]
    assert_array_equal(model.coef_, model.coef_path_[:, best])
    assert set(np.argsort(-np.abs(model.coef_))[:3]) == {0, 1, 2}


def test_threads_strata_entry_and_zero_weights():
    X, y = customers(entry=True)
    keep = np.arange(len(y)) % 5 > 0
    model = CoxNetCV(alphas=10, strata="plan", n_jobs=2).fit(X, y, keep * 3.0)
    serial = CoxNetCV(alphas=10, strata="plan").fit(X[keep], y[keep])
    assert model.alpha_ == pytest.approx(serial.alpha_)
    assert_allclose(
        np.diff(model.cv_scores_, axis=0), np.diff(serial.cv_scores_, axis=0), atol=1e-8
    )


def test_a_penalised_fit_codes_every_level_and_a_lasso_has_no_p_values():
    model = CoxPH(alpha=0.01, l1_ratio=0.5).fit(*customers())
    assert {"plan[basic]", "plan[plus]", "plan[pro]"} < set(model.coef_names_)
    assert model.summary()[["se", "p", "lower"]].isna().all(axis=None)
    with pytest.raises(ValueError, match="only without a penalty"):
        model.global_tests()


@pytest.mark.parametrize("alphas", [0, [], [0.1, -1], [np.inf]])
def test_bad_alphas(alphas):
    with pytest.raises(ValueError, match="alphas must be"):
        CoxNetCV(alphas=alphas).fit(*customers())


@pytest.mark.parametrize("n_rows", [1, 7, 20_000])
def test_screening_never_understates_a_slope(n_rows):
    rng = np.random.default_rng(0)
    design, residuals = rng.standard_cauchy((n_rows, 30)), rng.normal(size=n_rows)
    design[:, 0], design[:, 1], design[:, 2] = 0, np.sign(residuals), rng.normal(size=n_rows)
    excess = RoughDesign(design).largest_slopes(residuals) - np.abs(residuals @ design)
    assert (excess >= 0).all()
    assert excess[2] < 2e-4 * n_rows
