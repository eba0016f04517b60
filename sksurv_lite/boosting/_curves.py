"""Step curves that are proportional to one baseline within each period."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from sksurv_lite._core.jit import kernel, read_only
from sksurv_lite._core.state import stored
from sksurv_lite._core.typing import Floats, Ints
from sksurv_lite._curves.proportional import Baselines, ProportionalCurves
from sksurv_lite._curves.step import StepCurves
from sksurv_lite._risk.drift import N_PERIODS, bounded, risk_steps


@stored
class PeriodBaseline(NamedTuple):
    """The curve of a row whose predictors are 0. It starts with a step of height 0 at -inf."""

    times: Floats
    hazard: Floats  # cumulative
    bounds: Ints  # period k takes the curve from step bounds[k] to step bounds[k + 1]
    begin: float
    end: float

    def hazard_at(self, times: Floats) -> Floats:
        """Return the cumulative hazard."""
        return self.hazard[self.times.searchsorted(times, side="right") - 1]


class PeriodCurves(StepCurves):
    """The curves of rows with a level and a drift."""

    def __init__(self, baseline: PeriodBaseline, level: Floats, drift: Floats) -> None:
        super().__init__(baseline.begin, np.full(len(level), baseline.end))
        self.baseline, self.level, self.drift = baseline, bounded(level), bounded(drift)
        self.edges = baseline.hazard[baseline.bounds]

    def take(self, rows: Ints) -> PeriodCurves:
        """Return the curves of some rows."""
        return PeriodCurves(self.baseline, self.level[rows], self.drift[rows])

    def hazard_between(self, start: Floats, stop: Floats) -> Floats:
        """Return H(stop) - H(start)."""
        hazard = np.empty((self.n_rows, stop.shape[1]))
        since, until = (
            read_only(np.ascontiguousarray(self.baseline.hazard_at(t))) for t in (start, stop)
        )
        risk, step = risk_steps(self.level, self.drift)
        _gather(self.edges, risk, step, since, until, hazard)
        return hazard

    def log_drop_between(self, start: Floats, stop: Floats) -> Floats:
        """Return -log(S(stop) / S(start)), which is the hazard gathered."""
        return self.hazard_between(start, stop)

    def first_time_below(self, start: Floats, levels: Floats) -> Floats:
        """Return when S / S(start) first falls below each level."""
        wanted, now = -np.log(levels), self.baseline.hazard_at(start)
        found = np.full(levels.shape, np.inf)  # as a value of the baseline's hazard
        for k, risk in self._risks():
            low = np.clip(now, self.edges[k], self.edges[k + 1])[:, None]
            reached = low + wanted / risk[:, None]
            found = np.where(np.isinf(found) & (reached < self.edges[k + 1]), reached, found)
            wanted = np.maximum(wanted - risk[:, None] * (self.edges[k + 1] - low), 0)
        steps = self.baseline.hazard.searchsorted(found, side="right")
        return np.append(self.baseline.times, np.inf)[steps]

    def area_between(self, start: Floats, stop: Floats, discount: float) -> Floats:
        """Return the discounted area under S / S(start), a period at a time."""
        times, hazard, bounds, begin, end = self.baseline
        area, gathered = np.zeros((2, self.n_rows))
        now, group = self.baseline.hazard_at(start), np.zeros(self.n_rows, np.intp)
        for k, risk in self._risks():
            steps = slice(bounds[k], bounds[k + 1] + 1)
            own_times, own = np.append(-np.inf, times[steps][1:]), hazard[steps]
            piece = Baselines(own_times, own, own, np.array([0, len(own)]), np.array([end]), begin)
            opens = np.maximum(start, times[bounds[k]])
            closes = stop if bounds[k + 1] == bounds[-1] else np.minimum(stop, own_times[-1])
            inside = ProportionalCurves(piece, group, risk).area_between(opens, closes, discount)
            waited = np.maximum(opens, 0) - np.maximum(start, 0)
            area += inside * np.exp(-gathered - discount * waited)
            gathered += risk * (own[-1] - np.clip(now, own[0], own[-1]))
        return area

    def _risks(self) -> Iterator[tuple[int, Floats]]:
        """Generate the periods that hold events, with each row's hazard ratio there."""
        risk, step = risk_steps(self.level, self.drift)
        for k in range(N_PERIODS):
            if self.baseline.bounds[k] < self.baseline.bounds[k + 1]:
                yield k, risk
            risk = risk * step


@kernel
def _gather(
    edges: Floats, risk: Floats, step: Floats, start: Floats, stop: Floats, hazard: Floats
) -> None:
    """Follow each row through the periods. Times are values of the baseline's hazard."""
    for row in range(len(risk)):
        stops = stop[row if len(stop) > 1 else 0]
        k, own, now, gathered = 0, risk[row], start[row], 0.0
        for column in range(len(stops)):
            while k < N_PERIODS - 1 and stops[column] > edges[k + 1]:
                gathered += own * max(edges[k + 1] - now, 0.0)
                k, own, now = k + 1, own * step[row], max(now, edges[k + 1])
            hazard[row, column] = gathered + own * max(stops[column] - now, 0.0)
