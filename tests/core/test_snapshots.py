import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from sksurv_lite import CoxPH, make_snapshots, target_from_dates
from sksurv_lite.datasets import make_churn_snapshots

SUBJECTS = pd.DataFrame(
    {
        "id": ["b", "a", "c"],
        "from": [10, 0, 5],
        "to": [25, np.nan, 50],
        "why": ["price", None, "moved"],
        "plan": ["pro", "basic", "plus"],
    }
)
READINGS = pd.DataFrame(
    {"id": list("abbbbcac"), "day": [20, 20, 2, 8, 25, 12, 0, 45], "use": range(1, 9)}
)
NAMES = {"on": "id", "start": "from", "end": "to", "date": "day", "cutoff": 40, "cause": "why"}
CHURN = {
    "on": "customer",
    "start": "signed_up",
    "end": "cancelled",
    "date": "date",
    "cutoff": "2024-12-31",
}
LIBRARIES = pytest.mark.parametrize("library", [pd.DataFrame, pl.from_pandas, pa.table])


def join(subjects=SUBJECTS, readings=READINGS, **options):
    return make_snapshots(subjects, readings, **NAMES | options)


def as_pandas(frame):
    return frame if isinstance(frame, pd.DataFrame) else frame.to_pandas()


@LIBRARIES
def test_by_hand(library):
    subjects = library(SUBJECTS)
    X, y, rows = join(subjects, library(READINGS), return_rows=True)
    assert type(X) is type(subjects)
    assert as_pandas(X).to_dict("list") == {
        "plan": ["pro", "pro", "basic", "basic", "plus"],
        "use": [4, 2, 7, 1, 6],
    }
    assert y[["entry", "time", "event", "cause", "subject"]].tolist() == [
        (0, 10, False, "", 0),
        (10, 15, True, "price", 0),
        (0, 20, False, "", 1),
        (20, 40, False, "", 1),
        (7, 35, False, "", 2),
    ]
    assert rows.tolist() == [0, 0, 1, 1, 2]


def test_identifiers_as_the_index():
    before = SUBJECTS.copy(), READINGS.copy()
    X, _ = join(SUBJECTS.set_index("id"), READINGS.set_index(["id", "day"]))
    assert X.equals(join()[0])
    assert X.index.tolist() == list("bbaac")
    assert SUBJECTS.equals(before[0])
    assert READINGS.equals(before[1])


@LIBRARIES
def test_subjects_with_no_reading(library):
    tables = (
        library(SUBJECTS),
        library(READINGS[READINGS["id"] != "b"].assign(note="x").reset_index(drop=True)),
    )
    with pytest.warns(UserWarning, match=r"1 subject\(s\), of whom 1 had the event.*'b'"):
        assert len(join(*tables)[1]) == 3
    X, y = join(*tables, before_first="missing")
    assert_array_equal(as_pandas(X)["use"], [np.nan, 7, 1, np.nan, 6])
    assert as_pandas(X)["note"].isna().tolist() == [True, False, False, True, False]
    assert y[["entry", "time", "event"]][[0, 3]].tolist() == [(0, 15, True), (0, 7, False)]


def test_integer_column_labels():
    X, _ = join(readings=READINGS.rename(columns={"use": 0}), before_first="missing")
    assert_array_equal(X[0], [4, 2, 7, 1, np.nan, 6])


def test_a_reading_after_the_end_warns_and_changes_nothing():
    late = pd.concat([READINGS, pd.DataFrame({"id": ["b"], "day": [26], "use": [0]})])
    with pytest.warns(UserWarning, match="position 8, are dated after their subject's end"):
        X, y = join(readings=late)
    assert X.equals(join()[0])
    assert_array_equal(y, join()[1])


def test_windows_of_observation_by_subject():
    X, y = join(SUBJECTS.assign(seen=[22, 30, 60]), cutoff="seen", observed_from=21)
    assert list(X) == ["plan", "use"]
    assert X["use"].tolist() == [2, 1, 6, 8]
    assert y[["entry", "time", "cause"]].tolist() == [
        (11, 12, ""),
        (21, 30, ""),
        (16, 40, ""),
        (40, 45, "moved"),
    ]


def test_a_same_day_cancellation_counts():
    day = ["2024-05-05"]
    subjects = pd.DataFrame({"customer": [1], "signed_up": day, "cancelled": day})
    _, y = make_snapshots(subjects, pd.DataFrame({"customer": [1], "date": day, "x": 1}), **CHURN)
    assert y.tolist() == [(True, 0.5, 0, 0)]


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"readings": READINGS.iloc[[0, 1, 2, 1]]}, "same subject at the same moment.*position 1"),
        ({"readings": READINGS.replace("c", "z")}, "subjects lacks, such as 'z'.*position 5, 7"),
        ({"readings": READINGS.replace({"day": {2: np.nan}})}, "no 'day'.*position 2"),
        ({"readings": READINGS.assign(plan=1)}, "Both tables have the column 'plan'"),
        ({"readings": READINGS.assign(day=READINGS["day"] + 99)}, "No reading is dated before"),
        ({"readings": READINGS[:0]}, "snapshots is empty"),
        ({"readings": READINGS.to_numpy()}, "must be a DataFrame"),
        ({"readings": pl.from_pandas(READINGS)}, "Convert one"),
        ({"readings": pl.from_pandas(READINGS).lazy()}, "collect"),
        ({"subjects": SUBJECTS.iloc[[0, 1, 2, 0]]}, "repeats a 'id'.*position 3"),
        ({"subjects": SUBJECTS.assign(to=[10, 9, 9])}, "event at its entry.*position 0"),
        ({"subjects": SUBJECTS.assign(why=None)}, "cause is missing"),
        ({"end": "left"}, "no column 'left'"),
        ({"cutoff": "2024-01-01"}, "numbers but cutoff do not"),
        ({"cutoff": [40, 40, 40]}, "one moment"),
        ({"cutoff": "seen"}, "no column of subjects"),
        ({"before_first": "drop"}, "before_first must be"),
    ],
)
def test_refusals(arguments, message):
    with pytest.raises((ValueError, TypeError), match=message):
        join(**arguments)


@LIBRARIES
def test_rows_add_up_to_each_life_and_hold_the_reading_at_entry(library):
    customers, readings = make_churn_snapshots(300, random_state=0)
    shuffled = readings.sample(frac=1, random_state=0, ignore_index=True)
    X, y, rows = make_snapshots(library(customers), library(shuffled), **CHURN, return_rows=True)
    whole = target_from_dates(
        start=customers["signed_up"], end=customers["cancelled"], cutoff=CHURN["cutoff"]
    )
    assert_array_equal(np.bincount(rows, y["time"] - y["entry"]), whole["time"])
    assert_array_equal(np.bincount(rows, y["event"]), whole["event"])
    dates = customers["signed_up"].to_numpy()[rows] + y["entry"].astype("m8[D]")
    keys = list(zip(customers["customer"].to_numpy()[rows], dates, strict=True))
    assert_array_equal(X["hours"], readings.set_index(["customer", "date"])["hours"].loc[keys])


def test_cox_recovers_the_simulated_effects():
    customers, readings = make_churn_snapshots(5000, random_state=0)
    X, y = make_snapshots(customers.drop(columns="total_charges"), readings, **CHURN)
    summary = CoxPH().fit(X, y).summary()
    assert_allclose((summary["coef"] - [-0.7, 0.01, -0.08, 0.3]) / summary["se"], 0, atol=3)
