"""Pickled models."""

import gzip
import io
import pickle
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from sksurv_lite import make_target
from sksurv_lite._core import state
from tests.models import ALL, TIMES, customers, each, fit
from tests.saved import answers

X, Y = customers()

LOAD_AND_PREDICT = f"""
import pickle, sys
models, X = pickle.load(sys.stdin.buffer)
pickle.dump([m.predict_survival_function(X, {TIMES}) for m in models], sys.stdout.buffer)
"""


def test_a_fresh_process_predicts_the_same():
    models = [fit(model, X, Y) for model in ALL]
    command = [sys.executable, "-c", LOAD_AND_PREDICT]
    output = subprocess.run(
        command, input=pickle.dumps((models, X)), capture_output=True, check=True
    )
    for model, survival in zip(models, pickle.loads(output.stdout), strict=True):
        assert_array_equal(survival, model.predict_survival_function(X, TIMES))


@pytest.mark.parametrize("version", range(1, state.FORMAT_VERSION + 1))
def test_stored_models_of_every_format_still_open(version):
    saved = (Path(__file__).parent / f"saved/format_{version}.pkl.gz").read_bytes()
    stored = pickle.loads(gzip.decompress(saved))
    assert {type(model) for model, _ in stored} == {type(model) for model in ALL}
    for model, expected in stored:
        assert_allclose(answers(model), expected, rtol=1e-9, atol=1e-12)


@each(ALL)
def test_a_pickle_names_no_class_of_ours_but_the_estimator(model):
    named = set()

    class Spy(pickle.Unpickler):
        def find_class(self, module, name):
            named.add((module.split(".")[0], name))
            return super().find_class(module, name)

    Spy(io.BytesIO(pickle.dumps(fit(model, X, Y)))).load()
    assert {name for package, name in named if package != "numpy"} == {type(model).__name__}


@each(ALL)
def test_a_pickle_holds_no_feature_rows_or_identifiers(model):
    subjects = [f"customer-{i}" for i in range(len(Y))]
    y = make_target(time=Y["time"], event=Y["event"], subject=subjects)
    y["subject"] += 7_000_001
    saved = pickle.dumps(fit(model, X, y))
    assert b"customer-" not in saved
    assert not any(code.tobytes() in saved for code in y["subject"])
    assert not any(value.tobytes() in saved for value in np.asarray(X["usage"]))


@each(ALL)
def test_a_newer_format_is_refused(model, monkeypatch):
    with monkeypatch.context() as future:
        future.setattr(state, "FORMAT_VERSION", state.FORMAT_VERSION + 1)
        saved = pickle.dumps(fit(model, X, Y))
    with pytest.raises(ValueError, match=r"saved in format version 2.*Upgrade sksurv_lite"):
        pickle.loads(saved)
