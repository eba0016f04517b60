import numpy as np
import pytest
from numpy.testing import assert_array_equal

from sksurv_lite import make_target
from sksurv_lite.model_selection import EventStratifiedKFold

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
    with pytest.raises(ValueError, match="more than the 2 rows, subjects or groups"):
        next(EventStratifiedKFold().split(None, target(10), np.arange(10) % 2))
    with pytest.raises(ValueError, match="make_target"):
        next(EventStratifiedKFold().split(None, np.arange(10)))
    with pytest.raises(ValueError, match="inconsistent"):
        next(EventStratifiedKFold().split(np.zeros((9, 1)), target(10)))
