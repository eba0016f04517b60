"""Find the estimator inside a model, and the names that users know its features by."""

from datetime import datetime
from typing import Any

import numpy as np
import pandas as pd

from sksurv_lite._core.typing import Floats, Ints
from sksurv_lite._data.features import Schema
from sksurv_lite._regression import Regression
from sksurv_lite._wrapper import as_survival
from sksurv_lite.parametric import ParametricSurvival


def estimator_in(model: Any, kind: Any, description: str) -> Any:
    """Return the fitted estimator inside `model`, which must be of the given class."""
    estimator = as_survival(model).estimator
    if not isinstance(estimator, kind):
        raise TypeError(f"This picture needs {description}; got {type(estimator).__name__}.")
    return estimator


def model_name(estimator: Any, name: str | None) -> str:
    """Return the label of a model in a legend."""
    return type(as_survival(estimator).estimator).__name__ if name is None else name


def named_schema(model: Any) -> Any:
    """Return the estimator's schema, with the names that a pipeline lost by passing arrays."""
    view = as_survival(model)
    transformers, estimator = view._transformers(), view.estimator
    schema = estimator._schema
    can_tell = transformers and all(hasattr(t, "get_feature_names_out") for t in transformers)
    if hasattr(estimator, "feature_names_in_") or not (can_tell and isinstance(schema, Schema)):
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


def term_groups(model: Any) -> dict[str, Ints]:
    """Return the coefficients of each column of a regression, or of each term of its formula."""
    estimator = as_survival(model).estimator
    renamed = dict(zip(estimator._schema.names, named_schema(model).names, strict=True))
    return {renamed.get(name, name): own for name, own in estimator._term_groups().items()}


def term_spreads(model: Regression) -> Floats:
    """Return the standard deviation of each term in training."""
    inverse = model._terms.inverse_sd
    return np.divide(1, inverse, out=np.zeros(len(inverse)), where=inverse > 0)


def measure_of(model: Regression) -> tuple[str, list[str]]:
    """Return what a model's effects are called, and the columns of `contrast` that hold them."""
    if ratio := model._estimates()[2]:
        return ratio.replace("_", " ").capitalize(), [ratio, f"{ratio}_lower", f"{ratio}_upper"]
    name = "Change in time" if isinstance(model, ParametricSurvival) else "Coefficient"
    return name, ["estimate", "lower", "upper"]


def with_level(label: str, level: float, bounds: Any) -> str:
    """Add the coverage to the label of an axis, if there are any intervals."""
    return label if np.isnan(bounds).all() else f"{label} ({100 * level:g}% interval)"


def group_labels(levels: pd.DataFrame) -> list[str]:
    """Name each group by its levels."""
    return [", ".join(map(as_label, row)) for row in levels.itertuples(index=False)]


def as_label(value: Any) -> str:
    """Write a level or a feature value, without the noise in a float's last digits."""
    if isinstance(value, datetime):
        return str(value).removesuffix(" 00:00:00")
    return f"{value:.10g}" if isinstance(value, float) else str(value)
