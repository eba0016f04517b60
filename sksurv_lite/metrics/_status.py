"""What is known of each row at given times, weighted to make up for the rows that are not known."""

import dataclasses
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from sksurv_lite._core.checks import warn
from sksurv_lite._core.intervals import critical_value
from sksurv_lite._core.segments import group_rows, last_at_most
from sksurv_lite._core.ties import count_until, just_after, just_before
from sksurv_lite._core.typing import Array, Bools, Floats, Ints
from sksurv_lite._data.outcome import Outcome
from sksurv_lite._risk.censoring import Observation, borrow_observation
from sksurv_lite.metrics._cohort import Cohort, has_late_entries, make_cohort

# Forecasts made at different times are censored differently, and their risks differ too. So they
# are weighted in bands of `given`: at most this many, each of at least this many rows.
_MOST_BANDS, _LEAST_ROWS = 50, 500
# A band whose last rows had the event has ended for good, unless so few were still observed.
_RAN_OUT = 0.05


class Band(NamedTuple):
    """Some rows of a cohort, and the censoring estimated from them."""

    rows: Any  # positions, or a slice
    observation: Observation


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
    bands: list[Band]  # empty if censoring was not estimated from the cohort alone

    @property
    def survives_until(self) -> Floats:
        """The last time that each row is known to have survived, as it has that of censoring."""
        truth = self.cohort.truth
        before = just_before(truth.time) - np.finfo(float).tiny  # even for an event at time 0
        return np.where(truth.event, before, just_after(truth.time))

    def at(self, k: int) -> "Known":
        """Return what is known at the k-th time."""
        weight, share = self.cohort.truth.weight, self.share[:, k][self.group]
        survived = self.times[k] <= self.survives_until
        if_survived = weight * self.survivor_factor[:, k][self.group]
        return Known(
            status=self,
            time=self.times[k],
            survived=survived,
            is_case=self.cohort.is_case & ~survived,
            weight=np.where(survived, if_survived, self.event_weight * share),
            share=weight * share,
        )


@dataclasses.dataclass(frozen=True, kw_only=True)
class Known:
    """A `Status` at one time."""

    status: Status
    time: float
    survived: Bools
    is_case: Bools
    weight: Floats  # with censoring made up for, so 0 for a row censored before the time
    share: Floats  # of the row in the whole, whatever became of it

    def influence(self, slopes: Floats) -> Floats:
        """Add to the derivatives of an estimate by each log weight those that pass through G."""
        influence = slopes.copy()
        for rows, observation in self.status.bands:
            influence[rows] += observation.influence(slopes[rows], self.time)
        return influence

    def mean(self, values: Array) -> tuple[float, Floats]:
        """Return the mean of a function of the outcome, and each row's influence on it."""
        parts = self.weight * values
        return parts.sum(), self.influence(parts) - self.share * parts.sum()


def status_at(cohort: Cohort, times: Floats, train: Outcome | None = None) -> Status:
    """Work out each row's status and censoring weight at each time after its forecast."""
    truth, end = cohort.truth, last_known_time(cohort.truth)
    if times.max() + cohort.origin > just_after(end):
        warn(
            f"Time {times.max():g} is past the end of follow-up ({end - cohort.origin:g}), where "
            "no outcome is known. The rows censored at the end count as survivors. Use times "
            "within follow-up."
        )
    times = np.minimum(times + cohort.origin, end)
    group, bands = _bands(cohort)
    at_own_time, at_times = np.empty(len(group)), np.empty((len(bands), len(times)))
    for band, (rows, own) in enumerate(bands):
        at_own_time[rows], at_times[band] = own.chance[own.slots.last], own.before(times)
    share = _shares(bands, np.minimum(times, truth.time.max()))
    own = bands[0].observation
    if (chance := borrowed(cohort, own, train, times)) is not None:
        at_own_time, at_times[0], bands = chance[own.slots.last], chance[len(own.chance) :], []
    return Status(
        cohort=cohort,
        times=times,
        group=group,
        event_weight=truth.weight * truth.event / at_own_time,
        survivor_factor=share / at_times,
        share=share,
        bands=bands,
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


def covariance(influence: Floats, subject: Ints | None) -> Floats:
    """Return the covariance of estimates from each row's influence, clustered by subject."""
    count = len(influence)
    if subject is not None:
        influence = np.column_stack([np.bincount(subject, column) for column in influence.T])
        count = int(np.count_nonzero(np.bincount(subject)))
    return influence.T @ influence * (count / (count - 1) if count > 1 else np.nan)


def standard_error(influence: Floats, subject: Ints | None) -> float:
    """Return the standard error of one estimate from each row's influence."""
    return float(np.sqrt(covariance(influence[:, None], subject)[0, 0]))


def estimates_table(
    estimate: Any, se: Any, level: float, low: float = -np.inf, high: float = np.inf
) -> pd.DataFrame:
    """Return estimates with their normal intervals, cut to the range that is possible."""
    estimate, se = np.asarray(estimate, float), np.asarray(se, float)
    margin = critical_value(level) * se
    lower, upper = np.maximum(estimate - margin, low), np.minimum(estimate + margin, high)
    return pd.DataFrame({"estimate": estimate, "se": se, "lower": lower, "upper": upper})


def _bands(cohort: Cohort) -> tuple[Ints, list[Band]]:
    """Return each row's band of `given`, and the bands. Equal values of it share a band."""
    truth, given, n_rows = cohort.truth, cohort.given, len(cohort.rows)
    if given is None or not cohort.is_staggered:
        return np.zeros(n_rows, np.intp), [Band(slice(None), Observation(truth))]
    ordered, size = np.sort(given), max(_LEAST_ROWS, -(-n_rows // _MOST_BANDS))
    cuts = [0]
    while cuts[-1] + 2 * size <= n_rows:
        cut = int(count_until(ordered, ordered[cuts[-1] + size - 1]))
        if cut + size > n_rows:
            break
        cuts.append(cut)
    one_run = np.array([0, len(cuts)]), np.zeros(1, np.intp)
    group = last_at_most(ordered[cuts], *one_run, given[None])[0]
    order, starts = group_rows(group, len(cuts))
    plain = truth.replace(subject=None, cause=None)
    return group, [Band(r, Observation(plain.take(r))) for r in np.split(order, starts[1:-1])]


def _shares(bands: list[Band], times: Floats) -> Floats:
    """Spread the whole over the bands that are followed up to each time."""
    ends, totals = np.empty((2, len(bands)))
    for band, (_, own) in enumerate(bands):
        has_ended = own.events[-1] == own.at_risk[-1] and own.chance[-1] > _RAN_OUT
        ends[band] = np.inf if has_ended else own.slots.times[-1]
        totals[band] = own.at_risk[0]
    # The band that goes furthest is always followed, even if round-off has moved its end.
    is_followed = np.minimum(times, ends.max()) <= just_after(ends)[:, None]
    return is_followed / (totals @ is_followed)
