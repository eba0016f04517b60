"""Score each training row by the trees that left it out."""

from typing import Any

import numpy as np

from sksurv_lite._core.typing import Floats, Ints
from sksurv_lite._data.outcome import Outcome
from sksurv_lite._risk.pairs import count_pairs, share_concordant
from sksurv_lite.forest._predicting.routing import Router

_STEPS = (1, 2, 3, 5, 7)


class Judge:
    """Harrell's C on the training rows. Rows without a prediction are not scored."""

    def __init__(self, outcome: Outcome, cause: Any = None) -> None:
        self._outcome, self._cause = outcome, cause

    def concordance(self, risk: Floats) -> float:
        """Return the index, or NaN if no two of the rows can be compared."""
        scored = ~np.isnan(risk) & (self._outcome.weight > 0)
        if not scored.any():
            return np.nan
        rows = slice(None) if scored.all() else scored
        truth = self._outcome.take(rows)
        is_cause = None if self._cause is None else truth.has_cause(self._cause)
        return share_concordant(*count_pairs(truth, risk[rows], is_cause))


def score_stages(router: Router, judge: Judge) -> tuple[Ints, Floats, Floats]:
    """Return growing numbers of trees, the concordance of each, and the risks from them all."""
    n_trees = router.trees.n_trees
    steps = (step * 10**power for power in range(len(str(n_trees))) for step in _STEPS)
    stages = np.array([*(step for step in steps if step < n_trees), n_trees])
    risks = router.average(router.trees.leaf_risks, stages)
    return stages, np.array([judge.concordance(risk) for risk in risks]), risks[-1].copy()
