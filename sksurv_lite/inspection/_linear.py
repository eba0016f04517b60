"""What each column adds to a linear predictor."""

from typing import Any

import numpy as np

from sksurv_lite._core.typing import Floats, Ints
from sksurv_lite._data.design import NUMERIC
from sksurv_lite._data.formula import FormulaSchema
from sksurv_lite._data.table import Table
from sksurv_lite._regression import Regression


def is_linear(estimator: Any) -> bool:
    """Say whether `predict` is the linear predictor, up to its sign and a constant."""
    return isinstance(estimator, Regression) and estimator._risk_sign != 0


def additive_effects(model: Any, table: Table) -> tuple[Floats, Ints]:
    """Return each column's effect on risk, and the columns that interact, which are left at 0."""
    schema = model._schema
    coded = model._risk_sign * _coded_effects(model, schema.encode(model._read_table(table.data)))
    owners: list[set[int]] = [{j} - {-1} for j in schema.positions]
    if isinstance(schema, FormulaSchema):
        for position, columns in zip(
            schema.formula.inputs.positions, schema.dependents, strict=True
        ):
            for column in columns:
                owners[column].add(position)
    parts = list(zip(owners, coded.T, strict=True))
    if (strata := getattr(model, "_strata", None)) is not None:
        parts.append((set(strata.schema.positions), model._offsets[strata.assign(table)]))
    joint = set().union(*(positions for positions, _ in parts if len(positions) > 1))
    values = np.zeros((table.n_rows, table.n_columns), order="F")
    for positions, effect in parts:
        for position in positions - joint:
            values[:, position] += effect
    return values, np.array(sorted(joint), np.intp)


def _coded_effects(model: Any, matrix: Floats) -> Floats:
    """Return the centred effect of each column of the coded X."""
    terms, coef = model._terms, model.coef_
    mean, slope = np.zeros((2, matrix.shape[1]))
    numeric = terms.level == NUMERIC
    mean[terms.column[numeric]], slope[terms.column[numeric]] = terms.mean[numeric], coef[numeric]
    if model._offset is not None:
        column, mean[column] = model._offset
        slope[column] = 1
    effects = (matrix - mean) * slope
    for j in np.unique(terms.column[~numeric]):
        own = terms.column == j
        levels = terms.take(own)._replace(column=np.zeros(own.sum(), np.intp))
        effects[:, j] = levels.linear_predictor(matrix[:, [j]], coef[own])
    return effects
