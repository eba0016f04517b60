"""Everything that follows from a step curve: conditioning, tails, quantiles and means."""

from collections.abc import Callable
from typing import Self

import numpy as np

from sksurv_lite._core.checks import warn
from sksurv_lite._core.ties import just_after
from sksurv_lite._core.typing import Bools, Floats, Ints
from sksurv_lite._curves.protocol import Curves, Tail, discounted, row_blocks
from sksurv_lite._curves.stretches import FOREVER, Stretches
from sksurv_lite._curves.tails import ExponentialTail, RepeatingTail, UnknownTail

# A curve this close to a level, relative to its size, sits on it.
_LEVEL_TOLERANCE = 1e-10


class StepCurves(Stretches, Curves):
    """The `Curves` of a model that supplies `Stretches`.

    Parameters
    ----------
    begin : float
        When follow-up began.
    end : ndarray of shape (n_rows,)
        When each row's follow-up ends.
    horizon : ndarray of shape (n_rows,), optional
        The default horizon of the mean, if it is not `end`.
    """

    # A table is filled in blocks of rows, which shrink by this factor. Curves that are cheap to
    # `take` gain from blocks that stay in cache.
    scratch = 1

    def __init__(self, begin: float, end: Floats, horizon: Floats | None = None) -> None:
        self.n_rows = len(end)
        self.begin, self.end = begin, end
        self.horizon = end if horizon is None else horizon

    def extrapolating(self) -> Self:
        """Return the curves to read when the answer leans on their end, by `given` or a tail."""
        return self

    def survival(self, times: Floats, given: Floats | None, tail: Tail) -> Floats:
        """Return S at `times` after `given`."""
        return self._table(_Reading.survival, times, given, tail)

    def cumulative_hazard(self, times: Floats, given: Floats | None, tail: Tail) -> Floats:
        """Return the hazard gathered in `times` after `given`."""
        return self._table(_Reading.cumulative_hazard, times, given, tail)

    def incidence(self, cause: int, times: Floats, given: Floats | None, tail: Tail) -> Floats:
        """Return the chance of one cause in `times` after `given`."""
        return self._table(lambda reading, at: reading.incidence(cause, at), times, given, tail)

    def quantile(self, share: float, given: Floats | None, tail: Tail) -> Floats:
        """Return the time after `given` by which `share` has had the event."""
        with _Blanks(tail) as blanks:
            return _Reading(self, given, blanks).quantile(share)

    def mean(
        self, horizon: Floats | None, given: Floats | None, tail: Tail, discount: float
    ) -> Floats:
        """Return the discounted mean time survived after `given`, up to `horizon`."""
        with _Blanks(tail) as blanks:
            return _Reading(self, given, blanks).mean(horizon, discount)

    def _table(
        self,
        read: Callable[[_Reading, Floats], Floats],
        times: Floats,
        given: Floats | None,
        tail: Tail,
    ) -> Floats:
        table = np.empty((self.n_rows, len(times)))
        with _Blanks(tail) as blanks:
            for rows in row_blocks(self.n_rows, len(times) * self.scratch) if len(times) else ():
                if len(rows) == self.n_rows:
                    return read(_Reading(self, given, blanks), times)
                part = _Reading(self.take(rows), None if given is None else given[rows], blanks)
                table[rows[0] : rows[-1] + 1] = read(part, times)
        return table


class _Blanks:
    """Counts the answers that are NaN, to warn once of each reason when the reading is done."""

    def __init__(self, tail: Tail) -> None:
        self.tail, self.n_unknown, self.earliest_end, self.n_ended = tail, 0, np.inf, 0

    def __enter__(self) -> Self:
        return self

    def __exit__(self, error: type[BaseException] | None, *_: object) -> None:
        if error is None and self.n_unknown:
            warn(self._why_unknown())
        if error is None and self.n_ended:
            warn(
                f"For {self.n_ended} row(s) the survival curve is 0 at `given`: the model has "
                "nobody who lasted that long, so the answer is NaN."
            )

    def _why_unknown(self) -> str:
        if self.tail is None:
            return (
                f"The answer for {self.n_unknown} row(s) lies past the end of follow-up (as early "
                f"as time {self.earliest_end:g}), where the curve is unknown, so it is NaN. "
                "Pass tail='exponential' to go on at the recent hazard, or tail='flat' for no more "
                "risk."
            )
        fault = "no events" if self.tail == "exponential" else "a shorter follow-up than the period"
        return (
            f"{self.n_unknown} row(s) have a curve with {fault}, so tail={self.tail!r} has no "
            "hazard to continue and the answer past the end of follow-up is NaN."
        )


class _Reading:
    """One call's view of some curves: from `given` on, and past their end by a tail."""

    def __init__(self, curves: StepCurves, given: Floats | None, blanks: _Blanks) -> None:
        self.given, self.tail, self.blanks = given, blanks.tail, blanks
        is_plain = given is None and self.tail in (None, "flat")
        self.curves = curves if is_plain else curves.extrapolating()
        self.start = np.full(curves.n_rows, -np.inf) if given is None else just_after(given)

    def survival(self, times: Floats) -> Floats:
        stop = self._stop(times)
        survival = self.curves.survival_between(self.start, stop)
        suspects = np.isnan(survival[:, 0])
        if late := self._continue(self._is_late(times)):
            rows, _, tail = late
            survival[rows] *= np.exp(-tail.gathered(self._tail_stop(times, rows)))
        return self._blank_the_ended(survival, suspects)

    def cumulative_hazard(self, times: Floats) -> Floats:
        hazard = self.curves.hazard_between(self.start, self._stop(times))
        if late := self._continue(self._is_late(times), of_hazard=True):
            rows, _, tail = late
            hazard[rows] += tail.gathered(self._tail_stop(times, rows))
        return self._blank_the_ended(hazard, np.ones(len(hazard), bool))

    def incidence(self, cause: int, times: Floats) -> Floats:
        incidence = self.curves.incidence_between(cause, self.start, self._stop(times))
        if late := self._continue(self._is_late(times)):
            rows, left, tail = late
            incidence[rows] += left[:, None] * tail.incidence(cause, self._tail_stop(times, rows))
        return self._blank_the_ended(incidence, np.isnan(incidence[:, 0]))

    def quantile(self, share: float) -> Floats:
        band = (1 - share) * np.array([1 + _LEVEL_TOLERANCE, 1 - _LEVEL_TOLERANCE])
        levels = np.tile(band, (len(self.start), 1))
        reaches, leaves = self.curves.first_time_below(self.start, levels).T
        # Where the curve sits on the level, take the middle of that stretch.
        time = (reaches + np.minimum(leaves, self.curves.end)) / 2
        suspects = ~np.isfinite(time)
        if late := self._continue(suspects):
            rows, left, tail = late
            time[rows] = sum(tail.time_to_gather(np.log(left / level)) for level in band) / 2
            suspects[rows] = False
        return self._blank_the_ended(time if self.given is None else time - self.given, suspects)

    def mean(self, horizon: Floats | None, discount: float) -> Floats:
        curves, start = self.curves, self.start
        now = 0 if self.given is None else self.given
        stop = curves.horizon if horizon is None else now + horizon
        area = curves.area_between(start, np.minimum(stop, curves.end), discount)
        suspects, origin = ~(area > 0), self._origin()
        worth = np.exp(-discount * (origin - now)) if discount else np.ones(len(origin))
        if self.tail == "flat" and len(rows := np.flatnonzero(stop > origin)):
            left = curves.take(rows).survival_between(start[rows], FOREVER)[:, 0] * worth[rows]
            length = discounted((stop - origin)[rows], discount)
            area[rows] += np.multiply(left, length, out=np.zeros(len(rows)), where=left > 0)
        elif late := self._continue(stop > origin):
            rows, left, tail = late
            area[rows] += left * worth[rows] * tail.area(stop[rows], discount)
        return self._blank_the_ended(area, suspects)

    def _stop(self, times: Floats) -> Floats:
        return just_after(times[None, :] if self.given is None else self.given[:, None] + times)

    def _tail_stop(self, times: Floats, rows: Ints) -> Floats:
        """Return `_stop` of some rows, but no later than the origin if it ties with it."""
        stop = times[None, :] if self.given is None else self.given[rows, None] + times
        origin = self._origin()[rows, None]
        return np.where(stop > origin, just_after(stop), origin)

    def _origin(self) -> Floats:
        return np.maximum(self.start, just_after(self.curves.end))

    def _is_late(self, times: Floats) -> Bools:
        return (times[-1] if self.given is None else self.given + times[-1]) > self._origin()

    def _continue(
        self, is_late: Bools, of_hazard: bool = False
    ) -> tuple[Ints, Floats, ExponentialTail | RepeatingTail] | None:
        """Return the late rows that go on, the share of each that is left, and their tail."""
        if self.tail == "flat" or not len(rows := np.flatnonzero(is_late)):
            return None
        curves = self.curves.take(rows)
        left = curves.survival_between(self.start[rows], FOREVER)[:, 0]
        if not len(going := np.flatnonzero(left > 0)):
            return None
        curves, rows = curves.take(going), rows[going]
        origin = self._origin()[rows]
        tail: ExponentialTail | RepeatingTail
        if self.tail is None:
            tail = UnknownTail(curves, origin)
        elif self.tail == "exponential":
            tail = ExponentialTail(curves, origin, of_hazard)
        else:
            tail = RepeatingTail(curves, origin, of_hazard, float(self.tail))
        self.blanks.n_unknown += int(tail.is_unknown.sum())
        self.blanks.earliest_end = min(self.blanks.earliest_end, curves.end.min())
        return rows, left[going], tail

    def _blank_the_ended(self, result: Floats, suspects: Bools) -> Floats:
        """Give NaN to those of the `suspects` whose curve is 0 at `given`."""
        if self.given is not None and len(rows := np.flatnonzero(suspects)):
            start = self.start[rows]
            at_start = self.curves.take(rows).survival_between(start, start[:, None])[:, 0]
            result[ended := rows[np.isnan(at_start)]] = np.nan
            self.blanks.n_ended += len(ended)
        return result
