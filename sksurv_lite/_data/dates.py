"""A target from calendar dates."""

from typing import Any

import numpy as np
import pandas as pd

from sksurv_lite._core.checks import refuse_rows
from sksurv_lite._core.typing import Array
from sksurv_lite._data.columns import as_column, check_aligned
from sksurv_lite._data.target import make_target


def target_from_dates(
    *, start: Any, end: Any, cutoff: Any, observed_from: Any = None, unit: str = "D"
) -> Array:
    """Build the target from the dates on which each row began and ended.

    Dates are datetimes or ISO 8601 text, such as "2024-03-31". Either all of them carry a time
    zone or none does.

    Parameters
    ----------
    start : array-like of shape (n_samples,)
        When each row's clock starts, such as the sign-up date.
    end : array-like of shape (n_samples,)
        When the event happened. A missing date, or one after `cutoff`, is censored at `cutoff`.
    cutoff : date or array-like of shape (n_samples,)
        The last moment that the records cover.
    observed_from : date or array-like of shape (n_samples,), optional
        The first moment that the records cover, if those who left earlier are absent from them.
        It sets `entry`.
    unit : str, default="D"
        The unit of the times, such as "D", "W" or "h".

    Returns
    -------
    ndarray of shape (n_samples,)
        A target like that of `make_target`.

    Examples
    --------
    >>> target_from_dates(start=["2024-01-01"], end=["2024-03-20"], cutoff="2024-01-31").tolist()
    [(False, 30.0)]
    """
    given = {"start": start, "end": end, "cutoff": cutoff}
    if observed_from is not None:
        given["observed_from"] = observed_from
    check_aligned({name: values for name, values in given.items() if np.ndim(values)})
    parsed = {name: _parse(values, name) for name, values in given.items()}
    _check_zones(parsed)
    dates = {
        name: np.asarray(index.tz_convert(None) if index.tz else index)
        for name, index in parsed.items()
    }
    for name in dates.keys() - {"end"}:
        refuse_rows(np.isnat(dates[name]), f"{name} is missing", "Only `end` may be missing.")

    start, end, cutoff = dates["start"], dates["end"], dates["cutoff"]
    refuse_rows(
        start > cutoff, "start is after the cutoff", "Remove these rows or move the cutoff."
    )
    refuse_rows(end < start, "end is before start", "Correct or remove these rows.")
    event = end <= cutoff
    last_seen = np.where(event, end, cutoff)
    entry = None
    if observed_from is not None:
        first_seen = np.maximum(start, dates["observed_from"])
        refuse_rows(
            last_seen <= first_seen,
            "Observation ends at or before the later of start and observed_from",
            "Such rows are never at risk: remove them, or give dates with a time of day.",
        )
        entry = first_seen - start
    return make_target(time=last_seen - start, event=event, entry=entry, unit=unit)


def _parse(values: Any, name: str) -> pd.DatetimeIndex:
    """Read dates; those with a zone come out in UTC."""
    column = pd.Series(as_column(values if np.ndim(values) else [values], name))
    if column.dtype.kind == "M":
        return pd.DatetimeIndex(column)
    present = column.notna() & (column != "")
    if column.dtype.kind in "biufm" and present.any():
        raise ValueError(f"{name} holds numbers, not dates. For durations use make_target.")
    # Only ISO 8601: a date such as 03/04/2024 has two readings.
    dates = pd.DatetimeIndex(pd.to_datetime(column, format="ISO8601", utc=True, errors="coerce"))
    refuse_rows(
        present.to_numpy(bool) & dates.isna(),
        f"{name} is not an ISO 8601 date (such as 2024-03-31)",
        "Convert it with pandas.to_datetime(..., format=...).",
    )
    text = pd.Series(column[present].unique()).astype(str)
    has_zone = text.str.contains(r"[T ]\d.*[-+Z]")  # an offset comes after a time of day
    if has_zone.any() != has_zone.all() and present.any():
        raise ValueError(
            f"Some dates in {name} carry a time zone and others, such as "
            f"{text[~has_zone].iloc[0]!r}, do not, so the durations are ambiguous."
        )
    return dates if has_zone.any() else dates.tz_localize(None)


def _check_zones(dates: dict[str, pd.DatetimeIndex]) -> None:
    aware = [name for name, index in dates.items() if index.tz is not None]
    naive = [name for name, index in dates.items() if index.tz is None and index.notna().any()]
    if aware and naive:
        raise ValueError(
            f"{' and '.join(aware)} carry a time zone but {' and '.join(naive)} do not, so the "
            "durations are ambiguous. Give the zone to all of them, for example with tz_localize."
        )
