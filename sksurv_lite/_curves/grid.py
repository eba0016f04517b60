"""Step curves on one grid of times, whose quantiles and means come from reading every step."""

import copy
from collections.abc import Callable, Iterator
from typing import Self

import numpy as np

from sksurv_lite._core.typing import Floats, Ints
from sksurv_lite._curves.protocol import discounted, row_blocks
from sksurv_lite._curves.step import StepCurves


class GridCurves(StepCurves):
    """Curves that step only at the ascending `times`. Subclasses add `take` and the tables."""

    def __init__(self, times: Floats, begin: float, end: Floats) -> None:
        super().__init__(begin, end)
        self.times = times

    def area_between(self, start: Floats, stop: Floats, discount: float) -> Floats:
        """Return the discounted area under S / S(start)."""
        area, edges = np.empty(self.n_rows), np.concatenate([[0], self.times, [np.inf]])
        for rows, survival in self._every_step(start):
            origin = np.maximum(start[rows, None], 0)
            reached = np.maximum(np.minimum(edges, stop[rows, None]) - origin, 0)
            widths = np.diff(discounted(reached, discount), axis=1)
            area[rows] = widths[:, 0] + np.einsum("ij,ij->i", widths[:, 1:], survival)
        return area

    def first_time_below(self, start: Floats, levels: Floats) -> Floats:
        """Return when S / S(start) first falls below each level."""
        found, answers = np.empty(levels.shape), np.append(self.times, np.inf)
        for rows, survival in self._every_step(start):
            for k in range(levels.shape[1]):
                found[rows, k] = answers[(~(survival < levels[rows, k, None])).sum(axis=1)]
        return found

    def _every_step(self, start: Floats) -> Iterator[tuple[Ints, Floats]]:
        for rows in row_blocks(self.n_rows, len(self.times)):
            own = start[rows]
            stop = (
                self.times[None] if np.isneginf(own).all() else np.maximum(self.times, own[:, None])
            )
            yield rows, self.take(rows).survival_between(own, stop)


class HazardCurves(GridCurves):
    """The curves S = exp(-H), where `hazard(X, times)` gives H for rows of `matrix`."""

    def __init__(
        self,
        hazard: Callable[[Floats, Floats], Floats],
        matrix: Floats,
        times: Floats,
        begin: float,
        end: float,
    ) -> None:
        super().__init__(times, begin, np.full(len(matrix), end))
        self.hazard, self.matrix = hazard, matrix

    def take(self, rows: Ints) -> Self:
        """Return the curves of some rows."""
        part = copy.copy(self)
        part.matrix, part.n_rows = self.matrix[rows], len(rows)
        part.end = part.horizon = self.end[rows]
        return part

    def hazard_between(self, start: Floats, stop: Floats) -> Floats:
        """Return H(stop) - H(start)."""
        with np.errstate(invalid="ignore"):  # inf - inf where S(start) is 0
            return self._hazard_at(stop) - self._hazard_at(start[:, None])

    def _hazard_at(self, times: Floats) -> Floats:
        """Ask the model for just the steps that hold `times`, a block of rows at a time."""
        steps = self.times.searchsorted(times, side="right")
        needed = np.unique(steps[steps > 0])
        result = np.zeros((self.n_rows, times.shape[1]))
        columns = np.broadcast_to(needed.searchsorted(steps), result.shape)
        for rows in row_blocks(self.n_rows, len(needed)) if len(needed) else ():
            table = np.asarray(self.hazard(self.matrix[rows], self.times[needed - 1]), float)
            result[rows] = np.take_along_axis(table, columns[rows], axis=1)
        return np.where(steps > 0, result, 0)
