"""Term tests, nested tests and contrasts."""

import numpy as np
import polars as pl
import pytest
from numpy.testing import assert_allclose
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from sksurv_lite import CoxPH, KaplanMeier, ParametricSurvival, WeibullAFT
from sksurv_lite.stats import (
    check_assumptions,
    contrast,
    likelihood_ratio_test,
    ph_test,
    term_tests,
)
from tests.stats.trial import WARD, R, X, Y

FORMULA = "horTh * tgrade + cr(age, df=4) + log(pnodes)"
TERMS = ["horTh", "tgrade", "cr(age, df=4)", "log(pnodes)", "horTh:tgrade"]
NUMBERS = X[["age", "pnodes", "tsize"]]


@pytest.mark.parametrize(
    ("case", "kind", "cluster"),
    [("cox", CoxPH, None), ("clustered", CoxPH, WARD), ("weibull", WeibullAFT, None)],
)
def test_term_tests_and_contrasts_are_r_s(case, kind, cluster):
    model = kind(formula=FORMULA).fit(X, Y, cluster=cluster)
    tests = term_tests(model)
    assert tests.index.tolist() == TERMS
    assert tests["df"].tolist() == [1, 2, 4, 1, 2]
    assert_allclose(tests["chi2"], R[case]["chi2"], rtol=1e-6)
    assert_allclose(tests["p"]["tgrade"], np.exp(-R[case]["chi2"][1] / 2), rtol=1e-6)

    treated = X[:4].assign(horTh="yes", age=[30, 45, 60, 75])
    found = contrast(model, treated, X[:4].assign(horTh="no"))
    assert_allclose(found["estimate"], R[case]["estimate"], rtol=1e-6)
    assert_allclose(found["se"], R[case]["se"], rtol=1e-6)
    assert found.attrs["variance"] == ("model-based" if cluster is None else "robust")


def test_ph_test_takes_a_formula_s_terms_as_r_does():
    model = CoxPH(formula=FORMULA).fit(X, Y)
    table = ph_test(model, X, Y)
    assert table.index.tolist() == [*TERMS, "GLOBAL"]
    assert_allclose(table["chi2"], R["cox"]["zph"], rtol=1e-6)
    advice = check_assumptions(model, X, Y).advice
    assert "strata='tgrade') and no term" in advice["tgrade"]
    assert advice["horTh:tgrade"].startswith("split time")


def test_term_tests_ignore_units_and_count_only_what_was_estimated():
    plain = term_tests(CoxPH().fit(NUMBERS, Y))
    assert_allclose(term_tests(make_pipeline(StandardScaler(), CoxPH()).fit(NUMBERS, Y)), plain)
    with pytest.warns(UserWarning, match="collinear"):
        model = CoxPH().fit((NUMBERS * [1e9, 1e-9, 1]).assign(twin=X["age"]), Y)
    assert_allclose(term_tests(model), [*plain.to_numpy(), [0, 0, np.nan]])
    with pytest.raises(ValueError, match="without a penalty"):
        term_tests(CoxPH(alpha=0.1).fit(X, Y))
    with pytest.raises(TypeError, match="needs a regression"):
        term_tests(KaplanMeier().fit(X, Y))


def test_likelihood_ratio_tests_are_r_s():
    small = CoxPH(formula="horTh + tgrade + age + log(pnodes)").fit(X[::-1], Y[::-1])
    found = likelihood_ratio_test(small, CoxPH(formula=FORMULA).fit(X, Y))
    assert_allclose([found.statistic, found.df, found.pvalue], R["nested_cox"], rtol=1e-6)
    small = ParametricSurvival(distribution="exponential").fit(X[["horTh"]], Y)
    found = likelihood_ratio_test(small, WeibullAFT().fit(X[["horTh", "tgrade"]], Y))
    assert_allclose([found.statistic, found.df, found.pvalue], R["nested_weibull"], rtol=1e-6)


@pytest.mark.parametrize(
    ("fit_small", "message"),
    [
        (lambda: CoxPH().fit(NUMBERS[1:], Y[1:]), "different rows"),
        (lambda: CoxPH().fit(NUMBERS, Y, 1 + WARD % 2), "different rows or weights"),
        (lambda: CoxPH().fit(NUMBERS, Y, cluster=WARD), "robust variance"),
        (lambda: CoxPH(alpha=0.1).fit(NUMBERS, Y), "without a penalty"),
        (lambda: CoxPH(formula=FORMULA).fit(X, Y), "more parameters"),
        (lambda: CoxPH(formula="log(pnodes) + log(progrec + 1)").fit(X, Y), "fits worse"),
        (lambda: CoxPH(ties="breslow").fit(NUMBERS, Y), "ties"),
        (lambda: CoxPH(formula="age", strata="tgrade").fit(X, Y), "strata"),
        (lambda: WeibullAFT().fit(X[["age"]], Y), "no special case"),
    ],
)
def test_likelihoods_that_cannot_be_compared_are_refused(fit_small, message):
    with pytest.raises(ValueError, match=message):
        likelihood_ratio_test(fit_small(), CoxPH().fit(X, Y))


def test_a_lognormal_is_not_within_a_weibull():
    small = ParametricSurvival(distribution="lognormal").fit(NUMBERS, Y)
    with pytest.raises(ValueError, match="no special case"):
        likelihood_ratio_test(small, WeibullAFT().fit(X, Y))


@pytest.mark.parametrize("model", [CoxPH(), WeibullAFT(), CoxPH(alpha=0.1)])
def test_a_contrast_of_one_unit_is_the_summary(model):
    expected = model.fit(NUMBERS, Y).summary(0.9).loc["pnodes"].drop("z")
    found = contrast(model, NUMBERS[5:7] + np.array([0, 1, 0]), NUMBERS[5:7], level=0.9)
    assert found.index.tolist() == [5, 6]
    assert_allclose(found.rename(columns={"estimate": "coef"})[expected.index], [expected] * 2)


def test_a_contrast_with_one_row_a_pipeline_an_offset_and_a_lasso():
    model = CoxPH().fit(NUMBERS, Y)
    expected = contrast(model, NUMBERS[:3], NUMBERS.iloc[[0, 0, 0]].reset_index(drop=True))
    assert expected.iloc[0, :4].tolist() == [0, 0, 0, 0]
    frame = pl.DataFrame(NUMBERS.to_dict("list"))
    piped = make_pipeline(StandardScaler(), CoxPH()).fit(frame, Y)
    assert_allclose(contrast(piped, frame[:3], frame[:1]), expected)

    shifted = NUMBERS / 100
    found = contrast(CoxPH(offset="age").fit(shifted, Y), shifted[:1].assign(age=1), shifted[:1])
    assert_allclose(found[["estimate", "se"]], [[1 - shifted["age"][0], 0]])
    lasso = CoxPH(alpha=0.01, l1_ratio=1).fit(NUMBERS, Y)
    found = contrast(lasso, NUMBERS[1:2], NUMBERS[:1])
    assert_allclose(found[["estimate", "se"]], [[*np.diff(lasso.predict(NUMBERS[:2])), np.nan]])


def test_contrasts_without_one_ratio_are_refused():
    model = CoxPH(strata="horTh").fit(X, Y)
    with pytest.raises(ValueError, match="changes with time"):
        contrast(model, X.assign(horTh="yes"), X.assign(horTh="no"))
    with pytest.raises(ValueError, match="X_a has 2 rows but X_b has 3"):
        contrast(model, X[:2], X[:3])
    with pytest.raises(ValueError, match="different orders"):
        contrast(model, X, X[::-1])


def test_a_column_that_only_the_small_model_has():
    small = CoxPH(formula="age").fit(X, Y)
    with pytest.raises(ValueError, match="does not use 'age'"):
        likelihood_ratio_test(small, CoxPH(formula="pnodes + tgrade").fit(X, Y))
    with pytest.warns(UserWarning, match="does not use 'age'"):
        assert likelihood_ratio_test(small, CoxPH().fit(NUMBERS.add_suffix("_2"), Y)).df == 2
