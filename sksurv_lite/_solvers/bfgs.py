"""Keep an information matrix roughly right, for far less than it costs to work it out again."""

import numpy as np

from sksurv_lite._core.typing import Floats
from sksurv_lite._solvers.problem import Iterate


def corrected(information: Floats, before: Iterate, after: Iterate) -> Floats | None:
    """Correct the information along the last step (BFGS), unless it has changed too much."""
    step, change = after.params - before.params, before.gradient - after.gradient
    predicted = information @ step
    expected, seen = step @ predicted, step @ change
    if not 0 < expected / 2 < seen < 2 * expected:
        return None
    return information + np.array([change, -predicted]).T @ [change / seen, predicted / expected]
