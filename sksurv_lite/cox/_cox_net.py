"""The elastic-net path of the Cox model, and its cross-validation."""

from numbers import Integral
from typing import Any, Self

import numpy as np
import pandas as pd
from sklearn.exceptions import ConvergenceWarning
from sklearn.utils.parallel import Parallel, delayed
lazy from sklearn.model_selection import check_cv

from sksurv_lite._core.checks import check_number, warn
from sksurv_lite._core.state import atomic
from sksurv_lite._core.typing import Bools, Floats, Ints
from sksurv_lite._curves.protocol import row_blocks
from sksurv_lite._data.columns import as_numbers, check_same_index
from sksurv_lite._data.design import Terms
from sksurv_lite._losses.cox import PartialLikelihood
from sksurv_lite._regression import Sample, solution_without_variance, unit_penalty
from sksurv_lite._solvers.elastic_net import PathPoint, fit_path
from sksurv_lite._solvers.problem import Problem
from sksurv_lite.cox._model import CoxModel
lazy from sksurv_lite.model_selection import EventStratifiedKFold


class CoxNetCV(CoxModel):
    """Elastic-net Cox regression, with the penalty chosen by cross-validated partial likelihood.

    Parameters
    ----------
    l1_ratio : float, default=1.0
        0 is ridge and 1 is the lasso.
    alphas : int or array-like, default=100
        The penalties to try, or how many to space from the smallest that removes every term.
    alpha_min_ratio : float, optional
        The last of those as a share of the first: by default 1e-4, or 0.01 with more terms than
        rows.
    cv : int, splitter or iterable of splits, default=5
        An integer means a seeded `EventStratifiedKFold`.
    n_jobs : int, optional
        How many folds to fit at once.
    ties, standardize, strata, formula, offset, tol, max_iter
        As in `CoxPH`.

    Attributes
    ----------
    alpha_ : float
        The chosen penalty.
    alphas_ : ndarray of shape (n_alphas,)
        The penalties tried, descending.
    coef_path_ : ndarray of shape (n_terms, n_alphas)
        The coefficients at each of them, on all rows.
    cv_scores_ : ndarray of shape (n_alphas, n_folds)
        The log partial likelihood of all rows less that of the training rows, for each unit of
        event weight (Verweij and van Houwelingen, 1993). Higher is better.
    coef_, coef_names_, log_likelihood_, aic_, bic_, n_iter_, event_times_
        As in `CoxPH`, at `alpha_`.

    References
    ----------
    Simon, Friedman, Hastie and Tibshirani (2011). Regularization paths for Cox's proportional
    hazards model via coordinate descent. Journal of Statistical Software 39.

    Examples
    --------
    >>> from sksurv_lite.datasets import load_rossi
    >>> X, y = load_rossi()
    >>> model = CoxNetCV(alphas=10).fit(X, y)
    >>> print(model.alpha_ in model.alphas_, model.cv_scores_.shape[0])
    True 10
    """

    def __init__(
        self,
        *,
        l1_ratio: float = 1.0,
        alphas: Any = 100,
        alpha_min_ratio: float | None = None,
        cv: Any = 5,
        n_jobs: int | None = None,
        ties: str = "efron",
        standardize: bool = True,
        strata: Any = None,
        formula: str | None = None,
        offset: Any = None,
        tol: float = 1e-7,
        max_iter: int = 100,
    ) -> None:
        self.l1_ratio = l1_ratio
        self.alphas = alphas
        self.alpha_min_ratio = alpha_min_ratio
        self.cv = cv
        self.n_jobs = n_jobs
        self.ties = ties
        self.standardize = standardize
        self.strata = strata
        self.formula = formula
        self.offset = offset
        self.tol = tol
        self.max_iter = max_iter

    @atomic
    def fit(self, X: Any, y: Any, sample_weight: Any = None, *, groups: Any = None) -> Self:
        """Fit the path on each fold and on all rows, and keep the best penalty.

        Parameters
        ----------
        X, y, sample_weight
            As in `CoxPH.fit`.
        groups : array-like of shape (n_samples,), optional
            Labels for the splitter.

        Returns
        -------
        self
        """
        check_same_index(X=X, groups=groups)
        table, outcome, used = self._read_counted(X, y, sample_weight)
        sample = self._make_sample(table, outcome, used, penalised=True, robust=False)
        folds = self._training_folds(sample, used, X, y, groups)
        for number, rows in enumerate(folds):
            if not sample.outcome.event[rows].any():
                raise ValueError(
                    f"Fold {number} of cv holds out every event, so its training rows have no "
                    "events. Use EventStratifiedKFold, fewer folds, or more events."
                )
        whole = self._fit_whole_path(sample)
        scores = Parallel(n_jobs=self.n_jobs, prefer="threads")(
            delayed(self._score_fold)(sample, whole.likelihood, rows) for rows in folds
        )
        self.cv_scores_ = np.column_stack(scores)
        best = int(self.cv_scores_.sum(axis=1).argmax())
        self.alpha_ = float(self.alphas_[best])
        solution = solution_without_variance(whole.problem, *whole.points[best])
        self._keep_fit(solution, sample)
        return self

    def _fit_whole_path(self, sample: Sample) -> _Path:
        path = _Path(self, sample, self._terms)
        self.alphas_ = self._choose_alphas(path)
        self.coef_path_ = path.fit(self.alphas_)
        return path

    def _choose_alphas(self, path: _Path) -> Floats:
        if not isinstance(self.alphas, Integral):
            alphas = np.sort(as_numbers(self.alphas, "alphas"))[::-1]
            if not (len(alphas) and (alphas > 0).all() and np.isfinite(alphas).all()):
                raise ValueError(
                    f"alphas must be a count or positive numbers; got {self.alphas!r}."
                )
            return alphas.copy()
        check_number("alphas", self.alphas, 1, integer=True)
        ratio = self.alpha_min_ratio
        if ratio is None:
            ratio = 1e-4 if path.n_rows > path.design.shape[1] else 0.01
        check_number("alpha_min_ratio", ratio, 0, 1, strict=True)
        return path.largest_alpha() * np.geomspace(1, ratio, int(self.alphas))

    def _training_folds(
        self, sample: Sample, used: Bools | None, X: Any, y: Any, groups: Any
    ) -> list[Ints]:
        """Return each fold's training rows, as positions among the rows that count."""
        if isinstance(self.cv, Integral):  # split without the zero weights, as if they were absent
            check_number("cv", self.cv, 2, integer=True)
            if int(self.cv) > len(sample.matrix):
                raise ValueError(f"cv={self.cv} is more than the {len(sample.matrix)} sample(s).")
            splitter = EventStratifiedKFold(int(self.cv), shuffle=True, random_state=0)
            if groups is not None and used is not None:
                groups = np.asarray(groups)[used]
            splits = splitter.split(sample.matrix, sample.outcome.as_target(), groups)
            return [train for train, _ in splits]
        folds = [np.asarray(train) for train, _ in check_cv(self.cv).split(X, y, groups)]
        return folds if used is None else [(np.cumsum(used) - 1)[f[used[f]]] for f in folds]

    def _score_fold(self, sample: Sample, everyone: PartialLikelihood, rows: Ints) -> Floats:
        training = sample.take(rows)
        terms = self._learn_terms(training.matrix, training.outcome.weight, True)
        path = _Path(self, training, terms)
        coefs = path.fit(self.alphas_)
        active = np.flatnonzero(coefs.any(axis=1))
        design = terms.take(active).design(sample.matrix, everyone.rows)
        in_design = np.zeros(len(sample.matrix), np.intp)
        in_design[everyone.rows] = np.arange(len(everyone.rows))
        in_training = in_design[rows[path.likelihood.rows]]
        offsets = self._offsets_of(sample.matrix, everyone.rows)
        params = np.array([point.params for point in path.points]).take(active, axis=1)
        scores = np.empty(len(params))
        for run in row_blocks(len(params), 8 * len(design)):  # the copies on the way
            etas = params[run] @ design.T
            if offsets is not None:
                etas += offsets
            scores[run] = everyone.values(etas) - path.likelihood.values(etas.take(in_training, 1))
        return scores / (sample.outcome.weight @ sample.outcome.event)


class _Path:
    """The penalised fits to one sample."""

    def __init__(self, model: CoxNetCV, sample: Sample, terms: Terms) -> None:
        self.model, self.terms, self.n_rows = model, terms, len(sample.matrix)
        self.likelihood = PartialLikelihood(sample.outcome, sample.strata, model.ties)
        self.design = terms.design(sample.matrix, self.likelihood.rows)
        offsets = model._offsets_of(sample.matrix, self.likelihood.rows)
        self.problem = Problem(self.likelihood, self.design, offset=offsets)
        self.points: list[PathPoint] = []

    def largest_alpha(self) -> float:
        """Return the smallest alpha that removes every term; for ridge, one that nearly does."""
        l1_ratio = max(self.model.l1_ratio, 1e-3)
        lasso = unit_penalty(self.terms, self.n_rows, l1_ratio, self.model.standardize).lasso
        slope = np.abs(self.problem.at_start().gradient)
        return float(np.max(slope[lasso > 0] / lasso[lasso > 0], initial=0)) or 1.0

    def fit(self, alphas: Floats) -> Floats:
        """Return the coefficients in original units, of shape (n_terms, n_alphas)."""
        model = self.model
        penalty = unit_penalty(self.terms, self.n_rows, model.l1_ratio, model.standardize)
        path = fit_path(self.problem, penalty, alphas, model.tol, model.max_iter)
        self.points = list(path)
        if failed := [
            alpha for alpha, p in zip(alphas, self.points, strict=True) if not p.converged
        ]:
            warn(
                f"The path did not converge for {len(failed)} alpha(s), from {failed[0]:.3g} down. "
                "Raise max_iter, or the smallest alpha.",
                ConvergenceWarning,
            )
        return (np.array([point.params for point in self.points]) * self.terms.inverse_sd).T


def cox_path(X: Any, y: Any, sample_weight: Any = None, **parameters: Any) -> pd.DataFrame:
    """Compute the elastic-net path of the Cox model, without cross-validation.

    Parameters
    ----------
    X, y, sample_weight
        As in `CoxPH.fit`.
    **parameters
        Those of `CoxNetCV`, such as `l1_ratio` and `alphas`.

    Returns
    -------
    DataFrame of shape (n_alphas, n_terms)
        The coefficients in original units, indexed by descending alpha.

    References
    ----------
    Simon, Friedman, Hastie and Tibshirani (2011). Regularization paths for Cox's proportional
    hazards model via coordinate descent. Journal of Statistical Software 39.

    Examples
    --------
    >>> from sksurv_lite.datasets import load_rossi
    >>> path = cox_path(*load_rossi(), alphas=[0.2, 0.001])
    >>> (path != 0).any(axis=1).tolist()
    [False, True]
    """
    model = CoxNetCV(**parameters)
    rows = model._read_counted(X, y, sample_weight)
    model._fit_whole_path(model._make_sample(*rows, penalised=True, robust=False))
    alphas = pd.Index(model.alphas_, name="alpha")
    return pd.DataFrame(model.coef_path_.T, index=alphas, columns=model.coef_names_)
