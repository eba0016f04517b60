import numpy as np
import pytest
from numpy.testing import assert_allclose

from sksurv_lite import KaplanMeier, make_target
from sksurv_lite.metrics import (
    brier_score,
    calibration_curve,
    cumulative_dynamic_auc,
    integrated_brier_score,
    mean_absolute_error,
)
from tests.metrics import slow

TIMES = np.array([7, 1, 2.5, 4, 11])
CAPPED = make_target(time=[3, 7, 12, 12], event=[1, 1, 0, 0])


@pytest.fixture(params=[(True, True), (True, False), (False, True), (False, False)])
def case(request):
    tied, trained = request.param
    return *slow.sample(4, tied=tied), slow.sample(5, 150, tied=tied)[0] if trained else None


def test_known_brier_scores():
    y = make_target(time=[1, 2, 2, 3, 4, 5], event=[1, 1, 0, 1, 0, 1])
    assert_allclose(brier_score(y, np.full(6, 0.5), 2.5), [0.25])
    survival = np.column_stack([np.full(4, 0.9), [0.2, 0.4, 0.7, 0.9]])
    for train in (None, CAPPED):
        assert_allclose(brier_score(CAPPED, survival, [1, 12], y_train=train), [0.01, 0.075])


def test_brier_equals_its_definition(case):
    y, risk, weight, train = case
    survival = np.exp(-np.exp(risk)[:, None] * TIMES / 8)
    expected = np.array(
        [slow.brier(y, s, t, weight, train) for s, t in zip(survival.T, TIMES, strict=True)]
    )
    options = {"y_train": train, "sample_weight": weight}
    assert_allclose(brier_score(y, survival, TIMES, **options), expected, rtol=1e-12)
    share_of_range = np.array([3.5, 0.75, 1.5, 2.25, 2]) / 10
    found = integrated_brier_score(y, survival, TIMES, **options)
    assert found == pytest.approx(expected @ share_of_range)


def test_the_integral_over_one_time_is_its_score():
    assert integrated_brier_score(CAPPED, [0.2, 0.4, 0.7, 0.9], [12]) == pytest.approx(0.075)


@pytest.mark.parametrize("kind", ["one a row", "proportional", "reordered", "ties that open"])
def test_auc_equals_its_definition(case, kind):
    y, risk, weight, train = case
    matrix = {
        "one a row": risk[:, None] + 0 * TIMES,
        "proportional": np.exp(risk)[:, None] * TIMES,
        "reordered": np.sin(risk[:, None] * TIMES),
        "ties that open": np.floor(risk[:, None] * np.arange(5)),
    }[kind]
    expected = [slow.auc(y, r, t, weight, train) for r, t in zip(matrix.T, TIMES, strict=True)]
    given = risk if kind == "one a row" else matrix
    found = cumulative_dynamic_auc(y, given, TIMES, y_train=train, sample_weight=weight)
    assert_allclose(found, expected, rtol=1e-12)


def test_auc_is_nan_only_where_there_is_no_pair():
    with pytest.warns(UserWarning, match="no comparable pair at time 1.0"):
        found = cumulative_dynamic_auc(CAPPED, [4, 2, 3, 1], [1, 12])
    assert_allclose(found, [np.nan, 0.75])


def test_a_test_set_that_outlasts_training_keeps_its_whole_weight():
    y, *_ = slow.sample(6, 300)
    train = make_target(time=np.minimum(y["time"], 5), event=y["event"] & (y["time"] <= 5))
    assert_allclose(brier_score(y, np.full((300, 3), 0.5), [3, 5, 15], y_train=train), 0.25)


def test_a_test_set_that_ends_before_training_keeps_its_whole_weight():
    train = make_target(time=[3, 12, 20, 20], event=[1, 0, 0, 0])
    with pytest.warns(UserWarning, match="past the end of follow-up"):
        assert_allclose(brier_score(CAPPED, np.full(4, 0.5), 15, y_train=train), [0.25])


def test_past_the_end_of_follow_up():
    with pytest.warns(UserWarning, match=r"past the end of follow-up \(12\)"):
        assert_allclose(brier_score(CAPPED, [0.2, 0.4, 0.7, 0.9], 13), [0.075])
    everyone_left = make_target(time=[1, 2], event=[1, 1])
    assert_allclose(brier_score(everyone_left, [0.1, 0.3], 13), [0.05])


def test_the_plain_error_divides_by_the_events():
    assert mean_absolute_error(CAPPED, [4, 4, 1, np.inf]) == 2
    assert mean_absolute_error(CAPPED, [4, 4, 1, 1], sample_weight=[3, 1, 9, 9]) == 1.5


def test_the_capped_error_equals_its_definition(case):
    y, risk, weight, train = case
    predicted = np.where(risk < -1, np.inf, 5 * np.exp(-risk))
    errors = np.abs(np.minimum(y["time"], 9) - np.minimum(predicted, 9))
    found = mean_absolute_error(y, predicted, horizon=9, y_train=train, sample_weight=weight)
    assert found == pytest.approx(slow.censoring_weights(y, weight, 9, train) @ errors)


def test_only_the_capped_error_prefers_the_truth_to_everyone_leaving_at_once():
    rng = np.random.default_rng(0)
    scale = 30 * np.exp(rng.normal(size=4000))
    time, end = rng.exponential(scale), rng.uniform(1, 14, 4000)
    y = make_target(time=np.minimum(time, end), event=time <= end)
    median, at_once = scale * np.log(2), np.zeros(4000)
    assert mean_absolute_error(y, at_once) < mean_absolute_error(y, median)
    capped = mean_absolute_error(y, median, horizon=12)
    assert capped < mean_absolute_error(y, at_once, horizon=12) / 2
    uncensored = np.abs(np.minimum(time, 12) - np.minimum(median, 12)).mean()
    assert capped == pytest.approx(uncensored, rel=0.05)


@pytest.mark.parametrize(
    ("predicted", "options", "message"),
    [
        ([np.inf, 1, 1, 1], {}, "infinite.*horizon"),
        ([1, 1, 1, 1], {"y_train": CAPPED}, "give a horizon"),
        ([1, 1, 1, 1], {"sample_weight": [0, 0, 1, 1]}, "no events"),
        ([1, 1, 1, 1], {"horizon": -1}, "horizon must be"),
    ],
)
def test_absolute_error_refusals(predicted, options, message):
    with pytest.raises(ValueError, match=message):
        mean_absolute_error(CAPPED, predicted, **options)


def test_calibration_by_hand():
    y = make_target(time=[1, 2, 3, 6, 2, 6, 6, 6], event=[1, 0, 1, 0, 1, 0, 0, 0])
    survival = [0.1, 0.2, 0.3, 0.4, 0.45, 0.7, 0.8, 0.85]
    curve = calibration_curve(y, survival, 5, n_bins=2)
    assert_allclose(curve[["predicted", "observed", "rows"]], [[0.25, 0.375, 4], [0.7, 0.75, 4]])
    assert calibration_curve(y, survival, 5, n_bins=2, strategy="uniform")["rows"].tolist() == [
        5,
        3,
    ]
    assert len(calibration_curve(y, np.full(8, 0.5), 5)) == 1


def test_a_true_model_is_calibrated_and_a_timid_one_is_not():
    y, risk, _ = slow.sample(0, 20_000, tied=False)
    survival = np.exp(-np.exp(risk) * 5 / 8)
    curve = calibration_curve(y, survival, 5, level=0.999)
    assert curve["predicted"].between(curve["lower"], curve["upper"]).all()
    curve = calibration_curve(y, 0.25 + survival / 2, 5, level=0.999)
    assert curve["predicted"].between(curve["lower"], curve["upper"]).mean() < 0.5


def test_calibration_respects_late_entry_and_refuses_intervals():
    y, *_ = slow.sample(0, entry=True)
    expected = KaplanMeier().fit(None, y).predict_survival_function(None, 5)[0]
    assert_allclose(calibration_curve(y, np.full(len(y), 0.5), 5)["observed"], expected)
    intervals = make_target(time=[1, 2], event=[0, 1], entry=[0, 1], subject=[7, 7])
    with pytest.raises(ValueError, match=r"entry times.*given="):
        calibration_curve(intervals, [0.5, 0.5], 1)


def test_calibration_warns_of_a_group_that_ends_early():
    y = make_target(time=[1, 2, 8, 9], event=[1, 0, 0, 0])
    with pytest.warns(UserWarning, match="ends before time 5 in 1 group"):
        curve = calibration_curve(y, [0.1, 0.2, 0.8, 0.9], 5, n_bins=2)
    assert_allclose(curve["observed"], [np.nan, 1])


@pytest.mark.filterwarnings("ignore:Follow-up ends before")
@pytest.mark.parametrize("time", [0, 3, 7.5, 50])
@pytest.mark.parametrize("n_bins", [1, 7, 40, 90])
def test_calibration_equals_the_product_limit_and_greenwood_of_each_group(time, n_bins):
    y, survival = slow.sample(0, 300)[0], np.random.default_rng(0).random(300) ** 3
    groups = np.ceil(survival * n_bins)
    expected = [slow.kaplan_meier(y[groups == group], time) for group in np.unique(groups)]
    found = calibration_curve(y, survival, time, n_bins=n_bins, strategy="uniform")
    assert_allclose(found[["observed", "lower", "upper"]], expected)
