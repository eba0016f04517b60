"""The likelihood ratio of two regressions, and whether one contains the other."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from sksurv_lite._core.checks import listing, warn
from sksurv_lite._core.chi_squared import ChiSquared
from sksurv_lite._data.formula import FormulaSchema
from sksurv_lite._regression import Regression
from sksurv_lite.cox._model import CoxModel
from sksurv_lite.parametric import DiscreteHazard, MixtureCure, RoystonParmar
from sksurv_lite.stats._regressions import unpenalised_in

# The bigger families that each is an interior special case of
_WITHIN = {
    "exponential": ("weibull", "gengamma", "hazard spline"),
    "weibull": ("gengamma", "hazard spline"),
    "lognormal": ("gengamma", "normal spline"),
    "loglogistic": ("odds spline",),
}


@dataclass(frozen=True)
class LikelihoodRatioResult:
    """The outcome of `likelihood_ratio_test`.

    Attributes
    ----------
    statistic : float
        Twice the gain in log-likelihood.
    df : int
        The number of parameters that the bigger model adds.
    pvalue : float
        The chance of a larger statistic if the smaller model is true.

    Examples
    --------
    >>> from sksurv_lite import CoxPH
    >>> from sksurv_lite.datasets import load_gbsg2
    >>> X, y = load_gbsg2()
    >>> small, big = (CoxPH(formula=terms).fit(X, y) for terms in ("age", "age + tgrade"))
    >>> likelihood_ratio_test(small, big).df
    2
    """

    statistic: float
    df: int
    pvalue: float


def likelihood_ratio_test(small: Any, big: Any) -> LikelihoodRatioResult:
    """Test a regression against a bigger one that contains it, as R's `anova` does.

    Fits to different rows or weights are refused, and so are penalised fits, fits with a robust
    variance, and families of which neither contains the other. A model keeps no data, so beyond the
    names of its columns it is for you to see that `big` can make every term of `small`.

    Parameters
    ----------
    small, big : estimator
        Fitted regressions, bare or inside a pipeline or search.

    Returns
    -------
    LikelihoodRatioResult

    References
    ----------
    Wilks (1938). The large-sample distribution of the likelihood ratio for testing composite
    hypotheses. The Annals of Mathematical Statistics 9.

    Examples
    --------
    >>> from sksurv_lite import CoxPH
    >>> from sksurv_lite.datasets import load_gbsg2
    >>> X, y = load_gbsg2()
    >>> without = CoxPH().fit(X.drop(columns="tgrade"), y)
    >>> result = likelihood_ratio_test(without, CoxPH().fit(X, y))
    >>> print(result.df, round(result.pvalue, 3))
    2 0.007
    """
    small, big = unpenalised_in(small), unpenalised_in(big)
    _check_same_likelihood(small, big)
    df = round(big.degrees_of_freedom_ - small.degrees_of_freedom_)
    if df <= 0:
        raise ValueError(
            f"big must have more parameters than small, but has {big.degrees_of_freedom_:g} "
            f"against {small.degrees_of_freedom_:g}. Swap them, or compare their aic_."
        )
    statistic = 2 * (big.log_likelihood_ - small.log_likelihood_)
    if statistic < -1e-9 * abs(big.log_likelihood_):
        raise ValueError(
            "big fits worse than small, so it does not contain it. Compare their aic_."
        )
    _check_columns(small, big)
    test = ChiSquared(max(statistic, 0.0), df)
    return LikelihoodRatioResult(test.chi2, test.df, test.p)


def _check_same_likelihood(small: Any, big: Any) -> None:
    if not (hasattr(small, "_digest") and hasattr(big, "_digest")):
        raise ValueError("A model saved by an earlier release does not know its rows. Refit it.")
    if small.robust_ or big.robust_:
        raise ValueError(
            "A likelihood ratio takes rows as independent and weights as counts, but a model has a "
            "robust variance. Use term_tests(big)."
        )
    if small._digest != big._digest:
        raise ValueError(
            "The models were fitted to different rows or weights, so their likelihoods cannot be "
            "compared. Fit both to the rows that are complete for the bigger one."
        )
    _check_same_family(small, big)


def _check_same_family(small: Any, big: Any) -> None:
    if isinstance(small, CoxModel) and isinstance(big, CoxModel):
        if small._ties != big._ties or _strata(small) != _strata(big):
            raise ValueError("The models must have the same rule for ties, and the same strata.")
        return
    (inner, mixed), (outer, also_mixed) = _family(small), _family(big)
    if mixed != also_mixed or outer not in (inner, *_WITHIN.get(inner, ())):
        raise ValueError(
            f"The {inner}{mixed} model is no special case of the {outer}{also_mixed} model that a "
            "chi-squared test holds for. Compare their held-out scores."
        )
    is_spline = isinstance(small, RoystonParmar)
    if is_spline and not np.isclose(small._knots[:, None], big._knots).any(axis=1).all():
        raise ValueError("The knots of small are not among those of big. Compare their aic_.")


def _check_columns(small: Any, big: Any) -> None:
    if not (hasattr(small, "feature_names_in_") and hasattr(big, "feature_names_in_")):
        return
    if lacking := [name for name in _columns(small) if name not in _columns(big)]:
        problem = f"big does not use {listing(lacking)}, which small does"
        if big.formula is not None:
            raise ValueError(f"{problem}, so it does not contain it. Compare their aic_.")
        warn(f"{problem}. The test holds only if they are combinations of the columns of big.")


def _columns(model: Regression) -> list[str]:
    schema = model._schema
    return (schema.formula.inputs if isinstance(schema, FormulaSchema) else schema).names


def _strata(model: CoxModel) -> set[str]:
    return set() if model._strata is None else set(model._strata.schema.names)


def _family(model: Any) -> tuple[str, str]:
    """Return the name of a model's baseline, and a suffix if that is mixed with cure."""
    if isinstance(model, RoystonParmar):
        return f"{model._scale} spline", ""
    if isinstance(model, DiscreteHazard):
        return f"period-{model._period:g} discrete", ""
    name = getattr(model, "_distribution", type(model).__name__)
    return name, " cure" if isinstance(model, MixtureCure) else ""
