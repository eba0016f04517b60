"""The mean of leaves that have many jumps each, read by search where `mean.py` walks them all."""

from typing import NamedTuple

import numpy as np

from sksurv_lite._core.jit import read_only
from sksurv_lite._core.typing import Floats, Ints
from sksurv_lite.forest._compile import entry_kernel, inner_kernel
from sksurv_lite.forest._growing.binning import count_up_to
from sksurv_lite.forest._predicting.mean import HAZARD, SURVIVAL, Block, MeanCurves, discounted
from sksurv_lite.forest._predicting.routing import IN_BAG, Router

# A search costs about as much as a walk over this many jumps, and a quantile takes a few dozen.
_JUMPS_WORTH_A_SEARCH = 16
_LONG = 500


def has_long_leaves(router: Router) -> bool:
    """Tell if the rows would walk many jumps each, and many more in all than the trees have."""
    jumps = router.trees.leaf_jumps
    if router.n_rows * router.trees.n_trees < 4 * len(jumps):
        return False
    return bool(np.square(jumps, dtype=float).sum() > _LONG * jumps.sum())


class Running(NamedTuple):
    """A value of each leaf's curve before its first jump, and after each jump."""

    starts: Ints  # of each leaf's jumps. Its values start `leaf` places later
    slots: Ints
    values: Floats


class LongLeafCurves(MeanCurves):
    """The same curves as `MeanCurves`, in time that grows with the logarithm of a leaf's jumps."""

    def area_between(self, start: Floats, stop: Floats, discount: float) -> Floats:
        """Return the area under S / S(start)."""
        area, origin = np.empty(self.n_rows), np.maximum(start, 0)
        alive, times, stop = self._run(SURVIVAL), read_only(self._times), np.maximum(stop, origin)
        ahead = np.empty(len(alive.values))
        _sum_ahead(alive, times, discount, ahead)

        def fill(rows: slice, block: Block) -> None:
            last = np.maximum(np.minimum(self._count_events(stop[rows]), block.limit), block.first)
            spans = np.column_stack([origin[rows], stop[rows]])
            _integrate(block, last, spans, alive, ahead, times, discount, area[rows])

        self._each_block(start, fill)
        return area

    def first_time_below(self, start: Floats, levels: Floats) -> Floats:
        """Return when S / S(start) first falls below each level, by bisection."""
        slots, alive, n_times = (
            np.empty(levels.shape, np.intp),
            self._run(SURVIVAL),
            len(self._times),
        )

        def fill(rows: slice, block: Block) -> None:
            total = _add_up(block, alive, block.first[:, None])
            low = np.zeros(levels[rows].shape, np.intp)  # the most jumps that leave S at the level
            for bit in reversed(range(n_times.bit_length())):
                tried = np.minimum(low + (1 << bit), n_times)
                low = np.where(_add_up(block, alive, tried) >= levels[rows] * total, tried, low)
            slots[rows] = np.where(total > 0, low, n_times + 1)

        self._each_block(start, fill)
        return np.append(self._times, [np.inf, np.nan])[slots]

    def _on_grid(self, start: Floats, stop: Floats, what: int) -> Floats:
        if stop.shape[1] * _JUMPS_WORTH_A_SEARCH > self._router.trees.leaf_jumps.max():
            return super()._on_grid(start, stop, what)
        table, curve = np.empty((self.n_rows, stop.shape[1])), self._run(what)
        alive = curve if what < 0 else self._run(SURVIVAL)

        def fill(rows: slice, block: Block) -> None:
            first = block.first[:, None]
            sums = _add_up(block, curve, self._count_events(stop if len(stop) == 1 else stop[rows]))
            if what != SURVIVAL:
                sums -= _add_up(block, curve, first)
            n_trees = np.count_nonzero(block.leaves != IN_BAG, axis=0)[:, None]
            with np.errstate(invalid="ignore"):
                table[rows] = sums / (n_trees if what == HAZARD else _add_up(block, alive, first))

        self._each_block(start, fill)
        return table

    def _run(self, what: int) -> Running:
        trees = self._router.trees.frozen()
        values = np.empty(len(trees.jump_slots) + len(trees.leaf_jumps))
        _accumulate(trees.jump_starts, trees.jump_hazards, trees.jump_shares, what, values)
        return Running(trees.jump_starts, trees.jump_slots, values)


def _add_up(block: Block, curve: Running, stops: Ints) -> Floats:
    """Sum a curve over each row's leaves, after each count of event times that the row allows."""
    stops = np.clip(stops, block.first[:, None], block.limit[:, None])
    sums = np.zeros(stops.shape)
    _add_values(block.leaves, curve, np.ascontiguousarray(stops), sums)
    return sums


@entry_kernel
def _accumulate(starts: Ints, hazards: Floats, shares: Floats, what: int, values: Floats) -> None:
    for leaf in range(len(starts) - 1):
        alive, total = 1.0, 0.0
        values[starts[leaf] + leaf] = what == SURVIVAL
        for j in range(starts[leaf], starts[leaf + 1]):
            total += alive * hazards[j] * shares[j, what] if what >= 0 else hazards[j]
            alive *= 1 - hazards[j]
            values[j + leaf + 1] = alive if what == SURVIVAL else total


@inner_kernel
def _next_jump(curve: Running, leaf: int, n_passed: int) -> int:
    slots = curve.slots[curve.starts[leaf] : curve.starts[leaf + 1]]
    return curve.starts[leaf] + count_up_to(slots, n_passed - 1)


@entry_kernel
def _add_values(leaves: Ints, curve: Running, stops: Ints, sums: Floats) -> None:
    for found in leaves:
        for row, leaf in enumerate(found):
            for column in range(0 if leaf == IN_BAG else stops.shape[1]):
                sums[row, column] += curve.values[
                    leaf + _next_jump(curve, leaf, stops[row, column])
                ]


@entry_kernel
def _sum_ahead(alive: Running, times: Floats, discount: float, ahead: Floats) -> None:
    """Find the discounted area under each leaf's S from each of its jumps to its last."""
    for leaf in range(len(alive.starts) - 1):
        area = 0.0
        for j in range(alive.starts[leaf + 1] - 1, alive.starts[leaf] - 1, -1):
            ahead[j] = area
            width = times[alive.slots[j]] - times[alive.slots[max(j - 1, alive.starts[leaf])]]
            area = alive.values[j + leaf] * discounted(width, discount) + area * np.exp(
                -discount * width
            )


@entry_kernel
def _integrate(
    block: Block,
    last: Ints,
    spans: Floats,
    alive: Running,
    ahead: Floats,
    times: Floats,
    discount: float,
    area: Floats,
) -> None:
    for row in range(len(area)):
        origin, stop = spans[row]
        mass = lived = 0.0
        for leaf in block.leaves[:, row]:
            if leaf != IN_BAG:
                first, after = (
                    _next_jump(alive, leaf, block.first[row]),
                    _next_jump(alive, leaf, last[row]),
                )
                mass += alive.values[first + leaf]
                if first == after:
                    lived += alive.values[first + leaf] * discounted(stop - origin, discount)
                    continue
                early, late = (
                    times[alive.slots[first]] - origin,
                    times[alive.slots[after - 1]] - origin,
                )
                rest = alive.values[after + leaf] * discounted(stop - origin - late, discount)
                lived += alive.values[first + leaf] * discounted(early, discount)
                lived += ahead[first] * np.exp(-discount * early)
                lived += (rest - ahead[after - 1]) * np.exp(-discount * late)
        area[row] = lived / mass
