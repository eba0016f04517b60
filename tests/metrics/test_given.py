"""Forecasts made part-way through a life, and for a cause, against what is true."""

import pickle
from functools import partial

import numpy as np
import pandas as pd
import polars as pl
import pytest
from numpy.testing import assert_allclose
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from sksurv_lite import (
    AalenJohansen,
    CoxPH,
    FineGray,
    KaplanMeier,
    RandomSurvivalForest,
    WeibullAFT,
    make_interval_target,
    make_target,
    metrics,
)
from sksurv_lite.metrics import survival_scorer
from sksurv_lite.model_selection import EventStratifiedKFold
from tests.metrics import slow
from tests.metrics.models import Known, censor, lives, snapshots, weibull

RNG = np.random.default_rng(0)
X, TIME, CAUSE = lives(RNG, 12_000)
END = RNG.uniform(0, 40, len(X))
SUBJECT, SNAPSHOTS = snapshots(TIME, CAUSE, END)
NAMES = ["concordance", "concordance_ipcw", "auc", "neg_brier", "neg_integrated_brier"]
NAMES += ["brier_skill", "neg_mean_absolute_error"]

# Each takes the target, S at 6 after `given`, and options.
METRICS = {
    "brier": lambda y, s, **o: metrics.brier_score(y, s, 6, **o),
    "auc": lambda y, s, **o: metrics.cumulative_dynamic_auc(y, -s, 6, **o),
    "error": lambda y, s, cause=None, **o: metrics.mean_absolute_error(y, 7 * s, horizon=6, **o),
    "uno": lambda y, s, **o: metrics.concordance_index_ipcw(y, -s, 6, **o),
    "lift": lambda y, s, **o: metrics.lift_curve(y, -s, 6, shares=[0.2, 0.5], **o)["lift"],
    "groups": lambda y, s, **o: metrics.calibration_curve(y, s, 6, n_bins=3, **o)["observed"],
    "summary": lambda y, s, **o: metrics.calibration_summary(y, s, 6, **o)["estimate"][:2],
    "smooth": lambda y, s, **o: metrics.smooth_calibration_curve(y, s, 6, **o)["estimate"][50:],
    "benefit": lambda y, s, **o: metrics.net_benefit(y, s, 6, 0.05, **o)["estimate"],
}
each_metric = pytest.mark.parametrize("metric", METRICS.values(), ids=METRICS)
each_cause = pytest.mark.parametrize("cause", [None, 1])


@each_metric
@each_cause
@pytest.mark.parametrize("kind", ["snapshots", "window"])
def test_censoring_changes_no_score(metric, cause, kind):
    if kind == "snapshots":
        rows, y, given = SUBJECT, SNAPSHOTS, SNAPSHOTS["entry"]
    else:  # accounts of every age, each watched from some day of the last year
        rng = np.random.default_rng(1)
        rows, given = np.arange(len(X)).repeat(4), rng.uniform(0, 25, 4 * len(X))
        rows, given = rows[TIME[rows] > given], given[TIME[rows] > given]
        y = censor(TIME[rows], CAUSE[rows], given + rng.uniform(0, 12, len(rows)), entry=given)
    survival = weibull(X[rows], 6, given[:, None], cause)[:, 0]
    uncensored = censor(TIME[rows] - given, CAUSE[rows], np.inf)
    found = metric(y, survival, given=given, cause=cause)
    assert_allclose(found, metric(uncensored, survival, cause=cause), rtol=0.04)


@each_metric
@each_cause
def test_one_given_is_the_landmark_however_the_rows_are_cut(metric, cause):
    time, status, end = np.round(TIME[:300] + 0.1, 1), CAUSE[:300], np.round(END[:300] + 0.1, 1)
    survival, late = weibull(X[:300], 6, 4.4)[:, 0], np.minimum(time, end) > 4.4
    weight = np.random.default_rng(0).uniform(0.5, 2, 300)
    landmark = censor(np.round(time - 4.4, 1)[late], status[late], np.round(end - 4.4, 1)[late])
    expected = metric(landmark, survival[late], cause=cause, sample_weight=weight[late])
    options = {"given": 4.4, "cause": cause}
    whole = metric(
        censor(time, status, end), np.where(late, survival, np.nan), sample_weight=weight, **options
    )
    assert_allclose(whole, expected, rtol=1e-7)
    subject, y = snapshots(time, status, end, step=2)
    order = np.random.default_rng(0).permutation(len(y))
    cut = metric(
        y[order], survival[subject][order], sample_weight=weight[subject][order], **options
    )
    assert_allclose(cut, expected, rtol=1e-7)


def test_an_outcome_follows_intervals_up_to_a_gap_or_an_event():
    y = make_target(
        entry=[0, 1, 0, 2, 0, 1, 0],
        time=[1, 3, 1, 3, 1, 9, 9],
        event=[0, 1, 0, 1, 1, 0, 0],
        subject=list("aabbccd"),
    )
    survival = np.array([0.2, np.nan, 0.5, np.nan, 0.4, np.nan, 0.9])
    by_hand = (0.2**2 * 1.5 + 0.4**2 + 0.1**2 * 1.5) / 4
    assert_allclose(metrics.brier_score(y, survival, 4, given=0), [by_hand])


def test_ties_survive_the_round_off_of_a_late_forecast():
    y, risk, _ = slow.sample(0, 200)
    given = np.random.default_rng(0).integers(1e6, 2e6, 200) / 365.25
    late = make_target(time=given + y["time"] / 365.25, event=y["event"], entry=given)
    found = metrics.cumulative_dynamic_auc(late, risk, np.array([2, 5]) / 365.25, given=given)
    assert_allclose(found, metrics.cumulative_dynamic_auc(y, risk, [2, 5]))


@each_cause
@pytest.mark.parametrize("options", [{}, {"times": 12}, {"given": [0, 9, 18, 500]}])
def test_the_true_model_beats_distorted_ones(cause, options):
    scorer = survival_scorer("neg_integrated_brier", cause=cause, **options)
    truth = scorer(Known(weibull), X[SUBJECT], SNAPSHOTS)
    distorted = [partial(weibull, shape=shape) for shape in (1.1, 1.9)]
    distorted += [partial(weibull, factor=factor) for factor in (0.8, 1.25)]
    distorted.append(lambda X, times, given, cause: weibull(X, times, 0, cause))
    assert truth > max(scorer(Known(model), X[SUBJECT], SNAPSHOTS) for model in distorted)


def test_overstating_the_risk_of_late_forecasts_earns_nothing():
    """Late in follow-up only events are seen, so one censoring curve for all would reward it."""

    def gloomy(X, times, given, cause):
        return weibull(X, times, given) ** np.where(given >= 24, 2, 1)

    scorer = survival_scorer("neg_brier", times=9)
    truth, other = (scorer(Known(model), X[SUBJECT], SNAPSHOTS) for model in (weibull, gloomy))
    assert truth > other


def test_on_snapshots_the_brier_scorer_prefers_the_pooled_forest():
    rng = np.random.default_rng(0)
    _, y = snapshots(rng.exponential(20, 1200), np.ones(1200, int), rng.uniform(0, 36, 1200), 1)
    y = make_target(**{name: y[name] for name in ("time", "event", "entry", "subject")})
    forest = RandomSurvivalForest(n_estimators=15, min_samples_leaf=25, random_state=0)
    search = GridSearchCV(
        forest,
        {"aggregation": ["mean", "pooled"]},
        scoring=survival_scorer("neg_brier", times=6),
        cv=EventStratifiedKFold(2),
        refit=False,
    )
    assert search.fit(rng.normal(size=(len(y), 4)), y).best_params_ == {"aggregation": "pooled"}


def test_the_brier_score_prefers_the_incidence_to_one_less_kaplan_meier():
    scorer, y = survival_scorer("neg_integrated_brier", cause=1), censor(TIME, CAUSE, END)
    naive = Known(lambda X, times, given, cause: weibull(X, times, given, factor=0.4))
    assert scorer(Known(weibull), X, y) > scorer(naive, X, y) + 0.005


@pytest.mark.parametrize("name", ["neg_brier", "auc", "concordance_ipcw"])
@each_cause
def test_a_model_of_censoring_removes_the_bias_of_its_dependence_on_features(name, cause):
    features = np.c_[X, X > 0]
    end = np.random.default_rng(2).exponential(np.where(X[:, 0] > 0, 7, 100))
    options = {"cause": cause, "tau" if "ipcw" in name else "times": 12}
    model, y = Known(weibull), censor(TIME, CAUSE, end)
    truth = survival_scorer(name, **options)(model, X, censor(TIME, CAUSE, np.inf))
    plain = survival_scorer(name, **options)(model, X, y)
    found = survival_scorer(name, censoring=CoxPH(), **options)(model, features, y)
    assert abs(found - truth) < abs(plain - truth) / 2
    assert found == pytest.approx(truth, rel=0.025)


@pytest.mark.parametrize("name", NAMES[1:])
def test_a_censoring_model_without_features_is_the_default(name):
    y, risk, weight = slow.sample(0, 300)
    model, censoring = CoxPH().fit(risk[:, None], y), make_pipeline(StandardScaler(), KaplanMeier())
    found = survival_scorer(name, given=2, censoring=censoring)(model, risk[:, None], y, weight)
    assert found == pytest.approx(survival_scorer(name, given=2)(model, risk[:, None], y, weight))


def test_weights_reach_a_censoring_model_inside_a_search():
    y, risk, weight = slow.sample(0, 300)
    model, censoring = CoxPH().fit(risk[:, None], y), make_pipeline(StandardScaler(), CoxPH())
    search = GridSearchCV(censoring, {"coxph__alpha": [0.0]}, cv=2)
    found, expected = (
        survival_scorer("neg_brier", given=2, censoring=own)(model, risk[:, None], y, weight)
        for own in (search, censoring)
    )
    assert found == pytest.approx(expected)


@pytest.mark.parametrize("name", NAMES)
@pytest.mark.parametrize("frame", [np.asarray, pd.DataFrame, pl.DataFrame])
def test_every_scorer_takes_snapshots_with_causes(name, frame):
    features, y = frame(X[SUBJECT[:1500]]), SNAPSHOTS[:1500]
    model, baseline = WeibullAFT().fit(features, y), KaplanMeier().fit(features, y)
    for options in {}, {"given": [3, 7]}, {"censoring": CoxPH()} if name != NAMES[0] else {}:
        scorer = pickle.loads(pickle.dumps(survival_scorer(name, **options)))
        assert scorer(model, features, y) > scorer(baseline, features, y)


def test_a_model_of_censoring_is_told_the_tenure_once():
    features, y = X[SUBJECT[:1500]], SNAPSHOTS[:1500]
    scorer = survival_scorer("neg_brier", censoring=CoxPH())
    found = scorer(Known(weibull), np.c_[features, y["entry"]], y)
    assert found == pytest.approx(scorer(Known(weibull), features, y))


def test_a_list_of_given_is_averaged():
    scores = [
        survival_scorer("auc", given=given, times=6)(Known(weibull), X[SUBJECT], SNAPSHOTS)
        for given in (3, 10, [3, 10])
    ]
    assert scores[2] == pytest.approx((scores[0] + scores[1]) / 2)


@pytest.mark.parametrize("options", [{}, {"given": 5}, {"cause": 2}, {"cause": 2, "given": 5}])
@pytest.mark.parametrize("y", [censor(TIME, CAUSE, END)[:900], SNAPSHOTS[:900]])
def test_the_curve_of_the_rows_themselves_has_no_skill(y, options):
    model = (AalenJohansen() if "cause" in options else KaplanMeier()).fit(X[:900], y)
    assert survival_scorer("brier_skill", **options)(model, X[:900], y) == pytest.approx(
        0, abs=1e-9
    )


def test_a_model_of_one_cause_is_scored_on_it():
    y = censor(TIME, CAUSE, END)[:500]
    model = FineGray(cause=2).fit(X[:500], y)
    for name in NAMES[:-1]:
        assert survival_scorer(name)(model, X[:500], y) == (
            survival_scorer(name, cause=2)(model, X[:500], y)
        )
    y, median = censor(TIME, CAUSE, np.inf)[:500], model.predict_time(X[:500], tail="flat")
    errors = np.where(y["cause"] == 2, y["time"], np.inf).clip(max=20) - median.clip(max=20)
    found = survival_scorer(NAMES[-1], horizon=20)(model, X[:500], y)
    assert found == pytest.approx(-np.abs(errors).mean())


@pytest.mark.filterwarnings("ignore:For .* the survival curve is 0")
def test_a_curve_that_has_ended_says_that_the_row_leaves():
    model = KaplanMeier().fit(X[:2], make_target(time=[1, 2], event=[1, 1]))
    y = make_target(time=[4, 9, 9, 9], event=[1, 0, 0, 0])
    assert survival_scorer("neg_brier", given=3, times=2)(model, X[:4], y) == -0.75


def test_unos_c_for_a_cause_equals_its_definition():
    y = censor(np.ceil(TIME[:80]), CAUSE[:80], np.ceil(END[:80]))
    risk, weight = X[:80, 0].round(1), np.random.default_rng(0).uniform(0.5, 2, 80)
    own = weight / [slow.uncensored_before(y, weight, time) for time in y["time"]]
    right = total = 0.0
    for i in np.flatnonzero((y["cause"] == 1) & (y["time"] <= 15)):
        other = np.where(y["cause"] == 2, own, 0)
        pair = own[i] * np.where(slow.survived(y, y["time"][i]), weight * own[i] / weight[i], other)
        right, total = right + pair @ (1 + np.sign(risk[i] - risk)) / 2, total + pair.sum()
    found = metrics.concordance_index_ipcw(y, risk, 15, cause=1, sample_weight=weight)
    assert found == pytest.approx(right / total)


def test_a_cause_that_the_rows_lack_never_happened():
    y = make_target(time=[1, 2, 3], event=["a", "a", ""], censored_value="")
    with pytest.warns(UserWarning, match="no event of cause 'b'. Its causes are: 'a'"):
        assert_allclose(metrics.brier_score(y, [0.9, 0.9, 0.9], 2.5, cause="b"), [0.01])


def test_lift_by_hand():
    y = make_target(time=[1, 1.5, 2, 9, 9], event=[1, 0, 1, 0, 0])
    table = metrics.lift_curve(y, [5, 4, 2, 2, 1], 3, shares=[0.2, 0.6, 1])
    assert_allclose(table["share_of_events"], [3 / 7, 5 / 7, 1])
    assert_allclose(table["event_rate"].iloc[-1], 1 - 0.8 * 2 / 3)
    assert table["threshold"].tolist() == [5, 2, 1]
    assert_allclose(metrics.lift_curve(y, np.ones(5), 3)["lift"], 1)


def test_the_log_likelihood_scorer():
    time, end, scorer = TIME[:400], END[:400], survival_scorer("log_likelihood")
    y, weight = censor(time, CAUSE[:400], end), np.arange(400) % 3
    model = WeibullAFT().fit(X[:400], y, weight)
    expected = model.log_likelihood_ / weight.sum()
    assert scorer(model, X[:400], y, weight) == pytest.approx(expected)
    subject, cut = snapshots(time, CAUSE[:400], end)
    assert scorer(model, X[subject], cut, weight[subject]) == pytest.approx(expected)

    visits = make_interval_target(lower=time // 5 * 5, upper=time // 5 * 5 + 5)
    model = make_pipeline(StandardScaler(), WeibullAFT()).fit(X[:400], visits)
    assert scorer(model, X[:400], visits) == pytest.approx(model[-1].log_likelihood_ / 400)
    with pytest.raises(ValueError, match="interval-censored"):
        survival_scorer("neg_brier")(model, X[:400], visits)
    with pytest.raises(ValueError, match="CoxPH has no full likelihood"):
        scorer(CoxPH().fit(X[:400], y), X[:400], y)


@each_metric
def test_pandas_arguments_in_another_order_are_refused(metric):
    y, values = pd.DataFrame(censor(TIME, CAUSE, END)[:50]), pd.Series(np.linspace(0.1, 0.9, 50))
    for options in {"given": values[::-1]}, {"sample_weight": values[::-1]}:
        with pytest.raises(ValueError, match="different orders"):
            metric(y.to_records(index=False), values, **options)
    with pytest.raises(ValueError, match="different orders"):
        metric(y, values[::-1])


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"given": 1000}, "No row is at risk"),
        ({"given": [1, 2]}, "given has 2 values"),
        ({"given": -1}, "negative"),
        ({"given": np.inf}, "infinite"),
        ({"cause": 1}, "needs a target with causes"),
    ],
)
def test_bad_options_name_the_cause(options, message):
    with pytest.raises(ValueError, match=message):
        metrics.brier_score(slow.sample(0)[0], np.full(70, 0.5), 3, **options)


@pytest.mark.parametrize("name", ["brier", "auc", "error", "uno"])
@pytest.mark.parametrize("ends", [(200, 12), (12, 200)])
def test_censoring_from_another_study_is_set_aside(name, ends):
    rng = np.random.default_rng(0)
    train, y = (censor(TIME[:700], CAUSE[:700], rng.uniform(0, end, 700)) for end in ends)
    survival = weibull(X[:700], 6, 0)[:, 0]
    with pytest.warns(UserWarning, match="y_train is not censored as y_true is"):
        found = METRICS[name](y, survival, y_train=train)
    assert_allclose(found, METRICS[name](y, survival))


def test_y_train_is_read_from_the_same_moment():
    survival = weibull(X[SUBJECT], 6, 7)
    found = metrics.brier_score(SNAPSHOTS, survival, 6, given=7, y_train=censor(TIME, CAUSE, END))
    assert_allclose(found, metrics.brier_score(SNAPSHOTS, survival, 6, given=7))
    with pytest.warns(UserWarning, match="y_train is not used"):
        metrics.brier_score(SNAPSHOTS, survival, 6, given=SNAPSHOTS["entry"], y_train=SNAPSHOTS)
