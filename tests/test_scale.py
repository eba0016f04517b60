"""Scoring and searching on a local Dask cluster."""

import shutil

import joblib
import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from sklearn.model_selection import GridSearchCV

from sksurv_lite import CoxPH
from sksurv_lite.metrics import survival_scorer
from sksurv_lite.model_selection import EventStratifiedKFold, backtest
from tests.models import customers

dask = pytest.importorskip("dask")
dd = pytest.importorskip("dask.dataframe")
distributed = pytest.importorskip("distributed")

MEMORY = 900_000_000


@pytest.fixture(scope="module")
def client():
    # A worker that outgrows its memory must fail the test, not spill, pause or start again.
    strict = {f"distributed.worker.memory.{step}": False for step in ("target", "spill", "pause")}
    strict["distributed.scheduler.allowed-failures"] = 0
    local = {"host": "127.0.0.1", "dashboard_address": "127.0.0.1:0"}
    with (
        dask.config.set(strict),
        distributed.LocalCluster(
            n_workers=1, threads_per_worker=2, memory_limit=MEMORY, **local
        ) as cluster,
        cluster.get_client() as client,
    ):
        yield client


def test_scoring_a_table_larger_than_the_workers_memory(client, tmp_path):
    def score(part, model):
        risk = model.predict_event_probability(
            part.drop(columns="tenure"), 3, given=part["tenure"], tail="exponential"
        )
        return pd.DataFrame({"risk": risk[:, 0]}, part.index)

    X, y = customers(600)
    noise = np.random.default_rng(0).integers(0, 4, (len(X), 40)).astype(float)
    X = X.join(pd.DataFrame(noise).add_prefix("noise"))
    model = CoxPH().fit(X, y)
    part = pd.concat([X.assign(tenure=y["time"])] * 100, ignore_index=True)
    n_parts = int(1.2 * MEMORY / part.memory_usage().sum())
    (source := tmp_path / "table").mkdir()
    part.to_parquet(source / "0.parquet")
    for number in range(1, n_parts):
        shutil.copy(source / "0.parquet", source / f"{number}.parquet")

    table = dd.read_parquet(source)
    table.map_partitions(score, dask.delayed(model), meta={"risk": float}).to_parquet(
        tmp_path / "out"
    )
    risk = pd.read_parquet(tmp_path / "out")["risk"].to_numpy()
    assert_allclose(risk, np.tile(score(part, model)["risk"], n_parts))


def test_a_search_on_a_cluster(client):
    X, y = customers()
    options = {"scoring": survival_scorer("neg_integrated_brier"), "cv": EventStratifiedKFold(3)}
    search = GridSearchCV(CoxPH(), {"alpha": [0.01, 1]}, **options)
    expected = search.fit(X, y).cv_results_["mean_test_score"]
    with joblib.parallel_config("dask"), distributed.get_task_stream(client) as stream:
        search.set_params(n_jobs=2).fit(X, y)
    assert any("fit_and_score" in str(task["key"]) for task in stream.data)
    assert_allclose(search.cv_results_["mean_test_score"], expected)


def test_a_backtest_on_a_cluster(client):
    X, y = customers()
    plan = {"start": np.arange(len(y)) % 10, "cutoffs": [8, 12], "horizon": 3}
    with joblib.parallel_config("dask"), distributed.get_task_stream(client) as stream:
        scores = backtest(CoxPH(), X, y, n_jobs=2, **plan)
    assert any("_run" in str(task["key"]) for task in stream.data)
    assert_allclose(scores, backtest(CoxPH(), X, y, **plan))
