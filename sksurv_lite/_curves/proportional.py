"""Step curves that are a group's baseline raised to a row's risk, as in Kaplan-Meier and Cox."""

from typing import NamedTuple

import numpy as np

from sksurv_lite._core.jit import kernel
from sksurv_lite._core.segments import last_at_most
from sksurv_lite._core.state import stored
from sksurv_lite._core.typing import Floats, Ints
from sksurv_lite._curves.areas import Span, sum_earlier_steps
from sksurv_lite._curves.step import StepCurves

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

    def followed_by(self, other: Baselines) -> Baselines:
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

    def take(self, rows: Ints) -> ProportionalCurves:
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
        log_drop = self.baselines.log_drop
        first, last = self._steps_at(start), self._steps_at(np.maximum(start, stop))
        span = Span(np.maximum(self.baselines.times, 0), first, last, start, stop, discount)
        with np.errstate(invalid="ignore"):
            drop = self.risk * (log_drop[last] - log_drop[first])
        return span.add_last_step(sum_earlier_steps(span, log_drop, self.risk), drop)

    def _steps_at(self, times: Floats) -> Ints:
        """Return the step that holds each row's own time."""
        if (times == -np.inf).all():
            return self.baselines.bounds[self.groups]
        baselines = self.baselines
        return last_at_most(baselines.times, baselines.bounds, self.groups, times[:, None])[:, 0]

    def _rise(self, curve: Floats, start: Floats, stop: Floats, factor: Floats) -> Floats:
        steps, lines = find_steps(self.baselines.times, self.baselines.bounds, self.groups, stop)
        table = curve.take(steps)
        rise = np.empty((self.n_rows, table.shape[1]))
        _scale_lines(table, lines, curve.take(self._steps_at(start)), factor, rise)
        return rise


def find_steps(times: Floats, bounds: Ints, groups: Ints, at: Floats) -> tuple[Ints, Ints]:
    """Return a table of the steps that hold the times `at`, and each row's line of it.

    `at` has a line for each row, or one for all. That one is looked up once a group.
    """
    n_groups, n_rows = len(bounds) - 1, len(groups)
    if len(at) == 1 and n_groups <= n_rows:
        return last_at_most(times, bounds, np.arange(n_groups), at.repeat(n_groups, 0)), groups
    at = at.repeat(n_rows, 0) if len(at) == 1 else at
    return last_at_most(times, bounds, groups, at), np.arange(n_rows)


@kernel
def _scale_lines(table: Floats, lines: Ints, base: Floats, factor: Floats, rise: Floats) -> None:
    for row in range(len(rise)):
        line, own_base, own_factor = np.uint64(lines[row]), base[row], factor[row]
        for k in range(rise.shape[1]):
            rise[row, k] = (table[line, k] - own_base) * own_factor
