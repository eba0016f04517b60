"""The survival target: how users build it, and how models read it."""

from typing import Any

import numpy as np
import pandas as pd

from sksurv_lite._core.checks import listing, refuse_rows
from sksurv_lite._core.ranking import factorize
from sksurv_lite._core.ties import just_after, just_before
from sksurv_lite._core.typing import Array, Bools, Floats, Ints
from sksurv_lite._data.columns import as_column, as_numbers, check_aligned, is_frame
from sksurv_lite._data.outcome import INTERVAL, NO_CAUSE, RIGHT, Outcome, pack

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
        the causes compete.
    unit : str, optional
        The unit in which to count timedeltas, such as "D", "W" or "h".

    Returns
    -------
    ndarray of shape (n_samples,)
        A structured array with the fields `event` and `time`, and `entry` and `subject` if given.
        With `censored_value`, `event` means any event and the field `cause` keeps the label.

    Examples
    --------
    >>> make_target(time=[3, 12], event=["Yes", "No"], event_value="Yes").tolist()
    [(True, 3.0), (False, 12.0)]
    """
    given = {"event": event, "time": time, "entry": entry, "subject": subject}
    if censored_value is not None:
        if event_value is not None:
            raise ValueError("Give event_value for one kind of event or censored_value, not both.")
        given |= {
            "event": ~_is_among(as_column(event, "event"), censored_value, "censored_value"),
            "cause": event,
        }
    return pack(_read_fields({k: v for k, v in given.items() if v is not None}, event_value, unit))


def make_interval_target(
    *, lower: Any, upper: Any, entry: Any = None, subject: Any = None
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
    return pack(_read_interval_fields({k: v for k, v in given.items() if v is not None}))


def check_target(y: Any, sample_weight: Any = None, kinds: tuple[str, ...] = (RIGHT,)) -> Outcome:
    """Read any accepted form of `y`, which must be one of the `kinds`, and its weights."""
    given = _find_fields(y)
    if "upper" not in given:
        fields = _read_fields(given)
    elif INTERVAL in kinds:
        fields = _read_interval_fields(given)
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
        names = tuple(y.columns)
    else:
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
    given: dict[str, Any], event_value: Any = None, unit: str | None = None
) -> dict[str, Array]:
    columns = _read_columns(given)
    fields = {
        "event": _read_events(columns["event"], event_value),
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
        fields["cause"] = _read_causes(columns["cause"], fields["event"])
    return fields


def _read_interval_fields(given: dict[str, Any]) -> dict[str, Array]:
    columns = _read_columns(given)
    lower, upper = as_numbers(columns["lower"], "lower"), as_numbers(columns["upper"], "upper")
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
        fields["entry"] = entry = _read_times(columns["entry"], "entry", None)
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
    columns = {name: as_column(values, name) for name, values in given.items()}
    check_aligned(given)
    if not any(map(len, columns.values())):
        raise ValueError("y is empty: found 0 samples, and at least 1 is required.")
    return columns


def _read_subjects(column: Any) -> Ints:
    codes = factorize(column)[0]
    refuse_rows(codes < 0, "subject is missing", "Give every row a subject.")
    return codes.astype(np.int64)


def _read_causes(column: Any, event: Bools) -> Array:
    """Return the labels as integers or as text. A censored row needs none."""
    if isinstance(column, np.ndarray) and column.dtype.kind in "iU":
        return column
    codes, distinct = pd.factorize(column)
    refuse_rows(event & (codes < 0), "cause is missing", "Give every event a cause.")
    labels = np.array(distinct.tolist())
    if labels.dtype.kind in "buf" and (labels == labels.astype(np.int64)).all():
        labels = labels.astype(np.int64)
    elif labels.dtype.kind != "U":
        raise ValueError(f"Causes must be text or integers; got {listing(labels)}.")
    return np.append(labels, np.zeros(1, labels.dtype))[codes]


def _read_times(column: Any, name: str, unit: str | None) -> Floats:
    if column.dtype.kind == "O":
        column = pd.Series(column).infer_objects()
    if column.dtype.kind == "M":
        raise ValueError(f"{name} holds dates, not durations. Use target_from_dates.")
    if column.dtype.kind == "m":
        if unit is None:
            raise ValueError(f"{name} holds timedeltas: pass make_target a unit, such as unit='D'.")
        column = pd.Series(column) / pd.Timedelta(1, unit)
    times = as_numbers(column, name)
    _check_non_negative(times, name)
    return times


def _check_non_negative(values: Floats, name: str) -> None:
    if not (values.min() >= 0 and values.max() < np.inf):
        remedy = "Correct or remove these rows."
        refuse_rows(np.isnan(values), f"{name} is missing (NaN)", remedy)
        refuse_rows(np.isinf(values), f"{name} is infinite", remedy)
        refuse_rows(values < 0, f"{name} is negative", remedy)


def _read_events(column: Any, event_value: Any) -> Bools:
    if event_value is not None:
        return _is_among(column, event_value, "event_value")
    if column.dtype == bool:
        return np.array(column)
    codes, found = _code_statuses(column)
    if len(found) > 2:
        raise ValueError(
            f"event must be boolean or 0/1, but holds {listing(found)}. If these are competing "
            "causes, say which value means no event, with make_target(..., censored_value=...). "
            "event_value=... would censor the other causes, and so estimate the risk in a world "
            "without them, which is higher than the share that has the event."
        )
    if not set(found) <= {0, 1}:
        raise ValueError(
            f"event must be boolean or 0/1, but holds {listing(found)}. Say which value means "
            "that the event happened, with make_target(..., event_value=...)."
        )
    return np.array([value == 1 for value in found])[codes]


def _code_statuses(column: Any) -> tuple[Ints, list[Any]]:
    codes, distinct = pd.factorize(column)
    refuse_rows(codes < 0, "event is missing", "Mark each row as an event or as censored.")
    return codes, distinct.tolist()


def _is_among(column: Any, values: Any, parameter: str) -> Bools:
    """Mark the rows whose status is one of the `values` that the caller gave as `parameter`."""
    codes, found = _code_statuses(column)
    wanted = list(values) if pd.api.types.is_list_like(values) else [values]
    is_wanted = np.array([value in wanted for value in found], bool)
    spellings = {str(value).strip().casefold() for value in wanted}
    if near := [v for v in found if v not in wanted and str(v).strip().casefold() in spellings]:
        raise ValueError(
            f"event holds {listing(near)}, which is spelt almost like {parameter}={values!r}. "
            f"Make the spelling uniform, or list every spelling in {parameter}."
        )
    # Data with no censoring at all is ordinary, and 0 is too usual a code to be a slip.
    is_usual = (
        parameter == "censored_value"
        and wanted == [0]
        and not any(isinstance(v, str) for v in found)
    )
    if len(found) > 1 and not is_wanted.any() and not is_usual:
        raise ValueError(f"{parameter}={values!r} is not among the values {listing(found)}.")
    return is_wanted[codes]
