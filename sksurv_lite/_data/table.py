"""A table of features, from whichever library holds it."""

from functools import cached_property
from typing import Any

import narwhals as nw
import numpy as np
import pandas as pd
from scipy import sparse
from sklearn.utils import check_array

from sksurv_lite._core.checks import check_size, listing
from sksurv_lite._core.typing import Floats, Ints
from sksurv_lite._data.columns import as_column, is_frame, refuse_lazy, take_rows, unmasked

# Integers beyond this are counted from their smallest, so that their last digits survive a mean.
HUGE_INTEGER = 2**36


class Table:
    """Any accepted X, seen as named columns."""

    def __init__(self, X: Any) -> None:
        names = None
        if is_frame(X):
            names = column_labels(X)
            if 0 in X.shape:
                raise ValueError(f"X is empty: its shape is {X.shape}.")
        elif sparse.issparse(X):
            check_size(X.shape[0], X.shape[-1], "Sparse X, made dense,", "Use fewer columns.")
            X = check_array(X.toarray(), ensure_all_finite=False)
        elif not (type(X) is np.ndarray and X.ndim == 2 and X.size and X.dtype.kind in "biuf"):
            refuse_lazy(X, "X")
            # A list of rows may mix text and numbers, which NumPy would all turn into text.
            kind = object if isinstance(X, list | tuple) else None
            X = check_array(unmasked(X), dtype=kind, ensure_all_finite=False)
        self.data = X
        self.n_rows, self.n_columns = X.shape
        self.labels: list[Any] | None = names

    @cached_property
    def _frame(self) -> nw.DataFrame[Any]:
        return nw.from_native(self.data, eager_only=True)

    @property
    def names(self) -> list[str]:
        """The name of each column, as text."""
        if self.labels is None:
            return [f"x{j}" for j in range(self.n_columns)]
        return [str(label) for label in self.labels]

    def column(self, position: int) -> Any:
        """Return one column as a NumPy or pandas array."""
        if isinstance(self.data, pd.DataFrame):
            label = self.data.columns[position]
            unique = self.data.columns.is_unique
            return as_column(self.data[label] if unique else self.data.iloc[:, position], "X")
        if self.labels is None:
            return self.data[:, position]
        series = self._frame.get_column(self.labels[position])
        return (
            series.to_numpy() if series.dtype.is_numeric() else as_column(series.to_native(), "X")
        )

    def is_text(self, position: int) -> bool:
        """Tell whether a column is plain text in Polars, which `column` hands out as categories."""
        if self.labels is None or isinstance(self.data, pd.DataFrame):
            return False
        return self._frame.get_column(self.labels[position]).dtype == nw.String

    def take(self, rows: Ints) -> Table:
        """Select rows by position."""
        if isinstance(self.data, np.ndarray):
            return Table(take_rows(self.data, rows))
        if isinstance(self.data, pd.DataFrame):
            return Table(self.data.take(rows))
        return Table(self._frame[rows].to_native())

    def select(self, positions: list[int]) -> Any:
        """Return some columns, in a container of the caller's own kind."""
        if positions == list(range(self.n_columns)):
            return self.data
        if isinstance(self.data, pd.DataFrame):
            return self.data.iloc[:, positions]
        if self.labels is None:
            by_row = self.data.flags.c_contiguous  # or else `take` would first copy it all
            return self.data.take(positions, axis=1) if by_row else self.data[:, positions]
        return self._frame[:, positions].to_native()

    def with_column(self, label: Any, values: Floats) -> Any:
        """Return the caller's kind of container, with one more column at its end."""
        if self.labels is None:
            is_text = self.data.dtype.kind in "SU"
            return np.column_stack([self.data.astype(object) if is_text else self.data, values])
        if isinstance(self.data, pd.DataFrame):
            widened = self.data.copy(deep=False)
            widened.insert(self.n_columns, label, values)
            return widened
        column = nw.new_series(label, values, backend=self._frame.implementation)
        return self._frame.with_columns(column).to_native()

    def as_plain_numbers(self, positions: list[int]) -> Floats | None:
        """Return these columns at once, if none of them needs care of its own."""
        if self.labels is None:
            dtypes = {self.data.dtype}
        elif isinstance(self.data, pd.DataFrame):
            dtypes = set(self.data.dtypes.to_numpy()[positions])
        else:
            return self._floats_of_other_library(positions)
        if not all(isinstance(dtype, np.dtype) and dtype.kind in "biuf" for dtype in dtypes):
            return None
        if dtypes != {np.dtype(float)} or len(positions) < self.n_columns:
            self.check_room(len(positions))
        data = self.select(positions)
        matrix = data.to_numpy(np.float64) if self.labels else np.asarray(data, float)
        has_integers = matrix.size and any(dtype.kind in "iu" for dtype in dtypes)
        if has_integers and max(np.nanmax(matrix), -np.nanmin(matrix)) >= HUGE_INTEGER:
            return None
        return matrix if matrix.flags.forc else np.ascontiguousarray(matrix)

    def _floats_of_other_library(self, positions: list[int]) -> Floats | None:
        dtypes = self._frame.schema.dtypes()
        if not positions or any(dtypes[j] != nw.Float64 for j in positions):
            return None
        self.check_room(len(positions))
        is_whole = positions == list(range(self.n_columns))
        return (self._frame if is_whole else self._frame[:, positions]).to_numpy()

    def check_room(self, n_columns: int) -> None:
        """Refuse to copy more of the table than fits in memory."""
        remedy = "Use fewer rows or columns, or predict the rows in batches."
        check_size(self.n_rows, n_columns, "X, as float64,", remedy)

    def find(self, columns: Any, parameter: str) -> list[int]:
        """Return the positions of the columns that a parameter gives by name or by position."""
        if columns is None:
            return []
        positions = []
        for column in columns if pd.api.types.is_list_like(columns) else [columns]:
            if self.labels is not None and column in self.labels:
                positions.append(self.labels.index(column))
            elif isinstance(column, int | np.integer) and 0 <= column < self.n_columns:
                positions.append(int(column))
            else:
                raise ValueError(
                    f"{parameter} names {column!r}, which is not a column of X. Give positions, "
                    f"or names among {listing(self.labels or [], 12) or 'those of a DataFrame'}."
                )
        return list(dict.fromkeys(positions))


def column_labels(frame: Any) -> list[Any]:
    """Return the labels of a DataFrame of any library."""
    return list(frame.columns if isinstance(frame, pd.DataFrame) else nw.from_native(frame).columns)
