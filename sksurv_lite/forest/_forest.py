"""The random survival forest."""

import copy
from typing import Any, Self

import numpy as np
import pandas as pd

from sksurv_lite._core.checks import check_number, check_option, warn
from sksurv_lite._core.state import atomic
from sksurv_lite._core.typing import Floats, Ints
from sksurv_lite._data.outcome import Outcome
from sksurv_lite._data.table import Table
from sksurv_lite.forest._base import TreeModel
from sksurv_lite.forest._calibration import calibrate
from sksurv_lite.forest._digests import digest_outcome, digest_rows
from sksurv_lite.forest._growing.ensemble import grow_forest
from sksurv_lite.forest._growing.leaf_size import choose_leaf_rows
from sksurv_lite.forest._growing.parameters import count_draws, make_rules
from sksurv_lite.forest._growing.training import Layout, TrainingSet, lay_out
from sksurv_lite.forest._inspecting.completion import complete_table
from sksurv_lite.forest._inspecting.importance import METHODS, measure_importance, read_groups
from sksurv_lite.forest._inspecting.imputation import fill_gaps, with_fills
from sksurv_lite.forest._inspecting.out_of_bag import Judge, score_stages
from sksurv_lite.forest._predicting.routing import Router
from sksurv_lite.forest._sampling import Samples, subkey
from sksurv_lite.forest._tree import SurvivalTree

_OPTIONAL_RESULTS = (
    "oob_score_",
    "oob_prediction_",
    "oob_cause_scores_",
    "oob_n_trees_",
    "oob_errors_",
    "feature_importances_",
)


class RandomSurvivalForest(TreeModel):
    """The random survival forest of Ishwaran, Kogalur, Blackstone and Lauer (2008).

    Parameters
    ----------
    n_estimators : int, default=300
        The number of trees.
    aggregation : {"pooled", "mean"}, default="pooled"
        "pooled" adds up the observed and expected events of a row's leaves, which stays right
        where they have nobody at risk. "mean" averages their curves, as the paper does.
    calibrate : bool, default=True
        Whether to spread pooled curves apart by as much as the out-of-bag rows show that averaging
        drew them together. It needs `bootstrap`, and does not change `predict`.
    criterion : {"auto", "logrank", "logrank_score", "logrank_random", "conserve"}, default="auto"
        The split rule. "auto" is "logrank", but some trees try one random cut of each feature,
        which follows smooth effects better: three in four up to 1,000 events, and fewer beyond.
        With `aggregation="mean"` or `bootstrap=False` none do.
    max_depth : int, optional
        The most splits between the root and a leaf.
    min_samples_leaf : int, float or "auto", default="auto"
        The fewest distinct rows in a leaf, or their share of all rows. "auto" chooses by the
        out-of-bag likelihood of a few trial trees, so that noisier data get larger leaves. With
        `aggregation="mean"` or `bootstrap=False` it is the cube root of the number of rows. Either
        way it is at most a tenth of them.
    min_events_leaf : int or "auto", default="auto"
        The fewest distinct event times in a leaf. "auto" is 1, but lets a split set apart a group
        that has no event where at least 10 were expected.
    max_features : int, float, {"auto", "sqrt", "log2"} or None, default="auto"
        How many features each node tries, rounded up. It tries more while none can split. "auto" is
        "sqrt", and half as many again in the trees to which `criterion="auto"` gives random cuts.
    max_bins : int or None, default=255
        The most quantile bins of a numeric feature. None finds the exact best cut.
    missing : {"split", "impute"}, default="split"
        Whether a split learns a side for missing values, or draws them from the node.
    bootstrap : bool, default=True
        Whether each tree gets a bootstrap sample, of subjects if y has them, or all the rows.
    max_samples : int or float, optional
        The size of that sample, or its share of the rows or subjects. The default is all.
    oob_score : bool, default=False
        Whether to score each row by the trees that left it out.
    importance : {"random", "permute"}, optional
        The method by which to fill `feature_importances_`. See `oob_importance`.
    warm_start : bool, default=False
        Whether `fit` adds trees to those already grown on the same data.
    n_jobs : int, optional
        The number of threads, or of workers under another joblib backend.
    random_state : int or RandomState, optional
        The seed. It gives the same forest for any `n_jobs`, backend or use of `warm_start`.
    verbose : int, default=0
        Whether to show a progress bar.

    Attributes
    ----------
    event_times_ : ndarray
        The distinct times of the training events.
    causes_ : ndarray
        The sorted causes, if y has them.
    min_samples_leaf_ : int
        The fewest distinct rows that a leaf was allowed.
    oob_score_ : float
        Harrell's C of `oob_prediction_`, the out-of-bag risk of each row. With `oob_score`.
    oob_cause_scores_ : ndarray of shape (n_causes,)
        The out-of-bag C of each of `causes_`. With `oob_score`.
    oob_errors_ : ndarray
        1 - C of the first `oob_n_trees_` trees (1, 2, 3, 5, 7, 10, 20, ...). With `oob_score`.
    feature_importances_ : ndarray of shape (n_features,)
        With `importance`.

    References
    ----------
    Ishwaran, Kogalur, Blackstone and Lauer (2008). Random survival forests. Annals of Applied
    Statistics 2(3).

    Ishwaran, Gerds, Kogalur, Moore, Gange and Lau (2014). Random survival forests for competing
    risks. Biostatistics 15(4).

    Examples
    --------
    >>> from sksurv_lite.datasets import load_gbsg2
    >>> forest = RandomSurvivalForest(oob_score=True, random_state=0).fit(*load_gbsg2())
    >>> round(forest.oob_score_, 1)
    0.7
    """

    _samples: Samples
    _seed: int
    _digests: list[str]

    def __init__(
        self,
        *,
        n_estimators: int = 300,
        aggregation: str = "pooled",
        calibrate: bool = True,
        criterion: str = "auto",
        max_depth: int | None = None,
        min_samples_leaf: int | float | str = "auto",
        min_events_leaf: int | str = "auto",
        max_features: int | float | str | None = "auto",
        max_bins: int | None = 255,
        missing: str = "split",
        bootstrap: bool = True,
        max_samples: int | float | None = None,
        oob_score: bool = False,
        importance: str | None = None,
        warm_start: bool = False,
        n_jobs: int | None = None,
        random_state: Any = None,
        verbose: int = 0,
    ) -> None:
        self.n_estimators = n_estimators
        self.aggregation = aggregation
        self.calibrate = calibrate
        self.criterion = criterion
        self.max_depth = max_depth
        self.min_samples_leaf = min_samples_leaf
        self.min_events_leaf = min_events_leaf
        self.max_features = max_features
        self.max_bins = max_bins
        self.missing = missing
        self.bootstrap = bootstrap
        self.max_samples = max_samples
        self.oob_score = oob_score
        self.importance = importance
        self.warm_start = warm_start
        self.n_jobs = n_jobs
        self.random_state = random_state
        self.verbose = verbose

    @atomic
    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        """Grow the forest.

        Parameters
        ----------
        X : array-like, sparse matrix or DataFrame of shape (n_samples, n_features)
            Numbers, text and categories, with or without missing values.
        y : structured array of shape (n_samples,)
            The target, from `make_target`.
        sample_weight : array-like of shape (n_samples,), optional
            Rows are drawn in proportion to it. Leaf limits count rows.

        Returns
        -------
        self
        """
        self._check_parameters()
        matrix, outcome = self._read_training(X, y, sample_weight)
        digests = [digest_rows(matrix), digest_outcome(outcome)]
        is_warm = bool(self.warm_start) and self.__sklearn_is_fitted__()
        if is_warm:
            self._check_warm_start(digests == self._digests)
        else:
            self._seed, self._digests = self._draw_seed(), digests
        self._calibrate(matrix, self._grow(matrix, outcome, is_warm))
        for name in _OPTIONAL_RESULTS:
            self.__dict__.pop(name, None)
        if self.oob_score:
            self._score_out_of_bag(matrix, outcome)
        if self.importance:
            members = [[j] for j in range(matrix.shape[1])]
            self.feature_importances_ = self._measure(matrix, outcome, members, self.importance)
        return self

    def oob_importance(
        self, X: Any, y: Any, method: str = "random", groups: Any = None, *, cause: Any = None
    ) -> pd.DataFrame:
        """Measure the rise in the out-of-bag error, 1 - C, when each feature is noised.

        Parameters
        ----------
        X, y
            The training data, in the same order. The weights are those of the fit.
        method : {"random", "permute"}, default="random"
            Toss a fair coin at each split on the feature, or shuffle its out-of-bag values.
        groups : dict or list of lists of columns, optional
            Features to noise together. Correlated features hide each other's importance.
        cause : label, optional
            One of `causes_`, whose error to measure. The default is the event of any cause.

        Returns
        -------
        DataFrame
            The column `importance`, indexed by feature or by group.
        """
        check_option("method", method, METHODS)
        table, matrix, outcome = self._read_training_again(X, y, "oob_importance")
        members = read_groups(groups, table)
        rise = self._measure(matrix, outcome, list(members.values()), method, cause)
        return pd.DataFrame({"importance": rise}, pd.Index(list(members), name="feature"))

    def impute(self, X: Any, y: Any, n_iter: int = 1) -> Any:
        """Complete the training table from the observed in-bag values in each row's leaves.

        Each tree draws one value for a missing cell. The result is their mean, or their mode for
        a categorical or two-valued column.

        Parameters
        ----------
        X, y
            The training data, in the same order.
        n_iter : int, default=1
            Each further round grows a forest on the completed table and draws again.

        Returns
        -------
        DataFrame or ndarray
            A copy of X. A column with no observed value stays missing.
        """
        check_number("n_iter", n_iter, 1, integer=True)
        table, matrix, outcome = self._read_training_again(X, y, "impute")
        forest, n_levels = copy.copy(self), self._schema.n_levels
        fills = fill_gaps(self._trees, self._samples, matrix, matrix, n_levels)
        for round_number in range(1, n_iter):
            filled, forest._seed = with_fills(matrix, fills), subkey(self._seed, -round_number)
            forest._grow(filled, outcome, False)
            fills = fill_gaps(forest._trees, forest._samples, matrix, filled, n_levels)
        return complete_table(table, self._schema, fills)

    def apply(self, X: Any) -> Ints:
        """Return the leaf of each row in each tree, of shape (n_samples, n_estimators)."""
        return self._find_leaves(X)

    def export_text(self, tree: int = 0, max_depth: int | None = None) -> str:
        """Return the splits and the leaves of one tree as text, down to `max_depth`."""
        return self._describe(tree, max_depth)

    @property
    def estimators_(self) -> list[SurvivalTree]:
        """A copy of each tree, which predicts on the forest's event times."""
        self._check_fitted()
        names = "n_features_in_", "feature_names_in_", "causes_", "_schema", "_labels"
        shared = {name: value for name, value in vars(self).items() if name in names}
        trees = []
        for index in range(self._trees.n_trees):
            tree = SurvivalTree()
            tree.set_params(**{name: getattr(self, name) for name in tree.get_params()})
            tree.__dict__.update(shared)
            tree._keep(self._trees.only(index), self._timeline, self._periods)
            trees.append(tree)
        return trees

    @property
    def estimators_samples_(self) -> list[Ints]:
        """The positions of the training rows that each tree drew, with repeats."""
        self._check_fitted()
        rows, has_weight = np.arange(len(self._samples.unit)), self._samples.weight > 0
        counts = map(self._samples.counts, range(self._trees.n_trees))
        return [np.repeat(rows, count * has_weight) for count in counts]

    def _check_parameters(self) -> None:
        check_number("n_estimators", self.n_estimators, 1, integer=True)
        check_option("importance", self.importance, (None, *METHODS))
        for name in ("calibrate", "bootstrap", "oob_score", "warm_start"):
            check_option(name, getattr(self, name), (True, False))
        if (self.oob_score or self.importance) and not self.bootstrap:
            raise ValueError("oob_score and importance need out-of-bag rows. Set bootstrap=True.")

    def _check_warm_start(self, is_same_data: bool) -> None:
        if not is_same_data or (self.aggregation == "mean") != (self._periods is None):
            raise ValueError(
                "warm_start adds trees for the same X, y, sample_weight, max_bins and aggregation "
                "as before, but one of them has changed. Set warm_start=False to start again."
            )
        if self.n_estimators < self._trees.n_trees:
            raise ValueError(
                f"n_estimators={self.n_estimators} is below the {self._trees.n_trees} trees "
                "already grown. Raise it, or set warm_start=False to start again."
            )

    def _grow(self, matrix: Floats, outcome: Outcome, is_warm: bool) -> Layout:
        rules = make_rules(self, outcome, self.bootstrap)
        earlier_unit = self._samples.unit if is_warm else None
        n_levels = self._schema.n_levels
        layout = lay_out(matrix, outcome, n_levels, self.max_bins, self.bootstrap, earlier_unit)
        n_draws = count_draws(self.max_samples, self.bootstrap, layout.population.n_units)
        samples = Samples(
            layout.population,
            layout.unit,
            outcome.weight / outcome.weight.max(),
            np.array([subkey(self._seed, index) for index in range(self.n_estimators)]),
            np.full(self.n_estimators, n_draws),
        )
        trees, is_pooled = [], self.aggregation == "pooled"
        is_tuned = is_pooled and self.bootstrap and self.min_samples_leaf == "auto"
        if is_warm:
            self._check_warm_start(samples.has_rows_of(self._samples))
            trees = [self._trees.tree(index) for index in range(self._trees.n_trees)]
            samples.n_draws[: len(trees)] = self._samples.n_draws
            rules = rules.with_leaf_rows(self.min_samples_leaf_) if is_tuned else rules
        else:
            if is_tuned:
                size = choose_leaf_rows(layout, matrix, rules, self._seed, n_draws, self.n_jobs)
                rules = rules.with_leaf_rows(size)
            self._periods = layout.periods_for(rules.least.rows) if is_pooled else None
        self.min_samples_leaf_: int = rules.least.rows
        training = TrainingSet(layout.rows, layout.population, self._periods)
        seeds = samples.seeds[len(trees) :]
        trees += grow_forest(training, rules, seeds, n_draws, self.n_jobs, self.verbose)
        self._samples = samples
        self._keep_grown(trees, self._periods, layout, matrix, samples if n_draws else None)
        return layout

    def _calibrate(self, matrix: Floats, layout: Layout) -> None:
        self._stretch = None
        if self.calibrate and self.bootstrap and self._periods is not None:
            out_of_bag = Router(self._trees, matrix, self.n_jobs, self._samples)
            self._stretch = calibrate(out_of_bag, layout, self._periods)

    def _score_out_of_bag(self, matrix: Floats, outcome: Outcome) -> None:
        router = Router(self._trees, matrix, self.n_jobs, self._samples)
        outcome = outcome.replace(weight=self._samples.weight)
        self.oob_n_trees_, scores, self.oob_prediction_ = score_stages(router, Judge(outcome))
        self.oob_errors_, self.oob_score_ = 1 - scores, float(scores[-1])
        if outcome.causes is not None:
            risks = (router.average(self._leaf_values(cause))[0] for cause in outcome.causes)
            judges = (Judge(outcome, cause) for cause in outcome.causes)
            self.oob_cause_scores_ = np.array(
                list(map(Judge.concordance, judges, risks, strict=True))
            )
        if n_unscored := np.isnan(self.oob_prediction_).sum():
            warn(
                f"{n_unscored} row(s) are in the bag of every tree, so their out-of-bag prediction "
                "is NaN and is not scored. Raise n_estimators."
            )

    def _measure(
        self,
        matrix: Floats,
        outcome: Outcome,
        members: list[list[int]],
        method: str,
        cause: Any = None,
    ) -> Floats:
        self._check_bags("Importance")
        trees = self._trees._replace(leaf_risks=self._leaf_values(cause))
        return measure_importance(
            trees, self._samples, matrix, outcome, cause, members, method, self.n_jobs
        )

    def _route(self, X: Any, oob: bool = False) -> Router:
        matrix = self._read_matrix(X)
        if oob:
            self._check_bags("oob=True")
            self._check_training_rows(matrix, "oob=True")
        return Router(self._trees, matrix, self.n_jobs, self._samples if oob else None)

    def _read_training_again(self, X: Any, y: Any, user: str) -> tuple[Table, Floats, Outcome]:
        table, outcome = self._read_rows(X, y, None, reset=False)
        matrix = self._schema.encode(table)
        self._check_training_rows(matrix, user)
        if digest_outcome(outcome) != self._digests[1]:
            raise ValueError(
                f"{user} needs the training target, but y differs from the one in fit."
            )
        return table, matrix, outcome.replace(weight=np.array(self._samples.weight))

    def _check_training_rows(self, matrix: Floats, user: str) -> None:
        if len(matrix) != len(self._samples.unit) or digest_rows(matrix) != self._digests[0]:
            raise ValueError(
                f"{user} is for the training rows only, but X differs from the one in fit. Pass "
                "the same rows in the same order."
            )

    def _check_bags(self, user: str) -> None:
        if not self._samples.n_draws.any():
            raise ValueError(f"{user} needs out-of-bag rows. Fit with bootstrap=True.")
