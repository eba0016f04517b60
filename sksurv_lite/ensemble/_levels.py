"""When a curve first falls below a level, found by bisection."""

import numpy as np

from sksurv_lite._core.typing import Array, Floats
from sksurv_lite._curves.step import StepCurves


def search_levels(
    curves: StepCurves, start: Floats, levels: Floats, steps: Floats, is_smooth: bool
) -> Floats:
    """Find when S / S(start) first falls below each level: among `steps`, then between two."""

    def is_below(times: Floats) -> Array:
        stop = np.maximum(np.maximum.accumulate(times, axis=1), start[:, None])
        return curves.survival_between(start, stop) < levels

    grid = np.concatenate([[0], steps, [curves.end.max(), np.inf]])
    n_above = np.zeros(levels.shape, np.intp)
    for bit in reversed(range(len(grid).bit_length())):
        trial = np.minimum(n_above + (1 << bit), len(grid) - 1)
        n_above = np.where(is_below(grid[trial - 1]), n_above, trial)
    low, high = grid[np.maximum(n_above - 1, 0)], grid[n_above]
    for _ in range(50 if is_smooth else 0):
        middle = (low + high) / 2
        below = is_below(middle)
        low, high = np.where(below, low, middle), np.where(below, middle, high)
    return high
