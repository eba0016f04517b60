"""Every loss against finite differences. Each `cases_*` module lists some in `CASES`."""

import importlib
import pkgutil
from itertools import combinations_with_replacement
from pathlib import Path

import numpy as np
import pytest
from numpy.testing import assert_allclose

import sksurv_lite._losses
from sksurv_lite._losses.protocol import CoupledPoint

CASES = [
    case
    for path in sorted(Path(__file__).parent.glob("cases_*.py"))
    for case in importlib.import_module(f"tests.losses.{path.stem}").CASES
]
STEP = 1e-5
each_loss = pytest.mark.parametrize(
    ("loss", "predictors"), [pytest.param(*case, id=name) for name, *case in CASES]
)


def differences(loss, predictors, k, read):
    """Return, for each value of predictor k, the central difference of what `read` gives."""

    def moved(step):
        return read(loss.at([p + step if j == k else p for j, p in enumerate(predictors)]))

    steps = STEP * np.eye(len(predictors[k]))
    return np.array([(moved(step) - moved(-step)) / (2 * STEP) for step in steps])


def as_given(by_row, predictor):
    """Sum over the rows if one value serves them all."""
    return by_row.sum(keepdims=True) if len(predictor) == 1 else by_row


@each_loss
def test_slopes(loss, predictors):
    point = loss.at(predictors)
    for k, predictor in enumerate(predictors):
        expected = differences(loss, predictors, k, lambda point: point.value)
        assert_allclose(as_given(point.slopes[k], predictor), expected, rtol=1e-6, atol=1e-7)


@each_loss
def test_curvatures(loss, predictors):
    point, n_rows = loss.at(predictors), len(loss.rows)
    for j, k in combinations_with_replacement(range(len(predictors)), 2):
        expected = -differences(loss, predictors, k, lambda point, j=j: np.array(point.slopes[j]))
        found = point.curvatures.get((j, k), np.zeros(n_rows))
        if isinstance(point, CoupledPoint):
            assert_allclose(point.information(np.eye(n_rows)), expected, rtol=1e-6, atol=1e-7)
            assert (found >= expected.diagonal() - 1e-7).all()
        else:
            found = found[None] if len(predictors[k]) == 1 else np.diag(found)
            assert_allclose(found, expected, rtol=1e-6, atol=1e-7)


def test_every_loss_has_a_case():
    names = pkgutil.iter_modules(sksurv_lite._losses.__path__, "sksurv_lite._losses.")
    modules = [importlib.import_module(m.name) for m in names if "protocol" not in m.name]
    losses = {
        value
        for module in modules
        for value in vars(module).values()
        if isinstance(value, type) and value.__module__ == module.__name__ and hasattr(value, "at")
    }
    assert losses
    assert [c for c in losses if not any(isinstance(loss, c) for _, loss, _ in CASES)] == []
