"""Awkward but ordinary data, on every estimator that it applies to."""

import warnings

import numpy as np
import pandas as pd
import polars as pl
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from sklearn.base import clone
from sklearn.exceptions import ConvergenceWarning

from sksurv_lite import CoxPH, KaplanMeier, make_target
from tests.models import (
    ALL,
    CURVES,
    FORESTS,
    OTHER_CURVES,
    PARAMETRIC,
    PENALISED,
    REGRESSIONS,
    SMOOTH,
    UNPENALISED,
    WITH_FEATURES,
    customers,
    each,
    fit,
    predictions,
)

X, Y = customers()
LOG_TIME = PARAMETRIC[:4] + SMOOTH


def with_value(column, row, value):
    table = X.astype({column: float if isinstance(value, float) else object})
    table.loc[row, column] = value
    return table


def assert_usable(model, X):
    result = predictions(model, X)
    assert np.isfinite(result).all()
    assert ((result[:, 1:] >= 0) & (result[:, 1:] <= 1)).all()
    assert np.isfinite(model.predict_mean_time(X)).all()


@each(WITH_FEATURES)
@pytest.mark.parametrize("sentinel", [9999.0, -9999.0])
@pytest.mark.parametrize("entry", [False, True])
def test_a_sentinel_in_one_row(model, sentinel, entry):
    _, y = customers(entry=entry)
    first_event = np.flatnonzero(y["event"])[y["time"][y["event"]].argmin()]
    for row in (first_event, y["time"].argmax(), 5):
        table = with_value("usage", row, sentinel)
        assert_usable(fit(model, table, y), table)
    clean, others = fit(model, X, y), np.arange(len(y)) != 5
    assert_usable(clean, table)
    assert_array_equal(predictions(clean, table)[others], predictions(clean, X)[others])


# With 15 events, or three times, the generalised gamma says that its shape has no best value.
@pytest.mark.filterwarnings("ignore:.*No generalised gamma fits best")
@each(ALL)
def test_heavy_censoring_none_and_heavy_ties(model):
    X, y = customers(1500)
    rare = np.arange(len(y)) % 100 == 0
    for time, event in [(y["time"], rare), (y["time"], True), (y["time"] // 10 + 1, y["event"])]:
        target = make_target(time=time, event=np.broadcast_to(event, len(y)))
        assert_usable(fit(model, X, target), X)


@each([model for model in ALL if model not in [*LOG_TIME, PENALISED[2]]])
def test_events_at_time_zero(model):
    fitted = fit(model, X, make_target(time=Y["time"] - 1, event=Y["event"]))
    assert 0.8 < fitted.predict_survival_function(X, 0).mean() < 0.97


@each(LOG_TIME)
def test_log_time_models_at_time_zero(model):
    y = Y.copy()
    y[:3] = (False, 0)
    assert_allclose(fit(model, X, y).summary(), fit(model, X[3:], y[3:]).summary())
    y[1] = (True, 0)
    with pytest.raises(ValueError, match=r"event is at time 0 in 1 row\(s\), at position 1"):
        fit(model, X, y)


@each(UNPENALISED)
@pytest.mark.parametrize(
    "extra",
    [7.3, "one level", X["usage"], 2 * X["usage"] - X["calls"] + 1, X["plan"] == "basic"],
    ids=["constant", "one level", "duplicate", "collinear", "last dummy"],
)
def test_a_redundant_column_gets_zero(model, extra):
    table = X.assign(extra=extra)
    with pytest.warns(UserWarning, match=r"terms 'extra[^,]*' are constant, or collinear"):
        fitted = fit(model, table, Y)
    plain, summary = fit(model, X, Y), fitted.summary()
    assert fitted.coef_[-1] == 0
    assert np.isnan(summary.loc[fitted.coef_names_[-1], "se"])
    assert_allclose(summary.drop(fitted.coef_names_[-1]), plain.summary(), rtol=1e-7)
    assert_allclose(predictions(fitted, table), predictions(plain, X), atol=1e-9)
    assert fitted.aic_ == pytest.approx(plain.aic_)


@each(PENALISED)
def test_a_constant_column_under_a_penalty(model):
    with pytest.warns(UserWarning, match="'extra' are constant"):
        assert fit(model, X.assign(extra=1.0), Y).coef_[-1] == 0


def test_a_column_that_is_constant_within_strata():
    with pytest.warns(UserWarning, match="'price' are constant"):
        fitted = CoxPH(strata="plan").fit(X.assign(price=X["plan"].str.len() * 1.1), Y)
    assert fitted.coef_[-1] == 0


@each(UNPENALISED)
@pytest.mark.parametrize("level", ["a first level", "z last level"])
def test_a_level_with_no_events(model, level):
    table = X.assign(plan=X["plan"].where(Y["event"] | (X["calls"] > 1), level))
    with pytest.warns(ConvergenceWarning, match=r"'plan\[.*Set alpha") as caught:
        fitted = fit(model, table, Y)
    assert "usage" not in str(caught[0].message)
    assert_usable(fitted, table)
    assert_usable(fit(clone(model).set_params(alpha=0.01), table, Y), table)


@pytest.mark.parametrize("n_rows", [12, 2000])
def test_a_column_that_orders_the_events_perfectly(n_rows):
    time = np.random.default_rng(0).exponential(10, n_rows)
    table, y = pd.DataFrame({"leak": time}), make_target(time=time, event=np.ones(n_rows))
    with pytest.warns(ConvergenceWarning, match="'leak'.*Set alpha"):
        fitted = CoxPH().fit(table, y)
    assert_usable(fitted, table)
    assert fitted.score(table, y) == 1


@each(ALL)
def test_an_unseen_level_warns_once_and_predicts(model):
    fitted, table = fit(model, X, Y), with_value("plan", 0, "gold")
    with pytest.warns(UserWarning, match="'plan'.*'gold'") as caught:
        survival = fitted.predict_survival_function(table, [5])
    assert len(caught) == 1
    assert caught[0].filename == __file__
    known = fitted.predict_survival_function(
        pd.concat([X[:1]] * 3).assign(plan=X["plan"].unique()), 5
    )
    assert known.min() - 1e-12 <= survival[0, 0] <= known.max() + 1e-12
    assert_array_equal(survival[1:], fitted.predict_survival_function(X, [5])[1:])


@each(UNPENALISED + PENALISED)
@pytest.mark.filterwarnings("ignore:Column 'plan' has levels unseen")
def test_an_unseen_level_counts_as_the_training_average(model):
    fitted, row = fit(model, X, Y), X[:1]
    average = fitted.predict(pd.concat([row] * len(X)).assign(plan=X["plan"].to_numpy())).mean()
    assert fitted.predict(row.assign(plan="gold"))[0] == pytest.approx(average)


@each([CoxPH(alpha=0.1), CoxPH(strata="plan"), *CURVES, *FORESTS])
@pytest.mark.parametrize("spelling", ["Basic plan ", "basic\N{NO-BREAK SPACE}plan", "basic\tplan"])
def test_levels_that_differ_only_in_spelling_warn(model, spelling):
    plans = [spelling, *X["plan"].iloc[1:] + " plan"]
    with pytest.warns(UserWarning, match="'plan'.*differ only in case or spacing"):
        fit(model, X.assign(plan=plans), Y)


@each(WITH_FEATURES)
@pytest.mark.parametrize(
    ("table", "message"),
    [
        (with_value("usage", 4, np.inf), "'usage' of X is infinite in 1 row.*position 4"),
        (X.assign(joined=pd.date_range("2024", periods=len(X))), "'joined' of X holds datetimes"),
        (X.assign(joined=pd.date_range("2024", periods=len(X)).date), "'joined' of X holds date"),
        (pl.from_pandas(X.assign(joined=pd.Timestamp("2024"))), "'joined' of X holds datetimes"),
        (
            X.assign(total=["12.5", " ", "1,300.25"] * 50),
            "'total' .* numbers, except ' '.*to_numeric",
        ),
        (X.assign(key=[f"c-{i}" for i in range(len(X))]), "'key' .* identifier. Drop it"),
        (X[:-1], "X has 149 rows but y has 150"),
    ],
    ids=["inf", "datetime", "date", "polars date", "numbers as text", "identifier", "length"],
)
def test_bad_features_are_refused_and_change_nothing(model, table, message):
    fitted = fit(model, X, Y)
    before = predictions(fitted, X)
    with pytest.raises(ValueError, match=message):
        fitted.fit(table, Y)
    assert_array_equal(predictions(fitted, X), before)


@each(REGRESSIONS)
@pytest.mark.parametrize(
    ("column", "value"), [("usage", np.nan), ("plan", None), ("autopay", pd.NA)]
)
def test_missing_values_in_a_regression(model, column, value):
    table, message = with_value(column, 9, value), f"'{column}' of X is missing.*position 9"
    with pytest.raises(ValueError, match=message):
        fit(model, table, Y)
    with pytest.raises(ValueError, match=message):
        fit(model, X, Y).predict(table)


@each(WITH_FEATURES)
def test_bad_features_at_predict(model):
    fitted = fit(model, X, Y)
    for table, message in [
        (X.drop(columns="calls"), "missing:\n- calls"),
        (X.rename(columns={"calls": "visits"}), "unseen at fit time:\n- visits"),
        (X[X.columns[::-1]], "same order"),
        (with_value("usage", 0, -np.inf), "'usage' of X is infinite"),
        (with_value("usage", 0, "high"), "'usage' of X, numeric in training, must hold numbers"),
    ]:
        with pytest.raises(ValueError, match=message):
            fitted.predict(table)


@each(ALL)
def test_bad_targets_and_weights(model):
    negative = Y.copy()
    negative["time"][2] = -1
    for y, weights, message in [
        (Y["time"], None, "make_target"),
        (np.column_stack([Y["time"], Y["event"]]), None, "make_target"),
        (negative, None, "time is negative.*position 2"),
        (Y, -np.ones(len(Y)), "sample_weight is negative"),
        (Y, np.ones(3), "sample_weight has 3 rows"),
        (Y, np.zeros(len(Y)), "zero in every row"),
    ]:
        with pytest.raises(ValueError, match=message):
            fit(model, X, y, weights)


@each(ALL)
def test_no_events(model):
    y = make_target(time=Y["time"], event=np.zeros(len(Y)))
    if model in OTHER_CURVES:
        assert (fit(model, X, y).predict_survival_function(X, [0, 10]) == 1).all()
    elif model in CURVES:
        fitted = fit(model, X, y)
        assert (fitted.predict_survival_function(X, [0, 10]) == 1).all()
        assert (fitted.summary()["lower"] == 1).all()
    else:
        with pytest.raises(ValueError, match="no events"):
            fit(model, X, y)


@each(UNPENALISED)
def test_more_terms_than_rows(model):
    wide = np.random.default_rng(0).normal(size=(20, 30))
    with pytest.raises(ValueError, match=r"more terms \(30\) than rows \(20.*Set alpha"):
        fit(model, wide, Y[:20])


@each(PARAMETRIC[1:])
def test_a_scale_that_cannot_be_estimated(model):
    exact = np.exp(X["usage"]) if model in LOG_TIME else X["usage"] + 10
    for time in (np.full(len(Y), 5.0), exact):
        with pytest.raises(ValueError, match=r"scale .* cannot be estimated"):
            fit(model, X, make_target(time=time, event=np.ones(len(Y))))


@each([KaplanMeier(), CoxPH(), PARAMETRIC[0], FORESTS[0]])
def test_a_result_too_large_for_memory(model):
    rng = np.random.default_rng(0)
    y = make_target(time=rng.exponential(size=3000), event=np.ones(3000))
    fitted = fit(model, rng.normal(size=(3000, 1)), y)
    with pytest.raises(ValueError, match=r"200,000 x 3,000 values.*`times`"):
        fitted.predict_survival_function(np.zeros((200_000, 1)))


@each([CoxPH(), FORESTS[0]])
def test_sparse_input_too_large_to_make_dense(model):
    with pytest.raises(ValueError, match=r"Sparse X.*above the limit"):
        fit(model, sparse.csr_array((len(Y), 10_000_000)), Y)


@each([model for model in ALL if not hasattr(model, "cure_by")])  # which warns of short follow-up
def test_test_folds_with_shorter_or_longer_follow_up(model):
    short = make_target(time=np.minimum(Y["time"], 8), event=Y["event"] & (Y["time"] <= 8))
    with warnings.catch_warnings(action="error"):
        assert fit(model, X, short).score(X, Y) > 0.5
        assert fit(model, X, Y).score(X, short) > 0.5


@pytest.mark.parametrize(
    ("model", "message"),
    [
        (CoxPH(ties="exact"), "ties must be one of 'efron', 'breslow'"),
        (CoxPH(alpha=-1), "alpha must be a number in"),
        (CoxPH(l1_ratio="lasso"), "l1_ratio must be a number in"),
        (CoxPH(strata="region"), "strata names 'region'"),
        (CoxPH(robust="yes"), "robust must be one of"),
        (KaplanMeier(by=9), "by names 9"),
        (KaplanMeier(conf_type="logit"), "conf_type must be one of"),
        (clone(PARAMETRIC[4]).set_params(distribution="gamma"), "distribution must be one of"),
    ],
)
def test_bad_parameters(model, message):
    with pytest.raises(ValueError, match=message):
        fit(model, X, Y)
