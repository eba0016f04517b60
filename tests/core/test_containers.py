"""The same data must give the same answer from any container."""

import tracemalloc

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from sksurv_lite import CoxPH, KaplanMeier, SurvivalTree, make_target
from sksurv_lite._data.columns import as_numbers
from sksurv_lite._data.features import learn_complete_features, learn_features
from sksurv_lite._data.table import Table
from sksurv_lite.metrics import concordance_index
from sksurv_lite.stats import logrank_test, split_at_times
from tests.models import customers, each, fit, predictions

X, Y = customers()
NUMBERS = X[["usage", "calls"]].to_numpy()
MODELS = [KaplanMeier(by="plan"), CoxPH(strata="plan"), SurvivalTree(random_state=0)]


def hide(values, where=3):
    masked = np.ma.array(values, copy=True)
    masked[where] = np.ma.masked
    return masked


def test_masked_features_are_missing():
    hidden, blank = hide(NUMBERS, np.s_[:40, 0]), NUMBERS.copy()
    hidden.data[:40, 0], blank[:40, 0] = -999, np.nan
    assert_array_equal(
        predictions(fit(MODELS[2], hidden, Y), hidden), predictions(fit(MODELS[2], blank, Y), blank)
    )
    assert_array_equal(CoxPH().fit(np.ma.array(NUMBERS), Y).coef_, CoxPH().fit(NUMBERS, Y).coef_)
    for values in (NUMBERS, NUMBERS.astype(int), X[["plan"]].to_numpy(str)):
        with pytest.raises(ValueError, match=r"'x0' of X is missing.*position 3"):
            CoxPH().fit(hide(values), Y)


@pytest.mark.parametrize(
    "call",
    [
        lambda model: model.fit(X, hide(Y)),
        lambda model: model.fit(X, Y, hide(np.ones(len(Y), int))),
        lambda model: model.predict_survival_function(X, hide(np.arange(5.0))),
        lambda model: model.predict_survival_function(X, 1, given=hide(np.ones(len(Y)))),
        lambda model: concordance_index(Y, hide(model.predict(X))),
        lambda _: logrank_test(Y, hide(X["plan"].to_numpy(str))),
        lambda _: make_target(time=hide(Y["time"]), event=Y["event"]),
        lambda _: make_target(time=Y["time"], event=hide(Y["event"])),
    ],
)
def test_other_masked_arguments_are_missing(call):
    with pytest.raises(ValueError, match=r"missing.*position 3"):
        call(CoxPH().fit(X, Y))


@pytest.mark.parametrize(
    "shorten",
    [
        np.float32,
        np.float16,
        lambda times: pd.Series(times, dtype="Float32"),
        lambda times: pl.Series(times, dtype=pl.Float32),
        lambda times: pa.array(times, pa.float32()),
    ],
)
def test_short_floats_tie_with_the_decimals_that_they_print_as(shorten):
    times, row = [0.1, 0.2, 0.3, 0.7], np.zeros((1, 1))
    for fitted, asked in [(shorten(times), times), (times, shorten(times))]:
        model = KaplanMeier().fit(None, make_target(time=fitted, event=[1, 1, 1, 0]))
        assert_allclose(model.predict_survival_function(row, asked), [[0.75, 0.5, 0.25, 0.25]])
    assert_allclose(model.predict_survival_function(row, 0.4, given=shorten([0.3])), 1)


def test_any_float32_is_read_as_it_prints():
    values = np.exp(np.random.default_rng(0).uniform(-12, 12, 5000)).astype(np.float32)
    values = np.r_[values, -values[:9], np.float32([0, np.inf, np.nan, 0.00098, 1e3])]
    assert_array_equal(as_numbers(values, "time"), values.astype(str).astype(float))


@each(MODELS)
def test_arrow_tables(model):
    table, expected = pa.table(X), predictions(fit(model, X, Y), X)
    fitted = fit(model, table, pa.table(pd.DataFrame(Y)))
    assert fitted.feature_names_in_.tolist() == list(X)
    assert_allclose(predictions(fitted, table), expected)
    assert (
        split_at_times(table, Y, 5)[0]
        .to_pandas()
        .equals(split_at_times(X, Y, 5)[0].reset_index(drop=True))
    )


@pytest.mark.parametrize(
    "convert",
    [
        pa.table,
        lambda frame: pa.concat_tables([pa.table(frame[:70]), pa.table(frame[70:])]),
        lambda frame: pa.table(frame).to_pandas(types_mapper=pd.ArrowDtype),
    ],
)
def test_arrow_dictionaries_keep_their_order(convert):
    frame = X.assign(plan=pd.Categorical(X["plan"], ["pro", "basic", "plus"]))
    assert CoxPH().fit(convert(frame), Y).coef_names_[2:4].tolist() == ["plan[basic]", "plan[plus]"]


@pytest.mark.parametrize("dtype", [pl.String, pl.Categorical, pl.Null])
@pytest.mark.parametrize("column", ["plan", "usage"])
def test_one_polars_row_with_a_null(dtype, column):
    row = pl.from_pandas(X[:1]).with_columns(pl.lit(None, dtype).alias(column))
    tree = fit(MODELS[2], X, Y)
    assert tree.predict(row) == tree.predict(X[:1].assign(**{column: np.nan}))
    with pytest.raises(ValueError, match=f"'{column}' of X is missing"):
        CoxPH().fit(X, Y).predict(row)


def test_a_lazy_frame_is_refused():
    with pytest.raises(TypeError, match=r"X is a lazy LazyFrame.*collect"):
        CoxPH().fit(pl.from_pandas(X).lazy(), Y)
    with pytest.raises(TypeError, match="y is a lazy"):
        CoxPH().fit(X, pl.from_numpy(Y).lazy())


@pytest.mark.parametrize("library", [pl.from_pandas, pa.table])
def test_numbers_as_text_are_refused_unless_declared_as_labels(library):
    ages = pd.Series(["", *(str(20 + row % 3) for row in range(1, len(X)))])
    with pytest.raises(ValueError, match="'age' of X is text that holds numbers, except ''"):
        fit(MODELS[2], library(X.assign(age=ages)), Y)
    assert fit(MODELS[2], library(X.assign(age=ages.astype("category"))), Y).n_features_in_ == 5


@each(MODELS)
@pytest.mark.parametrize("twin", ["cafe\u0301", "\uff43\uff41\uff46\xe9", "\ufeffcaf\xe9"])
def test_levels_that_only_look_alike_warn(model, twin):
    with pytest.warns(UserWarning, match="Unicode form"):
        fit(model, X.assign(plan=["caf\xe9", twin] * 75), Y)


def test_groups_of_dates_are_dates():
    cohort = np.array(["2024-01-01", "2024-02-01"] * 75, "M8[ns]")
    model = KaplanMeier(by="cohort").fit(pd.DataFrame({"cohort": cohort}), Y)
    assert model.summary([5])["cohort"].astype(str).tolist() == ["2024-01-01", "2024-02-01"]
    assert "2024-02-01" in str(logrank_test(Y, cohort))
    for unit in ("ns", "s"):
        rows = pd.DataFrame({"cohort": cohort[:2].astype(f"M8[{unit}]")})
        survival = model.predict_survival_function(rows, 5)[:, 0]
        assert_allclose(survival, model.summary([5])["survival"])


def test_a_table_too_large_to_copy_is_refused_before_it_is_read():
    for dtype, used in [(np.int8, None), (float, np.arange(3_000_000) > 0)]:
        huge = np.broadcast_to(np.ones(1, dtype), (3_000_000, 200))
        with pytest.raises(ValueError, match=r"3,000,000 x 200 values.*above the limit"):
            learn_complete_features(Table(huge), used)


@pytest.mark.parametrize("container", [np.ascontiguousarray, np.asfortranarray, pd.DataFrame])
def test_features_are_copied_at_most_once(container):
    values = np.ones((20_000, 50))
    table, used = Table(container(values)), np.arange(len(values)) > 0
    for read in (
        lambda: learn_features(table, skip=[3]),
        lambda: learn_complete_features(table, used),
    ):
        tracemalloc.start()
        read()
        peak = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
        assert peak < 1.2 * values.nbytes


def test_an_index_that_repeats_some_labels_is_no_reordering():
    times = pd.Series([1, 2, 3])
    assert len(make_target(time=times, event=pd.Series([1, 0, 1], index=[0, 0, 0]))) == 3


@pytest.mark.parametrize("library", [pl.DataFrame, pa.table])
def test_numbers_of_other_libraries_are_exact(library):
    floats = {"a": [0.1, None, 3.0], "b": [4.0, 5.0, 6.0], "c": [7.0, 8.0, np.nan]}
    matrix = learn_features(Table(library(floats)), skip=[1])[1]
    assert_array_equal(matrix, [[0.1, 7], [np.nan, 8], [3, np.nan]], strict=True)
    others = {"count": 2**62 + np.arange(3), "flag": [True, None, False], "gaps": [1, 2, None]}
    matrix = learn_features(Table(library(others)))[1]
    assert_array_equal(matrix, [[0, 1, 1], [1, np.nan, 2], [2, 0, np.nan]], strict=True)
