import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from numpy.testing import assert_array_equal

from sksurv_lite import CoxPH, GradientBoostingSurvival, make_landmarks, make_snapshots, make_target
from sksurv_lite.datasets import make_churn_snapshots
from tests.core.test_snapshots import CHURN

# Subject 0 has an event and goes on; 1 is unseen for a while; 2 has round-off between its rows.
Y = make_target(
    subject=[0, 0, 0, 1, 1, 1, 2, 2],
    entry=[0, 2, 5, 1, 4, 6, 0, 0.1 + 0.2],
    time=[2, 5, 9, 3, 6, 7, 0.3, 1.3],
    event=["-", "a", "-", "-", "-", "b", "-", "a"],
    censored_value="-",
)
X = pd.DataFrame({"x": np.arange(8.0)})


@pytest.mark.parametrize("library", [pd.DataFrame, pl.from_pandas, pa.table, np.array])
def test_by_hand_in_any_order(library):
    order = np.random.default_rng(0).permutation(8)
    table = library(X.iloc[order].reset_index(drop=True))
    features, y = make_landmarks(table, Y[order])
    assert type(features) is type(table)
    assert_array_equal(features, np.column_stack([order, Y["entry"][order]]))
    y = y[np.argsort(order)]
    assert y.dtype.names == ("event", "time", "subject", "cause")
    assert y["time"] == pytest.approx([5, 3, 4, 2, 3, 1, 1.3, 1])
    assert y["cause"].tolist() == ["a", "a", "", "", "b", "b", "a", "a"]
    assert_array_equal(y["event"], y["cause"] != "")


def test_a_horizon_censors_later_events_only():
    features, y = make_landmarks(X, Y, 3)
    assert list(features) == ["x", "time_so_far"]
    assert list(X) == ["x"]
    assert y[["event", "time", "cause"]][:3].tolist() == [(0, 3, ""), (1, 3, "a"), (0, 3, "")]


def test_subjects_keep_their_numbers():
    assert make_landmarks(X[3:], Y[3:])[1]["subject"].tolist() == [1, 1, 1, 2, 2]


def test_refusals():
    for arguments, message in [
        ((X, Y[["event", "time"]]), "y has none"),
        ((X.assign(time_so_far=0), Y), "already has a column"),
        ((X, Y, 0), "horizon must be"),
        ((X[1:], Y), "lengths differ"),
        ((X, Y[[0, 0, 2, 3, 4, 5, 6, 7]]), "overlap"),
    ]:
        with pytest.raises(ValueError, match=message):
            make_landmarks(*arguments)


def test_landmarks_mend_the_long_forecast_that_frozen_features_overstate():
    customers, readings = make_churn_snapshots(6000, random_state=0)
    X, y = make_snapshots(customers.drop(columns="total_charges"), readings, **CHURN)
    features, to_go = make_landmarks(X, y, 365)
    dates = customers.set_index("customer")["signed_up"][X.index].to_numpy() + y["entry"].astype(
        "m8[D]"
    )
    judged = np.flatnonzero(dates < np.datetime64("2024"))[::5]  # a whole year is known
    left = to_go["event"][judged]
    frozen = (
        CoxPH()
        .fit(X, y)
        .predict_event_probability(X.iloc[judged], 365, given=y["entry"][judged], tail="flat")
    )
    # The effect of a reading fades, which the booster can follow and Cox cannot.
    booster = GradientBoostingSurvival(random_state=0).fit(features, to_go)
    mended = booster.predict_event_probability(features.iloc[judged], 365)
    errors = []
    for risk in (frozen[:, 0], mended[:, 0]):
        top = risk > np.quantile(risk, 0.9)
        errors.append(risk[top].mean() - left[top].mean())
    assert errors[0] > 0.2
    assert abs(errors[1]) < 0.04
