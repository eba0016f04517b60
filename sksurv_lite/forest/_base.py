"""What a lone tree and a forest share: reading rows, and predicting from leaves."""

from typing import Any

import numpy as np
from sklearn.utils import Tags, check_random_state

from sksurv_lite._core.checks import check_number, check_size
from sksurv_lite._core.typing import Floats, Ints
from sksurv_lite._data.features import Schema, learn_features
from sksurv_lite._data.outcome import Outcome, require_events
from sksurv_lite.base import SurvivalEstimator
from sksurv_lite.forest._compile import entry_kernel
from sksurv_lite.forest._curves import ForestCurves
from sksurv_lite.forest._routing import Router
from sksurv_lite.forest._storage import Trees
from sksurv_lite.forest._text import describe_tree
from sksurv_lite.forest._training import Timeline


class TreeModel(SurvivalEstimator):
    """One or more survival trees."""

    random_state: Any
    _schema: Schema
    _timeline: Timeline
    _trees: Trees

    def predict(self, X: Any, **options: Any) -> Floats:
        """Predict risk: the cumulative hazard summed over the distinct event times.

        Parameters
        ----------
        X : array-like or DataFrame of shape (n_samples, n_features)
            The rows to predict for.
        **options
            `oob=True` makes a forest use only the trees that left each training row out.

        Returns
        -------
        ndarray of shape (n_samples,)
            Higher means an earlier event.
        """
        return self._route(X, **options).average(self._trees.leaf_risks)[0]

    def predict_mortality(self, X: Any, **options: Any) -> Floats:
        """Predict mortality: the cumulative hazard summed over all the training times.

        That is the number of events to expect in the training data, were every row like this one.
        The parameters and the shape are those of `predict`.
        """
        router = self._route(X, **options)
        mortality = np.empty(len(self._trees.leaf_risks))
        _weigh_jumps(self._trees.frozen(), np.array(self._timeline.n_reaching), mortality)
        return router.average(mortality)[0]

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = True
        return tags

    def _read_training(self, X: Any, y: Any, sample_weight: Any) -> tuple[Floats, Outcome]:
        table, outcome = self._read_rows(X, y, sample_weight)
        require_events(outcome)
        self._schema, matrix = learn_features(table, outcome.weight > 0)
        self._schema.check_finite(matrix, allow_missing=True)
        return matrix, outcome

    def _read_matrix(self, X: Any) -> Floats:
        table = self._read_table(X)
        matrix = self._schema.encode(table)
        self._schema.check_finite(matrix, allow_missing=True)
        return matrix

    def _draw_seed(self) -> int:
        return int(check_random_state(self.random_state).randint(2**63 - 1, dtype=np.int64))

    def _keep(self, trees: Trees, timeline: Timeline) -> None:
        self._trees, self._timeline, self.event_times_ = trees, timeline, timeline.event_times

    def _route(self, X: Any) -> Router:
        matrix = self._read_matrix(X)
        return Router(self._trees, matrix, 1)

    def _curves(self, X: Any, **options: Any) -> ForestCurves:
        return ForestCurves(self._route(X, **options), self._timeline)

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


@entry_kernel
def _weigh_jumps(trees: Trees, weights: Floats, totals: Floats) -> None:
    for leaf in range(len(totals)):
        totals[leaf] = 0.0
        for j in range(trees.jump_starts[leaf], trees.jump_starts[leaf + 1]):
            totals[leaf] += trees.jump_hazards[j] * weights[trees.jump_slots[j]]
