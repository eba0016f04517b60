"""Does a term belong in a regression? Wald tests of one fit."""

from string import digits
from typing import Any

import numpy as np
import pandas as pd

from sksurv_lite._core.chi_squared import ChiSquared, table_of_tests, wald_test
from sksurv_lite.parametric._base import SmoothRegression
from sksurv_lite.stats._regressions import unpenalised_in


def term_tests(model: Any) -> pd.DataFrame:
    """Test that all the coefficients of a term are 0, for each term in turn.

    These are Wald tests, with the robust variance if the model has one. A column that is also in
    an interaction is tested where its partner is 0, or at its reference level.

    Parameters
    ----------
    model : estimator
        A regression fitted without a penalty, bare or inside a pipeline or search.

    Returns
    -------
    DataFrame
        `chi2`, `df` and `p`, indexed by term: a column with all its levels, a spline or an
        interaction. A term that the fit dropped has `df` 0. The terms of `scale_by`, `cure_by` and
        `time_varying` follow, as `Log(scale): column`, `Cure: column` and `gamma: column`.

    References
    ----------
    Therneau and Grambsch (2000). Modeling Survival Data: Extending the Cox Model.

    Examples
    --------
    >>> from sksurv_lite import CoxPH
    >>> from sksurv_lite.datasets import load_gbsg2
    >>> tests = term_tests(CoxPH().fit(*load_gbsg2()))
    >>> print(tests.loc["tgrade"].round(3).tolist())
    [8.44, 2.0, 0.015]
    """
    fit = unpenalised_in(model)
    groups, covariance = fit._term_groups(), fit._coef_covariance()
    tests = {
        name: wald_test(fit.coef_[own], covariance[np.ix_(own, own)])
        for name, own in groups.items()
    }
    if isinstance(fit, SmoothRegression):
        tests |= _other_tests(fit)
    table = table_of_tests(tests.items(), "term")
    return fit._label_variance(table)


def _other_tests(model: SmoothRegression) -> dict[str, ChiSquared]:
    """Test the terms of the scale, of cure, or of all a spline's coefficients together."""
    if (other := model._other) is None:
        return {}
    if other.schema is None:
        groups = model._term_groups()
        owner = {term: name for name, own in groups.items() for term in model.coef_names_[own]}
        columns = [owner[term] for term in other.names]
    else:
        columns = [other.schema.names[j] for j in other.terms.column]
    rows: dict[str, list[int]] = {}
    for equation, own in model._layout().placed:
        first = len(model.coef_) + own.start + 1  # in the summary, after the equation's intercept
        for row, column in enumerate(columns if equation.has_terms else [], first):
            rows.setdefault(f"{equation.name.rstrip(digits)}: {column}", []).append(row)
    estimates, covariance = model._estimates()[1], model.covariance_
    return {k: wald_test(estimates[own], covariance[np.ix_(own, own)]) for k, own in rows.items()}
