"""Score tests in the Cox model: of proportional hazards, and of each column alone."""

from typing import Any

import numpy as np
import pandas as pd
from scipy.special import chdtrc

from sksurv_lite._core.checks import check_option
from sksurv_lite._core.chi_squared import chi_squared, table_of_tests
from sksurv_lite._core.linear_algebra import independent, positive_factor, solve
from sksurv_lite._core.ties import count_until
from sksurv_lite._core.typing import Floats
from sksurv_lite._data.columns import check_same_index
from sksurv_lite._data.design import learn_terms
from sksurv_lite._data.features import learn_complete_features
from sksurv_lite._data.outcome import Outcome, check_same_rows, require_events, without_zero_weights
from sksurv_lite._data.table import Table
from sksurv_lite._data.target import check_target
from sksurv_lite._losses.cox import PartialLikelihood
from sksurv_lite._regression import MAX_DENSE_TERMS
from sksurv_lite._risk.life_table import survival_before, tally
from sksurv_lite._risk.risk_sets import index_times
from sksurv_lite._wrapper import as_survival
from sksurv_lite.cox._model import CoxModel
from sksurv_lite.cox._residuals import TrainingFit

TRANSFORMS = ("km", "rank", "identity", "log")


def ph_test(
    model: Any, X: Any, y: Any, transform: str = "km", *, sample_weight: Any = None
) -> pd.DataFrame:
    """Test whether each effect of a Cox model is constant in time, as R's `cox.zph` does.

    Parameters
    ----------
    model : estimator
        A fitted `CoxPH`, `CoxNetCV` or `FineGray`, bare or inside a pipeline or search.
    X, y
        Its training data, in any order.
    transform : {"km", "rank", "identity", "log"}, default="km"
        The scale of time on which an effect is tested for a linear trend.
    sample_weight : array-like of shape (n_samples,), optional
        The training weights. They are needed only if the rows are in another order.

    Returns
    -------
    DataFrame
        `chi2`, `df` and `p` for each column that the model has coefficients for, or each term of
        its formula, and for `GLOBAL`. A small `p` means that the effect changes. A column that
        the fit dropped has `df` 0.

    References
    ----------
    Grambsch and Therneau (1994). Proportional hazards tests and diagnostics based on weighted
    residuals. Biometrika 81.

    Examples
    --------
    >>> from sksurv_lite import CoxPH
    >>> from sksurv_lite.datasets import load_gbsg2
    >>> X, y = load_gbsg2()
    >>> print(ph_test(CoxPH().fit(X, y), X, y).loc["tgrade", "p"].round(3))
    0.005
    """
    return trend_tests(revisit(model, X, y, sample_weight), transform)


def revisit(model: Any, X: Any, y: Any, sample_weight: Any) -> TrainingFit:
    """Reunite the Cox model inside `model` with its training data."""
    check_same_index(X=X, y=y, sample_weight=sample_weight)
    view = as_survival(model)
    if not isinstance(view.estimator, CoxModel):
        raise TypeError(f"This needs a Cox model; got {type(view.estimator).__name__}.")
    return view.estimator._revisit(view.transform(X), y, sample_weight)


def trend_tests(fit: TrainingFit, transform: str) -> pd.DataFrame:
    """Return the score tests for adding term * g(time) to the model."""
    point, likelihood, free = fit.point, fit.likelihood, fit.model._free
    if free.sum() > MAX_DENSE_TERMS:
        raise ValueError(f"The test takes at most {MAX_DENSE_TERMS:,} terms; got {free.sum():,}.")
    trend = transform_times(likelihood.times, fit.outcome, transform)
    trend = (trend - trend.min()) / (np.ptp(trend) or 1)  # the test ignores its origin and unit
    terms = fit.terms.take(free)
    design = likelihood.design(terms, fit.matrix)
    plain, cross, squared = (point.information(design, f) for f in (None, trend, trend**2))
    trend_score = point.weighted_slope(trend) @ design

    # Allow for having estimated the constant effects. Their own score is 0 unless penalised.
    keep = independent(plain)
    regression = solve(positive_factor(plain[keep][:, keep]), cross[keep]).T
    score = trend_score - regression @ (point.slope @ design)[keep]
    variance = squared - regression @ cross[keep]

    groups, place = fit.model._term_groups(), np.cumsum(free) - 1
    subsets = [*(place[own[free[own]]] for own in groups.values()), np.arange(len(score))]
    score *= np.sqrt(likelihood.mean_weight)
    tests = [chi_squared(score[own], variance[np.ix_(own, own)]) for own in subsets]
    return table_of_tests(list(zip([*groups, "GLOBAL"], tests, strict=True)), "column")


def transform_times(times: Floats, outcome: Outcome, transform: str) -> Floats:
    """Return g(time) at event `times`. As in R, "km" and "rank" ignore weights and strata."""
    check_option("transform", transform, TRANSFORMS)
    if transform == "identity":
        return times
    if transform == "log":
        if not times.all():
            raise ValueError("transform='log' cannot take an event at time 0. Use 'km' or 'rank'.")
        return np.log(times)
    slots, ones = index_times(outcome), np.ones(len(outcome.time))
    if transform == "rank":
        counts = slots.ending(ones)
        values = np.cumsum(counts) - (counts - 1) / 2
    else:
        values = 1 - survival_before(tally(slots, outcome.event, ones).jumps, slots.bounds, False)
    return values[count_until(slots.times, times) - 1]


def cox_scores(X: Any, y: Any, sample_weight: Any = None) -> tuple[Floats, Floats]:
    """Score each column by the test that it has no effect in a Cox model of its own.

    Pass it as `score_func` to `SelectKBest` and its relatives.

    Parameters
    ----------
    X : array-like, sparse matrix or DataFrame of shape (n_samples, n_features)
        The candidate columns.
    y : structured array of shape (n_samples,)
        The target.
    sample_weight : array-like of shape (n_samples,), optional
        Counts of identical rows.

    Returns
    -------
    scores : ndarray of shape (n_features,)
        The chi-squared score statistics, with Efron's rule for ties; 0 for a constant column.
    pvalues : ndarray of shape (n_features,)

    References
    ----------
    Cox (1972). Regression models and life-tables. Journal of the Royal Statistical Society B 34.

    Examples
    --------
    >>> from sksurv_lite.datasets import load_gbsg2
    >>> X, y = load_gbsg2()
    >>> scores, pvalues = cox_scores(X, y)
    >>> X.columns[scores.argmax()]
    'pnodes'
    """
    check_same_index(X=X, y=y, sample_weight=sample_weight)
    table, outcome = Table(X), check_target(y, sample_weight)
    check_same_rows(table.n_rows, outcome)
    outcome, used = without_zero_weights(outcome)
    require_events(outcome)
    schema, matrix = learn_complete_features(table, used)
    terms = learn_terms(matrix, schema.n_levels, outcome.weight, every_level=False)
    likelihood = PartialLikelihood(outcome, None, "efron")
    point = likelihood.at([np.zeros(len(likelihood.rows))])
    design = likelihood.design(terms, matrix)
    score, variance = point.slope @ design, point.information_diagonal(design)
    chi2, df = np.zeros(table.n_columns), np.ones(table.n_columns)
    chi2[terms.column] = np.divide(
        score**2, variance, out=np.zeros(len(score)), where=variance > 1e-9
    )
    for j in np.flatnonzero(schema.n_levels > 2):
        own = terms.column == j
        levels = likelihood.design(terms.take(own), matrix)
        chi2[j], df[j] = chi_squared(score[own], point.information(levels))
    chi2 *= likelihood.mean_weight
    return chi2, chdtrc(np.maximum(df, 1), chi2)
