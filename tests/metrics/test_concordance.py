import numpy as np
import pytest

from sksurv_lite import make_target
from sksurv_lite.metrics import concordance_index, concordance_index_ipcw
from tests.metrics import slow

BOTH = pytest.mark.parametrize("metric", [concordance_index, concordance_index_ipcw])


def test_known_values():
    y = make_target(time=[1, 2, 2, 3, 4, 5], event=[1, 1, 0, 1, 0, 1])
    assert concordance_index(y, [5, 2, 4, 6, 1, 3]) == pytest.approx(7 / 11)
    assert concordance_index_ipcw(y, [5, 2, 4, 6, 1, 3]) == pytest.approx(77 / 113)


@pytest.mark.parametrize("entry", [False, True])
@pytest.mark.parametrize("tied", [False, True])
@pytest.mark.parametrize("n", [30, 2500])
def test_harrell_equals_the_count_of_pairs(n, tied, entry):
    y, risk, weight = slow.sample(0, n, entry=entry, tied=tied)
    assert concordance_index(y, risk) == pytest.approx(slow.concordance(y, risk, np.ones(n)))
    found = concordance_index(y, risk, sample_weight=weight)
    assert found == pytest.approx(slow.concordance(y, risk, weight), rel=1e-12)


@pytest.mark.parametrize("tied", [False, True])
def test_uno_with_censoring_from_training(tied):
    (y, risk, weight), (train, *_) = slow.sample(1, tied=tied), slow.sample(2, 200, tied=tied)

    def time_weight(t):
        return (t <= 9) / slow.uncensored_before(train, np.ones(200), t) ** 2

    found = concordance_index_ipcw(y, risk, 9, y_train=train, sample_weight=weight)
    assert found == pytest.approx(slow.concordance(y, risk, weight, time_weight), rel=1e-12)


@BOTH
def test_splitting_rows_into_intervals_changes_nothing(metric):
    y, risk, _ = slow.sample(3)
    cut = y["time"] * np.random.default_rng(0).choice([0.3, 0.5], len(y))
    split = make_target(
        time=np.r_[cut, y["time"]], event=np.r_[0 * cut, y["event"]], entry=np.r_[0 * cut, cut]
    )
    assert metric(split, np.r_[risk, risk]) == pytest.approx(metric(y, risk), rel=1e-12)


def test_uno_undoes_late_entry_and_censoring():
    rng = np.random.default_rng(0)
    risk = rng.normal(size=60_000)
    time = rng.exponential(np.exp(-1.5 * risk))
    entry = rng.uniform(0, 2, len(time)) * (rng.random(len(time)) < 0.8)
    end = np.minimum(time, entry + rng.uniform(0, 4, len(time)))
    seen = time > entry
    y = make_target(time=end[seen], event=(end == time)[seen], entry=entry[seen])
    truth = concordance_index_ipcw(make_target(time=time, event=time > 0), risk, 3)
    assert concordance_index_ipcw(y, risk[seen], 3) == pytest.approx(truth, abs=0.004)
    assert abs(concordance_index(y, risk[seen]) - truth) > 0.01


def test_uno_survives_an_early_risk_set_that_empties():
    y = make_target(time=[1, 4, 5, 6], event=[1, 1, 1, 0], entry=[0, 2, 2, 2])
    assert concordance_index_ipcw(y, [0, 3, 1, 2]) == pytest.approx(2 / 3)


@BOTH
@pytest.mark.parametrize(
    "fields",
    [
        {"time": [1, 2, 3], "event": [0, 0, 0]},
        {"time": [1, 2, 3], "event": [0, 0, 1]},
        {"time": [2, 2, 2], "event": [1, 1, 1]},
        {"time": [1, 2, 3], "event": [1, 1, 1], "entry": [0, 1, 2]},
    ],
)
def test_no_comparable_pair_says_so(metric, fields):
    with pytest.raises(ValueError, match="no comparable pair"):
        metric(make_target(**fields), [1, 2, 3], sample_weight=[0.1, 0.7, 0.3])


def test_tau_before_the_first_event_is_named():
    with pytest.raises(ValueError, match="no comparable pair up to tau=1"):
        concordance_index_ipcw(make_target(time=[2, 3], event=[1, 0]), [1, 0], tau=1)


def test_a_constant_risk_is_chance_and_infinite_risks_rank():
    y = make_target(time=[1, 2, 3], event=[1, 1, 0])
    assert concordance_index(y, [7, 7, 7]) == 0.5
    assert concordance_index(y, [np.inf, 0, -np.inf]) == 1
