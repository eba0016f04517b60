import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from sksurv_lite import KaplanMeier, make_target
from sksurv_lite.nonparametric import AalenJohansen
from sksurv_lite.stats import split_at_times
from tests.nonparametric.reference import R, with_causes
from tests.reference import SIMULATED, assert_close

TIMES = [3, 7, 12, 20]
X = SIMULATED[["arm"]]


@pytest.mark.parametrize("r", R["incidence"], ids=lambda r: "-".join(map(str, r["case"].values())))
def test_against_survfit(r):
    case = r["case"]
    robust = True if case["weights"] == "counts" else None
    model = AalenJohansen(by="arm", conf_type=case["conf_type"], robust=robust)
    model.fit(X, with_causes(case["entry"], case["family"]), SIMULATED.get(case["weights"]))
    table, lost = model.summary(TIMES), model.restricted_time_lost(18.5)
    for column in ("incidence", "se", "lower", "upper"):  # R has no band where F is 0
        assert_close(table[column], np.nan_to_num(np.array(r[column], float)))
    assert_close(lost["se"], r["lost_se"])
    if r["lost"]:
        assert_close(lost["estimate"], r["lost"])


def test_ties_and_an_event_at_zero():
    time, status = [0, 2, 2, 2, 3, 5, 5, 7, 8, 10], [1, 1, 2, 0, 2, 1, 2, 0, 1, 0]
    y = make_target(time=time, event=status, censored_value=0)
    model, times = AalenJohansen().fit(None, y), np.array([0, 2.5, 6, 10])
    table, expected = model.summary(times).query("cause == 1"), [0.1, 0.2, 0.3166667, 0.4916667]
    assert " ".join(table.columns) == "cause time at_risk events incidence se lower upper"
    assert_close(table["incidence"], expected)
    assert_close(table["se"].iloc[-1], 0.1814742)
    assert_array_equal(table[["at_risk", "events"]].T, [[10, 6, 3, 1], [1, 1, 1, 1]])
    assert_close(model.predict_event_probability(None, times, cause=1), expected)
    assert model.summary(11)[["incidence", "se", "lower"]].isna().all(axis=None)
    assert model.restricted_time_lost(11)["estimate"].isna().all()


@pytest.mark.parametrize("given", [None, 4])
@pytest.mark.parametrize("tail", ["flat", "exponential", 12])
def test_survival_and_the_incidences_sum_to_one(given, tail):
    y, times = with_causes(entry=True), np.arange(0, 90, 1.5)
    model, options = AalenJohansen(by="arm").fit(X, y), {"given": given, "tail": tail}
    parts = [model.predict_event_probability(X, times, cause=k, **options) for k in (1, 2, 3)]
    survival = KaplanMeier(by="arm").fit(X, y).predict_survival_function(X, times, **options)
    assert_allclose(model.predict_survival_function(X, times, **options), survival)
    assert_allclose(sum(parts) + survival, 1)
    assert np.diff(parts).min() > -1e-15


def test_given_is_a_fit_to_those_who_lasted():
    y = with_causes()
    late = y["time"] > 5
    whole, lasted = AalenJohansen(by="arm").fit(X, y), AalenJohansen(by="arm").fit(X[late], y[late])
    assert_allclose(
        whole.predict_event_probability(X, [2, 9], given=5, cause=2),
        lasted.predict_event_probability(X, [7, 14], cause=2),
    )


def test_given_a_time_after_everyone_at_risk_was_lost():
    status = ["b", "", "a", "b", "", "a", "", ""]
    time, entry = [2, 6, 8, 9, 12, 14, 15, 16], [0, 3, 3, 4, 4, 5, 5, 5]
    y = make_target(time=time, event=status, entry=entry, censored_value="")
    with pytest.warns(UserWarning, match="reaches 0 at time 2"):
        model = AalenJohansen().fit(None, y)
    risk = model.predict_event_probability(np.zeros((2, 1)), [5, 11], given=[1, 3], cause="a")
    assert_allclose(risk, [[0, 0], [1 / 6, 1 / 6 + 2 / 9]])
    assert_allclose(model.predict_event_probability(None, [5, 16], cause="b"), 1)


def test_the_default_table_is_the_table_at_each_time():
    model = AalenJohansen(by="arm").fit(X, with_causes(entry=True))
    every = model.summary()
    assert every.equals(every.sort_values(["arm", "cause", "time"]))
    chosen = every[["arm", "cause", "time"]].merge(model.summary(np.unique(every["time"])))
    assert_allclose(every.iloc[:, 1:], chosen.iloc[:, 1:])


@pytest.mark.parametrize("entry", [False, True])
def test_counts_are_repeated_rows_and_pieces_are_their_row(entry):
    y, counts = with_causes(entry), SIMULATED["counts"].to_numpy()
    rows = np.arange(len(y)).repeat(counts)
    *pieces, source = split_at_times(X, y, [4, 9.5], return_rows=True)
    fits = (X, y, counts), (X.iloc[rows], y[rows]), (*pieces, counts[source])
    first, *others = (AalenJohansen(by="arm").fit(*data) for data in fits)
    for other in others:
        pd.testing.assert_frame_equal(first.summary(TIMES), other.summary(TIMES))
        pd.testing.assert_frame_equal(first.restricted_time_lost(), other.restricted_time_lost())


def test_one_cause_is_kaplan_meier_and_an_absent_one_has_no_incidence():
    y = make_target(time=SIMULATED["time"], event=SIMULATED["event"])
    model, plain = AalenJohansen().fit(None, y), KaplanMeier().fit(None, y)
    assert_allclose(model.summary(TIMES)["se"], plain.summary(TIMES)["se"])
    lost, mean = model.restricted_time_lost(18.5), plain.restricted_mean(18.5)
    assert_allclose([18.5 - lost["estimate"], lost["se"]], [mean["mean"], mean["se"]])
    with pytest.warns(UserWarning, match="incidence 0"):
        assert not model.predict_event_probability(None, TIMES, cause=2).any()


def test_a_fold_with_no_events_and_a_group_unseen():
    y = with_causes()
    quiet = AalenJohansen().fit(None, y[~y["event"]])
    assert quiet.summary().empty
    assert quiet.summary([1]).empty
    assert quiet.predict_survival_function(None, 5) == 1
    with pytest.warns(UserWarning, match="unseen"):
        risk = AalenJohansen(by="arm").fit(X, y).predict(pd.DataFrame({"arm": ["z"]}), cause=2)
    assert_allclose(risk, AalenJohansen().fit(None, y).predict(None, cause=2))


def test_bands_cover_the_truth_under_delayed_entry():
    rng, n_books = np.random.default_rng(0), 400
    book = np.arange(n_books).repeat(400)
    default, prepay = rng.exponential([[100], [30]], (2, len(book)))
    entry = rng.uniform(-20, 20, len(book)).clip(0)
    time = np.minimum(np.minimum(default, prepay), entry + rng.uniform(0, 80, len(book)))
    status = 1 * (time == default) + 2 * (time == prepay)
    seen = time > entry
    y = make_target(time=time[seen], event=status[seen], entry=entry[seen], censored_value=0)
    model, rate = AalenJohansen(by=0).fit(book[seen, None], y), 1 / 100 + 1 / 30
    incidence = 0.01 / rate * -np.expm1(-rate * 36)
    for table, truth in [
        (model.summary(36), incidence),
        (model.restricted_time_lost(36), (0.01 * 36 - incidence) / rate),
    ]:
        own = table[table["cause"] == 1]
        assert 0.92 < ((own["lower"] < truth) & (truth < own["upper"])).mean() < 0.98
