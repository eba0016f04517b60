"""What a lone tree and a forest share: reading rows, and predicting from leaves."""

from typing import Any

import numpy as np
from sklearn.utils import Tags, check_random_state

from sksurv_lite._core.checks import check_number, check_size
from sksurv_lite._core.typing import Floats, Ints
from sksurv_lite._curves.step import StepCurves
from sksurv_lite._data.features import Schema, learn_features
from sksurv_lite._data.outcome import Outcome, require_events
from sksurv_lite.base import SurvivalEstimator
from sksurv_lite.forest._growing.risks import count_levelling_trees, level_periods, rate_leaves
from sksurv_lite.forest._growing.training import Layout, Timeline
from sksurv_lite.forest._inspecting.text import describe_tree
from sksurv_lite.forest._periods import Periods
from sksurv_lite.forest._predicting.by_leaf import CurvesByLeaf
from sksurv_lite.forest._predicting.long_leaves import LongLeafCurves, has_long_leaves
from sksurv_lite.forest._predicting.mean import MeanCurves
from sksurv_lite.forest._predicting.pooled import PooledCurves
from sksurv_lite.forest._predicting.routing import Router
from sksurv_lite.forest._sampling import Samples
from sksurv_lite.forest._storage import Tree, Trees, join_trees, upgrade_trees
from sksurv_lite.forest._stretch import Stretch


class TreeModel(SurvivalEstimator):
    """One or more survival trees."""

    random_state: Any
    _schema: Schema
    _timeline: Timeline
    _trees: Trees
    _periods: Periods | None  # if the leaves are pooled
    _stretch: Stretch | None = None

    def predict(self, X: Any, *, cause: Any = None, **options: Any) -> Floats:
        """Predict risk: the mean over the trees of the risk of the row's leaf.

        A pooled leaf's risk is its observed over its expected events, times the whole sample's
        cumulative hazard summed over the distinct event times. With `aggregation="mean"` it is
        that sum of the leaf's own cumulative hazard.

        Parameters
        ----------
        X : array-like or DataFrame of shape (n_samples, n_features)
            The rows to predict for.
        cause : label, optional
            One of `causes_`. A leaf's risk is then its incidence, averaged over the event times.
        **options
            `oob=True` makes a forest use only the trees that left each training row out.

        Returns
        -------
        ndarray of shape (n_samples,)
            Higher means an earlier event.
        """
        return self._route(X, **options).average(self._leaf_values(cause))[0]

    def predict_mortality(self, X: Any, **options: Any) -> Floats:
        """Predict mortality: the cumulative hazard summed over all the training times.

        That is the number of events to expect in the training data, were every row like this one.
        `X`, `oob` and the shape are those of `predict`.
        """
        curves = self._curves_of(self._route(X, **options))
        return curves.sum_hazard(np.array(self._timeline.n_reaching))

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = True
        return tags

    def _read_training(self, X: Any, y: Any, sample_weight: Any) -> tuple[Floats, Outcome]:
        table, outcome = self._read_rows(X, y, sample_weight)
        require_events(outcome)
        used = outcome.weight > 0
        self._schema, matrix = learn_features(table, used)
        self._schema.check_finite(matrix, allow_missing=True, used=used)
        self.__dict__.pop("causes_", None)
        if outcome.causes is not None:
            self.causes_ = outcome.causes
        return matrix, outcome

    def _read_matrix(self, X: Any) -> Floats:
        table = self._read_table(X)  # first, as it refuses an unfitted model
        return self._schema.encode_checked(table, allow_missing=True)

    def _draw_seed(self) -> int:
        return int(check_random_state(self.random_state).randint(2**63 - 1, dtype=np.int64))

    def _keep(self, trees: Trees, timeline: Timeline, periods: Periods | None) -> None:
        self._trees, self._timeline, self._periods = trees, timeline, periods
        self.event_times_ = timeline.event_times

    def _keep_grown(
        self,
        trees: list[Tree],
        periods: Periods | None,
        layout: Layout,
        matrix: Floats,
        samples: Samples | None = None,
    ) -> None:
        """Join the trees and, if they are pooled, give their leaves risks."""
        joined = join_trees(trees)
        if periods is not None:
            first = join_trees(trees[: count_levelling_trees(len(matrix))])
            leaves = Router(first, matrix, 1, samples).all_leaves()
            periods = level_periods(periods, layout, first, leaves, samples is not None)
            joined = rate_leaves(joined, periods)
        self._keep(joined, layout.timeline, periods)

    def _upgrade_format_1(self) -> None:
        self.aggregation = "mean"
        if self.__sklearn_is_fitted__():
            self._keep(upgrade_trees(self._trees), self._timeline, None)

    def _leaf_values(self, cause: Any = None) -> Floats:
        """Return what `predict` averages, for each leaf of the whole forest."""
        if cause is None:
            return self._trees.leaf_risks
        if (position := self._find_cause(cause)) is None:
            return np.zeros(len(self._trees.leaf_risks))
        if len(self.causes_) == 1:
            return self._trees.leaf_risks
        return np.ascontiguousarray(self._trees.leaf_incidences[:, position])

    def _route(self, X: Any) -> Router:
        matrix = self._read_matrix(X)
        return Router(self._trees, matrix, 1)

    def _curves(self, X: Any, **options: Any) -> StepCurves:
        router = self._route(X, **options)
        curves = self._curves_of(router)
        if self._periods is None or self._trees.n_trees > 1 or options.get("oob"):
            return curves
        return CurvesByLeaf.from_leaves(curves, router.all_leaves()[0])

    def _curves_of(self, router: Router) -> MeanCurves | PooledCurves:
        if self._periods is not None:
            return PooledCurves(router, self._timeline, self._periods, self._stretch)
        return (LongLeafCurves if has_long_leaves(router) else MeanCurves)(router, self._timeline)

    def _find_leaves(self, X: Any) -> Ints:
        router = self._route(X)
        shape = router.n_rows, self._trees.n_trees
        check_size(*shape, "The result", "Apply the forest to the rows in batches.")
        found = np.empty(shape, np.intp)
        first = self._trees.first_leaves
        router.map(lambda rows, leaves: np.subtract(leaves.T, first, out=found[rows]))
        return found

    def _describe(self, tree: int, max_depth: int | None) -> str:
        self._check_fitted()
        check_number("tree", tree, 0, self._trees.n_trees - 1, integer=True)
        if max_depth is not None:
            check_number("max_depth", max_depth, 0, integer=True)
        return describe_tree(self._trees.tree(tree), self._schema, max_depth)
