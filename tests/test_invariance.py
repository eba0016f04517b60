"""Changes to the input that must not change the answer."""

import copy

import numpy as np
import pandas as pd
import polars as pl
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from sklearn.base import clone

from sksurv_lite import CoxPH, make_target
from sksurv_lite.stats import split_at_times
from tests.models import (
    ALL,
    CURVES,
    FLEXIBLE,
    FORESTS,
    PARAMETRIC,
    PENALISED,
    REGRESSIONS,
    UNPENALISED,
    WITH_FEATURES,
    customers,
    each,
    fit,
    predictions,
)

X, Y = customers()
NUMERIC_ONLY = [model for model in WITH_FEATURES if getattr(model, "strata", None) is None]


def assert_same_fit(model, first, second, rtol=1e-6):
    """Fit to two versions of the data, and predict for the X of each."""
    one, other = (predictions(fit(model, *data), data[0]) for data in (first, second))
    assert_allclose(other, one, rtol=rtol, atol=1e-7)


@each(CURVES + REGRESSIONS)
@pytest.mark.parametrize("entry", [False, True])
def test_shuffled_rows_and_any_index(model, entry):
    X, y = customers(entry=entry)
    order = np.random.default_rng(0).permutation(len(y))
    shuffled = X.iloc[order].set_axis(["same"] * len(y))
    expected = predictions(fit(model, X, y), X)
    assert_allclose(predictions(fit(model, shuffled, y[order]), X), expected, atol=1e-7)


@each(WITH_FEATURES)
@pytest.mark.parametrize(
    "calls",
    [
        X["calls"] * 1e9,
        X["calls"] * 1e-9,
        X["calls"] + 2020,
        X["calls"] * 86400 + 1_700_000_000,
        X["calls"] + 10**15,
        X["calls"] + 1_700_000_000_000_000_000,
        X["calls"].astype("float32"),
        X["calls"].astype("Int64"),
        X["calls"].astype(object),
    ],
    ids=["1e9", "1e-9", "years", "unix", "1e15", "past 2**53", "float32", "nullable", "object"],
)
def test_units_origin_and_dtype_of_a_feature(model, calls):
    assert_same_fit(model, (X, Y), (X.assign(calls=calls), Y))


@each(ALL)
@pytest.mark.parametrize(
    "table",
    [
        X.convert_dtypes(),
        X.convert_dtypes(dtype_backend="pyarrow"),
        X.astype({"plan": object}),
        X.astype({"plan": pd.CategoricalDtype(["basic", "never sold", "plus", "pro"])}),
        pl.from_pandas(X),
        pl.from_pandas(X).cast({"plan": pl.Categorical}),
        pl.from_pandas(X).cast({"plan": pl.Enum(["basic", "plus", "pro"])}),
    ],
    ids=["nullable", "arrow", "object", "category", "polars", "polars categorical", "polars enum"],
)
def test_kinds_of_table(model, table):
    assert_same_fit(model, (X, Y), (table, Y), rtol=1e-12)
    assert_array_equal(fit(model, X, Y).predict(table), fit(model, X, Y).predict(X))


@each(NUMERIC_ONLY)
def test_kinds_of_array(model):
    dense = np.ascontiguousarray(X.drop(columns="plan"), float)
    frozen = dense.copy()
    frozen.flags.writeable = False
    strided = np.repeat(dense, 2, axis=1)[:, ::2]
    for array in (
        frozen,
        strided,
        np.asfortranarray(dense),
        sparse.csr_array(dense),
        dense.tolist(),
    ):
        assert_same_fit(model, (dense, Y), (array, Y), rtol=1e-9)
    assert_same_fit(model, (X, Y), (X.to_numpy(), Y), rtol=1e-9)


@each(ALL)
def test_kinds_of_target(model):
    theirs = np.array(Y.tolist(), [("Status", bool), ("Days", np.int32)])
    for y in (theirs, theirs[["Days", "Status"]], pd.DataFrame(Y), pl.DataFrame(Y)):
        assert_same_fit(model, (X, Y), (X, y), rtol=0)


@each(REGRESSIONS)
def test_order_of_levels(model):
    reordered = X.astype({"plan": pd.CategoricalDtype(["pro", "basic", "plus"])})
    assert_same_fit(model, (X, Y), (reordered, Y))


@each([m for m in ALL if getattr(m, "alpha", 0) == 0 or isinstance(m, CoxPH)])
def test_times_in_seconds(model):
    month = 30 * 86400
    y = make_target(time=Y["time"] * month, event=Y["event"])
    in_months = fit(model, X, Y).predict_survival_function(X, [3, 8])
    if "period" in model.get_params():
        model = clone(model).set_params(period=month)
    in_seconds = fit(model, X, y).predict_survival_function(X, [3 * month, 8 * month])
    assert_allclose(in_seconds, in_months, atol=1e-8)


@each(ALL)
@pytest.mark.parametrize("scale", [1e-9, 0.37, 1e9])
def test_scale_of_weights(model, scale):
    weights = np.random.default_rng(1).uniform(0.5, 2, len(Y))
    assert_same_fit(model, (X, Y, weights), (X, Y, weights * scale))


@each(CURVES + UNPENALISED + FLEXIBLE[:2] + FLEXIBLE[3:])
def test_scale_of_fractional_weights_leaves_standard_errors(model):
    weights = np.random.default_rng(1).uniform(0.5, 2, len(Y))
    one, other = (fit(model, X, Y, weights * scale).summary() for scale in (1, 1e-6))
    assert one.attrs["variance"] == "robust"
    assert "robust" in str(one)
    assert_allclose(other["se"], one["se"], rtol=1e-6)


@each(ALL)
def test_zero_weights_equal_deleting_rows(model):
    keep = np.random.default_rng(2).random(len(Y)) < 0.8
    keep[Y["time"] == Y["time"].max()] = False
    junk = X.assign(
        plan=X["plan"].where(keep, "a deleted level"), usage=X["usage"].where(keep, np.inf)
    )
    weighted, deleted = fit(model, junk, Y, keep.astype(float)), fit(model, X[keep], Y[keep])
    assert_array_equal(weighted.event_times_, deleted.event_times_)
    assert_allclose(predictions(weighted, X), predictions(deleted, X), atol=1e-9)
    assert_allclose(weighted.predict_mean_time(X), deleted.predict_mean_time(X))


@each(
    [
        *CURVES,
        CoxPH(ties="breslow"),
        CoxPH(ties="breslow", alpha=0.1),
        *PARAMETRIC,
        PENALISED[2],
        *FLEXIBLE[:2],
        FLEXIBLE[3],
    ]
)
@pytest.mark.parametrize("entry", [False, True])
def test_integer_weights_equal_repeated_rows(model, entry):
    X, y = customers(entry=entry)
    counts = np.random.default_rng(3).integers(1, 4, len(y))
    rows = np.arange(len(y)).repeat(counts)
    weighted, repeated = fit(model, X, y, counts), fit(model, X.iloc[rows], y[rows])
    assert_allclose(predictions(weighted, X), predictions(repeated, X), atol=1e-7)
    assert_allclose(weighted.summary()["se"], repeated.summary()["se"], rtol=1e-6)


@each([*CURVES, *UNPENALISED, CoxPH(strata="plan"), *FLEXIBLE[:2]])
@pytest.mark.parametrize("entry", [False, True])
def test_splitting_rows_in_time(model, entry):
    X, y = customers(entry=entry)
    whole, split = fit(model, X, y), fit(model, *split_at_times(X, y, [4, 7.5, 100]))
    times = whole.event_times_[:10]
    assert_allclose(
        split.predict_survival_function(X, times),
        whole.predict_survival_function(X, times),
        atol=1e-8,
    )
    where = {"times": times} if model in CURVES else {}
    assert_allclose(split.summary(**where)["se"], whole.summary(**where)["se"], rtol=1e-6)


@each(ALL)
def test_one_row_equals_its_place_in_a_batch(model):
    fitted = fit(model, X, Y)
    given = np.arange(len(Y)) % 5

    def answers(rows):
        options = {"given": given[rows], "tail": "exponential"}
        return np.column_stack(
            [
                predictions(fitted, X[rows]),
                fitted.predict_event_probability(X[rows], [3, 40], **options),
                fitted.predict_time(X[rows], **options),
                fitted.predict_mean_time(X[rows], 12, **options),
            ]
        )

    batch = answers(slice(None))
    for row in (0, 7, 149):
        assert_allclose(answers(slice(row, row + 1))[0], batch[row], rtol=1e-11)


@each(ALL)
def test_inputs_are_not_modified(model):
    for table in [X] + [X.drop(columns="plan").to_numpy(float)] * (model in NUMERIC_ONLY):
        inputs = table, Y, np.linspace(0, 2, len(Y)), np.array([9.0, 1.0])
        table, y, weights, times = copy.deepcopy(inputs)
        fitted = fit(model, table, y, weights)
        fitted.predict_survival_function(table, times, given=weights, tail="flat")
        fitted.score(table, y, weights)
        for after, before in zip((table, y, weights, times), inputs, strict=True):
            assert_array_equal(after, before)


@each(CURVES + FORESTS + UNPENALISED[:2])
def test_times_equal_but_for_round_off_are_ties(model):
    jitter = 1 + np.random.default_rng(4).choice([0, 2e-16, 4e-16], len(Y))
    assert_same_fit(model, (X, Y), (X, make_target(time=Y["time"] * jitter, event=Y["event"])))
