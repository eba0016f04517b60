import pickle

import numpy as np
import pandas as pd
import polars as pl
import pytest
from matplotlib.figure import Figure
from numpy.testing import assert_allclose
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from sksurv_lite import CoxPH, WeibullAFT, make_target
from sksurv_lite.datasets import load_rossi, make_churn
from sksurv_lite.stats import (
    check_assumptions,
    confidence_band,
    cox_scores,
    ph_test,
    split_at_times,
)
from tests.reference import FEATURES, SIMULATED, R, assert_close, simulated_target

X, Y = make_churn(2000, random_state=0)


def test_the_planted_feature_is_flagged_and_the_advice_works():
    report = check_assumptions(CoxPH().fit(X, Y), X, Y, p_threshold=0.01)
    assert report.violations == ["intro_offer"]
    assert report.table.index.tolist() == [*X.columns, "GLOBAL"]
    assert report.table.loc["region", "df"] == 3
    assert "strata='intro_offer'" in report.advice["intro_offer"]
    assert "split_at_times" in str(report)

    stratified = check_assumptions(CoxPH(strata="intro_offer").fit(X, Y), X, Y, p_threshold=0.01)
    assert str(stratified).startswith("No column breaks")
    pieces, y = split_at_times(X, Y, [6])
    pieces["offer_over"] = pieces["intro_offer"] & (y["entry"] >= 6)
    model = CoxPH().fit(pieces, y)
    assert not check_assumptions(model, pieces, y, p_threshold=0.01).violations
    lower, upper = model.summary().loc["offer_over", ["lower", "upper"]]
    assert lower < np.log(1.8 / 0.15) < upper


def test_a_continuous_column_is_to_be_binned_and_names_stay_text():
    X, y = load_rossi()
    X = X.rename(columns={"age": "<b>age</b>"})
    report = check_assumptions(CoxPH().fit(X, y), X, y)
    assert report.advice["<b>age</b>"].startswith("bin it")
    assert "&lt;b&gt;age" in report._repr_html_()
    assert "<b>age" not in report._repr_html_()


@pytest.mark.parametrize("transform", ["km", "rank", "identity", "log"])
def test_row_order_does_not_matter(transform):
    model, order = CoxPH().fit(X, Y), np.random.default_rng(0).permutation(len(Y))
    shuffled = ph_test(model, X.iloc[order], Y[order], transform)
    assert_allclose(shuffled, ph_test(model, X, Y, transform), rtol=1e-8)


def test_through_a_pipeline_a_penalty_and_a_dropped_column():
    X, y = load_rossi()
    expected = ph_test(CoxPH().fit(X, y), X, y)
    assert_allclose(ph_test(make_pipeline(StandardScaler(), CoxPH()).fit(X, y), X, y), expected)
    assert_allclose(ph_test(CoxPH(alpha=1e-7, l1_ratio=0.5).fit(X, y), X, y), expected, rtol=1e-3)
    with pytest.warns(UserWarning, match="collinear"):
        model = CoxPH().fit(X.assign(twin=X["age"]), y)
    table = ph_test(model, X.assign(twin=X["age"]), y)
    assert table.loc["twin", "df"] == 0
    assert_allclose(table.drop("twin"), expected)
    with pytest.raises(TypeError, match="needs a Cox model"):
        ph_test(WeibullAFT().fit(X, y), X, y)


def test_every_level_under_ridge_counts_one_degree_less():
    assert ph_test(CoxPH(alpha=0.01).fit(X, Y), X, Y).loc["region", "df"] == 3


def test_cox_scores_match_r():
    scores, p = cox_scores(SIMULATED[FEATURES].assign(constant=1), simulated_target())
    assert_close(scores, [*R["scores"], 0])
    assert p[-1] == 1
    assert_close(p[3], np.exp(-scores[3] / 2))  # two degrees of freedom


@pytest.mark.parametrize("table", [np.array([[10], [20], [30]]), pl.DataFrame({"a": [10, 20, 30]})])
def test_split_at_times_by_hand(table):
    y = make_target(entry=[0, 0, 5], time=[3, 9, 12], event=[1, 0, 1], subject=["p", "q", "p"])
    pieces, target, rows = split_at_times(table, y, [10, 3, 3], return_rows=True)
    assert type(pieces) is type(table)
    assert np.asarray(pieces)[:, 0].tolist() == [10, 20, 20, 30, 30]
    assert rows.tolist() == [0, 1, 1, 2, 2]
    assert target.tolist() == [
        (True, 3, 0, 0),
        (False, 3, 0, 1),
        (False, 9, 3, 1),
        (False, 10, 5, 0),
        (True, 12, 10, 0),
    ]


def test_split_at_time_zero():
    with pytest.warns(UserWarning, match="censored at time 0, at position 0"):
        _, y = split_at_times([[1], [2]], make_target(time=[0, 4], event=[0, 1]), 2)
    assert y["subject"].tolist() == [1, 1]
    with pytest.raises(ValueError, match="event at time 0"):
        split_at_times([[1], [2]], make_target(time=[0, 4], event=[1, 1]), 2)


def test_the_report_pickles_and_still_draws():
    report = check_assumptions(CoxPH().fit(X, Y), X, Y, p_threshold=0.01)
    again = pickle.loads(pickle.dumps(report))
    assert str(again) == str(report)
    display = again.plot(ax=Figure().subplots())
    assert [curve.label for curve in display.curves] == ["intro_offer"]


@pytest.mark.parametrize(
    "call",
    [
        ph_test,
        check_assumptions,
        lambda model, X, y, **weights: confidence_band(model, X, y, X[:1], **weights),
        lambda model, X, y, **weights: cox_scores(X, y, **weights),
    ],
)
def test_misaligned_pandas_arguments_are_refused(call):
    X, y = load_rossi()
    model = make_pipeline(StandardScaler(), CoxPH()).fit(X, y)  # which drops the index
    with pytest.raises(ValueError, match="different orders"):
        call(model, X, y, sample_weight=pd.Series(1.0, X.index[::-1]))
    with pytest.raises(ValueError, match="different orders"):
        call(model, X, pd.DataFrame(y, X.index[::-1]))
