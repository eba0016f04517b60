"""Fit a member, and judge each row by a version of it that never saw that row."""

import warnings
from typing import Any, NamedTuple

import numpy as np
from sklearn.base import clone
from sklearn.utils.parallel import Parallel, delayed

from sksurv_lite._core.typing import Floats, Ints
from sksurv_lite._curves.protocol import Curves
from sksurv_lite._data.outcome import Outcome
from sksurv_lite._data.table import Table
from sksurv_lite._wrapper import as_survival, weight_parameter
from sksurv_lite.boosting import GradientBoostingSurvival
from sksurv_lite.ensemble._members import read_member
from sksurv_lite.ensemble._weights import outcome_chances
from sksurv_lite.forest import RandomSurvivalForest

Split = tuple[Ints, Ints]


class Trial(NamedTuple):
    """The rows on which members are fitted and judged."""

    table: Table
    outcome: Outcome
    is_weighted: bool
    edges: Floats  # of the windows in which events are judged

    def fit(self, model: Any, rows: Ints | None = None) -> Any:
        """Return a clone of `model`, fitted to some rows or to all."""
        table = self.table if rows is None else self.table.take(rows)
        outcome = self.outcome if rows is None else self.outcome.take(rows)
        weights = {weight_parameter(model): outcome.weight} if self.is_weighted else {}
        return clone(model).fit(table.data, outcome.as_target(), **weights)

    def fit_and_judge_by_itself(self, model: Any) -> tuple[Any, Floats]:
        """Fit a model that `holds_rows_out`, and return it with each row's chance, or NaN."""
        X, outcome = self.table.data, self.outcome
        chances = np.full(len(outcome.time), np.nan)
        curves: Curves
        if isinstance(model, GradientBoostingSurvival):
            fitted = clone(model)
            rows, curves = fitted._fit_held_out(X, outcome.as_target(), outcome.weight)
        else:
            fitted = self.fit(model)
            rows, curves = np.arange(len(chances)), fitted._curves(X, oob=True)
        if len(rows):
            chances[rows] = self._judge(fitted, curves, rows)
        return fitted, chances

    def judge_by_splits(self, model: Any, splits: list[Split], n_jobs: int | None) -> Floats:
        """Return each row's chance, averaged over the splits that test it, or NaN."""
        total, count = np.zeros((2, len(self.outcome.time)))
        # What is amiss with the data has been said by the fit to all of it. A fold adds only
        # accidents of its own, such as a rare level that it did not see.
        with warnings.catch_warnings(action="ignore", category=UserWarning):
            tasks = (delayed(self._judge_split)(model, *split) for split in splits)
            for (_, test), chances in zip(splits, Parallel(n_jobs)(tasks), strict=True):
                total[test] += chances
                count[test] += 1
        return total / np.where(count > 0, count, np.nan)

    def _judge_split(self, model: Any, train: Ints, test: Ints) -> Floats:
        fitted = self.fit(model, train)
        return self._judge(fitted, as_survival(fitted)._curves(self.table.take(test).data), test)

    def _judge(self, fitted: Any, curves: Curves, rows: Ints) -> Floats:
        member = read_member(fitted, curves, self.outcome.causes)
        return outcome_chances(member, self.outcome.take(rows), self.edges)


def holds_rows_out(model: Any) -> bool:
    """Tell whether one fit of a model also predicts rows as if they were new."""
    if isinstance(model, GradientBoostingSurvival):
        return bool(model.early_stopping)
    return isinstance(model, RandomSurvivalForest) and bool(model.bootstrap)
