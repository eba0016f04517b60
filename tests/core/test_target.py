import datetime as dt

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest

from sksurv_lite import KaplanMeier, make_interval_target, make_target, target_from_dates
from sksurv_lite._data.target import check_target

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
        ({"end": pd.period_range("2024-01", periods=4, freq="M")}, "end holds periods"),
        ({"end": END[:2]}, "lengths differ"),
        ({"observed_from": "2024-01-28"}, "never at risk"),
        ({"start": ["2024-01-01T00:00Z", *START[1:]]}, "start.*time zone"),
        ({"start": [*START[:3], "2024-01-01T00:00+09:00"]}, "start.*time zone"),
    ],
)
def test_bad_dates(arguments, message):
    with pytest.raises(ValueError, match=message):
        target_from_dates(**{"start": START, "end": END, "cutoff": "2024-01-31"} | arguments)


@pytest.mark.parametrize(
    "convert",
    [
        lambda dates: dates,
        lambda dates: dates.astype(str),
        lambda dates: [date.to_pydatetime() for date in dates],
        lambda dates: dates.convert_dtypes(dtype_backend="pyarrow"),
        pl.from_pandas,
        pa.array,
    ],
)
def test_a_day_on_which_the_clocks_change_is_one_day(convert):
    start, end, cutoff = (
        convert(pd.Series(pd.to_datetime([date]).tz_localize("Europe/Berlin")))
        for date in ("2023-03-10", "2023-04-09", "2023-12-01")
    )
    assert target_from_dates(start=start, end=end, cutoff=cutoff)["time"] == 30
    assert target_from_dates(start=start, end=end, cutoff=cutoff, unit="h")["time"] == 719


def test_time_never_runs_backwards_in_autumn():
    moments = pd.date_range("2023-10-28 22:45", periods=12, freq="20min", tz="UTC")
    moments = moments.tz_convert("Europe/Berlin")
    y = target_from_dates(start=moments[:-1], end=moments[1:], cutoff="2024-01-01T00:00Z")
    assert y["time"].sum() * 24 == pytest.approx(11 / 3 - 1)


@pytest.mark.parametrize(
    "end",
    [
        ["9999-12-31", " 2024-01-06 "],
        ["9999-12-31 23:59:59", "2024-01-06"],
        ["  ", "2024-01-06"],
        [dt.date.max, dt.date(2024, 1, 6)],
        [dt.datetime.max, dt.datetime(2024, 1, 6)],
        np.array(["9999-12-31", "2024-01-06"], "M8[D]"),
        np.ma.array(np.array(["2024-01-02", "2024-01-06"], "M8[D]"), mask=[1, 0]),
        pl.Series([dt.date.max, dt.date(2024, 1, 6)]),
        pa.array([dt.date.max, dt.date(2024, 1, 6)]),
        pd.array([dt.date.max, dt.date(2024, 1, 6)], pd.ArrowDtype(pa.date32())),
    ],
)
def test_ways_to_say_no_end_yet(end):
    y = target_from_dates(start=np.array(START[:2], "M8[ns]"), end=end, cutoff=" 2024-01-31")
    assert y.tolist() == [(False, 30), (True, 5)]


@pytest.mark.parametrize(("unit", "expected"), [("Y", 400), ("M", 4800)])
def test_mean_months_and_years(unit, expected):
    y = target_from_dates(start=["1800-01-01"], end=[None], cutoff="2200-01-01", unit=unit)
    assert y["time"] == expected
    years = make_target(time=pd.to_timedelta([365.2425], unit="D"), event=[1], unit=unit)
    assert years["time"] == pytest.approx(expected / 400)
    with pytest.raises(ValueError, match="unit must be"):
        target_from_dates(start=START, end=END, cutoff="2024-01-31", unit="fortnight")


def test_a_same_day_cancellation_counts_with_observed_from():
    dates = {
        "start": [*START, "2024-01-05", "2024-01-31"],
        "end": [*END, "2024-01-05", None],
        "cutoff": "2024-01-31",
    }
    y = target_from_dates(**dates, observed_from="2023-01-01")
    assert y[-2:].tolist() == [(True, 0.5, 0), (False, 0.5, 0)]
    survival = [
        KaplanMeier().fit(None, target).summary([1, 5, 30])["survival"]
        for target in (y, target_from_dates(**dates))
    ]
    assert survival[0].tolist() == survival[1].tolist()
    assert survival[0][0] == pytest.approx(5 / 6)


@pytest.mark.parametrize("library", [list, pd.Series, pd.Categorical, pl.Series, pa.array])
def test_causes_from_dates_forget_what_came_after_the_cutoff(library):
    dates = {"start": START, "end": END, "cutoff": "2024-01-31"}
    y = target_from_dates(**dates, cause=library(["moved", "price", None, "debt"]))
    assert y["cause"].tolist() == ["", "price", "", "debt"]
    assert check_target(y).causes.tolist() == ["debt", "price"]
    numbered = target_from_dates(**dates, cause=library([3, 2, None, 1]))
    assert numbered["cause"].tolist() == [0, 2, 0, 1]
    for missing in (None, ""):
        with pytest.raises(ValueError, match=r"cause is missing.*position 1"):
            target_from_dates(**dates, cause=library(["moved", missing, None, "debt"]))


@pytest.mark.parametrize(
    ("status", "censored_value", "causes"),
    [
        ([2, 0, 1], 0, [1, 2]),
        ([2.0, 0.0, 1.0], 0, [1, 2]),
        ([2, 9, 0], 9, [0, 2]),
        (np.array([2, 0, 1], np.uint8), 0, [1, 2]),
        (pd.array([2, None, 1], "Int64"), pd.NA, [1, 2]),
        (["paid", None, "bad"], np.nan, ["bad", "paid"]),
        (pl.Series(["paid", "open", "bad"]), ["open", None], ["bad", "paid"]),
        (pd.Categorical(["paid", "", "bad"]), "", ["bad", "paid"]),
    ],
)
def test_forms_of_causes(status, censored_value, causes):
    y = make_target(time=[1, 2, 3], event=status, censored_value=censored_value)
    assert y["event"].tolist() == [True, False, True]
    for form in (y, pd.DataFrame(y), pl.from_numpy(y), check_target(y).as_target()):
        outcome = check_target(form)
        assert (outcome.causes.tolist(), outcome.cause.tolist()) == (causes, [1, -1, 0])
    assert check_target(y[:1]).causes.tolist() == causes[1:]


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"event_value": 1}, "not both"),
        ({"event": [0, 1.5, 2]}, "text or integers"),
        ({"event": [0, np.inf, 2]}, "text or integers"),
        ({"event": [0, None, 2]}, "event is missing.*censored_value=numpy.nan"),
        ({"event": ["0", "1", "2"]}, "'0', which is spelt almost"),
        ({"event": ["a", "b", "c"]}, "not among the values"),
        ({"event": ["open", "\uff4fpen", "b"], "censored_value": "open"}, "spelt almost"),
        ({"event": []}, "lengths differ"),
    ],
)
def test_bad_causes(arguments, message):
    with pytest.raises(ValueError, match=message):
        make_target(**{"time": [1, 2, 3], "event": [0, 1, 2], "censored_value": 0} | arguments)


def test_causes_that_differ_only_in_spelling_warn():
    with pytest.warns(UserWarning, match="'paid' and 'Paid '"):
        make_target(time=[1, 2, 3], event=["open", "paid", "Paid "], censored_value="open")


def test_interval_targets():
    lower, upper = np.array([np.nan, 0, 2, 3, 0.3, 5]), np.array([2, 4, np.nan, np.inf, 0.1 * 3, 8])
    y = make_interval_target(lower=lower, upper=upper, entry=[0, 1, 1, 0, 0, 5])
    assert np.isnan([lower[0], upper[2]]).all()
    assert y["lower"].tolist() == [0, 1, 2, 3, 0.3, 5]
    assert y["upper"].tolist() == [2, 4, np.inf, np.inf, 0.3, 8]
    outcome = check_target(pd.DataFrame(y), kinds=("interval",))
    assert outcome.event.tolist() == [True, True, False, False, True, True]
    assert outcome.as_target().tolist() == y.tolist()
    with pytest.raises(ValueError, match=r"interval-censored.*Turnbull"):
        check_target(y)
    days = {"lower": pd.to_timedelta([None, "7D"]), "upper": pd.to_timedelta(["14D", None])}
    assert make_interval_target(**days, unit="W").tolist() == [(0, 2), (1, np.inf)]


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"lower": [None, 2], "upper": [None, 3]}, "both missing.*position 0"),
        ({"lower": [-1, 2]}, "lower is negative"),
        ({"lower": [np.inf, 2]}, "lower is infinite"),
        ({"upper": [3, 1]}, "upper is below lower.*position 1"),
        ({"entry": [0, 2.5]}, "entry is after lower.*position 1"),
        ({"upper": pd.date_range("2024", periods=2)}, "upper holds dates"),
    ],
)
def test_bad_intervals(arguments, message):
    with pytest.raises(ValueError, match=message):
        make_interval_target(**{"lower": [1, 2], "upper": [3, 4]} | arguments)
