"""Find the regression inside a model."""

from typing import Any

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
