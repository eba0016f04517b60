"""New processes: what an import does, and where compiled kernels are kept."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import sksurv_lite

EVERY_MODEL = "from sksurv_lite import *"  # a plain import leaves them for later
FIT = """
import sksurv_lite as sl
y = sl.make_target(time=[1, 2, 3, 4], event=[1, 0, 1, 0])
print(sl.KaplanMeier().fit(None, y).predict_survival_function(None, 3).round(12).item())
"""
SEARCH = """
from sklearn.model_selection import GridSearchCV
from sksurv_lite import CoxPH
from sksurv_lite.datasets import load_rossi
search = GridSearchCV(CoxPH(), {"alpha": [0, 1]}, n_jobs=2, error_score="raise", refit=False)
print(search.fit(*load_rossi()).cv_results_["mean_test_score"])
"""


def run(code, folder, **variables):
    env = {k: v for k, v in os.environ.items() if k != "NUMBA_CACHE_DIR"} | variables
    return subprocess.check_output([sys.executable, "-c", code], cwd=folder, env=env, text=True)


def modules_after(code, folder):
    return set(run(f"{code}; import sys; print(*sys.modules)", folder).split())


def compiled(folder):
    return {path: path.stat().st_mtime_ns for path in folder.rglob("*.nbc")}


def test_importing_compiles_nothing(tmp_path):
    code = f"import sksurv_lite.stats, sksurv_lite.metrics; {EVERY_MODEL}"
    run(code, tmp_path, NUMBA_CACHE_DIR=str(tmp_path))
    assert not compiled(tmp_path)


def test_a_fit_needs_no_writable_folder(tmp_path):
    package, blocked = tmp_path / "sksurv_lite", tmp_path / "blocked"
    source = Path(sksurv_lite.__file__).parent
    shutil.copytree(source, package, ignore=shutil.ignore_patterns("__pycache__"))
    # A file in the place of each cache folder stops even a user whom permissions do not.
    for path in [
        blocked,
        *(init.with_name("__pycache__") for init in package.rglob("__init__.py")),
    ]:
        path.touch()
    home = {"HOME": str(blocked), "XDG_CACHE_HOME": str(blocked)}
    printed = run(f"{FIT}print(sl.__file__)", tmp_path, **home)
    assert printed.split() == ["0.375", str(package / "__init__.py")]
    assert not compiled(tmp_path)


def test_workers_that_start_cold_leave_a_cache_that_serves(tmp_path):
    cold = run(SEARCH, tmp_path, NUMBA_CACHE_DIR=str(tmp_path))
    cache = compiled(tmp_path)
    assert cache
    assert run(SEARCH, tmp_path, NUMBA_CACHE_DIR=str(tmp_path)) == cold
    assert compiled(tmp_path) == cache


def test_the_models_load_without_the_slow_parts_of_scipy_and_scikit_learn(tmp_path):
    base = modules_after("import pandas, sklearn.base", tmp_path)
    added = modules_after(EVERY_MODEL, tmp_path) - base
    assert "numba" in added
    assert added.isdisjoint({"scipy.stats", "scipy.optimize", "sklearn.metrics"})


def test_importing_loads_no_heavy_library(tmp_path):
    modules = "sksurv_lite.stats, sksurv_lite.metrics, sksurv_lite.inspection, sksurv_lite.datasets"
    loaded = modules_after(f"import {modules}; {EVERY_MODEL}", tmp_path)
    assert {"lightgbm", "formulaic", "matplotlib"}.isdisjoint(loaded)
