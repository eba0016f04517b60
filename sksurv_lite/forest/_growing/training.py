"""Lay out the training data once, in the form and the order in which every tree reads it."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import pandas as pd

from sksurv_lite._core.jit import read_only
from sksurv_lite._core.segments import count_before
from sksurv_lite._core.state import stored
from sksurv_lite._core.ties import just_after
from sksurv_lite._core.typing import Array, Bools, Floats, Ints
from sksurv_lite._data.outcome import Outcome, without_zero_weights
from sksurv_lite._risk.life_table import tally
from sksurv_lite._risk.risk_sets import index_times
from sksurv_lite.forest._growing.binning import Bins, bin_features
from sksurv_lite.forest._periods import Periods, count_periods, make_periods
from sksurv_lite.forest._sampling import Population, weigh_units

# Records run from the highest stamp to the lowest.
RECORD = np.dtype([("weight", "f8"), ("row", "u4"), ("stamp", "u4")], align=True)


@stored
class Timeline(NamedTuple):
    """The times of the training data."""

    event_times: Floats
    n_reaching: Floats  # how many training times are at or after each event time
    begin: float
    end: float


class Rows(NamedTuple):
    """The rows that have weight, latest first."""

    codes: Array  # a row's codes lie together, so that a small node stays in the cache
    bins: Bins
    records: Array
    time: Floats
    unit: Ints
    cause: Ints  # 0 where there is none to tell
    n_causes: int
    n_event_times: int

    def frozen(self) -> Rows:
        """Return read-only views, as a worker process gets, so that kernels compile once."""
        arrays = map(read_only, (self.records, self.time, self.unit, self.cause))
        bins = Bins._make(map(read_only, self.bins))
        return Rows._make((read_only(self.codes), bins, *arrays, self.n_causes, self.n_event_times))


@dataclass(eq=False)  # not a tuple: Dask sends an object only once if it can refer to it weakly
class TrainingSet:
    """All the data that a worker needs to grow a tree."""

    rows: Rows
    population: Population
    periods: Periods | None = None  # if the leaves are to be pooled

    def __sizeof__(self) -> int:  # Dask leaves what looks small in every task
        return self.rows.codes.nbytes + self.rows.records.nbytes


class Layout(NamedTuple):
    """The training set, and what the caller keeps or works out from."""

    rows: Rows
    population: Population
    timeline: Timeline
    unit: Ints  # of each row, in the caller's order
    source: Ints  # the caller's position of each of `rows`
    unit_weight: Floats  # of each of `rows`: the factor that its records leave to the bootstrap
    events: Floats  # the weight of each cause at each event time
    jumps: Floats  # the whole sample's hazard at each event time

    def periods(self, n_periods: int) -> Periods:
        """Cut the event times into about this many periods."""
        ends_in_event = just_after(self.timeline.event_times[-1]) >= self.timeline.end
        return make_periods(self.events, self.jumps, ends_in_event, n_periods)

    def periods_for(self, leaf_rows: int) -> Periods:
        """Return the periods that suit leaves of this size."""
        event_share = np.count_nonzero(self.rows.records["stamp"] & 1) / len(self.rows.time)
        return self.periods(count_periods(leaf_rows * event_share))


def lay_out(
    matrix: Floats,
    outcome: Outcome,
    n_levels: Ints,
    max_bins: int | None,
    bootstrap: bool,
    earlier_unit: Ints | None = None,
) -> Layout:
    """Lay out the rows. Duplicates follow their units in an earlier fit, or else their order."""
    subject = outcome.subject
    outcome, used = without_zero_weights(outcome)
    if used is not None:
        matrix, earlier_unit = matrix[used], None if earlier_unit is None else earlier_unit[used]
    slots = index_times(outcome)
    among_events, has_event = slots.of_events(outcome.event), slots.holding(outcome.event)
    stamps, entry_stamps = 2 * (among_events.last + 1) - outcome.event, 2 * among_events.first
    n_reaching = len(stamps) - count_before(np.bincount(slots.last))[:-1][has_event]
    end = float(outcome.time.max())
    timeline = Timeline(among_events.times, n_reaching.astype(float), outcome.begin, end)
    cause = np.zeros_like(stamps) if outcome.cause is None else np.maximum(outcome.cause, 0)
    n_causes = 1 if outcome.causes is None else len(outcome.causes)
    died = [outcome.weight * (outcome.event & (cause == c)) for c in range(n_causes)]
    events = np.array([slots.ending(weight)[has_event] for weight in died])
    jumps = tally(slots, outcome.event, outcome.weight).jumps[has_event]

    codes, bins = bin_features(matrix, n_levels, max_bins, stamps)
    details = entry_stamps * n_causes + cause
    keys = _latest_first(2 * slots.last + ~outcome.event, codes, details, outcome.weight)
    order = np.lexsort((keys,) if earlier_unit is None else (earlier_unit, keys))
    outcome = outcome.take(order)
    unit = np.arange(len(order)) if outcome.subject is None else pd.factorize(outcome.subject)[0]
    weight = outcome.weight / outcome.weight.max()
    unit_weight = np.bincount(unit, weight) / np.bincount(unit)
    # A bootstrap accounts for the weight of a unit, which leaves the differences within it.
    weight = weight / unit_weight[unit] if bootstrap else _as_counts(weight)
    rows = Rows(
        _narrow(np.ascontiguousarray(codes.T).take(order, axis=0), bins),
        bins,
        _make_records(weight, stamps[order], entry_stamps[order]),
        outcome.time,
        unit.astype(np.int32),
        cause[order].astype(np.uint16),
        n_causes,
        len(timeline.event_times),
    )
    callers_unit = np.empty_like(rows.unit)
    callers_unit[order] = rows.unit
    if used is not None:
        callers_unit = _extend_units(callers_unit, subject, used)
    return Layout(
        rows=rows,
        population=weigh_units(unit_weight),
        timeline=timeline,
        unit=callers_unit,
        source=order if used is None else np.flatnonzero(used)[order],
        unit_weight=unit_weight[unit] if bootstrap else np.ones(len(unit)),
        events=events,
        jumps=jumps,
    )


def _extend_units(unit: Ints, subject: Ints | None, used: Bools) -> Ints:
    """Extend the units of the `used` rows to those without weight, which join their subject."""
    keys = np.arange(len(used)) if subject is None else np.unique(subject, return_inverse=True)[1]
    unit_of_key = np.full(len(used), -1, unit.dtype)
    unit_of_key[keys[used]] = unit
    return unit_of_key[keys]


def _latest_first(moment: Ints, codes: Array, details: Ints, weight: Floats) -> Ints:
    """Return keys that sort by `moment`, and ties by a hash, whatever the caller's order."""
    content = details.astype(np.uint64)
    for column in (*codes, (weight / weight.max()).astype(np.float32).view(np.uint32)):
        content += column
        content *= np.uint64(0x9E3779B97F4A7C15)
    shift = np.uint64(int(moment.max()).bit_length() + 1)
    return ~(moment.astype(np.uint64) << (np.uint64(64) - shift) | content >> shift)


def _as_counts(weight: Floats) -> Floats:
    """Fix the scale of the weights: as counts if they are multiples of the least, else mean 1."""
    multiples = weight / weight.min()
    counts = np.rint(multiples)
    is_whole = counts.max() < 1e9 and np.allclose(multiples, counts, rtol=1e-12, atol=0)
    return counts if is_whole else weight / weight.mean()


def _narrow(codes: Array, bins: Bins) -> Array:
    return codes.astype(np.uint8, copy=False) if np.diff(bins.starts).max() < 256 else codes


def _make_records(weight: Floats, stamps: Ints, entry_stamps: Ints) -> Array:
    late = np.flatnonzero(entry_stamps)
    records = np.empty(len(weight) + len(late), RECORD)
    records["weight"] = np.concatenate([weight, -weight[late]])
    records["row"] = np.concatenate([np.arange(len(weight)), late])
    records["stamp"] = np.concatenate([stamps, entry_stamps[late]])
    return records[np.argsort(~records["stamp"], kind="stable")] if len(late) else records
