"""Pickled models."""

import gzip
import io
import pickle
import subprocess
import sys
from collections import namedtuple
from pathlib import Path

import numpy as np
import pytest
import skops.io
from numpy.testing import assert_allclose, assert_array_equal

import sksurv_lite
from sksurv_lite import make_target
from sksurv_lite._core import state
from tests.models import ALL, TIMES, customers, each, fit
from tests.saved import answers
from tests.saved.special import fit_special, special_answers
from tests.saved.wrapped import wrapper_answers

X, Y = customers()

LOAD_AND_PREDICT = f"""
import pickle, sys
models, X = pickle.load(sys.stdin.buffer)
pickle.dump([m.predict_survival_function(X, {TIMES}) for m in models], sys.stdout.buffer)
"""


def family_of(model):
    return type(model).__module__.split(".")[1]


@pytest.mark.filterwarnings("ignore:.*follow-up is too short")  # nobody is cured
@pytest.mark.parametrize("family", sorted({family_of(model) for model in ALL}))
def test_a_fresh_process_predicts_the_same(family):
    """A family at a time, as each is imported only when it is needed."""
    models = [fit(model, X, Y) for model in ALL if family_of(model) == family]
    command = [sys.executable, "-c", LOAD_AND_PREDICT]
    output = subprocess.run(
        command, input=pickle.dumps((models, X)), capture_output=True, check=True
    )
    for model, survival in zip(models, pickle.loads(output.stdout), strict=True):
        assert_array_equal(survival, model.predict_survival_function(X, TIMES))


VERSIONS = range(1, state.FORMAT_VERSION + 1)


def load(name):
    return pickle.loads(
        gzip.decompress((Path(__file__).parent / f"saved/{name}.pkl.gz").read_bytes())
    )


@pytest.mark.parametrize("version", VERSIONS)
def test_stored_models_of_every_format_still_open(version):
    for model, expected in load(f"format_{version}"):
        assert_allclose(answers(model), expected, rtol=1e-9, atol=1e-12)


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.InconsistentVersionWarning")
@pytest.mark.parametrize("version", VERSIONS)
def test_stored_searches_and_views_of_every_format_still_open(version):
    wrappers, expected = load(f"wrappers_{version}")
    assert_allclose(wrapper_answers(**wrappers), expected, rtol=1e-9, atol=1e-12)


@pytest.mark.parametrize("version", VERSIONS[1:])
def test_stored_causes_formulas_and_intervals_still_open(version):
    for model, expected in load(f"special_{version}"):
        assert_allclose(special_answers(model), expected, rtol=1e-9, atol=1e-12)


def test_causes_formulas_and_intervals_are_saved_without_pickle_too():
    for model in fit_special():
        saved = skops.io.dumps(model)
        loaded = skops.io.loads(saved, trusted=skops.io.get_untrusted_types(data=saved))
        assert_array_equal(special_answers(loaded), special_answers(model))


def test_the_current_format_s_fixture_holds_every_estimator():
    stored = {type(model) for model, _ in load(f"format_{state.FORMAT_VERSION}")}
    assert stored == {type(model) for model in ALL}


def test_two_records_cannot_share_a_name():
    with pytest.raises(TypeError, match="Schema"):
        state.stored(namedtuple("Schema", "other"))


@each(ALL)
def test_a_pickle_names_no_class_of_ours_but_estimators(model):
    named = set()

    class Spy(pickle.Unpickler):
        def find_class(self, module, name):
            named.add((module.split(".")[0], name))
            return super().find_class(module, name)

    Spy(io.BytesIO(pickle.dumps(fit(model, X, Y)))).load()
    ours = {name for package, name in named if package not in ("numpy", "sklearn")}
    assert type(model).__name__ in ours
    assert ours <= set(sksurv_lite.__all__)


@each({type(model): model for model in ALL}.values())
def test_saving_without_pickle(model):
    fitted = fit(model, X, Y)
    saved = skops.io.dumps(fitted)
    unknown = skops.io.get_untrusted_types(data=saved)
    assert {name.rpartition(".")[2] for name in unknown} <= {*sksurv_lite.__all__, "NoneType"}
    assert_array_equal(answers(skops.io.loads(saved, trusted=unknown)), answers(fitted))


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
    with pytest.raises(ValueError, match=r"saved in format version \d.*Upgrade sksurv_lite"):
        pickle.loads(saved)
