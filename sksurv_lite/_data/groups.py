"""Groups of rows formed by columns of X: the `by` of a curve and the `strata` of a Cox model."""

from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from sksurv_lite._core.checks import warn
from sksurv_lite._core.ranking import factorize
from sksurv_lite._core.state import stored
from sksurv_lite._core.typing import Bools, Ints
from sksurv_lite._data.columns import check_spelling
from sksurv_lite._data.features import UNSEEN, Schema, learn_levels
from sksurv_lite._data.table import Table


@stored
class Grouping(NamedTuple):
    """The combinations of levels that training had, in sorted order."""

    schema: Schema
    combinations: Ints  # (n_groups, n_columns) level codes

    @property
    def labels(self) -> pd.DataFrame:
        """The levels that make up each group, one row a group."""
        levels: list[Any] = self.schema.levels
        columns = zip(self.schema.names, levels, self.combinations.T, strict=True)
        return pd.DataFrame({name: own[codes] for name, own, codes in columns}).infer_objects()

    def assign(self, table: Table) -> Ints:
        """Return each row's group, or the number of groups for one unseen in training."""
        codes = self.schema.encode_checked(table, allow_missing=False).astype(np.intp)
        n_groups = len(self.combinations)
        if codes.shape[1] == 1:
            return np.where(codes[:, 0] == UNSEEN, n_groups, codes[:, 0])
        joint = _number_combinations(np.vstack([self.combinations, codes]))
        group_of = np.full(joint.max() + 1, n_groups)
        group_of[joint[:n_groups]] = np.arange(n_groups)
        groups = group_of[joint[n_groups:]]
        if ((groups == n_groups) & (codes != UNSEEN).all(axis=1)).any():
            warn(
                f"The columns {self.schema.names} have a combination of levels unseen in training. "
                "It counts as the training average."
            )
        return groups


def learn_groups(table: Table, positions: list[int], used: Bools | None) -> tuple[Grouping, Ints]:
    """Learn the groups of the `used` rows, and return the group of each of those rows."""
    learnt = [learn_levels(table.column(position), used) for position in positions]
    names = table.names
    schema = Schema(
        [names[j] for j in positions],
        positions,
        [levels for levels, _ in learnt],
        [0] * len(learnt),
    )
    for name, (levels, _) in zip(schema.names, learnt, strict=True):
        check_spelling(name, levels)
    matrix = np.column_stack([codes for _, codes in learnt])
    codes = schema.complete_rows(matrix, used).astype(np.intp)
    groups = _number_combinations(codes)
    example = np.empty(groups.max() + 1, np.intp)
    example[groups] = np.arange(len(groups))
    return Grouping(schema, codes[example]), groups


def _number_combinations(codes: Ints) -> Ints:
    """Number the distinct rows of `codes` in sorted order."""
    groups = codes[:, 0]
    for column in codes.T[1:]:
        groups = factorize(groups * (column.max() + 2) + column + 1)[0]
    return np.ascontiguousarray(groups)
