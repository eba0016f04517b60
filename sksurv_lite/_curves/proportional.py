"""Step curves that are a group's baseline raised to a row's risk, as in Kaplan-Meier and Cox."""

from typing import NamedTuple

import numpy as np

from sksurv_lite._core.jit import kernel
from sksurv_lite._core.segments import count_before, last_at_most
from sksurv_lite._core.state import stored
from sksurv_lite._core.typing import Floats, Ints
from sksurv_lite._curves.protocol import discounted
from sksurv_lite._curves.step import StepCurves

# Terms of the series for exp(-x), which is exact to round-off for |x| <= 1/2.
_N_TERMS = 14
# The smallest block of steps that is summed by the series is 2 ** _FIRST_LEVEL long.
_FIRST_LEVEL = 3
# The drop in log S where a whole risk set is lost and others enter later. S is then exactly 0, as
# exp underflows, and yet differences of log S still give the curve of those who came afterwards.
_TOTAL_LOSS = 750.0


@stored
class Baselines(NamedTuple):
    """The step curve of each group, end to end. Each starts with a step of height 0 at -inf."""

    times: Floats
    hazard: Floats  # cumulative
    log_drop: Floats  # -log S, which is the hazard too except for Kaplan-Meier
    bounds: Ints
    ends: Floats  # of each group's follow-up
    begin: float

    def followed_by(self, other: "Baselines") -> "Baselines":
        """Append the groups of `other`."""
        other = other._replace(bounds=other.bounds[1:] + len(self.times))
        arrays = (np.concatenate(pair) for pair in zip(self[:-1], other[:-1], strict=True))
        return Baselines._make([*arrays, self.begin])


def make_baselines(
    times: Floats, bounds: Ints, jumps: Floats, log_drops: Floats | None, ends: Floats, begin: float
) -> Baselines:
    """Collect the jumps of H, and of -log S if they differ, that each group has at `times`."""
    size = np.count_nonzero(jumps > 0) + len(ends)
    steps, starts = np.empty((3, size + 1)), np.empty(len(bounds), np.intp)
    drops = jumps if log_drops is None else log_drops
    _accumulate(times, bounds, ends, jumps, drops, steps, starts)
    times, hazard, log_drop = steps[:, :size]
    return Baselines(times, hazard, hazard if log_drops is None else log_drop, starts, ends, begin)


@kernel
def _accumulate(
    times: Floats,
    bounds: Ints,
    ends: Floats,
    jumps: Floats,
    log_drops: Floats,
    steps: Floats,
    starts: Ints,
) -> None:
    end = 0
    for group in range(len(bounds) - 1):
        starts[group], hazard, log_drop = end, 0.0, 0.0
        steps[0, end], steps[1, end], steps[2, end] = -np.inf, 0.0, 0.0
        end += 1
        for k in range(bounds[group], bounds[group + 1]):
            is_outlived = log_drops[k] == np.inf and jumps[k] == 1 and times[k] < ends[group]
            hazard += jumps[k]
            log_drop += _TOTAL_LOSS if is_outlived else log_drops[k]
            steps[0, end], steps[1, end], steps[2, end] = times[k], hazard, log_drop
            end += jumps[k] > 0  # a time with no jump is overwritten, which beats a branch
    starts[-1] = end


class ProportionalCurves(StepCurves):
    """The curves of rows with H = risk * H_group and S = S_group ** risk."""

    scratch = 8

    def __init__(self, baselines: Baselines, groups: Ints, risk: Floats) -> None:
        super().__init__(baselines.begin, baselines.ends[groups])
        self.baselines, self.groups, self.risk = baselines, groups, risk

    def take(self, rows: Ints) -> "ProportionalCurves":
        """Return the curves of some rows."""
        return ProportionalCurves(self.baselines, self.groups[rows], self.risk[rows])

    def hazard_between(self, start: Floats, stop: Floats) -> Floats:
        """Return H(stop) - H(start)."""
        return self._rise(self.baselines.hazard, start, stop, self.risk)

    def survival_between(self, start: Floats, stop: Floats) -> Floats:
        """Return S(stop) / S(start)."""
        log_survival = self._rise(self.baselines.log_drop, start, stop, -self.risk)
        return np.exp(log_survival, out=log_survival)

    def first_time_below(self, start: Floats, levels: Floats) -> Floats:
        """Return when S / S(start) first falls below each level."""
        times, _, log_drop, bounds, *_ = self.baselines
        targets = log_drop[self._steps_at(start), None] - np.log(levels) / self.risk[:, None]
        after = last_at_most(log_drop, bounds, self.groups, targets) + 1
        return np.where(
            after < bounds[self.groups + 1, None], times.take(after, mode="clip"), np.inf
        )

    def area_between(self, start: Floats, stop: Floats, discount: float) -> Floats:
        """Return the discounted area under S / S(start) from `start` to `stop`."""
        times, log_drop = np.maximum(self.baselines.times, 0), self.baselines.log_drop
        origin, first = np.maximum(start, 0), self._steps_at(start)
        last = self._steps_at(np.maximum(start, stop))
        widths = discounted(np.maximum(np.diff(times), 0), discount)
        steps = _Steps(times, widths, log_drop, discount)
        series = _summarise_blocks(steps, int((last - first).sum()))
        area = _sum_steps(steps, first, last, origin, self.risk, *series)
        # The steps that hold `start` and `stop` count in part.
        leaves = np.where(last > first, times.take(first + 1, mode="clip"), stop)
        is_part = (times[first] < origin) | (last == first)
        area += discounted((leaves - origin) * is_part, discount)
        with np.errstate(invalid="ignore"):
            log_height = self.risk * (log_drop[first] - log_drop[last])
            height = np.exp(log_height - discount * np.maximum(times[last] - origin, 0))
        area += height * discounted((stop - times[last]) * (last > first), discount)
        return np.where(stop > start, area, 0.0)

    def _steps_at(self, times: Floats) -> Ints:
        """Return the step that holds each row's own time."""
        if (times == -np.inf).all():
            return self.baselines.bounds[self.groups]
        baselines = self.baselines
        return last_at_most(baselines.times, baselines.bounds, self.groups, times[:, None])[:, 0]

    def _rise(self, curve: Floats, start: Floats, stop: Floats, factor: Floats) -> Floats:
        times, _, _, bounds, ends, _ = self.baselines
        if len(stop) == 1 and len(ends) <= self.n_rows:  # look up once a group, not once a row
            shared = last_at_most(times, bounds, np.arange(len(ends)), stop.repeat(len(ends), 0))
            table, lines = curve.take(shared), self.groups
        else:
            stop = stop.repeat(self.n_rows, 0) if len(stop) == 1 else stop
            table = curve.take(last_at_most(times, bounds, self.groups, stop))
            lines = np.arange(self.n_rows)
        rise = np.empty((self.n_rows, table.shape[1]))
        _scale_lines(table, lines, curve.take(self._steps_at(start)), factor, rise)
        return rise


@kernel
def _scale_lines(table: Floats, lines: Ints, base: Floats, factor: Floats, rise: Floats) -> None:
    for row in range(len(rise)):
        line, own_base, own_factor = np.uint64(lines[row]), base[row], factor[row]
        for k in range(rise.shape[1]):
            rise[row, k] = (table[line, k] - own_base) * own_factor


class _Steps(NamedTuple):
    times: Floats
    widths: Floats  # the discounted time from each step to the next
    log_drop: Floats
    discount: float


def _summarise_blocks(steps: _Steps, n_steps_wanted: int) -> tuple[Floats, Ints]:
    """Expand the area of aligned blocks of 8, 16, 32, ... steps as a power series in the risk.

    A row then sums a few dozen blocks where it would otherwise sum every step.
    """
    times = steps.times
    worthwhile = n_steps_wanted > 20 * len(times)
    levels = np.arange(_FIRST_LEVEL, (len(times) - 1).bit_length() if worthwhile else 0)
    offsets = count_before((len(times) - 1) >> levels)
    return _block_series(steps, offsets), offsets


@kernel
def _block_series(steps: _Steps, offsets: Ints) -> Floats:
    times, log_drop = steps.times, steps.log_drop
    series = np.zeros((offsets[-1], _N_TERMS))
    for level in range(len(offsets) - 1):
        size = 1 << (level + _FIRST_LEVEL)
        for block in range(offsets[level + 1] - offsets[level]):
            low, high = log_drop[block * size], log_drop[block * size + size - 1]
            for k in range(block * size, block * size + size):
                # Distances are shares of the block's range, so that no power overflows.
                distance = 0.5 - (log_drop[k] - low) / (high - low) if high > low else 0.0
                term = steps.widths[k]
                if steps.discount:
                    term *= np.exp(steps.discount * min(times[block * size] - times[k], 0))
                for power in range(_N_TERMS):
                    series[offsets[level] + block, power] += term
                    term *= distance * (1.0 / (power + 1))
    return series


@kernel
def _sum_steps(
    steps: _Steps,
    first: Ints,
    last: Ints,
    now: Floats,
    risk: Floats,
    series: Floats,
    offsets: Ints,
) -> Floats:
    """Return each row's area under the steps from `first` up to `last` that it has whole."""
    areas, (times, widths, log_drop, discount) = np.zeros(len(risk)), steps
    for row in range(len(risk)):
        k, origin = first[row] + (times[first[row]] < now[row]), log_drop[first[row]]
        while k < last[row] and risk[row] * (log_drop[k] - origin) < 50:
            level, size, spread = -1, 1, 0.0
            while level + 2 < len(offsets):  # grow the block while the series holds for it
                wider = 1 << (level + 1 + _FIRST_LEVEL)
                if k & (wider - 1) or k + wider > last[row]:
                    break
                wider_spread = risk[row] * (log_drop[k + wider - 1] - log_drop[k])
                if wider_spread > 1:
                    break
                level, size, spread = level + 1, wider, wider_spread
            width = widths[k]
            if level >= 0:
                block, width = offsets[level] + (k >> (level + _FIRST_LEVEL)), 0.0
                for power in range(_N_TERMS - 1, -1, -1):
                    width = width * spread + series[block, power]
            decay = risk[row] * (log_drop[k] - origin) + discount * (times[k] - now[row])
            areas[row] += width * np.exp(-decay - spread / 2)
            k += size
    return areas
