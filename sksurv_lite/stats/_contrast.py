"""The effect of going from one row's features to another's."""

from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from sksurv_lite._core.checks import refuse_rows
from sksurv_lite._core.intervals import normal_columns
from sksurv_lite._core.typing import Floats
from sksurv_lite._data.columns import check_same_index, float_frame
from sksurv_lite._data.design import blocks
from sksurv_lite._regression import Regression
from sksurv_lite._wrapper import as_survival
from sksurv_lite.stats._regressions import regression_in


class Effects(NamedTuple):
    """Differences in a linear predictor."""

    estimate: Floats
    slopes: Floats  # of each, by `coef_`

    def columns(self, model: Regression, level: float) -> dict[str, Floats]:
        """Return the columns of a table of these effects, and of their ratios if they have any."""
        se = np.full(len(self.estimate), np.nan)
        if model._solver_covariance is not None:
            covariance = model._coef_covariance()
            for rows in blocks(len(se)):
                variance = np.einsum("ij,ij->i", self.slopes[rows] @ covariance, self.slopes[rows])
                se[rows] = np.sqrt(np.maximum(variance, 0))
        columns = normal_columns(self.estimate, se, level)
        if ratio := model._estimates()[2]:
            names = {ratio: "estimate", f"{ratio}_lower": "lower", f"{ratio}_upper": "upper"}
            with np.errstate(over="ignore"):
                columns |= {name: np.exp(columns[log]) for name, log in names.items()}
        return columns

    def covariance(self, model: Regression) -> Floats:
        """Return the covariance of the estimates."""
        return self.slopes @ model._coef_covariance() @ self.slopes.T


def contrast(model: Any, X_a: Any, X_b: Any, *, level: float = 0.95) -> pd.DataFrame:
    """Estimate the log hazard ratio, or log time ratio, of each row of `X_a` to that of `X_b`.

    This is how to read a model with interactions or splines, whose single coefficients say little.

    Parameters
    ----------
    model : estimator
        A fitted regression, bare or inside a pipeline or search.
    X_a, X_b : array-like or DataFrame of shape (n_samples, n_features)
        The rows to compare. Either may be one row, which then meets every row of the other. A
        pair whose ratio changes with time, as between two strata, is refused. For a
        `MixtureCure` the ratio is that among the uncured.
    level : float, default=0.95
        The coverage of the intervals.

    Returns
    -------
    DataFrame
        `estimate`, `se`, `lower`, `upper` and `p` on the scale of the coefficients, then the ratio
        and its bounds, named as in `summary`. With a lasso penalty only estimates are filled in.

    References
    ----------
    Harrell (2015). Regression Modeling Strategies, second edition.

    Examples
    --------
    >>> from sksurv_lite import CoxPH
    >>> from sksurv_lite.datasets import load_gbsg2
    >>> X, y = load_gbsg2()
    >>> table = contrast(CoxPH().fit(X, y), X[:1].assign(tgrade="III"), X[:1].assign(tgrade="II"))
    >>> print(table.filter(like="ratio").round(2).to_numpy())
    [[1.15 0.88 1.51]]
    """
    check_same_index(X_a=X_a, X_b=X_b)
    fit, view = regression_in(model), as_survival(model)
    effects = effects_between(fit, view.transform(X_a), view.transform(X_b))
    n_rows = len(effects.estimate)
    indexes = (X.index for X in (X_a, X_b) if isinstance(X, pd.DataFrame) and len(X) == n_rows)
    return fit._label_variance(float_frame(effects.columns(fit, level), next(indexes, None)))


def effects_between(model: Regression, X_a: Any, X_b: Any) -> Effects:
    """Return the linear predictor of each row of `X_a` less that of `X_b`."""
    first, second = (model._design_of(X, scaled=False) for X in (X_a, X_b))
    if len(first) != len(second) and 1 not in (len(first), len(second)):
        raise ValueError(
            f"X_a has {len(first)} rows but X_b has {len(second)}. Give as many, or a single row."
        )
    refuse_rows(
        (_shape_of_curve(model, X_a) != _shape_of_curve(model, X_b)).any(axis=1),
        "The two sides differ in a column that shapes the curve, such as one of the strata,",
        "Their ratio changes with time, so compare curves, as adjusted_curves does.",
    )
    slopes = np.subtract(first, second, out=max(first, second, key=len))
    if model._offset is None:
        return Effects(slopes @ model.coef_, slopes)
    first, second = (model._linear_predictor(model._read_table(X)) for X in (X_a, X_b))
    return Effects(first - second, slopes)


def _shape_of_curve(model: Regression, X: Any) -> Floats:
    """Return, for each row, whatever acts on its curve other than by the linear predictor."""
    if (strata := getattr(model, "_strata", None)) is None:
        return model._other_terms(X)
    return strata.assign(model._read_table(X))[:, None]
