"""How a fitted model is kept: replaced whole by a fit, and pickled as plain versioned data."""

import copy
from collections.abc import Callable
from functools import wraps
from typing import Any, cast

FORMAT_VERSION = 2

_RECORDS: dict[str, type] = {}


def stored[Record: type](record: Record) -> Record:
    """Let a named tuple be fitted state. It is pickled as a dict, so its module is free to move."""
    known = _RECORDS.get(record.__name__, record)
    if known.__module__ != record.__module__:  # the same module again is only a reload
        raise TypeError(f"{known.__module__} already stores a record named {record.__name__}.")
    _RECORDS[record.__name__] = record
    return record


def atomic[Method: Callable[..., Any]](fit: Method) -> Method:
    """Make a `fit` that fails, or is interrupted, leave the estimator as it was.

    The `fit` must assign new attributes rather than change existing ones in place.
    """

    @wraps(fit)
    def fit_or_restore(self: Any, *args: Any, **kwargs: Any) -> Any:
        before = copy.copy(vars(self))
        try:
            return fit(self, *args, **kwargs)
        except BaseException:
            self.__dict__ = before
            raise

    return cast(Method, fit_or_restore)


def to_saved(state: dict[str, Any]) -> dict[str, Any]:
    """Return an estimator's attributes as built-in types and arrays, with the format version."""
    return {name: _flatten(v) for name, v in state.items()} | {"_format_version": FORMAT_VERSION}


def from_saved(saved: dict[str, Any], owner: str) -> tuple[dict[str, Any], int]:
    """Undo `to_saved`, and return the version too."""
    state = dict(saved)
    if (version := state.pop("_format_version")) > FORMAT_VERSION:
        raise ValueError(
            f"This {owner} was saved in format version {version}, but this sksurv_lite reads up "
            f"to version {FORMAT_VERSION}. Upgrade sksurv_lite to load it."
        )
    return {name: _rebuild(value) for name, value in state.items()}, version


def _flatten(value: Any) -> Any:
    if type(value) in _RECORDS.values():
        fields = {name: _flatten(field) for name, field in value._asdict().items()}
        return {"_record": type(value).__name__, **fields}
    return [_flatten(item) for item in value] if type(value) is list else value


def _rebuild(value: Any) -> Any:
    if type(value) is dict and "_record" in value:
        fields = {name: _rebuild(field) for name, field in value.items() if name != "_record"}
        return _RECORDS[value["_record"]](**fields)
    return [_rebuild(item) for item in value] if type(value) is list else value
