"""An estimator whose prediction is S(t), for the tools that only call `predict`."""

from dataclasses import replace
from typing import Any

import numpy as np
from sklearn import get_config
from sklearn.base import BaseEstimator, MetaEstimatorMixin, clone
from sklearn.utils import RegressorTags, Tags, get_tags
from sklearn.utils.metadata_routing import MetadataRouter, MethodMapping, process_routing
from sklearn.utils.validation import check_is_fitted

from sksurv_lite._core.typing import Array, Floats
from sksurv_lite._curves.protocol import check_tail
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
        The times at which to predict.
    tail : {"flat", "exponential"}, optional
        How a step curve goes on after the end of follow-up. By default it is NaN, with a warning.

    Attributes
    ----------
    estimator_ : estimator
        The fitted clone.
    """

    def __init__(self, estimator: Any, times: Any, *, tail: str | None = None) -> None:
        self.estimator = estimator
        self.times = times
        self.tail = tail

    def fit(self, X: Any, y: Any, **params: Any) -> "SurvivalAt":
        """Fit a clone of the estimator, passing on `params` such as `sample_weight`."""
        check_times(self.times)
        check_tail(self.tail)
        if get_config()["enable_metadata_routing"]:
            params = process_routing(self, "fit", **params).estimator.fit
        self.estimator_ = as_survival(clone(self.estimator).fit(X, y, **params)).model
        return self

    def predict(self, X: Any) -> Floats:
        """Predict S(t): shape (n_samples,) for a scalar time, else (n_samples, n_times)."""
        check_is_fitted(self)
        model = as_survival(self.estimator_)
        survival = model.predict_survival_function(X, self.times, tail=self.tail)
        return survival if np.ndim(self.times) else survival[:, 0]

    def score(self, X: Any, y: Any, sample_weight: Any = None) -> float:
        """Return Harrell's concordance index of the estimator's own risk."""
        check_is_fitted(self)
        return as_survival(self.estimator_).score(X, y, sample_weight)

    @property
    def n_features_in_(self) -> int:
        """The number of columns seen in `fit`."""
        return self.estimator_.n_features_in_

    @property
    def feature_names_in_(self) -> Array:
        """The names of the columns seen in `fit`."""
        return self.estimator_.feature_names_in_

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
