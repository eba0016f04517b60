"""The stack against its members' own curves, and against known truths."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.base import clone
from sklearn.compose import make_column_transformer
from sklearn.linear_model import Ridge
from sklearn.model_selection import GridSearchCV, KFold
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from sksurv_lite import (
    CoxPH,
    FineGray,
    GradientBoostingSurvival,
    KaplanMeier,
    RandomSurvivalForest,
    SurvivalTree,
    WeibullAFT,
    as_survival,
    make_target,
)
from sksurv_lite.datasets._loans import make_loans, true_loan_incidence
from sksurv_lite.ensemble import SurvivalStack
from sksurv_lite.ensemble._weights import choose_weights
from tests.models import customers

X, Y = customers(400)
ROWS, GIVEN, TIMES = X[:8], np.tile([0, 1, 2.5, 3], 2), np.array([0, 0.5, 3, 7.3, 12])
FOREST = RandomSurvivalForest(n_estimators=30)
SCALED = make_pipeline(make_column_transformer((StandardScaler(), ["usage"])), CoxPH())


def stack(estimators, X=X, y=Y, sample_weight=None, **parameters):
    return SurvivalStack(estimators, random_state=0, **parameters).fit(X, y, sample_weight)


def mean_of_members(model, X, times, **options):
    tables = [
        as_survival(m).predict_event_probability(X, times, **options) for m in model.estimators_
    ]
    return np.tensordot(model.weights_, tables, 1)


@pytest.fixture(scope="module")
def mixed():
    search = GridSearchCV(CoxPH(), {"alpha": [0.1, 1]}, cv=2)
    inner = SurvivalStack([KaplanMeier(), WeibullAFT()], cv=2)
    booster = GradientBoostingSurvival(max_iter=3)
    return stack([WeibullAFT(), FOREST, SCALED, search, booster, inner])


def test_the_curve_is_the_weighted_mean_of_any_members(mixed):
    assert mixed.weights_.sum() == pytest.approx(1)
    expected = mean_of_members(mixed, ROWS, TIMES)
    assert_allclose(mixed.predict_event_probability(ROWS, TIMES), expected, atol=1e-10)
    conditional = mixed.predict_survival_function(ROWS, TIMES, given=GIVEN)
    for i, given in enumerate(GIVEN):
        plain = 1 - mean_of_members(mixed, ROWS, given + TIMES)[i]
        assert_allclose(conditional[i], plain / plain[0])


@pytest.mark.parametrize("given", [None, GIVEN])
def test_means_and_quantiles_of_steps_mixed_with_smooth_curves(mixed, given):
    options = {"given": given, "tail": "exponential"}
    middles = np.arange(0, 40, 1 / 64) + 1 / 128
    area = mixed.predict_survival_function(ROWS, middles, **options) @ np.exp(-0.05 * middles) / 64
    assert_allclose(mixed.predict_mean_time(ROWS, 40, discount=0.05, **options), area, rtol=1e-5)
    for share in (0.01, 0.3, 0.97):
        for i, time in enumerate(mixed.predict_time(ROWS, share, **options)):
            before, after = mixed.predict_event_probability(
                ROWS, time + np.array([-1e-6, 1e-6]), **options
            )[i]
            assert before < share <= after


def test_weights_recover_a_known_mixture():
    rng = np.random.default_rng(0)
    rates, truth = np.array([0.2, 1, 5]), np.array([0.6, 0.1, 0.3])
    times = rng.exponential(1 / rng.choice(rates, 20_000, p=truth))
    densities = rates * np.exp(-np.outer(times, rates))
    assert_allclose(choose_weights(densities, np.ones(len(times))), truth, atol=0.02)


@pytest.mark.parametrize("entry", [False, True])
@pytest.mark.parametrize("cv", [None, 3, KFold(3)])
def test_the_true_model_wins_over_one_that_memorises(entry, cv):
    deep = {"min_samples_leaf": 1, "aggregation": "mean"}
    members = [CoxPH(), KaplanMeier(), SurvivalTree(**deep), clone(FOREST).set_params(**deep)]
    weights = stack(members, *customers(1000, entry=entry), cv=cv).weights_
    assert weights[0] > 0.65
    assert weights[2:].sum() < 0.25


def test_subjects_and_groups_are_held_out_whole():
    rng = np.random.default_rng(0)
    subject = np.arange(100).repeat(8)
    table, rate = rng.normal(size=(100, 3))[subject], rng.lognormal(0, 1.5, 100)[subject]
    plain = {"time": rng.exponential(1 / rate), "event": np.ones(800)}
    model = SurvivalStack([SurvivalTree(min_samples_leaf=8), KaplanMeier()], random_state=0)
    assert model.fit(table, make_target(**plain)).weights_[0] > 0.7
    assert model.fit(table, make_target(**plain, subject=subject)).weights_[0] < 0.3
    assert model.fit(table, make_target(**plain), groups=subject).weights_[0] < 0.3


def test_weights_reach_the_model_in_a_pipeline():
    weights = np.random.default_rng(0).uniform(0, 2, len(Y))
    direct = clone(SCALED).fit(X, Y, coxph__sample_weight=weights)
    assert_allclose(
        stack([SCALED], sample_weight=weights).estimators_[0][-1].coef_, direct[-1].coef_
    )


def test_the_default_takes_gaps_and_text_and_is_seeded():
    table = X.assign(usage=X["usage"].where(X["calls"] != 2), plan=X["plan"].where(X["calls"] != 3))
    one, other = (stack(None, table, n_jobs=n_jobs) for n_jobs in (1, 2))
    assert list(one.named_estimators_) == ["booster", "forest"]
    assert_array_equal(one.predict(table), other.predict(table))
    assert one.score(table, Y) > 0.65


@pytest.mark.parametrize(
    "members", [[GradientBoostingSurvival(max_iter=5), FOREST], [WeibullAFT(), CoxPH()]]
)
def test_causes(members):
    loans, y = make_loans(4000, random_state=0)
    model, rows, times = stack(members, loans, y), loans[:300], np.array([12, 36.5, 60])
    for cause in model.causes_:
        incidence = model.predict_event_probability(rows, times, cause=cause)
        assert_allclose(incidence, mean_of_members(model, rows, times, cause=cause), atol=2e-4)
        truth = true_loan_incidence(rows, times, cause)
        assert_allclose(incidence.mean(axis=0), truth.mean(axis=0), atol=0.03)
        assert np.corrcoef(model.predict(rows, cause=cause), truth[:, 1])[0, 1] > 0.9
    options = {"given": np.arange(300) % 50, "tail": "exponential"}
    parts = [
        model.predict_event_probability(rows, times, cause=c, **options) for c in model.causes_
    ]
    assert_allclose(sum(parts) + model.predict_survival_function(rows, times, **options), 1)


def test_a_cause_with_one_event():
    status = np.where(Y["event"], "left", "stayed").astype(object)
    status[np.flatnonzero(Y["event"])[0]] = "died"
    y = make_target(time=Y["time"], event=status, censored_value="stayed")
    model = stack([GradientBoostingSurvival(max_iter=2), FOREST], y=y)
    assert 0 < model.predict_event_probability(X, 20, cause="died").mean() < 0.01


def test_named_members_can_be_searched():
    model = SurvivalStack([("cox", CoxPH()), ("plain", KaplanMeier())], cv=2, random_state=0)
    grid = {"cox__alpha": [0.01, 1e4], "plain": [KaplanMeier(by="plan")]}
    best = GridSearchCV(model, grid, cv=2).fit(X, Y).best_estimator_.named_estimators_
    assert (best.cox.alpha, best.plain.by) == (0.01, "plan")
    assert model.get_params()["cox__alpha"] == 0


def test_bad_members():
    for members, message in [
        ([], "at least one model"),
        (CoxPH(), "must be a list"),
        ([("a", CoxPH()), ("a", CoxPH())], "must differ"),
        ([Ridge()], "got Ridge"),
    ]:
        with pytest.raises((TypeError, ValueError), match=message):
            stack(members)
    with pytest.raises(ValueError, match="one cause only"):
        stack([FineGray(cause="default")], *make_loans(200, random_state=0))
