"""CauseSpecific against R, slow sums, calculus and the truth of a simulation."""

import pickle

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.integrate import quad
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from sksurv_lite import (
    CoxPH,
    KaplanMeier,
    LogNormalAFT,
    RandomSurvivalForest,
    WeibullAFT,
    make_target,
)
from sksurv_lite.competing import CauseSpecific, FineGray
from sksurv_lite.datasets import make_loans, true_loan_incidence
from sksurv_lite.stats import split_at_times
from tests.competing.data import DATA, NEW, SMALL, SMALL_Y, TIMES, R, target
from tests.models import each

X, Y = DATA[["x", "z"]], target()
FOREST = RandomSurvivalForest(n_estimators=10, random_state=0)
BROAD_FOREST = RandomSurvivalForest(n_estimators=30, min_samples_leaf=100, random_state=0)
STEP_MODELS = [CoxPH(), CoxPH(strata="z", alpha=0.01, l1_ratio=1), KaplanMeier(by="z"), FOREST]


def states(model, X, times, **options):
    """Return survival and then each incidence."""
    incidences = [
        model.predict_event_probability(X, times, cause=cause, **options) for cause in model.causes_
    ]
    return np.array([model.predict_survival_function(X, times, **options), *incidences])


def slow_incidences(model, X):
    """Sum over every step, and return the incidences at `event_times_`."""
    curves = [
        m.predict_survival_function(X, model.event_times_, tail="flat")
        for m in model.estimators_.values()
    ]
    jumps = np.diff(-np.log(np.maximum(curves, 1e-300)), prepend=0)
    lost = -np.diff(np.prod(curves, axis=0), prepend=1)
    return np.cumsum(lost * jumps / np.maximum(jumps.sum(axis=0), 1e-300), axis=2)


def three_causes(n_rows):
    rng = np.random.default_rng(0)
    features = rng.normal(size=(n_rows, 2))
    ends = rng.weibull([0.6, 1, 3, 1], (n_rows, 4)) * np.exp(
        features @ [[1, 0, -1, 0], [0, 1, 0, 0]]
    )
    return features, make_target(time=ends.min(axis=1), event=ends.argmin(axis=1), censored_value=3)


@pytest.mark.parametrize("case", ["breslow", "efron", "weights", "entry", "strata"])
def test_against_multi_state_coxph(case):
    cox = CoxPH(ties="efron" if case == "efron" else "breslow")
    table, news = X, [NEW]
    if case == "strata":
        cox, table = cox.set_params(strata="g"), DATA[["x", "z", "g"]]
        news = [NEW.assign(g=0), NEW.assign(g=1)]
    y = target(entry=DATA["entry"]) if case == "entry" else Y
    model = CauseSpecific(cox).fit(table, y, DATA["w"] if case == "weights" else None)
    assert_allclose(model.summary()["coef"], R[case]["coef"], atol=1e-7)
    for new, expected in zip(news, R[case]["states"], strict=True):
        assert_allclose(states(model, new, TIMES).T, expected, atol=1e-7)


def test_twelve_rows():
    model = CauseSpecific().fit(SMALL[["x"]], SMALL_Y)
    found = states(model, pd.DataFrame({"x": [1, 3]}), 11)[..., 0]
    assert_allclose(found[:, 0], [0.1106177, 0.6803373, 0.2090450], atol=1e-7)
    assert_allclose(found.sum(axis=0), 1, rtol=1e-13)


@each([*STEP_MODELS, WeibullAFT(), LogNormalAFT()])
@pytest.mark.parametrize("given", [None, np.arange(len(X)) % 9 * 0.7])
@pytest.mark.parametrize("tail", ["flat", "exponential", 5])
def test_states_sum_to_one_and_no_incidence_falls(model, given, tail):
    fitted = CauseSpecific(model).fit(X, Y)
    found = states(fitted, X, np.arange(0, 60, 0.8), given=given, tail=tail)
    assert_allclose(found.sum(axis=0), 1, rtol=1e-10)
    assert np.diff(found[1:]).min() > -1e-14
    if given is not None:
        plain = states(fitted, X, given[5] + np.array([0, 4]), tail=tail)[:, 5]
        assert_allclose(found[1:, 5, 5], np.diff(plain[1:])[:, 0] / plain[0, 0], atol=1e-6)


@each(STEP_MODELS)
def test_steps_against_a_slow_sum(model):
    fitted = CauseSpecific(model).fit(X, target("exact"))
    times = fitted.event_times_[:67]
    expected = slow_incidences(fitted, X)[..., :67]
    assert_allclose(states(fitted, X, times[::11])[1:], expected[..., ::11], atol=1e-8)


@pytest.mark.parametrize(("model", "error"), [(CoxPH(), 2e-8), (BROAD_FOREST, 1e-4)])
def test_many_steps_against_a_slow_sum(model, error):
    """Only proportional hazards are summed over every one of this many steps."""
    features, y = three_causes(5000)
    fitted, rows = CauseSpecific(model).fit(features, y), features[:40] * 1.5
    found = states(fitted, rows, fitted.event_times_[700::700])
    assert_allclose(found[1:], slow_incidences(fitted, rows)[..., 700::700], atol=error)
    assert_allclose(found.sum(axis=0), 1, rtol=1e-12)


@each([CoxPH(), FOREST])
@pytest.mark.parametrize(("given", "discount"), [(None, 0), (0.05, 0), (0.05, 0.7)])
def test_means_and_quantiles_of_steps(model, given, discount):
    features, y = three_causes(2000)
    fitted, rows = CauseSpecific(model).fit(features, y), features[:20]
    steps = fitted.event_times_ - (given or 0)
    edges = np.concatenate([[0], steps[(steps > 0) & (steps < 0.8)], [0.8]])
    options = {"given": given, "tail": "flat"}
    survival = fitted.predict_survival_function(rows, edges[:-1], **options)
    widths = -np.diff(np.exp(-discount * edges)) / discount if discount else np.diff(edges)
    means = fitted.predict_mean_time(rows, 0.8, discount=discount, **options)
    assert_allclose(means, survival @ widths, rtol=1e-7)
    reached = edges[(survival > 0.9).sum(axis=1)]
    assert_allclose(fitted.predict_time(rows, 0.1, **options).clip(max=0.8), reached)


@each([WeibullAFT(), LogNormalAFT()])
@pytest.mark.parametrize("given", [None, 0.4])
def test_smooth_curves_against_calculus(model, given):
    features, y = three_causes(400)
    fitted, row = CauseSpecific(model).fit(features, y), features[:1]

    def survival(time):
        return fitted.predict_survival_function(row, time, given=given)[0, 0]

    for cause, own in fitted.estimators_.items():

        def density(root, own=own):
            hazard = own.predict_hazard_function(row, root**2, given=given)[0, 0]
            return 2 * root * hazard * survival(root**2)

        found = fitted.predict_event_probability(row, 2, given=given, cause=cause)[0, 0]
        assert found == pytest.approx(quad(density, 0, 2**0.5, epsabs=1e-7)[0], abs=1e-6)
    means = fitted.predict_mean_time(row.repeat(2, 0), [0.7, np.inf], given=given, discount=0.1)
    for mean, horizon in zip(means, [0.7, np.inf], strict=True):
        assert mean == pytest.approx(quad(lambda t: survival(t) * np.exp(-t / 10), 0, horizon)[0])
    assert survival(fitted.predict_time(row, 0.7, given=given)) == pytest.approx(0.3, rel=1e-10)
    assert states(fitted, row, np.inf, given=given)[1:].sum() == pytest.approx(1)


@each([CoxPH(), WeibullAFT()])
def test_the_true_incidence_of_loans_is_recovered(model):
    loans, y = make_loans(8000, random_state=1)
    fitted, new = CauseSpecific(model).fit(loans, y), make_loans(500, random_state=2)[0]
    for cause in ("default", "prepaid"):
        truth = true_loan_incidence(new, [12, 36, 60], cause)
        found = fitted.predict_event_probability(new, [12, 36, 60], cause=cause)
        assert np.abs(found - truth).mean() < 0.016
        assert np.corrcoef(fitted.predict(new, cause=cause), truth.mean(axis=1))[0, 1] > 0.98


def test_weights_reach_the_model_in_a_pipeline_and_a_search():
    pipeline = make_pipeline(StandardScaler(), CoxPH())
    expected = states(CauseSpecific().fit(X, Y, DATA["w"]), NEW, TIMES)
    for model in (pipeline, GridSearchCV(pipeline, {"coxph__alpha": [0]}, cv=2)):
        fitted = pickle.loads(pickle.dumps(CauseSpecific(model).fit(X, Y, DATA["w"])))
        assert_allclose(states(fitted, NEW, TIMES), expected, atol=1e-8)


def test_an_absent_cause_and_a_single_one():
    kept = DATA["cause"].to_numpy() < 2
    plain = CoxPH().fit(X[kept], Y[kept]).predict_event_probability(NEW, TIMES)
    for model in (CauseSpecific().fit(X[kept], Y[kept]), CauseSpecific().fit(X, Y, kept)):
        assert_array_equal(model.causes_, [1])
        assert_allclose(model.predict_event_probability(NEW, TIMES, cause=1), plain)
        with pytest.warns(UserWarning, match="incidence 0"):
            assert not model.predict_event_probability(NEW, TIMES, cause=2).any()


def test_a_target_without_causes_has_no_incidence():
    model = CauseSpecific().fit(X, Y).fit(X, Y[["event", "time"]])
    with pytest.raises(ValueError, match="censored_value"):
        model.predict(X, cause=1)


def test_an_unseen_level_warns_once_for_all_causes():
    loans, y = make_loans(500, random_state=0)
    model = CauseSpecific().fit(loans, y)
    with pytest.warns(UserWarning, match="'boat'") as caught:
        model.predict(loans.assign(purpose="boat"), cause="default")
    assert len(caught) == 1


def test_subjects_seen_in_training_are_not_scored():
    table, y = split_at_times(X, Y, [1, 2, 3, 4, 5])
    is_new = np.random.default_rng(0).random(len(y)) < 0.7
    for model in (CauseSpecific(), FineGray(cause=1)):
        with pytest.raises(ValueError, match="subject"):
            model.fit(table[~is_new], y[~is_new]).score(table[is_new], y[is_new])
