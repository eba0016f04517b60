import numpy as np
import pandas as pd
import polars as pl
import pytest

from sksurv_lite import make_target
from sksurv_lite.stats import logrank_test, pairwise_logrank_test
from tests.nonparametric import reference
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


def test_subjects_are_clusters_in_the_robust_test():
    result = logrank_test(simulated_target(entry=True, subject=SIMULATED["family"]), ARM)
    assert_close(result.statistic, reference.R["logrank"]["families"])


def test_too_few_subjects_warn():
    with pytest.warns(UserWarning, match="2 subject.*too few"):
        logrank_test(simulated_target(subject=SIMULATED["flag"]), ARM)


def test_strata_of_several_columns():
    both = SIMULATED[["site", "flag"]]
    for strata in (both, both.to_numpy(), [SITE, both["flag"]], pl.DataFrame(both.to_dict("list"))):
        result = logrank_test(simulated_target(), ARM, strata=strata)
        assert_close(result.statistic, reference.R["logrank"]["two_strata"])


@pytest.mark.parametrize("test", [logrank_test, pairwise_logrank_test])
@pytest.mark.parametrize("weights", [None, "counts", "fractions"])
@pytest.mark.parametrize("entry", [False, True])
def test_groups_that_are_their_strata(test, weights, entry):
    with pytest.raises(ValueError, match="nothing to compare"):
        test(simulated_target(entry), ARM, strata=ARM, sample_weight=SIMULATED.get(weights))


@pytest.mark.parametrize("name", ["strata", "sample_weight"])
def test_misaligned_series(name):
    with pytest.raises(ValueError, match="same index in different orders"):
        logrank_test(simulated_target(), ARM, **{name: SIMULATED["counts"][::-1]})


def test_trend():
    y, scores = simulated_target(), {"a": 0, "b": 1, "c": 5}
    for groups, trend in [(ARM, scores), (ARM.map(scores) + 2020, True)]:
        result = logrank_test(y, groups, trend=trend)
        assert_close([result.statistic, result.df], [reference.R["logrank"]["trend"], 1])
    ordered = ARM.astype(pd.CategoricalDtype(list("cab"), ordered=True))
    expected = logrank_test(y, ARM, trend={"c": 1, "a": 2, "b": 3}).statistic
    assert_close(logrank_test(y, ordered, trend=True).statistic, expected)
    assert_close(logrank_test(y, ARM, trend=list("cab")).statistic, expected)
    for trend, message in [
        (True, "List the groups in order"),
        (["a", "b"], "lacks the groups 'c'"),
        (dict.fromkeys("abc", 1), "scores that differ"),
    ]:
        with pytest.raises(ValueError, match=message):
            logrank_test(y, ARM, trend=trend)


@pytest.mark.parametrize("options", [{}, {"weighting": "tarone-ware"}, {"rho": 1, "gamma": 0.5}])
@pytest.mark.parametrize("weights", ["counts", "fractions"])
def test_each_pair_is_its_own_test(options, weights):
    y, weight = simulated_target(entry=True), SIMULATED[weights]
    strata = SITE.where((ARM == "b") | (SIMULATED["flag"] == 0) | (ARM == "c"), "only a")
    table = pairwise_logrank_test(y, ARM, strata=strata, sample_weight=weight, **options)
    for pair, line in table.iterrows():
        own = weight * ARM.isin(pair)
        result = logrank_test(y, ARM, strata=strata, sample_weight=own, **options)
        assert_close(line[["chi2", "p"]], [result.statistic, result.pvalue])


def test_a_pair_that_never_meets_is_left_out_of_the_correction():
    with pytest.warns(UserWarning, match="2 pair"):
        table = pairwise_logrank_test(simulated_target(), ARM, strata=ARM == "c")
    assert table["p"].isna().tolist() == [False, True, True]
    assert_close(table["p_adjusted"], table["p"])


def test_many_groups_under_the_null():
    rng = np.random.default_rng(0)
    y = make_target(time=rng.exponential(size=30_000), event=rng.random(30_000) < 0.7)
    groups = rng.integers(0, 300, 30_000)
    result = logrank_test(y, groups)
    assert result.df == 299
    assert 0.01 < result.pvalue < 0.99
    assert 0.035 < (pairwise_logrank_test(y, groups)["p"] < 0.05).mean() < 0.065
    with pytest.raises(ValueError, match="at most 100 groups"):
        pairwise_logrank_test(y, groups, sample_weight=0.5)
