"""Join a table of subjects and a table of dated readings into (entry, time] rows."""

from typing import Any, NamedTuple

import narwhals as nw
import numpy as np
import pandas as pd

from sksurv_lite._core.checks import check_option, listing, refuse_rows, warn
from sksurv_lite._core.ranking import rank_values
from sksurv_lite._core.segments import group_rows
from sksurv_lite._core.typing import Floats, Ints
from sksurv_lite._data.calendar import read_calendar
from sksurv_lite._data.columns import as_column, is_frame, refuse_lazy
from sksurv_lite._data.dates import Lives, known_causes, read_lives, with_causes
from sksurv_lite._data.target import make_target

_NO_READING = -1


class _Intervals(NamedTuple):
    """The stretches of the calendar, (begin, stop], over which one reading was the latest."""

    owner: Ints  # a position in `subjects`
    reading: Ints  # a position in `snapshots`, or _NO_READING
    begin: Floats
    stop: Floats


def make_snapshots(
    subjects: Any,
    snapshots: Any,
    *,
    on: str,
    start: str,
    end: str,
    date: str,
    cutoff: Any,
    observed_from: Any = None,
    cause: str | None = None,
    unit: str = "D",
    before_first: str = "skip",
    return_rows: bool = False,
) -> tuple[Any, ...]:
    """Join subjects and their dated readings into rows that hold only what was known at entry.

    Each reading holds from its date until the subject's next reading, end or cutoff. Of the
    readings up to a subject's start, the latest holds from time 0. A reading on or after the end or
    the cutoff forecasts nothing, so it makes no row; those after the end get a warning. Two
    readings of one subject at one moment are refused, as are readings of unknown subjects.

    Parameters
    ----------
    subjects : DataFrame
        One row a subject. Its columns that are not named below are features that never change.
    snapshots : DataFrame
        One row a reading, in any order, from the same library as `subjects`. Its columns other than
        `on` and `date` are features.
    on : str
        The column that identifies the subject, in both tables.
    start, end : str
        The columns of `subjects` that say when the clock started and when the event happened, as
        in `target_from_dates`. All moments may also be numbers.
    date : str
        The column of `snapshots` that says when the reading became known. A month's usage is known
        at that month's end.
    cutoff : date, number or str
        The last moment that the records cover, or the column of `subjects` that holds it.
    observed_from : date, number or str, optional
        Likewise the first, if those who left earlier are absent from `subjects`.
    cause : str, optional
        The column of `subjects` that says why each ended, if causes compete.
    unit : str, default="D"
        The unit of the times, if the moments are dates.
    before_first : {"skip", "missing"}, default="skip"
        What to do with the time before a subject's first reading. With "skip" the subject enters at
        that reading, and one with none has no row, with a warning. With "missing" that time gets a
        row whose readings are missing, which a forest takes as it is.
    return_rows : bool, default=False
        Whether to return each row's position in `subjects` too, to look up its start or weight.

    Returns
    -------
    X : DataFrame
        In the order of `subjects`, then of time. In pandas its index is the identifier.
    y : structured array
        With `entry` and `subject`.
    rows : ndarray
        Only with `return_rows`.

    Examples
    --------
    >>> customers = pd.DataFrame({"id": ["a"], "joined": ["2024-01-01"], "left": ["2024-02-11"]})
    >>> usage = pd.DataFrame({"id": "a", "day": ["2024-01-01", "2024-02-01"], "logins": [9, 2]})
    >>> X, y = make_snapshots(
    ...     customers, usage, on="id", start="joined", end="left", date="day", cutoff="2024-06-30"
    ... )
    >>> X["logins"].tolist(), y[["entry", "time", "event"]].tolist()
    ([9, 2], [(0.0, 31.0, False), (31.0, 41.0, True)])
    """
    check_option("before_first", before_first, ("skip", "missing"))
    fixed = _read_frame(subjects, "subjects", on, [start, end, *([cause] if cause else [])])
    varying = _read_frame(snapshots, "snapshots", on, [date])
    named = {"start": start, "end": end, "cutoff": cutoff, "observed_from": observed_from}
    columns = {k: v for k, v in named.items() if isinstance(v, str) and v in fixed.columns}
    fixed_features = [c for c in fixed.columns if c not in (on, cause, *columns.values())]
    varying_features = [c for c in varying.columns if c not in (on, date)]
    _check_joinable(fixed, varying, [c for c in fixed_features if c in varying_features])
    for name in {"cutoff", "observed_from"} - columns.keys():
        if isinstance(named[name], str) and not named[name].strip()[:4].isdigit():
            raise ValueError(
                f"{name}={named[name]!r} is no ISO 8601 date, and no column of subjects."
            )
    if any(np.ndim(value) for value in (cutoff, observed_from)):
        raise ValueError("cutoff and observed_from are each one moment, or a column's name.")

    moments = {k: v for k, v in named.items() if v is not None or k == "cutoff"}
    moments |= {name: fixed[column].to_native() for name, column in columns.items()}
    calendar = read_calendar(moments | {"date": varying[date].to_native()}, unit)
    lives, dates = read_lives(calendar, with_entry=True), calendar.moments["date"]
    refuse_rows(~np.isfinite(dates), f"snapshots has no {date!r}", "Date or remove the readings.")
    ids = pd.Index(as_column(fixed[on].to_native(), on), name=on)
    owners = _find_owners(ids, as_column(varying[on].to_native(), on))
    rows, readings, begin, stop = _cut(lives, owners, dates, before_first == "missing")
    _report_unused(lives, ids, owners, dates, rows)

    origin, event = lives.start[rows], lives.event[rows] & (stop == lives.last_seen[rows])
    y = make_target(
        entry=(begin - origin) / calendar.unit,
        time=(stop - origin) / calendar.unit,
        event=event,
        subject=rows,
    )
    if cause:
        causes = known_causes(fixed[cause].to_native(), lives.event)
        y = with_causes(y, np.where(event, causes[rows], np.zeros(1, causes.dtype)))
    X = _side_by_side(
        _gather(fixed, fixed_features, rows), _gather(varying, varying_features, readings)
    )
    if isinstance(X, pd.DataFrame):
        X.index = ids.take(rows)
    return (X, y, rows) if return_rows else (X, y)


def _read_frame(data: Any, name: str, on: str, others: list[str]) -> nw.DataFrame[Any]:
    if not is_frame(data):
        refuse_lazy(data, name)
        raise TypeError(f"{name} must be a DataFrame; got {type(data).__name__}.")
    if isinstance(data, pd.DataFrame):
        in_index = [k for k in data.index.names if k in (on, *others) and k not in data.columns]
        data = data.reset_index(in_index) if in_index else data
    frame = nw.from_native(data, eager_only=True)
    if absent := [c for c in (on, *others) if not isinstance(c, str) or c not in frame.columns]:
        raise ValueError(
            f"{name} has no column {listing(absent)}. Its columns are {listing(frame.columns, 12)}."
        )
    if not len(frame):
        raise ValueError(f"{name} is empty.")
    return frame


def _check_joinable(fixed: nw.DataFrame[Any], varying: nw.DataFrame[Any], both: list[str]) -> None:
    if fixed.implementation != varying.implementation:
        raise TypeError(
            f"subjects is from {fixed.implementation} but snapshots is from "
            f"{varying.implementation}. Convert one of them."
        )
    if both:
        raise ValueError(
            f"Both tables have the column {listing(both)}. Drop it from subjects, where it may "
            "hold the latest value and so give the future away, or rename it."
        )


def _find_owners(ids: pd.Index, column: Any) -> Ints:
    """Return the position among the subjects of each reading's owner."""
    refuse_rows(ids.isna(), f"subjects has no {ids.name!r}", "Give every subject an identifier.")
    refuse_rows(ids.duplicated(), f"subjects repeats a {ids.name!r}", "Keep one row a subject.")
    codes, distinct = pd.factorize(column)
    owners = np.append(ids.get_indexer(distinct), -1)[codes]
    if (is_unknown := owners < 0).any():
        example = listing(column[is_unknown][:1])
        problem = f"snapshots has a {ids.name!r} that subjects lacks, such as {example},"
        refuse_rows(is_unknown, problem, "Remove these readings, or match the identifiers' types.")
    return owners


def _cut(lives: Lives, owners: Ints, dates: Floats, keep_unread: bool) -> _Intervals:
    """Cut each life at its readings."""
    n_subjects, n_readings = len(lives.start), len(dates)
    if keep_unread:  # an empty reading before all others
        owners = np.append(owners, np.arange(n_subjects))
        dates = np.append(dates, np.full(n_subjects, -np.inf))
    distinct, rank = rank_values(dates)
    order = group_rows(rank, len(distinct))[0]
    order = order[group_rows(owners[order], n_subjects)[0]]
    owners, dates = owners[order], dates[order]
    following = np.append(np.where(owners[1:] == owners[:-1], dates[1:], np.inf), np.inf)
    is_repeated = np.zeros(n_readings, bool)
    is_repeated[order[following == dates]] = True
    refuse_rows(
        is_repeated,
        "snapshots has another reading of the same subject at the same moment",
        "Choose one, as with drop_duplicates, or aggregate them.",
    )
    begin = np.maximum(dates, lives.first_seen[owners])
    stop = np.minimum(following, lives.last_seen[owners])
    order[order >= n_readings] = _NO_READING
    kept = np.flatnonzero(begin < stop)
    return _Intervals(owners[kept], order[kept], begin[kept], stop[kept])


def _report_unused(lives: Lives, ids: pd.Index, owners: Ints, dates: Floats, rows: Ints) -> None:
    refuse_rows(
        lives.event & (lives.last_seen == lives.first_seen),
        "An (entry, time] row cannot hold an event at its entry, and subjects has one",
        "Move these ends later by a small amount, such as half a period.",
    )
    if not len(rows):
        raise ValueError("No reading is dated before its subject's end and the cutoff.")
    is_late = dates > np.where(lives.event, lives.last_seen, np.inf)[owners]
    if is_late.any():
        warn(
            f"{is_late.sum()} reading(s), at position {listing(np.flatnonzero(is_late))}, are "
            "dated after their subject's end, and make no row."
        )
    has_no_row = np.bincount(rows, minlength=len(ids)) == 0
    if has_no_row.any():
        warn(
            f"{has_no_row.sum()} subject(s), of whom {lives.event[has_no_row].sum()} had the "
            f"event, have no reading before their end or the cutoff, and so no row: "
            f"{listing(ids[has_no_row])}. Pass before_first='missing' to keep them."
        )


def _gather(frame: nw.DataFrame[Any], names: list[str], rows: Ints) -> nw.DataFrame[Any] | None:
    if not names:
        return None
    positions = [frame.columns.index(name) for name in names]  # a name may itself be an integer
    taken = nw.maybe_reset_index(frame[:, positions][np.maximum(rows, 0)])
    is_read = rows != _NO_READING
    if is_read.all():
        return taken
    if isinstance(native := taken.to_native(), pd.DataFrame):
        return nw.from_native(native[is_read].reindex(native.index), eager_only=True)
    mask = nw.new_series("is_read", is_read, backend=frame.implementation)
    return taken.with_columns(nw.when(mask).then(nw.col(name)).alias(name) for name in names)


def _side_by_side(*frames: nw.DataFrame[Any] | None) -> Any:
    present = [frame for frame in frames if frame is not None]
    if not present:
        raise ValueError("Neither table has a column left to be a feature.")
    return nw.concat(present, how="horizontal").to_native()
