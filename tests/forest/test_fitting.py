"""How a fit runs: seeds, threads, warm starts, progress, interruption and Dask."""

import _thread
import os
import pickle
import signal
import subprocess
import sys
import threading

import joblib
import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from sksurv_lite import RandomSurvivalForest, SurvivalTree
from sksurv_lite.datasets import make_loans
from sksurv_lite.forest._growing import ensemble
from sksurv_lite.forest._growing.training import TrainingSet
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
    monkeypatch.setattr(ensemble, "_TASK_SIZE", 1)


@pytest.mark.parametrize("options", [{}, {"criterion": "logrank_random", "missing": "impute"}])
@pytest.mark.parametrize("n_jobs", [2, 7, -1])
def test_a_seed_gives_the_same_forest_for_any_n_jobs(options, n_jobs):
    serial = forest_of(**options).fit(X, Y)
    assert_same_forest(forest_of(n_jobs=n_jobs, **options).fit(X, Y), serial)


def test_worker_processes_give_the_same_forest():
    serial = forest_of().fit(X, Y)
    with joblib.parallel_config("loky", max_nbytes=100):  # so that arrays arrive read-only
        assert_same_forest(forest_of(n_jobs=2).fit(X, Y), serial)


def test_a_backend_that_cannot_yield_results_has_a_progress_bar(capsys):
    with joblib.parallel_config("multiprocessing"):
        forest = forest_of(n_jobs=2, verbose=1).fit(X, Y)
    assert_same_forest(forest, forest_of().fit(X, Y))
    assert "40/40" in capsys.readouterr().err


def test_many_rows_are_predicted_where_processes_are_preferred():
    forest, rows = forest_of(5, n_jobs=2).fit(X, Y), X.repeat(3, axis=0)
    with joblib.parallel_config(prefer="processes"):
        risk, survival = forest.predict(rows), forest.predict_survival_function(rows, 3)
    assert_array_equal(risk[::3], forest.predict(X))
    assert_array_equal(survival[::3], forest.predict_survival_function(X, 3))


def test_the_n_jobs_of_a_parallel_config_is_used(monkeypatch):
    grow, threads = ensemble.grow_trees, set()
    monkeypatch.setattr(
        ensemble, "grow_trees", lambda *a: threads.add(threading.current_thread()) or grow(*a)
    )
    with joblib.parallel_config(n_jobs=2):
        forest_of().fit(X, Y)
    assert threads
    assert threading.main_thread() not in threads


def test_duplicate_rows_are_drawn_in_the_callers_order():
    forest = forest_of(1).fit(X[:50].repeat(40, axis=0), Y[:50].repeat(40))
    assert (np.diff(forest._samples.unit.reshape(50, 40)) == 1).all()


FIT_ELSEWHERE = """
import pickle, sys
forests, X, y = pickle.load(sys.stdin.buffer)
pickle.dump([forest.fit(X, y) for forest in forests], sys.stdout.buffer)
"""


def test_a_seed_gives_the_same_forest_without_vector_instructions():
    # NumPy's vectorised sorts leave ties in another order than its plain ones.
    optional = np.show_config("dicts")["SIMD Extensions"].get("found", [])
    disabled = " ".join([os.environ.get("NPY_DISABLE_CPU_FEATURES", ""), *optional])
    rows, y = np.tile(X[:200], (10, 1)), np.tile(Y[:200], 10)
    forests = [forest_of(10), forest_of(10, aggregation="mean")]
    output = subprocess.run(
        [sys.executable, "-c", FIT_ELSEWHERE],
        input=pickle.dumps((forests, rows, y)),
        env=os.environ | {"NPY_DISABLE_CPU_FEATURES": disabled},
        capture_output=True,
        check=True,
    )
    for forest, plain in zip(forests, pickle.loads(output.stdout), strict=True):
        forest.fit(rows, y)
        assert_array_equal(plain.estimators_samples_, forest.estimators_samples_)
        assert_array_equal(plain.apply(X), forest.apply(X))
        assert_allclose(plain.predict(rows, oob=True), forest.predict(rows, oob=True), rtol=1e-12)


def test_a_warm_start_follows_duplicates_that_were_saved_in_another_order():
    rows, y = X[:50].repeat(40, axis=0), Y[:50].repeat(40)
    forest = forest_of(3, warm_start=True).fit(rows, y)
    unit = forest._samples.unit.reshape(50, 40)[:, ::-1].ravel()
    forest._samples = forest._samples._replace(unit=unit)
    forest.set_params(n_estimators=6).fit(rows, y)
    assert_array_equal(forest._samples.unit, unit)
    assert_array_equal(forest.predict(rows), forest_of(6).fit(rows, y).predict(rows))


def test_a_warm_start_keeps_its_aggregation():
    forest = forest_of(2, warm_start=True).fit(X, Y)
    with pytest.raises(ValueError, match="aggregation"):
        forest.set_params(n_estimators=3, aggregation="mean").fit(X, Y)


@pytest.mark.parametrize("seeds", [(0, 1), (None, None)])
def test_other_seeds_give_other_forests(seeds):
    first, second = (forest_of(2, random_state=seed).fit(X, Y).predict(X) for seed in seeds)
    assert np.mean(first == second) < 0.05


def test_a_warm_start_equals_one_fit_and_grows_only_the_new_trees(monkeypatch):
    whole = forest_of(oob_score=True).fit(X, Y)
    forest = forest_of(15, warm_start=True).fit(X, Y)
    grow, seeds = ensemble.grow_trees, []
    monkeypatch.setattr(ensemble, "grow_trees", lambda *a: seeds.extend(a[2]) or grow(*a))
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
    grow, seeds, pressed = ensemble.grow_trees, [], threading.Lock()

    def grow_and_press_ctrl_c(*arguments):
        seeds.extend(arguments[2])
        if len(seeds) > 200 and pressed.acquire(blocking=False):
            _thread.interrupt_main()
        return grow(*arguments)

    with monkeypatch.context() as patch:
        patch.setattr(ensemble, "grow_trees", grow_and_press_ctrl_c)
        with pytest.raises(KeyboardInterrupt):
            forest.set_params(n_estimators=100_000).fit(X, Y)
    assert len(seeds) < 5000
    assert_same_forest(forest, forest_of(5).fit(X, Y))


def compile_kernels():
    forest_of(1, min_samples_leaf=50).fit(X, Y)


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


def test_causes_on_a_dask_cluster(cluster):
    loans, y = make_loans(1000, random_state=0)
    serial = forest_of(oob_score=True).fit(loans, y)
    with joblib.parallel_config("dask"):
        forest = forest_of(oob_score=True, n_jobs=-1).fit(loans, y)
        incidence = forest.predict_event_probability(loans, 24, cause="default")
    assert_array_equal(incidence, serial.predict_event_probability(loans, 24, cause="default"))
    assert_array_equal(forest.oob_cause_scores_, serial.oob_cause_scores_)


@pytest.fixture(scope="module")
def cluster():
    distributed = pytest.importorskip("distributed")
    options = {"host": "127.0.0.1", "dashboard_address": "127.0.0.1:0", "threads_per_worker": 1}
    with distributed.LocalCluster(n_workers=2, **options) as local, local.get_client() as client:
        client.run(compile_kernels)  # so that no test runs while a worker is slow to answer
        yield client


@pytest.mark.parametrize("model", [SurvivalTree, RandomSurvivalForest])
@pytest.mark.parametrize(
    ("name", "values"),
    [
        ("criterion", ["gini", None]),
        ("missing", ["drop"]),
        ("aggregation", ["median", None]),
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
