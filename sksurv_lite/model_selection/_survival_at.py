"""An estimator whose prediction is S(t), for the tools that only call `predict`."""

from dataclasses import replace
from typing import Any

import numpy as np
from sklearn import get_config
from sklearn.base import BaseEstimator, MetaEstimatorMixin, clone
from sklearn.utils import RegressorTags, Tags, get_tags
from sklearn.utils.metadata_routing import MetadataRouter, MethodMapping, process_routing
from sklearn.utils.validation import check_is_fitted

from sksurv_lite._core.checks import check_number
from sksurv_lite._core.state import atomic
from sksurv_lite._core.typing import Array, Floats
from sksurv_lite._curves.protocol import Tail, check_tail
from sksurv_lite._data.table import Table
from sksurv_lite._data.times import check_times
from sksurv_lite._wrapper import as_survival


class SurvivalAt(MetaEstimatorMixin, BaseEstimator):
    """Make `predict` give S(t), for `cross_val_predict` and partial dependence.

    Parameters
    ----------
    estimator : estimator
        One of our estimators, bare or inside pipelines and searches. `fit` fits a clone; wrap a
        fitted model in `FrozenEstimator` to keep it as it is.
    times : float or array-like of shape (n_times,)
        The times at which to predict. They count from `given`.
    given : float or str, optional
        The time already survived: one for all rows, or the name of the column of X that holds each
        row's own. That column is no feature, and the estimator never sees it.
    tail : {"flat", "exponential"} or float, optional
        How a step curve goes on after the end of follow-up. By default it is NaN, with a warning.
    cause : str or int, optional
        Predict 1 less the incidence of this cause, which is what the metrics take for it.

    Attributes
    ----------
    estimator_ : estimator
        The fitted clone.

    Examples
    --------
    >>> from sksurv_lite import CoxPH
    >>> from sksurv_lite.datasets import load_rossi
    >>> X, y = load_rossi()
    >>> SurvivalAt(CoxPH(), 10, given=20).fit(X, y).predict(X).shape
    (432,)
    """

    _predicts_survival = True  # so that a scorer of risks turns `predict` round

    def __init__(
        self,
        estimator: Any,
        times: Any,
        *,
        given: float | str | None = None,
        tail: Tail = None,
        cause: Any = None,
    ) -> None:
        self.estimator = estimator
        self.times = times
        self.given = given
        self.tail = tail
        self.cause = cause

    @atomic
    def fit(self, X: Any, y: Any, **params: Any) -> SurvivalAt:
        """Fit a clone of the estimator, passing on `params` such as `sample_weight`."""
        check_times(self.times)
        check_tail(self.tail)
        if not (self.given is None or np.isscalar(self.given)):
            raise ValueError(
                "given must be one time, or the name of a column of X. Put each row's own time in "
                "X, so that it follows the rows through a split."
            )
        if isinstance(self.given, str):
            self._columns = np.array(Table(X).names, object)
        elif self.given is not None:
            check_number("given", self.given)
        if get_config()["enable_metadata_routing"]:
            params = process_routing(self, "fit", **params).estimator.fit
        features = self._set_given_apart(X)[0]
        self.estimator_ = as_survival(clone(self.estimator).fit(features, y, **params)).model
        return self

    def predict(self, X: Any) -> Floats:
        """Predict S(t): shape (n_samples,) for a scalar time, else (n_samples, n_times)."""
        check_is_fitted(self)
        model = as_survival(self.estimator_)
        features, given = self._set_given_apart(X)
        options = {"given": given, "tail": self.tail}
        if self.cause is None:
            survival = model.predict_survival_function(features, self.times, **options)
        else:
            survival = 1 - model.predict_event_probability(
                features, self.times, cause=self.cause, **options
            )
        return survival if np.ndim(self.times) else survival[:, 0]

    def score(self, X: Any, y: Any, sample_weight: Any = None) -> float:
        """Return Harrell's concordance index of the estimator's own risk."""
        check_is_fitted(self)
        return as_survival(self.estimator_).score(self._set_given_apart(X)[0], y, sample_weight)

    def _set_given_apart(self, X: Any) -> tuple[Any, Any]:
        if not isinstance(self.given, str):
            return X, self.given
        table = Table(X)
        (position,) = table.find(self.given, "given")
        others = [j for j in range(table.n_columns) if j != position]
        return table.select(others), table.column(position)

    def __setstate__(self, state: dict[str, Any]) -> None:
        super().__setstate__({"given": None, "cause": None} | state)  # format 1 had neither

    @property
    def n_features_in_(self) -> int:
        """The number of columns seen in `fit`."""
        return self.estimator_.n_features_in_ + isinstance(self.given, str)

    @property
    def feature_names_in_(self) -> Array:
        """The names of the columns seen in `fit`."""
        return self._columns if isinstance(self.given, str) else self.estimator_.feature_names_in_

    def get_metadata_routing(self) -> MetadataRouter:
        """Route the metadata of `fit` to the estimator."""
        mapping = MethodMapping().add(caller="fit", callee="fit")
        router = MetadataRouter(owner=type(self).__name__).add_self_request(self)
        return router.add(estimator=self.estimator, method_mapping=mapping)

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.estimator_type = "regressor"  # as partial dependence requires
        tags.regressor_tags = RegressorTags(poor_score=True)
        tags.target_tags.required = True
        tags.input_tags = replace(get_tags(self.estimator).input_tags)
        return tags
