"""One column of user data, from whichever library holds it."""

import unicodedata
from collections.abc import Iterable
from itertools import combinations
from typing import Any

import narwhals as nw
import numpy as np
import pandas as pd
from scipy import sparse

from sksurv_lite._core.checks import listing, refuse_rows, warn
from sksurv_lite._core.ranking import factorize
from sksurv_lite._core.typing import Array, Bools, Floats, Ints


def is_frame(data: Any) -> bool:
    """Tell whether `data` is a DataFrame of any library."""
    return not isinstance(data, np.ndarray) and nw.dependencies.is_into_dataframe(data)


def refuse_lazy(data: Any, name: str) -> None:
    """Refuse a query that has not been run."""
    if isinstance(nw.from_native(data, pass_through=True), nw.LazyFrame):
        raise TypeError(
            f"{name} is a lazy {type(data).__name__}, which holds no rows yet. Call .collect() or "
            ".compute() first, or predict in batches, as with Dask's map_partitions."
        )


def unmasked(values: Any) -> Any:
    """Turn a masked array into a plain one that is missing where it was masked."""
    if not isinstance(values, np.ma.MaskedArray):
        return values
    if not np.ma.is_masked(values):
        return np.asarray(values)
    kind = values.dtype.kind
    missing: Any = np.nan if kind in "biuf" else None
    return np.where(values.mask, np.array("NaT", values.dtype) if kind in "mM" else missing, values)


def as_column(values: Any, name: str) -> Any:
    """Return a one-dimensional NumPy or pandas array, without copying where possible."""
    if type(values) is np.ndarray and values.ndim == 1:
        return values
    if isinstance(values, pd.Series | pd.Index):
        if isinstance(values.dtype, np.dtype):
            return values.to_numpy()
        values = values.array
    if isinstance(values, pd.api.extensions.ExtensionArray):
        if not hasattr(getattr(values.dtype, "pyarrow_dtype", None), "index_type"):
            return values
        values = values.__arrow_array__()  # a dictionary, whose order pandas would lose
    if type(values).__module__.startswith("pyarrow") and not is_frame(values):
        return as_column(values.to_pandas(), name)
    if nw.dependencies.is_into_series(values):
        return _from_other_library(nw.from_native(values, series_only=True))
    # NumPy would turn the NaN in a list of strings into the text "nan".
    is_list = isinstance(values, list | tuple)
    array = pd.Series(values).to_numpy() if is_list else np.asarray(unmasked(values))
    if array.ndim != 1:
        raise ValueError(f"{name} must hold one value for each row; got shape {array.shape}.")
    return array


def as_numbers(values: Any, name: str) -> Floats:
    """Copy a column into a new float64 array, with NaN where it is missing.

    A float32 becomes the decimal that it prints as, so that its 0.1 ties with the usual 0.1.
    """
    column = as_column(values, name)
    numbers = as_floats(column, name)
    stored = getattr(column.dtype, "numpy_dtype", column.dtype)
    is_short = isinstance(stored, np.dtype) and stored.kind == "f" and stored.itemsize < 8
    return _as_printed(numbers, stored) if is_short else numbers


def as_floats(values: Any, name: str) -> Floats:
    """Like `as_numbers`, but a float32 keeps its exact value, which is quicker."""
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
    return codes, with_timestamps(labels)


def with_timestamps(labels: Any) -> Any:
    """Keep labels in nanoseconds as dates: NumPy would hand each one out as an integer."""
    is_nanoseconds = isinstance(labels, np.ndarray) and labels.dtype in ("M8[ns]", "m8[ns]")
    return pd.Index(labels).to_numpy(object) if is_nanoseconds else labels


def spelling(label: Any) -> str:
    """Return what is left of a label without its case, spacing and choice of Unicode form."""
    text = str(label)
    if not text.isascii():
        letters = unicodedata.normalize("NFKC", text)
        text = "".join(c for c in letters if unicodedata.category(c) != "Cf")  # invisible marks
    return " ".join(text.casefold().split())


def check_spelling(name: str, levels: Iterable[Any]) -> None:
    """Warn of levels that were probably meant to be one."""
    spellings: dict[str, Any] = {}
    for level in (level for level in levels if isinstance(level, str)):
        if (first := spellings.setdefault(spelling(level), level)) != level:
            warn(
                f"Column {name!r} has the levels {first!a} and {level!a}, which differ only in "
                "case or spacing, or in their Unicode form. They count as two levels unless you "
                "make the spelling uniform."
            )
            break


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
        is_other_order = len(index) == len(first) and not index.equals(first)
        if is_other_order and index.isin(first).all() and first.isin(index).all():
            raise ValueError(
                f"{listing([name, other])} have the same index in different orders, and rows are "
                "paired by position. Align them, or pass arrays."
            )


def _as_printed(numbers: Floats, stored: np.dtype) -> Floats:
    """Round each number to the fewest digits that the `stored` type reads as the same value."""
    rows = np.flatnonzero(np.isfinite(numbers) & (numbers != np.floor(numbers)))
    sure_digits = np.finfo(stored).precision
    scale = 10 ** (sure_digits - 1 - np.floor(np.log10(np.abs(numbers[rows]))))
    for _ in range(4):  # three more digits tell any two values apart
        exact = numbers[rows]
        rounded = np.rint(exact * scale) / scale
        fits = rounded.astype(stored) == exact
        numbers[rows[fits]] = rounded[fits]
        rows, scale = rows[~fits], 10 * scale[~fits]
    return numbers


def _from_other_library(series: nw.Series[Any]) -> Any:
    dtype = series.dtype
    if isinstance(dtype, nw.Enum):
        levels = list(dtype.categories)
    elif isinstance(dtype, nw.String | nw.Categorical):
        series = series.cast(nw.String)
        levels = series.drop_nulls().unique().sort().to_list()
    elif isinstance(dtype, nw.Datetime) and dtype.time_zone:
        in_utc = pd.DatetimeIndex(series.to_numpy(), tz="UTC")  # NumPy has no zones
        return in_utc.tz_convert(dtype.time_zone).array
    else:
        return series.to_numpy()
    if not levels:
        return pd.Categorical.from_codes(np.full(len(series), -1), [])
    # Coding in the library that holds the text is far quicker than making Python strings.
    codes = series.replace_strict(levels, list(range(len(levels))), return_dtype=nw.Int32)
    return pd.Categorical.from_codes(codes.fill_null(-1).to_numpy(), levels)
