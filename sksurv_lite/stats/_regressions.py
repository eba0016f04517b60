"""Find the regression inside a model, and say which variance it has."""

from typing import Any

import pandas as pd

from sksurv_lite._core.intervals import label_variance
from sksurv_lite._regression import Regression
from sksurv_lite._wrapper import as_survival


def regression_in(model: Any) -> Regression:
    """Return the fitted regression inside `model`."""
    estimator = as_survival(model).estimator
    if not isinstance(estimator, Regression) or not hasattr(estimator, "coef_"):
        raise TypeError(
            f"This needs a regression with coefficients, such as CoxPH or ParametricSurvival; got "
            f"{type(estimator).__name__}. For a CauseSpecific, pass one of its `estimators_`."
        )
    return estimator


def unpenalised_in(model: Any) -> Regression:
    """Return the fitted regression inside `model`, for a test."""
    fit = regression_in(model)
    if getattr(fit, "alpha", 0) or fit._solver_covariance is None:
        raise ValueError("This test holds only without a penalty. Refit with alpha=0.")
    return fit


def label_by_variance(table: pd.DataFrame, model: Regression) -> pd.DataFrame:
    """Say which of the model's variances is behind a table."""
    kind = "robust" if model.robust_ else "model-based"
    return label_variance(table, "no" if model._solver_covariance is None else kind)
