"""The parametric survival estimator."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from sksurv_lite._core.checks import check_option
from sksurv_lite._core.typing import Bools, Floats
from sksurv_lite._data.outcome import Outcome
from sksurv_lite._data.table import Table
from sksurv_lite._losses.censoring import CensoredLikelihood
from sksurv_lite._losses.distributions import DISTRIBUTIONS, Distribution
from sksurv_lite._losses.location_scale import LocationScale, LocationScaleLikelihood
from sksurv_lite._solvers.newton import Solution
from sksurv_lite.parametric._base import SmoothRegression
from sksurv_lite.parametric._curves import SmoothCurves
from sksurv_lite.parametric._equations import Equation
from sksurv_lite.parametric._location_scale import LocationScaleCurves

# A log scale beyond this, in the solver's units, is on its way to an infinite one.
_LOG_SCALE_LIMIT = 16
# So is a generalised gamma's Q beyond this, if the fit has not settled.
_SHAPE_LIMIT = 50
# With no more rows than this, concave steps would save under a millisecond.
_FEW_ROWS = 1000


class LocationScaleRegression(SmoothRegression):
    """A model whose first equations are those of a named distribution."""

    _distribution: str

    @property
    def _family(self) -> Distribution:
        return DISTRIBUTIONS[self._distribution]

    @property
    def _log_time(self) -> bool:  # type: ignore[override]
        return self._family.log_time

    def _equations(self) -> list[Equation]:
        names = ["(Intercept)", "Log(scale)", "Q"]
        return [Equation(name) for name in names[: self._family.n_predictors]]

    def _starts(self, likelihood: CensoredLikelihood, outcome: Outcome) -> list[float]:
        return [0.0, 0.0, 1.0][: self._family.n_predictors]  # the best constant hazard

    def _origins(self, likelihood: CensoredLikelihood) -> list[float]:
        origins = [likelihood.origin, np.log(likelihood.unit), 0.0, 0.0]
        return origins[: len(self._equations())]

    def _takes_concave_steps(self, likelihood: CensoredLikelihood) -> bool:
        has_one_scale = self._family.has_scale and len(self._layout().names()) == 2
        # With entry times the likelihood can have several peaks, in any parameters.
        return has_one_scale and not len(likelihood.late) and len(likelihood.rows) > _FEW_ROWS

    def _check_solution(self, solution: Solution) -> None:
        if not self._family.has_scale:
            return
        at = len(self.coef_names_) + 1
        # With other parameters on the scale, or a shape, one of those may be the cause.
        is_adrift = len(solution.diverging) == at + 1 and solution.diverging[at]
        if is_adrift or abs(solution.iterate.params[at]) > _LOG_SCALE_LIMIT:
            raise ValueError(
                f"The scale of the {self._distribution} model cannot be estimated from these "
                f"{len(solution.iterate.problem.loss.rows)} sample(s): the likelihood keeps rising "
                "as it goes to 0 or infinity, as when the event times are all equal, or the "
                "features predict them exactly. Use more events, fewer columns, or "
                "distribution='exponential'."
            )

    def _warn_about(self, solution: Solution) -> None:
        if self._family.has_shape and not solution.converged:
            shape = len(self.coef_) + self._layout().positions(2).start
            if abs(solution.iterate.params[shape]) > _SHAPE_LIMIT:
                # Out there the steps of the coefficients are round-off, so they are not blamed.
                solution.diverging[: len(self.coef_)], solution.diverging[shape] = False, True
        super()._warn_about(solution)

    def _why_unbounded(self, diverging: Bools) -> str:
        reason = super()._why_unbounded(diverging)
        if self._family.has_shape and diverging[self._layout().positions(2).start]:
            reason += (
                " No generalised gamma fits best: try 'weibull', 'lognormal' or RoystonParmar."
            )
        return reason

    def _finish(self, table: Table, outcome: Outcome, used: Bools | None) -> None:
        super()._finish(table, outcome, used)
        self.scale_ = float(np.exp(self._extras[1])) if self._family.has_scale else 1.0
        self.__dict__.pop("shape_", None)
        if self._family.has_shape:
            self.shape_ = float(self._extras[self._layout().positions(2).start])


class ParametricSurvival(LocationScaleRegression):
    """Regression in which time, or its logarithm, is `intercept + X @ coef + scale * error`.

    Parameters
    ----------
    distribution : str, default="weibull"
        "exponential", "weibull", "lognormal", "loglogistic" and "gengamma" model the logarithm of
        time, and are accelerated failure time (AFT) models. "normal" and "logistic" model time
        itself. The generalised gamma has a shape Q, and is log-normal at 0 and Weibull at 1.
    scale_by : column or list of columns, optional
        Columns of X that also act on the log of the scale.
    alpha, l1_ratio, standardize, robust, formula, offset, tol, max_iter
        As in `CoxPH`. The penalty covers `coef_` and the terms of `scale_by`.

    Attributes
    ----------
    coef_ : ndarray of shape (n_terms,)
        As in R's `survreg`: a positive coefficient means a longer time.
    intercept_, scale_ : float
        With `scale_by`, `scale_` is that of the average row.
    shape_ : float
        Q, for the generalised gamma only.
    covariance_ : ndarray
        Of the rows of `summary`: the intercept, `coef_`, the log scale with its terms, and Q.
    coef_names_, log_likelihood_, aic_, bic_, robust_, n_iter_, event_times_
        As in `CoxPH`.

    References
    ----------
    Kalbfleisch and Prentice (2002). The Statistical Analysis of Failure Time Data, second edition.

    Prentice (1974). A log gamma model and its maximum likelihood estimation. Biometrika 61.

    Examples
    --------
    >>> from sksurv_lite.datasets import load_rossi
    >>> X, y = load_rossi()
    >>> print(ParametricSurvival().fit(X, y).summary().loc["fin", "time_ratio"].round(3))
    1.313
    """

    _risk_sign = -1

    def __init__(
        self,
        *,
        distribution: str = "weibull",
        scale_by: Any = None,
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
        self.scale_by = scale_by
        self.alpha = alpha
        self.l1_ratio = l1_ratio
        self.standardize = standardize
        self.robust = robust
        self.formula = formula
        self.offset = offset
        self.tol = tol
        self.max_iter = max_iter

    def predict(self, X: Any, *, cause: Any = None) -> Floats:
        """Predict risk: minus the location, `intercept_ + X @ coef_`.

        Parameters
        ----------
        X : array-like or DataFrame of shape (n_samples, n_features)
            The rows to predict for.
        cause : None
            Only a model of competing causes takes one.

        Returns
        -------
        ndarray of shape (n_samples,)
        """
        self._refuse_cause(cause)
        return -self._linear_predictor(self._read_table(X)) - self._extras[0]

    def _read_parameters(self) -> None:
        check_option("distribution", self.distribution, DISTRIBUTIONS)
        self._distribution = self.distribution
        if self.scale_by is not None and not self._family.has_scale:
            raise ValueError("The exponential model has no scale for scale_by. Use 'weibull'.")

    def _other_columns(self) -> tuple[str, Any] | None:
        return None if self.scale_by is None else ("scale_by", self.scale_by)

    def _likelihood(self, outcome: Outcome) -> CensoredLikelihood:
        return LocationScaleLikelihood(outcome, LocationScale(self._family), self._log_time)

    def _equations(self) -> list[Equation]:
        equations = super()._equations()
        if self._other is not None:
            equations[1] = equations[1]._replace(has_terms=True)
        return equations

    def _curves_from(self, predictors: Sequence[Floats]) -> SmoothCurves:
        return LocationScaleCurves(self._family, predictors, self._end)

    def _upgrade_format_1(self) -> None:
        if "_mean_location" in vars(self):  # it was fitted
            extras = [self.__dict__.pop("_mean_location"), np.log(self.scale_)]
            self._extras = np.array(extras[: self._family.n_predictors])
