"""The base of every estimator: its place in scikit-learn, and the checks on its input."""

from typing import Any

import numpy as np
from sklearn.exceptions import NotFittedError
from sklearn.utils import RegressorTags, Tags
from sklearn.utils.validation import validate_data

from sksurv_lite._core.features import Table
from sksurv_lite._core.predictions import Predictions
from sksurv_lite._core.state import VersionedEstimator
from sksurv_lite._core.target import Outcome, check_target
from sksurv_lite._core.typing import Bools, Floats


class SurvivalEstimator(Predictions, VersionedEstimator):
    """A survival model. Subclasses supply `fit`, `predict`, `_curves` and `event_times_`."""

    def predict(self, X: Any) -> Floats:
        """Predict the risk of each row. Higher always means an earlier event."""
        raise NotImplementedError

    def score(self, X: Any, y: Any, sample_weight: Any = None) -> float:
        """Return Harrell's concordance index of `predict`: 0.5 is chance and 1 is perfect.

        Parameters
        ----------
        X : array-like or DataFrame of shape (n_samples, n_features)
            The rows to score.
        y : structured array of shape (n_samples,)
            Their target.
        sample_weight : array-like of shape (n_samples,), optional
            The weight of each row.

        Returns
        -------
        float
        """
        from sksurv_lite.metrics import concordance_index  # the scorers there import this module

        return concordance_index(y, self.predict(X), sample_weight=sample_weight)

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        # Partial dependence needs a regressor, but RegressorMixin would bring R² with it.
        tags.estimator_type = "regressor"
        tags.regressor_tags = RegressorTags(poor_score=True)
        tags.target_tags.required = True
        tags.input_tags.sparse = tags.input_tags.string = True
        return tags

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "event_times_")

    def _check_fitted(self) -> None:
        if not self.__sklearn_is_fitted__():
            raise NotFittedError(f"This {type(self).__name__} is not fitted yet. Call fit first.")

    def _read_table(self, X: Any, *, reset: bool = False) -> Table:
        """Read X, and record its columns (`reset`) or check them against training."""
        if not reset:
            self._check_fitted()
        table = Table(X)
        if reset and table.labels is None and not hasattr(self, "feature_names_in_"):
            self.n_features_in_ = table.n_columns
        elif reset or not self._has_training_columns(table):
            validate_data(self, table.data, reset=reset, skip_check_array=True)
        return table

    def _has_training_columns(self, table: Table) -> bool:
        """Spare the usual case the cost of `validate_data`, which rivals a small prediction."""
        names = getattr(self, "feature_names_in_", None)
        labels = None if names is None else names.tolist()
        return table.labels == labels and table.n_columns == self.n_features_in_

    def _read_rows(
        self, X: Any, y: Any, sample_weight: Any, *, reset: bool = True
    ) -> tuple[Table, Outcome]:
        """Read X, y and the weights, which must have the same rows."""
        table = self._read_table(X, reset=reset)
        outcome = check_target(y, sample_weight)
        check_same_rows(table, outcome)
        return table, outcome


def check_same_rows(table: Table, outcome: Outcome) -> None:
    """Refuse an X and a y of different lengths."""
    if table.n_rows != len(outcome.time):
        raise ValueError(
            f"The lengths differ: X has {table.n_rows} rows but y has {len(outcome.time)}. "
            "Give one target for each row."
        )


def without_zero_weights(outcome: Outcome) -> tuple[Outcome, Bools | None]:
    """Return the rows that count, and their mask if that is not all of them."""
    if np.all(outcome.weight):
        return outcome, None
    used = outcome.weight > 0
    return outcome.take(used), used
