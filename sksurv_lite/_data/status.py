"""How each row ended: whether in an event, and of which cause."""

from typing import Any

import numpy as np
import pandas as pd

from sksurv_lite._core.checks import listing, refuse_rows
from sksurv_lite._core.typing import Array, Bools, Ints
from sksurv_lite._data.columns import spelling


def read_events(column: Any, event_value: Any) -> Bools:
    """Mark the rows that had the event."""
    if event_value is not None:
        return is_among(column, event_value, "event_value")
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


def read_causes(column: Any, event: Bools) -> Array:
    """Return the labels as integers or as text. A censored row needs none."""
    is_missing = np.zeros(len(event), bool)
    if not (isinstance(column, np.ndarray) and column.dtype.kind in "iU"):
        codes, distinct = pd.factorize(column)
        labels = _as_causes(distinct.tolist())
        column, is_missing = np.append(labels, np.zeros(1, labels.dtype))[codes], codes < 0
    if column.dtype.kind == "U":
        is_missing = column == ""
    refuse_rows(event & is_missing, "cause is missing", "Give every event a cause.")
    return column


def is_among(column: Any, values: Any, parameter: str) -> Bools:
    """Mark the rows whose status is one of the `values` that the caller gave as `parameter`."""
    listed = list(values) if pd.api.types.is_list_like(values) else [values]
    wanted = [value for value in listed if not pd.isna(value)]
    takes_missing = len(wanted) < len(listed)
    codes, found = _code_statuses(column, takes_missing)
    is_wanted = np.array([*(value in wanted for value in found), takes_missing], bool)
    spellings = set(map(spelling, wanted))
    if near := [value for value in found if value not in wanted and spelling(value) in spellings]:
        raise ValueError(
            f"event holds {listing(near)}, which is spelt almost like {parameter}={values!r}. "
            f"Make the spelling uniform, or list every spelling in {parameter}."
        )
    # Data with no censoring at all is ordinary, and 0 is too usual a code to be a slip.
    is_usual = (
        parameter == "censored_value"
        and wanted == [0]
        and not any(isinstance(value, str) for value in found)
    )
    if len(found) > 1 and not is_wanted.any() and not is_usual:
        raise ValueError(f"{parameter}={values!r} is not among the values {listing(found)}.")
    return is_wanted[codes]


def _code_statuses(column: Any, takes_missing: bool = False) -> tuple[Ints, list[Any]]:
    codes, distinct = pd.factorize(column)
    if not takes_missing:
        refuse_rows(
            codes < 0,
            "event is missing",
            "Mark each row as an event or as censored. If a missing cause means no event, pass "
            "censored_value=numpy.nan.",
        )
    return codes, distinct.tolist()


def _as_causes(found: list[Any]) -> Array:
    labels = np.array(found)
    if labels.dtype.kind == "U":
        return labels
    if labels.dtype.kind in "biuf" and all(float(label).is_integer() for label in found):
        return labels.astype(np.int64)
    raise ValueError(f"Causes must be text or integers; got {listing(labels)}.")
