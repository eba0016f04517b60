"""Turn a table as users keep it into one float64 matrix, the same way at fit and at predict."""

from collections.abc import Collection
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from sksurv_lite._core.checks import listing, refuse_rows, warn
from sksurv_lite._core.ranking import factorize
from sksurv_lite._core.state import stored
from sksurv_lite._core.typing import Array, Bools, Floats, Ints
from sksurv_lite._data.columns import as_floats, check_spelling, with_timestamps
from sksurv_lite._data.table import HUGE_INTEGER, Table

# The code of a level that training did not have. A missing value is NaN.
UNSEEN = -1

_NUMBERS = {"integer", "floating", "mixed-integer-float", "decimal", "boolean", "empty"}
_DATES = {"datetime64", "datetime", "date", "timedelta64", "timedelta", "time", "period"}
_TINY_DATA = 30


@stored
class Schema(NamedTuple):
    """What fitting learnt about the columns of X that a model uses."""

    names: list[str]
    positions: list[int]
    levels: list[Array | None]  # None for a numeric column
    origins: list[int]  # subtracted from huge integers

    @property
    def n_levels(self) -> Ints:
        """The number of levels of each column, 0 if it is numeric."""
        return np.array([0 if levels is None else len(levels) for levels in self.levels], np.intp)

    def encode(self, table: Table) -> Floats:
        """Return the matrix of numbers and level codes. It may be the caller's own memory."""
        is_plain = not any(self.origins) and not self.n_levels.any()
        if is_plain and (matrix := table.as_plain_numbers(self.positions)) is not None:
            return matrix
        table.check_room(len(self.names))
        matrix = np.empty((table.n_rows, len(self.names)), order="F")
        for j, (name, position, levels, origin) in enumerate(zip(*self, strict=True)):
            column = table.column(position)
            if levels is None:
                matrix[:, j] = _read_numbers(column, name, origin)
            else:
                matrix[:, j] = _read_levels(column, name, levels)
        return matrix

    def encode_checked(self, table: Table, *, allow_missing: bool) -> Floats:
        """Return the matrix of `encode`, once `check_finite` has passed it."""
        matrix = self.encode(table)
        self.check_finite(matrix, allow_missing=allow_missing)
        return matrix

    def check_finite(
        self, matrix: Floats, *, allow_missing: bool = False, used: Bools | None = None
    ) -> None:
        """Refuse infinite values in the `used` rows, and missing ones unless they are allowed."""
        # A product would wake the threads of BLAS, which then spin and slow a forest's own.
        with np.errstate(all="ignore"):
            if np.isfinite(np.einsum("ij->", matrix)):
                return
            suspects = np.flatnonzero(~np.isfinite(np.einsum("ij->j", matrix)))
        for j in suspects:
            # Blanking the other rows, not cutting them, lets an error name the caller's rows.
            column = matrix[:, j] if used is None else np.where(used, matrix[:, j], 0)
            where = f"Column {self.names[j]!r} of X is"
            refuse_rows(np.isinf(column), f"{where} infinite", "Replace or clip the values.")
            if not allow_missing:
                refuse_rows(
                    np.isnan(column),
                    f"{where} missing (NaN)",
                    "Fill the values, for example with SimpleImputer, or use RandomSurvivalForest.",
                )

    def complete_rows(self, matrix: Floats, used: Bools | None = None) -> Floats:
        """Return the `used` rows, having checked that all their values are finite."""
        self.check_finite(matrix, used=used)
        return matrix if used is None else matrix[used]


def learn_features(
    table: Table, used: Bools | None = None, skip: Collection[int] = ()
) -> tuple[Schema, Floats]:
    """Learn the schema from the `used` rows, and encode all rows by it."""
    positions = [j for j in range(table.n_columns) if j not in skip]
    all_names = table.names
    names = [all_names[j] for j in positions]
    schema = Schema(names, positions, [None] * len(names), [0] * len(names))
    if (matrix := table.as_plain_numbers(positions)) is not None:
        return schema, matrix
    table.check_room(len(names))
    matrix = np.empty((table.n_rows, len(names)), order="F")
    for j, (name, position) in enumerate(zip(names, positions, strict=True)):
        column = table.column(position)
        if _is_numeric(column, name):
            schema.origins[j] = _origin(column)
            matrix[:, j] = _read_numbers(column, name, schema.origins[j])
        else:
            schema.levels[j], matrix[:, j] = levels, _ = learn_levels(column, used)
            declared = isinstance(column.dtype, pd.CategoricalDtype) and not table.is_text(position)
            _check_text(name, levels, matrix[:, j] if used is None else matrix[used, j], declared)
            check_spelling(name, levels)
    return schema, matrix


def learn_complete_features(
    table: Table, used: Bools | None, skip: Collection[int] = ()
) -> tuple[Schema, Floats]:
    """Learn the schema and encode the `used` rows, which must have no missing value."""
    if used is not None:
        table.check_room(table.n_columns - len(skip))
    schema, matrix = learn_features(table, used, skip)
    return schema, schema.complete_rows(matrix, used)


def learn_levels(column: Any, used: Bools | None = None) -> tuple[Array, Floats]:
    """Return the levels among the `used` rows, in their declared or sorted order, and the codes."""
    codes, distinct = factorize(column)
    levels = np.asarray(with_timestamps(distinct), dtype=object)
    recode = np.arange(len(levels), dtype=np.float64)
    if used is not None:
        seen = np.isin(recode, codes[used])
        levels, recode = levels[seen], np.where(seen, np.cumsum(seen) - 1, UNSEEN)
    return levels, np.append(recode, np.nan)[codes]


def _is_numeric(column: Any, name: str) -> bool:
    if isinstance(column.dtype, pd.CategoricalDtype):
        return False
    if column.dtype.kind in "biuf":
        return True
    kind = pd.api.types.infer_dtype(column, skipna=True)
    if kind in _DATES or column.dtype.kind in "mM":
        raise ValueError(
            f"Column {name!r} of X holds datetimes or timedeltas. Convert it to a number, such as "
            "a year or an age in days, or drop it."
        )
    if kind == "complex":
        raise ValueError(f"Complex data not supported: column {name!r} of X.")
    return kind in _NUMBERS


def _origin(column: Any) -> int:
    if column.dtype.kind not in "iu" or not len(present := np.asarray(column[pd.notna(column)])):
        return 0
    low, high = int(present.min()), int(present.max())
    return low if min(abs(low), abs(high)) >= HUGE_INTEGER and low * high > 0 else 0


def _read_numbers(column: Any, name: str, origin: int) -> Floats:
    if isinstance(column, np.ndarray) and column.dtype.kind in "biuf" and not origin:
        return column
    if origin and column.dtype.kind in "iu":  # Python's integers subtract exactly
        column, origin = np.asarray(column.astype(object)) - origin, 0
    return as_floats(column, f"Column {name!r} of X, numeric in training,") - origin


def _read_levels(column: Any, name: str, levels: Array) -> Floats:
    codes, distinct = pd.factorize(column)
    if len(levels) and not isinstance(levels[0], int):  # format 1 kept nanoseconds as integers
        distinct = with_timestamps(distinct)
    code_of = {level: code for code, level in enumerate(levels)}
    recode = [code_of.get(level, UNSEEN) for level in distinct.tolist()]
    if UNSEEN in recode:
        unseen = (level for level in distinct.tolist() if level not in code_of)
        warn(
            f"Column {name!r} has levels unseen in training: {listing(unseen)}. Trees take them "
            "as missing, and other models as the training average."
        )
    return np.array([*recode, np.nan])[codes]


def _check_text(name: str, levels: Array, codes: Floats, declared: bool) -> None:
    """Refuse a column that only looks categorical."""
    counts = np.bincount(codes[codes >= 0].astype(np.intp), minlength=len(levels))
    if not declared:
        is_number = np.array([_looks_like_number(level) for level in levels], bool)
        if 2 * counts[is_number].sum() > counts.sum():
            others = f", except {listing(levels[~is_number])}" if not is_number.all() else ""
            raise ValueError(
                f"Column {name!r} of X is text that holds numbers{others}. Convert it with "
                "pandas.to_numeric(..., errors='coerce'), or with .astype('category') if the "
                "numbers are labels."
            )
    if counts.sum() > _TINY_DATA and len(levels) > (0.9 if declared else 0.5) * counts.sum():
        raise ValueError(
            f"Column {name!r} of X has {len(levels)} distinct values in {counts.sum()} rows, like "
            "an identifier. Drop it, or convert it to numbers or to a few categories."
        )


def _looks_like_number(level: Any) -> bool:
    try:
        return bool(np.isfinite(float(str(level).strip(" $€£%").replace(",", ""))))
    except ValueError:
        return False
