"""How step curves go on after the end of follow-up.

A tail's answers are for those who lasted to its `origin`: the end of follow-up, or `given` if that
is later. They are NaN for a row whose curve cannot be continued.
"""

from collections.abc import Callable
from functools import partial

import numpy as np

from sksurv_lite._core.ties import just_after
from sksurv_lite._core.typing import Floats
from sksurv_lite._curves.protocol import discounted
from sksurv_lite._curves.stretches import FOREVER, Stretches

Between = Callable[[Floats, Floats], Floats]


class ExponentialTail:
    """The constant hazard of the fewest last fifths of follow-up that hold events."""

    def __init__(self, curves: Stretches, origin: Floats, of_hazard: bool) -> None:
        self.curves, self.origin = curves, origin
        self.rate, self.window = np.full(curves.n_rows, np.nan), np.full(curves.n_rows, -np.inf)
        for fifths in range(1, 6):
            if not len(rows := np.flatnonzero(np.isnan(self.rate) & (curves.end > curves.begin))):
                break
            part = curves.take(rows)
            length = (part.end - part.begin) * fifths / 5
            self.window[rows] = just_after(part.end - length) if fifths < 5 else -np.inf
            between = part.hazard_between if of_hazard else part.log_drop_between
            gathered = between(self.window[rows], FOREVER)[:, 0]
            self.rate[rows] = np.where(gathered > 0, gathered / length, np.nan)
        self.is_unknown = np.isnan(self.rate)

    def gathered(self, stop: Floats) -> Floats:
        """Return the table of what H, or else -log S, gains by `stop`."""
        beyond = stop - self.origin[:, None]
        return np.where(beyond > 0, self.rate[:, None] * beyond, 0)

    def incidence(self, cause: int, stop: Floats) -> Floats:
        """Return the table of a cause's incidence. It keeps its recent share of the events."""
        own = self.curves.incidence_between(cause, self.window, FOREVER)
        with np.errstate(invalid="ignore", divide="ignore"):
            share = own / (1 - self.curves.survival_between(self.window, FOREVER))
        return np.where(stop > self.origin[:, None], -np.expm1(-self.gathered(stop)) * share, 0)

    def time_to_gather(self, log_drop: Floats) -> Floats:
        """Return when -log S has gained more than `log_drop`."""
        return self.origin + log_drop / self.rate

    def area(self, stop: Floats, discount: float) -> Floats:
        """Return the discounted area under S up to `stop`."""
        return discounted(stop - self.origin, self.rate + discount)


class RepeatingTail:
    """The hazard of the last `period` of follow-up, which is the window, again and again."""

    def __init__(self, curves: Stretches, origin: Floats, of_hazard: bool, period: float) -> None:
        self.curves, self.origin, self.period = curves, origin, period
        self.between = curves.hazard_between if of_hazard else curves.log_drop_between
        self.window = just_after(curves.end - period)
        self.is_unknown = period > just_after(curves.end) - curves.begin
        whole = self.between(self.window, FOREVER)
        self.per_period = np.where(self.is_unknown[:, None], np.nan, whole)
        self.first_period, self.first_place = self._fold(origin[:, None])

    def gathered(self, stop: Floats) -> Floats:
        """Return the table of what H, or else -log S, gains by `stop`."""
        periods, place = self._fold_from_origin(stop)
        before, within = self._in_window(self.between, place)
        with np.errstate(invalid="ignore"):
            whole = np.where(self.per_period == 0, 0, periods * self.per_period)
        return np.where(stop > self.origin[:, None], whole + within - before, 0)

    def incidence(self, cause: int, stop: Floats) -> Floats:
        """Return the table of a cause's incidence."""
        periods, place = self._fold_from_origin(stop)
        between = partial(self.curves.incidence_between, cause)
        whole = between(self.window, FOREVER)
        total = self._add_periods(periods, whole, *self._in_window(between, place), 0.0)
        return np.where(stop > self.origin[:, None], total, 0)

    def time_to_gather(self, log_drop: Floats) -> Floats:
        """Return when -log S has gained more than `log_drop`."""
        wanted = log_drop[:, None] + self.between(self.window, self.first_place)
        with np.errstate(invalid="ignore", divide="ignore"):
            periods, rest = np.divmod(wanted, self.per_period)
        place = self.curves.first_time_below(self.window, np.exp(-np.nan_to_num(rest)))
        time = place + (self.first_period + periods + 1) * self.period
        return np.where(self.per_period == 0, np.inf, time)[:, 0]

    def area(self, stop: Floats, discount: float) -> Floats:
        """Return the discounted area under S up to `stop`."""
        periods, place = self._fold_from_origin(stop[:, None])
        whole, before, within = (
            self.curves.area_between(self.window, until, discount)[:, None]
            for until in (self.curves.end, self.first_place[:, 0], place[:, 0])
        )
        return self._add_periods(periods, whole, before, within, discount)[:, 0]

    def _add_periods(
        self, periods: Floats, whole: Floats, before: Floats, within: Floats, discount: float
    ) -> Floats:
        """Sum an amount over whole periods and a part, each shrunk by survival and discount."""
        decay = self.per_period + discount * self.period
        with np.errstate(invalid="ignore"):
            series = np.where(whole == 0, 0, whole * discounted(periods, decay))
            kept = np.where(decay == 0, 1, np.exp(-decay * periods))
        total = series / discounted(np.ones(1), decay) + kept * within - before
        at_origin = self.curves.survival_between(self.window, self.first_place)
        return total / (at_origin * np.exp(-discount * (self.first_place - self.window[:, None])))

    def _fold(self, times: Floats) -> tuple[Floats, Floats]:
        """Return the whole periods after follow-up, and the time in the window that is alike."""
        end, window = self.curves.end[:, None], self.window[:, None]
        periods = np.floor((times - end) / self.period)
        with np.errstate(invalid="ignore"):
            place = times - (periods + 1) * self.period
        return periods, np.fmin(np.fmax(place, window), end)

    def _fold_from_origin(self, stop: Floats) -> tuple[Floats, Floats]:
        periods, place = self._fold(np.maximum(stop, self.origin[:, None]))
        return periods - self.first_period, place

    def _in_window(self, between: Between, place: Floats) -> tuple[Floats, Floats]:
        """Read from the start of the window to the origin's place, and to unsorted places."""
        order = np.argsort(place, axis=1, kind="stable")
        ascending = between(self.window, np.take_along_axis(place, order, axis=1))
        within = np.empty_like(ascending)
        np.put_along_axis(within, order, ascending, axis=1)
        return between(self.window, self.first_place), within


class UnknownTail(ExponentialTail):
    """No guess at all."""

    def __init__(self, curves: Stretches, origin: Floats) -> None:
        self.curves, self.origin = curves, origin
        self.rate, self.window = np.full(curves.n_rows, np.nan), curves.end
        self.is_unknown = np.ones(curves.n_rows, bool)
