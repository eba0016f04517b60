"""Fine and Gray's regression on the incidence of one cause."""

from typing import Any, Self

import numpy as np

from sksurv_lite._core.checks import check_number, listing, warn
from sksurv_lite._core.state import atomic
from sksurv_lite._core.typing import Bools, Floats, Ints
from sksurv_lite._curves.proportional import ProportionalCurves
from sksurv_lite._curves.protocol import Tail
from sksurv_lite._data.columns import check_same_index, sum_by
from sksurv_lite._data.design import LazyDesign
from sksurv_lite._data.outcome import NO_CAUSE, Outcome
from sksurv_lite._data.table import Table
from sksurv_lite._losses.fine_gray import FineGrayLikelihood, FineGrayPoint
from sksurv_lite._regression import solution_without_variance
from sksurv_lite._solvers.newton import Solution
from sksurv_lite._solvers.variance import read_clusters, sandwich, warn_of_few_clusters
from sksurv_lite.cox._model import CoxModel
from sksurv_lite.metrics import concordance_index


class FineGray(CoxModel):
    """Proportional hazards regression on the incidence of one cause.

    A positive coefficient raises the share that has the cause by any time, whether through its own
    hazard or by lowering another's. The curves are for that cause only: "survival" is 1 less its
    incidence, and so includes those who had another cause. Ties follow Breslow's rule, and the
    standard errors allow for the estimated censoring weights, both as in R's `cmprsk::crr`.
    With entry times the weights are those of `survival::finegray`, and are taken as known.

    Parameters
    ----------
    cause : str or int, optional
        The cause to model. It is needed if `y` has several.
    alpha, l1_ratio, standardize, formula, offset, tol, max_iter
        As in `CoxPH`.
    strata : str, int or list of them, optional
        Columns of X whose groups each get their own baseline and their own censoring weights.

    Attributes
    ----------
    coef_ : ndarray of shape (n_terms,)
        Log ratios of the subdistribution hazard.
    causes_ : ndarray of shape (n_causes,)
        The sorted causes that training had.
    cause_ : str or int
        The one that was modelled.
    coef_names_, covariance_, log_likelihood_, aic_, bic_, n_iter_, event_times_
        As in `CoxPH`.

    References
    ----------
    Fine and Gray (1999). A proportional hazards model for the subdistribution of a competing
    risk. Journal of the American Statistical Association 94.

    Geskus (2011). Cause-specific cumulative incidence estimation and the Fine and Gray model under
    both left truncation and right censoring. Biometrics 67.

    Examples
    --------
    >>> from sksurv_lite.datasets import make_loans
    >>> X, y = make_loans(2000, random_state=0)
    >>> model = FineGray(cause="default").fit(X, y)
    >>> print(model.predict_event_probability(X, 60).mean().round(1))
    0.2
    """

    ties = "breslow"

    def __init__(
        self,
        *,
        cause: Any = None,
        alpha: float = 0.0,
        l1_ratio: float = 0.0,
        standardize: bool = True,
        strata: Any = None,
        formula: str | None = None,
        offset: Any = None,
        tol: float = 1e-7,
        max_iter: int = 100,
    ) -> None:
        self.cause = cause
        self.alpha = alpha
        self.l1_ratio = l1_ratio
        self.standardize = standardize
        self.strata = strata
        self.formula = formula
        self.offset = offset
        self.tol = tol
        self.max_iter = max_iter

    @atomic
    def fit(self, X: Any, y: Any, sample_weight: Any = None, *, cluster: Any = None) -> Self:
        """Estimate the coefficients and the baseline incidence.

        Parameters
        ----------
        X : array-like, sparse matrix or DataFrame of shape (n_samples, n_features)
            Numeric, boolean, text or category columns, with no missing values.
        y : structured array of shape (n_samples,)
            The target, from `make_target(..., censored_value=...)`.
        sample_weight : array-like of shape (n_samples,), optional
            The weight of each row. Whole numbers count identical rows, unless there are clusters.
        cluster : array-like of shape (n_samples,), optional
            Labels of correlated rows, for the variance. The default is the subject.

        Returns
        -------
        self
        """
        check_same_index(X=X, y=y, cluster=cluster)
        check_number("alpha", self.alpha)
        table, outcome, used = self._read_counted(X, y, sample_weight)
        if outcome.cause is not None and not outcome.event.any():
            return self._fit_without_the_cause(table, outcome, used)
        has_subjects = outcome.subject is not None and np.bincount(outcome.subject).max() > 1
        clusters = read_clusters(True if has_subjects else None, cluster, outcome, used)
        sample = self._make_sample(table, outcome, used, self.alpha > 0, robust=True)
        solution = self._solve(self._pose(sample), len(sample.matrix), self.alpha)
        self._keep_fit(solution, sample)
        self._keep_sandwich(solution, outcome, clusters)
        return self

    def predict(self, X: Any, *, cause: Any = None) -> Floats:
        """Predict risk: the centred linear predictor, plus a constant for each stratum.

        Parameters
        ----------
        X : array-like or DataFrame of shape (n_samples, n_features)
            The rows to predict for.
        cause : str or int, optional
            The model's own cause, which is also the default.

        Returns
        -------
        ndarray of shape (n_samples,)
            Higher means a higher incidence.
        """
        risk = super().predict(X)
        return risk if cause is None or self._find_cause(cause) is not None else np.zeros(len(risk))

    def score(self, X: Any, y: Any, sample_weight: Any = None) -> float:
        """Return the concordance index of `predict` for the model's cause.

        Parameters
        ----------
        X : array-like or DataFrame of shape (n_samples, n_features)
            The rows to score.
        y : structured array of shape (n_samples,)
            Their target.
        sample_weight : array-like of shape (n_samples,), optional
            The weight of each row.

        Returns
        -------
        float
        """
        check_same_index(X=X, y=y, sample_weight=sample_weight)
        risk = self.predict(X)
        self._refuse_seen_subjects(X, y)
        return concordance_index(y, risk, cause=self.cause_, sample_weight=sample_weight)

    def _likelihood(self, outcome: Outcome, strata: Ints | None) -> FineGrayLikelihood:
        return FineGrayLikelihood(outcome, strata)

    def _read_rows(
        self, X: Any, y: Any, sample_weight: Any, *, reset: bool = True
    ) -> tuple[Table, Outcome]:
        """Read the rows so that `event` marks the model's cause, and `cause` marks every one."""
        table, outcome = super()._read_rows(X, y, sample_weight, reset=reset)
        if reset:
            self._learn_cause(outcome)
        event = outcome.event if self.cause_ is None else outcome.has_cause(self.cause_)
        return table, outcome.replace(event=event)

    def _learn_cause(self, outcome: Outcome) -> None:
        self.__dict__.pop("causes_", None)
        self.cause_, self._has_rivals = self.cause, False
        if outcome.causes is None or outcome.cause is None:
            return
        counts = np.bincount(outcome.cause - NO_CAUSE, outcome.weight, len(outcome.causes) + 1)
        self.causes_ = causes = outcome.causes[counts[1:] > 0]
        self._has_rivals = len(causes) > 1
        if self.cause is None and len(causes) == 1:
            self.cause_ = causes.tolist()[0]
        elif len(causes) and self.cause is None:
            raise ValueError(
                f"cause must be one of those in y: {listing(causes)}; got {listing([self.cause])}."
            )

    def _fit_without_the_cause(self, table: Table, outcome: Outcome, used: Bools | None) -> Self:
        """Keep no effect and no incidence, so that a fold which lacks a rare cause still works."""
        any_event = outcome.replace(event=outcome.cause != NO_CAUSE)
        sample = self._make_sample(table, any_event, used, self.alpha > 0, robust=True)
        self._find_cause(self.cause_)  # which warns
        problem = self._pose(sample)
        self._keep_fit(
            solution_without_variance(problem, np.zeros(problem.n_terms), 0, True), sample
        )
        never = np.zeros(len(self._baselines.times))
        self._baselines = self._baselines._replace(hazard=never, log_drop=never)
        self._offsets = np.zeros(len(self._baselines.ends))
        self.n_events_, self.log_likelihood_, self.aic_, self.bic_ = 0, 0.0, 0.0, 0.0
        return self

    def _keep_sandwich(self, solution: Solution, outcome: Outcome, clusters: Ints | None) -> None:
        """Replace the inverse information, which does not hold with censoring weights."""
        self.robust_, point, free = True, solution.iterate.point, solution.free
        self._n_clusters = None if clusters is None else np.count_nonzero(np.bincount(clusters))
        if solution.inverse is None or self._solver_covariance is None:
            return
        assert isinstance(point, FineGrayPoint)
        design = solution.iterate.problem.design
        if isinstance(design, LazyDesign):
            scores = np.empty((len(outcome.time), design.shape[1]))
            for columns, block in design.column_blocks():
                scores[:, columns] = point.influence(block)
        else:
            scores = point.influence(design)
        if clusters is None:  # a row stands for `weight` independent ones
            scores /= np.sqrt(outcome.weight)[:, None]
        elif self._n_clusters < len(clusters):
            scores = sum_by(clusters, scores)
            warn_of_few_clusters(self._n_clusters, int(free.sum()))
        self._solver_covariance = sandwich(solution.inverse, scores, free)

    def _curves(self, X: Any) -> ProportionalCurves:  # type: ignore[override]
        curves = super()._curves(X)
        return _OneCause(curves.baselines, curves.groups, curves.risk)

    def _find_cause(self, cause: Any) -> int | None:
        position = super()._find_cause(cause)
        if position is not None and cause != self.cause_:
            raise ValueError(
                f"This FineGray has curves for {listing([self.cause_])} only. Fit "
                f"FineGray(cause={listing([cause])}), or CauseSpecific for every cause at once."
            )
        return position

    def _check_given(self, given: Floats) -> None:
        if self._has_rivals and given.any():
            warn(
                f"For FineGray, `given` means only that {listing([self.cause_])} has not happened, "
                "so it includes those who already had another cause. For those still free of "
                "every event the risk is higher: use CauseSpecific."
            )


class _OneCause(ProportionalCurves):
    """Curves whose one event is the cause."""

    def incidence(self, cause: int, times: Floats, given: Floats | None, tail: Tail) -> Floats:
        """Return 1 less the curve."""
        survival = self.survival(times, given, tail)
        return np.subtract(1, survival, out=survival)
