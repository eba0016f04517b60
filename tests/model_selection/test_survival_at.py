import pickle

import numpy as np
import polars as pl
import pytest
import sklearn
from numpy.testing import assert_allclose
from sklearn.exceptions import NotFittedError
from sklearn.frozen import FrozenEstimator
from sklearn.inspection import PartialDependenceDisplay, partial_dependence
from sklearn.model_selection import GridSearchCV, cross_val_predict

from sksurv_lite import CauseSpecific, CoxPH
from sksurv_lite.datasets import make_churn, make_loans
from sksurv_lite.metrics import survival_scorer
from sksurv_lite.model_selection import EventStratifiedKFold, SurvivalAt

X, Y = make_churn(300, random_state=0)
WEIGHT = np.random.default_rng(0).uniform(0.1, 3, 300)


@pytest.mark.parametrize(("times", "shape"), [(12, (300,)), ([24, 6], (300, 2))])
def test_cross_val_predict(times, shape):
    cv = EventStratifiedKFold(3)
    found = cross_val_predict(SurvivalAt(CoxPH(), times), X, Y, cv=cv)
    assert found.shape == shape
    for train, test in cv.split(X, Y):
        expected = (
            CoxPH().fit(X.iloc[train], Y[train]).predict_survival_function(X.iloc[test], times)
        )
        assert_allclose(found[test].ravel(), expected.ravel())


def test_partial_dependence_of_a_frozen_search():
    search = GridSearchCV(CoxPH(), {"alpha": [0.01]}, cv=2).fit(X, Y)
    model = SurvivalAt(FrozenEstimator(search), 12).fit(X, Y)
    found = partial_dependence(model, X, ["contract"], categorical_features=["contract"])
    expected = [
        search.best_estimator_.predict_survival_function(X.assign(contract=level), 12).mean()
        for level in found["grid_values"][0]
    ]
    assert_allclose(found["average"][0], expected)


def test_partial_dependence_display():
    from matplotlib.figure import Figure

    effect = CoxPH().fit(X, Y).summary().loc["monthly_charge", "coef"]
    for model, sign in ((SurvivalAt(CoxPH(), 12), -effect), (CoxPH(), effect)):
        display = PartialDependenceDisplay.from_estimator(
            model.fit(X, Y), X, ["monthly_charge"], grid_resolution=4, ax=Figure().subplots()
        )
        assert (sign * np.diff(display.lines_[0, 0].get_ydata()) > 0).all()


@pytest.mark.parametrize("routing", [False, True])
def test_weights_reach_the_estimator(routing):
    expected = CoxPH().fit(X, Y, WEIGHT)
    with sklearn.config_context(enable_metadata_routing=routing):
        inner = CoxPH().set_fit_request(sample_weight=True) if routing else CoxPH()
        model = SurvivalAt(inner, [12]).fit(X, Y, sample_weight=WEIGHT)
    model = pickle.loads(pickle.dumps(model))
    assert_allclose(model.predict(X), expected.predict_survival_function(X, 12))
    assert model.score(X, Y) == expected.score(X, Y) > 0.5


def test_tail_and_refusals():
    with pytest.warns(UserWarning, match="tail"):
        assert np.isnan(SurvivalAt(CoxPH(), 100).fit(X, Y).predict(X)).all()
    assert np.isfinite(SurvivalAt(CoxPH(), 100, tail="flat").fit(X, Y).predict(X)).all()
    with pytest.raises(NotFittedError):
        SurvivalAt(CoxPH(), 1).predict(X)
    with pytest.raises(ValueError, match="negative"):
        SurvivalAt(CoxPH(), -1).fit(X, Y)


def test_given_one_time():
    expected = CoxPH().fit(X, Y).predict_survival_function(X, [12, 15])
    found = SurvivalAt(CoxPH(), 3, given=12).fit(X, Y).predict(X)
    assert_allclose(found, expected[:, 1] / expected[:, 0])


@pytest.mark.parametrize("library", [lambda frame: frame, pl.from_pandas])
def test_given_a_column_follows_its_rows_and_is_no_feature(library):
    table, cv = library(X.assign(tenure=Y["time"])), EventStratifiedKFold(2)
    model = SurvivalAt(CoxPH(), 3, given="tenure", tail=12)
    found = cross_val_predict(model, table, Y, cv=cv)
    for train, test in cv.split(X, Y):
        cox = CoxPH().fit(X.iloc[train], Y[train])
        expected = cox.predict_survival_function(X.iloc[test], 3, given=Y["time"][test], tail=12)
        assert_allclose(found[test], expected[:, 0])
    assert model.fit(table, Y).score(table, Y) == CoxPH().fit(X, Y).score(X, Y)
    assert model.n_features_in_ == len(model.feature_names_in_) == 9


@pytest.mark.parametrize(
    ("given", "message"),
    [(Y["time"], "name of a column"), ("tenure", "not a column"), (-1, "given must be")],
)
def test_bad_given(given, message):
    with pytest.raises(ValueError, match=message):
        SurvivalAt(CoxPH(), 3, given=given).fit(X, Y)


def test_a_scorer_of_risks_knows_that_it_predicts_survival():
    model = SurvivalAt(CoxPH(), 12).fit(X, Y)
    assert survival_scorer("concordance")(model, X, Y) == pytest.approx(model.score(X, Y))


def test_a_cause():
    X, y = make_loans(300, random_state=0)
    model = CauseSpecific(CoxPH(alpha=0.1))
    found = SurvivalAt(model, 12, given=6, cause="default").fit(X, y).predict(X)
    incidence = model.fit(X, y).predict_event_probability(X, 12, given=6, cause="default")
    assert_allclose(found, 1 - incidence[:, 0])
