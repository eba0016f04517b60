import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from numpy.testing import assert_array_equal
from scipy import sparse

from sksurv_lite import make_interval_target, make_target
from sksurv_lite.model_selection import EventStratifiedKFold, train_test_split

SPLITTERS = pytest.mark.parametrize(
    "cv", [EventStratifiedKFold(5), EventStratifiedKFold(5, shuffle=True, random_state=0)]
)


def target(n, share=0.3, **fields):
    rng = np.random.default_rng(n)
    return make_target(time=np.sort(rng.exponential(size=n)), event=rng.random(n) < share, **fields)


def fold_of_each_row(cv, y, groups=None):
    folds = np.full(len(y), -1)
    for fold, (train, test) in enumerate(cv.split(np.zeros((len(y), 1)), y, groups)):
        assert_array_equal(np.sort(np.r_[train, test]), np.arange(len(y)))
        assert (folds[test] == -1).all()
        folds[test] = fold
    assert set(folds) == set(range(cv.get_n_splits()))
    return folds


def keeps_together(folds, labels):
    return len(set(zip(labels, folds, strict=True))) == len(set(labels))


@SPLITTERS
@pytest.mark.parametrize(("n", "share"), [(23, 0.5), (1001, 0.01), (104, 1.0)])
def test_rows_and_events_are_shared_evenly(cv, n, share):
    y = target(n, share)
    folds = fold_of_each_row(cv, y)
    assert np.ptp(np.bincount(folds)) <= 1
    assert np.ptp(np.bincount(folds, y["event"])) <= 1


@SPLITTERS
def test_a_table_sorted_by_time_gives_like_folds(cv):
    y = target(1000)
    folds = fold_of_each_row(cv, y)
    assert np.ptp([np.median(y["time"][folds == fold]) for fold in range(5)]) < 0.05


@SPLITTERS
def test_subjects_and_groups_stay_together(cv):
    labels = np.random.default_rng(0).integers(0, 80, 400)
    y = target(400, subject=labels)
    by_subject = fold_of_each_row(cv, y)
    assert keeps_together(by_subject, labels)
    assert np.ptp(np.bincount(by_subject, y["event"])) <= 1
    assert np.ptp(np.bincount(by_subject)) <= 8
    assert keeps_together(fold_of_each_row(cv, target(400), labels.astype(str)), labels)


@SPLITTERS
def test_a_subject_in_two_groups_splits_neither(cv):
    subject, groups = np.arange(200) // 2, np.arange(200) // 10
    groups[[9, 19]] += 1
    folds = fold_of_each_row(cv, target(200, subject=subject), groups)
    assert keeps_together(folds, subject)
    assert keeps_together(folds, groups)


def test_seeds():
    a, b, c = (
        fold_of_each_row(EventStratifiedKFold(shuffle=True, random_state=seed), target(100))
        for seed in (0, 0, 1)
    )
    assert_array_equal(a, b)
    assert np.mean(a == c) < 0.5


def test_too_few_events_warns():
    y = make_target(time=np.arange(10), event=np.arange(10) < 2)
    with pytest.warns(UserWarning, match="Only 2 .* no comparable pair"):
        fold_of_each_row(EventStratifiedKFold(3), y)


def test_refusals():
    with pytest.raises(ValueError, match="n_splits must be"):
        EventStratifiedKFold(1)
    with pytest.raises(ValueError, match="shuffle=True"):
        EventStratifiedKFold(random_state=0)
    with pytest.raises(ValueError, match=r"more than the 2 sample\(s\), subjects or groups"):
        next(EventStratifiedKFold().split(None, target(10), np.arange(10) % 2))
    with pytest.raises(ValueError, match="make_target"):
        next(EventStratifiedKFold().split(None, np.arange(10)))
    with pytest.raises(ValueError, match="inconsistent"):
        next(EventStratifiedKFold().split(np.zeros((9, 1)), target(10)))


def with_causes(n, **fields):
    rng = np.random.default_rng(0)
    status = rng.choice(["open", "paid", "default", "fraud"], n, p=[0.5, 0.4, 0.08, 0.02])
    return make_target(time=rng.exponential(size=n), event=status, censored_value="open", **fields)


@SPLITTERS
def test_each_cause_is_shared_evenly(cv):
    y = with_causes(503)
    folds = fold_of_each_row(cv, y)
    for marks in (None, y["event"], *(y["cause"] == cause for cause in y["cause"][y["event"]])):
        assert np.ptp(np.bincount(folds, marks)) <= 1
    y = with_causes(503, subject=np.arange(503) // 3)
    assert np.ptp(np.bincount(fold_of_each_row(cv, y), y["cause"] == "fraud")) <= 1


@SPLITTERS
def test_interval_targets(cv):
    y = target(200)
    y = make_interval_target(lower=y["time"], upper=np.where(y["event"], y["time"] + 1, np.inf))
    assert np.ptp(np.bincount(fold_of_each_row(cv, y), np.isfinite(y["upper"]))) <= 1
    assert list(map(len, train_test_split(y))) == [150, 50]


def test_misaligned_groups_are_refused():
    X, groups = pd.DataFrame({"x": range(40)}), pd.Series(np.arange(40) // 4)[::-1]
    with pytest.raises(ValueError, match="different orders"):
        next(EventStratifiedKFold().split(X, target(40), groups))
    with pytest.raises(ValueError, match="different orders"):
        train_test_split(X, target(40), groups=groups)


@pytest.mark.parametrize(
    ("sizes", "expected"),
    [
        ({}, (750, 250)),
        ({"test_size": 0.1}, (900, 100)),
        ({"test_size": 333}, (667, 333)),
        ({"train_size": 0.3}, (300, 700)),
        ({"train_size": 0.3, "test_size": 100}, (300, 100)),
    ],
)
def test_each_side_gets_its_share_of_rows_and_causes(sizes, expected):
    y = with_causes(1000)
    *rows, train, test = train_test_split(np.arange(1000), y, random_state=0, **sizes)
    assert not set(rows[0]) & set(rows[1])
    for own, side, size in zip(rows, (train, test), expected, strict=True):
        assert_array_equal(y[own], side)
        assert len(side) == size
        for cause in ("paid", "default", "fraud"):
            assert abs(sum(side["cause"] == cause) - np.mean(y["cause"] == cause) * size) <= 1


def test_a_split_keeps_subjects_and_groups_whole_and_is_fair_to_long_ones():
    subject = np.arange(600).repeat(np.random.default_rng(0).integers(1, 12, 600))
    y = target(len(subject), 0.05, subject=subject)
    train, test = train_test_split(y, random_state=0)
    assert not set(train["subject"]) & set(test["subject"])
    assert len(test) == pytest.approx(len(y) / 4, abs=3)
    assert len(set(test["subject"])) == pytest.approx(150, abs=5)
    train, test = train_test_split(y, groups=subject // 10, random_state=0)
    assert not set(train["subject"] // 10) & set(test["subject"] // 10)


def test_a_split_is_random_and_repeatable():
    a, b, c = (train_test_split(range(400), target(400), random_state=s)[1] for s in (0, 0, 1))
    assert a == b
    assert 10 < len(set(a) & set(c)) < 40


@pytest.mark.parametrize("library", [pd.DataFrame, pl.DataFrame, pa.table])
def test_a_split_keeps_each_container(library):
    X, y = library({"x": np.arange(20)}), library(pd.DataFrame(target(20)))
    parts = train_test_split(X, y, sparse.csr_array(np.arange(20)[:, None]))
    assert all(type(part) is type(X) for part in parts[:4])
    assert_array_equal(parts[1]["x"], parts[5].toarray()[:, 0])


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"test_size": 1.0}, "test_size must be"),
        ({"train_size": 20}, "train_size must be"),
        ({"train_size": 0.8, "test_size": 0.3}, "add up to more"),
        ({"groups": np.zeros(20)}, "One side would be empty"),
    ],
)
def test_bad_splits(options, message):
    with pytest.raises(ValueError, match=message):
        train_test_split(np.zeros((20, 1)), target(20), **options)
