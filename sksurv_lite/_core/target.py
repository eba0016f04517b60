"""The survival target: how users build it, and how models read it."""

from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from sksurv_lite._core.checks import listing, refuse_rows
from sksurv_lite._core.columns import as_column, as_numbers, check_aligned, is_frame
from sksurv_lite._core.ranking import factorize
from sksurv_lite._core.typing import Array, Bools, Floats, Ints

# Times this close, relative to their size, differ only by round-off and are ties.
TIE_TOLERANCE = 1e-12

_FIELDS = ("event", "time", "entry", "subject")


class Outcome(NamedTuple):
    """A checked target and its weights, as contiguous arrays that we own."""

    event: Bools
    time: Floats
    entry: Floats | None
    subject: Ints | None
    weight: Floats

    def take(self, rows: Array) -> "Outcome":
        """Select rows by position or by mask."""
        return Outcome._make(None if field is None else field[rows] for field in self)

    def as_target(self) -> Array:
        """Return the structured array that users see."""
        return _pack({name: v for name in _FIELDS if (v := getattr(self, name)) is not None})

    @property
    def begin(self) -> float:
        """The time at which follow-up begins."""
        return 0.0 if self.entry is None else float(self.entry.min())

    @property
    def has_fractional_weights(self) -> bool:
        """Whether the weights cannot be read as counts of identical rows."""
        return bool((self.weight != np.floor(self.weight)).any())

    @property
    def needs_robust_variance(self) -> bool:
        """Whether weights are fractional or a subject has several events, as in R."""
        repeats = self.subject is not None and (np.bincount(self.subject[self.event]) > 1).any()
        return bool(repeats) or self.has_fractional_weights


def make_target(
    *,
    time: Any,
    event: Any,
    entry: Any = None,
    subject: Any = None,
    event_value: Any = None,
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
    unit : str, optional
        The unit in which to count timedeltas, such as "D", "W" or "h".

    Returns
    -------
    ndarray of shape (n_samples,)
        A structured array with the fields `event` and `time`, and `entry` and `subject` if given.

    Examples
    --------
    >>> make_target(time=[3, 12], event=["Yes", "No"], event_value="Yes").tolist()
    [(True, 3.0), (False, 12.0)]
    """
    given = {"event": event, "time": time, "entry": entry, "subject": subject}
    return _pack(_read_fields({k: v for k, v in given.items() if v is not None}, event_value, unit))


def _pack(fields: dict[str, Array]) -> Array:
    target = np.empty(len(fields["time"]), [(name, v.dtype) for name, v in fields.items()])
    for name, values in fields.items():
        target[name] = values
    return target


def check_target(y: Any, sample_weight: Any = None) -> Outcome:
    """Read any accepted form of `y`, and its weights."""
    fields = _read_fields(_find_fields(y))
    weight = check_weights(sample_weight, len(fields["time"]))
    return Outcome(
        fields["event"], fields["time"], fields.get("entry"), fields.get("subject"), weight
    )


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


def require_events(outcome: Outcome) -> None:
    """Refuse a target in which nothing happened."""
    if not (outcome.event & (outcome.weight > 0)).any():
        raise ValueError(
            f"y has no events among its {len(outcome.event)} sample(s): every row is censored, so "
            "there is nothing to learn from. Check the coding of `event`, or use KaplanMeier."
        )


def _find_fields(y: Any) -> dict[str, Any]:
    if y is None:
        raise ValueError("This estimator requires y to be passed, but the target y is None.")
    if is_frame(y):
        names = tuple(y.columns)
    else:
        y = np.asarray(y)
        names = y.dtype.names or ()
    if "event" in names and "time" in names:
        if unknown := [name for name in names if name not in _FIELDS]:
            raise ValueError(f"y may hold only {listing(_FIELDS)}; remove {listing(unknown)}.")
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
    columns = {name: as_column(values, name) for name, values in given.items()}
    check_aligned(given)
    if len(columns["time"]) == 0:
        raise ValueError("y is empty: found 0 samples, and at least 1 is required.")
    fields = {
        "event": _read_events(columns["event"], event_value),
        "time": _read_times(columns["time"], "time", unit),
    }
    if "entry" in columns:
        fields["entry"] = _read_times(columns["entry"], "entry", unit)
        refuse_rows(
            fields["entry"] >= fields["time"] * (1 - TIE_TOLERANCE),
            "entry is at or after time",
            "A row is at risk on (entry, time]: correct or remove these rows.",
        )
    if "subject" in columns:
        codes = factorize(columns["subject"])[0]
        refuse_rows(codes < 0, "subject is missing", "Give every row a subject.")
        fields["subject"] = codes.astype(np.int64)
    return fields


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
    if event_value is None and column.dtype == bool:
        return np.array(column)
    codes, distinct = pd.factorize(column)
    refuse_rows(codes < 0, "event is missing", "Mark each row as an event or as censored.")
    found = distinct.tolist()
    if event_value is None:
        if not set(found) <= {0, 1}:
            raise ValueError(
                f"event must be boolean or 0/1, but holds {listing(found)}. Say which value means "
                "that the event happened, with make_target(..., event_value=...)."
            )
        event_value = 1
    wanted = list(event_value) if pd.api.types.is_list_like(event_value) else [event_value]
    is_event = np.array([value in wanted for value in found])
    spellings = {str(value).strip().casefold() for value in wanted}
    if near := [v for v in found if v not in wanted and str(v).strip().casefold() in spellings]:
        raise ValueError(
            f"event holds {listing(near)}, which is spelt almost like event_value="
            f"{event_value!r}. Make the spelling uniform, or list every spelling in event_value."
        )
    if len(found) > 1 and not is_event.any():
        raise ValueError(f"event_value={event_value!r} is not among the values {listing(found)}.")
    return is_event[codes]
