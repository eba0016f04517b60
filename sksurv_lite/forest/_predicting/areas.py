"""The area under curves that are, in each period, a power of the whole sample's.

If a row's -log S rises by x over a period, its area there is exp(-x) times a power series in x,
whose terms are positive and the same for all rows. That serves for whole periods. The few others,
cut short or too steep for the series, are left to `ProportionalCurves`.
"""

from typing import NamedTuple

import numpy as np

from sksurv_lite._core.typing import Floats, Ints
from sksurv_lite._curves.proportional import Baselines, ProportionalCurves
from sksurv_lite._curves.protocol import discounted
from sksurv_lite.forest._compile import entry_kernel, inlined_kernel
from sksurv_lite.forest._growing.training import Timeline
from sksurv_lite.forest._periods import Periods

# Up to each x, so many terms make the series exact to round-off.
_GENTLE, _FEW_TERMS = 0.25, 12
_STEEPEST, _N_TERMS = 4.0, 32


class Pieces(NamedTuple):
    """The parts of periods that the series left out."""

    row: Ints
    period: Ints
    power: Floats
    height: Floats  # of the row's discounted curve where the piece begins


class PeriodAreas:
    """The discounted areas of rows, each from its `start` to its `stop`."""

    def __init__(
        self, timeline: Timeline, periods: Periods, start: Floats, stop: Floats, discount: float
    ) -> None:
        self._timeline, self._periods = timeline, periods
        self._start, self._stop, self._discount = start, stop, float(discount)
        times = np.append(timeline.event_times, timeline.end)
        self._edges = times[periods.starts]
        since_edge = times[:-1] - self._edges[:-1].repeat(np.diff(periods.starts))
        widths = discounted(np.diff(times), discount) * np.exp(-discount * since_edge)
        self._series = np.zeros((len(periods.step), _N_TERMS))
        _expand(periods, widths, self._series)
        before_events = np.minimum(stop, times[0]) - np.maximum(start, 0)
        self._areas = discounted(np.maximum(before_events, 0), discount)

    def add_whole_periods(self, rows: slice, first: Ints, powers: Floats) -> Pieces:
        """Add them for a block of rows, which have outlived their `first` event times."""
        heights = np.zeros(powers.shape)
        _add_whole_periods(
            self._periods,
            self._edges,
            self._series,
            self._discount,
            first,
            np.maximum(self._start[rows], 0),
            np.array(self._stop[rows]),
            powers,
            heights,
            self._areas[rows],
        )
        left = np.flatnonzero(heights > 0)
        row, period = np.divmod(left, powers.shape[1])
        return Pieces(rows.start + row, period, powers.take(left), heights.take(left))

    def finish(self, blocks: list[Pieces]) -> Floats:
        """Return the areas, with the pieces of all the blocks. Together they share the set-up."""
        pieces = Pieces._make(map(np.concatenate, zip(*blocks, strict=True)))
        if not len(pieces.row):
            return self._areas
        timeline, drop = self._timeline, np.array(self._periods.log_drop)
        times, bounds = np.append(-np.inf, timeline.event_times), np.array([0, len(drop)])
        baseline = Baselines(times, drop, drop, bounds, np.array([timeline.end]), timeline.begin)
        curves = ProportionalCurves(baseline, np.zeros_like(pieces.row), pieces.power)
        begins = np.maximum(self._edges[pieces.period], self._start[pieces.row])
        ends = np.minimum(self._edges[pieces.period + 1], self._stop[pieces.row])
        areas = pieces.height * curves.area_between(begins, ends, self._discount)
        return self._areas + np.bincount(pieces.row, areas, len(self._areas))


@entry_kernel
def _expand(periods: Periods, widths: Floats, series: Floats) -> None:
    """Sum width * share ** m / m! over each period's steps, for the share of its drop to come."""
    starts, drop = periods.starts, periods.log_drop
    for k in range(len(series)):
        low, high = drop[starts[k]], drop[starts[k + 1]]
        for step in range(starts[k], starts[k + 1]):
            term, share = widths[step], (high - drop[step + 1]) / (high - low) if high > low else 0
            for m in range(_N_TERMS):
                series[k, m] += term
                term *= share * (1 / (m + 1))


@inlined_kernel
def _sum_series(terms: Floats, x: float, n_terms: int) -> float:
    even = odd = 0.0  # two sums, so that neither waits for the other
    for m in range(n_terms - 2, -1, -2):
        even, odd = even * (x * x) + terms[m], odd * (x * x) + terms[m + 1]
    return even + x * odd


@entry_kernel
def _add_whole_periods(
    periods: Periods,
    edges: Floats,
    series: Floats,
    discount: float,
    first: Ints,
    now: Floats,
    stop: Floats,
    powers: Floats,
    heights: Floats,
    areas: Floats,
) -> None:
    """Walk each row through its periods, and note its height in those that are left out."""
    starts, drop = periods.starts, periods.log_drop
    for row in range(len(areas)):
        fallen = 0.0  # -log S since `now`
        for k in range(len(series)):
            if edges[k + 1] <= now[row] and first[row] >= starts[k + 1]:
                continue
            if stop[row] <= max(edges[k], now[row]):
                break
            power, passed = powers[row, k], max(first[row], starts[k])
            decay = fallen + discount * max(edges[k] - now[row], 0.0)
            rise = power * (drop[starts[k + 1]] - drop[passed])
            if passed == starts[k] and stop[row] >= edges[k + 1] and rise <= _STEEPEST:
                n_terms = _FEW_TERMS if rise <= _GENTLE else _N_TERMS
                areas[row] += np.exp(-decay - rise) * _sum_series(series[k], rise, n_terms)
            else:
                at_edge = power * (drop[max(passed, starts[k] + 1)] - drop[passed])
                heights[row, k] = np.exp(-decay - at_edge)
            fallen += rise
