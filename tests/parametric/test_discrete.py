import numpy as np
import pytest
from lightgbm import LGBMClassifier
from numpy.testing import assert_allclose
from scipy.optimize import approx_fprime
from sklearn.ensemble import HistGradientBoostingClassifier
from sklearn.linear_model import LinearRegression, LogisticRegression
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import PolynomialFeatures
from sklearn.tree import DecisionTreeClassifier

from sksurv_lite import DiscreteHazard, KaplanMeier, make_interval_target, make_target
from sksurv_lite._data.target import check_target
from sksurv_lite.stats import split_at_times
from tests.models import customers

X, Y = customers(300, entry=True)
WEIGHTS = np.random.default_rng(0).uniform(0.5, 2, len(Y))
each_kind = pytest.mark.parametrize("estimator", [None, DecisionTreeClassifier()], ids=repr)


@each_kind
@pytest.mark.parametrize("period", [1, 0.1])
def test_without_features_it_is_the_life_table(estimator, period):
    y = make_target(time=Y["time"] * period, event=Y["event"], entry=Y["entry"] * period)
    times = np.arange(0, 20, 0.5) * period
    found = DiscreteHazard(estimator, period=period).fit(None, y, WEIGHTS)
    expected = KaplanMeier().fit(None, y, WEIGHTS).predict_survival_function(None, times)
    assert_allclose(found.predict_survival_function(None, times), expected, rtol=1e-9)


@each_kind
def test_the_chance_of_each_period_by_hand(estimator):
    y = make_target(time=[0, 1, 2, 2, 5, 6, 7, 8], event=[1, 1, 1, 0, 1, 0, 1, 1])
    model, times = DiscreteHazard(estimator, period=2).fit(None, y), [0, 0.5, 2, 3, 6, 8]
    hazard = model.predict_hazard_function
    assert_allclose(hazard(None, times), [[1 / 8, 2 / 7, 2 / 7, 0, 1 / 4, 1]], atol=1e-9)
    assert_allclose(hazard(X[:2], [1, 2], given=[3, 5]), [[0, 1 / 4], [1 / 4, 1]], atol=1e-9)
    density = model.predict_density_function(None, [0, 2, 4, 6, 8])
    assert_allclose(density, [[1 / 8, 2 / 8, 0, 5 / 32, 15 / 32]], atol=1e-9)
    rows = model._log_likelihood_by_row(None, check_target(y))
    assert_allclose(np.exp(rows), np.array([4, 8, 8, 20, 5, 15, 15, 15]) / 32)


def test_the_fit_maximises_the_likelihood_of_its_own_curves():
    """Periods of 2.5 make rows enter and leave inside them."""
    model, outcome = DiscreteHazard(period=2.5).fit(X, Y, WEIGHTS), check_target(Y)
    zero = np.zeros(len(model._free))

    def by_row(step):
        return WEIGHTS * model._moved(step)._log_likelihood_by_row(X, outcome)

    scores = approx_fprime(zero, by_row, 1e-7)
    assert by_row(zero).sum() == pytest.approx(model.log_likelihood_)
    assert_allclose(scores.sum(axis=0), 0, atol=1e-3)
    bread = DiscreteHazard(period=2.5, robust=False).fit(X, Y, WEIGHTS)._solver_covariance
    assert_allclose(model._solver_covariance, bread @ scores.T @ scores @ bread, atol=1e-6)


def test_splitting_rows_at_the_ends_of_periods_changes_nothing():
    pieces, y = split_at_times(X, Y, [4, 7, 12])
    expected = DiscreteHazard().fit(X, Y).summary()
    assert_allclose(DiscreteHazard().fit(pieces, y).summary(), expected, rtol=1e-6)


def test_a_column_that_only_tells_the_period_is_dropped():
    pieces, y = split_at_times(X, Y, np.arange(1, 30))
    with pytest.warns(UserWarning, match="'tenure' are constant, or collinear"):
        model = DiscreteHazard().fit(pieces.assign(tenure=y["entry"]), y)
    assert_allclose(model.coef_, [*DiscreteHazard().fit(X, Y).coef_, 0], rtol=1e-6)


@pytest.mark.parametrize("estimator", [None, LogisticRegression()], ids=repr)
def test_censoring_inside_periods_leaves_the_hazard_unbiased(estimator):
    rng = np.random.default_rng(0)
    time, lost = rng.exponential(10, 40_000), rng.exponential(2, 40_000)
    y = make_target(time=np.minimum(time, lost), event=time <= lost)
    hazard = DiscreteHazard(estimator).fit(None, y).predict_hazard_function(None, [1, 2, 3])
    assert hazard.mean() == pytest.approx(1 - np.exp(-0.1), rel=0.04)  # dropping them gives +28%


@pytest.mark.parametrize(
    "estimator",
    [
        LGBMClassifier(n_estimators=60, num_leaves=6, verbose=-1, n_jobs=1),
        HistGradientBoostingClassifier(max_iter=60, max_leaf_nodes=6, random_state=0),
    ],
    ids=lambda estimator: type(estimator).__name__,
)
def test_trees_find_a_renewal_and_use_missing_values(estimator):
    rng = np.random.default_rng(0)
    x = rng.choice([0, 1, np.nan], (6000, 1))
    truth = np.full((len(x), 8), 0.05) + 0.4 * (x == 1) * (np.arange(8) == 5) + 0.1 * np.isnan(x)
    leaves = rng.random(truth.shape) < truth
    y = make_target(time=np.where(leaves.any(1), leaves.argmax(1) + 1, 8), event=leaves.any(1))
    model = DiscreteHazard(estimator).fit(x, y)
    assert_allclose(model.predict_hazard_function(x[:20], np.arange(1, 9)), truth[:20], atol=0.04)
    assert not hasattr(model, "summary")
    assert str(model) == repr(model)


def test_weights_reach_the_end_of_a_pipeline():
    plain = DiscreteHazard(LogisticRegression()).fit(X, Y, WEIGHTS)
    nested = make_pipeline(PolynomialFeatures(1, include_bias=False), LogisticRegression())
    assert_allclose(DiscreteHazard(nested).fit(X, Y, WEIGHTS).predict(X), plain.predict(X))


def test_intervals_of_a_quantile_cover():
    rng, covered = np.random.default_rng(0), []
    for _ in range(100):
        x = rng.normal(size=(150, 1))
        time = np.ceil(rng.exponential(20 * np.exp(-x[:, 0] / 2)))
        model = DiscreteHazard().fit(x, make_target(time=time.clip(0, 40), event=time <= 40))
        _, _, lower, upper = model.predict_time_interval([[0.5]], level=0.8).iloc[0]
        covered.append(lower <= np.ceil(20 * np.exp(-0.25) * np.log(2)) <= upper)
    assert 0.8 <= np.mean(covered) < 0.97  # whole periods make the interval conservative


def test_refusals():
    many = make_target(time=np.arange(1, 100_001), event=np.ones(100_000))
    intervals = make_interval_target(lower=Y["time"], upper=Y["time"] + 1)
    for model, data, message in [
        (DiscreteHazard(), (None, many), "100,000 periods, above the limit"),
        (DiscreteHazard(LogisticRegression()), (None, many), "above the limit.*longer period"),
        (DiscreteHazard(period=0), (X, Y), "period must be"),
        (DiscreteHazard(), (X, intervals), "interval-censored"),
        (DiscreteHazard(LinearRegression()), (X, Y), "predict_proba"),
        (DiscreteHazard(LogisticRegression(), alpha=1), (X, Y), "alpha applies only"),
        (DiscreteHazard(LogisticRegression()), (X.assign(usage=np.nan), Y), "'usage'.* missing"),
        (DiscreteHazard(KNeighborsClassifier()), (X, Y, WEIGHTS), "takes no sample_weight"),
    ]:
        with pytest.raises(ValueError, match=message):
            model.fit(*data)


def part_periods(classifier, rows, weight=None):
    """Predict from a fit in which many rows enter or are censored inside a period."""
    model = DiscreteHazard(classifier, period=4).fit(X.iloc[rows], Y[rows], weight)
    return model.predict_survival_function(X, [4, 8, 16])


EXACT = LogisticRegression(solver="newton-cholesky", tol=1e-12)


@pytest.mark.parametrize("classifier", [EXACT, make_pipeline(EXACT)], ids=["shares", "thinned"])
def test_a_classifier_ignores_the_order_of_rows_that_end_inside_a_period(classifier):
    rows = np.random.default_rng(0).permutation(len(Y))
    assert_allclose(part_periods(classifier, rows), part_periods(classifier, np.sort(rows)), 1e-7)


def test_a_classifier_counts_parts_of_periods_alike_by_weight_and_by_repeats():
    rows, counts = np.arange(len(Y)), np.arange(len(Y)) % 3 + 1
    repeated = part_periods(EXACT, rows.repeat(counts))
    assert_allclose(part_periods(EXACT, rows, counts), repeated, 1e-7)
