import numpy as np
import pytest

from sksurv_lite import make_target
from sksurv_lite.stats import logrank_test, pairwise_logrank_test
from tests.reference import SIMULATED, R, assert_close, each_case, simulated_target

ARM, SITE = SIMULATED["arm"], SIMULATED["site"]


@each_case("logrank")
def test_against_survdiff(r):
    strata = SITE if r["case"]["strata"] else None
    result = logrank_test(simulated_target(), ARM, strata=strata, rho=r["case"]["rho"])
    assert_close([result.statistic, result.pvalue, result.df], [r["statistic"], r["pvalue"], 2])
    assert_close(result.table.loc[["a", "b", "c"]].T, [r["observed"], r["expected"]])


@pytest.mark.parametrize(
    ("options", "emphasis"),
    [
        ({}, lambda at_risk, survival: 1),
        ({"weighting": "gehan-wilcoxon"}, lambda at_risk, survival: at_risk),
        ({"weighting": "tarone-ware"}, lambda at_risk, survival: at_risk**0.5),
        (
            {"weighting": "fleming-harrington", "rho": 0.5, "gamma": 2},
            lambda at_risk, survival: survival**0.5 * (1 - survival) ** 2,
        ),
    ],
)
def test_entry_counts_and_strata_against_the_textbook_sums(options, emphasis):
    excess, variance = np.zeros(3), np.zeros((3, 3))
    for _, rows in SIMULATED.groupby("site"):
        survival, members = 1, (rows["arm"].to_numpy()[:, None] == ["a", "b", "c"]).T
        for t in np.unique(rows["time"][rows["event"] == 1]):
            y = members @ (rows["counts"] * (rows["entry"] < t) * (rows["time"] >= t))
            d = members @ (rows["counts"] * rows["event"] * (rows["time"] == t))
            share, weight = y / y.sum(), emphasis(y.sum(), survival)
            excess += weight * (d - d.sum() * share)
            spread = d.sum() * (y.sum() - d.sum()) / max(y.sum() - 1, 1)
            variance += weight**2 * spread * (np.diag(share) - np.outer(share, share))
            survival *= 1 - d.sum() / y.sum()
    y = simulated_target(entry=True)
    result = logrank_test(y, ARM, strata=SITE, sample_weight=SIMULATED["counts"], **options)
    assert_close(result.statistic, excess[:2] @ np.linalg.solve(variance[:2, :2], excess[:2]))


@pytest.mark.parametrize("scale", [1, 1e-7])
def test_fractional_weights_give_the_robust_score_test(scale):
    weights = SIMULATED["fractions"] * scale
    result = logrank_test(simulated_target(entry=True), ARM, strata=SITE, sample_weight=weights)
    assert_close(result.statistic, R["robust_logrank"])


@pytest.mark.parametrize("correction", [None, "holm", "bonferroni", "fdr"])
def test_pairwise(correction):
    table = pairwise_logrank_test(simulated_target(), ARM, correction=correction)
    assert table.index.tolist() == [("a", "b"), ("a", "c"), ("b", "c")]
    assert_close(table["p_adjusted"], R["pairwise"][correction or "none"])


@pytest.mark.parametrize("label", ["a", "z"])
def test_a_group_that_is_never_at_risk_costs_no_degree_of_freedom(label):
    y = make_target(time=[0.5, 1, 2, 3, 4], event=[0, 1, 1, 1, 0])
    result, without = logrank_test(y, [label, *"bcbc"]), logrank_test(y[1:], list("bcbc"))
    assert (result.df, result.statistic) == (1, pytest.approx(without.statistic))


def test_bad_input():
    y = simulated_target()
    for groups, options, message in [
        (["same"] * len(y), {}, "1 distinct value"),
        (ARM[:5], {}, "groups has 5 rows"),
        (ARM.where(SITE == "north"), {}, "groups is missing"),
        (ARM, {"weighting": "peto"}, "weighting must be one of"),
        (ARM, {"weighting": "tarone-ware", "rho": 1}, "rho and gamma set Fleming-Harrington"),
    ]:
        with pytest.raises(ValueError, match=message):
            logrank_test(y, groups, **options)
