"""Tests and intervals for combinations of a regression's coefficients."""

from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from scipy.special import chdtrc, ndtr

from sksurv_lite._core.intervals import critical_value, label_variance
from sksurv_lite._core.linear_algebra import independent, positive_factor, solve
from sksurv_lite._core.typing import Floats
from sksurv_lite._regression import Regression
from sksurv_lite._wrapper import as_survival


class ChiSquared(NamedTuple):
    """A statistic and its degrees of freedom."""

    chi2: float
    df: int

    @property
    def p(self) -> float:
        """The chance of a larger statistic; NaN if there was nothing to test."""
        return float(chdtrc(self.df, self.chi2)) if self.df else np.nan


def chi_squared(values: Floats, variance: Floats) -> ChiSquared:
    """Test that the values have mean 0, over those that can be told apart."""
    keep = independent(variance)
    factor = positive_factor(variance[keep][:, keep])
    return ChiSquared(float(values[keep] @ solve(factor, values[keep])), len(factor))


def wald_test(estimates: Floats, covariance: Floats) -> ChiSquared:
    """Test that estimates in any units are 0, leaving out those that have no variance."""
    known = covariance.diagonal() > 0
    se = np.sqrt(covariance.diagonal()[known])
    return chi_squared(estimates[known] / se, covariance[known][:, known] / np.outer(se, se))


def table_of_tests(tests: list[ChiSquared], index: pd.Index) -> pd.DataFrame:
    """Return the columns `chi2`, `df` and `p`."""
    return pd.DataFrame([(*test, test.p) for test in tests], index, ["chi2", "df", "p"])


def normal_columns(estimate: Floats, se: Floats, level: float) -> dict[str, Floats]:
    """Return estimates with their symmetric intervals, and the test that each is 0."""
    margin = critical_value(level) * se
    with np.errstate(all="ignore"):
        p = 2 * ndtr(-np.abs(estimate / se))
    bounds = {"lower": estimate - margin, "upper": estimate + margin}
    return {"estimate": estimate, "se": se} | bounds | {"p": p}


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
