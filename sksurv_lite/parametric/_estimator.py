"""The parametric survival estimator."""

from typing import Any, Self

import numpy as np
import pandas as pd

from sksurv_lite._core.checks import check_number, check_option, refuse_rows
from sksurv_lite._core.intervals import critical_value
from sksurv_lite._core.state import atomic
from sksurv_lite._core.ties import distinct_times
from sksurv_lite._core.typing import Bools, Floats
from sksurv_lite._data.columns import float_frame
from sksurv_lite._data.design import NUMERIC, make_design
from sksurv_lite._data.outcome import Outcome, require_events, without_zero_weights
from sksurv_lite._losses.distributions import DISTRIBUTIONS
from sksurv_lite._losses.location_scale import LocationScaleLikelihood
from sksurv_lite._regression import Regression, read_clusters
from sksurv_lite._solvers.newton import Solution, maximise
from sksurv_lite._solvers.problem import Iterate, Part, Problem
from sksurv_lite.parametric._curves import SmoothCurves

# A log scale beyond this, in the solver's units, is on its way to an infinite one.
_LOG_SCALE_LIMIT = 16
# The sample behind a head start has this many events for each parameter, and this many steps.
_SAMPLE_EVENTS, _SAMPLE_STEPS = 150, 30
# Of the location and of the log scale
_INTERCEPTS = Part(predictor=0, first=0), Part(predictor=1, first=1)


class ParametricSurvival(Regression):
    """Regression in which time, or its logarithm, is `intercept + X @ coef + scale * error`.

    Parameters
    ----------
    distribution : str, default="weibull"
        "exponential", "weibull", "lognormal" and "loglogistic" model the logarithm of time, and
        are accelerated failure time (AFT) models. "normal" and "logistic" model time itself.
    alpha, l1_ratio, standardize, robust, formula, offset, tol, max_iter
        As in `CoxPH`. The intercept and the scale are not penalised.

    Attributes
    ----------
    coef_ : ndarray of shape (n_terms,)
        As in R's `survreg`: a positive coefficient means a longer time.
    intercept_, scale_ : float
        The other two parameters of the model.
    covariance_ : ndarray
        Of the intercept, `coef_` and, unless it is fixed, the log of the scale.
    coef_names_, log_likelihood_, aic_, bic_, robust_, n_iter_, event_times_
        As in `CoxPH`.

    Examples
    --------
    >>> from sksurv_lite.datasets import load_rossi
    >>> X, y = load_rossi()
    >>> print(ParametricSurvival().fit(X, y).summary().loc["fin", "time_ratio"].round(3))
    1.313
    """

    def __init__(
        self,
        *,
        distribution: str = "weibull",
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
        self.alpha = alpha
        self.l1_ratio = l1_ratio
        self.standardize = standardize
        self.robust = robust
        self.formula = formula
        self.offset = offset
        self.tol = tol
        self.max_iter = max_iter

    @atomic
    def fit(self, X: Any, y: Any, sample_weight: Any = None, *, cluster: Any = None) -> Self:
        """Estimate the coefficients, the intercept and the scale.

        Parameters
        ----------
        X, y, sample_weight, cluster
            As in `CoxPH.fit`.

        Returns
        -------
        self
        """
        check_option("distribution", self.distribution, DISTRIBUTIONS)
        check_number("alpha", self.alpha)
        self._check_solver_parameters()
        self._distribution = self.distribution
        table, outcome = self._read_rows(X, y, sample_weight)
        outcome, used = without_zero_weights(self._without_zero_times(outcome))
        sample = self._learn_sample(table, outcome, used, self.alpha > 0, [])
        clusters = read_clusters(self.robust, cluster, outcome, used)
        likelihood = LocationScaleLikelihood(outcome, DISTRIBUTIONS[self.distribution])
        design = make_design(self._terms, sample.matrix, likelihood.rows)
        parts = _INTERCEPTS[: 1 + DISTRIBUTIONS[self.distribution].has_scale]
        offsets = self._offsets_of(sample.matrix, likelihood.rows, likelihood.unit)
        problem = Problem(likelihood, design, parts, np.zeros(len(parts)), offsets)
        solution = self._solve(problem, len(sample.matrix), self.alpha)

        intercept, log_scale = self._read_extras(solution, len(sample.matrix))
        self._keep(solution, len(sample.matrix), clusters)
        self._unit, self._end = likelihood.unit, float(outcome.time.max())
        self._mean_location = likelihood.origin + likelihood.unit * intercept
        self.intercept_ = float(self._mean_location - self._term_means() @ self.coef_)
        self.intercept_ -= 0 if self._offset is None else self._offset[1]
        self.scale_ = float(likelihood.unit * np.exp(log_scale))
        self.event_times_ = distinct_times(outcome.time[outcome.event])
        return self

    def predict(self, X: Any) -> Floats:
        """Predict risk: minus the location, `intercept_ + X @ coef_`.

        Parameters
        ----------
        X : array-like or DataFrame of shape (n_samples, n_features)
            The rows to predict for.

        Returns
        -------
        ndarray of shape (n_samples,)
        """
        return -self._linear_predictor(self._read_table(X)) - self._mean_location

    def predict_hazard_function(
        self, X: Any, times: Any = None, *, given: Any = None, tail: str | None = None
    ) -> Floats:
        """Predict h(t), the rate of events among those who have lasted until each time.

        The parameters and the shape are those of `predict_survival_function`.
        """
        curves, given = self._prepare(X, given, tail, {})
        assert isinstance(curves, SmoothCurves)
        return self._at_times(curves, times, lambda at: curves.hazard(at, given))

    def predict_density_function(
        self, X: Any, times: Any = None, *, given: Any = None, tail: str | None = None
    ) -> Floats:
        """Predict f(t), the density of the event time.

        The parameters and the shape are those of `predict_survival_function`.
        """
        curves, given = self._prepare(X, given, tail, {})
        assert isinstance(curves, SmoothCurves)
        return self._at_times(
            curves, times, lambda at: curves.hazard(at, given) * curves.survival(at, given)
        )

    def predict_time_interval(
        self, X: Any, quantile: float = 0.5, *, level: float = 0.95
    ) -> pd.DataFrame:
        """Predict a quantile of time with its confidence interval, by the delta method.

        Parameters
        ----------
        X : array-like or DataFrame of shape (n_samples, n_features)
            The rows to predict for.
        quantile : float, default=0.5
            The share of such rows that has had the event.
        level : float, default=0.95
            The coverage. For a log-time model the interval is symmetric in log time.

        Returns
        -------
        DataFrame of shape (n_samples, 4)
            `time`, `se`, `lower` and `upper`. With a lasso penalty only `time` is filled in.
        """
        check_number("quantile", quantile, 0, 1, strict=True)
        table = self._read_table(X)
        matrix = self._schema.complete_rows(self._schema.encode(table))
        distribution = DISTRIBUTIONS[self._distribution]
        offset = self.scale_ * distribution.error.inverse_log_survival(np.log1p([-quantile]))[0]
        response = self._checked_predictor(matrix) + self._mean_location + offset
        error = np.full(len(matrix), np.nan)
        if self._solver_covariance is not None:
            extras = np.array([1, offset / self._unit])[: 1 + distribution.has_scale]
            design = self._terms.design(matrix, np.arange(len(matrix)))
            slopes = np.hstack([design, np.tile(extras, (len(matrix), 1))])
            error = self._unit * np.sqrt(
                np.einsum("ij,ij->i", slopes @ self._solver_covariance, slopes)
            )
        time, margin = distribution.time(response), critical_value(level) * error
        return float_frame(
            {
                "time": time,
                "se": time * error if distribution.log_time else error,
                "lower": distribution.time(response - margin),
                "upper": distribution.time(response + margin),
            }
        )

    def _curves(self, X: Any) -> SmoothCurves:  # type: ignore[override]
        location = -self.predict(X)
        return SmoothCurves(DISTRIBUTIONS[self._distribution], location, self.scale_, self._end)

    def _head_start(self, problem: Problem, ridge: Floats) -> Iterate | None:
        """Start a large fit from the fit to a sample of its rows, unless that was irregular."""
        likelihood, design = problem.loss, problem.design
        assert isinstance(likelihood, LocationScaleLikelihood)
        step = likelihood.n_events // (_SAMPLE_EVENTS * len(ridge))
        if step < 5:
            return None
        sample = design[::step].copy()
        offsets = None if problem.offset is None else problem.offset[::step]
        thinned = Problem(likelihood.thinned(step), sample, problem.parts, problem.start, offsets)
        rough = maximise(thinned, ridge / step, _SAMPLE_STEPS)
        if not (rough.converged and rough.free.all()) or rough.diverging.any():
            return None
        start = problem.at(rough.iterate.params)
        # An outlier outside the sample can make this a far worse place to start.
        loss = rough.iterate.point.value / len(sample) - start.point.value / design.shape[0]
        return start if loss < 0.2 else None

    def _without_zero_times(self, outcome: Outcome) -> Outcome:
        """In log time, a row censored at 0 has likelihood 1: the same as a weight of 0."""
        if not DISTRIBUTIONS[self.distribution].log_time or outcome.time.all():
            return outcome
        require_events(outcome)
        refuse_rows(
            outcome.event & (outcome.time == 0) & (outcome.weight > 0),
            f"The {self.distribution} model takes the log of time, but an event is at time 0",
            "Give those rows the real time, such as half a period, or use CoxPH.",
        )
        return outcome.replace(weight=outcome.weight * (outcome.time > 0))

    def _read_extras(self, solution: Solution, n_rows: int) -> tuple[float, float]:
        """Return the intercept and the log scale, in the solver's units."""
        intercept, *scale = solution.iterate.params[len(self.coef_names_) :]
        if scale and (abs(scale[0]) > _LOG_SCALE_LIMIT or solution.diverging[-1]):
            raise ValueError(
                f"The scale of the {self.distribution} model cannot be estimated from these "
                f"{n_rows} sample(s): the likelihood keeps rising as it goes to 0 or infinity, "
                "as when the event times are all equal, or the features predict them exactly. "
                "Use more events, fewer columns, or distribution='exponential'."
            )
        return intercept, scale[0] if scale else 0.0

    def _term_means(self) -> Floats:
        origins = np.array(self._schema.origins, float)[self._terms.column]
        return self._terms.mean + np.where(self._terms.level == NUMERIC, origins, 0)

    def _estimates(self) -> tuple[list[str], Floats, str | None]:
        distribution = DISTRIBUTIONS[self._distribution]
        size = len(self.coef_) + 1 + distribution.has_scale
        names = ["(Intercept)", *self.coef_names_, "Log(scale)"]
        values = np.array([self.intercept_, *self.coef_, np.log(self.scale_)])
        return names[:size], values[:size], "time_ratio" if distribution.log_time else None

    def _in_original_units(self, covariance: Floats, free: Bools) -> tuple[Floats, Bools]:
        p = len(self.coef_)
        change = np.diag(
            np.append(self._unit * self._terms.inverse_sd, [self._unit, 1])[: len(free)]
        )
        change[p, :p] = -self._term_means() * change.diagonal()[:p]
        order = np.r_[p, :p, p + 1 : len(free)]
        return change[order] @ covariance @ change[order].T, free[order]
