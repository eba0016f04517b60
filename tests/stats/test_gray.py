import numpy as np
import pytest

from sksurv_lite import make_target
from sksurv_lite.stats import split_at_times
from sksurv_lite.stats._gray import gray_test
from tests.nonparametric.reference import R, with_causes
from tests.reference import SIMULATED, assert_close

ARM, SITE = SIMULATED["arm"], SIMULATED["site"]


@pytest.mark.parametrize("r", R["gray"], ids=lambda r: str(r["case"]))
def test_against_cuminc(r):
    options = {"strata": SITE if r["case"]["strata"] else None, "rho": r["case"]["rho"]}
    results = [gray_test(with_causes(), ARM, cause, **options) for cause in (1, 2, 3)]
    assert_close([result.statistic for result in results], r["statistic"])
    assert_close([result.pvalue for result in results], r["pvalue"])


def test_twelve_rows():
    status, groups = [2, 1, 2, 0, 1, 2, 1, 0, 1, 2, 1, 0], [1, 0, 1, 0, 0, 1, 1, 1, 0, 0, 1, 0]
    y = make_target(time=range(1, 13), event=status, censored_value=0)
    assert_close([gray_test(y, groups, cause=k).statistic for k in (1, 2)], [0.4546061, 1.7672900])


def test_counts_are_repeated_rows_and_pieces_are_their_row():
    y, counts, arm = with_causes(), SIMULATED["counts"], ARM.to_numpy()
    rows = np.arange(len(y)).repeat(counts)
    _, pieces, source = split_at_times(SIMULATED[["age"]], y, 6, return_rows=True)
    repeated = gray_test(y[rows], arm[rows], 2).statistic
    assert_close(gray_test(y, arm, 2, sample_weight=counts).statistic, repeated)
    assert_close(gray_test(pieces, arm[source], 2).statistic, gray_test(y, arm, 2).statistic)


def test_its_size_when_only_entry_and_censoring_differ():
    rng, groups, rejected = np.random.default_rng(0), np.arange(400) % 2, []
    for _ in range(400):
        time, entry = rng.exponential(10, 400), rng.uniform(-5, 3 + 5 * groups).clip(0)
        end, seen = entry + rng.uniform(0, 40 - 20 * groups), time > entry
        status = rng.integers(1, 3, 400) * (time < end)
        time = np.minimum(time, end)
        y = make_target(time=time[seen], event=status[seen], entry=entry[seen], censored_value=0)
        rejected.append(gray_test(y, groups[seen], 1).pvalue < 0.05)
    assert 0.025 < np.mean(rejected) < 0.08


def test_bad_input():
    y = with_causes()
    for cause, options, message in [
        (7, {}, "No row had the cause 7"),
        (1, {"strata": ARM}, "nothing to compare"),
        (1, {"sample_weight": SIMULATED["fractions"]}, "whole-number weights"),
        (1, {"strata": SITE[::-1]}, "same index in different orders"),
    ]:
        with pytest.raises(ValueError, match=message):
            gray_test(y, ARM, cause, **options)
    with pytest.raises(ValueError, match="needs a target with causes"):
        gray_test(y[["event", "time"]], ARM, 1)
    late = make_target(time=[1, 5, 6, 7], event=[1] * 4, entry=[0, 2, 0, 0], censored_value=0)
    with pytest.raises(ValueError, match="reaches 0 before other rows"):
        gray_test(late, list("aabb"), 1)
