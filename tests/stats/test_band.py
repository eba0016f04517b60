import tracemalloc

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

from sksurv_lite import CoxPH, make_target
from sksurv_lite.stats import confidence_band


def simulate(n_rows):
    rng = np.random.default_rng(0)
    X = pd.DataFrame({"x": rng.normal(size=n_rows)})
    return X, make_target(time=rng.exponential(np.exp(-X["x"])), event=np.ones(n_rows))


def test_matched_pairs_by_hand():
    X, y = simulate(20_000)
    X["pair"] = np.arange(len(y)) // 2
    model = CoxPH(strata="pair").fit(X, y)
    times = np.array([0.5, 0.1])
    with pytest.warns(UserWarning, match="past the end"):
        band = confidence_band(model, X, y, X, times)

    # Until a pair's second event, its hazard is one jump: the row's share of the pair's risk.
    x, time = X["x"].to_numpy(), y["time"].reshape(-1, 2).repeat(2, axis=0)
    gap = x - x.reshape(-1, 2)[:, ::-1].ravel()
    share = 1 / (1 + np.exp(-model.coef_[0] * gap))
    variance = share**2 + (share * (1 - share) * gap) ** 2 * model.covariance_[0, 0]
    jumped = time.min(axis=1, keepdims=True) <= times
    expected = jumped * (np.exp(-share) * np.sqrt(variance))[:, None]
    expected[time.max(axis=1, keepdims=True) < times] = np.nan
    assert_allclose(band["se"], expected, atol=1e-12)


def test_a_large_band_takes_little_more_memory_than_its_result():
    X, y = simulate(1200)
    model = CoxPH().fit(X, y)
    corner = confidence_band(model, X, y, X[-2:], model.event_times_[-700:])
    tracemalloc.start()
    band = confidence_band(model, X, y, X)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 1.3 * sum(table.nbytes for table in band.values())
    for name, table in band.items():
        assert_allclose(table[-2:, -700:], corner[name])
    with pytest.raises(ValueError, match="four tables"):
        confidence_band(model, X, y, X, np.linspace(0, 1, 120_000))


def test_an_unseen_stratum_has_a_curve_and_no_band():
    X, y = simulate(40)
    X["site"] = ["a", "b"] * 20
    model = CoxPH(strata="site").fit(X, y)
    with pytest.warns(UserWarning, match="unseen"):
        band = confidence_band(model, X, y, X[:2].assign(site=["a", "c"]), 0.5)
    assert np.isfinite(band["survival"]).all()
    assert np.isnan(band["se"][:, 0]).tolist() == [False, True]
