"""Tiny data sets whose answers come from R or from working by hand."""

import numpy as np
import pytest
from numpy.testing import assert_allclose

from sksurv_lite import CoxPH, KaplanMeier, WeibullAFT, make_target
from sksurv_lite.datasets import load_gbsg2, load_rossi
from sksurv_lite.stats import ph_test
from tests.reference import D_X, D_Y, assert_close


@pytest.mark.parametrize("shift", [0, 2020])
def test_cox(shift):
    X, row = D_X + shift, [[1 + shift]]
    efron, breslow = CoxPH().fit(X, D_Y), CoxPH(ties="breslow").fit(X, D_Y)
    assert_close(efron.summary()[["coef", "se"]], [0.4941423, 0.7673421])
    assert_close(breslow.summary()[["coef", "se"]], [0.4786547, 0.7665909])
    curve = efron.predict_survival_function(row, [0, 1, 3, 4, 5, 8])
    assert_close(curve, [1, 1, 0.7664001, 0.7664001, 0.6377163, 0.2869294])
    assert_close(breslow.predict_survival_function(row, 8), 0.3100563)
    assert_close(efron.predict_mean_time(row, 15), 7.833646)
    assert_allclose(efron.predict(X), (D_X[:, 0] - 0.5) * efron.coef_[0])


@pytest.mark.parametrize(
    ("transform", "p"),
    [("km", 0.174482), ("rank", 0.1581945), ("identity", 0.1317884), ("log", 0.1480121)],
)
def test_proportional_hazards(transform, p):
    assert_close(ph_test(CoxPH().fit(D_X, D_Y), D_X, D_Y, transform)["p"], [p, p])


def test_weibull():
    model = WeibullAFT().fit(D_X, D_Y)
    assert_close([model.intercept_, *model.coef_, model.scale_], [2.457998, -0.2779236, 0.6161612])
    assert_allclose(model.predict(D_X), -model.intercept_ - D_X @ model.coef_)


def test_kaplan_meier():
    model = KaplanMeier().fit(None, D_Y)
    assert model.predict_time(None) == 8
    assert_close(model.restricted_mean(12)[["mean", "se"]], [7.7, 1.177415])
    assert_close(model.predict_mean_time(None, 12), 7.7)
    table = model.summary([8, 0, 3, 99])
    assert table["at_risk"].tolist() == [5, 10, 9, 0]
    assert table["events"].tolist() == [4, 0, 2, 1]
    assert table["survival"].isna().tolist() == [False, False, False, True]
    columns = ["time", "at_risk", "events", "censored", "survival", "se", "lower", "upper"]
    assert model.summary().columns.tolist() == columns
    assert model.summary()["time"].tolist() == [2, 3, 5, 6, 8, 11, 13, 15]
    assert model.score(None, D_Y) == 0.5


def test_a_median_on_a_flat_stretch_is_its_middle():
    model = KaplanMeier().fit(None, make_target(time=range(1, 7), event=[1] * 6))
    assert model.predict_time(None) == 3.5
    assert model.quantiles()["time"].item() == 3.5


def test_round_off_makes_no_new_time():
    y = make_target(time=[0.1 + 0.2, 0.3, 0.5, 0.9], event=[1, 0, 1, 0])
    assert_allclose(KaplanMeier().fit(None, y).predict_survival_function(None, [0.3, 0.4]), 0.75)


def test_a_row_is_not_at_risk_at_its_entry():
    y = make_target(entry=[0, 0, 4, 4], time=[4, 6, 7, 9], event=[1, 1, 1, 0])
    model = KaplanMeier().fit(None, y)
    assert_allclose(model.predict_survival_function(None, 4), 0.5)
    assert model.summary([2, 4, 4.5, 9])["at_risk"].tolist() == [2, 2, 3, 1]


def test_groups_of_several_columns():
    X = np.column_stack([D_X[:, 0], np.arange(10) >= 8])
    model = KaplanMeier(by=[0, 1]).fit(X[:9], D_Y[:9])
    assert model.quantiles()[["x0", "x1", "time"]].to_numpy().tolist() == [
        [0, 0, 8],
        [0, 1, 13],
        [1, 0, 4.5],
    ]
    pooled = KaplanMeier().fit(None, D_Y[:9]).predict_survival_function(None, 5)
    with pytest.warns(UserWarning, match="combination of levels unseen"):
        assert model.predict_survival_function(X[9:], 5) == pooled


def test_the_bundled_studies():
    for load, shape, n_events in ((load_gbsg2, (686, 8), 299), (load_rossi, (432, 7), 114)):
        X, y = load()
        assert (X.shape, y["event"].sum()) == (shape, n_events)
