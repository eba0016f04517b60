"""What is known of each row at given times, weighted to make up for the rows that are not known."""

import dataclasses
from collections.abc import Iterator
from functools import cached_property
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from sksurv_lite._core.checks import warn
from sksurv_lite._core.jit import kernel
from sksurv_lite._core.segments import places_by_code
from sksurv_lite._core.ties import count_until, just_after, just_before
from sksurv_lite._core.typing import Array, Bools, Floats, Ints
from sksurv_lite._data.outcome import Outcome
from sksurv_lite._risk.censoring import Observation, borrow_observation
from sksurv_lite.metrics._cohort import Cohort, has_late_entries, make_cohort
from sksurv_lite.metrics._quantiles import place_among

# Forecasts made at different times are censored differently, and their risks differ too. So they
# are weighted in bands of `given`: at most this many, each of at least this many rows.
_MOST_BANDS, _LEAST_ROWS = 50, 500
# A band whose last rows had the event has ended for good, unless so few were still observed.
_RAN_OUT = 0.05
# Puts the moment before an event at time 0 below 0
_TINY = float(np.finfo(float).tiny)


class Bands(NamedTuple):
    """The censoring that is estimated from each band of a cohort's rows."""

    observations: list[Observation]
    places: Ints | None = None  # of the rows when the bands stand end to end; None for one band

    def split(self, values: Array) -> list[Array]:
        """Share out values, one for each row, among the bands."""
        if self.places is None:
            return [values]
        ends = np.cumsum([len(own.outcome.time) for own in self.observations])
        return np.split(_moved(values, self.places), ends[:-1])

    def join(self, parts: Iterator[Floats]) -> Floats:
        """Undo `split`."""
        return next(parts) if self.places is None else np.concatenate([*parts]).take(self.places)


@dataclasses.dataclass(frozen=True, kw_only=True)
class Status:
    """Row i is known to have survived the k-th time if times[k] <= survives_until[i].

    It then counts weight[i] * survivor_factor[group[i], k]. Otherwise it counts event_weight[i] *
    share[group[i], k], which is 0 if it was censored. At each time these add up to 1.
    """

    cohort: Cohort
    times: Floats  # on the clock of the cohort
    group: Ints
    event_weight: Floats
    survivor_factor: Floats
    share: Floats  # of a unit of weight in the whole; 0 once the group's follow-up has ended
    bands: Bands | None  # None if censoring was not estimated from the cohort alone

    @cached_property
    def survives_until(self) -> Floats:
        """The last time that each row is known to have survived, as it has that of censoring."""
        truth = self.cohort.truth
        last = np.empty(len(truth.time))
        _last_survived(truth.time, truth.event, just_before(1.0), just_after(1.0), last)
        return last

    def at(self, k: int) -> Known:
        """Return what is known at the k-th time."""
        survived, share = self.times[k] <= self.survives_until, self.share[:, k].copy()
        as_survivor = self.cohort.truth.weight, self.survivor_factor[:, k].copy()
        weight = np.empty(len(survived))
        _weigh(survived, self.group, *as_survivor, self.event_weight, share, weight)
        return Known(
            status=self,
            time=self.times[k],
            survived=survived,
            is_case=self.cohort.is_case & ~survived,
            weight=weight,
            group_share=share,
        )


@dataclasses.dataclass(frozen=True, kw_only=True)
class Known:
    """A `Status` at one time."""

    status: Status
    time: float
    survived: Bools
    is_case: Bools
    weight: Floats  # with censoring made up for, so 0 for a row censored before the time
    group_share: Floats

    @cached_property
    def share(self) -> Floats:
        """Each row's share of the whole, whatever became of it."""
        return self.status.cohort.truth.weight * self.group_share.take(self.status.group)

    def influence(self, slopes: Floats) -> Floats:
        """Add to the derivatives of an estimate by each log weight those that pass through G."""
        if (bands := self.status.bands) is None:
            return slopes.copy()
        parts = zip(bands.observations, bands.split(slopes), strict=True)
        return slopes + bands.join(own.influence(part, self.time) for own, part in parts)

    def mean(self, values: Array) -> tuple[float, Floats]:
        """Return the mean of a function of the outcome, and each row's influence on it."""
        parts = self.weight * values
        return parts.sum(), self.influence(parts) - self.share * parts.sum()


def status_at(cohort: Cohort, times: Floats, train: Outcome | None = None) -> Status:
    """Work out each row's status and censoring weight at each time after its forecast."""
    truth, (group, bands) = cohort.truth, _bands(cohort, times.max() + cohort.origin)
    last = max(own.slots.times[-1] for own in bands.observations)
    end = last_known_time(truth) if times.max() + cohort.origin > last else np.inf
    if times.max() + cohort.origin > just_after(end):
        warn(
            f"Time {times.max():g} is past the end of follow-up ({end - cohort.origin:g}), where "
            "no outcome is known. The rows censored at the end count as survivors. Use times "
            "within follow-up."
        )
    times = np.minimum(times + cohort.origin, end)
    share, first = _shares(bands.observations, np.minimum(times, last)), bands.observations[0]
    if (chance := borrowed(cohort, first, train, times)) is not None:
        at_own_time, at_times = chance[first.slots.last], chance[None, len(first.chance) :]
    else:
        at_own_time = bands.join(own.chance.take(own.slots.last) for own in bands.observations)
        at_times = np.array([own.before(times) for own in bands.observations])
    event_weight = np.divide(truth.weight, at_own_time, out=at_own_time)
    event_weight *= truth.event
    return Status(
        cohort=cohort,
        times=times,
        group=group,
        event_weight=event_weight,
        survivor_factor=share / at_times,
        share=share,
        bands=bands if chance is None else None,
    )


def borrowed(
    cohort: Cohort, own: Observation, train: Outcome | None, times: Floats
) -> Floats | None:
    """Return `borrow_observation` for the rows of `train` that are at risk when the cohort is."""
    if train is None:
        return None
    if cohort.is_staggered:
        warn(
            "The forecasts are made at different times, so censoring is estimated from y_true and "
            "y_train is not used. Leave it out."
        )
        return None
    if cohort.given is not None or (cohort.truth.entry is None and has_late_entries(train)):
        train = make_cohort(train, np.full(len(train.time), cohort.origin)).truth
    return borrow_observation(own, train, times)


def last_known_time(truth: Outcome) -> float:
    """Return when follow-up ends, or inf if it ends because nobody is left to have the event."""
    end = float(truth.time.max())
    return np.inf if truth.event[truth.time >= just_before(end)].all() else end


def capped(truth: Outcome, horizon: float) -> Outcome:
    """Merge the times well past `horizon`, which change nothing and are then quicker to count."""
    return truth.replace(time=np.minimum(truth.time, horizon * 1.001 or np.inf))


def _bands(cohort: Cohort, horizon: float) -> tuple[Ints, Bands]:
    """Return each row's band of `given`, and the bands. Equal values of it share a band."""
    truth, given = cohort.truth, cohort.given
    if given is None or not cohort.is_staggered:
        return np.zeros(len(truth.time), np.intp), Bands([Observation(capped(truth, horizon))])
    edges, starts = _cut_into_bands(given)
    group = place_among(edges, given)
    places, is_weighted = places_by_code(group, starts), truth.weight.min() < truth.weight.max()
    banded = Outcome(
        event=_moved(truth.event, places),
        time=_moved(capped(truth, horizon).time, places),
        weight=_moved(truth.weight, places) if is_weighted else truth.weight,
    )
    parts = (banded.take(slice(*ends)) for ends in pairwise(starts))
    return group, Bands([Observation(part) for part in parts], places)


def _cut_into_bands(given: Floats) -> tuple[Floats, Ints]:
    """Return the least `given` of each band, and the rows before each band and after the last."""
    ordered, size = np.sort(given), max(_LEAST_ROWS, -(-len(given) // _MOST_BANDS))
    cuts = [0]
    while cuts[-1] + 2 * size <= len(given):
        cut = int(count_until(ordered, ordered[cuts[-1] + size - 1]))
        if cut + size > len(given):
            break
        cuts.append(cut)
    return ordered[cuts], np.array([*cuts, len(given)])


def _moved(values: Array, places: Ints) -> Array:
    moved = np.empty_like(values)
    moved[places] = values
    return moved


def _shares(bands: list[Observation], times: Floats) -> Floats:
    """Spread the whole over the bands that are followed up to each time."""
    ends, totals = np.empty((2, len(bands)))
    for band, own in enumerate(bands):
        has_ended = own.events[-1] == own.at_risk[-1] and own.chance[-1] > _RAN_OUT
        ends[band] = np.inf if has_ended else own.slots.times[-1]
        totals[band] = own.at_risk[0]
    # The band that goes furthest is always followed, even if round-off has moved its end.
    is_followed = np.minimum(times, ends.max()) <= just_after(ends)[:, None]
    return is_followed / (totals @ is_followed)


@kernel
def _last_survived(time: Floats, event: Bools, before: float, after: float, last: Floats) -> None:
    for row in range(len(time)):
        last[row] = time[row] * before - _TINY if event[row] else time[row] * after


@kernel
def _weigh(
    survived: Bools,
    group: Ints,
    weight: Floats,
    survivor_factor: Floats,
    event_weight: Floats,
    share: Floats,
    known: Floats,
) -> None:
    for row in range(len(group)):
        own = np.uint64(group[row])
        known[row] = weight[row] * survivor_factor[own] * survived[row]
        known[row] += event_weight[row] * share[own] * (not survived[row])
