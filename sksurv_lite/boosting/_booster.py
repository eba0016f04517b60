"""Gradient boosting of the hazard."""

from typing import Any, Self

import numpy as np
from joblib import effective_n_jobs
from sklearn.utils import Tags

from sksurv_lite._core.state import atomic
from sksurv_lite._core.typing import Array, Floats, Ints
from sksurv_lite._data.features import learn_features
from sksurv_lite._losses.piecewise import DRIFT, LEVEL
from sksurv_lite.base import SurvivalEstimator
from sksurv_lite.boosting._curves import PeriodBaseline, PeriodCurves
from sksurv_lite.boosting._link import Link, fit_link
from sksurv_lite.boosting._settings import choose_folds, settle
from sksurv_lite.boosting._training import Stage, Training
from sksurv_lite.boosting._trees import load_lightgbm, predict_trees


class GradientBoostingSurvival(SurvivalEstimator):
    """Gradient-boosted trees for the hazard, with effects that may change with time.

    The log hazard is a baseline plus level(x) + b(t) drift(x), where b falls from 1 to -1 over
    eight periods with equal shares of the events. Both functions start as a smooth additive model,
    and LightGBM's trees then add what that missed. Last, two fitted numbers let the level flatten
    at one end, and fade with time. The defaults suit the size of the data.

    Parameters
    ----------
    proportional : bool, default=False
        Whether to leave out the drift, so that hazard ratios are constant, as in Cox's model.
    learning_rate : float or "auto", default="auto"
        The share of each tree's Newton step that is taken. "auto" rises from 0.05 to 0.3 with the
        number of events.
    max_iter : int, default=1000
        The most trees for the level, and again for the drift. 0 keeps the additive model alone.
    max_leaf_nodes : int or "auto", default="auto"
        The most leaves of a tree. "auto" rises from 8 to 63 with the number of events.
    min_samples_leaf : int, default=20
        The fewest rows in a leaf. Rows count in proportion to their expected events.
    l2_regularization : float, default=10.0
        The penalty on the values of leaves, as a number of events.
    max_features : float or "auto", default="auto"
        The share of the columns that a tree may use. "auto" is 0.6, or 1 above 30,000 rows.
    monotonic_cst : dict or array-like of shape (n_features,), optional
        For a numeric column, 1 if the hazard may only rise with it and -1 if it may only fall.
        That then holds at every time.
    early_stopping : bool or "auto", default="auto"
        Unless it is False, trees are added while held-out rows or subjects gain from them. Five
        models each hold out a fifth and are averaged; above 30,000 rows one holds out a tenth.
    n_iter_no_change : int or "auto", default="auto"
        How many rounds without a gain to wait. "auto" is 1.2 over the learning rate, and at
        least 15 up to 30,000 rows, where each tree is noisy.
    n_jobs : int, optional
        The number of threads.
    random_state : int or RandomState, optional
        The seed. It gives the same model for any `n_jobs`.
    verbose : int, default=0
        Whether to show a progress bar.

    Attributes
    ----------
    event_times_ : ndarray
        The distinct times of the training events.
    n_iter_ : int
        The rounds of boosting that were kept, for the level and the drift together.
    validation_score_ : ndarray of shape (n_rounds + 1,)
        The held-out log-likelihood for each event after each of them, less that of the additive
        model. It is empty without early stopping.

    References
    ----------
    Friedman, "Greedy function approximation: a gradient boosting machine", Annals of Statistics,
    2001. Ke et al., "LightGBM: a highly efficient gradient boosting decision tree", NIPS, 2017.

    Examples
    --------
    >>> from sksurv_lite.datasets import load_gbsg2
    >>> X, y = load_gbsg2()
    >>> model = GradientBoostingSurvival(random_state=0).fit(X[::2], y[::2])
    >>> round(model.score(X[1::2], y[1::2]), 1)
    0.7
    """

    _link = Link()

    def __init__(
        self,
        *,
        proportional: bool = False,
        learning_rate: float | str = "auto",
        max_iter: int = 1000,
        max_leaf_nodes: int | str = "auto",
        min_samples_leaf: int = 20,
        l2_regularization: float = 10.0,
        max_features: float | str = "auto",
        monotonic_cst: Any = None,
        early_stopping: bool | str = "auto",
        n_iter_no_change: int | str = "auto",
        n_jobs: int | None = None,
        random_state: Any = None,
        verbose: int = 0,
    ) -> None:
        self.proportional = proportional
        self.learning_rate = learning_rate
        self.max_iter = max_iter
        self.max_leaf_nodes = max_leaf_nodes
        self.min_samples_leaf = min_samples_leaf
        self.l2_regularization = l2_regularization
        self.max_features = max_features
        self.monotonic_cst = monotonic_cst
        self.early_stopping = early_stopping
        self.n_iter_no_change = n_iter_no_change
        self.n_jobs = n_jobs
        self.random_state = random_state
        self.verbose = verbose

    @atomic
    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        """Fit the additive model, and boost it.

        Parameters
        ----------
        X : array-like, sparse matrix or DataFrame of shape (n_samples, n_features)
            Numbers, text and categories, with or without missing values.
        y : structured array of shape (n_samples,)
            The target, from `make_target`.
        sample_weight : array-like of shape (n_samples,), optional
            The weight of each row. Their scale does not matter.

        Returns
        -------
        self
        """
        self._train(X, y, sample_weight)
        return self

    def predict(self, X: Any, *, cause: Any = None) -> Floats:
        """Predict risk: level(x) + b(t) drift(x), averaged over time. An average row has 0.

        A time counts by the number of pairs of rows that a concordance index compares then. With
        `proportional=True` this is the log hazard ratio. Otherwise the curves bend it slightly.

        Parameters
        ----------
        X : array-like or DataFrame of shape (n_samples, n_features)
            The rows to predict for.
        cause : None
            Only a model of competing causes takes one.

        Returns
        -------
        ndarray of shape (n_samples,)
            Higher means an earlier event.
        """
        self._refuse_cause(cause)
        level, drift = self._predictors(X)
        return level + self._mean_trend * drift

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = True
        return tags

    def _fit_held_out(self, X: Any, y: Any, sample_weight: Any) -> tuple[Ints, PeriodCurves]:
        """Fit, and return the rows that early stopping held out, with their curves at the time.

        The rows ascend, and are positions among those whose weight is not 0.
        """
        members = self._train(X, y, sample_weight).members
        rows = np.concatenate([member.held_out for member in members])
        predictors = np.hstack([member.held_out_predictors() for member in members])
        order = np.argsort(rows)
        return rows[order], self._curves_of((predictors - self._centres[:, None])[:, order])

    def _train(self, X: Any, y: Any, sample_weight: Any) -> Training:
        load_lightgbm()
        table, outcome, used = self._read_training_rows(X, y, sample_weight)
        self._schema, matrix = learn_features(table, used)
        self._schema.check_finite(matrix, allow_missing=True, used=used)
        plan = settle(self, table, self._schema, outcome)
        matrix = matrix if used is None else matrix[used]
        training = Training(
            matrix, self._schema.n_levels, outcome, choose_folds(outcome, plan), plan
        )
        stages = [training.boost(LEVEL, self.verbose)]
        if not (plan.proportional or plan.monotone.all()):
            stages.append(training.boost(DRIFT, self.verbose))
        self._keep(training, stages, outcome.begin, float(outcome.time.max()))
        return training

    def _keep(self, training: Training, stages: list[Stage], begin: float, end: float) -> None:
        periods = training.periods
        self._binning, self._tables = training.binning, training.tables
        self._trees, self._n_members = [stage.trees for stage in stages], len(training.members)
        predictors = training.predictors
        self._centres = np.average(predictors, axis=1, weights=periods.weight)
        level, drift = predictors - self._centres[:, None]
        self._link = Link() if self.proportional else fit_link(training.loss, level, drift)
        jumps = periods.baseline(*self._link.apply(level, drift))
        times, hazard = np.append(-np.inf, periods.times), np.append(0, np.cumsum(jumps))
        self._baseline = PeriodBaseline(times, hazard, periods.bounds, begin, end)
        self._mean_trend, self.event_times_ = periods.mean_trend(), periods.times
        self.n_iter_ = sum(stage.n_iter for stage in stages)
        gains = [np.diff(stage.scores[: stage.n_iter + 1]) for stage in stages]
        self.validation_score_ = np.cumsum(np.concatenate([stages[0].scores[:1], *gains]))

    def _curves(self, X: Any) -> PeriodCurves:  # type: ignore[override]
        return self._curves_of(self._predictors(X))

    def _curves_of(self, predictors: Floats) -> PeriodCurves:
        return PeriodCurves(self._baseline, *self._link.apply(*predictors))

    def _read_codes(self, X: Any) -> Array:
        table = self._read_table(X)  # first, as it refuses an unfitted model
        matrix = self._schema.encode_checked(table, allow_missing=True)
        return self._binning.encode(matrix)

    def _predictors(self, X: Any) -> Floats:
        """Return the level and the drift of each row."""
        codes = self._read_codes(X)
        predictors = np.array(self._binning.look_up(self._tables, codes))
        matrix, n_threads = self._binning.for_trees(codes), effective_n_jobs(self.n_jobs)
        for values, members in zip(predictors, self._trees, strict=False):
            for trees in members:
                values += predict_trees(trees, matrix, n_threads) / self._n_members
        return predictors - self._centres[:, None]

    def _risk_terms(self, X: Any) -> tuple[Floats, Floats, list[tuple[float, str]]]:
        """Return what `predict` sums: each column's effect, and weighted trees of a matrix."""
        codes, shares = self._read_codes(X), np.array([1, self._mean_trend])
        effects = (shares @ self._tables)[codes.T + self._binning.starts[:-1]]
        weighted = zip(shares / self._n_members, self._trees, strict=False)
        trees = [(share, text) for share, members in weighted for text in members]
        return effects, self._binning.for_trees(codes), trees
