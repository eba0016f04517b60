"""riskRegression's `Score`, and survival's `concordance` and `survfit`: see validation.R."""

import json
from pathlib import Path

import numpy as np
import pytest
from numpy.testing import assert_allclose

from sksurv_lite import CoxPH, make_target, metrics
from tests.metrics.models import Known

R = json.loads(Path(__file__).with_name("validation.json").read_text())
D = {name: np.array(values) for name, values in R["data"].items()}
X, TIMES = D["x"][:, None], np.array(R["times"])
SURVIVAL = np.exp(-np.exp(0.7 * X) * TIMES / 12)
EXACT, TIED = (
    make_target(time=D[name], event=D["status"], censored_value=0) for name in ("exact", "tied")
)
MODEL = Known(lambda X, times, given, cause: np.exp(-np.exp(0.7 * X) * times / 12))
CASES = {
    "exact": (EXACT, {}),
    "tied": (TIED, {}),
    "exact_cause": (EXACT, {"cause": 1}),
    "tied_cause": (TIED, {"cause": 1}),
    "given": (EXACT, {"given": 2}),
    "given_cause": (EXACT, {"given": 2, "cause": 1}),
}


@pytest.mark.parametrize("name", [*CASES, "weighted_cause"])
def test_scores(name):
    y, options = CASES.get(name, (TIED, {"cause": 1}))
    weight, expected = None if name in CASES else D["weight"], R["scores"][name]
    brier = metrics.brier_score(y, SURVIVAL, TIMES, sample_weight=weight, **options)
    assert_allclose(brier, expected["brier"], rtol=1e-9)
    auc = metrics.cumulative_dynamic_auc(y, -SURVIVAL, TIMES, sample_weight=weight, **options)
    assert_allclose(auc, expected["auc"], rtol=1e-9)
    scorers = [metrics.survival_scorer("brier_skill", times=t, **options) for t in TIMES]
    assert_allclose([score(MODEL, X, y, weight) for score in scorers], expected["skill"], rtol=1e-8)


@pytest.mark.parametrize("name", CASES)
def test_standard_errors(name):
    (y, options), expected = CASES[name], R["scores"][name]
    brier = metrics.brier_score(y, SURVIVAL, TIMES, details=True, **options)
    auc = metrics.cumulative_dynamic_auc(y, -SURVIVAL, TIMES, details=True, **options)
    assert brier.columns.tolist() == ["time", "estimate", "se", "lower", "upper"]
    assert_allclose(brier[["estimate", "se"]].T, [expected["brier"], expected["brier_se"]], 1e-6)
    assert_allclose(auc[["estimate", "se"]].T, [expected["auc"], expected["auc_se"]], 1e-6)


def test_a_cox_model_of_censoring():
    scorers = [metrics.survival_scorer("auc", times=t, censoring=CoxPH()) for t in TIMES]
    assert_allclose([score(MODEL, X, EXACT) for score in scorers], R["scores"]["cox"]["auc"], 1e-6)


@pytest.mark.parametrize(
    ("name", "metric", "options"),
    [
        ("strata", metrics.concordance_index, {"strata": D["centre"]}),
        ("strata", metrics.concordance_index, {"strata": np.c_[D["centre"] > 1, D["centre"] > 2]}),
        ("cluster", metrics.concordance_index, {"cluster": D["family"]}),
        ("cause", metrics.concordance_index, {"cause": 1}),
        ("uno", metrics.concordance_index_ipcw, {"tau": 9}),
    ],
)
def test_concordance(name, metric, options):
    found = metric(TIED, D["x"], sample_weight=D["weight"], details=True, **options)
    assert_allclose([found.estimate, found.se], R["concordances"][name], rtol=1e-8)


@pytest.mark.parametrize(("name", "tau"), [("paired", None), ("paired_uno", 9)])
def test_paired_concordance(name, tau):
    found = metrics.compare_concordance(TIED, D["x"], D["other"], tau=tau)
    assert_allclose([found.estimate, found.se], R["concordances"][name], rtol=1e-8)
    assert metrics.compare_concordance(TIED, D["x"], 2 * D["x"], tau=tau) == (0, 0, 0, 0, 1)


def test_calibration_and_net_benefit():
    expected, asked = R["calibration"], (TIED, SURVIVAL[:, 1], TIMES[1])
    assert_allclose(metrics.calibration_summary(*asked)["estimate"], expected["summary"], 1e-6)
    assert_allclose(metrics.net_benefit(*asked, [0.2, 0.4])["estimate"], expected["benefit"])
    found = metrics.net_benefit(*asked, [0.2, 0.4], cause=1)
    assert_allclose(found["estimate"], expected["benefit_cause"])
    found = metrics.calibration_curve(*asked, cause=1, n_bins=2)
    assert_allclose(1 - found["observed"], expected["incidence"])
