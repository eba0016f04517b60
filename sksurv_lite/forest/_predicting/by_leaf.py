"""A lone tree's curves, worked out once for each leaf where all its rows ask the same."""

from collections.abc import Callable

import numpy as np

from sksurv_lite._core.typing import Floats, Ints
from sksurv_lite._curves.step import StepCurves


class CurvesByLeaf(StepCurves):
    """The curves `of_rows`, of which row i has the same as row `place[i]` of `of_leaves`."""

    def __init__(self, of_rows: StepCurves, of_leaves: StepCurves, place: Ints) -> None:
        super().__init__(of_rows.begin, of_rows.end)
        self._of_rows, self._of_leaves, self._place = of_rows, of_leaves, place

    @classmethod
    def from_leaves(cls, curves: StepCurves, leaves: Ints) -> CurvesByLeaf:
        """Let one row stand for each of the `leaves` that the rows are in."""
        row_of_leaf = np.full(leaves.max() + 1, -1)
        row_of_leaf[leaves] = np.arange(len(leaves))
        rows = np.sort(row_of_leaf[row_of_leaf >= 0])
        return cls(curves, curves.take(rows), rows.searchsorted(row_of_leaf)[leaves])

    def take(self, rows: Ints) -> CurvesByLeaf:
        """Return the curves of some rows."""
        return CurvesByLeaf(self._of_rows.take(rows), self._of_leaves, self._place[rows])

    def hazard_between(self, start: Floats, stop: Floats) -> Floats:
        """Return H(stop) - H(start)."""
        return self._ask(lambda curves, *at: curves.hazard_between(*at), start, stop)

    def survival_between(self, start: Floats, stop: Floats) -> Floats:
        """Return S(stop) / S(start)."""
        return self._ask(lambda curves, *at: curves.survival_between(*at), start, stop)

    def incidence_between(self, cause: int, start: Floats, stop: Floats) -> Floats:
        """Return (F(stop) - F(start)) / S(start)."""
        return self._ask(lambda curves, *at: curves.incidence_between(cause, *at), start, stop)

    def area_between(self, start: Floats, stop: Floats, discount: float) -> Floats:
        """Return the discounted area under S / S(start)."""
        return self._ask(lambda curves, a, b: curves.area_between(a, b, discount), start, stop)

    def first_time_below(self, start: Floats, levels: Floats) -> Floats:
        """Return when S / S(start) first falls below each level."""
        return self._ask(lambda curves, *at: curves.first_time_below(*at), start, levels)

    def _ask(self, read: Callable[..., Floats], start: Floats, other: Floats) -> Floats:
        n_leaves = self._of_leaves.n_rows
        if n_leaves >= self.n_rows or (start != start[0]).any() or (other != other[0]).any():
            return read(self._of_rows, start, other)
        return read(self._of_leaves, start[:n_leaves], other[:n_leaves]).take(self._place, axis=0)
