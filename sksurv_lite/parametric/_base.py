"""What every model with smooth curves shares. A model brings its likelihood and its curve."""

import copy
from collections.abc import Sequence
from typing import Any, Self

import numpy as np
import pandas as pd
from sklearn.exceptions import ConvergenceWarning

from sksurv_lite._core.checks import check_number, listing, refuse_rows, warn
from sksurv_lite._core.intervals import critical_value
from sksurv_lite._core.state import atomic
from sksurv_lite._core.ties import distinct_times
from sksurv_lite._core.typing import Bools, Floats
from sksurv_lite._curves.protocol import Tail
from sksurv_lite._data.columns import check_same_index, float_frame
from sksurv_lite._data.design import blocks, make_design
from sksurv_lite._data.outcome import (
    INTERVAL,
    RIGHT,
    Outcome,
    check_same_rows,
    require_events,
    without_zero_weights,
)
from sksurv_lite._data.table import Table
from sksurv_lite._losses.censoring import CensoredLikelihood
from sksurv_lite._regression import unit_penalty
from sksurv_lite._solvers.elastic_net import Penalty
from sksurv_lite._solvers.head_starts import start_from_sample
from sksurv_lite._solvers.newton import Solution
from sksurv_lite._solvers.problem import Iterate, Part, Problem
from sksurv_lite._solvers.variance import check_robust_size, read_clusters
from sksurv_lite.parametric._curves import SmoothCurves
from sksurv_lite.parametric._equations import Equation, Layout
from sksurv_lite.parametric._features import OptionalFeatures
from sksurv_lite.parametric._other_terms import OtherTerms, learn_other_terms

# Of the differences that give a quantile's slopes, in the solver's units
_NUDGE = 1e-5


class SmoothRegression(OptionalFeatures):
    """A model whose curves follow from a few linear predictors.

    X acts on the first through `coef_`. All other parameters are `_extras`: equation after
    equation, its value for the average row and then its coefficients of the standardised `_other`.
    """

    _kinds = (RIGHT, INTERVAL)
    alpha: float
    robust: bool | None
    _other: OtherTerms | None = None
    _log_time = True

    @atomic
    def fit(self, X: Any, y: Any, sample_weight: Any = None, *, cluster: Any = None) -> Self:
        """Estimate the parameters by maximum likelihood.

        Parameters
        ----------
        X, y, sample_weight, cluster
            As in `CoxPH.fit`. `y` may also come from `make_interval_target`. For a model without
            features, X is None or a frame with no columns.

        Returns
        -------
        self
        """
        check_number("alpha", self.alpha)
        self._check_solver_parameters()
        self._read_parameters()
        check_same_index(X=X, y=y, cluster=cluster)
        table, outcome = self._read_rows(X, y, sample_weight)
        outcome, used = without_zero_weights(self._without_zero_times(outcome))
        matrix = self._learn_sample(table, outcome, used, self.alpha > 0, []).matrix
        clusters = read_clusters(self.robust, cluster, outcome, used)
        likelihood = self._likelihood(outcome)
        self._other, other = self._learn_other(table, matrix, outcome, used, likelihood)
        problem = Problem(
            likelihood,
            make_design(self._terms, matrix, likelihood.rows),
            self._parts(likelihood, other),
            self._layout().spread(self._starts(likelihood, outcome)),
            self._offsets_of(matrix, likelihood.rows, likelihood.unit),
            self._takes_concave_steps(likelihood),
        )
        if clusters is not None:
            check_robust_size(len(matrix), problem.n_terms + len(problem.start))
        solution = self._solve(problem, len(matrix), self.alpha, self._other_penalty(len(matrix)))

        self._unit = likelihood.unit
        self._extras = solution.iterate.params[problem.n_terms :].copy()
        self._extras[0] *= self._unit
        self._extras += self._layout().spread(self._origins(likelihood))
        self._check_solution(solution)
        self._keep(solution, len(matrix), clusters)
        self.event_times_ = distinct_times(outcome.latest[outcome.event])
        self._end = float(max(outcome.time.max(), self.event_times_[-1]))
        self._finish(table, outcome, used)
        return self

    def predict_hazard_function(
        self, X: Any, times: Any = None, *, given: Any = None, tail: Tail = None
    ) -> Floats:
        """Predict h(t), the rate of events among those who have lasted until each time.

        The parameters and the shape are those of `predict_survival_function`.
        """
        curves, given = self._prepare(X, given, tail, {})
        assert isinstance(curves, SmoothCurves)
        return self._at_times(curves, times, lambda at: curves.hazard(at, given))

    def predict_density_function(
        self, X: Any, times: Any = None, *, given: Any = None, tail: Tail = None
    ) -> Floats:
        """Predict f(t), the density of the event time.

        The parameters and the shape are those of `predict_survival_function`.
        """
        curves, given = self._prepare(X, given, tail, {})
        assert isinstance(curves, SmoothCurves)
        return self._at_times(curves, times, lambda at: curves.density(at, given))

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
            `time`, `se`, `lower` and `upper`. With a lasso penalty, or where the time is
            infinite, only `time` is filled in.
        """
        check_number("quantile", quantile, 0, 1, strict=True)
        table = self._read_table(X)
        matrix = self._schema.complete_rows(self._schema.encode(table))
        other = self._other_design(table, matrix)
        predictors = self._predictors(matrix, other)
        time = self._curves_from(predictors).quantile(quantile, None)
        error: Floats = np.full(len(time), np.nan)
        with np.errstate(all="ignore"):
            if self._solver_covariance is not None:
                error = self._quantile_errors(quantile, predictors, matrix, other)
            margin = critical_value(level) * error
            if self._log_time:
                columns = time, time * error, time / np.exp(margin), time * np.exp(margin)
            else:
                columns = time, error, time - margin, time + margin
        return float_frame(dict(zip(("time", "se", "lower", "upper"), columns, strict=True)))

    # What a model supplies

    def _read_parameters(self) -> None:
        """Check the model's own parameters, and keep those that predictions need."""
        raise NotImplementedError

    def _likelihood(self, outcome: Outcome) -> CensoredLikelihood:
        raise NotImplementedError

    def _equations(self) -> list[Equation]:
        raise NotImplementedError

    def _starts(self, likelihood: CensoredLikelihood, outcome: Outcome) -> Sequence[float]:
        """Return where the solver starts each equation's intercept."""
        raise NotImplementedError

    def _curves_from(self, predictors: Sequence[Floats]) -> SmoothCurves:
        """Return the curves. Each predictor but the first may have one value for all rows."""
        raise NotImplementedError

    # What a model may change

    def _other_columns(self) -> tuple[str, Any] | None:
        """Return the parameter that chooses the other terms, and its columns: None for all."""
        return None

    def _origins(self, likelihood: CensoredLikelihood) -> Sequence[float]:
        """Return each intercept's value, in the units of the curves, where the solver has 0."""
        return [0.0] * len(self._equations())

    def _parts(self, likelihood: CensoredLikelihood, other: Floats) -> tuple[Part, ...]:
        parts = []
        for j, (equation, own) in enumerate(self._layout().placed):
            parts += [Part(j, own.start), Part(j, own.start + 1, other)][: 1 + equation.has_terms]
        return tuple(parts)

    def _takes_concave_steps(self, likelihood: CensoredLikelihood) -> bool:
        """Say whether the solver should treat the last parameter as a shared log scale."""
        return False

    def _check_solution(self, solution: Solution) -> None:
        """Refuse a fit that predicts nothing useful."""

    def _finish(self, table: Table, outcome: Outcome, used: Bools | None) -> None:
        """Set the model's own attributes, and warn of what only it can judge."""
        self.intercept_ = float(self._estimates()[1][0])

    def _ratio_name(self) -> str | None:
        """Say what exp(coef) is."""
        return "time_ratio" if self._log_time else None

    def _unstandardised(self, coef: Floats, extras: Floats) -> Floats:
        """Map the columns of `coef_` and `_extras` linearly to `_extras` for terms as given."""
        extras = extras.copy()
        extras[0] -= self.term_means_ @ coef
        for equation, own in self._layout().placed:
            if equation.has_terms and self._other is not None:
                extras[own][1:] *= self._other.terms.inverse_sd[:, None]
                extras[own.start] -= self._other.means @ extras[own][1:]
        return extras

    # Fitting

    def _without_zero_times(self, outcome: Outcome) -> Outcome:
        """In log time, a row censored at 0 has likelihood 1: the same as a weight of 0."""
        if not self._log_time or outcome.time.all():
            return outcome
        require_events(outcome)
        refuse_rows(
            outcome.event & (outcome.latest == 0) & (outcome.weight > 0),
            "This model takes the log of time, but an event is at time 0",
            "Give those rows the real time, such as half a period, or an interval that starts at "
            "0, or use CoxPH.",
        )
        return outcome.replace(weight=outcome.weight * (outcome.event | (outcome.time > 0)))

    def _learn_other(
        self,
        table: Table,
        matrix: Floats,
        outcome: Outcome,
        used: Bools | None,
        likelihood: CensoredLikelihood,
    ) -> tuple[OtherTerms | None, Floats]:
        """Return the other terms, if there are any, and their design for the likelihood."""
        if (chosen := self._other_columns()) is not None:
            main = self._schema, self._terms, matrix
            other, design = learn_other_terms(
                *chosen, table, main, outcome, used, likelihood.rows, self.alpha > 0
            )
            if other.names:
                return other, design
        return None, np.empty((len(matrix), 0))

    def _other_penalty(self, n_rows: int) -> Penalty | None:
        if self._other is None:
            return None
        own = unit_penalty(self._other.terms, n_rows, self.l1_ratio, self.standardize)
        layout, intercepts = self._layout(), [0.0] * len(self._equations())
        return Penalty(layout.spread(intercepts, own.lasso), layout.spread(intercepts, own.ridge))

    def _head_start(self, problem: Problem, ridge: Floats) -> Iterate | None:
        return start_from_sample(problem, ridge)

    def _warn_about(self, solution: Solution) -> None:
        diverging = solution.diverging[len(self.coef_) :]
        if diverging.any() and not solution.diverging[: len(self.coef_)].any():
            warn(self._why_unbounded(diverging), ConvergenceWarning)
            solution = solution._replace(converged=True)  # one reason is enough
        super()._warn_about(solution)

    def _why_unbounded(self, diverging: Bools) -> str:
        names = np.compress(diverging, self._layout().names())
        return (
            f"The estimates of {listing(names, 20)} grow without bound: the data cannot tell them. "
            "Predictions are finite, but do not report these terms. Set alpha above 0, or use a "
            "simpler model."
        )

    # Reading the parameters

    def _layout(self) -> Layout:
        return Layout(self._equations(), [] if self._other is None else self._other.names)

    def _estimates(self) -> tuple[list[str], Floats, str | None]:
        first, *names = self._layout().names()
        values = self._as_reported(self.coef_[:, None], self._extras[:, None])[:, 0]
        values[0] -= 0 if self._offset is None else self._offset[1]
        return [first, *self.coef_names_, *names], values, self._ratio_name()

    def _as_reported(self, coef: Floats, extras: Floats) -> Floats:
        extras = self._unstandardised(coef, extras)
        return np.vstack([extras[:1], coef, extras[1:]])

    def _from_solver(self, changes: Floats) -> tuple[Floats, Floats]:
        """Convert columns of changes in the solver's parameters to those in `coef_`, `_extras`."""
        coef, extras = np.split(changes.copy(), [len(self.coef_)])
        extras[0] *= self._unit
        return coef * (self._unit * self._terms.inverse_sd[:, None]), extras

    def _in_original_units(self, covariance: Floats, free: Bools) -> tuple[Floats, Bools]:
        for _ in range(2):
            covariance = self._as_reported(*self._from_solver(covariance)).T
        p = len(self.coef_)
        return covariance, free[np.r_[p, :p, p + 1 : len(free)]]

    def _moved(self, step: Floats) -> Self:
        """Return a copy that predicts with the solver's parameters moved by `step`."""
        moved, (coef, extras) = copy.copy(self), self._from_solver(step[:, None])
        moved.coef_, moved._extras = self.coef_ + coef[:, 0], self._extras + extras[:, 0]
        return moved

    # Predicting

    def _other_terms(self, X: Any) -> Floats:
        """Return the terms that make the ratio between two rows change with time."""
        table = self._read_table(X)
        return self._other_design(table, self._schema.encode(table))

    def _other_design(self, table: Table, matrix: Floats) -> Floats:
        other = self._other
        return np.empty((len(matrix), 0)) if other is None else other.design(table, matrix)

    def _predictors(self, matrix: Floats, other: Floats) -> list[Floats]:
        first, predictors = self._checked_predictor(matrix), []
        for equation, own in self._layout().placed:
            intercept, coef = self._extras[own][:1], self._extras[own][1:]
            predictors.append(intercept + other @ coef if equation.has_terms else intercept)
        return [first + predictors[0], *predictors[1:]]

    def _curves_of(self, table: Table) -> SmoothCurves:
        matrix = self._schema.encode(table)
        return self._curves_from(self._predictors(matrix, self._other_design(table, matrix)))

    def _curves(self, X: Any) -> SmoothCurves:  # type: ignore[override]
        return self._curves_of(self._read_table(X))

    def _log_likelihood_by_row(self, X: Any, outcome: Outcome) -> Floats:
        """Return each row's log-likelihood, unweighted and in the units of time as given."""
        curves = self._curves(self._rows_like(X, outcome))
        check_same_rows(curves.n_rows, outcome)
        self._without_zero_times(outcome)
        return curves.log_likelihood(outcome)

    def _quantile_errors(
        self, share: float, predictors: list[Floats], matrix: Floats, other: Floats
    ) -> Floats:
        """Return the standard error of each row's quantile, or of its log."""

        def nudged(j: int, step: float) -> Floats:
            step *= self._unit if j == 0 else 1
            moved = [*predictors[:j], predictors[j] + step, *predictors[j + 1 :]]
            time = self._curves_from(moved).quantile(share, None)[:, None]
            return np.log(time) if self._log_time else time

        columns = []
        for j, equation in enumerate(self._equations()):
            slope = (nudged(j, _NUDGE) - nudged(j, -_NUDGE)) / (2 * _NUDGE)
            columns += [slope, slope * other][: 1 + equation.has_terms]
        variance = np.empty(len(matrix))
        for block in blocks(len(matrix)):
            design = self._terms.design(matrix, np.arange(block.start, block.stop))
            slopes = np.hstack([design * columns[0][block], *(part[block] for part in columns)])
            variance[block] = np.einsum("ij,ij->i", slopes @ self._solver_covariance, slopes)
        return np.sqrt(variance)
