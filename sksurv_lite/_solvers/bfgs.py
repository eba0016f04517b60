"""Keep an information matrix roughly right, for far less than it costs to work it out again."""

import numpy as np

from sksurv_lite._core.jit import summing_kernel
from sksurv_lite._core.typing import Floats
from sksurv_lite._solvers.problem import Iterate


def corrected(information: Floats, before: Iterate, after: Iterate) -> Floats | None:
    """Correct the information along the last step (BFGS), unless it has changed too much."""
    result = np.empty(information.shape)
    step, change = after.params - before.params, before.gradient - after.gradient
    return result if _correct(information, step, change, result) else None


@summing_kernel
def _correct(information: Floats, step: Floats, change: Floats, result: Floats) -> bool:
    predicted, expected, seen = np.empty(len(step)), 0.0, 0.0
    for j in range(len(step)):
        total = 0.0
        for k in range(len(step)):
            total += information[j, k] * step[k]
        predicted[j], expected, seen = total, expected + step[j] * total, seen + step[j] * change[j]
    if not 0 < expected / 2 < seen < 2 * expected:
        return False
    for j in range(len(step)):
        gained, lost = change[j] / seen, predicted[j] / expected
        for k in range(len(step)):
            result[j, k] = information[j, k] + gained * change[k] - lost * predicted[k]
    return True
