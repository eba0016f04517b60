"""What `CoxPH` and `CoxNetCV` share: strata, the baseline, predictions and residuals."""

from typing import Any

import numpy as np
import pandas as pd

from sksurv_lite._core.checks import check_option
from sksurv_lite._core.typing import Bools, Floats, Ints
from sksurv_lite._curves.proportional import ProportionalCurves
from sksurv_lite._data.groups import Grouping, learn_groups
from sksurv_lite._data.outcome import Outcome, without_zero_weights
from sksurv_lite._data.table import Table
from sksurv_lite._losses.cox import TIES, CoxPoint, PartialLikelihood
from sksurv_lite._regression import Regression, Sample
from sksurv_lite._solvers.head_starts import start_from_gradients
from sksurv_lite._solvers.newton import Solution
from sksurv_lite._solvers.problem import Iterate, Problem
from sksurv_lite._solvers.variance import check_robust_size
from sksurv_lite.cox._baseline import baseline_hazards, bounded_exp, stratum_offsets, typical
from sksurv_lite.cox._residuals import RESIDUALS, TrainingFit


class CoxModel(Regression):
    """A fitted linear predictor with a baseline hazard for each stratum."""

    ties: str
    strata: Any

    def predict(self, X: Any, *, cause: Any = None) -> Floats:
        """Predict risk: the centred linear predictor, plus a constant for each stratum.

        Parameters
        ----------
        X : array-like or DataFrame of shape (n_samples, n_features)
            The rows to predict for.
        cause : None
            Only a model of competing causes takes one.

        Returns
        -------
        ndarray of shape (n_samples,)
            The log hazard ratio to the average training row.
        """
        self._refuse_cause(cause)
        table = self._read_table(X)
        eta = self._linear_predictor(table)
        return eta if self._strata is None else eta + self._offsets[self._strata.assign(table)]

    def baseline_hazard(self) -> pd.DataFrame:
        """Return the cumulative hazard of the average training row, in each stratum.

        That row has the terms `term_means_` and the mean offset. Multiply by
        `exp(-term_means_ @ coef_)` for the row whose terms are all 0.

        Returns
        -------
        DataFrame
            The columns of `strata`, then `time` and `cumulative_hazard` at each event time.
        """
        self._check_fitted()
        times, hazard, _, bounds, *_ = self._baselines
        labels = pd.DataFrame(index=[0]) if self._strata is None else self._strata.labels
        steps = np.flatnonzero(np.isfinite(times[: bounds[len(labels)]]))
        labels = labels.take(np.searchsorted(bounds, steps) - 1).reset_index(drop=True)
        hazard = hazard[steps] * np.exp(-self._reference)
        curve = pd.DataFrame({"time": times[steps], "cumulative_hazard": hazard})
        return pd.concat([labels, curve], axis=1)

    def residuals(
        self, X: Any, y: Any, kind: str = "martingale", *, sample_weight: Any = None
    ) -> Floats | pd.DataFrame:
        """Return the residuals of the training rows, as R defines them.

        Parameters
        ----------
        X, y
            The training data, in any order. The model keeps no copy of it.
        kind : str, default="martingale"
            "martingale", "deviance", "score", "dfbeta", "schoenfeld" or "scaled_schoenfeld".
        sample_weight : array-like of shape (n_samples,), optional
            The training weights. They are needed only if the rows are in another order.

        Returns
        -------
        ndarray of shape (n_samples,) or DataFrame
            Martingale and deviance residuals are an array. The others have a column for each
            term. Schoenfeld residuals have a row for each event, by stratum and then time, and
            are indexed by time. A row of weight 0 has NaN.
        """
        check_option("kind", kind, RESIDUALS)
        return RESIDUALS[kind](self._revisit(X, y, sample_weight))

    def _curves(self, X: Any) -> ProportionalCurves:  # type: ignore[override]
        table = self._read_table(X)
        risk = bounded_exp(self._linear_predictor(table) - self._reference)
        strata = (
            np.zeros(len(risk), np.intp) if self._strata is None else self._strata.assign(table)
        )
        return ProportionalCurves(self._baselines, strata, risk)

    def _estimates(self) -> tuple[list[str], Floats, str]:
        return list(self.coef_names_), self.coef_, "hazard_ratio"

    def _in_original_units(self, covariance: Floats, free: Bools) -> tuple[Floats, Bools]:
        return covariance * np.outer(self._terms.inverse_sd, self._terms.inverse_sd), free

    def _read_counted(
        self, X: Any, y: Any, sample_weight: Any
    ) -> tuple[Table, Outcome, Bools | None]:
        """Return X, the outcome of the rows that count, and their mask if that is not all."""
        check_option("ties", self.ties, TIES)
        self._check_solver_parameters()
        table, outcome = self._read_rows(X, y, sample_weight)
        self._ties, self._weights = self.ties, None if sample_weight is None else outcome.weight
        return table, *without_zero_weights(outcome)

    def _make_sample(
        self, table: Table, outcome: Outcome, used: Bools | None, penalised: bool, robust: bool
    ) -> Sample:
        """Learn the strata and terms. A `robust` variance that is too large is refused early."""
        self._strata: Grouping | None = None
        strata, positions = None, table.find(self.strata, "strata")
        is_optional = hasattr(self, "robust")
        if robust and self.formula is None:  # each other column has a term at the least
            n_skipped = len(positions) + (self.offset is not None)
            check_robust_size(len(outcome.time), table.n_columns - n_skipped, is_optional)
        if positions:
            self._strata, strata = learn_groups(table, positions, used)
        sample = self._learn_sample(table, outcome, used, penalised, positions)
        if robust:
            check_robust_size(len(outcome.time), len(self.coef_names_), is_optional)
        return sample._replace(strata=strata)

    def _pose(self, sample: Sample) -> Problem:
        """Return what the solvers maximise."""
        likelihood = self._likelihood(sample.outcome, sample.strata)
        design = likelihood.design(self._terms, sample.matrix)
        return Problem(likelihood, design, offset=self._offsets_of(sample.matrix, likelihood.rows))

    def _head_start(self, problem: Problem, ridge: Floats) -> Iterate | None:
        return start_from_gradients(problem, ridge)

    def _keep_fit(self, solution: Solution, sample: Sample, clusters: Ints | None = None) -> None:
        outcome, point = sample.outcome, solution.iterate.point
        assert isinstance(point, CoxPoint)
        self._keep(solution, int(outcome.event.sum()), clusters)
        self._inverse_information = solution.inverse
        self._reference = typical(point.risks.eta)
        self._baselines = pooled = baseline_hazards(point, self._reference, outcome.begin)
        if sample.strata is not None:  # the pooled curve comes last, for strata unseen in training
            likelihood = self._likelihood(outcome, None)
            eta = self._checked_predictor(sample.matrix)[likelihood.rows]
            pooled = baseline_hazards(likelihood.at([eta]), self._reference, outcome.begin)
            self._baselines = self._baselines.followed_by(pooled)
            self._offsets = stratum_offsets(self._baselines)
        self.event_times_ = pooled.times[1:].copy()

    def _likelihood(self, outcome: Outcome, strata: Ints | None) -> PartialLikelihood:
        """Return the likelihood of some rows, by the rules of the last fit."""
        return PartialLikelihood(outcome, strata, self._ties)

    def _revisit(self, X: Any, y: Any, sample_weight: Any) -> TrainingFit:
        """Rebuild the fit from its training data, having checked that it is that data."""
        self._check_fitted()
        if sample_weight is None and self._weights is not None and len(self._weights) == len(y):
            sample_weight = self._weights
        table, everyone = self._read_rows(X, y, sample_weight, reset=False)
        outcome, used = without_zero_weights(everyone)
        positions = np.arange(table.n_rows) if used is None else np.flatnonzero(used)
        table = table if used is None else table.take(positions)
        matrix = self._schema.encode(table)
        eta = self._checked_predictor(matrix)
        strata = None if self._strata is None else self._strata.assign(table)
        if outcome.event.any() and (strata is None or np.bincount(strata).all()):
            likelihood = self._likelihood(outcome, strata)
            point = likelihood.at([eta[likelihood.rows]])
            value = likelihood.in_given_units(point.value)
            slack = 1e-9 * max(abs(value), likelihood.mean_weight * len(matrix))
            if abs(value - self.log_likelihood_) <= slack:
                return TrainingFit(self, matrix, outcome, point, positions, len(everyone.time))
        raise ValueError(
            "X and y are not the data that this model was fitted to: their likelihood differs. "
            "Pass the training rows, with their sample_weight if you have reordered them."
        )
