"""Life tables of follow-up as it really comes: in pieces, with late entry, in many groups."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from sksurv_lite import KaplanMeier, NelsonAalen, make_target
from sksurv_lite.stats import split_at_times

E = make_target(time=[2, 3, 5, 6, 8, 9, 11, 13, 15, 17], event=[1, 1, 0, 1, 1, 1, 0, 1, 1, 0])
E_X = np.array([[1, 0, 1, 1, 0, 1, 0, 1, 0, 0]]).T


@pytest.mark.parametrize("estimator", [KaplanMeier, NelsonAalen])
def test_a_subjects_next_row_is_no_censoring(estimator):
    X, y = split_at_times(E_X, E, [4, 10])
    model = estimator().fit(None, y[::-1])
    table = model.summary([0, 4, 10, 17])
    assert_array_equal(table[["at_risk", "censored"]].T, [[10, 8, 4, 1], [0, 0, 1, 2]])
    assert model.summary().query("censored > 0")["time"].tolist() == [5, 11, 17]
    by_group = [estimator(by=0).fit(*data).summary() for data in ((X, y), (E_X, E))]
    pd.testing.assert_frame_equal(*by_group)


def test_a_gap_or_a_move_to_another_group_is_censoring():
    y = make_target(entry=[0, 2, 0, 4], time=[2, 5, 3, 6], event=[0] * 4, subject=list("aabb"))
    assert KaplanMeier().fit(None, y).summary()["time"].tolist() == [3, 5, 6]
    moved = KaplanMeier(by=0).fit([[0], [1], [0], [0]], y).summary()
    assert moved["time"].tolist() == [2, 3, 6, 5]


def test_a_curve_that_hits_zero_before_others_enter():
    time, entry = [2, 6, 8, 9, 12, 14, 15, 16], [0, 3, 3, 4, 4, 5, 5, 5]
    y = make_target(time=time, event=[1, 0, 1, 1, 0, 1, 0, 0], entry=entry)
    with pytest.warns(UserWarning, match="reaches 0 at time 2.*given=2"):
        model = KaplanMeier().fit(None, y)
    assert_array_equal(model.predict_survival_function(None, [1, 2, 9, 99]), [[1, 0, 0, 0]])
    assert_allclose(model.predict_survival_function(None, [5, 6], given=3), [[5 / 6, 2 / 3]])
    assert_allclose([model.predict_time(None), model.predict_mean_time(None)], 2)
    later = KaplanMeier().fit(None, y[1:])
    for method, argument in [("predict_time", 0.9), ("predict_mean_time", 40)]:
        options = {"given": 3, "tail": "exponential"}
        assert np.isfinite(getattr(model, method)(None, argument, **options))
    assert_allclose(model.predict_time(None, given=3), later.predict_time(None, given=3))
    assert_allclose(*(m.predict_mean_time(None, 12, given=3) for m in (model, later)))


def test_too_few_subjects_for_a_robust_variance():
    y = make_target(time=E["time"], event=E["event"], subject=E_X[:, 0])
    with pytest.warns(UserWarning, match="2 subject.*too few"):
        KaplanMeier().fit(None, y)


def test_misaligned_pandas_arguments():
    y, backwards = pd.DataFrame(E), pd.DataFrame(E_X)[::-1]
    for call in (
        lambda: KaplanMeier().fit(None, y, backwards[0] + 1),
        lambda: KaplanMeier(by=0).fit(backwards, y),
        lambda: split_at_times(backwards, y, 4),
    ):
        with pytest.raises(ValueError, match="same index in different orders"):
            call()


def test_tables_too_large_for_memory():
    time = np.arange(1.0, 50_001)
    X, y = time[:, None] % 5000, make_target(time=time, event=time % 2)
    with pytest.raises(ValueError, match=r"above the limit.*fewer `times`"):
        KaplanMeier(by=0).fit(X, y).summary(np.arange(100_000))
    with pytest.raises(ValueError, match=r"above the limit.*fewer times"):
        split_at_times(X, y, time)


@pytest.mark.parametrize("estimator", [KaplanMeier, NelsonAalen])
def test_monthly_rows_of_late_entrants_recover_the_truth(estimator):
    rng = np.random.default_rng(0)
    plan, entry = rng.integers(0, 2, 8000), rng.uniform(-10, 24, 8000).clip(0)
    leaves = entry + rng.exponential(20 + 20 * plan)
    end = entry + rng.uniform(1, 30 - 18 * plan)
    y = make_target(time=np.minimum(leaves, end), event=leaves < end, entry=entry)
    table = estimator(by=0).fit(*split_at_times(plan[:, None], y, np.arange(60))).summary([6, 24])
    truth = np.exp(-table["time"] / (20 + 20 * table["x0"]))
    assert (np.abs(table["survival"] - truth) < np.minimum(3 * table["se"], 0.03)).all()
