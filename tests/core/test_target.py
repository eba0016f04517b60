import datetime as dt

import numpy as np
import pandas as pd
import polars as pl
import pytest

from sksurv_lite import make_target, target_from_dates

EXPECTED = [(True, 3.0), (False, 12.0), (True, 0.0)]


@pytest.mark.parametrize(
    "arguments",
    [
        {"event": [True, False, True]},
        {"event": np.array([1.0, 0.0, 1.0])},
        {"event": pd.Series([1, 0, 1], dtype="Int64")},
        {"event": pd.Series([True, False, True], dtype="boolean")},
        {"event": pl.Series(["Yes", "No", "Yes"]), "event_value": "Yes"},
        {"event": pd.Categorical(["Yes", "No", "Yes"]), "event_value": "Yes"},
        {"event": [2, 1, 2], "event_value": 2},
        {"event": [1, 0, 2], "event_value": [1, 2]},
        {"event": [False, True, False], "event_value": False},
        {"time": pd.Series([3, 12, 0], dtype="Int64", index=[7, 7, 1])},
        {"time": pl.Series([3, 12, 0])},
        {"time": pd.to_timedelta([21, 84, 0], unit="D"), "unit": "W"},
        {"time": [dt.timedelta(days=d) for d in (3, 12, 0)], "unit": "D"},
        {"time": pl.Series([dt.timedelta(hours=h) for h in (3, 12, 0)]), "unit": "h"},
    ],
)
def test_forms_of_time_and_event(arguments):
    y = make_target(**{"time": [3, 12, 0], "event": [1, 0, 1]} | arguments)
    assert y.dtype == np.dtype([("event", bool), ("time", np.float64)])
    assert y.tolist() == EXPECTED


def test_entry_and_subject():
    y = make_target(time=[4, 9, 5], event=[0, 1, 0], entry=[0, 4, 1], subject=["x", "x", "a"])
    assert y.dtype.names == ("event", "time", "entry", "subject")
    assert y.tolist() == [(False, 4, 0, 1), (True, 9, 4, 1), (False, 5, 1, 0)]


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"time": [1, np.nan, 3]}, r"time is missing \(NaN\) in 1 row\(s\), at position 1"),
        ({"time": pd.Series([1, None, 3], dtype="Int64")}, "time is missing"),
        ({"time": [1, np.inf, 3]}, "time is infinite"),
        ({"time": [1, -2, -3]}, "time is negative in 2 row.*position 1, 2"),
        ({"time": ["1", "soon", "3"]}, "time must hold numbers.*soon"),
        ({"time": [1, 2]}, "lengths differ"),
        ({"time": np.ones((3, 2))}, "one value for each row"),
        ({"time": pd.to_timedelta([1, 2, 3], unit="D")}, "timedeltas.*unit"),
        ({"time": pd.date_range("2024", periods=3)}, "target_from_dates"),
        ({"time": [], "event": []}, "empty"),
        ({"entry": [0, 2, 0]}, "entry is at or after time.*position 1"),
        ({"time": [1, 2, 0.1 + 0.2], "entry": [0, 0, 0.3]}, "entry is at or after time"),
        ({"event": [1, None, 0]}, "event is missing.*position 1"),
        ({"event": ["Yes", np.nan, "No"], "event_value": "Yes"}, "event is missing"),
        ({"event": [1, 2, 2]}, "holds 1, 2.*event_value"),
        ({"event": [0, 1, 2]}, "holds 0, 1, 2.*event_value"),
        ({"event": ["yes", "no", "no"]}, "holds 'yes', 'no'.*event_value"),
        ({"event": ["Yes", "No", "yes "], "event_value": "Yes"}, "'yes ', which is spelt almost"),
        ({"event": ["Yes", "No", "No"], "event_value": "Left"}, "not among the values 'Yes', 'No'"),
        ({"subject": [1, None, 2]}, "subject is missing"),
        (
            {"time": pd.Series([1, 2, 3]), "event": pd.Series([1, 0, 0], index=[2, 1, 0])},
            "same index in different orders",
        ),
    ],
)
def test_bad_targets(arguments, message):
    with pytest.raises(ValueError, match=message):
        make_target(**{"time": [1, 2, 3], "event": [1, 0, 1]} | arguments)


START = ["2024-01-01", "2024-01-01", "2024-01-11", "2024-01-21"]
END = ["2024-03-20", "2024-01-31", None, "2024-01-26"]
DAYS = [(False, 30), (True, 30), (False, 20), (True, 5)]


@pytest.mark.parametrize(
    "convert",
    [
        list,
        pd.Series,
        pd.to_datetime,
        lambda dates: [date or "" for date in dates],
        lambda dates: np.array(dates, "datetime64[D]"),
        lambda dates: [date and dt.date.fromisoformat(date) for date in dates],
        lambda dates: pl.Series(dates),
        lambda dates: pl.Series(dates).str.to_date(),
        lambda dates: pd.Series(pd.to_datetime(dates)).convert_dtypes(dtype_backend="pyarrow"),
    ],
)
def test_forms_of_dates(convert):
    y = target_from_dates(start=convert(START), end=convert(END), cutoff="2024-01-31")
    assert y.tolist() == DAYS


@pytest.mark.parametrize("library", [pd.Series, lambda dates: pl.from_pandas(pd.Series(dates))])
def test_time_zones(library):
    start = library(pd.to_datetime(["2024-01-01 09:00"] * 2).tz_localize("Asia/Tokyo"))
    end = ["2024-01-01T06:00-05:00", None]
    y = target_from_dates(start=start, end=end, cutoff="2024-01-02T00:00Z", unit="h")
    assert y.tolist() == [(True, 11), (False, 24)]
    with pytest.raises(ValueError, match="start and end carry a time zone but cutoff do not"):
        target_from_dates(start=start, end=end, cutoff="2024-01-02")


def test_nobody_has_left_yet():
    y = target_from_dates(start=START, end=pd.Series([np.nan] * 4), cutoff=dt.date(2024, 1, 31))
    assert y.tolist() == [(False, 30), (False, 30), (False, 20), (False, 10)]


def test_observed_from_sets_entry():
    y = target_from_dates(start=START, end=END, cutoff="2024-01-31", observed_from="2024-01-15")
    assert y["entry"].tolist() == [14, 14, 4, 0]
    assert y[["event", "time"]].tolist() == DAYS


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"cutoff": "2024-01-15"}, "start is after the cutoff.*position 3"),
        ({"end": ["2023-01-01", *END[1:]]}, "end is before start.*position 0"),
        ({"start": [None, *START[1:]]}, "start is missing"),
        ({"end": ["03/04/2024", *END[1:]]}, "end is not an ISO 8601 date.*position 0"),
        ({"end": [1, 2, 3, 4]}, "end holds numbers"),
        ({"end": END[:2]}, "lengths differ"),
        ({"observed_from": "2024-01-28"}, "never at risk"),
        ({"start": ["2024-01-01T00:00Z", *START[1:]]}, "start.*time zone"),
        ({"start": [*START[:3], "2024-01-01T00:00+09:00"]}, "start.*time zone"),
    ],
)
def test_bad_dates(arguments, message):
    with pytest.raises(ValueError, match=message):
        target_from_dates(**{"start": START, "end": END, "cutoff": "2024-01-31"} | arguments)
