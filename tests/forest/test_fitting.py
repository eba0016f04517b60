"""How a fit runs: seeds, threads, warm starts, progress, interruption and Dask."""

import _thread
import signal
import threading

import joblib
import numpy as np
import pytest
from numpy.testing import assert_array_equal

from sksurv_lite import RandomSurvivalForest, SurvivalTree
from sksurv_lite.forest import _ensemble
from sksurv_lite.forest._training import TrainingSet
from tests.forest.slow import simulate

X, Y = simulate(2000)
X[::9, 0] = np.nan


def forest_of(n_estimators=40, **parameters):
    return RandomSurvivalForest(n_estimators=n_estimators, **{"random_state": 0} | parameters)


def assert_same_forest(forest, other):
    assert_array_equal(forest.apply(X), other.apply(X))
    assert_array_equal(forest.predict(X, oob=True), other.predict(X, oob=True))


@pytest.fixture
def one_tree_a_task(monkeypatch):
    monkeypatch.setattr(_ensemble, "_TASK_SIZE", 1)


@pytest.mark.parametrize("options", [{}, {"criterion": "logrank_random", "missing": "impute"}])
@pytest.mark.parametrize("n_jobs", [2, 7, -1])
def test_a_seed_gives_the_same_forest_for_any_n_jobs(options, n_jobs):
    serial = forest_of(**options).fit(X, Y)
    assert_same_forest(forest_of(n_jobs=n_jobs, **options).fit(X, Y), serial)


def test_worker_processes_give_the_same_forest():
    serial = forest_of().fit(X, Y)
    with joblib.parallel_config("loky", max_nbytes=100):  # so that arrays arrive read-only
        assert_same_forest(forest_of(n_jobs=2).fit(X, Y), serial)


@pytest.mark.parametrize("seeds", [(0, 1), (None, None)])
def test_other_seeds_give_other_forests(seeds):
    first, second = (forest_of(2, random_state=seed).fit(X, Y).predict(X) for seed in seeds)
    assert np.mean(first == second) < 0.05


def test_a_warm_start_equals_one_fit_and_grows_only_the_new_trees(monkeypatch):
    whole = forest_of(oob_score=True).fit(X, Y)
    forest = forest_of(15, warm_start=True).fit(X, Y)
    grow, seeds = _ensemble.grow_trees, []
    monkeypatch.setattr(_ensemble, "grow_trees", lambda *a: seeds.extend(a[2]) or grow(*a))
    forest.set_params(n_estimators=40, oob_score=True).fit(X, Y).fit(X, Y)
    assert len(seeds) == 25
    assert_same_forest(forest, whole)
    assert_array_equal(forest.oob_errors_, whole.oob_errors_)


def test_a_warm_start_keeps_the_samples_of_the_earlier_trees():
    forest = forest_of(2, warm_start=True, max_samples=100).fit(X, Y)
    forest.set_params(n_estimators=3, max_samples=None).fit(X, Y)
    assert list(map(len, forest.estimators_samples_)) == [100, 100, 2000]


@pytest.mark.parametrize(
    ("n_estimators", "change", "message"),
    [
        (3, {}, "below the 5 trees"),
        (9, {"X": X + 1}, "has changed"),
        (9, {"X": X[:, :2]}, "has changed"),
        (9, {"y": Y[::-1]}, "has changed"),
        (9, {"sample_weight": np.arange(2000) + 1}, "has changed"),
    ],
)
def test_a_bad_warm_start_changes_nothing(n_estimators, change, message):
    forest = forest_of(5, warm_start=True).fit(X, Y).set_params(n_estimators=n_estimators)
    with pytest.raises(ValueError, match=message):
        forest.fit(**{"X": X, "y": Y} | change)
    assert_same_forest(forest, forest_of(5).fit(X, Y))


@pytest.mark.parametrize("n_jobs", [1, 2])
def test_the_progress_bar(n_jobs, capsys):
    quiet = forest_of(n_jobs=n_jobs).fit(X, Y)
    assert capsys.readouterr() == ("", "")
    assert_same_forest(forest_of(n_jobs=n_jobs, verbose=1).fit(X, Y), quiet)
    assert "40/40" in capsys.readouterr().err


@pytest.fixture
def _ctrl_c_is_heard():
    """A shell starts a background job with the signal ignored."""
    previous = signal.signal(signal.SIGINT, signal.default_int_handler)
    yield
    signal.signal(signal.SIGINT, previous)


@pytest.mark.usefixtures("_ctrl_c_is_heard")
@pytest.mark.parametrize("n_jobs", [1, 2])
@pytest.mark.parametrize("verbose", [0, 1])
def test_ctrl_c_stops_a_fit_and_keeps_the_last_one(n_jobs, verbose, monkeypatch):
    forest = forest_of(5, n_jobs=n_jobs, verbose=verbose).fit(X, Y)
    grow, seeds, pressed = _ensemble.grow_trees, [], threading.Lock()

    def grow_and_press_ctrl_c(*arguments):
        seeds.extend(arguments[2])
        if len(seeds) > 200 and pressed.acquire(blocking=False):
            _thread.interrupt_main()
        return grow(*arguments)

    with monkeypatch.context() as patch:
        patch.setattr(_ensemble, "grow_trees", grow_and_press_ctrl_c)
        with pytest.raises(KeyboardInterrupt):
            forest.set_params(n_estimators=100_000).fit(X, Y)
    assert len(seeds) < 5000
    assert_same_forest(forest, forest_of(5).fit(X, Y))


def count_arrivals():
    """Make this worker count the training sets that it unpacks."""

    def restore(training, state):
        TrainingSet.arrivals += 1
        vars(training).update(state)

    TrainingSet.arrivals, TrainingSet.__setstate__ = 0, restore


@pytest.mark.usefixtures("one_tree_a_task")
@pytest.mark.parametrize("verbose", [0, 1])
def test_a_dask_cluster_gets_the_data_once_a_worker(cluster, verbose):
    options = {"oob_score": True, "importance": "permute"}
    serial = forest_of(60, **options).fit(X, Y)
    cluster.run(count_arrivals)
    with joblib.parallel_config("dask"):
        forest = forest_of(60, n_jobs=-1, verbose=verbose, **options).fit(X, Y)
    assert_same_forest(forest, serial)
    assert_array_equal(forest.feature_importances_, serial.feature_importances_)
    arrivals = cluster.run(lambda: TrainingSet.arrivals)
    assert max(arrivals.values()) == 1


@pytest.fixture(scope="module")
def cluster():
    distributed = pytest.importorskip("distributed")
    options = {"host": "127.0.0.1", "dashboard_address": "127.0.0.1:0", "threads_per_worker": 1}
    with distributed.LocalCluster(n_workers=2, **options) as local, local.get_client() as client:
        yield client


@pytest.mark.parametrize("model", [SurvivalTree, RandomSurvivalForest])
@pytest.mark.parametrize(
    ("name", "values"),
    [
        ("criterion", ["gini", None]),
        ("missing", ["drop"]),
        ("max_depth", [-1, 1.5]),
        ("max_bins", [1, 2.5]),
        ("max_features", [0, 0.0, 1.5, "all"]),
        ("min_samples_leaf", [0, 1.5, "few", None]),
        ("min_events_leaf", [-1, 0.5, "few", None]),
    ],
)
def test_bad_parameters_of_a_tree(model, name, values):
    for value in values:
        with pytest.raises(ValueError, match=name):
            model(**{name: value}).fit(X, Y)


@pytest.mark.parametrize(
    ("name", "value"),
    [("n_estimators", 0), ("max_samples", 0), ("importance", "gini"), ("bootstrap", "no")],
)
def test_bad_parameters_of_a_forest(name, value):
    with pytest.raises(ValueError, match=name):
        RandomSurvivalForest(**{name: value}).fit(X, Y)
