"""Give every row one value of a column, and average what a model then predicts."""

from collections.abc import Callable
from typing import Any

import narwhals as nw
import numpy as np
import pandas as pd

from sksurv_lite._core.typing import Floats
from sksurv_lite._curves.protocol import row_blocks
from sksurv_lite._data.table import Table


def values_to_try(column: Any, few: int) -> list[Any]:
    """Return a column's values in order, or three percentiles of over a `few` distinct numbers."""
    values = pd.Series(column).dropna().infer_objects()
    if values.dtype.kind in "iuf" and values.nunique() > few:
        found = values.quantile([0.1, 0.5, 0.9], interpolation="nearest").tolist()
        rounded = [float(f"{v:.3g}") if isinstance(v, float) else v for v in found]
        is_close = np.abs(np.subtract(rounded, found)).max() <= np.ptp(found) / 100
        return sorted(set(rounded if is_close else found))
    return values.drop_duplicates().sort_values().tolist()


def with_value(table: Table, position: int, value: Any) -> Any:
    """Return a copy of X in which one column is `value`: the same throughout, or an array."""
    X = table.data
    if isinstance(X, pd.DataFrame):
        X, dtype = X.copy(deep=False), X.dtypes.iloc[position]
        is_level = isinstance(dtype, pd.CategoricalDtype) and np.ndim(value) == 0
        is_level = is_level and value in dtype.categories
        X.isetitem(position, pd.Series(value, X.index, dtype if is_level else None))
    elif table.labels is not None:
        frame, name = nw.from_native(X), table.labels[position]
        backend = frame.implementation
        new = nw.new_series(name, value, backend=backend) if np.ndim(value) else nw.lit(value)
        X = frame.with_columns(new.alias(name)).to_native()
    else:
        X = X.astype(float if X.dtype.kind in "biuf" else object)
        X[:, position] = value
    return X


def mean_prediction(
    predict: Callable[[Any, Floats], Floats], X: Any, times: Floats, share: Floats
) -> Floats:
    """Return the weighted mean of the rows' curves, without holding them all."""
    table, mean = Table(X), np.zeros(len(times))
    for rows in row_blocks(table.n_rows, len(times)):
        mean += share[rows] @ predict(
            X if len(rows) == len(share) else table.take(rows).data, times
        )
    return mean
