"""Survival curves that compare groups as if they had the same mix of everything else."""

import warnings
from typing import Any

import numpy as np
import pandas as pd
from sklearn.utils import check_random_state

from sksurv_lite._core.checks import check_number, check_option, check_size, listing
from sksurv_lite._core.intervals import (
    CONF_TYPES,
    critical_value,
    label_variance,
    normal_columns,
    survival_band,
)
from sksurv_lite._core.typing import Floats
from sksurv_lite._curves.protocol import Tail, row_blocks
from sksurv_lite._data.times import check_times
from sksurv_lite._wrapper import SurvivalView, as_survival
from sksurv_lite.cox import CoxPH
from sksurv_lite.metrics._forecasts import cause_of
from sksurv_lite.stats._averages import Average, BootstrapErrors, CoxErrors, DeltaErrors, Errors
from sksurv_lite.stats._study import read_study
from sksurv_lite.stats._what_if import values_to_try, with_value

# A number with more values than this is continuous.
_FEW_VALUES = 20
_N_BOOTSTRAP = 200


def adjusted_curves(
    model: Any,
    X: Any,
    y: Any,
    column: str | int,
    times: Any,
    *,
    values: Any = None,
    difference: bool = False,
    cause: Any = None,
    tail: Tail = None,
    level: float = 0.95,
    conf_type: str = "log-log",
    sample_weight: Any = None,
    cluster: Any = None,
    n_bootstrap: int | None = None,
    random_state: Any = 0,
) -> pd.DataFrame:
    """Average the predicted survival of all rows, with `column` set to each value in turn.

    This is direct adjustment, or the G-formula. The standard errors allow both for the fit and
    for which rows were sampled. For a Cox model without ties they are those of R's
    `riskRegression::ate`. The work grows as rows x times.

    Parameters
    ----------
    model : estimator
        Any of our fitted estimators, bare or inside a pipeline or search.
    X, y
        Its training data. A subject with several intervals counts by the first of them.
    column : str or int
        The column of X to set. It may be one of the model's strata.
    times : float or array-like of shape (n_times,)
        When to read the curves.
    values : list, optional
        The default is every value of the column, or for over 20 distinct numbers the 10th, 50th
        and 90th percentile.
    difference : bool, default=False
        Whether to give each later value's curve less the first's, with its `p`.
    cause : label, optional
        Average the cumulative incidence of this cause in the place of survival. A `FineGray`
        gives its own by default.
    tail : {"flat", "exponential"} or float, optional
        As in `predict_survival_function`.
    level : float, default=0.95
        The coverage at each time.
    conf_type : {"log-log", "log", "plain"}, default="log-log"
        The scale on which the interval of a curve is symmetric. A difference's is always plain.
    sample_weight, cluster : array-like of shape (n_samples,), optional
        As they were given to `fit`.
    n_bootstrap : int, optional
        Take the errors from this many refits with random weights, or give none with 0. By default
        Cox and the parametric models use a formula, other regressions 200 refits, and a model
        with no variance, such as a lasso or a forest, has no intervals. Only the survival
        estimator of a pipeline or search is refitted.
    random_state : int, RandomState or None, default=0
        The seed of those weights.

    Returns
    -------
    DataFrame
        `value`, `time`, `estimate`, `se`, `lower` and `upper`, by value and then time.

    References
    ----------
    Ozenne, Scheike, Staerk and Gerds (2020). On the estimation of average treatment effects with
    right-censored time to event outcome and competing risks. Biometrical Journal 62.

    Examples
    --------
    >>> from sksurv_lite import CoxPH
    >>> from sksurv_lite.datasets import load_gbsg2
    >>> X, y = load_gbsg2()
    >>> curves = adjusted_curves(CoxPH().fit(X, y), X, y, "horTh", 1825)
    >>> print(curves[["value", "estimate", "se"]].round(3).to_numpy())
    [['no' 0.446 0.028]
     ['yes' 0.554 0.033]]
    """
    check_option("conf_type", conf_type, CONF_TYPES)
    check_option("difference", difference, (True, False))
    critical_value(level)  # refuse a bad level before the work
    view = as_survival(model)
    study = read_study(view, X, y, sample_weight, cluster)
    (position,) = study.table.find([column], "column")
    values = _read_values(values, study.table.column(position))
    if len(values) < 1 + difference:
        raise ValueError(f"This needs at least {1 + difference} value(s) of {column!r}.")
    size = len(values) * study.table.n_rows, study.table.n_columns
    check_size(*size, "X at each value", "Pass fewer `values`.")
    times = check_times(times)
    ascending, order = np.unique(times, return_inverse=True)
    cause = cause_of(view.estimator, cause)
    average = Average(study, study.shares_at_start(), ascending, tail, cause)

    versions = [view.transform(with_value(study.table, position, value)) for value in values]
    means = np.array([average.of(view.estimator, version) for version in versions])
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", UserWarning)  # the fit and the means have had their say
        errors, variance = _choose_errors(view, average, versions, n_bootstrap, random_state)
        se = _standard_errors(errors, average, len(values), difference)
    if difference:
        gaps = (means[1:] - means[0]) * (1 if cause is None else -1)
        columns = normal_columns(gaps, np.where(np.isnan(gaps), np.nan, se), level)
    else:
        columns = _curve_columns(means, se, level, conf_type, cause is not None)
    labels = pd.Series(values[difference:]).repeat(len(times)).to_numpy()
    keys = {"value": labels, "time": np.tile(times, len(se))}
    table = pd.DataFrame(keys | {name: own[:, order].ravel() for name, own in columns.items()})
    return label_variance(table, variance)


def _read_values(values: Any, column: Any) -> list[Any]:
    if values is None:
        return values_to_try(column, _FEW_VALUES)
    values = list(values) if pd.api.types.is_list_like(values) else [values]
    seen = pd.Series(column).infer_objects()
    if seen.dtype.kind not in "iuf" and (unseen := [v for v in values if not seen.isin([v]).any()]):
        raise ValueError(
            f"values has {listing(unseen)}, but the column has {listing(seen.unique())}."
        )
    return values


def _choose_errors(
    view: SurvivalView, average: Average, versions: list[Any], n_bootstrap: Any, random_state: Any
) -> tuple[Errors | None, str]:
    """Return the method for the errors, and the name of its variance."""
    estimator, study = view.estimator, average.study
    if n_bootstrap == 0 or (n_bootstrap is None and not _has_variance(estimator)):
        return None, "no"
    X = view.transform(study.table.data)
    if n_bootstrap is None and average.cause is None:
        if isinstance(estimator, CoxPH) and average.tail in (None, "flat"):
            fit = estimator._revisit(X, study.outcome.as_target(), study.outcome.weight)
            return CoxErrors(average, versions, fit), "jackknife"
        if hasattr(estimator, "_moved"):
            variance = "robust" if estimator.robust_ else "model-based"
            return DeltaErrors(average, versions, estimator), variance
    n_refits = _N_BOOTSTRAP if n_bootstrap is None else n_bootstrap
    check_number("n_bootstrap", n_refits, 2, integer=True)
    random = check_random_state(random_state)
    return BootstrapErrors(average, versions, estimator, X, n_refits, random), "bootstrap"


def _has_variance(estimator: Any) -> bool:
    parts = getattr(estimator, "estimators_", None)
    parts = (
        [as_survival(p).estimator for p in parts.values()] if type(parts) is dict else [estimator]
    )
    return all(getattr(part, "_solver_covariance", None) is not None for part in parts)


def _standard_errors(
    errors: Errors | None, average: Average, n_versions: int, difference: bool
) -> Floats:
    """Return the error of each mean, or of each later mean less the first, at each time."""
    se = np.full((n_versions, len(average.times)), np.nan)
    if errors is not None:
        first = errors.deviations(0) if difference else None
        for version in range(difference, n_versions):
            own = errors.deviations(version)
            # Several tables of rows x times are alive at once.
            for block in row_blocks(len(average.times), 4 * len(average.share)):
                run = slice(block[0], block[-1] + 1)
                deviations = own(run) if first is None else own(run) - first(run)
                se[version, run] = np.sqrt(np.einsum("it,it->t", deviations, deviations))
    return se[difference:]


def _curve_columns(
    means: Floats, se: Floats, level: float, conf_type: str, as_incidence: bool
) -> dict[str, Floats]:
    means = np.minimum(means, 1)  # shares can sum to just above 1
    se = np.where(np.isnan(means), np.nan, se)
    with np.errstate(all="ignore"):
        band = survival_band(-np.log(means), (se / means) ** 2, level, conf_type)
    lower, upper = (np.where(np.isnan(se), np.nan, band[side]) for side in ("lower", "upper"))
    if as_incidence:
        means, lower, upper = 1 - means, 1 - upper, 1 - lower
    return {"estimate": means, "se": se, "lower": lower, "upper": upper}
