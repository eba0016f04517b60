"""Write imputed values into a copy of the caller's table."""

from typing import Any

import narwhals as nw
import numpy as np
import pandas as pd

from sksurv_lite._core.typing import Array, Floats
from sksurv_lite._data.features import Schema
from sksurv_lite._data.table import Table
from sksurv_lite.forest._inspecting.imputation import Fill


def complete_table(table: Table, schema: Schema, fills: list[Fill]) -> Any:
    """Return a copy of the caller's table, of its own kind, with the missing cells filled."""
    is_frame = table.labels is not None
    if isinstance(table.data, pd.DataFrame):
        result = table.data.copy()
    else:
        result = nw.from_native(table.data).clone() if is_frame else np.array(table.data)
    for j, rows, values in fills:
        levels = schema.levels[j]
        if levels is not None:
            values = levels[values.astype(np.intp)]
        elif is_frame:
            values = _like(values, nw.from_native(table.data)[:, j].dtype, schema.origins[j])
        if isinstance(result, pd.DataFrame):
            result.iloc[rows, j] = values
        elif is_frame:
            column = result[:, j]
            # Two categorical series may number their levels differently, so they meet as text.
            kind = nw.String if column.dtype == nw.Categorical else column.dtype
            new = nw.new_series(column.name, values.tolist(), backend=column.implementation)
            merged = column.cast(kind).scatter(rows.tolist(), new.cast(kind))
            result = result.with_columns(merged.cast(column.dtype))
        else:
            result[rows, j] = values
    return result.to_native() if isinstance(result, nw.DataFrame) else result


def _like(values: Floats, dtype: Any, origin: int) -> Array:
    """Convert numbers to what a column of this type can hold."""
    if dtype.is_integer():
        return np.rint(values).astype(np.int64) + origin
    return values.astype({nw.Boolean: bool, nw.Float32: np.float32}.get(type(dtype), float))
