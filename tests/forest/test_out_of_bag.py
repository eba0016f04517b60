"""Bootstrap samples, and the scores of the rows that they leave out."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from sksurv_lite import RandomSurvivalForest, make_target
from sksurv_lite.metrics import concordance_index
from tests.forest.slow import Ensemble, simulate
from tests.models import customers

X, Y = simulate(150)


def forest_of(n_estimators=40, **parameters):
    return RandomSurvivalForest(n_estimators=n_estimators, random_state=0, **parameters)


@pytest.mark.parametrize("weighted", [False, True])
def test_the_error_as_trees_are_added(weighted):
    X, y = simulate(150, entry=True)
    weight = np.linspace(1, 2 if weighted else 1, len(y))
    forest = forest_of(45, oob_score=True, aggregation="mean").fit(X, y, weight)
    slow = Ensemble(forest, X, y)
    risks, left_out = np.array([tree.predict(X) for tree in forest.estimators_]), slow.counts.T == 0
    assert_array_equal(forest.oob_n_trees_, [1, 2, 3, 5, 7, 10, 20, 30, 45])
    for size, error in zip(forest.oob_n_trees_, forest.oob_errors_, strict=True):
        rows = left_out[:size].any(axis=0)
        risk = sum(risks[:size] * left_out[:size])[rows] / sum(left_out[:size])[rows]
        score = concordance_index(y[rows], risk, sample_weight=weight[rows])
        assert error == pytest.approx(1 - score)
    assert forest.oob_score_ == pytest.approx(score)
    assert_allclose(forest.oob_prediction_, slow.hazard(X, oob=True).sum(axis=1))


def test_rows_past_the_first_block_use_their_own_bags():
    X, y = simulate(9001)
    forest = forest_of(30, oob_score=True, n_jobs=2).fit(X, y)
    risks = np.array([tree.predict(X) for tree in forest.estimators_])
    left_out = [np.bincount(rows, minlength=len(y)) == 0 for rows in forest.estimators_samples_]
    assert_allclose(forest.oob_prediction_, np.average(risks, axis=0, weights=left_out))


def test_a_row_that_no_tree_left_out_is_nan_and_not_scored():
    with pytest.warns(UserWarning, match="in the bag of every tree"):
        forest = forest_of(3, oob_score=True).fit(X, Y)
    known = (Ensemble(forest, X, Y).counts == 0).any(axis=1)
    assert forest.oob_score_ == concordance_index(Y[known], forest.oob_prediction_[known])
    for result in [
        forest.oob_prediction_,
        forest.predict_mortality(X, oob=True),
        forest.predict_survival_function(X, 5, oob=True)[:, 0],
        forest.predict_cumulative_hazard_function(X, 5, oob=True)[:, 0],
        forest.predict_time(X, tail="flat", oob=True),
        forest.predict_mean_time(X, oob=True),
    ]:
        assert_array_equal(np.isnan(result), ~known)


def test_out_of_bag_predictions_are_for_the_training_rows_only():
    forest = forest_of().fit(X, Y)
    for other in (X[:-1], X[::-1], X + 1e-9):
        with pytest.raises(ValueError, match="training rows only"):
            forest.predict(other, oob=True)
    assert_array_equal(forest.predict(np.asfortranarray(X), oob=True), forest.predict(X, oob=True))


def test_without_a_bootstrap_nothing_is_out_of_bag():
    forest = forest_of(bootstrap=False).fit(X, Y)
    assert_array_equal(forest.estimators_samples_[0], range(len(Y)))
    for call in [
        lambda: forest.predict(X, oob=True),
        lambda: forest.oob_importance(X, Y),
        lambda: forest_of(bootstrap=False, oob_score=True).fit(X, Y),
        lambda: forest_of(bootstrap=False, max_samples=0.5).fit(X, Y),
    ]:
        with pytest.raises(ValueError, match="bootstrap=True"):
            call()


@pytest.mark.parametrize(("max_samples", "size"), [(None, 150), (40, 40), (0.5, 75)])
def test_the_size_of_a_sample(max_samples, size):
    samples = forest_of(max_samples=max_samples).fit(X, Y).estimators_samples_
    assert {len(rows) for rows in samples} == {size}
    assert len({rows.tobytes() for rows in samples}) == 40


def test_rows_are_drawn_in_proportion_to_their_weights():
    weight = np.repeat([0, 0.5, 2], 50)
    forest = forest_of(400, max_depth=1).fit(X, Y, weight)
    draws = np.bincount(np.concatenate(forest.estimators_samples_) // 50)
    assert_allclose(draws / draws.sum(), [0, 0.2, 0.8], rtol=0.03)
    assert_array_equal(forest.predict(X, oob=True)[:50], forest.predict(X[:50]))


def test_a_subject_is_wholly_in_or_out_of_a_bag():
    rng = np.random.default_rng(0)
    subject = rng.integers(0, 40, len(Y))
    y = make_target(time=Y["time"], event=Y["event"], subject=subject)
    forest = forest_of(aggregation="mean").fit(X, y)
    slow, first = Ensemble(forest, X, y), np.unique(subject, return_index=True)[1]
    assert_array_equal(slow.counts, slow.counts[first][np.searchsorted(subject[first], subject)])
    assert_array_equal(slow.counts[first].sum(axis=0), len(first))
    assert_allclose(forest.predict_survival_function(X, oob=True), slow.survival(X, oob=True))


def test_copies_of_a_subject_do_not_flatter_the_score():
    noise = np.random.default_rng(1).normal(size=(150, 5)).repeat(5, axis=0)
    fields = {name: Y[name].repeat(5) for name in ("time", "event")}
    forest = forest_of(oob_score=True)
    assert forest.fit(noise, make_target(**fields)).oob_score_ > 0.75
    assert forest.fit(noise, make_target(**fields, subject=noise[:, 0])).oob_score_ < 0.57


def test_results_of_an_earlier_fit_do_not_linger():
    forest = forest_of(oob_score=True, importance="random").fit(X, Y)
    forest.set_params(oob_score=False, importance=None).fit(X, Y)
    assert not [name for name in vars(forest) if name.startswith(("oob_e", "oob_p", "feature_i"))]
    assert not hasattr(forest, "oob_score_")


def test_a_tail_is_the_same_whether_few_rows_need_it_or_all():
    X, y = customers(300)
    y["event"] &= y["time"] < 12  # so that no curve reaches 0
    forest = forest_of().fit(X, y)
    is_late = np.arange(300) % 7 == 3
    few, every = (
        forest.predict_survival_function(X, 5, given=given, tail="exponential", oob=True)
        for given in (np.where(is_late, 40, 0), 40)
    )
    assert (every[is_late] < 1).all()
    assert_allclose(few[is_late], every[is_late])
