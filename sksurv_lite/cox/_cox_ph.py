"""The Cox proportional hazards estimator."""

from typing import Any, Self

import numpy as np
import pandas as pd

from sksurv_lite._core.checks import check_number
from sksurv_lite._core.chi_squared import ChiSquared, table_of_tests
from sksurv_lite._core.state import atomic
from sksurv_lite._core.typing import Bools, Ints
from sksurv_lite._data.columns import check_same_index
from sksurv_lite._solvers.problem import Problem
from sksurv_lite._solvers.variance import cluster_scores, read_clusters
from sksurv_lite.cox._model import CoxModel


class CoxPH(CoxModel):
    """Cox proportional hazards regression.

    Parameters
    ----------
    ties : {"efron", "breslow"}, default="efron"
        The rule for tied event times, in the likelihood and in the baseline hazard.
    alpha : float, default=0.0
        The strength of the penalty. The fit minimises `-loglik / sum(weights) +
        alpha * (l1_ratio * sum(abs(coef)) + (1 - l1_ratio) / 2 * sum(coef**2))`.
    l1_ratio : float, default=0.0
        0 is ridge and 1 is the lasso.
    standardize : bool, default=True
        Whether the penalty applies to standardised terms. `coef_` is always in original units.
    strata : str, int or list of them, optional
        Columns of X whose groups each get their own baseline hazard and no coefficient.
    robust : bool, optional
        Whether to use the sandwich variance. The default does so with `cluster`, with fractional
        weights, or when a subject has several events.
    formula : str, optional
        The right-hand side, in formulaic's syntax, such as `"rx * sex + cr(age, df=4)"`. The
        default is every column.
    offset : str or int, optional
        A numeric column of X that has the coefficient 1.
    tol : float, default=1e-7
        With a lasso penalty, the change in the linear predictor at which the fit stops.
    max_iter : int, default=100
        The most Newton steps.

    Attributes
    ----------
    coef_ : ndarray of shape (n_terms,)
        Log hazard ratios.
    coef_names_ : ndarray of shape (n_terms,)
        `column` or `column[level]`.
    covariance_ : ndarray of shape (n_terms, n_terms)
        Of `coef_`.
    log_likelihood_, aic_, bic_ : float
        The log partial likelihood, without the penalty, and the criteria based on it.
    term_means_ : ndarray of shape (n_terms,)
        The row on which `predict` and `baseline_hazard` are centred.
    n_samples_, n_events_ : int
        The rows that had weight, and their events.
    degrees_of_freedom_ : float
        The number of coefficients estimated, or its effective value under a ridge penalty.
    feature_importances_ : ndarray of shape (n_features,)
        The size of each column's effect for one standard deviation.
    robust_ : bool
        Whether the variance is the sandwich.
    n_iter_ : int
        The Newton steps taken.
    event_times_ : ndarray of shape (n_times,)
        The distinct event times.

    References
    ----------
    Cox (1972). Regression models and life-tables. Journal of the Royal Statistical Society B 34.

    Examples
    --------
    >>> from sksurv_lite.datasets import load_rossi
    >>> X, y = load_rossi()
    >>> print(CoxPH().fit(X, y).summary().loc["fin", "hazard_ratio"].round(3))
    0.684
    """

    _robust_score: float | None = None

    def __init__(
        self,
        *,
        ties: str = "efron",
        alpha: float = 0.0,
        l1_ratio: float = 0.0,
        standardize: bool = True,
        strata: Any = None,
        robust: bool | None = None,
        formula: str | None = None,
        offset: Any = None,
        tol: float = 1e-7,
        max_iter: int = 100,
    ) -> None:
        self.ties = ties
        self.alpha = alpha
        self.l1_ratio = l1_ratio
        self.standardize = standardize
        self.strata = strata
        self.robust = robust
        self.formula = formula
        self.offset = offset
        self.tol = tol
        self.max_iter = max_iter

    @atomic
    def fit(self, X: Any, y: Any, sample_weight: Any = None, *, cluster: Any = None) -> Self:
        """Estimate the coefficients and the baseline hazard.

        Parameters
        ----------
        X : array-like, sparse matrix or DataFrame of shape (n_samples, n_features)
            Numeric, boolean, text or category columns, with no missing values.
        y : structured array of shape (n_samples,)
            The target, from `make_target`.
        sample_weight : array-like of shape (n_samples,), optional
            The weight of each row.
        cluster : array-like of shape (n_samples,), optional
            Labels of correlated rows, for the robust variance. The default is the subject.

        Returns
        -------
        self
        """
        check_same_index(X=X, y=y, cluster=cluster)
        check_number("alpha", self.alpha)
        table, outcome, used = self._read_counted(X, y, sample_weight)
        clusters = read_clusters(self.robust, cluster, outcome, used)
        sample = self._make_sample(table, outcome, used, self.alpha > 0, clusters is not None)
        problem = self._pose(sample)
        solution = self._solve(problem, len(sample.matrix), self.alpha)
        self._keep_fit(solution, sample, clusters)
        self._null_tests = self._robust_score = None
        if self.alpha == 0:
            gain = solution.iterate.point.value - solution.first_value
            self._null_tests = problem.loss.mean_weight * np.array([2 * gain, solution.first_gain])
            if clusters is not None:
                self._robust_score = _robust_score_test(problem, clusters, solution.free)
        return self

    def global_tests(self) -> pd.DataFrame:
        """Test that every coefficient is 0.

        Returns
        -------
        DataFrame
            `chi2`, `df` and `p` for the rows `likelihood_ratio`, `wald` and `score`. Only the Wald
            test uses a robust variance; the others take rows as independent and weights as counts.
            `report()` adds the robust score test.
        """
        self._check_fitted()
        if self._null_tests is None or self._solver_covariance is None:
            raise ValueError("These tests hold only without a penalty. Refit with alpha=0.")
        tests = self._global_tests()
        tests.pop("robust_score", None)
        return table_of_tests(tests.items(), "test")

    def _global_tests(self) -> dict[str, ChiSquared]:
        wald = super()._global_tests()["wald"]
        assert self._null_tests is not None
        ratio, score = (ChiSquared(chi2, wald.df) for chi2 in self._null_tests)
        tests = {"likelihood_ratio": ratio, "wald": wald, "score": score}
        if self._robust_score is not None:
            tests["robust_score"] = ChiSquared(self._robust_score, wald.df)
        return tests


def _robust_score_test(problem: Problem, clusters: Ints, free: Bools) -> float:
    start = problem.at_start()
    scores = cluster_scores(start, clusters)
    total, variance = start.gradient[free], (scores.T @ scores)[free][:, free]
    return float(total @ np.linalg.lstsq(variance, total, rcond=None)[0])
