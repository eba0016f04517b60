"""Everything that follows from a step curve: conditioning, tails, quantiles and means."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from typing import Protocol

import numpy as np

from sksurv_lite._core.checks import warn
from sksurv_lite._core.target import TIE_TOLERANCE
from sksurv_lite._core.typing import Bools, Floats

# A curve this close to a level, relative to its size, sits on it.
LEVEL_TOLERANCE = 1e-10


class Curves(Protocol):
    """The predicted curves of a batch of rows. `given` is None or has one value a row."""

    n_rows: int

    def survival(self, times: Floats, given: Floats | None, tail: str | None) -> Floats:
        """Return S at `times` after `given`, of shape (n_rows, len(times))."""

    def cumulative_hazard(self, times: Floats, given: Floats | None, tail: str | None) -> Floats:
        """Return the hazard gathered in `times` after `given`."""

    def quantile(self, share: float, given: Floats | None, tail: str | None) -> Floats:
        """Return the time after `given` by which `share` has had the event."""

    def mean(self, horizon: Floats | None, given: Floats | None, tail: str | None) -> Floats:
        """Return the mean time survived after `given`, up to `horizon`."""


class StepCurves(ABC):
    """Curves that are right-continuous steps, known up to the end of each row's follow-up.

    A model supplies the four abstract methods, and takes its curves as flat after `end`. In
    them `start` has shape (n_rows,) and is -inf for "before any event"; a step at `start` is
    left out and a step at `stop` is counted. Both already allow for round-off.

    Parameters
    ----------
    begin : float
        When follow-up began.
    end : ndarray of shape (n_rows,)
        When each row's follow-up ends.
    horizon : ndarray of shape (n_rows,), optional
        The default horizon of the mean, if it is not `end`.
    """

    def __init__(self, begin: float, end: Floats, horizon: Floats | None = None) -> None:
        self.n_rows = len(end)
        self.begin, self.end = begin, end
        self.horizon = end if horizon is None else horizon

    @abstractmethod
    def hazard_between(self, start: Floats, stop: Floats) -> Floats:
        """Return H(stop) - H(start), (n_rows, m), for `stop` of shape (1, m) or (n_rows, m).

        Each row of `stop` is ascending and is at least that row's `start`.
        """

    @abstractmethod
    def survival_between(self, start: Floats, stop: Floats) -> Floats:
        """Return S(stop) / S(start), shaped like `hazard_between`; NaN where S(start) is 0."""

    @abstractmethod
    def area_between(self, start: Floats, stop: Floats) -> Floats:
        """Return the area under S / S(start) from max(start, 0) to `stop`, of shape (n_rows,).

        No `stop` is after `end`. The area is 0 where `stop` is not after `start`.
        """

    @abstractmethod
    def first_time_below(self, start: Floats, levels: Floats) -> Floats:
        """Return when S / S(start) first falls below each of the descending `levels`, or inf.

        The shape is (n_rows, len(levels)).
        """

    def survival(self, times: Floats, given: Floats | None, tail: str | None) -> Floats:
        """Return S at `times` after `given`, of shape (n_rows, len(times))."""
        start, stop = self._start(given), _stop(times, given)
        survival = self.survival_between(start, _past_round_off(stop))
        if (extra := self._extra_hazard(self._log_drop_between, start, stop, tail)) is not None:
            survival *= np.exp(-extra)
        return self._blank_the_ended(survival, given)

    def cumulative_hazard(self, times: Floats, given: Floats | None, tail: str | None) -> Floats:
        """Return the hazard gathered in `times` after `given`."""
        start, stop = self._start(given), _stop(times, given)
        hazard = self.hazard_between(start, _past_round_off(stop))
        if (extra := self._extra_hazard(self.hazard_between, start, stop, tail)) is not None:
            hazard += extra
        return self._blank_the_ended(hazard, given)

    def quantile(self, share: float, given: Floats | None, tail: str | None) -> Floats:
        """Return the time after `given` by which `share` has had the event."""
        start, level = self._start(given), 1 - share
        band = level * np.array([1 + LEVEL_TOLERANCE, 1 - LEVEL_TOLERANCE])
        reaches, leaves = self.first_time_below(start, band).T
        # Where the curve sits on the level, take the middle of that stretch.
        time = (reaches + np.minimum(leaves, self.end)) / 2
        left = self._survival_at_end(start) if np.isinf(time).any() else np.zeros(self.n_rows)
        unreached = np.isinf(time) & (left > 0)
        if tail != "flat" and unreached.any():
            rate = self._tail_rate(self._log_drop_between, unreached, tail)[unreached]
            wait = np.log(left[unreached] / level) / rate
            time[unreached] = np.maximum(start, self.end)[unreached] + wait
        return self._blank_the_ended(time if given is None else time - given, given)

    def mean(self, horizon: Floats | None, given: Floats | None, tail: str | None) -> Floats:
        """Return the mean time survived after `given`, up to `horizon`."""
        start = self._start(given)
        stop = self.horizon if horizon is None else horizon if given is None else given + horizon
        area = self.area_between(start, np.minimum(stop, self.end))
        beyond = self._time_beyond(start, stop[:, None])[:, 0]
        if beyond.any():
            left = self._survival_at_end(start)
            rows = (beyond > 0) & (left > 0)
            length = beyond[rows]
            if tail != "flat" and rows.any():
                rate = self._tail_rate(self._log_drop_between, rows, tail)[rows]
                length = -np.expm1(-rate * length) / rate
            area[rows] += left[rows] * length
        return self._blank_the_ended(area, given)

    def _start(self, given: Floats | None) -> Floats:
        return np.full(self.n_rows, -np.inf) if given is None else _past_round_off(given)

    def _survival_at_end(self, start: Floats) -> Floats:
        return self.survival_between(start, np.full((1, 1), np.inf))[:, 0]

    def _log_drop_between(self, start: Floats, stop: Floats) -> Floats:
        with np.errstate(divide="ignore"):
            return -np.log(self.survival_between(start, stop))

    def _time_beyond(self, start: Floats, stop: Floats) -> Floats:
        """Return how much of (start, stop] lies after the end of follow-up."""
        return np.maximum(stop - np.maximum(start, _past_round_off(self.end))[:, None], 0)

    def _extra_hazard(
        self, between: Callable[..., Floats], start: Floats, stop: Floats, tail: str | None
    ) -> Floats | None:
        """Return the hazard gathered after the end of follow-up, or None if there is none."""
        if tail == "flat" or not (stop[:, -1:] > _past_round_off(self.end)[:, None]).any():
            return None
        beyond = self._time_beyond(start, stop)
        rows = (beyond[:, -1] > 0) & (self._survival_at_end(start) > 0)
        if not rows.any():
            return None
        rate = np.where(rows, self._tail_rate(between, rows, tail), 0)[:, None]
        return np.multiply(
            rate, beyond, out=np.zeros_like(beyond), where=(beyond > 0) & (rate != 0)
        )

    def _tail_rate(self, between: Callable[..., Floats], rows: Bools, tail: str | None) -> Floats:
        """Return the hazard rate after the end of follow-up: NaN, with a warning, if unknown."""
        rate = np.full(self.n_rows, np.nan)
        if tail is None:
            warn(
                f"The answer for {rows.sum()} row(s) lies past the end of follow-up (as early as "
                f"time {self.end[rows].min():g}), where the curve is unknown, so it is NaN. Pass "
                "tail='exponential' to go on at the recent hazard, or tail='flat' for no more risk."
            )
            return rate
        unknown = rows & (self.end > self.begin)
        for fifths in range(1, 6):
            window = (self.end - self.begin) * fifths / 5
            start = self._start(self.end - window if fifths < 5 else None)
            gathered = between(start, np.full((1, 1), np.inf))[:, 0]
            found = unknown & (gathered > 0)
            rate[found] = gathered[found] / window[found]
            unknown &= ~found
            if not unknown.any():
                break
        if n_unknown := np.isnan(rate[rows]).sum():
            warn(
                f"{n_unknown} row(s) have a curve with no events, so tail='exponential' has no "
                "hazard to continue and the answer past the end of follow-up is NaN."
            )
        return rate

    def _blank_the_ended(self, result: Floats, given: Floats | None) -> Floats:
        if given is not None:
            start = self._start(given)
            ended = np.isnan(self.survival_between(start, start[:, None])[:, 0])
            if ended.any():
                warn(
                    f"For {ended.sum()} row(s) the survival curve is 0 at `given`: the model has "
                    "nobody who lasted that long, so the answer is NaN."
                )
                result[ended] = np.nan
        return result


def _stop(times: Floats, given: Floats | None) -> Floats:
    return times[None, :] if given is None else given[:, None] + times


def _past_round_off(times: Floats) -> Floats:
    return times * (1 + TIE_TOLERANCE)
