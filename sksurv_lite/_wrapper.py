"""Survival predictions through scikit-learn's pipelines, searches and selectors."""

from typing import Any

import numpy as np
from sklearn import get_config
from sklearn.frozen import FrozenEstimator
from sklearn.utils.validation import check_is_fitted
lazy from sklearn.feature_selection import RFE
lazy from sklearn.pipeline import Pipeline

from sksurv_lite._core.typing import Array, Floats
from sksurv_lite._curves.predictions import Predictions
from sksurv_lite._curves.protocol import Curves
from sksurv_lite._data.table import Table
from sksurv_lite.base import SurvivalEstimator


class SurvivalView(Predictions):
    """The survival methods of a fitted model that holds one of our estimators.

    Attributes
    ----------
    model : estimator
        The model given to `as_survival`.
    estimator : estimator
        The survival estimator inside it, for its `summary` and its fitted attributes.
    """

    def __init__(self, model: Any) -> None:
        self.model = model
        _layers(model)[1]._check_fitted()

    @property
    def estimator(self) -> Any:
        """The survival estimator at the heart of the model."""
        return _layers(self.model)[1]

    @property
    def event_times_(self) -> Floats:  # type: ignore[override]
        """The distinct event times of training."""
        return self.estimator.event_times_

    @property
    def causes_(self) -> Array:
        """The causes of training, if the estimator models them."""
        return self.estimator.causes_

    def transform(self, X: Any) -> Any:
        """Return X as the survival estimator sees it."""
        transformers, estimator = _layers(self.model)
        for step in transformers:
            wraps_it = isinstance(step, RFE) and step.estimator_ is estimator
            X = _selected(step, X) if wraps_it else step.transform(X)
        return X

    def predict(self, X: Any, **options: Any) -> Floats:
        """Predict the risk of each row. Higher always means an earlier event."""
        return self.estimator.predict(self.transform(X), **options)

    def score(self, X: Any, y: Any, sample_weight: Any = None) -> float:
        """Return Harrell's concordance index, whatever a search was scored by."""
        return self.estimator.score(self.transform(X), y, sample_weight)

    def __getattr__(self, name: str) -> Any:
        """Offer the predictions that only some estimators have, such as the density."""
        if not name.startswith("predict_"):
            raise AttributeError(f"{name!r} is not a prediction; look for it on `.estimator`.")
        method = getattr(self.estimator, name)
        return lambda X, *args, **options: method(self.transform(X), *args, **options)

    def _transformers(self) -> list[Any]:
        return _layers(self.model)[0]

    def _refuse_seen_subjects(self, X: Any, y: Any) -> None:
        if self.estimator._subjects is not None:
            self.estimator._refuse_seen_subjects(self.transform(X), y)

    def _find_cause(self, cause: Any) -> int | None:
        return self.estimator._find_cause(cause)

    def _check_given(self, given: Floats) -> None:
        self.estimator._check_given(given)

    def _curves(self, X: Any, **options: Any) -> Curves:
        return self.estimator._curves(self.transform(X), **options)


def as_survival(model: Any) -> SurvivalView:
    """Give the survival predictions of a fitted pipeline, search, RFE or frozen estimator.

    Parameters
    ----------
    model : estimator
        One of our fitted estimators, inside any nesting of those wrappers, or bare.

    Returns
    -------
    SurvivalView
        An object with every `predict...` method of the estimator, which takes the same X as
        `model`. The estimator itself is its attribute `estimator`.

    Examples
    --------
    >>> from sklearn.model_selection import GridSearchCV
    >>> from sksurv_lite import CoxPH
    >>> from sksurv_lite.datasets import load_rossi
    >>> X, y = load_rossi()
    >>> search = GridSearchCV(CoxPH(), {"alpha": [0.01, 1]}).fit(X, y)
    >>> as_survival(search).predict_survival_function(X, [26, 52]).shape
    (432, 2)
    """
    return model if isinstance(model, SurvivalView) else SurvivalView(model)


def weight_parameter(model: Any) -> str:
    """Return the name under which `fit` passes weights to the survival estimator in `model`."""
    if isinstance(model, SurvivalEstimator) or get_config()["enable_metadata_routing"]:
        return "sample_weight"
    if isinstance(model, Pipeline):
        name, last = model.steps[-1]
        return f"{name}__{weight_parameter(last)}"
    return weight_parameter(model.estimator) if hasattr(model, "estimator") else "sample_weight"


def _selected(selector: RFE, X: Any) -> Any:
    """Return the chosen columns as RFE gave them to its estimator: an array, or a frame."""
    chosen = selector.transform(X)
    if not hasattr(selector.estimator_, "feature_names_in_"):
        return np.asarray(chosen)
    return Table(X).select(np.flatnonzero(selector.support_).tolist())


def _layers(model: Any) -> tuple[list[Any], SurvivalEstimator]:
    """Return the transformers that X passes through, and the estimator after them."""
    transformers: list[Any] = []
    while not isinstance(model, SurvivalEstimator):
        if isinstance(model, FrozenEstimator):
            model = model.estimator
        elif isinstance(model, Pipeline):
            transformers += [s for _, s in model.steps[:-1] if s not in (None, "passthrough")]
            model = model.steps[-1][1]
        elif isinstance(model, RFE):
            check_is_fitted(model)
            transformers.append(model)
            model = model.estimator_
        elif hasattr(model, "refit"):
            check_is_fitted(model, "best_estimator_", msg="Fit the %(name)s first, with refit on.")
            model = model.best_estimator_
        else:
            raise TypeError(
                f"Expected a sksurv_lite estimator, bare or inside a Pipeline, search, RFE or "
                f"FrozenEstimator; got {type(model).__name__}."
            )
    return transformers, model
