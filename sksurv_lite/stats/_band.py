"""Confidence bands on the curves that a Cox model predicts."""

from typing import Any

import numpy as np

from sksurv_lite._core.checks import check_option
from sksurv_lite._core.intervals import CONF_TYPES, survival_band
from sksurv_lite._core.ties import count_until
from sksurv_lite._core.typing import Floats
from sksurv_lite._data.times import check_times
from sksurv_lite._wrapper import as_survival
from sksurv_lite.cox._baseline import bounded_exp
from sksurv_lite.stats._score_tests import revisit


def confidence_band(
    model: Any,
    X: Any,
    y: Any,
    X_new: Any,
    times: Any = None,
    *,
    level: float = 0.95,
    conf_type: str = "log-log",
    sample_weight: Any = None,
) -> dict[str, Floats]:
    """Return a Cox model's survival curves with pointwise confidence bands, as R's `survfit` does.

    The band needs the mean features of every risk set. A model does not keep those, since the
    last of them are single people, so this function takes the training data again.

    Parameters
    ----------
    model : estimator
        A fitted `CoxPH` without a lasso penalty, bare or inside a pipeline or search.
    X, y
        Its training data, in any order.
    X_new : array-like or DataFrame of shape (n_samples, n_features)
        The rows to predict for.
    times : float or array-like of shape (n_times,), optional
        The default is `event_times_`.
    level : float, default=0.95
        The coverage at each time.
    conf_type : {"log-log", "log", "plain"}, default="log-log"
        The scale on which the band is symmetric.
    sample_weight : array-like, optional
        The training weights. They are needed only if the rows are in another order.

    Returns
    -------
    dict of ndarray of shape (n_samples, n_times)
        With the keys "survival", "se", "lower" and "upper". An unseen stratum has no band.
    """
    check_option("conf_type", conf_type, CONF_TYPES)
    fit = revisit(model, X, y, sample_weight)
    cox, point, likelihood = fit.model, fit.point, fit.likelihood
    if (covariance := cox._solver_covariance) is None:
        raise ValueError("A band needs a variance, which a lasso or very wide fit does not have.")
    X_new = as_survival(model).transform(X_new)
    times = cox.event_times_ if times is None else check_times(times)
    hazard, curves = cox.predict_cumulative_hazard_function(X_new, times), cox._curves(X_new)
    design = fit.terms.design(cox._schema.encode(cox._read_table(X_new)), np.arange(len(hazard)))

    rescale = bounded_exp(cox._reference - point.sums.shift)
    noise = point.sums.squares[0] * rescale**2 / likelihood.mean_weight
    slopes = point.hazard_slopes(fit.design) * rescale[:, None]
    variance = np.full_like(hazard, np.nan)
    for stratum in np.intersect1d(curves.groups, np.arange(len(likelihood.ends))):
        rows, slots = curves.groups == stratum, slice(*likelihood.bounds[stratum : stratum + 2])
        reached = count_until(likelihood.times[slots], times)
        own, drift = (
            np.insert(v[slots], 0, 0, axis=0).cumsum(axis=0)[reached] for v in (noise, slopes)
        )
        # The hazard's derivative by the coefficients is hazard * x - risk * drift.
        risk, projected = curves.risk[rows, None], design[rows] @ covariance
        variance[rows] = (
            hazard[rows] ** 2 * (projected * design[rows]).sum(axis=1, keepdims=True)
            - 2 * hazard[rows] * risk * (projected @ drift.T)
            + risk**2 * (own + (drift @ covariance * drift).sum(axis=1))
        )
    return survival_band(hazard, variance, level, conf_type)
