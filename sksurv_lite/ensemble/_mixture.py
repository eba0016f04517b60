"""The weighted mean of several models' curves."""

from collections.abc import Callable, Sequence

import numpy as np

from sksurv_lite._core.typing import Floats, Ints
from sksurv_lite._curves.step import StepCurves
from sksurv_lite._curves.stretches import while_followed
from sksurv_lite.ensemble._levels import search_levels
from sksurv_lite.ensemble._members import Member


class MixtureCurves(StepCurves):
    """The curves S = sum of weight * a member's S, known for as long as every member's is.

    Among those who have lasted to some time, a member counts by its weight times its S then.
    """

    def __init__(
        self, members: Sequence[Member], weights: Floats, steps: Floats, is_smooth: bool
    ) -> None:
        self.parts = parts = [member.curves for member in members]
        end = np.min([part.end for part in parts], axis=0)
        horizon = np.min([part.horizon for part in parts], axis=0)
        super().__init__(max(part.begin for part in parts), end, horizon)
        self.members, self.weights, self.steps, self.is_smooth = members, weights, steps, is_smooth

    def take(self, rows: Ints) -> MixtureCurves:
        """Return the curves of some rows."""
        return self._with([member.take(rows) for member in self.members])

    def extrapolating(self) -> MixtureCurves:
        """Return the curves to read when the answer leans on their end."""
        return self._with([m._replace(curves=m.curves.extrapolating()) for m in self.members])

    def survival_between(self, start: Floats, stop: Floats) -> Floats:
        """Return S(stop) / S(start)."""
        stop = while_followed(self.parts, start, stop)
        return self._mix(start, lambda member: member.curves.survival_between(start, stop))

    def hazard_between(self, start: Floats, stop: Floats) -> Floats:
        """Return -log(S(stop) / S(start))."""
        return 0 + self.log_drop_between(start, stop)

    def incidence_between(self, cause: int, start: Floats, stop: Floats) -> Floats:
        """Return (F(stop) - F(start)) / S(start)."""
        stop = while_followed(self.parts, start, stop)
        return self._mix(start, lambda member: member.incidence_between(cause, start, stop))

    def area_between(self, start: Floats, stop: Floats, discount: float) -> Floats:
        """Return the discounted area under S / S(start)."""
        areas = self._mix(start, lambda m: m.curves.area_between(start, stop, discount)[:, None])
        return areas[:, 0]

    def first_time_below(self, start: Floats, levels: Floats) -> Floats:
        """Return when S / S(start) first falls below each level."""
        return search_levels(self, start, levels, self.steps, self.is_smooth)

    def _with(self, members: list[Member]) -> MixtureCurves:
        return MixtureCurves(members, self.weights, self.steps, self.is_smooth)

    def _mix(self, start: Floats, read: Callable[[Member], Floats]) -> Floats:
        """Average a table over the members. It is NaN where all their curves are 0 at `start`."""
        never, is_plain = np.full(self.n_rows, -np.inf), np.isneginf(start).all()
        reached = while_followed(self.parts, never, start[:, None])
        total: Floats = np.zeros(1)
        shares: Floats = np.zeros(1)
        for member, share in zip(self.members, self.weights, strict=True):
            if not is_plain:
                share = share * member.curves.survival_between(never, reached)
            total, shares = total + np.where(share > 0, share * read(member), 0), shares + share
        with np.errstate(invalid="ignore"):
            return total / shares
