"""Confidence bands on the curves that a Cox model predicts."""

from collections.abc import Iterator
from itertools import product
from typing import Any

import numpy as np

from sksurv_lite._core.checks import check_option, check_size
from sksurv_lite._core.intervals import CONF_TYPES, survival_band
from sksurv_lite._core.jit import summing_kernel
from sksurv_lite._core.typing import Floats, Ints
from sksurv_lite._data.times import check_times
from sksurv_lite._wrapper import as_survival
from sksurv_lite.competing import FineGray
from sksurv_lite.stats._hazard_error import HazardError
from sksurv_lite.stats._score_tests import revisit

_TABLES = ("survival", "se", "lower", "upper")
_TILE_VALUES, _TILE_WIDTH = 2**15, 512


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
        Together they may hold 500 million values.

    References
    ----------
    Tsiatis (1981). A large sample study of Cox's regression model. The Annals of Statistics 9.

    Examples
    --------
    >>> from sksurv_lite import CoxPH
    >>> from sksurv_lite.datasets import load_gbsg2
    >>> X, y = load_gbsg2()
    >>> band = confidence_band(CoxPH().fit(X, y), X, y, X[:1], 1825)
    >>> [round(band[name].item(), 2) for name in ("survival", "lower", "upper")]
    [0.47, 0.36, 0.58]
    """
    check_option("conf_type", conf_type, CONF_TYPES)
    fit = revisit(model, X, y, sample_weight)
    if isinstance(cox := fit.model, FineGray):
        raise TypeError(
            "This band does not allow for FineGray's censoring weights. adjusted_curves gives its "
            "mean incidence with intervals."
        )
    if (covariance := cox._solver_covariance) is None:
        raise ValueError("A band needs a variance, which a lasso or very wide fit does not have.")
    X_new = as_survival(model).transform(X_new)
    times = cox.event_times_ if times is None else check_times(times)
    curves, error = cox._curves(X_new), HazardError(fit)
    remedy = "Pass fewer `times`, or take the rows in batches."
    check_size(curves.n_rows, len(_TABLES) * len(times), "The band's four tables", remedy)

    # The hazard's derivative by the coefficients is hazard * x - risk * drift.
    design = cox._design_of(X_new)
    projected = design @ covariance
    of_rows = np.einsum("ij,ij->i", projected, design)
    of_lines = np.einsum("ij,ij->i", error.drift @ covariance, error.drift)
    of_lines += error.noise / fit.likelihood.mean_weight

    hazards = cox.predict_cumulative_hazard_function(X_new, times)
    band = {name: np.empty_like(hazards) for name in _TABLES[1:]}
    band = {"survival": hazards} | band  # each tile of hazard is read before it is overwritten
    for rows, columns in _tiles(*hazards.shape):
        strata, owner = np.unique(curves.groups[rows], return_inverse=True)
        lines = error.lines_at(strata, times[columns])[owner]
        hazard, risk = hazards[rows, columns], curves.risk[rows, None]
        crossed = _dot_with_lines(projected[rows], error.drift, lines)
        variance = hazard * (hazard * of_rows[rows, None] - 2 * risk * crossed)
        variance += risk**2 * of_lines[lines]
        for name, values in survival_band(hazard, variance, level, conf_type).items():
            band[name][rows, columns] = values
    return band


def _tiles(n_rows: int, n_columns: int) -> Iterator[tuple[slice, slice]]:
    """Cut a table into pieces that stay in cache."""
    width = min(max(n_columns, 1), _TILE_WIDTH)
    height = _TILE_VALUES // width
    for top, left in product(range(0, n_rows, height), range(0, n_columns, width)):
        yield slice(top, top + height), slice(left, left + width)


@summing_kernel
def _dot_with_lines(rows: Floats, table: Floats, lines: Ints) -> Floats:
    """Return the product of each row with each of its own `lines` of the table."""
    products = np.empty(lines.shape)
    for i in range(lines.shape[0]):
        for k in range(lines.shape[1]):
            line, total = lines[i, k], 0.0
            for j in range(rows.shape[1]):
                total += rows[i, j] * table[line, j]
            products[i, k] = total
    return products
