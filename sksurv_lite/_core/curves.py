"""Everything that follows from a step curve: conditioning, tails, quantiles and means."""

from abc import ABC, abstractmethod
from typing import Protocol

import numpy as np

from sksurv_lite._core.checks import warn
from sksurv_lite._core.target import TIE_TOLERANCE
from sksurv_lite._core.typing import Bools, Floats, Ints

# A curve this close to a level, relative to its size, sits on it.
LEVEL_TOLERANCE = 1e-10
_FOREVER = np.full((1, 1), np.inf)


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

    A model supplies the abstract methods, and takes its curves as flat after `end`. In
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

    @abstractmethod
    def take(self, rows: Ints) -> "StepCurves":
        """Return the curves of some ascending rows, so that only they pay for a tail or a check."""

    def survival(self, times: Floats, given: Floats | None, tail: str | None) -> Floats:
        """Return S at `times` after `given`, of shape (n_rows, len(times))."""
        start, stop = self._start(given), _stop(times, given)
        survival = self.survival_between(start, _past_round_off(stop))
        suspects = np.isnan(survival[:, :1].sum(axis=1))
        if len(rows := self._rows_past_end(start, stop, tail)):
            survival[rows] *= np.exp(-self._extra(rows, start, stop, tail, of_hazard=False))
        return self._blank_the_ended(survival, given, suspects)

    def cumulative_hazard(self, times: Floats, given: Floats | None, tail: str | None) -> Floats:
        """Return the hazard gathered in `times` after `given`."""
        start, stop = self._start(given), _stop(times, given)
        hazard = self.hazard_between(start, _past_round_off(stop))
        if len(rows := self._rows_past_end(start, stop, tail)):
            hazard[rows] += self._extra(rows, start, stop, tail, of_hazard=True)
        return self._blank_the_ended(hazard, given, np.ones(self.n_rows, bool))

    def quantile(self, share: float, given: Floats | None, tail: str | None) -> Floats:
        """Return the time after `given` by which `share` has had the event."""
        start, level = self._start(given), 1 - share
        band = level * np.array([1 + LEVEL_TOLERANCE, 1 - LEVEL_TOLERANCE])
        reaches, leaves = self.first_time_below(start, band).T
        # Where the curve sits on the level, take the middle of that stretch.
        time = (reaches + np.minimum(leaves, self.end)) / 2
        suspects = ~np.isfinite(time)
        if tail != "flat" and len(rows := np.flatnonzero(suspects)):
            left, rate = self.take(rows)._tail(start[rows], tail)
            with np.errstate(divide="ignore", invalid="ignore"):
                time[rows] = np.maximum(start, self.end)[rows] + np.log(left / level) / rate
            suspects[rows] = np.isnan(left)
        return self._blank_the_ended(time if given is None else time - given, given, suspects)

    def mean(self, horizon: Floats | None, given: Floats | None, tail: str | None) -> Floats:
        """Return the mean time survived after `given`, up to `horizon`."""
        start = self._start(given)
        stop = self.horizon if horizon is None else horizon if given is None else given + horizon
        area = self.area_between(start, np.minimum(stop, self.end))
        suspects = ~(area > 0)
        beyond = _time_beyond(self.end, start, stop[:, None])[:, 0]
        if len(rows := np.flatnonzero(beyond > 0)):
            left, rate = self.take(rows)._tail(start[rows], tail)
            with np.errstate(invalid="ignore"):
                length = np.where(rate == 0, beyond[rows], -np.expm1(-rate * beyond[rows]) / rate)
                area[rows] += np.where(left > 0, left * length, 0)
        return self._blank_the_ended(area, given, suspects)

    def _start(self, given: Floats | None) -> Floats:
        return np.full(self.n_rows, -np.inf) if given is None else _past_round_off(given)

    def _log_drop_between(self, start: Floats, stop: Floats) -> Floats:
        with np.errstate(divide="ignore"):
            return -np.log(self.survival_between(start, stop))

    def _rows_past_end(self, start: Floats, stop: Floats, tail: str | None) -> Ints:
        if tail == "flat":
            return np.empty(0, np.intp)
        return np.flatnonzero(_time_beyond(self.end, start, stop[:, -1:]) > 0)

    def _extra(
        self, rows: Ints, start: Floats, stop: Floats, tail: str | None, of_hazard: bool
    ) -> Floats:
        """Return what H, or else -log S, gains after the end of follow-up of the `rows`."""
        beyond = _time_beyond(self.end[rows], start[rows], stop if len(stop) == 1 else stop[rows])
        rate = self.take(rows)._tail(start[rows], tail, of_hazard)[1][:, None]
        return np.multiply(
            rate, beyond, out=np.zeros_like(beyond), where=(beyond > 0) & (rate != 0)
        )

    def _tail(
        self, start: Floats, tail: str | None, of_hazard: bool = False
    ) -> tuple[Floats, Floats]:
        """Return S(end) / S(start), and the hazard rate from then on: NaN if it is unknown."""
        left = self.survival_between(start, _FOREVER)[:, 0]
        goes_on = (left > 0) & (tail != "flat")
        rate = np.where(goes_on, np.nan, 0)
        if tail is None and goes_on.any():
            warn(
                f"The answer for {goes_on.sum()} row(s) lies past the end of follow-up (as early "
                f"as time {self.end[goes_on].min():g}), where the curve is unknown, so it is NaN. "
                "Pass tail='exponential' to go on at the recent hazard, or tail='flat' for no more "
                "risk."
            )
        elif goes_on.any():
            self._fill_recent_rates(rate, of_hazard)
        return left, rate

    def _fill_recent_rates(self, rate: Floats, of_hazard: bool) -> None:
        """Replace each NaN by the rate in the fewest last fifths of follow-up that hold events."""
        for fifths in range(1, 6):
            if not len(rows := np.flatnonzero(np.isnan(rate) & (self.end > self.begin))):
                break
            part = self.take(rows)
            window = (part.end - part.begin) * fifths / 5
            start = part._start(part.end - window if fifths < 5 else None)
            between = part.hazard_between if of_hazard else part._log_drop_between
            gathered = between(start, _FOREVER)[:, 0]
            rate[rows] = np.where(gathered > 0, gathered / window, np.nan)
        if n_unknown := np.isnan(rate).sum():
            warn(
                f"{n_unknown} row(s) have a curve with no events, so tail='exponential' has no "
                "hazard to continue and the answer past the end of follow-up is NaN."
            )

    def _blank_the_ended(self, result: Floats, given: Floats | None, suspects: Bools) -> Floats:
        """Give NaN, with a warning, to those of the `suspects` whose curve is 0 at `given`."""
        if given is not None and len(rows := np.flatnonzero(suspects)):
            start = _past_round_off(given[rows])
            ended = rows[np.isnan(self.take(rows).survival_between(start, start[:, None])[:, 0])]
            if len(ended):
                warn(
                    f"For {len(ended)} row(s) the survival curve is 0 at `given`: the model has "
                    "nobody who lasted that long, so the answer is NaN."
                )
                result[ended] = np.nan
        return result


def _time_beyond(end: Floats, start: Floats, stop: Floats) -> Floats:
    """Return how much of (start, stop] lies after the `end` of follow-up."""
    return np.maximum(stop - np.maximum(start, _past_round_off(end))[:, None], 0)


def _stop(times: Floats, given: Floats | None) -> Floats:
    return times[None, :] if given is None else given[:, None] + times


def _past_round_off(times: Floats) -> Floats:
    return times * (1 + TIE_TOLERANCE)
