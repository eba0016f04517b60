"""A target from calendar dates."""

from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from sksurv_lite._core.checks import refuse_rows
from sksurv_lite._core.typing import Array, Bools, Floats
from sksurv_lite._data.calendar import Calendar, read_dates
from sksurv_lite._data.columns import as_column, check_aligned, check_spelling
from sksurv_lite._data.outcome import pack
from sksurv_lite._data.status import read_causes
from sksurv_lite._data.target import make_target


class Lives(NamedTuple):
    """Each life on the calendar: it is watched on (first_seen, last_seen]."""

    start: Floats
    first_seen: Floats
    last_seen: Floats
    event: Bools


def target_from_dates(
    *,
    start: Any,
    end: Any,
    cutoff: Any,
    observed_from: Any = None,
    cause: Any = None,
    unit: str = "D",
) -> Array:
    """Build the target from the dates on which each row began and ended.

    Dates are datetimes or ISO 8601 text, such as "2024-03-31". Either all of them carry a time
    zone or none does. Days and longer units follow the local clock, so a day on which the clocks
    change is still one day. Shorter units count elapsed time.

    Parameters
    ----------
    start : array-like of shape (n_samples,)
        When each row's clock starts, such as the sign-up date.
    end : array-like of shape (n_samples,)
        When the event happened. A missing date, or one after `cutoff` such as 9999-12-31, is
        censored at `cutoff`.
    cutoff : date or array-like of shape (n_samples,)
        The last moment that the records cover.
    observed_from : date or array-like of shape (n_samples,), optional
        The first moment that the records cover, if those who left earlier are absent from them.
        It sets `entry`. A row that ends as it enters, such as a same-day cancellation, is then at
        risk for half a day, or for half a second if the dates have times of day.
    cause : array-like of shape (n_samples,), optional
        Why each row ended, as text or integers, if causes compete. A censored row needs none.
    unit : str, default="D"
        The unit of the times, such as "h", "D" or "W". "M" and "Y" are the mean month and year,
        of 30.44 and 365.24 days.

    Returns
    -------
    ndarray of shape (n_samples,)
        A target like that of `make_target`.

    Examples
    --------
    >>> target_from_dates(start=["2024-01-01"], end=["2024-03-20"], cutoff="2024-01-31").tolist()
    [(False, 30.0)]
    """
    dates = {"start": start, "end": end, "cutoff": cutoff}
    if observed_from is not None:
        dates["observed_from"] = observed_from
    given = dates | {"cause": cause}
    check_aligned({name: v for name, v in given.items() if pd.api.types.is_list_like(v)})
    calendar = read_dates(dates, unit)
    lives = read_lives(calendar, with_entry=observed_from is not None)
    y = make_target(
        time=(lives.last_seen - lives.start) / calendar.unit,
        event=lives.event,
        entry=None if observed_from is None else (lives.first_seen - lives.start) / calendar.unit,
    )
    return y if cause is None else with_causes(y, known_causes(cause, lives.event))


def read_lives(calendar: Calendar, *, with_entry: bool) -> Lives:
    """Check the moments `start`, `end`, `cutoff` and perhaps `observed_from`, and censor."""
    moments = {"observed_from": calendar.moments["start"]} | calendar.moments
    names = ("start", "cutoff", "observed_from")
    for name in names:
        remedy = "Only `end` may be missing, or a date such as 9999-12-31."
        refuse_rows(~np.isfinite(moments[name]), f"{name} is missing", remedy)
    start, cutoff, observed_from, end = np.broadcast_arrays(*(moments[k] for k in (*names, "end")))
    refuse_rows(
        start > cutoff, "start is after the cutoff", "Remove these rows or move the cutoff."
    )
    refuse_rows(end < start, "end is before start", "Correct or remove these rows.")
    event = end <= cutoff
    first_seen, last_seen = np.maximum(start, observed_from), np.where(event, end, cutoff)
    refuse_rows(
        last_seen < first_seen,
        "Observation ends before observed_from",
        "Such rows are never at risk: remove them.",
    )
    if with_entry and calendar.has_dates and (is_instant := last_seen == first_seen).any():
        last_seen[is_instant] += calendar.half_step()  # (entry, time] must hold some time
    return Lives(start, first_seen, last_seen, event)


def known_causes(cause: Any, event: Bools) -> Array:
    """Read each life's cause, and forget it where the life had not ended by the cutoff."""
    labels = read_causes(as_column(cause, "cause"), event)
    check_spelling("cause", pd.unique(labels[event]).tolist())
    return np.where(event, labels, np.zeros(1, labels.dtype))


def with_causes(y: Array, causes: Array) -> Array:
    """Add the field `cause` to a target."""
    return pack({name: y[name] for name in y.dtype.names or ()} | {"cause": causes})
