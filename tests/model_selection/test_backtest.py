import joblib
import numpy as np
import pandas as pd
import polars as pl
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from pandas.testing import assert_frame_equal
from sklearn.base import BaseEstimator, TransformerMixin
from sklearn.metrics import roc_auc_score
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from sksurv_lite import (
    CauseSpecific,
    CoxPH,
    KaplanMeier,
    RandomSurvivalForest,
    make_landmarks,
    make_snapshots,
    make_target,
)
from sksurv_lite.datasets import make_churn_snapshots
from sksurv_lite.metrics import brier_score, cumulative_dynamic_auc, survival_scorer
from sksurv_lite.model_selection import EventStratifiedKFold, backtest
from sksurv_lite.stats import split_at_times
from tests.core.test_snapshots import CHURN

CUSTOMERS, READINGS = make_churn_snapshots(600, random_state=0)
CUTOFFS = ["2023-07-01", "2024-03-15"]


def snapshots(customers=CUSTOMERS, readings=READINGS, **options):
    customers = customers.drop(columns="total_charges")
    X, y, rows = make_snapshots(customers, readings, **CHURN | options, return_rows=True)
    return X, y, customers["signed_up"].to_numpy()[rows]


X, Y, START = snapshots()


def run(model=None, X=X, y=Y, start=START, **options):
    options = {"cutoffs": CUTOFFS, "horizon": 90, "unit": "D"} | options
    return backtest(model or CoxPH(), X, y, start=start, **options)


def test_by_hand():
    # At 4: events at ages 1 and 4 of 5 and 1 at risk, and the last three rows are active.
    y = make_target(time=[1, 4, 3, 6, 5, 2], event=[1, 1, 1, 0, 0, 1])
    scores, forecasts = backtest(
        KaplanMeier(),
        np.zeros((6, 1)),
        y,
        start=[0, 0, 3, 2, 3.5, 5],
        cutoffs=4,
        horizon=2,
        return_forecasts=True,
    )
    assert forecasts.to_numpy().tolist() == [[4, 2, 1, 0], [4, 3, 2, 1], [4, 4, 0.5, 0.25]]
    assert list(scores) == ["n", "predicted", "observed", "brier", "auc"]
    assert_allclose(scores.loc[4], [3, 1.25 / 3, 1 / 3, (1 + 1 + 0.25**2) / 3, 0])


def test_it_is_what_an_export_on_that_day_would_have_given():
    cutoff = pd.Timestamp(CUTOFFS[1])
    scores, forecasts = run(cutoffs=cutoff, return_forecasts=True)
    then = CUSTOMERS[CUSTOMERS["signed_up"] < cutoff]
    X_then, y_then, _ = snapshots(
        then, READINGS[READINGS["customer"].isin(then["customer"])], cutoff=cutoff
    )
    active = CUSTOMERS[(CUSTOMERS["signed_up"] <= cutoff) & ~(CUSTOMERS["cancelled"] <= cutoff)]
    latest = READINGS[READINGS["date"] <= cutoff].groupby("customer").last()
    today, tenure = (
        active.join(latest, on="customer")[list(X)],
        (cutoff - active["signed_up"]).dt.days,
    )
    risk = (
        CoxPH()
        .fit(X_then, y_then)
        .predict_event_probability(today, 90, given=tenure, tail="exponential")[:, 0]
    )
    left = (active["cancelled"] - cutoff).dt.days <= 90
    assert_allclose(forecasts["predicted"], risk)
    expected = [
        len(risk),
        risk.mean(),
        left.mean(),
        np.mean((risk - left) ** 2),
        roc_auc_score(left, risk),
    ]
    assert_allclose(scores.iloc[0], expected)


def test_it_agrees_with_the_metrics_under_censoring():
    lost = CUSTOMERS["signed_up"] + pd.to_timedelta(np.arange(600) * 2 + 1, unit="D")
    X, y, start = snapshots(
        CUSTOMERS.assign(seen=lost.clip(upper=pd.Timestamp("2024-12-31"))), cutoff="seen"
    )
    scores, forecasts = run(CoxPH(), X, y, start, cutoffs=CUTOFFS[1], return_forecasts=True)
    risk, given = np.full(len(y), np.nan), np.zeros(len(y))
    given[:] = y["time"]
    risk[forecasts["row"]], given[forecasts["row"]] = forecasts["predicted"], forecasts["given"]
    assert_allclose(scores["brier"], brier_score(y, 1 - risk, 90, given=given))
    assert_allclose(scores["auc"], cumulative_dynamic_auc(y, risk, 90, given=given))


class Centre(TransformerMixin, BaseEstimator):
    """A step whose output depends on every row that it was fitted to."""

    def fit(self, X, y=None):
        self.mean_ = X["hours"].mean()
        return self

    def transform(self, X):
        return X.assign(hours=(X["hours"] - self.mean_).abs())


@pytest.mark.parametrize("landmarks", [False, True, 150])
@pytest.mark.parametrize(
    "model",
    [
        RandomSurvivalForest(n_estimators=5, random_state=0),
        GridSearchCV(
            make_pipeline(Centre(), CoxPH()),
            {"coxph__alpha": [0.001, 0.1]},
            scoring=survival_scorer("neg_brier", times=90),
            cv=EventStratifiedKFold(2),
        ),
    ],
    ids=["forest", "search"],
)
def test_nothing_after_a_cutoff_changes_a_forecast(model, landmarks):
    cutoff = pd.Timestamp(CUTOFFS[0])
    rng = np.random.default_rng(0)
    customers = CUSTOMERS[(CUSTOMERS["signed_up"] <= cutoff) | (rng.random(600) < 0.5)].copy()
    is_later = customers["signed_up"] > cutoff
    customers.loc[is_later, "contract"] = "a new kind"
    other_end = customers["signed_up"].clip(lower=cutoff) + pd.to_timedelta(
        rng.integers(1, 400, len(customers)), unit="D"
    )
    customers["cancelled"] = customers["cancelled"].where(
        customers["cancelled"] <= cutoff, other_end
    )
    ends = READINGS["customer"].map(customers.set_index("customer")["cancelled"])
    readings = READINGS[READINGS["date"] < ends].copy()
    readings.loc[readings["date"] > cutoff, "hours"] = -5.0
    results = [
        run(model, *data, cutoffs=cutoff, landmarks=landmarks, return_forecasts=True)
        for data in ((X, Y, START), snapshots(customers, readings))
    ]
    assert_array_equal(results[0][1]["predicted"], results[1][1]["predicted"])
    assert results[0][0]["observed"].item() != results[1][0]["observed"].item()


def test_landmarks_made_beforehand_need_their_own_dates():
    landmarks = make_landmarks(X, Y)
    own_dates = START + Y["entry"].astype("m8[D]")
    assert_frame_equal(run(CoxPH(), *landmarks, own_dates), run(landmarks=True))
    with pytest.raises(ValueError, match="For landmarks, give each one's own date"):
        run(CoxPH(), *landmarks, START)
    with pytest.raises(ValueError, match="start differs between"):
        run(start=own_dates)


def test_numbers_polars_units_and_workers_change_nothing(capsys):
    expected = run().to_numpy()
    days = [np.array(dates, "M8[D]").astype(int) for dates in (START, CUTOFFS)]
    assert_allclose(run(start=days[0], cutoffs=days[1], unit=None), expected)
    assert_allclose(run(X=pl.from_pandas(X), start=pl.Series(START.astype("M8[us]"))), expected)
    _, in_months, _ = snapshots(unit="M")
    assert_allclose(run(y=in_months, horizon=90 / 30.436875, unit="M"), expected)
    assert not capsys.readouterr().err
    with joblib.parallel_config("threading"):
        assert_allclose(run(n_jobs=2, verbose=1), expected)
    assert "2/2" in capsys.readouterr().err


def lives(n, causes=False):
    """Return accounts with constant hazards, watched until 36, and their true risk of 3."""
    rng = np.random.default_rng(0)
    x, start = rng.normal(size=(n, 1)), rng.uniform(0, 30, n)
    rate = 0.04 * np.exp(0.7 * x[:, 0])
    total = rate + 0.1 * causes
    time = rng.exponential(1 / total)
    status = np.where(time > 36 - start, "open", np.where(rng.random(n) < rate / total, "a", "b"))
    y = make_target(time=np.minimum(time, 36 - start), event=status, censored_value="open")
    return x, y, start, rate / total * -np.expm1(-3 * total)


@pytest.mark.parametrize(("model", "cause"), [(CoxPH(), None), (CauseSpecific(CoxPH()), "a")])
def test_forecasts_match_a_known_truth(model, cause):
    x, y, start, truth = lives(20_000, cause is not None)
    scores, forecasts = backtest(
        model, x, y, start=start, cutoffs=[15, 30], horizon=3, cause=cause, return_forecasts=True
    )
    own = pd.Series(truth[forecasts["row"]])
    assert np.abs(forecasts["predicted"] - own).mean() < 0.01
    for column, expected in {"predicted": own, "observed": own, "brier": own * (1 - own)}.items():
        assert_allclose(scores[column], expected.groupby(forecasts["cutoff"]).mean(), atol=0.012)


def test_weights_are_repeated_rows():
    x, y, start, _ = lives(400)
    weight = np.arange(400) % 3
    rows, options = np.arange(400).repeat(weight), {"cutoffs": 20, "horizon": 3, "tail": "flat"}
    weighted = backtest(CoxPH(ties="breslow"), x, y, start=start, sample_weight=weight, **options)
    repeated = backtest(CoxPH(ties="breslow"), x[rows], y[rows], start=start[rows], **options)
    assert_allclose(weighted.drop(columns="n"), repeated.drop(columns="n"))
    scaled = make_pipeline(StandardScaler(), CoxPH(ties="breslow"))
    piped = backtest(scaled, x, y, start=start, sample_weight=weight, **options)
    assert_allclose(piped, weighted)


def test_a_quiet_period_has_no_auc():
    y = make_target(time=[1, 9, 9], event=[1, 0, 0])
    scores = backtest(KaplanMeier(), np.zeros((3, 1)), y, start=[0, 0, 1], cutoffs=4, horizon=2)
    assert scores["observed"].item() == 0
    assert np.isnan(scores["auc"].item())


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"unit": None}, "in which unit"),
        ({"cutoffs": "2024-12-01"}, "Follow-up ends 30 after the cut-off 2024-12-01"),
        ({"cutoffs": "2020-01-01"}, "no row is active"),
        ({"cutoffs": [5]}, "cutoffs hold numbers but start do not"),
        ({"cutoffs": []}, "cutoffs is empty"),
        ({"cutoffs": [None]}, "cutoffs is missing"),
        ({"start": START[1:]}, "start has"),
        ({"X": X.reset_index(drop=True), "start": pd.Series(START)[::-1]}, "different orders"),
        ({"horizon": 0}, "horizon must be"),
        ({"landmarks": 30}, "landmarks must be"),
        ({"landmarks": True, "y": Y[["event", "time"]]}, "needs snapshots"),
        ({"cause": "price"}, "needs a target with causes"),
        ({"model": CoxPH(alpha=-1)}, "at the cut-off 2023-07-01"),
    ],
)
def test_refusals(options, message):
    with pytest.raises(ValueError, match=message):
        run(**options)


def test_cutting_rows_into_intervals_changes_no_score():
    x, y, start, _ = lives(500)
    pieces, cut, rows = split_at_times(x, y, [1, 2.5, 7], return_rows=True)
    options = {"cutoffs": [10, 20], "horizon": 3}
    assert_frame_equal(
        backtest(CoxPH(), pieces, cut, start=start[rows], **options),
        backtest(CoxPH(), x, y, start=start, **options),
    )


@pytest.mark.parametrize("cutoff", [24.5, 30, 35.5])
def test_a_repeating_tail_forecasts_renewals_wherever_the_records_end(cutoff):
    years = np.random.default_rng(0).geometric(0.3, 20_000)
    y = make_target(time=12.0 * years, event=np.ones(len(years)))
    plan = {"start": np.zeros(len(y)), "cutoffs": cutoff, "horizon": 12, "tail": 12}
    scores = backtest(KaplanMeier(), np.zeros((len(y), 1)), y, **plan)
    assert_allclose(scores[["predicted", "observed"]], 0.3, atol=0.015)
