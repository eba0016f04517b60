"""The mixture cure model."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from scipy.special import expit, logit

from sksurv_lite._core.checks import check_option, warn
from sksurv_lite._core.typing import Bools, Floats
from sksurv_lite._data.outcome import Outcome
from sksurv_lite._data.table import Table
from sksurv_lite._losses.censoring import CensoredLikelihood, middle_times
from sksurv_lite._losses.cure import Cure
from sksurv_lite._losses.distributions import DISTRIBUTIONS
from sksurv_lite._losses.location_scale import LocationScale
from sksurv_lite.parametric._cure_curves import CureCurves
from sksurv_lite.parametric._equations import Equation
from sksurv_lite.parametric._estimator import LocationScaleRegression
from sksurv_lite.parametric._location_scale import LocationScaleCurves

# Follow-up is too short if more than this share of the uncured outlast it.
_MOST_UNSEEN = 0.05


class MixtureCure(LocationScaleRegression):
    """A share of rows never has the event, and the others have it at an AFT model's time.

    S(t) = p + (1 - p) S_uncured(t), where the log odds of p are linear in the features. The fit
    warns when follow-up is too short to tell cure from late events.

    Parameters
    ----------
    distribution : {"weibull", "exponential", "lognormal", "loglogistic", "gengamma"}
        Of the times of the uncured, as in `ParametricSurvival`.
    cure_by : column or list of columns, optional
        The columns of X that act on the cured share. The default is the terms of `coef_`, and an
        empty list gives all rows one share.
    alpha, l1_ratio, standardize, robust, formula, offset, tol, max_iter
        As in `CoxPH`. The penalty covers both sets of coefficients, and the offset acts on time.

    Attributes
    ----------
    coef_, intercept_, scale_, shape_
        Of the uncured, as in `ParametricSurvival`. The log odds of cure are the rows of `summary`
        whose names start with "Cure".
    coef_names_, covariance_, log_likelihood_, aic_, bic_, robust_, n_iter_, event_times_
        As in `CoxPH`.

    References
    ----------
    Farewell (1982). The use of mixture models for the analysis of survival data with long-term
    survivors. Biometrics 38.

    Examples
    --------
    >>> from sksurv_lite import make_target
    >>> y = make_target(time=[1, 2, 3, 4, 6, 8, 20, 22, 25, 30, 30, 30], event=[1] * 6 + [0] * 6)
    >>> MixtureCure().fit(None, y).predict_cure_probability(None).round(2)
    array([0.5])
    """

    _risk_sign = 0

    def __init__(
        self,
        *,
        distribution: str = "weibull",
        cure_by: Any = None,
        alpha: float = 0.0,
        l1_ratio: float = 0.0,
        standardize: bool = True,
        robust: bool | None = None,
        formula: str | None = None,
        offset: Any = None,
        tol: float = 1e-7,
        max_iter: int = 100,
    ) -> None:
        self.distribution = distribution
        self.cure_by = cure_by
        self.alpha = alpha
        self.l1_ratio = l1_ratio
        self.standardize = standardize
        self.robust = robust
        self.formula = formula
        self.offset = offset
        self.tol = tol
        self.max_iter = max_iter

    def predict_cure_probability(self, X: Any, *, given: Any = None) -> Floats:
        """Predict the chance of never having the event.

        Parameters
        ----------
        X : array-like or DataFrame of shape (n_samples, n_features)
            The rows to predict for.
        given : float or array-like of shape (n_samples,), optional
            Time already survived, which makes cure more likely.

        Returns
        -------
        ndarray of shape (n_samples,)
        """
        curves, given = self._prepare(X, given, None, {})
        assert isinstance(curves, CureCurves)
        return expit(curves.odds_after(np.zeros(1) if given is None else given[:, None]))[:, 0]

    def _read_parameters(self) -> None:
        names = [name for name, family in DISTRIBUTIONS.items() if family.log_time]
        check_option("distribution", self.distribution, names)
        self._distribution = self.distribution

    def _other_columns(self) -> tuple[str, Any]:
        return "cure_by", self.cure_by

    def _other_terms(self, X: Any) -> Floats:
        """Return none, as the terms of cure leave the time ratio among the uncured alone."""
        return super()._other_terms(X)[:, :0]

    def _likelihood(self, outcome: Outcome) -> CensoredLikelihood:
        return CensoredLikelihood(outcome, Cure(LocationScale(self._family)), log_time=True)

    def _equations(self) -> list[Equation]:
        return [*super()._equations(), Equation("Cure", self._other is not None)]

    def _starts(self, likelihood: CensoredLikelihood, outcome: Outcome) -> list[float]:
        """Start with half of the censored cured, and the others like the events seen."""
        event, weight = outcome.event, outcome.weight
        mean_time = np.average(middle_times(outcome)[event], weights=weight[event])
        cured = max(np.average(~event, weights=weight) / 2, 0.01)
        others = super()._starts(likelihood, outcome)[1:]
        return [np.log(mean_time) - likelihood.origin, *others, logit(cured)]

    def _curves_from(self, predictors: Sequence[Floats]) -> CureCurves:
        uncured = LocationScaleCurves(self._family, predictors[:-1], self._end)
        return CureCurves(uncured, predictors[-1][:, None])

    def _why_unbounded(self, diverging: Bools) -> str:
        reason = super()._why_unbounded(diverging)
        if diverging[self._layout().positions(-1)].any():
            reason += (
                " The cured share of some or all rows is 0 or 1: either nobody there is cured, or "
                "follow-up is too short to show it. Fewer columns in cure_by may help."
            )
        return reason

    def _finish(self, table: Table, outcome: Outcome, used: Bools | None) -> None:
        super()._finish(table, outcome, used)
        curves = self._curves_of(table if used is None else table.take(np.flatnonzero(used)))
        assert isinstance(curves, CureCurves)
        left = curves.uncured.survival(np.array([self._end]), None)[:, 0]
        unseen = np.average(left, weights=outcome.weight * expit(-curves.odds[:, 0]))
        if unseen > _MOST_UNSEEN:
            warn(
                f"The follow-up is too short to tell cure from late events: by the fit, "
                f"{unseen:.0%} of the uncured have their event after its end, at {self._end:g}. "
                "The curves hold until then, but do not report the cured share."
            )
