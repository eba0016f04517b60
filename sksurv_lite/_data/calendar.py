"""Dates of any kind, put on one axis of numbers."""

from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from sksurv_lite._core.checks import refuse_rows
from sksurv_lite._core.typing import Floats
from sksurv_lite._data.columns import as_column, as_numbers

# Dates are counted in microseconds, which a float holds exactly.
_TICK = pd.Timedelta(1, "us")
_SECOND = 1e6
_HOUR, _DAY = 3600 * _SECOND, 86_400 * _SECOND
_MEAN_SECONDS = {"M": 2_629_746, "Y": 31_556_952}  # of the Gregorian calendar
# Databases write "no end yet" as 9999-12-31 or the like. Nanoseconds run out in this year.
_NEVER = "2262"
_OFFSET = r"(?<=\d) ?(?:Z|[-+][\d:]+)$"


class Calendar(NamedTuple):
    """Columns of moments on one axis, with NaN where they are missing."""

    moments: dict[str, Floats]
    unit: float  # the length on that axis of one unit of time
    has_dates: bool

    def half_step(self) -> float:
        """Return half a day, or half a second if some dates have a time of day."""
        has_hours = any((values % _DAY > 0).any() for values in self.moments.values())
        return (_SECOND if has_hours else _DAY) / 2


class _Dates(NamedTuple):
    instants: pd.DatetimeIndex
    written: pd.DatetimeIndex | None = None  # what text says without its offsets from UTC


def unit_length(unit: str) -> pd.Timedelta:
    """Return how long one `unit` is."""
    try:
        if unit in _MEAN_SECONDS:
            return pd.Timedelta(seconds=_MEAN_SECONDS[unit])
        return pd.Timedelta(1, unit)
    except TypeError, ValueError:
        raise ValueError(
            f"unit must be one such as 's', 'h', 'D', 'W', 'M' or 'Y'; got {unit!r}."
        ) from None


def read_dates(given: dict[str, Any], unit: str) -> Calendar:
    """Read dates, one or a column for each name. Days are those of the first zone among them."""
    length = unit_length(unit) / _TICK
    dates = {name: _parse(_as_series(values, name), name) for name, values in given.items()}
    _check_zones({name: own.instants for name, own in dates.items()})
    moments = {name: _ticks(own.instants) for name, own in dates.items()}
    if length >= _DAY:  # a day on which the clocks change is still one day
        moments = _on_wall_clock(dates, moments)
    return Calendar(moments, length, True)


def read_calendar(given: dict[str, Any], unit: str | None) -> Calendar:
    """Read moments that are either all dates or all numbers."""
    columns = {name: _as_series(values, name) for name, values in given.items()}
    present = {name: column for name, column in columns.items() if column.notna().any()}
    numbers = [name for name, column in present.items() if column.dtype.kind in "iuf"]
    if len(numbers) == len(present):
        moments = {name: as_numbers(column, name) for name, column in columns.items()}
        return Calendar(moments, 1.0, False)
    if numbers:
        others = [name for name in present if name not in numbers]
        raise ValueError(
            f"{' and '.join(numbers)} hold numbers but {' and '.join(others)} do not. Give dates "
            "for all of them, or numbers for all."
        )
    if unit is None:
        raise ValueError("With dates, say in which unit y counts its times, such as unit='D'.")
    return read_dates(columns, unit)


def _as_series(values: Any, name: str) -> pd.Series:
    is_column = pd.api.types.is_list_like(values)
    column = pd.Series(as_column(values if is_column else [values], name), copy=False)
    return column.infer_objects()


def _parse(column: pd.Series, name: str) -> _Dates:
    if column.dtype.kind == "M" and not isinstance(column.dtype, pd.ArrowDtype):
        dates = pd.DatetimeIndex(column).as_unit("us")
        return _Dates(dates.where(dates < pd.Timestamp(_NEVER, tz=dates.tz)))
    if column.dtype.kind == "M":
        return _parse(column.array.__arrow_array__().to_pandas(), name)
    if isinstance(column.dtype, pd.PeriodDtype):
        raise ValueError(
            f"{name} holds periods. Choose a moment in each with to_timestamp; a reading of a "
            "whole month is known only at its end."
        )
    if column.dtype.kind in "biufm" and column.notna().any():
        raise ValueError(f"{name} holds numbers, not dates. For durations use make_target.")
    codes, distinct = pd.factorize(column)
    # The blank at the end is for the code of missing values, -1.
    text = pd.concat(
        [pd.Series(distinct).astype(str), pd.Series([""])], ignore_index=True
    ).str.strip()
    late = text[text >= _NEVER]
    text[late.index[late.str.match(r"\d{4}-\d\d-\d\d")]] = ""
    is_blank, dates = text == "", _from_iso(text)
    refuse_rows(
        (dates.isna() & ~is_blank.to_numpy(bool))[codes],
        f"{name} is not an ISO 8601 date (such as 2024-03-31)",
        "Convert it with pandas.to_datetime(..., format=...).",
    )
    has_zone = text[~is_blank].str.contains(r"[T ]\d.*[-+Z]")  # an offset follows a time of day
    if not has_zone.any():
        return _Dates(dates.tz_localize(None)[codes])
    if not has_zone.all():
        raise ValueError(
            f"Some dates in {name} carry a time zone and others, such as "
            f"{text[has_zone.idxmin()]!r}, do not, so the durations are ambiguous."
        )
    written = _from_iso(text.str.replace(_OFFSET, "", regex=True))
    return _Dates(dates[codes], written[codes])


def _from_iso(text: pd.Series) -> pd.DatetimeIndex:
    """Read only ISO 8601, since a date such as 03/04/2024 has two readings."""
    dates = pd.to_datetime(text, format="ISO8601", utc=True, errors="coerce", cache=False)
    return pd.DatetimeIndex(dates).as_unit("us")


def _ticks(dates: pd.DatetimeIndex) -> Floats:
    return np.where(dates.isna(), np.nan, dates.asi8)


def _on_wall_clock(dates: dict[str, _Dates], in_utc: dict[str, Floats]) -> dict[str, Floats]:
    zones = [own.instants.tz for own in dates.values() if own.written is None]
    if zone := next((zone for zone in zones if str(zone) not in ("None", "UTC")), None):
        return {name: _ticks(_local(own.instants, zone)) for name, own in dates.items()}
    if all(own.written is None for own in dates.values()):
        return in_utc
    # Text names no zone, but midnights whose offsets are within an hour are plainly calendar days.
    written = {k: in_utc[k] if v.written is None else _ticks(v.written) for k, v in dates.items()}
    local = np.concatenate(list(written.values()))
    offsets = local - np.concatenate(list(in_utc.values()))
    are_days = not (local % _DAY > 0).any() and np.nanmax(offsets) - np.nanmin(offsets) <= _HOUR
    return written if are_days else in_utc


def _local(dates: pd.DatetimeIndex, zone: Any) -> pd.DatetimeIndex:
    if dates.tz is None:  # all are missing
        return dates
    local = dates.tz_convert(zone).tz_localize(None)
    # The hour that comes twice in autumn stands still, so that time never runs backwards.
    return local.where(local.tz_localize(zone, ambiguous="NaT").notna(), local.floor("h"))


def _check_zones(dates: dict[str, pd.DatetimeIndex]) -> None:
    present = {name: index for name, index in dates.items() if index.notna().any()}
    aware = [name for name, index in present.items() if index.tz is not None]
    naive = [name for name in present if name not in aware]
    if aware and naive:
        raise ValueError(
            f"{' and '.join(aware)} carry a time zone but {' and '.join(naive)} do not, so the "
            "durations are ambiguous. Give the zone to all of them, for example with tz_localize."
        )
