"""Curves that fall in a straight line across intervals, and are flat between them."""

from typing import NamedTuple

import numpy as np
from scipy.special import gammainc

from sksurv_lite._core.jit import kernel
from sksurv_lite._core.segments import last_at_most
from sksurv_lite._core.ties import just_after
from sksurv_lite._core.typing import Floats, Ints
from sksurv_lite._curves.proportional import Baselines
from sksurv_lite._curves.protocol import discounted
from sksurv_lite._curves.step import StepCurves


class Place(NamedTuple):
    """Where times lie on a curve."""

    step: Ints  # the last that is complete
    share: Floats  # of the way through the next
    log_drop: Floats


class SlopedCurves(StepCurves):
    """The `baselines`, with each step spread evenly from its `lower` end to its time."""

    def __init__(self, baselines: Baselines, lower: Floats, groups: Ints) -> None:
        super().__init__(baselines.begin, baselines.ends[groups])
        self.baselines, self.lower, self.groups = baselines, lower, groups

    def take(self, rows: Ints) -> SlopedCurves:
        """Return the curves of some rows."""
        return SlopedCurves(self.baselines, self.lower, self.groups[rows])

    def locate(self, times: Floats) -> Place:
        """Place a table of times, which has one row or one for each curve."""
        upper, _, log_drop, bounds, ends, _ = self.baselines
        if len(times) == 1 and len(ends) < self.n_rows:  # look up once a group, not once a row
            shared = SlopedCurves(self.baselines, self.lower, np.arange(len(ends))).locate(times)
            return Place._make(part.take(self.groups, axis=0) for part in shared)
        times = np.array(np.broadcast_to(times, (self.n_rows, times.shape[1])))
        step = last_at_most(upper, bounds, self.groups, times)
        coming = self._next(step)
        opens = just_after(self.lower[coming])
        with np.errstate(invalid="ignore", divide="ignore"):
            share = (times - opens) / (upper[coming] - opens)
        share = np.where((coming > step) & (times > opens), share, 0)
        return Place(step, share, log_drop[step] - np.log1p(-share * self._fall(step, coming)))

    def hazard_between(self, start: Floats, stop: Floats) -> Floats:
        """Return H(stop) - H(start), where H sums the share that each step takes."""
        hazard = self.baselines.hazard
        before, after = (
            hazard[step] + share * (hazard[self._next(step)] - hazard[step])
            for step, share, _ in (self.locate(start[:, None]), self.locate(stop))
        )
        return after - before

    def survival_between(self, start: Floats, stop: Floats) -> Floats:
        """Return S(stop) / S(start)."""
        with np.errstate(invalid="ignore"):  # inf - inf where S(start) is 0
            return np.exp(self.locate(start[:, None]).log_drop - self.locate(stop).log_drop)

    def first_time_below(self, start: Floats, levels: Floats) -> Floats:
        """Return when S / S(start) first falls below each level."""
        upper, _, log_drop, bounds, *_ = self.baselines
        targets = self.locate(start[:, None]).log_drop - np.log(levels)
        step = last_at_most(log_drop, bounds, self.groups, targets)
        coming = self._next(step)
        with np.errstate(invalid="ignore", divide="ignore"):
            share = -np.expm1(log_drop[step] - targets) / self._fall(step, coming)
            time = self.lower[coming] + share * (upper[coming] - self.lower[coming])
        return np.where(coming > step, time, np.inf)

    def area_between(self, start: Floats, stop: Floats, discount: float) -> Floats:
        """Return the discounted area under S / S(start): what is left, less that after `stop`."""
        times, _, log_drop, bounds, ends, _ = self.baselines
        every = SlopedCurves(
            self.baselines, self.lower, np.arange(len(ends)).repeat(np.diff(bounds))
        )
        steps = Place(np.arange(len(times))[:, None], np.zeros((len(times), 1)), log_drop[:, None])
        left = _add_later(*every._until_next(steps, np.maximum(times, 0)[:, None], discount))

        def left_at(time: Floats) -> Floats:
            place = self.locate(time)
            area, worth = self._until_next(place, time, discount)
            return area + worth * left[self._next(place.step)[:, 0]]

        origin = np.maximum(start, 0)[:, None]
        until = np.maximum(stop[:, None], origin)
        at_origin, at_stop = self.survival_between(start, np.hstack([origin, until])).T
        at_stop = at_stop * np.exp(-discount * (until - origin)[:, 0])
        return np.where(stop > start, at_origin * left_at(origin) - at_stop * left_at(until), 0.0)

    def _until_next(self, place: Place, time: Floats, discount: float) -> tuple[Floats, Floats]:
        """Return the area until the next step is complete, and the worth of what is left then."""
        coming, log_drop = self._next(place.step), self.baselines.log_drop
        has_next = coming > place.step
        until = np.maximum(
            np.where(has_next, self.baselines.times[coming], self.end[:, None]), time
        )
        opens = np.where(has_next, np.maximum(self.lower[coming], time), until)
        kept = np.exp(
            np.where(has_next, place.log_drop, 0) - np.where(has_next, log_drop[coming], 0)
        )
        width = until - opens
        ramp, decay = width / 2, np.maximum(discount * width, 1e-100)
        if discount:  # the integral of (t / width) exp(-discount t)
            ramp = width * gammainc(2, decay) / decay**2
        area = (
            discounted(until - time, discount)
            - (1 - kept) * np.exp(discount * (time - opens)) * ramp
        )
        return area[:, 0], (has_next * kept * np.exp(discount * (time - until)))[:, 0]

    def _next(self, step: Ints) -> Ints:
        """Return the step after each, or the same one if it is the last of its curve."""
        return np.minimum(step + 1, self.baselines.bounds[self.groups + 1, None] - 1)

    def _fall(self, step: Ints, coming: Ints) -> Floats:
        """Return the share of S that the coming step takes."""
        log_drop = self.baselines.log_drop
        return -np.expm1(
            np.where(coming > step, log_drop[step], 0)
            - np.where(coming > step, log_drop[coming], 0)
        )


@kernel
def _add_later(area: Floats, worth: Floats) -> Floats:
    """Return the area from each step to the end of its curve, where `worth` is 0."""
    left, later = np.empty(len(area)), 0.0
    for step in range(len(area) - 1, -1, -1):
        left[step] = later = area[step] + worth[step] * later
    return left
