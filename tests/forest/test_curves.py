"""What holds for the curves under either aggregation."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from sksurv_lite import KaplanMeier, NelsonAalen, RandomSurvivalForest, SurvivalTree, make_target
from tests.forest.slow import simulate

pytestmark = pytest.mark.parametrize("aggregation", ["pooled", "mean"])


def test_a_tree_without_splits_is_kaplan_meier_and_nelson_aalen(aggregation):
    X, y = simulate(entry=True)
    weight = np.random.default_rng(0).uniform(0.1, 5, len(y))
    root = SurvivalTree(aggregation=aggregation, max_depth=0).fit(X, y, weight)
    for model, method in [
        (KaplanMeier(), "predict_survival_function"),
        (KaplanMeier(), "predict_time"),
        (KaplanMeier(), "predict_mean_time"),
        (NelsonAalen(), "predict_cumulative_hazard_function"),
    ]:
        assert_allclose(getattr(root, method)(X), getattr(model.fit(X, y, weight), method)(X))


@pytest.mark.parametrize("quantile", [0.1234, 0.5678])
def test_quantiles_and_means_among_thousands_of_event_times(aggregation, quantile):
    X, y = simulate(8000, ties=False)
    forest = RandomSurvivalForest(aggregation=aggregation, n_estimators=7, random_state=0).fit(X, y)
    times, survival = forest.event_times_, forest.predict_survival_function(X[:60])
    assert len(times) > 4096
    expected = np.append(times, np.inf)[(survival > 1 - quantile).sum(axis=1)]
    assert_array_equal(forest.predict_time(X[:60], quantile, tail="flat"), expected)
    area = times[0] + survival @ np.diff(times, append=y["time"].max())
    assert_allclose(forest.predict_mean_time(X[:60]), area)


def test_rows_past_the_first_block_and_threads_change_nothing(aggregation):
    X, y = simulate(9000)
    X[::7, 0] = np.nan
    forest = RandomSurvivalForest(
        aggregation=aggregation, n_estimators=25, missing="impute", random_state=0
    ).fit(X, y)
    rows, given = [0, 4103, 4104, 8208, 8999], np.linspace(0, 1, 9000)

    def predict(rows):
        options = {"given": given[rows], "tail": "flat"}
        return np.column_stack(
            [
                forest.predict(X[rows]),
                forest.apply(X[rows]),
                forest.predict_survival_function(X[rows], [1, 5], **options),
                forest.predict_time(X[rows], **options),
                forest.predict_mean_time(X[rows], 10, **options),
            ]
        )

    alone = np.vstack([predict([row]) for row in rows])
    forest.set_params(n_jobs=2)
    assert_array_equal(predict(slice(None))[rows], alone)


@pytest.mark.parametrize("n_times", [2**16, 2**16 + 1])
def test_the_last_event_time_counts_on_either_side_of_two_bytes(aggregation, n_times):
    times = np.arange(1.0, n_times + 1)
    y = make_target(time=times, event=np.ones(n_times, bool))
    tree = SurvivalTree(aggregation=aggregation, max_depth=0).fit(np.zeros((n_times, 1)), y)
    assert_allclose(tree.predict_survival_function([[0]])[0], 1 - times / n_times, atol=1e-12)


def test_the_event_times_cannot_be_changed(aggregation):
    tree = SurvivalTree(aggregation=aggregation).fit(*simulate())
    with pytest.raises(ValueError, match="read-only"):
        tree.event_times_ /= 365
