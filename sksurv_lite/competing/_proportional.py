"""Incidences and means of proportional hazards, at a cost that hardly grows with the events."""

from collections.abc import Sequence
from typing import NamedTuple, Self

import numpy as np

from sksurv_lite._core.ranking import rank_values
from sksurv_lite._core.ties import rank_times
from sksurv_lite._core.typing import Floats, Ints
from sksurv_lite._curves.areas import Span
from sksurv_lite._curves.incidence import CompetingSteps
from sksurv_lite._curves.proportional import Baselines, ProportionalCurves, find_steps
from sksurv_lite._curves.protocol import Curves, discounted
from sksurv_lite.competing._path import integrate_path


class JointBaselines(NamedTuple):
    """The causes' baselines at the steps of any of them, group after group, each from -inf."""

    times: Floats
    log_drops: Floats  # of shape (len(times), n_causes)
    bounds: Ints


def are_proportional(parts: Sequence[Curves]) -> bool:
    """Say whether every cause has proportional hazards in the same groups, and none reaches 0."""
    own = [part for part in parts if isinstance(part, ProportionalCurves)]
    return len(own) == len(parts) and all(
        len(part.baselines.ends) == len(own[0].baselines.ends)
        and np.array_equal(part.groups, own[0].groups)
        and np.isfinite(part.baselines.log_drop).all()
        for part in own
    )


def join_baselines(baselines: Sequence[Baselines]) -> JointBaselines:
    """Put the baselines of the causes on common steps."""
    n_groups = len(baselines[0].ends)
    every = np.concatenate([own.times for own in baselines])
    times, rank = rank_times(np.maximum(every, 0))
    times, rank = np.append(-np.inf, times), (rank + 1) * np.isfinite(every)
    groups = np.concatenate([np.arange(n_groups).repeat(np.diff(b.bounds)) for b in baselines])
    keys, place = rank_values(groups * len(times) + rank)
    log_drops = np.empty((len(keys), len(baselines)))
    places = np.split(place, np.cumsum([len(b.times) for b in baselines[:-1]], dtype=int))
    for cause, (own, steps) in enumerate(zip(baselines, places, strict=True)):
        log_drops[:, cause] = own.log_drop.repeat(np.diff(steps, append=len(keys)))
    bounds = np.searchsorted(keys, np.arange(n_groups + 1) * len(times))
    return JointBaselines(times[keys % len(times)], log_drops, bounds)


class CompetingProportional(CompetingSteps):
    """The curves of causes for which `are_proportional` holds."""

    parts: Sequence[ProportionalCurves]

    def __init__(
        self, parts: Sequence[ProportionalCurves], times: Floats, joint: JointBaselines
    ) -> None:
        super().__init__(parts, times, times)
        self.joint, self.risk = joint, np.column_stack([part.risk for part in parts])

    def take(self, rows: Ints) -> Self:
        """Return the curves of some rows."""
        return type(self)([part.take(rows) for part in self.parts], self.times, self.joint)

    def extrapolating(self) -> Self:
        """Return the same curves, as each row's follow-up is that of its group."""
        return self

    def incidence_between(self, cause: int, start: Floats, stop: Floats) -> Floats:
        """Return (F(stop) - F(start)) / S(start)."""
        first, stops = self._steps_at(start[:, None]).ravel(), self._steps_at(stop)
        incidence = integrate_path(self.joint.log_drops, cause, self.risk, first, stops)
        incidence *= self.risk[:, cause, None]
        return np.minimum(incidence, 1, out=incidence)

    def area_between(self, start: Floats, stop: Floats, discount: float) -> Floats:
        """Return the discounted area under S / S(start)."""
        times, log_drops = np.maximum(self.joint.times, 0), self.joint.log_drops
        first, last = self._steps_at(np.column_stack([start, np.maximum(start, stop)])).T
        # Time is one more cause, whose risk is the discount. Vertex 2k is the top of step k, and
        # vertex 2k + 1 is where time has run on to the next step.
        path = np.column_stack([log_drops.repeat(2, axis=0)[:-1], times.repeat(2)[1:]])
        risk = np.column_stack([self.risk, np.full(self.n_rows, discount)])
        whole = integrate_path(path, len(self.parts), risk, 2 * first + 1, 2 * last[:, None])[:, 0]
        span = Span(times, first, last, start, stop, discount)
        drop = np.einsum("ij,ij->i", self.risk, log_drops[last] - log_drops[first])
        wait = span.wait
        area = discounted(wait, discount) + whole * np.exp(-discount * np.maximum(wait, 0))
        return span.add_last_step(area, drop)

    def _steps_at(self, times: Floats) -> Ints:
        """Return the step that holds each time of a table, which may have one row for all."""
        steps, lines = find_steps(self.joint.times, self.joint.bounds, self.parts[0].groups, times)
        return steps.take(lines, axis=0)
