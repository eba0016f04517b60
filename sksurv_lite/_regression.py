"""What Cox and the parametric models share: reading rows, solving, variance and the summary."""

from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from sklearn.exceptions import ConvergenceWarning

from sksurv_lite._core.checks import check_number, check_option, listing, warn
from sksurv_lite._core.chi_squared import ChiSquared, table_of_tests
from sksurv_lite._core.intervals import label_variance, normal_columns
from sksurv_lite._core.typing import Bools, Floats, Ints
from sksurv_lite._data.columns import float_frame
from sksurv_lite._data.design import NUMERIC, Terms, learn_terms
from sksurv_lite._data.features import learn_complete_features
from sksurv_lite._data.formula import FormulaSchema, learn_formula
from sksurv_lite._data.outcome import Outcome, require_events
from sksurv_lite._data.table import Table
from sksurv_lite._report import ModelReport
from sksurv_lite._solvers.elastic_net import Penalty, fit_path
from sksurv_lite._solvers.newton import Solution, maximise
from sksurv_lite._solvers.problem import Iterate, Problem
from sksurv_lite._solvers.variance import solver_covariance, warn_of_few_clusters
from sksurv_lite.base import SurvivalEstimator

# The most terms whose information matrix (200 MB) a fit without a lasso penalty will factorise.
MAX_DENSE_TERMS = 5000


class Sample(NamedTuple):
    """The rows that count in a fit."""

    matrix: Floats
    outcome: Outcome
    strata: Ints | None = None

    def take(self, rows: Any) -> Sample:
        """Select rows by position or by mask."""
        strata = self.strata
        if strata is not None:
            strata = np.unique(strata[rows], return_inverse=True)[1]
        return Sample(self.matrix[rows], self.outcome.take(rows), strata)


class Regression(SurvivalEstimator):
    """A model of a linear predictor."""

    formula: str | None
    offset: Any
    l1_ratio: float
    standardize: bool
    tol: float
    max_iter: int
    _schema: Any  # a Schema or a FormulaSchema
    _solver_covariance: Floats | None
    # The position of the offset in the coded X, and its mean in training
    _offset: tuple[int, float] | None = None
    _n_clusters: Any = None
    _unit = 1.0  # of the linear predictor, as the solver saw it
    # What `predict` multiplies the linear predictor by; 0 if it is not a multiple plus a constant
    _risk_sign = 1

    def summary(self, level: float = 0.95) -> pd.DataFrame:
        """Return the table of coefficients.

        Parameters
        ----------
        level : float, default=0.95
            The coverage of the intervals.

        Returns
        -------
        DataFrame
            Indexed by term: `coef`, `se`, `z`, `p`, `lower` and `upper`, then `hazard_ratio` (Cox)
            or `time_ratio` (log-time models) with its `_lower` and `_upper`. The header and
            `attrs["variance"]` say which variance was used. With a lasso penalty there is none,
            and only the estimates are filled in.
        """
        self._check_fitted()
        names, coef, ratio = self._estimates()
        index = pd.Index(names, name="term")
        error = np.sqrt(np.maximum(self.covariance_.diagonal(), 0))  # 0 can round to below 0
        normal = normal_columns(coef, error, level)
        lower, upper = normal["lower"], normal["upper"]
        with np.errstate(all="ignore"):
            columns = {"coef": coef, "se": error, "z": coef / error, "p": normal["p"]}
            columns |= {"lower": lower, "upper": upper}
            if ratio:
                terms = set(self.coef_names_)
                ratios = np.where([n in terms for n in names], np.exp([coef, lower, upper]), np.nan)
                columns |= zip((ratio, f"{ratio}_lower", f"{ratio}_upper"), ratios, strict=True)
        return self._label_variance(float_frame(columns, index))

    @property
    def covariance_(self) -> Floats:
        """The covariance of the rows of `summary`; NaN for terms that have no variance."""
        self._check_fitted()
        if self._solver_covariance is None:
            return np.broadcast_to(np.nan, (len(self._free), len(self._free)))
        covariance, free = self._in_original_units(self._solver_covariance, self._free)
        return np.where(np.outer(free, free), covariance, np.nan)

    @property
    def penalty(self) -> str | None:
        """The kind of penalty: "l1", "l2" or None. It sets `SelectFromModel`'s threshold."""
        if not getattr(self, "alpha", 1):  # a model without the parameter chooses its own
            return None
        return "l1" if self.l1_ratio else "l2"

    @property
    def term_means_(self) -> Floats:
        """The weighted training mean of each term. `predict` is centred on this row."""
        return term_means(self._terms, self._schema)

    @property
    def feature_importances_(self) -> Floats:
        """The size of each column's effect for one standard deviation, for feature selectors.

        A column's levels add up, and a formula's columns share the terms that they are in.
        """
        self._check_fitted()
        inverse, schema = self._terms.inverse_sd, self._schema
        sizes = np.divide(
            np.abs(self.coef_), inverse, out=np.zeros(len(inverse)), where=inverse > 0
        )
        by_column = np.bincount(self._terms.column, sizes, len(schema.names))
        importances = np.zeros(self.n_features_in_)
        if isinstance(schema, FormulaSchema):
            sums = [by_column[columns].sum() for columns in schema.dependents]
            importances[schema.formula.inputs.positions] = sums
        else:
            importances[schema.positions] = by_column
        return importances

    def report(self, level: float = 0.95) -> ModelReport:
        """Describe the fit: its data, coefficients, reference levels and global tests.

        `print(model)` and a notebook show the same.

        Parameters
        ----------
        level : float, default=0.95
            The coverage of the intervals.

        Returns
        -------
        ModelReport
        """
        table = self.summary(level)
        facts = [f"Log-likelihood {self.log_likelihood_:.2f}, AIC {self.aic_:.2f}"]
        if hasattr(self, "n_samples_"):  # format 1 did not keep it
            facts.insert(0, f"n = {self.n_samples_:,}, events = {self.n_events_:,}")
        if (variance := table.attrs["variance"]) != "no":
            facts.append(f"{100 * level:g}% intervals, from {variance} standard errors")
        is_testable = variance != "no" and not getattr(self, "alpha", 1) and self.coef_.any()
        tests = table_of_tests(self._global_tests().items(), "test") if is_testable else None
        return ModelReport(repr(self), facts, table, self._reference_levels(), tests)

    def __str__(self) -> str:
        return str(self.report()) if self.__sklearn_is_fitted__() else repr(self)

    def _repr_mimebundle_(self, **options: Any) -> dict[str, str]:
        if not self.__sklearn_is_fitted__():
            return super()._repr_mimebundle_(**options)
        report = self.report()
        return {"text/plain": str(report), "text/html": report._repr_html_()}

    def _label_variance(self, table: pd.DataFrame) -> pd.DataFrame:
        """Say which of the model's variances is behind a table."""
        kind = "robust" if self.robust_ else "model-based"
        return label_variance(table, "no" if self._solver_covariance is None else kind)

    def _global_tests(self) -> dict[str, ChiSquared]:
        """Return each test that all coefficients are 0."""
        assert self._solver_covariance is not None
        free = np.flatnonzero(self._free[: len(self.coef_)])
        covariance = self._coef_covariance()[np.ix_(free, free)]
        inverse_sd = self._terms.inverse_sd[free]
        coef = self.coef_[free] / inverse_sd
        solved = np.linalg.lstsq(covariance / np.outer(inverse_sd, inverse_sd), coef, rcond=None)[0]
        return {"wald": ChiSquared(float(coef @ solved), len(free))}

    def _coef_covariance(self) -> Floats:
        """Return the covariance of `coef_`, which is 0 for a dropped term."""
        if self._solver_covariance is None:
            raise ValueError(
                "This needs a variance, which a lasso fit, or a fit with more terms than rows, "
                "does not have. Refit the selected columns without the penalty."
            )
        n_terms, scale = len(self.coef_), self._terms.inverse_sd * self._unit
        return self._solver_covariance[:n_terms, :n_terms] * np.outer(scale, scale)

    def _term_groups(self) -> dict[str, Ints]:
        """Return the positions in `coef_` of each column of X, or of each term of a formula."""
        if isinstance(self._schema, FormulaSchema):
            return {name: np.array(own, np.intp) for name, own in self._schema.groups.items()}
        columns, starts = np.unique(self._terms.column, return_index=True)
        parts = np.split(np.arange(len(self.coef_)), starts[1:])
        return {self._schema.names[j]: own for j, own in zip(columns, parts, strict=False)}

    def _reference_levels(self) -> dict[str, Any]:
        """Return the level that each categorical is compared with. A penalised fit has none."""
        schema, terms = self._schema, self._terms
        if isinstance(schema, FormulaSchema):
            return dict(schema.references)
        compared = np.setdiff1d(terms.column[terms.level > 0], terms.column[terms.level == 0])
        return {schema.names[j]: schema.levels[j][0] for j in compared}

    def _design_of(self, X: Any, scaled: bool = True) -> Floats:
        """Return the centred terms of new rows, in standard deviations or in their own units."""
        table = self._read_table(X)
        matrix = self._schema.complete_rows(self._schema.encode(table))
        terms = self._terms
        terms = terms if scaled else terms._replace(inverse_sd=np.sign(terms.inverse_sd))
        return terms.design(matrix, np.arange(len(matrix)))

    def _other_terms(self, X: Any) -> Floats:
        """Return the terms of new rows that make the ratio between two rows change with time."""
        return np.empty((self._read_table(X).n_rows, 0))

    def _estimates(self) -> tuple[list[str], Floats, str | None]:
        """Return the rows of the summary: names, values, and what exp(coef) is called."""
        raise NotImplementedError

    def _in_original_units(self, covariance: Floats, free: Bools) -> tuple[Floats, Bools]:
        """Convert from the solver's parameters to the rows of the summary."""
        raise NotImplementedError

    def _check_solver_parameters(self) -> None:
        check_number("l1_ratio", self.l1_ratio, 0, 1)
        check_option("standardize", self.standardize, (True, False))
        check_number("tol", self.tol, strict=True)
        check_number("max_iter", self.max_iter, 1, integer=True)

    def _learn_sample(
        self,
        table: Table,
        outcome: Outcome,
        used: Bools | None,
        penalised: bool,
        skip: list[int],
    ) -> Sample:
        """Learn the columns and terms from the `used` rows, which `outcome` already holds."""
        require_events(outcome)
        offsets = table.find(self.offset, "offset")
        if self.formula is None:
            self._schema, matrix = learn_complete_features(table, used, skip)
        else:
            self._schema, matrix = learn_formula(self.formula, table, used, skip, offsets)
        self.n_samples_, self.n_events_ = len(matrix), int(outcome.event.sum())
        self._digest = outcome.digest()
        self._offset = self._learn_offset(offsets, matrix, outcome.weight)
        self._terms = self._learn_terms(matrix, outcome.weight, penalised)
        self.coef_names_ = self._terms.names(self._schema)
        if not penalised and len(self.coef_names_) > len(matrix):
            raise ValueError(
                f"X has more terms ({len(self.coef_names_)}) than rows ({len(matrix)} sample(s)), "
                "so they cannot all be estimated. Set alpha above 0, or use fewer columns."
            )
        return Sample(matrix, outcome)

    def _learn_offset(
        self, positions: list[int], matrix: Floats, weight: Floats
    ) -> tuple[int, float] | None:
        if not positions:
            return None
        numeric = np.compress(self._schema.n_levels == 0, self._schema.positions)
        if len(positions) > 1 or positions[0] not in numeric:
            raise ValueError(f"offset must be one numeric column of X; got {self.offset!r}.")
        column = self._schema.positions.index(positions[0])
        return column, float(np.average(matrix[:, column], weights=weight))

    def _learn_terms(self, matrix: Floats, weight: Floats, penalised: bool) -> Terms:
        terms = learn_terms(matrix, self._schema.n_levels, weight, penalised)
        return terms if self._offset is None else terms.take(terms.column != self._offset[0])

    def _offsets_of(
        self, matrix: Floats, rows: Any = slice(None), unit: float = 1.0
    ) -> Floats | None:
        """Return the centred offset of some rows, if the model has one."""
        if self._offset is None:
            return None
        column, mean = self._offset
        return (matrix[rows, column] - mean) / unit

    def _solve(
        self, problem: Problem, n_rows: int, alpha: float, extras: Penalty | None = None
    ) -> Solution:
        """Find the coefficients, with the solver that suits the penalty."""
        unit, n_terms = problem.loss.unit, problem.n_terms
        penalty = unit_penalty(self._terms, n_rows, self.l1_ratio, self.standardize, unit)
        penalty = penalty._replace(extras=extras)
        if alpha > 0 and (self.l1_ratio > 0 or n_terms > n_rows):
            path = fit_path(problem, penalty, np.array([alpha]), self.tol, self.max_iter)
            return solution_without_variance(problem, *next(path))
        if n_terms > MAX_DENSE_TERMS:
            raise ValueError(
                f"X has {n_terms:,} terms, above the limit of {MAX_DENSE_TERMS:,} for a fit with "
                "standard errors. Set alpha and l1_ratio above 0, or use fewer columns or levels."
            )
        ridge = penalty.times(alpha).of(slice(None), len(problem.start)).ridge
        return maximise(problem, ridge, self.max_iter, self._head_start(problem, ridge))

    def _head_start(self, problem: Problem, ridge: Floats) -> Iterate | None:
        """Return a better start than coefficients of 0, if the model has a cheap one."""
        return None

    def _keep(self, solution: Solution, n_observations: int, clusters: Ints | None) -> None:
        """Store the solution, with the robust variance if there are `clusters`."""
        iterate, n_terms = solution.iterate, len(self.coef_names_)
        likelihood = iterate.problem.loss
        self.coef_ = iterate.params[:n_terms] * self._terms.inverse_sd * likelihood.unit
        self._unit, self.degrees_of_freedom_ = likelihood.unit, float(solution.degrees)
        self._n_clusters = None if clusters is None else np.count_nonzero(np.bincount(clusters))
        self.n_iter_, self.robust_ = solution.n_iter, clusters is not None
        self.log_likelihood_ = likelihood.in_given_units(iterate.point.value)
        self.aic_ = float(2 * solution.degrees - 2 * self.log_likelihood_)
        self.bic_ = float(np.log(n_observations) * solution.degrees - 2 * self.log_likelihood_)
        self._free, self._solver_covariance = solution.free, None
        if solution.inverse is not None:
            self._solver_covariance = solver_covariance(solution, solution.inverse, clusters)
            if clusters is not None and self._n_clusters < len(clusters):
                warn_of_few_clusters(self._n_clusters, int(solution.free.sum()))
        self._warn_about(solution)

    def _warn_about(self, solution: Solution) -> None:
        names = self.coef_names_
        dropped = self._terms.inverse_sd == 0
        if solution.inverse is not None:
            dropped |= ~solution.free[: len(names)]
        if dropped.any():
            warn(
                f"The terms {listing(names[dropped], 20)} are constant, or collinear with earlier "
                "ones, so each gets coefficient 0 and no standard error. They can be dropped."
            )
        if (diverging := solution.diverging[: len(names)]).any():
            warn(
                f"The coefficients of {listing(names[diverging], 20)} grow without bound, as "
                "when a level has no events or a column separates early events from the rest. "
                "Predictions are finite, but do not report these terms. Set alpha above 0, or "
                "drop the column if it was derived from the outcome.",
                ConvergenceWarning,
            )
        elif not solution.converged:
            warn(
                f"The fit did not converge in {solution.n_iter} steps. Raise max_iter or alpha.",
                ConvergenceWarning,
            )

    def _linear_predictor(self, table: Table) -> Floats:
        return self._checked_predictor(self._schema.encode(table))

    def _checked_predictor(self, matrix: Floats) -> Floats:
        eta = self._terms.linear_predictor(matrix, self.coef_)
        if (offsets := self._offsets_of(matrix)) is not None:
            eta += offsets
        if not np.isfinite(eta).all():
            self._schema.check_finite(matrix)
        return eta


def term_means(terms: Terms, schema: Any) -> Floats:
    """Return the mean of each term in X as it was given."""
    origins = np.array(schema.origins, float)[terms.column]
    return terms.mean + np.where(terms.level == NUMERIC, origins, 0)


def unit_penalty(
    terms: Terms, n_rows: int, l1_ratio: float, standardize: bool, unit: float = 1.0
) -> Penalty:
    """Return the penalty for alpha = 1, on a log-likelihood whose weights sum to `n_rows`."""
    size = unit * (np.ones(len(terms.mean)) if standardize else terms.inverse_sd)
    return Penalty(n_rows * l1_ratio * size, n_rows * (1 - l1_ratio) * size**2)


def solution_without_variance(
    problem: Problem, params: Floats, n_iter: int, converged: bool
) -> Solution:
    """Wrap a point of the elastic-net path."""
    free, iterate = params != 0, problem.at(params)
    return Solution(iterate, n_iter, converged, free, np.zeros(len(free), bool), free.sum())
