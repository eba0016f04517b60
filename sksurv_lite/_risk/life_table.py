"""The counts behind Kaplan-Meier and Nelson-Aalen curves, and their variances."""

from typing import NamedTuple

import numpy as np

from sksurv_lite._core.jit import kernel
from sksurv_lite._core.segments import cumsum_within, group_rows, last_at_most
from sksurv_lite._core.state import stored
from sksurv_lite._core.ties import just_after, just_before
from sksurv_lite._core.typing import Bools, Floats, Ints
from sksurv_lite._data.outcome import Outcome
from sksurv_lite._risk.jackknife import jackknife_covariance
from sksurv_lite._risk.risk_sets import Slots, index_times


@stored
class LifeTable(NamedTuple):
    """One line for each time at which a row enters or ends, group after group."""

    times: Floats
    bounds: Ints
    at_risk: Floats
    events: Floats
    censored: Floats
    log_drop: Floats  # -log S
    area: Floats  # under S, up to this time
    # With I the error in -log S, and J the same with each step multiplied by its `area`, these
    # are var(I), cov(I, J) and var(J). A mean with area A then has the variance of A * I - J.
    variance: Floats
    cross_variance: Floats
    area_variance: Floats

    @property
    def ends(self) -> Floats:
        """When the follow-up of each group ends."""
        return self.times[self.bounds[1:] - 1]

    @property
    def groups(self) -> Ints:
        """The group of each line."""
        return np.arange(len(self.bounds) - 1).repeat(np.diff(self.bounds))

    def lines_at(self, times: Floats) -> Ints:
        """Return each group's last line at or before each time: one before its first if none."""
        groups = np.arange(len(self.bounds) - 1)
        targets = times[None].repeat(len(groups), axis=0)
        lines = last_at_most(self.times, self.bounds, groups, targets)
        return lines - (self.times[lines] > targets)

    def read(self, times: Floats, *columns: Floats) -> Floats:
        """Read cumulative columns at `times`, of shape (n_columns, n_groups, n_times)."""
        lines = self.lines_at(just_after(times))
        return np.where(lines < self.bounds[:-1, None], 0.0, [column[lines] for column in columns])

    def so_far(self, times: Floats, counts: Floats) -> Floats:
        """Sum `counts`, which has one value a line, over each group's lines up to each time."""
        return self.read(times, cumsum_within(counts, self.bounds, False))[0]

    def log_drop_at(self, times: Floats) -> Floats:
        """Read -log S, which is NaN past the end of follow-up unless S has reached 0."""
        log_drop = self.read(times, self.log_drop)[0]
        past_end = times > just_after(self.ends[:, None])
        return np.where(past_end & np.isfinite(log_drop), np.nan, log_drop)

    def at_risk_at(self, times: Floats) -> Floats:
        """Return the weight at risk at `times`, of shape (n_groups, n_times).

        At the very start of follow-up, that is those who enter then.
        """
        lines = self.lines_at(np.nextafter(just_before(times), -1)) + 1
        firsts = self.bounds[:-1]
        begin = self.times[firsts].min()
        starters = (self.at_risk[firsts] == 0) & (self.times[firsts] <= just_after(begin))
        at_begin = (just_before(times) <= begin) & (begin <= just_after(times))
        lines[np.ix_(starters, at_begin)] += 1
        return np.where(lines < self.bounds[1:, None], self.at_risk.take(lines, mode="clip"), 0.0)


class Tally(NamedTuple):
    """The weight at risk and lost to the event in each slot, and their ratio: the hazard."""

    at_risk: Floats
    events: Floats
    jumps: Floats  # exactly 1 where all who are at risk have the event, and 0 where nobody is


def tally(slots: Slots, event: Bools, weight: Floats) -> Tally:
    """Count the rows in each slot."""
    return _tally_ends(slots, event, weight, *slots.ending_by(event, weight))


def _tally_ends(
    slots: Slots, event: Bools, weight: Floats, censored: Floats, events: Floats
) -> Tally:
    """Count from the weight that ends in each slot. `censored` is overwritten."""
    counts = Tally(censored, events, np.empty(len(events)))
    entering = change_in_spared = None
    if slots.first is not None:
        entering, change_in_spared = np.full(len(events), 0.0), np.full(len(events) + 1, 0)
        _count_entries(slots.first, slots.last, event, weight, entering, change_in_spared)
    _fill_tally(slots.bounds, entering, change_in_spared, counts)
    return counts


@kernel
def _count_entries(
    first: Ints, last: Ints, event: Bools, weight: Floats, entering: Floats, change_in_spared: Ints
) -> None:
    """Entries are subtracted, which leaves round-off, so count rows to know when none is spared."""
    for row in range(len(last)):
        entering[first[row]] += weight[row]
        change_in_spared[first[row]] -= 1
        change_in_spared[last[row] + 1 - event[row]] += 1


@kernel
def _fill_tally(
    bounds: Ints, entering: Floats | None, change_in_spared: Ints | None, counts: Tally
) -> None:
    """Go back in time: a row joins the risk set at its last slot, and leaves it after its first."""
    spared, (at_risk, events, jumps) = 0, counts
    for group in range(len(bounds) - 2, -1, -1):
        total = 0.0
        for k in range(bounds[group + 1] - 1, bounds[group] - 1, -1):
            total += at_risk[k] + events[k]
            at_risk[k] = total
            if entering is not None and change_in_spared is not None:
                spared += change_in_spared[k + 1]
                at_risk[k] = max(total, events[k]) if spared else events[k]
                total = at_risk[k] - entering[k]
            jumps[k] = events[k] / at_risk[k] if at_risk[k] > 0 else 0.0


def survival_before(jumps: Floats, bounds: Ints, carry_on: bool) -> Floats:
    """Return S(t-), the Kaplan-Meier curve of each group just before each slot.

    With `carry_on` it passes over the loss of a whole risk set, which says nothing of those who
    enter later.
    """
    survival = np.empty(len(jumps))
    _fill_survival(jumps, bounds, carry_on, survival)
    return survival


@kernel
def _fill_survival(jumps: Floats, bounds: Ints, carry_on: bool, survival: Floats) -> None:
    for group in range(len(bounds) - 1):
        left = 1.0
        for k in range(bounds[group], bounds[group + 1]):
            survival[k] = left
            if jumps[k] < 1 or not carry_on:
                left *= 1 - jumps[k]


class Counts:
    """The tally of an outcome by group, from which its life table is made."""

    def __init__(self, outcome: Outcome, groups: Ints | None, product_limit: bool) -> None:
        self.outcome, self.product_limit = outcome, product_limit
        self.slots = slots = index_times(outcome, groups, keep_entries=True)
        self._without_event, events = slots.ending_by(outcome.event, outcome.weight)
        self.at_risk, self.events, self.jumps = _tally_ends(
            slots, outcome.event, outcome.weight, self._without_event.copy(), events
        )
        self.log_drops = self.jumps
        if product_limit:
            self.log_drops = drops = -self.jumps
            with np.errstate(divide="ignore"):
                np.negative(np.log1p(drops, out=drops), out=drops)

    @property
    def censored(self) -> Floats:
        """The weight that leaves each slot with no event, and no next row to go on in."""
        outcome, slots = self.outcome, self.slots
        if outcome.subject is None or slots.first is None:
            return self._without_event
        rows, starts = group_rows(outcome.subject, 0)
        goes_on = _goes_on(rows, starts, slots.first, slots.last, len(slots.times))
        return slots.ending_where(~outcome.event & ~goes_on, outcome.weight).copy()

    def life_table(self, robust: bool) -> LifeTable:
        """Return the counts with their curve and its variances."""
        times, bounds = self.slots.times, self.slots.bounds
        # One more unit of events would move -log S by 1 over this.
        exposed = self.at_risk - self.events if self.product_limit else self.at_risk
        kept = 1 - self.jumps if self.product_limit else np.exp(-self.jumps)
        totals = np.empty((5, len(times)))
        _add_up(times, bounds, self.log_drops, kept, self.jumps, exposed, totals)
        log_drop, area, *variances = totals
        if robust:
            effect = ratio(1.0, exposed)
            effects = np.column_stack([effect, effect * area])
            at_event = effects.take(self.slots.last, axis=0) * self.outcome.event[:, None]
            expected = effects * self.jumps[:, None]
            covariance = jackknife_covariance(self.outcome, self.slots, at_event, expected)
            variances = [covariance[:, a, b].copy() for a, b in ((0, 0), (0, 1), (1, 1))]
        counts = self.at_risk, self.events, self.censored
        return LifeTable(times, bounds, *counts, log_drop, area, *variances)


def ratio(top: Floats | float, bottom: Floats) -> Floats:
    """Divide, with 0 where `bottom` is 0: an empty risk set adds nothing."""
    return top / np.where(bottom > 0, bottom, np.inf)


@kernel
def _goes_on(rows: Ints, starts: Ints, first: Ints, last: Ints, n_slots: int) -> Bools:
    """Mark the rows that end where another row of their subject enters the same group."""
    entering, goes_on = np.full(n_slots, -1), np.empty(len(rows), np.bool_)
    for subject in range(len(starts) - 1):
        for k in range(starts[subject], starts[subject + 1]):
            entering[first[rows[k]] - 1] = subject
        for k in range(starts[subject], starts[subject + 1]):
            goes_on[rows[k]] = entering[last[rows[k]]] == subject
    return goes_on


@kernel
def _add_up(
    times: Floats,
    bounds: Ints,
    log_drops: Floats,
    kept: Floats,
    jumps: Floats,
    exposed: Floats,
    totals: Floats,
) -> None:
    """Fill the last five columns of a `LifeTable`. `kept` is the share that outlasts each slot."""
    for group in range(len(bounds) - 1):
        survival, since, log_drop, area, plain, cross, squared = 1.0, 0.0, 0.0, 0.0, 0.0, 0.0, 0.0
        for k in range(bounds[group], bounds[group + 1]):
            area += survival * (times[k] - since)
            survival, since, log_drop = survival * kept[k], times[k], log_drop + log_drops[k]
            noise = jumps[k] / exposed[k] if exposed[k] > 0 else 0.0  # the variance of the drop
            plain += noise
            cross += noise * area
            squared += noise * area * area
            totals[0, k], totals[1, k] = log_drop, area
            totals[2, k], totals[3, k], totals[4, k] = plain, cross, squared
