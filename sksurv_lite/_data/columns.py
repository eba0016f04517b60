"""One column of user data, from whichever library holds it."""

from itertools import combinations
from typing import Any

import narwhals as nw
import numpy as np
import pandas as pd
from scipy import sparse

from sksurv_lite._core.checks import listing, refuse_rows
from sksurv_lite._core.ranking import factorize
from sksurv_lite._core.typing import Array, Bools, Floats, Ints


def is_frame(data: Any) -> bool:
    """Tell whether `data` is a DataFrame of any library."""
    return not isinstance(data, np.ndarray) and nw.dependencies.is_into_dataframe(data)


def as_column(values: Any, name: str) -> Any:
    """Return a one-dimensional NumPy or pandas array, without copying where possible."""
    if type(values) is np.ndarray and values.ndim == 1:
        return values
    if isinstance(values, pd.Series | pd.Index):
        return values.to_numpy() if isinstance(values.dtype, np.dtype) else values.array
    if isinstance(values, pd.api.extensions.ExtensionArray):
        return values
    if nw.dependencies.is_into_series(values):
        return _from_other_library(nw.from_native(values, series_only=True))
    # NumPy would turn the NaN in a list of strings into the text "nan".
    array = pd.Series(values).to_numpy() if isinstance(values, list) else np.asarray(values)
    if array.ndim != 1:
        raise ValueError(f"{name} must hold one value for each row; got shape {array.shape}.")
    return array


def as_numbers(values: Any, name: str) -> Floats:
    """Copy a column into a new float64 array, with NaN where it is missing."""
    column = as_column(values, name)
    if isinstance(column, np.ndarray) and column.dtype.kind in "biuf":
        return column.astype(np.float64)
    series = pd.Series(column).infer_objects()
    if series.dtype.kind in "mM":
        raise ValueError(f"{name} holds dates or timedeltas; convert them to numbers.")
    try:
        return series.to_numpy(np.float64, copy=True, na_value=np.nan)
    except (TypeError, ValueError) as error:
        raise ValueError(f"{name} must hold numbers: {error}.") from None


def as_codes(values: Any, name: str, n_rows: int, used: Bools | None = None) -> tuple[Ints, Any]:
    """Read one label for each row, as codes into the sorted distinct labels of the `used` rows."""
    column = as_column(values, name)
    if len(column) != n_rows:
        raise ValueError(f"{name} has {len(column)} rows but y has {n_rows}.")
    codes, labels = factorize(column if used is None else column[used])
    if (codes < 0).any():
        refuse_rows(np.asarray(pd.isna(column)), f"{name} is missing", "Give every row a label.")
    return codes, labels


def float_frame(columns: dict[str, Floats], index: pd.Index | None = None) -> pd.DataFrame:
    """Copy columns into a DataFrame of one block, which is far quicker to build than many."""
    block = np.array(list(columns.values()), float)
    return pd.DataFrame(block.T, index, pd.Index(list(columns)), copy=False)


def take_rows(matrix: Array, rows: Ints) -> Array:
    """Select rows. `take` is the quicker way, but first copies all of a matrix in column order."""
    return matrix.take(rows, axis=0) if matrix.flags.c_contiguous else matrix[rows]


def sum_by(codes: Ints, rows: Floats) -> Floats:
    """Sum the rows of a matrix that share a code."""
    return sparse.csr_array((np.ones(len(codes)), (codes, np.arange(len(codes))))) @ rows


def check_aligned(columns: dict[str, Any]) -> None:
    """Refuse columns whose rows cannot be paired by position."""
    lengths = {name: len(values) for name, values in columns.items()}
    if len(set(lengths.values())) > 1:
        raise ValueError(f"The lengths differ: {lengths}. Give one value for each row.")
    check_same_index(**columns)


def check_same_index(**arguments: Any) -> None:
    """Refuse pandas arguments that hold the same rows in different orders."""
    indexes = {k: v.index for k, v in arguments.items() if isinstance(v, pd.Series | pd.DataFrame)}
    for (name, first), (other, index) in combinations(indexes.items(), 2):
        if len(index) == len(first) and not index.equals(first) and index.isin(first).all():
            raise ValueError(
                f"{listing([name, other])} have the same index in different orders, and rows are "
                "paired by position. Align them, or pass arrays."
            )


def _from_other_library(series: nw.Series[Any]) -> Any:
    if isinstance(series.dtype, nw.Enum):
        levels = list(series.dtype.categories)
    elif isinstance(series.dtype, nw.String | nw.Categorical):
        series = series.cast(nw.String)
        levels = series.drop_nulls().unique().sort().to_list()
    elif isinstance(series.dtype, nw.Datetime) and series.dtype.time_zone:
        return pd.DatetimeIndex(series.to_numpy(), tz="UTC").array  # NumPy has no zones
    else:
        return series.to_numpy()
    # Coding in the library that holds the text is far quicker than making Python strings.
    codes = series.replace_strict(levels, list(range(len(levels))), return_dtype=nw.Int32)
    return pd.Categorical.from_codes(codes.fill_null(-1).to_numpy(), levels)
