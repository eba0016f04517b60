import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from scipy.integrate import quad
from sklearn.exceptions import ConvergenceWarning
from sklearn.model_selection import GridSearchCV

from sksurv_lite import KaplanMeier, make_interval_target, make_target
from sksurv_lite.nonparametric import Turnbull
from tests.reference import SIMULATED, simulated_target


def visits(n_rows, seed=0, gap=4.0, exact=0.0, entry=False, scale=10.0):
    """Return Weibull events seen between visits at random times, until each row drops out."""
    rng = np.random.default_rng(seed)
    time = scale * rng.weibull(1.5, n_rows)
    start = rng.uniform(-4, 6, n_rows).clip(0) * entry
    seen = start[:, None] + rng.uniform(0.1, gap, (n_rows, 8)).cumsum(axis=1)
    lower = np.where(seen < time[:, None], seen, start[:, None]).max(axis=1)
    upper = np.where(seen >= time[:, None], seen, np.inf).min(axis=1)
    is_exact, kept = (rng.random(n_rows) < exact) & (upper < np.inf), time > start
    lower[is_exact] = upper[is_exact] = time[is_exact]
    return make_interval_target(
        lower=lower[kept], upper=upper[kept], entry=start[kept] if entry else None
    )


def test_the_upper_end_belongs_to_the_interval():
    y = make_interval_target(lower=[3, 6, 6, 6, 1, 1], upper=[3, 6, 6, 6, 6, 6])
    survival = Turnbull().fit(None, y).predict_survival_function(None, [2.9, 4, 6, 9])
    assert_allclose(survival, [[1, 0.75, 0, 0]], atol=1e-8)


def test_the_rule_inside_an_interval():
    model = Turnbull().fit(None, make_interval_target(lower=[0, 2, 3, 6], upper=[2, 5, 6, None]))
    assert_allclose(model.intervals(), [[0, 2, 0.25, 0.75], [3, 5, 0.5, 0.25]])
    assert_allclose(
        model.summary([0, 1, 3, 4.5, 6, 7]).iloc[:, 1:].T,
        [
            [1, 0.875, 0.75, 0.375, 0.25, np.nan],
            [1, 0.75, 0.75, 0.25, 0.25, np.nan],
            [1, 1, 0.75, 0.75, 0.25, np.nan],
        ],
    )
    assert_allclose(model.summary()["survival"], [0.75, 0.25])
    assert_allclose([model.predict_time(None), model.predict_mean_time(None)], [[4], [3.75]])
    assert_allclose(model.predict_time(None, 0.25), 2.5)
    assert_allclose(model.predict_survival_function(None, 0.5, given=4), 0.75)
    assert_allclose(model.predict_cumulative_hazard_function(None, 4), 1 / 4 + 1 / 3)


@pytest.mark.parametrize("entry", [False, True])
def test_right_censoring_gives_kaplan_meier(entry):
    data = SIMULATED[["arm"]], simulated_target(entry), SIMULATED["fractions"]
    ours, theirs = Turnbull(by="arm").fit(*data), KaplanMeier(by="arm").fit(*data)
    for method, argument in [
        ("predict_survival_function", np.arange(60)),
        ("predict_cumulative_hazard_function", np.arange(60)),
        ("predict_time", 0.6),
        ("predict_mean_time", 70),
    ]:
        for options in ({"tail": "flat"}, {"given": 3, "tail": "exponential"}, {"tail": 9}):
            assert_allclose(
                *(getattr(m, method)(data[0], argument, **options) for m in (ours, theirs)),
                atol=1e-7,
            )


@pytest.mark.parametrize("seed", range(6))
@pytest.mark.parametrize("entry", [False, True])
@pytest.mark.parametrize("exact", [0, 0.3])
def test_no_shift_of_mass_to_any_time_raises_the_likelihood(seed, entry, exact):
    y = visits(150, seed, exact=exact, entry=entry)
    if seed % 2:  # ties between all kinds of ends
        for name in y.dtype.names:
            y[name] = np.ceil(y[name] * 10) / 10
        y = y[y["upper"] > y["entry"]] if entry else y
    weight = np.random.default_rng(seed).uniform(0.2, 3, len(y))
    table = Turnbull().fit(None, y, weight).intervals()
    ends = np.unique([y[name] for name in y.dtype.names])[:-1]
    grid = np.concatenate([ends, ends + 1e-7, [1e9]])
    mass = np.zeros(len(grid))
    mass[np.searchsorted(ends, table["upper"])] = table["probability"]
    mass[-1] = 1 - mass.sum()
    lower, upper = y["lower"][:, None], y["upper"][:, None]
    inside = ((lower < grid) | (lower == upper)) & (lower <= grid) & (grid <= upper)
    possible = grid > (y["entry"][:, None] if entry else np.full_like(lower, -1))
    slope = (weight / (inside @ mass)) @ inside - (weight / (possible @ mass)) @ possible
    assert slope.max() < 1e-7 * weight.sum()


def test_groups_weights_order_and_units():
    y, rng = visits(300, exact=0.1, entry=True), np.random.default_rng(0)
    groups, counts = rng.integers(0, 2, (len(y), 1)), rng.integers(0, 4, len(y))
    table = Turnbull(by=0).fit(groups, y, counts).summary([2, 7.3, 12])
    for group in (0, 1):
        own = y[rng.permutation(np.arange(len(y)).repeat(counts * (groups[:, 0] == group)))]
        seconds = make_interval_target(**{name: own[name] * 1e7 for name in y.dtype.names})
        alone = Turnbull().fit(None, seconds).summary([2e7, 7.3e7, 12e7])
        assert_allclose(table[table["x0"] == group].iloc[:, 2:], alone.iloc[:, 1:], atol=1e-7)


@pytest.mark.parametrize("given", [None, 3.3])
@pytest.mark.parametrize("discount", [0, 0.2])
def test_means_and_quantiles_follow_the_curve(given, discount):
    model = Turnbull().fit(None, visits(25, exact=0.2, gap=3))
    options = {"given": given, "tail": "exponential"}

    def curve(time):
        return model.predict_survival_function(None, time, **options)[0, 0]

    corners = np.unique(model.intervals()[["lower", "upper"]]) - (given or 0)
    area = quad(lambda t: curve(t) * np.exp(-discount * t), 0, 7, points=corners[corners < 7])[0]
    assert_allclose(model.predict_mean_time(None, 7, discount=discount, **options), area)
    time = model.predict_time(None, 0.37, **options)[0]
    assert curve(time - 1e-6) > 0.63 > curve(time + 1e-6)


@pytest.mark.parametrize(
    "options", [{}, {"entry": True}, {"exact": 0.5}, {"gap": 1, "scale": 3}, {"gap": 30}], ids=str
)
def test_it_recovers_the_truth(options):
    model, times = Turnbull().fit(None, visits(8000, **options)), np.array([0.3, 0.7, 1.2])
    survival = model.predict_survival_function(None, times * options.get("scale", 10))
    assert_allclose(survival[0], np.exp(-(times**1.5)), atol=0.04)
    assert model.n_iter_ < 500


def test_a_curve_that_hits_zero_before_others_enter():
    y = make_interval_target(lower=[1, 4, 6, 8], upper=[2, 5, 7, None], entry=[0, 3, 3, 3])
    with pytest.warns(UserWarning, match="reaches 0 at time 2"):
        model = Turnbull().fit(None, y)
    assert_allclose(model.predict_survival_function(None, [1.5, 6]), [[0.5, 0]])
    assert_allclose(model.predict_survival_function(None, [2, 4], given=3), [[2 / 3, 1 / 3]])
    with pytest.warns(UserWarning, match="reaches 0 at time 2"):
        model = Turnbull().fit(None, y[[0, 3]])
    assert_allclose(model.predict_survival_function(None, 2, given=3), 1)


def test_no_events_and_one_row():
    quiet = Turnbull().fit(None, make_target(time=[3, 5], event=[0, 0]))
    assert quiet.intervals().empty
    assert (quiet.predict(None), quiet.predict_mean_time(None)) == (0, 5)
    assert Turnbull().fit(None, make_interval_target(lower=[2], upper=[6])).predict_time(
        None
    ) == pytest.approx(4)


def test_a_fit_that_stops_early_warns():
    with pytest.warns(ConvergenceWarning, match="did not converge in 2 rounds"):
        Turnbull(max_iter=2).fit(None, visits(300))


def test_a_search_on_intervals_finds_the_column_that_matters():
    y = np.concatenate([visits(200, scale=5), visits(200, seed=1, scale=15)])
    X = pd.DataFrame({"arm": np.arange(400) // 200, "noise": np.arange(400) % 2})
    order = np.random.default_rng(0).permutation(400)
    search = GridSearchCV(Turnbull(), {"by": ["noise", "arm"]}, cv=2).fit(X.iloc[order], y[order])
    assert search.best_params_ == {"by": "arm"}
    assert search.best_score_ > 0.65
