"""A single survival tree."""

from typing import Any, Self

import numpy as np

from sksurv_lite._core.state import atomic
from sksurv_lite._core.typing import Ints
from sksurv_lite.forest._base import TreeModel
from sksurv_lite.forest._growing.nodes import grow_trees
from sksurv_lite.forest._growing.parameters import make_rules
from sksurv_lite.forest._growing.training import TrainingSet, lay_out


class SurvivalTree(TreeModel):
    """A survival tree: one tree of `RandomSurvivalForest`, grown on all the rows.

    Parameters
    ----------
    aggregation, criterion, max_depth, min_samples_leaf, min_events_leaf, max_bins, missing
        As in `RandomSurvivalForest`, but `min_samples_leaf="auto"` is always the cube root.
    max_features : int, float, {"sqrt", "log2"} or None, default=None
        How many features each node tries. The default is all.
    random_state : int or RandomState, optional
        The seed. It matters only with `max_features`, random cuts or imputation.

    Attributes
    ----------
    event_times_ : ndarray
        The distinct times of the training events.
    causes_ : ndarray
        The sorted causes, if y has them.

    References
    ----------
    LeBlanc and Crowley (1993). Survival trees by goodness of split. Journal of the American
    Statistical Association 88(422).

    Examples
    --------
    >>> from sksurv_lite.datasets import load_gbsg2
    >>> X, y = load_gbsg2()
    >>> SurvivalTree(max_depth=2).fit(X, y).get_n_leaves()
    4
    """

    def __init__(
        self,
        *,
        aggregation: str = "pooled",
        criterion: str = "logrank",
        max_depth: int | None = None,
        min_samples_leaf: int | float | str = "auto",
        min_events_leaf: int | str = "auto",
        max_features: int | float | str | None = None,
        max_bins: int | None = 255,
        missing: str = "split",
        random_state: Any = None,
    ) -> None:
        self.aggregation = aggregation
        self.criterion = criterion
        self.max_depth = max_depth
        self.min_samples_leaf = min_samples_leaf
        self.min_events_leaf = min_events_leaf
        self.max_features = max_features
        self.max_bins = max_bins
        self.missing = missing
        self.random_state = random_state

    @atomic
    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        """Grow the tree on all the rows.

        Parameters
        ----------
        X : array-like, sparse matrix or DataFrame of shape (n_samples, n_features)
            Numbers, text and categories, with or without missing values.
        y : structured array of shape (n_samples,)
            The target, from `make_target`.
        sample_weight : array-like of shape (n_samples,), optional
            The weight of each row in the splits and the curves. Leaf limits count rows.

        Returns
        -------
        self
        """
        matrix, outcome = self._read_training(X, y, sample_weight)
        rules = make_rules(self, outcome, bootstrap=False)
        layout = lay_out(matrix, outcome, self._schema.n_levels, self.max_bins, False)
        periods = layout.periods_for(rules.least.rows) if self.aggregation == "pooled" else None
        training = TrainingSet(layout.rows, layout.population, periods)
        trees = grow_trees(training, rules, np.array([self._draw_seed()]), 0)
        self._keep_grown(trees, periods, layout, matrix)
        return self

    def apply(self, X: Any) -> Ints:
        """Return the leaf of each row, numbered from left to right, of shape (n_samples,)."""
        return self._find_leaves(X)[:, 0]

    def get_n_leaves(self) -> int:
        """Return the number of leaves."""
        self._check_fitted()
        return len(self._trees.leaf_rows)

    def get_depth(self) -> int:
        """Return the largest number of splits between the root and a leaf."""
        self._check_fitted()
        return self._trees.tree(0).depth

    def export_text(self, max_depth: int | None = None) -> str:
        """Return the splits and the leaves as text, down to `max_depth`."""
        return self._describe(0, max_depth)
