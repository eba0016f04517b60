"""Follow-up counted in periods. Period k is the stretch (k - 1, k], and period 0 is time 0."""

from typing import NamedTuple

import numpy as np
from scipy import sparse

from sksurv_lite._core.ties import just_after, just_before
from sksurv_lite._core.typing import Bools, Floats, Ints
from sksurv_lite._data.outcome import Outcome


def in_periods(time: Floats, period: float) -> Floats:
    """Divide, and make whole what is whole but for round-off."""
    count = time / period
    whole = np.round(count)
    return np.where((just_before(count) <= whole) & (whole <= just_after(count)), whole, count)


class Spells(NamedTuple):
    """Each row outlasts (start, stop]. Its event, if any, falls between `stop` and `last`."""

    start: Floats
    stop: Floats
    last: Floats  # the number of the row's last period
    event: Bools

    @classmethod
    def of(cls, outcome: Outcome, period: float) -> Spells:
        """Count an outcome in periods."""
        end = in_periods(outcome.time, period)
        start = np.full(len(end), -1.0)
        if outcome.entry is not None:
            start = in_periods(outcome.entry, period)
        last = np.ceil(end)
        stop = np.where(outcome.event, np.maximum(last - 1, start), end)
        return cls(start, stop, last, outcome.event)


class Exposure:
    """The share of each of some `periods` that each row outlasted, without the table of them."""

    def __init__(self, spells: Spells, periods: Floats) -> None:
        self.n_periods, n_rows = len(periods), len(spells.start)
        # Positions on an axis from which the other periods have been cut
        self.start, self.stop = (_position(ends, periods) for ends in (spells.start, spells.stop))
        self.event: Bools = spells.event & np.isin(spells.last, periods)
        self.last_share = np.where(self.event, spells.last - spells.stop, 0)
        self.last_place: Ints = np.where(self.event, periods.searchsorted(spells.last), 0)

        def by_period(places: Ints, values: Floats) -> sparse.csc_array:
            shape = self.n_periods + 1, n_rows
            return sparse.csc_array((values, places, np.arange(n_rows + 1)), shape)

        (first, entered), (final, reached) = (np.divmod(x, 1) for x in (self.start, self.stop))
        first, final, ones = first.astype(np.intp), final.astype(np.intp), np.ones(n_rows)
        self._whole = by_period(final, ones) - by_period(first, ones)
        self._part = by_period(final, reached) - by_period(first, entered)
        self._last = by_period(self.last_place, self.last_share)

    def gathered(self, hazards: Floats) -> tuple[Floats, Floats]:
        """Return the hazard that each row outlasted, and that of its event's period."""
        own, before = np.append(hazards, 0), np.append(0, np.cumsum(hazards))
        return before @ self._whole + own @ self._part, own @ self._last

    def outlasting(self, values: Floats, rows: slice = slice(None)) -> Floats:
        """Sum the values of some rows into each period, by their share of it."""
        later = np.cumsum((self._whole[:, rows] @ values)[::-1], axis=0)[::-1]
        return later[1:] + (self._part[:, rows] @ values)[:-1]

    def ending(self, values: Floats, rows: slice = slice(None)) -> Floats:
        """Sum the values of some rows into the period of their event, by their share of it."""
        return (self._last[:, rows] @ values)[:-1]

    def table(self, rows: Ints | slice, periods: slice) -> Floats:
        """Return the share of some periods in which some rows were at risk."""
        places = np.arange(self.n_periods)[periods]
        stop = (self.stop[rows] + self.last_share[rows])[:, None]
        shares = np.minimum(stop, places + 1) - np.maximum(self.start[rows, None], places)
        return np.maximum(shares, 0, out=shares)


def _position(ends: Floats, periods: Floats) -> Floats:
    whole, part = np.divmod(ends, 1)
    return periods.searchsorted(whole, side="right") + part * np.isin(whole + 1, periods)
