"""Formulas and offsets, on every regression."""

import json
import pickle
from pathlib import Path

import formulaic
import numpy as np
import polars as pl
import pytest
from numpy.testing import assert_allclose
from sklearn.base import clone

from sksurv_lite import CoxPH, WeibullAFT
from sksurv_lite.datasets import load_gbsg2
from tests.models import REGRESSIONS, customers, each, fit, predictions

R = json.loads((Path(__file__).parent / "reference/formulas.json").read_text())
TRIAL, RELAPSE = load_gbsg2()
TRIAL = TRIAL.assign(shift=TRIAL["tsize"] / 100)
NEW = TRIAL[:3].assign(age=[15, 50, 95])
X, Y = customers()
WITH_FORMULA = [m for m in REGRESSIONS if "formula" in m.get_params()]


def with_formula(model, formula, **others):
    return clone(model).set_params(formula=formula, **others)


@pytest.mark.parametrize(
    ("case", "model"),
    [
        ("interaction", CoxPH(formula="horTh * menostat + log(pnodes)")),
        ("reference", CoxPH(formula="C(tgrade, contr.treatment('III')) + I(age**2)")),
        ("offset", CoxPH(formula="horTh + age", offset="shift")),
        ("weibull_offset", WeibullAFT(formula="horTh * age", offset="shift")),
    ],
)
def test_against_r(case, model):
    table = model.fit(TRIAL, RELAPSE).summary()
    assert_allclose(table["coef"][: len(R[case]["coef"])], R[case]["coef"], rtol=1e-6)
    assert_allclose(table["se"], R[case]["se"], rtol=1e-6)
    assert model.log_likelihood_ == pytest.approx(R[case]["loglik"], rel=1e-9)


def test_predictions_use_the_offset():
    cox = CoxPH(offset="shift").fit(TRIAL[["horTh", "shift", "age"]], RELAPSE)
    survival = cox.predict_survival_function(NEW[["horTh", "shift", "age"]], 1000)
    assert_allclose(survival[:, 0], R["offset"]["survival"], rtol=1e-6)
    weibull = WeibullAFT(formula="horTh * age", offset="shift").fit(TRIAL, RELAPSE)
    assert_allclose(weibull.predict_time(TRIAL[:3]), R["weibull_offset"]["median"], rtol=1e-6)


def test_a_spline_is_r_s_natural_spline_inside_and_outside_its_knots():
    cox = CoxPH(formula="horTh + cr(age, df=4)").fit(TRIAL, RELAPSE)
    assert cox.log_likelihood_ == pytest.approx(R["spline"]["loglik"], rel=1e-9)
    assert_allclose(cox.predict_survival_function(NEW, 1000)[:, 0], R["spline"]["survival"], 1e-6)
    basis = formulaic.model_matrix("0 + cr(age, df=4, constraints='center')", TRIAL).to_numpy()
    by_hand = CoxPH().fit(np.column_stack([TRIAL["horTh"] == "yes", basis]), RELAPSE)
    assert_allclose(cox.coef_, by_hand.coef_, rtol=1e-8)


def test_the_robust_score_test_is_r_s():
    cox = CoxPH(formula="horTh + tgrade").fit(TRIAL, RELAPSE, cluster=np.arange(686) // 7)
    found = cox.report().tests.loc["robust_score", "chi2"]
    assert found == pytest.approx(R["clustered"]["robust_score"], rel=1e-6)


@each(WITH_FORMULA)
def test_a_formula_equals_its_columns_built_by_hand(model):
    by_hand = X[["usage", "calls"]].assign(both=X["usage"] * X["calls"])
    if getattr(model, "strata", None):
        by_hand["plan"] = X["plan"]
    if any(model.get_params().get(name) for name in ("scale_by", "cure_by", "time_varying")):
        pytest.skip("it names columns of its own")
    fitted = pickle.loads(pickle.dumps(fit(with_formula(model, "usage * calls"), X, Y)))
    expected = predictions(fit(model, by_hand, Y), by_hand)
    assert_allclose(predictions(fitted, X), expected, rtol=1e-6, atol=1e-8)


@pytest.mark.parametrize(
    "formula",
    [
        "plan * cr(usage, df=3)",
        "bs(usage, df=4) + C(calls)",
        "poly(usage, 2) + scale(calls) + autopay:plan",
        "cr(usage, knots=[-1, 1]) + cc(calls, df=3) - 1",
        ". - calls + C(calls > 2)",
    ],
)
def test_knots_and_levels_are_learnt_in_fit_and_kept_as_plain_data(formula):
    cox = CoxPH(formula=formula).fit(X, Y)
    saved = pickle.dumps(cox)
    assert b"formulaic" not in saved
    alone = [pickle.loads(saved).predict(pl.from_pandas(X[i : i + 1]))[0] for i in (0, 5, 9)]
    assert_allclose(alone, cox.predict(X)[[0, 5, 9]])
    assert np.isfinite(cox.predict(X.assign(usage=9.0))).all()


def test_terms_names_and_reference_levels():
    formula = "C(plan, contr.treatment('pro')) * autopay + C(calls) + cr(usage, df=2)"
    cox = CoxPH(formula=formula).fit(X, Y)
    groups = {name: cox.coef_names_[own].tolist() for name, own in cox._term_groups().items()}
    assert groups["plan:autopay"] == ["plan[basic]:autopay", "plan[plus]:autopay"]
    assert groups["calls"] == [f"calls[{k}]" for k in range(1, 6)]
    assert len(groups["cr(usage, df=2)"]) == 2
    assert cox.report().references == {"plan": "pro", "calls": 0}


def test_names_and_levels_are_never_run(tmp_path):
    code = f"open({str(tmp_path / 'ran')!r}, 'w')"
    table = X.rename(columns={"usage": code, "calls": "log", "autopay": "pays by card"})
    table["plan"] = table["plan"].replace({"pro": code})
    assert_allclose(CoxPH(formula=".").fit(table, Y).predict(table), CoxPH().fit(X, Y).predict(X))
    CoxPH(formula="center(`pays by card`) + log").fit(table, Y)
    assert not list(tmp_path.iterdir())


def test_columns_outside_the_formula_may_hold_anything():
    table = X.assign(id=[f"c{i}" for i in range(len(X))], gaps=np.nan)
    assert CoxPH(formula="usage").fit(table, Y).coef_names_.tolist() == ["usage"]


@pytest.mark.parametrize(("formula", "level"), [("plan", "gold"), ("C(calls)", 77)])
def test_an_unseen_level_is_the_training_average(formula, level):
    cox = CoxPH(formula=formula).fit(X, Y)
    with pytest.warns(UserWarning, match="unseen in training"):
        risk = cox.predict(X.assign(**{formula.strip("C()"): level}))
    assert_allclose(risk, 0, atol=1e-12)


@pytest.mark.parametrize(
    ("parameters", "message"),
    [
        ({"formula": "gaps"}, "'gaps' of X is missing"),
        ({"formula": "log(calls)"}, r"'log\(calls\)' is missing \(NaN\) or infinite in \d+ row"),
        ({"formula": "age"}, "'age', which is not a column"),
        ({"formula": "log(age)"}, "age"),
        ({"formula": "time ~ usage"}, "right-hand side"),
        ({"formula": "usage +* ("}, "cannot be read"),
        ({"formula": "I(calls - calls.mean())"}, "depends on the other rows"),
        ({"formula": "cr(autopay, df=4)"}, "distinct values"),
        ({"formula": "usage", "offset": "plan"}, "one numeric column"),
        ({"formula": "usage", "offset": "nothing"}, "not a column"),
    ],
)
def test_bad_formulas(parameters, message):
    with pytest.raises(ValueError, match=message):
        CoxPH(**parameters).fit(X.assign(gaps=X["usage"].mask(X.index == 3)), Y)


@each([m for m in WITH_FORMULA if getattr(m, "alpha", 1) == 0 and not hasattr(m, "cure_by")])
def test_a_fitted_effect_as_an_offset_leaves_the_rest_of_the_fit(model):
    full = fit(model, X, Y)
    fixed = X.assign(usage=X["usage"] * full.coef_[0])
    rest = fit(clone(model).set_params(offset="usage"), fixed, Y)
    assert_allclose(rest.coef_, full.coef_[1:], rtol=1e-5, atol=1e-7)
    assert_allclose(predictions(rest, fixed), predictions(full, X), rtol=1e-5, atol=1e-7)


def test_a_printed_model():
    table = X.assign(plan=X["plan"].replace({"basic": "<b>asic"}))
    cox = CoxPH().fit(table, Y)
    text, html = str(cox), cox._repr_mimebundle_()["text/html"]
    for part in (f"n = 150, events = {Y['event'].sum()}", "plan = <b>asic", "likelihood ratio"):
        assert part in text
    assert "&lt;b&gt;asic" in html
    assert "<b>asic" not in html
    assert str(CoxPH()) == repr(cox) == "CoxPH()"


@each(REGRESSIONS)
def test_every_regression_prints_its_terms(model):
    assert "usage" in str(fit(model, X, Y))
