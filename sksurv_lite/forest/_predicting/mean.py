"""The curves of the 2008 ensemble: the mean of the leaves' own, from their sparse jumps.

Survival is summed from the right, as the mass that falls after each time. The terms are all
positive, so a small S keeps its precision and S = 0 is exact.
"""

import copy
from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from sksurv_lite._core.jit import read_only
from sksurv_lite._core.typing import Floats, Ints
from sksurv_lite._curves.step import StepCurves
from sksurv_lite.forest._compile import entry_kernel, inner_kernel, int64
from sksurv_lite.forest._growing.binning import count_up_to
from sksurv_lite.forest._growing.training import Timeline
from sksurv_lite.forest._predicting.routing import IN_BAG, Router

# A quantile is found by narrowing the event times down to one of this many stretches at a time.
_STRETCH_BITS = 11

# What a table holds, if not the incidence of the cause at some position.
HAZARD, SURVIVAL = -1, -2


class Block(NamedTuple):
    """The curves of a block of rows. Only the slots from `first` up to `limit` count for a row."""

    leaves: Ints
    first: Ints
    limit: Ints
    jump_starts: Ints
    jump_slots: Ints
    jump_hazards: Floats
    jump_shares: Floats


class Grid(NamedTuple):
    """Ascending times, each as the number of event times up to it."""

    stops: Ints  # one row for all, or one for each
    columns: Ints  # the first column that counts each slot, if all rows have the same times


class MeanCurves(StepCurves):
    """The mean of the leaves' Nelson-Aalen curves, and the mean of their Kaplan-Meier curves."""

    def __init__(self, router: Router, timeline: Timeline) -> None:
        self._router, self._times = router, timeline.event_times
        super().__init__(timeline.begin, np.full(router.n_rows, timeline.end))
        self._limit = self._count_events(self.end)

    def extrapolating(self) -> MeanCurves:
        """End each row's follow-up where that of most of its leaves does."""
        curves = copy.copy(self)
        curves.end = np.concatenate(self._router.map(self._median_end, True))
        curves._limit = self._count_events(curves.end)
        return curves

    def take(self, rows: Ints) -> MeanCurves:
        """Return the curves of some rows."""
        if len(rows) == self.n_rows:  # keep the leaves that have been found
            return self
        part = copy.copy(self)
        part._router, part._limit = self._router.take(rows), self._limit[rows]
        part.n_rows, part.end, part.horizon = len(rows), self.end[rows], self.horizon[rows]
        return part

    def hazard_between(self, start: Floats, stop: Floats) -> Floats:
        """Return H(stop) - H(start)."""
        return self._on_grid(start, stop, HAZARD)

    def survival_between(self, start: Floats, stop: Floats) -> Floats:
        """Return S(stop) / S(start)."""
        return self._on_grid(start, stop, SURVIVAL)

    def incidence_between(self, cause: int, start: Floats, stop: Floats) -> Floats:
        """Return (F(stop) - F(start)) / S(start), F being the mean Aalen-Johansen curve."""
        if not self._router.trees.jump_shares.shape[1]:  # the only cause
            return 1 - self.survival_between(start, stop)
        return self._on_grid(start, stop, cause)

    def sum_hazard(self, weights: Floats) -> Floats:
        """Return the sum of each row's steps of hazard, each times the weight of its time."""
        trees = self._router.trees.frozen()
        totals = np.empty(len(trees.leaf_risks))
        _weigh_jumps(trees.jump_starts, trees.jump_slots, trees.jump_hazards, weights, totals)
        return self._router.average(totals)[0]

    def area_between(self, start: Floats, stop: Floats, discount: float) -> Floats:
        """Return the area under S / S(start)."""
        area, origin, stop = np.empty(self.n_rows), np.maximum(start, 0), np.array(stop, float)
        times = read_only(self._times)
        self._each_block(
            start,
            lambda rows, block: _integrate(
                block, times, origin[rows], stop[rows], discount, area[rows]
            ),
        )
        return area

    def first_time_below(self, start: Floats, levels: Floats) -> Floats:
        """Return when S / S(start) first falls below each level."""
        times = np.empty(levels.shape)
        answers = np.append(self._times, [np.inf, np.nan])

        def fill(rows: slice, block: Block) -> None:
            slots = np.empty(times[rows].shape, np.int64)
            mass = np.empty((2, 2**_STRETCH_BITS + 1))
            _find_quantiles(block, len(self._times), np.array(levels[rows]), mass, slots)
            times[rows] = answers[slots]

        self._each_block(start, fill)
        return times

    def _on_grid(self, start: Floats, stop: Floats, what: int) -> Floats:
        curves = np.empty((self.n_rows, stop.shape[1]))
        columns = np.empty(0, np.uint32)
        if is_shared := len(stop) == 1:
            stops = self._count_events(stop)
            repeats = np.diff(stops[0], prepend=0, append=len(self._times))
            columns = np.repeat(np.arange(len(repeats), dtype=np.uint32), repeats)

        def fill(rows: slice, block: Block) -> None:
            grid = Grid(stops if is_shared else self._count_events(stop[rows]), columns)
            _sum_on_grid(block, grid, what, np.empty(stop.shape[1] + 1), curves[rows])

        self._each_block(start, fill)
        return curves

    def _each_block(self, start: Floats, work: Callable[[slice, Block], None]) -> None:
        trees = self._router.trees.frozen()
        jumps = trees.jump_starts, trees.jump_slots, trees.jump_hazards, trees.jump_shares

        def run(rows: slice, leaves: Ints) -> None:
            limit = self._limit[rows]
            work(
                rows,
                Block(leaves, np.minimum(self._count_events(start[rows]), limit), limit, *jumps),
            )

        self._router.map(run, True)

    def _count_events(self, times: Floats) -> Ints:
        return self._times.searchsorted(times, side="right")

    def _median_end(self, rows: slice, leaves: Ints) -> Floats:
        """Return the time by which most of each row's leaves have run out of rows."""
        ends = np.where(leaves.T == IN_BAG, np.inf, self._router.trees.leaf_ends[leaves.T])
        ends = np.sort(np.ascontiguousarray(ends), axis=1)
        middle = ends[np.arange(len(ends)), np.count_nonzero(leaves != IN_BAG, axis=0) // 2]
        return np.where(np.isinf(middle), np.nan, middle)


@entry_kernel
def _weigh_jumps(
    starts: Ints, slots: Ints, hazards: Floats, weights: Floats, totals: Floats
) -> None:
    for leaf in range(len(totals)):
        totals[leaf] = 0.0
        for j in range(starts[leaf], starts[leaf + 1]):
            totals[leaf] += hazards[j] * weights[slots[j]]


@inner_kernel
def _jumps_of(block: Block, leaf: int) -> tuple[Ints, Floats]:
    start, stop = block.jump_starts[leaf], block.jump_starts[leaf + 1]
    return block.jump_slots[start:stop], block.jump_hazards[start:stop]


@inner_kernel
def _column_of(grid: Grid, row: int, slot: int) -> int:
    if len(grid.columns):
        return grid.columns[slot]
    return np.uint32(count_up_to(grid.stops[row], slot))  # type: ignore[return-value]


@entry_kernel
def _sum_on_grid(block: Block, grid: Grid, what: int, steps: Floats, curves: Floats) -> None:
    n_columns = curves.shape[1]
    if n_columns == 0:
        return
    for row in range(len(curves)):
        first, curve = block.first[row], curves[row]
        limit = min(block.limit[row], grid.stops[min(row, len(grid.stops) - 1), n_columns - 1])
        for column in range(n_columns + 1):
            steps[column] = 0.0
        n_trees, remaining, lost = 0, 0.0, 0.0
        for leaf in block.leaves[:, row]:
            if leaf != IN_BAG:
                slots, hazards = _jumps_of(block, leaf)
                alive = 1.0
                for j in range(len(slots)):
                    if slots[j] >= limit:
                        break
                    if slots[j] >= first:
                        step = hazards[j] if what == HAZARD else alive * hazards[j]
                        if what >= 0:
                            lost += step
                            step *= block.jump_shares[block.jump_starts[leaf] + j, what]
                        steps[_column_of(grid, row, slots[j])] += step
                    alive *= 1 - hazards[j]
                n_trees, remaining = n_trees + 1, remaining + alive
        if what == SURVIVAL:
            for column in range(n_columns - 1, -1, -1):
                curve[column] = remaining
                remaining += steps[column]
        else:
            gathered = 0.0
            for column in range(n_columns):
                gathered += steps[column]
                curve[column] = gathered
        divisor = n_trees if what == HAZARD else remaining + lost
        for column in range(n_columns):
            curve[column] /= divisor


@inner_kernel
def discounted(length: float, rate: float) -> float:
    """Return the integral of exp(-rate t) from 0 to `length`."""
    return -np.expm1(-rate * length) / rate if rate else length


@entry_kernel
def _integrate(
    block: Block, times: Floats, origin: Floats, stop: Floats, discount: float, area: Floats
) -> None:
    for row in range(len(area)):
        first, span = block.first[row], discounted(max(stop[row] - origin[row], 0.0), discount)
        mass = lived = 0.0
        for leaf in block.leaves[:, row]:
            if leaf != IN_BAG:
                slots, hazards = _jumps_of(block, leaf)
                alive = 1.0
                for j in range(len(slots)):
                    if slots[j] >= first:
                        if times[slots[j]] >= stop[row]:
                            break
                        mass += alive * hazards[j]
                        lived += (
                            alive * hazards[j] * discounted(times[slots[j]] - origin[row], discount)
                        )
                    alive *= 1 - hazards[j]
                mass, lived = mass + alive, lived + alive * span
        area[row] = lived / mass


@entry_kernel
def _find_quantiles(block: Block, n_times: int, levels: Floats, mass: Floats, slots: Ints) -> None:
    """Find the slot at which S falls below each level: `n_times` if never, one more if S is 0."""
    widest = 0
    while (n_times - 1) >> widest >= 1 << _STRETCH_BITS:
        widest += _STRETCH_BITS
    for row in range(len(slots)):
        spread_from = int64(0)
        n_coarse = ((n_times - 1) >> widest) + 1
        coarse, fine = mass[0, : n_coarse + 1], mass[1]
        total = _mass_from(block, row, spread_from, widest, coarse)
        spread_shift = -1
        for column in range(levels.shape[1]):
            if total == 0 or coarse[n_coarse] >= levels[row, column] * total:
                slots[row, column] = n_times + (total == 0)
                continue
            low = _last_reaching(coarse, levels[row, column] * total) << widest
            for shift in range(widest - _STRETCH_BITS, -1, -_STRETCH_BITS):
                if low != spread_from or shift != spread_shift:  # close levels share a stretch
                    _mass_from(block, row, low, shift, fine)
                    spread_from, spread_shift = low, shift
                low += _last_reaching(fine, levels[row, column] * total) << shift
            slots[row, column] = min(low, n_times - 1)


@inner_kernel
def _mass_from(block: Block, row: int, low: int, shift: int, mass: Floats) -> float:
    """Set mass[k] to what falls in the slots from low + (k << shift) on, and return mass[0]."""
    last = len(mass) - 1
    first, limit = max(block.first[row], low), min(block.limit[row], low + (last << shift))
    for k in range(last):
        mass[k] = 0.0
    remaining = 0.0
    for leaf in block.leaves[:, row]:
        if leaf != IN_BAG:
            slots, hazards = _jumps_of(block, leaf)
            alive = 1.0
            for j in range(len(slots)):
                if slots[j] >= limit:
                    break
                if slots[j] >= first:
                    mass[np.uint64((slots[j] - low) >> shift)] += alive * hazards[j]
                alive *= 1 - hazards[j]
            remaining += alive
    mass[last] = remaining
    for k in range(last - 1, -1, -1):
        remaining += mass[k]
        mass[k] = remaining
    return remaining


@inner_kernel
def _last_reaching(descending: Floats, level: float) -> int:
    k = 0
    while k + 2 < len(descending) and descending[k + 1] >= level:
        k += 1
    return k
