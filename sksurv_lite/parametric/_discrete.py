"""The hazard of each period, by regression or by any classifier."""

import copy
from typing import Any, Self

import numpy as np
import pandas as pd
from sklearn.utils import Tags, get_tags
from sklearn.utils.metaestimators import available_if

from sksurv_lite._core.checks import check_number
from sksurv_lite._core.intervals import critical_value
from sksurv_lite._core.state import atomic
from sksurv_lite._core.typing import Bools, Floats
from sksurv_lite._curves.grid import HazardCurves
from sksurv_lite._curves.protocol import Tail, row_blocks
from sksurv_lite._data.columns import check_same_index, float_frame
from sksurv_lite._data.design import learn_terms, make_design
from sksurv_lite._data.features import learn_features
from sksurv_lite._data.outcome import Outcome, check_same_rows
from sksurv_lite._data.table import Table
from sksurv_lite._risk.periods import Exposure, Spells, in_periods
from sksurv_lite._solvers.period_problem import PeriodProblem
from sksurv_lite._solvers.variance import check_robust_size, read_clusters
from sksurv_lite.base import SurvivalEstimator
from sksurv_lite.parametric._classifier import cumulative_hazards, fit_classifier
from sksurv_lite.parametric._features import OptionalFeatures
from sksurv_lite.parametric._weights import as_counts

# The most periods with events, each of which has a parameter
MAX_PERIODS = 2000
# The most rows times those periods. Standard errors visit each, though none is stored.
MAX_CELLS = 2_000_000_000
# A log hazard that makes the event certain for any ordinary row
_CERTAIN = 100
_OF_THE_REGRESSION = {"alpha": 0, "robust": None, "formula": None, "offset": None}


def _is_regression(model: Any) -> bool:
    if getattr(model, "estimator_", model.estimator) is not None:
        raise AttributeError("It has coefficients only with estimator=None. See `estimator_`.")
    return True


class DiscreteHazard(OptionalFeatures):
    """A model of the chance of the event in each period, for those who reach it.

    Period k holds the times above (k - 1) `period` and up to k `period`. A row that enters or is
    censored inside a period counts for its share of it. Curves step at the ends of periods.

    Parameters
    ----------
    estimator : classifier, optional
        Any with `predict_proba`. It sees a line for each row and period: the standardised terms of
        X, the period, and the pooled log odds of the event in it. The default is a complementary
        log-log regression with a baseline for each period, which repeats no rows.
    period : float, default=1
        The length of a period, in the units of time.
    alpha, l1_ratio, standardize, robust, formula, offset, tol, max_iter
        As in `CoxPH`, for the default regression only. The baseline is not penalised.

    Attributes
    ----------
    estimator_ : classifier or None
        The fitted clone.
    coef_ : ndarray of shape (n_terms,)
        The regression's log hazard ratios. `summary` also has each period's log baseline hazard,
        unless nobody or everybody had the event in it.
    coef_names_, covariance_, log_likelihood_, aic_, bic_, robust_, n_iter_
        Of the regression, as in `CoxPH`.
    event_times_ : ndarray
        The ends of the periods that had events.

    References
    ----------
    Prentice and Gloeckler (1978). Regression analysis of grouped survival data with application to
    breast cancer data. Biometrics 34.

    Examples
    --------
    >>> from sksurv_lite.datasets import load_rossi
    >>> X, y = load_rossi()
    >>> print(DiscreteHazard(period=4).fit(X, y).summary().loc["fin", "hazard_ratio"].round(2))
    0.69
    """

    def __init__(
        self,
        estimator: Any = None,
        *,
        period: float = 1,
        alpha: float = 0.0,
        l1_ratio: float = 0.0,
        standardize: bool = True,
        robust: bool | None = None,
        formula: str | None = None,
        offset: Any = None,
        tol: float = 1e-7,
        max_iter: int = 100,
    ) -> None:
        self.estimator = estimator
        self.period = period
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
        """Estimate the hazard of each period.

        Parameters
        ----------
        X, y, sample_weight, cluster
            As in `CoxPH.fit`. X may be None, and may have missing values if the classifier takes
            them.

        Returns
        -------
        self
        """
        check_number("period", self.period, strict=True)
        check_number("alpha", self.alpha)
        self._check_solver_parameters()
        check_same_index(X=X, y=y, cluster=cluster)
        for name in [name for name in vars(self) if name.endswith("_")]:
            delattr(self, name)  # the two kinds of fit have different attributes
        table, outcome, used = self._read_training_rows(X, y, sample_weight)
        self._period, spells = float(self.period), Spells.of(outcome, self.period)
        if self.estimator is None:
            self._fit_regression(table, outcome, used, spells, cluster)
        else:
            self._fit_classifier(table, outcome, used, spells, cluster)
        self._follow_up = outcome.begin, float(spells.last.max() * self._period)
        self.event_times_ = np.unique(spells.last[spells.event]) * self._period
        return self

    def predict(self, X: Any, *, cause: Any = None) -> Floats:
        """Predict risk: the log hazard ratio to the average training row.

        With a classifier it is the mean chance of the event over quantiles of the event times.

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
        self._check_fitted()
        if self.estimator_ is not None:
            return self._risk_from_curves(X)
        return self._linear_predictor(self._read_table(X))

    def predict_hazard_function(
        self, X: Any, times: Any = None, *, given: Any = None, tail: Tail = None
    ) -> Floats:
        """Predict the chance of the event in the period that holds each time, if it is reached.

        The parameters and the shape are those of `predict_survival_function`.
        """
        return self._in_each_period(X, times, given, tail, is_reached=True)

    def predict_density_function(
        self, X: Any, times: Any = None, *, given: Any = None, tail: Tail = None
    ) -> Floats:
        """Predict the chance that the event falls in the period that holds each time.

        The parameters and the shape are those of `predict_survival_function`.
        """
        return self._in_each_period(X, times, given, tail, is_reached=False)

    def predict_time_interval(
        self, X: Any, quantile: float = 0.5, *, level: float = 0.95
    ) -> pd.DataFrame:
        """Predict a quantile of time, and when the curve's log-log band crosses that level.

        The parameters are those of `ParametricSurvival.predict_time_interval`.

        Returns
        -------
        DataFrame of shape (n_samples, 4)
            `time`, `lower` and `upper`, which are NaN past follow-up, and the `se` that their
            distance implies. With a lasso penalty or a classifier only `time` is filled in.
        """
        time, z = self.predict_time(X, quantile), critical_value(level)
        lower, upper = bounds = np.full((2, len(time)), np.nan)
        if self._solver_covariance is not None:
            wanted = np.log(-np.log1p(-quantile)) - self.predict(X)[:, None]
            log_totals, design = np.log(self._totals()), self._design_of(X)
            ends = np.append(self._ends, np.nan)
            for rows in row_blocks(len(time), 8 * len(ends)):
                margin = z * np.sqrt(self._log_hazard_variance(design[rows]))
                for bound, edge in zip(bounds, (margin, -margin), strict=True):
                    is_past = np.logical_or.accumulate(log_totals + edge >= wanted[rows], axis=1)
                    bound[rows] = ends[(~is_past).sum(axis=1)]
        columns = {"time": time, "se": (upper - lower) / (2 * z), "lower": lower, "upper": upper}
        return float_frame(columns)

    summary = available_if(_is_regression)(OptionalFeatures.summary)
    report = available_if(_is_regression)(OptionalFeatures.report)

    def __str__(self) -> str:
        return super().__str__() if self._risk_sign else repr(self)

    def _repr_mimebundle_(self, **options: Any) -> dict[str, str]:
        owner = OptionalFeatures if self._risk_sign else SurvivalEstimator
        return owner._repr_mimebundle_(self, **options)

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        if self.estimator is not None:  # in a pipeline, any step may be what fills the gaps
            is_nested = hasattr(self.estimator, "steps")
            tags.input_tags.allow_nan = is_nested or get_tags(self.estimator).input_tags.allow_nan
        return tags

    @property
    def _risk_sign(self) -> int:  # type: ignore[override]
        return int(getattr(self, "estimator_", None) is None)

    def _fit_regression(
        self, table: Table, outcome: Outcome, used: Bools | None, spells: Spells, cluster: Any
    ) -> None:
        periods, n_rows = np.unique(spells.last[spells.event]), len(spells.last)
        if len(periods) > MAX_PERIODS or n_rows * len(periods) > MAX_CELLS:
            raise ValueError(
                f"{n_rows:,} rows have events in {len(periods):,} periods, above the limit of "
                f"{MAX_PERIODS:,} periods or {MAX_CELLS:,} rows x periods. Use a longer period, "
                "or CoxPH."
            )
        matrix = self._learn_sample(table, outcome, used, self.alpha > 0, []).matrix
        if (clusters := read_clusters(self.robust, cluster, outcome, used)) is not None:
            check_robust_size(n_rows, len(self.coef_names_) + len(periods))
        design = make_design(self._terms, matrix, np.arange(n_rows))
        offset = self._offsets_of(matrix)
        # Where nobody outlasts a period its hazard is infinite, whatever the coefficients are.
        # It is as good as infinite where only a wild outlier does.
        is_certain = Exposure(spells, periods).outlasting(np.ones(n_rows)) < 1e-9
        while True:
            exposure = Exposure(spells, periods[~is_certain])
            problem = PeriodProblem.from_life_table(exposure, outcome.weight, design, offset)
            solution = self._solve(problem, n_rows, self.alpha)
            self._log_hazards = np.full(len(periods), np.inf)
            self._log_hazards[~is_certain] = own = solution.iterate.params[problem.n_terms :]
            if not (own > _CERTAIN).any():
                break
            is_certain = self._log_hazards > _CERTAIN
        self.estimator_, self._ends = None, periods * self._period
        self._keep(problem.with_expected_information(solution), n_rows, clusters)

    def _fit_classifier(
        self, table: Table, outcome: Outcome, used: Bools | None, spells: Spells, cluster: Any
    ) -> None:
        if not hasattr(self.estimator, "predict_proba"):
            raise ValueError(
                f"estimator must be a classifier with predict_proba; got {self.estimator!r}."
            )
        given = [name for name, unset in _OF_THE_REGRESSION.items() if getattr(self, name) != unset]
        if given or cluster is not None:
            raise ValueError(f"{[*given, 'cluster'][0]} applies only with estimator=None.")
        self._schema, matrix = learn_features(table, used)
        self._schema.check_finite(matrix, allow_missing=self._allows_nan(), used=used)
        matrix = matrix if used is None else matrix[used]
        # A gap takes its column's least value, but only to learn the scale.
        gaps, n_levels = np.isnan(matrix), self._schema.n_levels
        filled = np.where(gaps, np.nan_to_num(np.fmin.reduce(matrix)), matrix)
        # A missing level sets no indicator, so the first level then needs one too.
        every_level = bool(gaps[:, n_levels > 0].any())
        self._terms = learn_terms(filled, n_levels, outcome.weight, every_level)
        design = self._terms.design(matrix, np.arange(len(matrix)))
        self.estimator_, self._periods = fit_classifier(
            self.estimator, design, spells, as_counts(outcome)
        )
        self._ends, self._solver_covariance = self._periods.numbers * self._period, None

    def _allows_nan(self) -> bool:
        return bool(self.__sklearn_tags__().input_tags.allow_nan)

    def _totals(self) -> Floats:
        return np.cumsum(np.exp(self._log_hazards))

    def _cumulative_hazard(self, X: Floats, times: Floats) -> Floats:
        places = self._ends.searchsorted(times)
        if self.estimator_ is None:
            return np.exp(np.clip(X, -600, 600)) * self._totals()[places]
        return cumulative_hazards(self.estimator_, self._periods, X, places)

    def _curves(self, X: Any) -> HazardCurves:  # type: ignore[override]
        table = self._read_table(X)
        if self.estimator_ is None:
            inputs = self._linear_predictor(table)[:, None]
        else:
            matrix = self._schema.encode_checked(table, allow_missing=self._allows_nan())
            inputs = self._terms.design(matrix, np.arange(len(matrix)))
        return HazardCurves(self._cumulative_hazard, inputs, self._ends, *self._follow_up)

    def _in_each_period(
        self, X: Any, times: Any, given: Any, tail: Tail, is_reached: bool
    ) -> Floats:
        curves, given = self._prepare(X, given, tail, {})
        now = np.zeros((1, 1)) if given is None else given[:, None]
        passed = np.floor(in_periods(now, self._period))
        start = None if given is None else passed[:, 0] * self._period

        def read(at: Floats) -> Floats:
            ahead = np.ceil(in_periods(now + at, self._period)) - passed
            needed = np.union1d(ahead, ahead - 1)
            table = curves.cumulative_hazard(needed.clip(0) * self._period, start, tail)
            table[:, needed < 0] = 0
            before, after = (
                np.take_along_axis(table, needed.searchsorted(k), 1) for k in (ahead - 1, ahead)
            )
            if not is_reached:
                return np.exp(-before) - np.exp(-after)
            with np.errstate(invalid="ignore"):  # nobody reaches the period
                return 0 - np.expm1(before - after)

        return self._at_times(curves, times, read)

    def _log_likelihood_by_row(self, X: Any, outcome: Outcome) -> Floats:
        """Return the log of the chance of each row's periods. It is -inf where the hazard was 0."""
        curves, spells = self._curves(self._rows_like(X, outcome)), Spells.of(outcome, self._period)
        check_same_rows(curves.n_rows, outcome)
        ends = np.column_stack([spells.start, spells.stop, spells.last])
        grid = np.hstack([np.floor(ends), np.ceil(ends)]) * self._period
        table = curves.hazard_between(np.full(len(ends), -np.inf), grid + self._period / 2)
        below, above = np.hsplit(np.minimum(table, 1e300), 2)
        start, stop, last = (below + ends % 1 * (above - below)).T
        with np.errstate(divide="ignore"):
            return start - stop + np.where(spells.event, np.log(-np.expm1(stop - last)), 0)

    def _log_hazard_variance(self, design: Floats) -> Floats:
        """Return the variance of log H for some rows at the end of each period."""
        assert self._solver_covariance is not None
        p, estimated = len(self.coef_), np.isfinite(self._log_hazards)
        covariance, hazards = self._solver_covariance, np.exp(self._log_hazards[estimated])
        totals = self._totals()[estimated]
        cross = np.cumsum(covariance[:p, p:] * hazards, axis=1) / totals
        own = (covariance[p:, p:] * np.outer(hazards, hazards)).cumsum(0).cumsum(1).diagonal()
        of_row = np.einsum("ij,ij->i", design @ covariance[:p, :p], design)[:, None]
        variance = np.zeros((len(design), len(estimated)))
        variance[:, estimated] = of_row + 2 * design @ cross + own / totals**2
        return np.maximum(variance, 0)

    def _estimates(self) -> tuple[list[str], Floats, str | None]:
        _is_regression(self)
        estimated = np.isfinite(self._log_hazards)
        centre = self.term_means_ @ self.coef_ + (0 if self._offset is None else self._offset[1])
        names = [*self.coef_names_, *(f"Period: {end:.10g}" for end in self._ends[estimated])]
        return names, np.append(self.coef_, self._log_hazards[estimated] - centre), "hazard_ratio"

    def _in_original_units(self, covariance: Floats, free: Bools) -> tuple[Floats, Bools]:
        for _ in range(2):
            coef = covariance[: len(self.coef_)] * self._terms.inverse_sd[:, None]
            covariance = np.vstack([coef, covariance[len(coef) :] - self.term_means_ @ coef]).T
        return covariance, free

    def _moved(self, step: Floats) -> Self:
        """Return a copy that predicts with the solver's parameters moved by `step`."""
        moved, p = copy.copy(self), len(self.coef_)
        moved.coef_ = self.coef_ + step[:p] * self._terms.inverse_sd
        moved._log_hazards = self._log_hazards.copy()
        moved._log_hazards[np.isfinite(self._log_hazards)] += step[p:]
        return moved
