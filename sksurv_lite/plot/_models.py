"""Find the estimator inside a model, and the names that users know its features by."""

from typing import Any

from sksurv_lite._data.features import Schema
from sksurv_lite._wrapper import _layers, as_survival


def estimator_in(model: Any, kind: Any, description: str) -> Any:
    """Return the fitted estimator inside `model`, which must be of the given class."""
    estimator = as_survival(model).estimator
    if not isinstance(estimator, kind):
        raise TypeError(f"This picture needs {description}; got {type(estimator).__name__}.")
    return estimator


def named_schema(model: Any) -> Schema:
    """Return the estimator's schema, with the names that a pipeline lost by passing arrays."""
    view = as_survival(model)
    transformers, estimator = _layers(view.model)[0], view.estimator
    schema: Schema = estimator._schema
    can_tell = transformers and all(hasattr(t, "get_feature_names_out") for t in transformers)
    if hasattr(estimator, "feature_names_in_") or not can_tell:
        return schema
    names: Any = None
    try:
        for transformer in transformers:
            names = transformer.get_feature_names_out(names)
    except AttributeError:  # a ColumnTransformer has the method even if one of its parts does not
        return schema
    return schema._replace(names=[str(names[j]) for j in schema.positions])


def term_names(model: Any) -> list[str]:
    """Return the name of each coefficient of a regression."""
    return as_survival(model).estimator._terms.names(named_schema(model)).tolist()


def as_label(value: Any) -> str:
    """Write a level or a feature value, without the noise in a float's last digits."""
    return f"{value:.10g}" if isinstance(value, float) else str(value)
