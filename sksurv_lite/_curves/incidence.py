"""Step curves of competing causes, put together from one curve for each cause.

Survival is the product of the causes' curves. What it loses in a step is shared among the causes
in proportion to their hazards in that step, so survival and the incidences sum to 1.
"""

from collections.abc import Sequence
from typing import Self

import numpy as np

from sksurv_lite._core.ties import just_after
from sksurv_lite._core.typing import Floats, Ints
from sksurv_lite._curves.grid import GridCurves
from sksurv_lite._curves.protocol import row_blocks
from sksurv_lite._curves.step import StepCurves
from sksurv_lite._curves.stretches import while_followed

# Survival is exactly 0 after this much hazard. Unlike inf, it can be subtracted from itself.
_ALL_HAZARD = 1e3


def share_losses(hazards: Floats) -> Floats:
    """Return what survival loses to each cause in each step, given their cumulative hazards.

    Both have the shape (n_causes, n_rows, n_times).
    """
    hazards = np.minimum(hazards, _ALL_HAZARD)
    jumps = np.maximum(np.diff(hazards, prepend=0), 0)
    total = jumps.sum(axis=0)
    lost = np.exp(total - hazards.sum(axis=0)) * -np.expm1(-total)
    return jumps * np.divide(lost, total, out=lost, where=total > 0)


class CompetingSteps(GridCurves):
    """The curves of causes whose `parts` step only at `times`.

    Incidence is summed from one of the `nodes`, which are some or all of `times`, to the next.
    """

    def __init__(self, parts: Sequence[StepCurves], times: Floats, nodes: Floats) -> None:
        super().__init__(times, parts[0].begin, np.min([part.end for part in parts], axis=0))
        self.horizon = np.min([part.horizon for part in parts], axis=0)
        self.parts, self.nodes = parts, nodes

    def take(self, rows: Ints) -> Self:
        """Return the curves of some rows."""
        return type(self)([part.take(rows) for part in self.parts], self.times, self.nodes)

    def extrapolating(self) -> Self:
        """Return the curves to read when the answer leans on their end."""
        return type(self)([part.extrapolating() for part in self.parts], self.times, self.nodes)

    def hazard_between(self, start: Floats, stop: Floats) -> Floats:
        """Return the hazard of all causes together."""
        stop = while_followed(self.parts, start, stop)
        return np.sum([part.hazard_between(start, stop) for part in self.parts], axis=0)

    def survival_between(self, start: Floats, stop: Floats) -> Floats:
        """Return S(stop) / S(start)."""
        stop = while_followed(self.parts, start, stop)
        return np.prod([part.survival_between(start, stop) for part in self.parts], axis=0)

    def incidence_between(self, cause: int, start: Floats, stop: Floats) -> Floats:
        """Return (F(stop) - F(start)) / S(start)."""
        incidence = np.empty((self.n_rows, stop.shape[1]))
        nodes = just_after(self.nodes[(self.nodes > start.min()) & (self.nodes <= stop.max())])
        for rows in row_blocks(self.n_rows, 8 * len(self.parts) * (len(nodes) + stop.shape[1])):
            own = stop if len(stop) == 1 else stop[rows]
            grid = np.hstack([own, np.broadcast_to(nodes, (len(own), len(nodes)))])
            order = np.argsort(grid, axis=1, kind="stable")
            grid = np.take_along_axis(grid, order, axis=1)
            if not np.isneginf(start).all():
                grid = np.maximum(grid, start[rows, None])
            some = self.take(rows)
            grid = while_followed(some.parts, start[rows], grid)
            hazards = [part.log_drop_between(start[rows], grid) for part in some.parts]
            running = share_losses(np.array(hazards))[cause].cumsum(axis=1)
            places = np.nonzero(order < stop.shape[1])[1].reshape(own.shape)
            incidence[rows] = np.take_along_axis(running, places, axis=1)
        return incidence

    def first_time_below(self, start: Floats, levels: Floats) -> Floats:
        """Return when S / S(start) first falls below each level, by bisection."""
        answers = np.append(self.times, np.inf)
        n_above = np.zeros(levels.shape, np.intp)
        for bit in reversed(range(len(self.times).bit_length())):
            trial = np.minimum(n_above + (1 << bit), len(self.times))
            stop = np.maximum(just_after(self.times[trial - 1]), start[:, None])
            n_above = np.where(self.survival_between(start, stop) < levels, n_above, trial)
        return answers[n_above]
