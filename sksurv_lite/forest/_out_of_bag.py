"""Score each training row by the trees that left it out."""

import numpy as np

from sksurv_lite._core.target import Outcome, make_target
from sksurv_lite._core.typing import Array, Floats, Ints
from sksurv_lite.forest._routing import Router
from sksurv_lite.metrics import concordance_index

_STEPS = (1, 2, 3, 5, 7)


class Judge:
    """Harrell's C on the training rows. Rows without a prediction are not scored."""

    def __init__(self, outcome: Outcome, weight: Floats) -> None:
        self._target: Array = make_target(
            time=outcome.time, event=outcome.event, entry=outcome.entry
        )
        self._weight = weight

    def concordance(self, risk: Floats) -> float:
        """Return the index, or NaN if no two of the rows can be compared."""
        known = ~np.isnan(risk)
        rows = slice(None) if known.all() else known
        try:
            return concordance_index(
                self._target[rows], risk[rows], sample_weight=self._weight[rows]
            )
        except ValueError:
            return np.nan


def score_stages(router: Router, judge: Judge) -> tuple[Ints, Floats, Floats]:
    """Return growing numbers of trees, the concordance of each, and the risks from them all."""
    n_trees = router.trees.n_trees
    steps = (step * 10**power for power in range(len(str(n_trees))) for step in _STEPS)
    stages = np.array([*(step for step in steps if step < n_trees), n_trees])
    risks = router.average(router.trees.leaf_risks, stages)
    return stages, np.array([judge.concordance(risk) for risk in risks]), risks[-1].copy()
