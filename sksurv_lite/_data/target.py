"""The survival target: how users build it, and how models read it."""

from typing import Any

import numpy as np
import pandas as pd

from sksurv_lite._core.checks import listing, refuse_rows
from sksurv_lite._core.ranking import factorize
from sksurv_lite._core.ties import just_after, just_before
from sksurv_lite._core.typing import Array, Floats, Ints
from sksurv_lite._data.calendar import unit_length
from sksurv_lite._data.columns import (
    as_column,
    as_numbers,
    check_aligned,
    check_same_index,
    check_spelling,
    is_frame,
    refuse_lazy,
)
from sksurv_lite._data.outcome import INTERVAL, NO_CAUSE, RIGHT, Outcome, pack
from sksurv_lite._data.status import is_among, read_causes, read_events
from sksurv_lite._data.table import column_labels

_FIELDS = ("event", "time", "entry", "subject", "cause")
_INTERVAL_FIELDS = ("lower", "upper", "entry", "subject")


def make_target(
    *,
    time: Any,
    event: Any,
    entry: Any = None,
    subject: Any = None,
    event_value: Any = None,
    censored_value: Any = None,
    unit: str | None = None,
) -> Array:
    """Build the target `y` that every estimator and metric takes.

    Parameters
    ----------
    time : array-like of shape (n_samples,)
        When the event happened, or when the row was last seen without it.
    event : array-like of shape (n_samples,)
        Whether the event happened. Booleans and 0/1 need nothing more.
    entry : array-like of shape (n_samples,), optional
        When observation began. A row is at risk on (entry, time].
    subject : array-like of shape (n_samples,), optional
        Labels that tie together the rows of one subject. Only integer codes are kept.
    event_value : scalar or list, optional
        The value, or values, of `event` that mean the event happened, such as "Yes".
    censored_value : scalar or list, optional
        The value, or values, of `event` that mean no event. Each other value is then a cause, and
        the causes compete. Pass `numpy.nan` if it is a missing value that means no event.
    unit : str, optional
        The unit in which to count timedeltas, such as "h", "D" or "W". "M" and "Y" are the
        mean month and year, of 30.44 and 365.24 days.

    Returns
    -------
    ndarray of shape (n_samples,)
        A structured array with the fields `event` and `time`, and `entry` and `subject` if given.
        With `censored_value`, `event` means any event and the field `cause` keeps the label.

    Examples
    --------
    >>> make_target(time=[3, 12], event=["Yes", "No"], event_value="Yes").tolist()
    [(True, 3.0), (False, 12.0)]
    >>> make_target(time=[3, 12], event=["default", "open"], censored_value="open").tolist()
    [(True, 3.0, 'default'), (False, 12.0, 'open')]
    """
    given = {"event": event, "time": time, "entry": entry, "subject": subject}
    if censored_value is not None and event_value is not None:
        raise ValueError("Give event_value for one kind of event or censored_value, not both.")
    columns = _read_columns(given)
    if censored_value is not None:
        columns["cause"] = columns["event"]
        columns["event"] = ~is_among(columns["cause"], censored_value, "censored_value")
    fields = _read_fields(columns, event_value, unit)
    if censored_value is not None:
        check_spelling("event", pd.unique(columns["cause"]).tolist())
    return pack(fields)


def make_interval_target(
    *, lower: Any, upper: Any, entry: Any = None, subject: Any = None, unit: str | None = None
) -> Array:
    """Build the target for events that are known only to lie in (lower, upper].

    Parameters
    ----------
    lower : array-like of shape (n_samples,)
        When the row was last seen without the event. 0 or missing is left censoring.
    upper : array-like of shape (n_samples,)
        When it was first seen with the event. Infinite or missing is right censoring, and
        equal to `lower` is an exact time.
    entry, subject : array-like of shape (n_samples,), optional
        As in `make_target`.
    unit : str, optional
        The unit in which to count timedeltas.

    Returns
    -------
    ndarray of shape (n_samples,)
        A structured array with the fields `lower` and `upper`, and `entry` and `subject` if given.

    Examples
    --------
    >>> make_interval_target(lower=[None, 2, 5], upper=[3, 2, None]).tolist()
    [(0.0, 3.0), (2.0, 2.0), (5.0, inf)]
    """
    given = {"lower": lower, "upper": upper, "entry": entry, "subject": subject}
    return pack(_read_interval_fields(_read_columns(given), unit))


def check_target(y: Any, sample_weight: Any = None, kinds: tuple[str, ...] = (RIGHT,)) -> Outcome:
    """Read any accepted form of `y`, which must be one of the `kinds`, and its weights."""
    check_same_index(y=y, sample_weight=sample_weight)
    columns = _read_columns(_find_fields(y))
    if "upper" not in columns:
        fields = _read_fields(columns)
    elif INTERVAL in kinds:
        fields = _read_interval_fields(columns)
        fields |= {"time": fields.pop("lower"), "event": np.isfinite(fields["upper"])}
    else:
        raise ValueError(
            "y is interval-censored, which only Turnbull, ParametricSurvival and its AFT models, "
            "RoystonParmar, MixtureCure and survival_scorer('log_likelihood') take."
        )
    if "cause" in fields:
        codes, fields["causes"] = factorize(fields["cause"][fields["event"]])
        fields["cause"] = np.full(len(fields["time"]), NO_CAUSE)
        fields["cause"][fields["event"]] = codes
    return Outcome(**fields, weight=check_weights(sample_weight, len(fields["time"])))


def check_weights(sample_weight: Any, n_rows: int) -> Floats:
    """Read `sample_weight`, which is 1 for each row by default."""
    if sample_weight is None:
        return np.ones(n_rows)
    if np.isscalar(sample_weight):
        sample_weight = np.full(n_rows, sample_weight)
    weight = as_numbers(sample_weight, "sample_weight")
    if len(weight) != n_rows:
        raise ValueError(f"sample_weight has {len(weight)} rows but y has {n_rows}.")
    _check_non_negative(weight, "sample_weight")
    if not weight.any():
        raise ValueError(
            "sample_weight is zero in every row; at least one weight must be positive."
        )
    return weight


def _find_fields(y: Any) -> dict[str, Any]:
    if y is None:
        raise ValueError("This estimator requires y to be passed, but the target y is None.")
    if is_frame(y):
        names = tuple(column_labels(y))
    else:
        if not isinstance(y, np.ndarray):
            refuse_lazy(y, "y")
            y = np.asarray(y)
        names = y.dtype.names or ()
    for allowed in (_FIELDS, _INTERVAL_FIELDS):
        if allowed[0] in names and allowed[1] in names:
            if unknown := [name for name in names if name not in allowed]:
                raise ValueError(f"y may hold only {listing(allowed)}; remove {listing(unknown)}.")
            return {name: y[name] for name in names}
    flags = [name for name in names if as_column(y[name], name).dtype.kind == "b"]
    if len(names) == 2 and len(flags) == 1:  # scikit-survival's form, with any names
        return {"event" if name in flags else "time": y[name] for name in names}
    raise ValueError(
        "y must say both when each row ended and whether it ended in the event, or censored rows "
        "would count as events. Build it with sksurv_lite.make_target(time=..., event=...)."
    )


def _read_fields(
    columns: dict[str, Any], event_value: Any = None, unit: str | None = None
) -> dict[str, Array]:
    fields = {
        "event": read_events(columns["event"], event_value),
        "time": _read_times(columns["time"], "time", unit),
    }
    if "entry" in columns:
        fields["entry"] = _read_times(columns["entry"], "entry", unit)
        refuse_rows(
            fields["entry"] >= just_before(fields["time"]),
            "entry is at or after time",
            "A row is at risk on (entry, time]: correct or remove these rows.",
        )
    if "subject" in columns:
        fields["subject"] = _read_subjects(columns["subject"])
    if "cause" in columns:
        fields["cause"] = read_causes(columns["cause"], fields["event"])
    return fields


def _read_interval_fields(columns: dict[str, Any], unit: str | None = None) -> dict[str, Array]:
    lower, upper = (_read_durations(columns[name], name, unit) for name in ("lower", "upper"))
    refuse_rows(
        np.isnan(lower) & ~np.isfinite(upper),
        "lower and upper are both missing",
        "Nothing is known of these rows: remove them.",
    )
    lower[np.isnan(lower)], upper[np.isnan(upper)] = 0, np.inf
    _check_non_negative(lower, "lower")
    refuse_rows(upper < just_before(lower), "upper is below lower", "Correct or remove these rows.")
    fields = {"lower": lower, "upper": np.where(upper <= just_after(lower), lower, upper)}
    if "entry" in columns:
        fields["entry"] = entry = _read_times(columns["entry"], "entry", unit)
        refuse_rows(
            (entry >= just_before(upper)) | ((entry > just_after(lower)) & (lower > 0)),
            "entry is after lower, or not before upper,",
            "A row enters free of the event: correct or remove these rows.",
        )
        np.maximum(lower, entry, out=lower)  # a left-censored row was free of the event at entry
    if "subject" in columns:
        fields["subject"] = _read_subjects(columns["subject"])
    return fields


def _read_columns(given: dict[str, Any]) -> dict[str, Any]:
    given = {k: v for k, v in given.items() if v is not None or k not in ("entry", "subject")}
    columns = {name: as_column(values, name) for name, values in given.items()}
    check_aligned(given)
    if not any(map(len, columns.values())):
        raise ValueError("y is empty: found 0 samples, and at least 1 is required.")
    return columns


def _read_subjects(column: Any) -> Ints:
    codes = factorize(column)[0]
    refuse_rows(codes < 0, "subject is missing", "Give every row a subject.")
    return codes.astype(np.int64)


def _read_times(column: Any, name: str, unit: str | None) -> Floats:
    times = _read_durations(column, name, unit)
    _check_non_negative(times, name)
    return times


def _read_durations(column: Any, name: str, unit: str | None) -> Floats:
    if column.dtype.kind == "O":
        column = pd.Series(column).infer_objects()
    if column.dtype.kind == "M":
        raise ValueError(f"{name} holds dates, not durations. Use target_from_dates.")
    if column.dtype.kind == "m":
        if unit is None:
            raise ValueError(f"{name} holds timedeltas: pass a unit, such as unit='D'.")
        column = pd.Series(column) / unit_length(unit)
    return as_numbers(column, name)


def _check_non_negative(values: Floats, name: str) -> None:
    if not (values.min() >= 0 and values.max() < np.inf):
        remedy = "Correct or remove these rows."
        refuse_rows(np.isnan(values), f"{name} is missing (NaN)", remedy)
        refuse_rows(np.isinf(values), f"{name} is infinite", remedy)
        refuse_rows(values < 0, f"{name} is negative", remedy)
