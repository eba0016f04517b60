"""Fits without features."""

from typing import Any

import numpy as np

from sksurv_lite._core.typing import Ints
from sksurv_lite._data.columns import check_same_index, is_frame
from sksurv_lite._data.outcome import Outcome, check_same_rows
from sksurv_lite._data.table import Table
from sksurv_lite._data.target import check_target
from sksurv_lite._regression import Regression


class OptionalFeatures(Regression):
    """A regression that has a baseline, and so can be fitted to None or to an empty frame.

    It then ignores the columns of any X that it predicts for. None stands for one row.
    """

    def score(self, X: Any, y: Any, sample_weight: Any = None) -> float:
        """Return Harrell's concordance index of `predict`: 0.5 is chance and 1 is perfect.

        The parameters are those of `fit`. With intervals, the pairs are those whose order is known.
        """
        if X is None and getattr(self, "n_features_in_", None) == 0:
            X = np.empty((len(y), 0))
        return super().score(X, y, sample_weight)

    def _read_rows(
        self, X: Any, y: Any, sample_weight: Any, *, reset: bool = True
    ) -> tuple[Table, Outcome]:
        if not (reset and _has_no_columns(X)):
            return super()._read_rows(X, y, sample_weight, reset=reset)
        check_same_index(X=X, y=y, sample_weight=sample_weight)
        outcome = check_target(y, sample_weight, self._kinds)
        if X is not None and len(X):  # Polars forgets the rows with the last column
            check_same_rows(len(X), outcome)
        self.n_features_in_, self._subjects, self._labels = 0, None, None
        self.__dict__.pop("feature_names_in_", None)
        return _NoColumns(len(outcome.time)), outcome

    def _read_table(self, X: Any, *, reset: bool = False) -> Table:
        if reset or getattr(self, "n_features_in_", None) != 0:
            return super()._read_table(X, reset=reset)
        return _NoColumns(1 if X is None else np.shape(X)[0])

    def _rows_like(self, X: Any, outcome: Outcome) -> Any:
        """Let None stand for all the rows of an outcome."""
        return np.empty((len(outcome.time), 0)) if X is None else X


class _NoColumns(Table):
    def __init__(self, n_rows: int) -> None:
        super().__init__(np.empty((1, 1)))
        self.data, self.n_rows, self.n_columns = np.empty((n_rows, 0)), n_rows, 0

    def take(self, rows: Ints) -> Table:
        return _NoColumns(len(rows))


def _has_no_columns(X: Any) -> bool:
    return X is None or (is_frame(X) and not len(X.columns))
