import pickle

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.linear_model import LinearRegression
from sklearn.model_selection import KFold

from sksurv_lite import (
    CoxPH,
    KaplanMeier,
    NelsonAalen,
    RandomSurvivalForest,
    WeibullAFT,
    make_target,
    metrics,
)
from sksurv_lite._data.target import check_target
from sksurv_lite.metrics import survival_scorer
from sksurv_lite.metrics._grid import default_times
from tests.metrics import slow

NAMES = [
    "concordance",
    "concordance_ipcw",
    "auc",
    "neg_brier",
    "neg_integrated_brier",
    "neg_mean_absolute_error",
]
NEED_PAIRS = NAMES[:3]
Y, RISK, WEIGHT = slow.sample(0, 300)
X = RISK[:, None]


@pytest.fixture(scope="module")
def cox():
    return CoxPH().fit(X, Y)


def monthly(rng, n, rate):
    X = rng.normal(size=(n, 2))
    leaves = np.ceil(rng.exponential(np.exp(-0.7 * X[:, 0]) / rate))
    followed = np.minimum(rng.integers(1, 30, n), 12)
    return X, make_target(time=np.minimum(leaves, followed), event=leaves <= followed)


@pytest.mark.parametrize("train", [None, Y[:200]])
def test_each_scorer_is_its_metric(cox, train):
    times, options = [2, 5, 9], {"y_train": train, "sample_weight": WEIGHT}
    survival, median = cox.predict_survival_function(X, times), cox.predict_time(X, tail="flat")

    def score(name, **given):
        return survival_scorer(name, y_train=train, **given)(cox, X, Y, WEIGHT)

    assert survival_scorer("concordance")(cox, X, Y, WEIGHT) == cox.score(X, Y, WEIGHT)
    found, expected = zip(
        (score("concordance_ipcw", tau=9), metrics.concordance_index_ipcw(Y, RISK, 9, **options)),
        (
            score("auc", times=times),
            metrics.cumulative_dynamic_auc(Y, RISK, times, **options).mean(),
        ),
        (
            score("neg_brier", times=times),
            -metrics.brier_score(Y, survival, times, **options).mean(),
        ),
        (
            score("neg_integrated_brier", times=times),
            -metrics.integrated_brier_score(Y, survival, times, **options),
        ),
        (
            score("neg_mean_absolute_error", horizon=9),
            -metrics.mean_absolute_error(Y, median, horizon=9, **options),
        ),
        strict=True,
    )
    assert_allclose(found, expected)


@pytest.mark.parametrize("name", NAMES)
@pytest.mark.parametrize(
    "model", [CoxPH(), WeibullAFT(), RandomSurvivalForest(n_estimators=20, random_state=0)]
)
def test_a_model_beats_the_baseline(name, model):
    scorer = pickle.loads(pickle.dumps(survival_scorer(name)))
    found, baseline = (
        scorer(m.fit(X[:150], Y[:150]), X[150:], Y[150:]) for m in (model, NelsonAalen())
    )
    assert found > baseline


def test_the_error_scorer_ranks_a_true_model_above_everyone_leaving_at_once():
    X, y = monthly(np.random.default_rng(0), 2000, 0.03)
    at_once = KaplanMeier().fit(X[:1], make_target(time=[1], event=[1]))
    scorer = survival_scorer("neg_mean_absolute_error")
    assert scorer(CoxPH().fit(X, y), X, y) > scorer(at_once, X, y) + 5


@pytest.mark.parametrize("name", NAMES)
def test_default_times_treat_weights_as_repeats(cox, name):
    scorer, counts = survival_scorer(name), np.random.default_rng(0).integers(0, 3, 300)
    expected = scorer(cox, X.repeat(counts, axis=0), Y.repeat(counts))
    assert scorer(cox, X, Y, sample_weight=counts * 1e-7) == pytest.approx(expected)


def test_default_times_are_the_same_for_every_candidate():
    times = default_times(check_target(Y), Y["event"])
    assert times[-1] == np.quantile(Y["time"], 0.9, method="inverted_cdf")
    for rows in (Y["time"] < 4, Y["time"] > 6):
        model = CoxPH().fit(X[rows], Y[rows])
        fixed = survival_scorer("neg_integrated_brier", times=times)
        assert survival_scorer("neg_integrated_brier")(model, X, Y) == fixed(model, X, Y)


def test_default_times_do_not_rest_on_the_first_few_events():
    y = make_target(time=np.arange(1, 1001), event=np.ones(1000, bool))
    assert_array_equal(default_times(check_target(y), y["event"]), np.arange(36, 901, 36))


def test_default_times_cover_capped_months_under_heavy_censoring():
    y = make_target(time=np.r_[1:13, np.full(900, 12)], event=np.arange(912) < 12)
    assert_array_equal(default_times(check_target(y), y["event"]), np.arange(1, 13))


def test_no_scorer_fails_on_200_folds_of_capped_months():
    months = np.arange(1, 13)
    scorers = [survival_scorer(name) for name in NAMES]
    scorers += [survival_scorer(name, times=months) for name in NAMES[2:5]]
    scorers += [survival_scorer(NAMES[1], tau=12), survival_scorer(NAMES[5], horizon=12)]
    models = [CoxPH(alpha=0.01), WeibullAFT(alpha=0.01), KaplanMeier()]
    models.append(RandomSurvivalForest(n_estimators=3, random_state=0))
    n_without_pairs = 0
    for seed, n in enumerate(np.geomspace(60, 5000, 40).astype(int)):
        rng = np.random.default_rng(seed)
        X, y = monthly(rng, n, [0.01, 0.05, 0.5][seed % 3])
        for train, test in KFold(5).split(X):
            model, fold = models[seed % 4].fit(X[train], y[train]), y[test]
            has_pair = any(slow.survived(fold, t).any() for t in set(fold["time"][fold["event"]]))
            n_without_pairs += not has_pair
            for scorer in scorers:
                if has_pair or scorer.name not in NEED_PAIRS:
                    assert np.isfinite(scorer(model, X[test], fold))
                else:
                    with pytest.raises(ValueError, match="no comparable pair"):
                        scorer(model, X[test], fold)
    assert 0 < n_without_pairs < 20


def test_times_past_a_short_fold_move_back_to_its_end(cox):
    short = make_target(time=np.minimum(Y["time"], 6), event=Y["event"] & (Y["time"] <= 6))
    found = survival_scorer("neg_integrated_brier", times=[2, 4, 8, 10])(cox, X, short)
    assert found == survival_scorer("neg_integrated_brier", times=[2, 4, 6])(cox, X, short)


@pytest.mark.parametrize("name", NAMES)
def test_entry_times_are_respected(cox, name):
    late = slow.sample(0, 300, entry=True)[0]
    if name.startswith("concordance"):
        metric = getattr(metrics, name.replace("concordance", "concordance_index"))
        assert survival_scorer(name)(cox, X, late) == metric(late, RISK) != metric(Y, RISK)
    else:
        assert survival_scorer(name)(cox, X, late) != survival_scorer(name)(cox, X, Y)


@pytest.mark.parametrize(
    ("name", "options", "message"),
    [
        ("brier", {}, "must be one of.*neg_brier"),
        ("concordance", {"times": 3}, "no option 'times'"),
        ("auc", {"times": [-1]}, "negative"),
        ("auc", {"given": Y["time"]}, "make it the `entry`"),
        ("auc", {"censoring": "cox"}, "must be an estimator"),
        ("auc", {"censoring": CoxPH(), "y_train": Y}, "not both"),
        ("auc", {"y_train": [1, 2]}, "make_target"),
        ("neg_mean_absolute_error", {"horizon": np.nan}, "horizon must be"),
    ],
)
def test_bad_options_fail_before_any_search(name, options, message):
    with pytest.raises(ValueError, match=message):
        survival_scorer(name, **options)


def test_another_kind_of_model_has_a_concordance_only():
    model = LinearRegression().fit(X, -Y["time"])
    assert survival_scorer("concordance")(model, X, Y) == metrics.concordance_index(Y, RISK)
    with pytest.raises(TypeError, match="LinearRegression"):
        survival_scorer("neg_brier")(model, X, Y)


def test_repr():
    assert repr(survival_scorer("auc", times=[1, 2])) == "survival_scorer('auc', times=[1.0, 2.0])"
