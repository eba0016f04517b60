"""The pilot that chooses the size of the leaves."""

import numpy as np
import pytest
from numpy.testing import assert_array_equal

from sksurv_lite import RandomSurvivalForest, make_target
from sksurv_lite.forest._growing import leaf_size
from sksurv_lite.metrics import integrated_brier_score


def sample(log_rate, n_rows=3375, seed=0):
    rng = np.random.default_rng(seed)
    X = rng.normal(size=(n_rows, 4))
    leaves, lost = rng.exponential(np.exp(-log_rate(X))), rng.uniform(0, 4, n_rows)
    return X, make_target(time=np.minimum(leaves, lost), event=leaves < lost)


def faint(X):
    return 0.2 * X[:, 0]


def intricate(X):
    return 2 * np.sin(2 * X[:, 0]) + 1.5 * X[:, 1] * X[:, 2]


def forest_of(n_estimators=1, **parameters):
    return RandomSurvivalForest(n_estimators=n_estimators, random_state=0, **parameters)


def test_noisy_data_get_large_leaves_and_clear_data_small_ones():
    assert forest_of().fit(*sample(faint)).min_samples_leaf_ > 90
    assert forest_of().fit(*sample(intricate)).min_samples_leaf_ < 15


@pytest.mark.parametrize("log_rate", [faint, intricate])
def test_the_choice_beats_the_cube_root_on_new_rows(log_rate):
    (X, y), (new, truth), times = sample(log_rate), sample(log_rate, seed=1), [0.2, 0.5, 1, 2]
    forests = (forest_of(60, min_samples_leaf=size).fit(X, y) for size in ("auto", 15))
    chosen, fixed = (
        integrated_brier_score(truth, forest.predict_survival_function(new, times), times)
        for forest in forests
    )
    assert chosen < fixed


@pytest.mark.parametrize("parameters", [{"aggregation": "mean"}, {"bootstrap": False}])
def test_the_cube_root_stays_where_there_is_no_pilot(parameters):
    assert forest_of(**parameters).fit(*sample(faint)).min_samples_leaf_ == 15


def test_the_forest_is_the_one_with_the_chosen_size():
    X, y = sample(faint, 500)
    chosen = forest_of(5).fit(X, y)
    fixed = forest_of(5, min_samples_leaf=chosen.min_samples_leaf_).fit(X, y)
    assert_array_equal(chosen.predict_survival_function(X), fixed.predict_survival_function(X))


def test_a_pilot_on_part_of_the_rows_chooses_alike(monkeypatch):
    monkeypatch.setattr(leaf_size, "_MOST_ROWS", 1500)
    noisy, clear = (forest_of().fit(*sample(f)).min_samples_leaf_ for f in (faint, intricate))
    assert clear < 15 < noisy
