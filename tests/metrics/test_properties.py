"""What every metric owes its caller."""

import numpy as np
import pandas as pd
import polars as pl
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from sksurv_lite import make_target, metrics
from tests.metrics import slow

Y, RISK, WEIGHT = slow.sample(7, 80)
P = 1 / (1 + np.exp(RISK))


def _calibration(y, p, unit=1, **options):
    return metrics.calibration_curve(y, p, 4 * unit, n_bins=3, **options).iloc[:, :2]


def _integrated(y, p, unit=1, **options):
    return metrics.integrated_brier_score(y, np.c_[p, p], [2 * unit, 6 * unit], **options)


def _capped_error(y, p, unit=1, **options):
    return metrics.mean_absolute_error(y, p * unit, horizon=6 * unit, **options) / unit


METRICS = {
    "harrell": lambda y, p, unit=1, **o: metrics.concordance_index(y, p, **o),
    "uno": lambda y, p, unit=1, **o: metrics.concordance_index_ipcw(y, p, 6 * unit, **o),
    "auc": lambda y, p, unit=1, **o: metrics.cumulative_dynamic_auc(y, p, [3 * unit], **o),
    "brier": lambda y, p, unit=1, **o: metrics.brier_score(y, p, 3 * unit, **o),
    "integrated": _integrated,
    "error": lambda y, p, unit=1, **o: metrics.mean_absolute_error(y, p * unit, **o) / unit,
    "capped error": _capped_error,
    "calibration": _calibration,
}


@pytest.fixture(params=METRICS)
def metric(request):
    return METRICS[request.param]


def test_row_order_does_not_matter(metric):
    order = np.random.default_rng(0).permutation(80)
    found = metric(Y[order], P[order], sample_weight=WEIGHT[order])
    assert_allclose(found, metric(Y, P, sample_weight=WEIGHT))


@pytest.mark.parametrize("scale", [1e-200, 1e-3, 1e200])
def test_the_scale_of_weights_does_not_matter(metric, scale):
    assert_allclose(metric(Y, P, sample_weight=WEIGHT * scale), metric(Y, P, sample_weight=WEIGHT))


def test_weights_repeat_rows_and_zero_deletes_them(metric):
    counts = np.random.default_rng(0).integers(0, 4, 80)
    found = metric(Y, np.where(counts, P, np.nan), sample_weight=counts)
    assert_allclose(found, metric(Y.repeat(counts), P.repeat(counts)))


@pytest.mark.parametrize("unit", [0.1, 86_400 * 30.0])
def test_times_tie_despite_round_off_in_any_unit(metric, unit):
    noise = 1 + np.random.default_rng(0).integers(-2, 3, 80) * 2e-16
    y = make_target(time=Y["time"] * unit * noise, event=Y["event"])
    assert_allclose(metric(y, P, unit), metric(Y, P))


@pytest.mark.parametrize("name", ["harrell", "uno", "auc"])
@pytest.mark.parametrize(("scale", "shift"), [(1e-300, 0), (1e300, 0), (1, 1e9)])
def test_the_scale_of_risk_does_not_matter(name, scale, shift):
    assert METRICS[name](Y, RISK * scale + shift) == METRICS[name](Y, RISK)


def test_any_container_gives_the_same_and_is_left_alone(metric):
    p = P.astype(np.float32)
    expected, before = metric(Y, p.astype(float)), p.copy()
    renamed = Y.astype([("status", bool), ("days", float)])
    frame = pd.DataFrame(Y, index=np.arange(80)[::-1])
    assert_allclose(metric(frame, pd.Series(p, frame.index)), expected)
    assert_allclose(metric(pl.DataFrame(Y), pl.Series(p)), expected)
    assert_allclose(metric(renamed, p), expected)
    assert_array_equal(p, before)
    p.flags.writeable = False
    assert_allclose(metric(Y, p), expected)


def test_zero_times_and_no_censoring(metric):
    y = make_target(time=Y["time"] - 1, event=np.ones(80))
    assert (y["time"] == 0).any()
    assert np.isfinite(metric(y, P)).all(axis=None)


def test_entries_of_zero_are_no_entries(metric):
    y = make_target(time=Y["time"], event=Y["event"], entry=np.zeros(80))
    assert_allclose(metric(y, P), metric(Y, P))


@pytest.mark.parametrize("name", ["auc", "brier", "integrated", "error", "capped error"])
def test_late_entry_needs_given(name):
    late = slow.sample(7, 80, entry=True)[0]
    with pytest.raises(ValueError, match=r"entry times.*given="):
        METRICS[name](late, P)


@pytest.mark.parametrize(
    ("y", "p", "weight", "message"),
    [
        (Y["time"], P, None, "make_target"),
        (Y, P[1:], None, "lengths differ"),
        (Y, np.r_[P[1:], np.nan], None, r"missing \(NaN\) in 1 row\(s\), at position 79"),
        (Y, P, -WEIGHT, "sample_weight is negative"),
    ],
)
def test_bad_input_names_the_cause(metric, y, p, weight, message):
    with pytest.raises(ValueError, match=message):
        metric(y, p, sample_weight=weight)


@pytest.mark.parametrize("name", ["brier", "integrated", "calibration"])
@pytest.mark.parametrize("value", [-0.01, 1.01, np.inf])
def test_probabilities_outside_the_unit_interval_are_refused(name, value):
    with pytest.raises(ValueError, match=r"outside \[0, 1\] in 1 row\(s\), at position 0"):
        METRICS[name](Y, np.r_[value, P[1:]])


@pytest.mark.parametrize(
    ("times", "message"),
    [([], "empty"), ([-1], "negative"), ([np.inf], "infinite"), ([1, 2], "column for each time")],
)
def test_bad_times_are_refused(times, message):
    with pytest.raises(ValueError, match=message):
        metrics.brier_score(Y, P, times)
