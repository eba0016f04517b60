"""Any fitted model's curves in the one form that a stack can mix."""

from typing import Any, NamedTuple

import numpy as np

from sksurv_lite._core.typing import Array, Floats, Ints
from sksurv_lite._curves.incidence import CompetingSteps
from sksurv_lite._curves.protocol import Curves
from sksurv_lite._curves.step import StepCurves
from sksurv_lite._data.outcome import find_cause
from sksurv_lite._wrapper import as_survival
from sksurv_lite.competing._smooth import CompetingSmooth
from sksurv_lite.ensemble._levels import search_levels

# Smooth causes share out the loss of survival in this many steps with equal numbers of events.
_N_NODES = 300


class Member(NamedTuple):
    """The curves of one model."""

    curves: StepCurves
    causes: list[int | None]  # where it has each of the stack's causes, if it does

    def take(self, rows: Ints) -> Member:
        """Return the curves of some rows."""
        return self._replace(curves=self.curves.take(rows))

    def incidence_between(self, cause: int, start: Floats, stop: Floats) -> Floats:
        """Return (F(stop) - F(start)) / S(start) for one of the stack's causes."""
        if (own := self.causes[cause]) is None:
            return np.zeros((len(start), stop.shape[1]))
        return self.curves.incidence_between(own, start, stop)


def read_member(model: Any, curves: Curves, causes: Array | None) -> Member:
    """Return `curves`, which `model` predicted, for a stack with these `causes`."""
    view = as_survival(model)
    if not isinstance(curves, StepCurves):
        curves = SmoothStretches(curves, view.event_times_)
    labels = [] if causes is None else causes.tolist()
    return Member(curves, [find_cause(view.causes_, label) for label in labels])


class SmoothStretches(StepCurves):
    """Smooth curves, read by stretches up to the end of follow-up as step curves are."""

    def __init__(self, curves: Any, event_times: Floats) -> None:
        super().__init__(0.0, np.full(curves.n_rows, curves.end))
        self.curves, self.event_times = curves, event_times

    def take(self, rows: Ints) -> SmoothStretches:
        """Return the curves of some rows."""
        return SmoothStretches(self.curves.take(rows), self.event_times)

    def hazard_between(self, start: Floats, stop: Floats) -> Floats:
        """Return H(stop) - H(start)."""
        if isinstance(self.curves, CompetingSmooth):
            return np.sum([part.hazard_between(start, stop) for part in self._causes()], axis=0)
        with np.errstate(invalid="ignore"):  # inf - inf where S(start) is 0
            return self._hazard_at(stop) - self._hazard_at(start[:, None])

    def incidence_between(self, cause: int, start: Floats, stop: Floats) -> Floats:
        """Return (F(stop) - F(start)) / S(start)."""
        nodes = np.unique(np.quantile(self.event_times, np.linspace(0, 1, _N_NODES)))
        return CompetingSteps(self._causes(), nodes, nodes).incidence_between(cause, start, stop)

    def area_between(self, start: Floats, stop: Floats, discount: float) -> Floats:
        """Return the discounted area under S / S(start)."""
        origin = np.maximum(start, 0)
        area = self.curves.mean(np.maximum(stop - origin, 0), origin, None, discount)
        return area * self.survival_between(start, origin[:, None])[:, 0]

    def first_time_below(self, start: Floats, levels: Floats) -> Floats:
        """Return when S / S(start) first falls below each level."""
        return search_levels(self, start, levels, self.event_times, is_smooth=True)

    def _causes(self) -> list[SmoothStretches]:
        return [SmoothStretches(part, self.event_times) for part in self.curves.parts]

    def _hazard_at(self, times: Floats) -> Floats:
        times = np.broadcast_to(times, (self.n_rows, times.shape[1]))
        hazard = -self.curves.log_survival(np.clip(times, 0, self.curves.end))
        return np.where(np.isneginf(times), 0, hazard)
