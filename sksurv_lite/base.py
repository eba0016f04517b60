"""The base of every estimator, ours or yours."""

import inspect
from typing import Any, ClassVar, Self

import numpy as np
from sklearn.base import BaseEstimator
from sklearn.exceptions import NotFittedError
from sklearn.utils import RegressorTags, Tags
from sklearn.utils.validation import validate_data

from sksurv_lite._core.checks import listing
from sksurv_lite._core.jit import read_only
from sksurv_lite._core.state import atomic, from_saved, to_saved
from sksurv_lite._core.ties import distinct_times
from sksurv_lite._core.typing import Bools, Floats
from sksurv_lite._curves.grid import HazardCurves
from sksurv_lite._curves.predictions import Predictions
from sksurv_lite._curves.protocol import Curves
from sksurv_lite._data.columns import check_same_index
from sksurv_lite._data.design import learn_terms
from sksurv_lite._data.features import learn_complete_features
from sksurv_lite._data.outcome import (
    RIGHT,
    Outcome,
    check_same_rows,
    require_events,
    without_zero_weights,
)
from sksurv_lite._data.subjects import Subjects, count_seen, remember_subjects
from sksurv_lite._data.table import Table
from sksurv_lite._data.target import check_target
from sksurv_lite._risk.certain_order import in_certain_order
from sksurv_lite._risk.pairs import harrell

__all__ = ["SurvivalEstimator"]

# A risk that is read from a curve is its mean over this many quantiles of the event times.
_RISK_TIMES = 25


class SurvivalEstimator(Predictions, BaseEstimator):
    """The base of a survival model. A subclass brings its parameters and two methods.

    `_fit(X, outcome)` learns from a matrix X of standardised terms, with text columns coded. The
    `outcome` has the arrays `time`, `event` and `weight`, and `entry` and `subject` or None.
    `_cumulative_hazard(X, times)` returns H, of shape (len(X), len(times)).

    The subclass then has every prediction method, with `given` and `tail`, and works in scorers,
    plots, pipelines and searches. Its curves are steps at the event times of training.

    Attributes
    ----------
    event_times_ : ndarray of shape (n_times,)
        The distinct event times.

    Examples
    --------
    >>> class ConstantHazard(SurvivalEstimator):
    ...     def _fit(self, X, outcome):
    ...         self.rate_ = outcome.event.sum() / outcome.time.sum()
    ...
    ...     def _cumulative_hazard(self, X, times):
    ...         return np.tile(self.rate_ * times, (len(X), 1))
    >>> from sksurv_lite.datasets import load_rossi
    >>> X, y = load_rossi()
    >>> ConstantHazard().fit(X, y).predict_event_probability(X[:1], 52).round(2)
    array([[0.26]])
    """

    # The kinds of censoring that the model can use
    _kinds: ClassVar[tuple[str, ...]] = (RIGHT,)
    _subjects: Subjects | None = None
    # The labels of the columns where they are not text, which scikit-learn does not check
    _labels: list[str] | None = None

    @atomic
    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        """Fit the model.

        Parameters
        ----------
        X : array-like, sparse matrix or DataFrame of shape (n_samples, n_features)
            Numeric, boolean, text or category columns, with no missing values.
        y : structured array of shape (n_samples,)
            The target, from `make_target`.
        sample_weight : array-like of shape (n_samples,), optional
            The weight of each row.

        Returns
        -------
        self
        """
        table, outcome, used = self._read_training_rows(X, y, sample_weight)
        self._schema, matrix = learn_complete_features(table, used)
        self._terms = learn_terms(matrix, self._schema.n_levels, outcome.weight, False)
        self._follow_up = outcome.begin, float(outcome.time.max())
        self.event_times_ = distinct_times(outcome.time[outcome.event])
        self._fit(self._terms.design(matrix, np.arange(len(matrix))), outcome)
        return self

    def predict(self, X: Any, *, cause: Any = None) -> Floats:
        """Predict risk: the mean chance of the event over quantiles of the training event times.

        Parameters
        ----------
        X : array-like or DataFrame of shape (n_samples, n_features)
            The rows to predict for.
        cause : label, optional
            One of `causes_`, in a model that has them.

        Returns
        -------
        ndarray of shape (n_samples,)
            Higher means an earlier event.
        """
        return self._risk_from_curves(X, cause=cause)

    def score(self, X: Any, y: Any, sample_weight: Any = None) -> float:
        """Return Harrell's concordance index of `predict`: 0.5 is chance and 1 is perfect.

        Parameters
        ----------
        X : array-like or DataFrame of shape (n_samples, n_features)
            The rows to score.
        y : structured array of shape (n_samples,)
            Their target. With intervals, the pairs are those whose order is known.
        sample_weight : array-like of shape (n_samples,), optional
            The weight of each row.

        Returns
        -------
        float
        """
        check_same_index(X=X, y=y, sample_weight=sample_weight)
        risk, outcome = self.predict(X), check_target(y, sample_weight, self._kinds)
        check_same_rows(len(risk), outcome)
        self._refuse_seen_subjects(X, y)
        outcome, rows = in_certain_order(outcome)
        return harrell(outcome, risk[rows])

    def _risk_from_curves(self, X: Any, **options: Any) -> Floats:
        """Return the mean chance of the event, or of `cause`, over quantiles of the event times."""
        self._check_fitted()
        shares = (np.arange(_RISK_TIMES) + 0.5) / _RISK_TIMES
        times = self.event_times_[(shares * len(self.event_times_)).astype(np.intp)]
        return self.predict_event_probability(X, times, tail="flat", **options).mean(axis=1)

    def _fit(self, X: Floats, outcome: Outcome) -> None:
        raise NotImplementedError(f"{type(self).__name__} must define _fit(X, outcome).")

    def _cumulative_hazard(self, X: Floats, times: Floats) -> Floats:
        raise NotImplementedError(f"{type(self).__name__} must define _cumulative_hazard.")

    def _curves(self, X: Any, **options: Any) -> Curves:
        table = self._read_table(X)
        matrix = self._schema.complete_rows(self._schema.encode(table))
        design = self._terms.design(matrix, np.arange(len(matrix)))
        return HazardCurves(self._cumulative_hazard, design, self.event_times_, *self._follow_up)

    def __setattr__(self, name: str, value: Any) -> None:
        # Predictions read these, so a caller's `times /= 365` must not go through.
        is_shared = name in ("event_times_", "causes_") and isinstance(value, np.ndarray)
        super().__setattr__(name, read_only(value) if is_shared else value)

    def __getstate__(self) -> dict[str, Any]:
        return to_saved(super().__getstate__())

    def __setstate__(self, saved: dict[str, Any]) -> None:
        state, version = from_saved(saved, type(self).__name__)
        parameters = inspect.signature(type(self)).parameters.values()
        defaults = {p.name: p.default for p in parameters if p.default is not p.empty}
        for name, value in (defaults | state).items():  # some parameters are newer than the model
            setattr(self, name, value)
        if version == 1:
            self._upgrade_format_1()

    def _upgrade_format_1(self) -> None:
        """Fill in what format 1 lacked."""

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
        self._match_labels(table, reset)
        return table

    def _match_labels(self, table: Table, reset: bool) -> None:
        are_text = table.labels is None or all(isinstance(label, str) for label in table.labels)
        labels = None if are_text else table.names
        if reset:
            self._labels = labels
        elif labels is not None and self._labels not in (None, labels):
            raise ValueError(
                "The feature names should match those that were passed during fit, in the same "
                f"order: {listing(self._labels or [])}; got {listing(labels)}."
            )

    def _has_training_columns(self, table: Table) -> bool:
        """Spare the usual case the cost of `validate_data`, which rivals a small prediction."""
        names = getattr(self, "feature_names_in_", None)
        labels = None if names is None else names.tolist()
        return table.labels == labels and table.n_columns == self.n_features_in_

    def _read_rows(
        self, X: Any, y: Any, sample_weight: Any, *, reset: bool = True
    ) -> tuple[Table, Outcome]:
        """Read X, y and the weights, which must have the same rows."""
        check_same_index(X=X, y=y, sample_weight=sample_weight)
        table = self._read_table(X, reset=reset)
        outcome = check_target(y, sample_weight, self._kinds)
        check_same_rows(table.n_rows, outcome)
        if reset:
            self._subjects = remember_subjects(table, y, outcome)
        return table, outcome

    def _read_training_rows(
        self, X: Any, y: Any, sample_weight: Any
    ) -> tuple[Table, Outcome, Bools | None]:
        """Return X, and the outcome and mask of the rows that count, which must hold an event."""
        table, outcome = self._read_rows(X, y, sample_weight)
        outcome, used = without_zero_weights(outcome)
        require_events(outcome)
        return table, outcome, used

    def _refuse_seen_subjects(self, X: Any, y: Any) -> None:
        """Refuse to score rows that a plain split has parted from their subjects' other rows."""
        if self._subjects is None or X is None:
            return
        table, outcome = Table(X), check_target(y, kinds=self._kinds)
        check_same_rows(table.n_rows, outcome)
        if n_seen := count_seen(self._subjects, table, y, outcome):
            raise ValueError(
                f"{n_seen} subject(s) have rows both here and in the training data, so the score "
                "would flatter the model. Keep subjects whole, with cv=EventStratifiedKFold(5) or "
                "train_test_split from sksurv_lite.model_selection."
            )
