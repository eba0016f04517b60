"""Anderson's extrapolation, which speeds up an iteration that converges slowly but steadily."""

import numpy as np

from sksurv_lite._core.linear_algebra import positive_factor, solve
from sksurv_lite._core.typing import Floats

_MEMORY = 8


class Extrapolation:
    """Remembers how the last few rounds' results, and the moves that led to them, changed."""

    def __init__(self, size: int) -> None:
        self.results, self.moves = np.zeros((2, _MEMORY, size))
        self.overlaps = np.zeros((_MEMORY, _MEMORY))
        self.last: tuple[Floats, Floats] | None = None
        self.count = 0

    def after(self, start: Floats, result: Floats) -> Floats:
        """Return the mix of recent results at which the next move should be shortest."""
        move = result - start
        last, self.last = self.last, (result, move)
        if last is None:
            return result
        line, self.count = self.count % _MEMORY, self.count + 1
        self.results[line], self.moves[line] = result - last[0], move - last[1]
        self.overlaps[line] = self.overlaps[:, line] = self.moves @ self.moves[line]
        ridge = np.diag(1e-10 * self.overlaps.diagonal() + 1e-300)  # moves may be parallel, or 0
        shares = solve(positive_factor(self.overlaps + ridge), self.moves @ move)
        return result - shares @ self.results
