import json
from pathlib import Path

import numpy as np
import pytest
from numpy.testing import assert_allclose

from sksurv_lite import make_target
from sksurv_lite.metrics import brier_score, concordance_index, concordance_index_ipcw
from tests.metrics import slow

R = json.loads(Path(__file__).with_name("reference.json").read_text())
DATA = {name: np.array(values) for name, values in R["data"].items()}
WEIGHTS = {"plain": None, "weighted": DATA["weight"]}
FIELDS = {"right": [], "entry": ["entry"], "subject": ["entry", "subject"]}

pytestmark = pytest.mark.parametrize("case", WEIGHTS)


def target(*extra):
    return make_target(**{name: DATA[name] for name in ("time", "event", *extra)})


@pytest.mark.parametrize("kind", FIELDS)
def test_harrell_with_counts_and_standard_error(case, kind):
    y = target(*FIELDS[kind])
    found = concordance_index(y, DATA["risk"], sample_weight=WEIGHTS[case], details=True)
    assert found._asdict() == pytest.approx(R[case][kind], rel=1e-9)
    assert concordance_index(y, DATA["risk"], sample_weight=WEIGHTS[case]) == found.concordance


@pytest.mark.parametrize(("tau", "name"), [(None, "uno"), (7, "uno_up_to_7")])
def test_uno(case, tau, name):
    found = concordance_index_ipcw(target(), DATA["risk"], tau, sample_weight=WEIGHTS[case])
    assert found == pytest.approx(R[case][name], rel=1e-9)


def test_brier_uses_the_weights_of_rttright(case):
    y, times = target(), np.array(R["times"])
    survival = np.exp(-np.exp(DATA["risk"])[:, None] * times / 8)
    errors = (np.column_stack([slow.survived(y, t) for t in times]) - survival) ** 2
    expected = np.average(errors, axis=0, weights=R[case]["censoring_weights"])
    found = brier_score(y, survival, times, sample_weight=WEIGHTS[case])
    assert_allclose(found, expected, rtol=1e-9)
