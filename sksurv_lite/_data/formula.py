"""Code X by a formula. formulaic does the algebra, and what it learnt is kept as plain data."""

import ast
import copy
import re
from collections.abc import Collection
from functools import lru_cache
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
lazy from formulaic import Formula as parse
lazy from formulaic import ModelSpec, SimpleFormula
lazy from formulaic.errors import FormulaicError
lazy from formulaic.parser.types import Factor

from sksurv_lite._core.checks import listing, refuse_rows, warn
from sksurv_lite._core.state import stored
from sksurv_lite._core.typing import Array, Bools, Floats, Ints
from sksurv_lite._data.features import UNSEEN, Schema, learn_complete_features
from sksurv_lite._data.splines import spline_transforms
from sksurv_lite._data.table import Table

_QUOTED_NAME = re.compile(r"`([^`]*)`|\bQ\((?:'([^']*)'|\"([^\"]*)\")\)")
_COLUMN_AS_LEVELS = re.compile(r"C\((?:`([^`]*)`|(\w+))[,)]")
_CALL = re.compile(r"([\w.]+)\s*\(")
# These work row by row, or keep what they learn.
_KNOWN_TRANSFORMS = re.compile(r"[CIQ]|bs|c[crs]|center|contr\.\w+|exp|log|poly|scale")


@stored
class Formula(NamedTuple):
    """A formula, with the knots and levels that it learnt from the `inputs`."""

    text: str
    others: list[str]  # the columns that "." stands for
    inputs: Schema
    counted: dict[str, Array]  # the values of each numeric column that C() takes as levels
    transform_state: dict[str, Any]
    categories: dict[str, list[Any]]  # of each categorical factor

    def evaluate(self, matrix: Floats) -> Any:
        """Return formulaic's model matrix, intercept first, for the coded `inputs`."""
        levels = {
            k: (Factor.Kind.CATEGORICAL, {"categories": v}) for k, v in self.categories.items()
        }
        spec = ModelSpec(
            formula=["1", *_parse(self.text, *self.others)],
            na_action="ignore",
            transform_state=copy.deepcopy(self.transform_state),
            encoder_state=levels,
        )
        try:
            with np.errstate(all="ignore"):  # the caller names the rows
                return spec.get_model_matrix(self._frame(matrix), context=spline_transforms())
        except (FormulaicError, TypeError, ValueError) as error:
            raise ValueError(f"The formula {self.text!r} cannot be evaluated. {error}") from None

    def _frame(self, matrix: Floats) -> pd.DataFrame:
        inputs = self.inputs
        columns: dict[str, Any] = {}
        for name, levels, origin, values in zip(
            inputs.names, inputs.levels, inputs.origins, matrix.T, strict=True
        ):
            if levels is not None:
                columns[name] = pd.Categorical.from_codes(values.astype(np.intp), levels)
            else:
                values = values + origin if origin else values
                is_counted = name in self.counted
                columns[name] = values.astype(self.counted[name].dtype) if is_counted else values
        return pd.DataFrame(columns, pd.RangeIndex(len(matrix)), copy=False)


@stored
class FormulaSchema(NamedTuple):
    """Stands in for a `Schema`. Its columns are the formula's, and then the offset if any."""

    formula: Formula
    names: list[str]
    positions: list[int]  # in X: -1 for all but the offset
    groups: dict[str, list[int]]  # the columns of each term of the formula
    dependents: list[list[int]]  # the columns that each input affects
    means: Floats
    references: dict[str, Any]  # the level that has no column, by factor

    @property
    def levels(self) -> list[None]:
        """Every column is numeric."""
        return [None] * len(self.names)

    @property
    def origins(self) -> list[int]:
        """No column is shifted."""
        return [0] * len(self.names)

    @property
    def n_levels(self) -> Ints:
        """0 for each column."""
        return np.zeros(len(self.names), np.intp)

    def encode(self, table: Table) -> Floats:
        """Return the columns. Those that involve a level unseen in training are their mean."""
        inputs = self.formula.inputs
        raw = np.array(inputs.complete_rows(inputs.encode(table)), order="F")
        unseen = [self._replace_unseen(j, values) for j, values in enumerate(raw.T)]
        matrix = _as_matrix(self.formula.evaluate(raw), raw, inputs, self.positions)
        for rows, columns in zip(unseen, self.dependents, strict=True):
            matrix[rows[:, None], columns] = self.means[columns]
        self.check_finite(matrix)
        return matrix

    def check_finite(self, matrix: Floats) -> None:
        """Refuse a transform that has no finite value."""
        for j in np.flatnonzero(~np.isfinite(matrix).all(axis=0)):
            refuse_rows(
                ~np.isfinite(matrix[:, j]),
                f"The formula's {self.names[j]!r} is missing (NaN) or infinite",
                "Use a transform that is defined for every row, such as log(x + 1).",
            )

    def complete_rows(self, matrix: Floats) -> Floats:
        """Return the matrix, which `encode` has checked."""
        return matrix

    def _replace_unseen(self, j: int, values: Floats) -> Ints:
        """Put a known level in the place of each unseen one, and return those rows."""
        name, counted = self.formula.inputs.names[j], self.formula.counted
        if self.formula.inputs.levels[j] is not None:
            values[rows := np.flatnonzero(values == UNSEEN)] = 0
        elif name not in counted:
            return np.empty(0, np.intp)
        elif len(rows := np.flatnonzero(~np.isin(values, counted[name]))):
            unseen = listing(np.unique(values[rows]))
            warn(f"Column {name!r} has levels unseen in training: {unseen}. They count as average.")
            values[rows] = counted[name][0]
        return rows


def learn_formula(
    text: str, table: Table, used: Bools | None, skip: Collection[int], offsets: list[int]
) -> tuple[FormulaSchema, Floats]:
    """Learn from the `used` rows, and encode them. "." leaves out `skip` and `offsets`."""
    if not isinstance(text, str):
        raise ValueError(f"formula must be text, such as 'rx * sex + age'; got {text!r}.")
    others = [name for j, name in enumerate(table.names) if j not in [*skip, *offsets]]
    factors = {factor for term in _parse(text, *others) for factor in term.factors}
    sources = {factor.expr: _columns_in(factor, table.names) for factor in factors}
    wanted = set().union(*sources.values())
    unused = {j for j, name in enumerate(table.names) if name not in wanted and j not in offsets}
    inputs, raw = learn_complete_features(table, used, unused)
    as_levels = {f: m[1] or m[2] for f in sources if (m := _COLUMN_AS_LEVELS.match(f))}
    counted = {
        name: _distinct(values)
        for name, levels, values in zip(inputs.names, inputs.levels, raw.T, strict=True)
        if levels is None and name in as_levels.values()
    }
    formula = Formula(text, others, inputs, counted, {}, {})
    coded = formula.evaluate(raw)
    spec = coded.model_spec
    categories = {
        f: s["categories"] for f, (_, s) in spec.encoder_state.items() if "categories" in s
    }
    formula = formula._replace(transform_state=spec.transform_state, categories=categories)

    short = {f: name for f, name in as_levels.items() if name not in sources}
    names = [_shortened(name, categories, short) for name in spec.column_names[1:]]
    terms = {term: [j - 1 for j in own] for term, own in list(spec.term_indices.items())[1:]}
    # An offset that is text has no number to add, which the regression reports.
    offsets = [j for j in offsets if inputs.levels[inputs.positions.index(j)] is None]
    positions = [-1] * len(names) + offsets
    matrix = _as_matrix(coded, raw, inputs, positions)
    schema = FormulaSchema(
        formula=formula,
        names=names + [table.names[j] for j in offsets],
        positions=positions,
        groups={
            ":".join(short.get(f.expr, f.expr) for f in t.factors): c for t, c in terms.items()
        },
        dependents=[
            [
                j
                for t, c in terms.items()
                if any(name in sources[f.expr] for f in t.factors)
                for j in c
            ]
            for name in inputs.names
        ],
        means=matrix.mean(axis=0),
        references=_references({short.get(f, f): v for f, v in categories.items()}, names),
    )
    if not np.isfinite(schema.means).all():
        schema.check_finite(matrix)
    if not all(map(_KNOWN_TRANSFORMS.fullmatch, _CALL.findall(text))):
        _check_rows_stand_alone(schema, raw, matrix)
    return schema, matrix


@lru_cache(maxsize=64)
def _parse(text: str, *others: str) -> list[Any]:
    """Return the terms, without the intercept."""
    try:
        terms = parse(text, _context={"__formulaic_variables_available__": list(others)})
    except (FormulaicError, SyntaxError) as error:
        raise ValueError(f"The formula {text!r} cannot be read. {error}") from None
    if not isinstance(terms, SimpleFormula):
        raise ValueError(f"formula is only the right-hand side, as y is separate; got {text!r}.")
    return [term for term in terms if str(term) != "1"]


def _columns_in(factor: Any, names: list[str]) -> set[str]:
    """Return the columns that a factor reads, so that no other has to be usable."""
    if factor.eval_method.value == "lookup":
        if factor.expr not in names:
            raise ValueError(
                f"The formula names {factor.expr!r}, which is not a column of X. Its columns are "
                f"{listing(names, 12)}; put a name with spaces in `backticks`."
            )
        return {factor.expr}
    quoted = {"".join(match) for match in _QUOTED_NAME.findall(factor.expr)}
    nodes = list(ast.walk(ast.parse(_QUOTED_NAME.sub("()", factor.expr))))
    called = {node.func for node in nodes if isinstance(node, ast.Call)}
    bare = {node.id for node in nodes if isinstance(node, ast.Name) and node not in called}
    return (quoted | bare) & set(names)


def _distinct(values: Floats) -> Array:
    distinct = np.sort(pd.unique(values))
    return distinct.astype(np.int64) if (distinct == np.floor(distinct)).all() else distinct


def _as_matrix(coded: Any, raw: Floats, inputs: Schema, positions: list[int]) -> Floats:
    columns = [values.to_numpy() for _, values in list(coded.items())[1:]]
    columns += [raw[:, inputs.positions.index(j)] for j in positions if j >= 0]
    return np.array(columns, np.float64).reshape(len(columns), len(raw)).T


def _shortened(name: str, categories: dict[str, Any], short: dict[str, str]) -> str:
    """Write a level as `column[level]`, as a model without a formula does."""
    for factor in categories:
        for opening in (f"{factor}[T.", f"{factor}["):
            name = name.replace(opening, f"{short.get(factor, factor)}[")
    return name


def _references(categories: dict[str, list[Any]], names: list[str]) -> dict[str, Any]:
    """Find the factors of which exactly one level appears in no column."""
    text = "\n".join(names)
    absent = {f: [v for v in levels if f"{f}[{v}]" not in text] for f, levels in categories.items()}
    return {factor: levels[0] for factor, levels in absent.items() if len(levels) == 1}


def _check_rows_stand_alone(schema: FormulaSchema, raw: Floats, matrix: Floats) -> None:
    """Refuse a transform, such as x - x.mean(), that new rows would not get in the same way."""
    rows = np.unique([0, len(raw) // 2, len(raw) - 1])
    formula = schema.formula
    alone = _as_matrix(formula.evaluate(raw[rows]), raw[rows], formula.inputs, schema.positions)
    if (differs := ~np.isclose(alone, matrix[rows]).all(axis=0)).any():
        raise ValueError(
            f"The formula's {listing(np.array(schema.names)[differs])} depends on the other rows, "
            "so a prediction would change with its batch. Use center(), scale() or fixed numbers."
        )
