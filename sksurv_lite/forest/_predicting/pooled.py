"""The curves of a forest that pools its leaves' observed and expected events, period by period.

A leaf with nobody at risk in a period adds to neither count, so it has no say there.
"""

import copy
from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from sksurv_lite._core.typing import Bools, Floats, Ints
from sksurv_lite._curves.step import StepCurves
from sksurv_lite.forest._compile import entry_kernel, inner_kernel
from sksurv_lite.forest._growing.binning import count_up_to
from sksurv_lite.forest._growing.training import Timeline
from sksurv_lite.forest._periods import Periods
from sksurv_lite.forest._predicting.areas import PeriodAreas, Pieces
from sksurv_lite.forest._predicting.routing import IN_BAG, Router
from sksurv_lite.forest._stretch import Hazards, Stretch

# Both priors are in events, beside those of one average leaf. The first draws a row's ratio in a
# period towards its ratio over all periods, which so fills the times of which no leaf knows. It is
# shared out among the periods. The second draws that overall ratio towards 1.
_PERIOD_PRIOR = 2.0
_OVERALL_PRIOR = 0.1
# Only where the whole sample dies out may a row's chance of an event at one time reach 1.
_HIGHEST_STEP = 1 - 1e-6
_MOST_REMEMBERED = 20_000_000  # ratios, of 8 bytes
_FEW_TREES = 4  # to pool so few again costs about as much as to remember the ratios

# What a table holds, if not the incidence of the cause at some position.
_HAZARD, _LOG_DROP = -1, -2


class Block(NamedTuple):
    """The curves of a block of rows."""

    ratios: Floats  # as in `Hazards`
    first: Ints  # how many event times each row has outlived


class PooledCurves(StepCurves):
    """Curves whose hazard in each period is a multiple of the whole sample's."""

    def __init__(
        self, router: Router, timeline: Timeline, periods: Periods, stretch: Stretch | None
    ) -> None:
        super().__init__(timeline.begin, np.full(router.n_rows, timeline.end))
        self._router, self._timeline, self._periods = router, timeline, periods.frozen()
        self._stretch = stretch
        self._ratios: Floats | None = None

    def take(self, rows: Ints) -> PooledCurves:
        """Return the curves of some rows."""
        if len(rows) == self.n_rows:
            return self
        part = copy.copy(self)
        part._router = self._router.take(rows)
        part._ratios = None if self._ratios is None else self._ratios[rows]
        part.n_rows, part.end, part.horizon = len(rows), self.end[rows], self.horizon[rows]
        return part

    def hazard_between(self, start: Floats, stop: Floats) -> Floats:
        """Return H(stop) - H(start)."""
        return self._table_between(_HAZARD, start, stop)

    def log_drop_between(self, start: Floats, stop: Floats) -> Floats:
        """Return -log(S(stop) / S(start))."""
        return self._table_between(_LOG_DROP, start, stop)

    def survival_between(self, start: Floats, stop: Floats) -> Floats:
        """Return S(stop) / S(start)."""
        table = self.log_drop_between(start, stop)
        return np.exp(np.negative(table, out=table), out=table)

    def incidence_between(self, cause: int, start: Floats, stop: Floats) -> Floats:
        """Return (F(stop) - F(start)) / S(start)."""
        return self._table_between(cause, start, stop)

    def first_time_below(self, start: Floats, levels: Floats) -> Floats:
        """Return when S / S(start) first falls below each level."""
        slots, drops = np.empty(levels.shape, np.int64), -np.log(levels)
        self._each_block(
            start, lambda rows, block: _find_drops(block, self._periods, drops[rows], slots[rows])
        )
        return np.append(self._timeline.event_times, [np.inf, np.nan])[slots]

    def area_between(self, start: Floats, stop: Floats, discount: float) -> Floats:
        """Return the discounted area under S / S(start), as the sum of that of each period."""
        areas = PeriodAreas(self._timeline, self._periods, start, stop, discount)
        is_blank = np.empty(self.n_rows, bool)

        def add(rows: slice, block: Block) -> Pieces:
            powers = np.empty((len(block.first), len(self._periods.step)))
            _fill_powers(block, self._periods, powers, is_blank[rows])
            return areas.add_whole_periods(rows, block.first, powers)

        pieces = self._each_block(start, add)
        return np.where(is_blank, np.nan, areas.finish(pieces))

    def sum_hazard(self, weights: Floats) -> Floats:
        """Return the sum of each row's steps of hazard, each times the weight of its time."""
        steps = weights * np.diff(self._periods.hazard)
        by_period = np.add.reduceat(steps, self._periods.starts[:-1])
        totals = self._router.each_block(
            lambda rows: np.einsum("ick,k->i", self._pool(rows), by_period)
        )
        return np.concatenate(totals)

    def _table_between(self, what: int, start: Floats, stop: Floats) -> Floats:
        table = np.empty((self.n_rows, stop.shape[1]))
        shared = self._count_events(stop) if len(stop) == 1 else None

        def fill(rows: slice, block: Block) -> None:
            stops = self._count_events(stop[rows]) if shared is None else shared
            _fill_table(block, self._periods, what, stops, table[rows])

        self._each_block(start, fill)
        return table

    def _each_block[Result](
        self, start: Floats, work: Callable[[slice, Block], Result]
    ) -> list[Result]:
        known, shape = self._ratios, (self.n_rows, *self._periods.shares.shape)
        is_costly = self._router.trees.n_trees > _FEW_TREES
        is_kept = known is None and is_costly and np.prod(shape) <= _MOST_REMEMBERED
        kept = np.empty(shape) if is_kept else None

        def run(rows: slice) -> Result:
            ratios = self._pool(rows) if known is None else known[rows]
            if kept is not None:
                kept[rows] = ratios
            return work(rows, Block(ratios, self._count_events(start[rows])))

        results = self._router.each_block(run)
        self._ratios = kept if known is None else known
        return results

    def _pool(self, rows: slice) -> Floats:
        hazards = pool_leaves(self._router, rows, self._periods)
        if self._stretch is None:
            return hazards.ratios
        return self._stretch.apply(hazards, self._periods.step)

    def _count_events(self, times: Floats) -> Ints:
        return self._timeline.event_times.searchsorted(times, side="right")


def pool_leaves(router: Router, rows: slice, periods: Periods) -> Hazards:
    """Return the hazards of one of the router's blocks."""
    leaves, tables = router.find_leaves(rows), router.trees.frozen().leaf_tables
    assert tables is not None
    sums = np.zeros((leaves.shape[1], tables.shape[1]))
    _add_tables(leaves, tables, sums)
    ratios = np.empty((len(sums), *periods.shares.shape))
    hazards = Hazards(ratios, np.empty(ratios.shape[:2]))
    _estimate_hazards(sums, periods, np.empty(ratios.shape[2]), hazards)
    return hazards


@entry_kernel
def _add_tables(leaves: Ints, tables: Floats, sums: Floats) -> None:
    for found in leaves:
        for row in range(len(sums)):
            if found[row] != IN_BAG:
                table, total = tables[np.uint32(found[row])], sums[row]
                for k in range(len(total)):
                    total[k] += table[k]


@entry_kernel
def _estimate_hazards(sums: Floats, periods: Periods, overall: Floats, hazards: Hazards) -> None:
    """Turn sums of leaves' tables into hazards. `overall` is room to work in."""
    n_causes, n_periods = periods.shares.shape
    ratios, risks = hazards
    for row in range(len(sums)):
        expected, one_event = sums[row, n_causes * n_periods :], sums[row, sums.shape[1] - 1]
        for k in range(n_periods):
            overall[k] = 0.0
        for c in range(n_causes):
            observed, levels, ratio = sums[row, c * n_periods :], periods.levels[c], ratios[row, c]
            seen = due = _OVERALL_PRIOR * one_event
            for k in range(n_periods):
                seen, due = seen + observed[k], due + expected[k] * levels[k]
            risks[row, c] = risk = seen / due
            for k in range(n_periods):
                ratio[k] = risk * levels[k]
                overall[k] += ratio[k]
        prior = _PERIOD_PRIOR / n_periods * one_event
        for c in range(n_causes):
            observed, ratio = sums[row, c * n_periods :], ratios[row, c]
            for k in range(n_periods):
                # A high ratio multiplies the odds of an event, since a chance cannot pass 1.
                damped = prior / (1 + periods.step[k] * max(overall[k] - 1, 0.0))
                ratio[k] = (observed[k] + damped * ratio[k]) / (expected[k] + prior)


@inner_kernel
def _total_ratio(ratios: Floats, period: int) -> float:
    total = 0.0
    for c in range(len(ratios)):
        total += ratios[c, period]
    return total


@inner_kernel
def _power(ratio: float, step: float) -> float:
    """Return the power of the whole sample's S that multiplies its usual `step` by `ratio`."""
    if step == 1:
        return np.inf if ratio >= _HIGHEST_STEP else -np.log1p(-ratio)
    chance = ratio * step
    return np.log1p(-(_HIGHEST_STEP if chance > _HIGHEST_STEP else chance)) / np.log1p(-step)


@inner_kernel
def _has_no_curve(ratios: Floats, first: int, periods: Periods) -> bool:
    """Tell if a row has no leaves, or if its S is 0 after `first` event times."""
    last = len(periods.step) - 1
    ratio = _total_ratio(ratios, last)
    is_past = first == periods.starts[last + 1]
    return np.isnan(ratio) or (is_past and _power(ratio, periods.step[last]) == np.inf)


@entry_kernel
def _fill_powers(block: Block, periods: Periods, powers: Floats, is_blank: Bools) -> None:
    for row in range(len(powers)):
        is_blank[row] = _has_no_curve(block.ratios[row], block.first[row], periods)
    for k in range(powers.shape[1]):
        for row in range(len(powers)):
            powers[row, k] = _power(_total_ratio(block.ratios[row], k), periods.step[k])


@entry_kernel
def _fill_table(block: Block, periods: Periods, what: int, stops: Ints, table: Floats) -> None:
    """Walk each row through its periods, and read it after each ascending count of event times."""
    curve = periods.hazard if what == _HAZARD else periods.log_drop
    for row in range(len(table)):
        ratios, passed, own = block.ratios[row], block.first[row], stops[min(row, len(stops) - 1)]
        total = np.nan if _has_no_curve(ratios, passed, periods) else 0.0  # up to `passed`
        alive, column = 1.0, 0
        while column < len(own) and own[column] <= passed:
            table[row, column] = total
            column += 1
        k = count_up_to(periods.starts, passed) - 1
        while column < len(own):
            ratio, end = _total_ratio(ratios, k), periods.starts[k + 1]
            slope = ratio if what == _HAZARD else _power(ratio, periods.step[k])
            reach = alive * ratios[what, k] / ratio if what >= 0 else 0.0
            while column < len(own) and own[column] <= end:
                rise = slope * (curve[own[column]] - curve[passed])
                table[row, column] = total + (-reach * np.expm1(-rise) if what >= 0 else rise)
                column += 1
            rise = slope * (curve[end] - curve[passed])
            if what >= 0:
                total, alive = total - reach * np.expm1(-rise), alive * np.exp(-rise)
            else:
                total += rise
            passed, k = end, k + 1


@entry_kernel
def _find_drops(block: Block, periods: Periods, drops: Floats, slots: Ints) -> None:
    """Find the event time at which -log S has gained more than each drop.

    If it never does, give the number of event times, and if there is no curve, one more.
    """
    curve, n_times = periods.log_drop, len(periods.log_drop) - 1
    for row in range(len(slots)):
        ratios, first = block.ratios[row], block.first[row]
        is_blank = _has_no_curve(ratios, first, periods)
        for column in range(slots.shape[1]):
            slots[row, column], passed, left = n_times + is_blank, first, drops[row, column]
            k = count_up_to(periods.starts, passed) - 1
            while passed < n_times and not is_blank:
                power, end = _power(_total_ratio(ratios, k), periods.step[k]), periods.starts[k + 1]
                rise = power * (curve[end] - curve[passed])
                if rise > left:
                    level = curve[passed] + left / power
                    slots[row, column] = passed + count_up_to(curve[passed + 1 : end], level)
                    break
                passed, left, k = end, left - rise, k + 1
