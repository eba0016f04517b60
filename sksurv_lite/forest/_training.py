"""Lay out the training data once, in the form and the order in which every tree reads it."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import pandas as pd

from sksurv_lite._core.jit import read_only
from sksurv_lite._core.segments import count_before
from sksurv_lite._core.state import stored
from sksurv_lite._core.typing import Array, Bools, Floats, Ints
from sksurv_lite._data.outcome import Outcome, without_zero_weights
from sksurv_lite._risk.risk_sets import index_times
from sksurv_lite.forest._binning import Bins, bin_features
from sksurv_lite.forest._sampling import Population, weigh_units

# Going back in time, a row joins the risk set at its own time. With delayed entry a second record,
# of negative weight, takes it out again. `stamp` is twice the number of event times up to the
# record's time, less one for a death. Records run from the highest stamp to the lowest.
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
    n_event_times: int

    def frozen(self) -> "Rows":
        """Return read-only views, as a worker process gets, so that kernels compile once."""
        arrays = map(read_only, (self.records, self.time, self.unit))
        bins = Bins._make(map(read_only, self.bins))
        return Rows._make((read_only(self.codes), bins, *arrays, self.n_event_times))


@dataclass(eq=False)  # not a tuple: Dask sends an object only once if it can refer to it weakly
class TrainingSet:
    """All the data that a worker needs to grow a tree."""

    rows: Rows
    population: Population

    def __sizeof__(self) -> int:  # Dask leaves what looks small in every task
        return self.rows.codes.nbytes + self.rows.records.nbytes


def lay_out(
    matrix: Floats, outcome: Outcome, n_levels: Ints, max_bins: int | None, bootstrap: bool
) -> tuple[TrainingSet, Timeline, Ints]:
    """Return the training set, its times, and the unit of each row in the caller's order."""
    subject = outcome.subject
    outcome, used = without_zero_weights(outcome)
    matrix = matrix if used is None else matrix[used]
    timeline, stamps, entry_stamps, time_rank = _stamp(outcome)
    codes, bins = bin_features(matrix, n_levels, max_bins, stamps)
    order = _latest_first(2 * time_rank + ~outcome.event, codes, entry_stamps, outcome.weight)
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
        len(timeline.event_times),
    )
    callers_unit = np.empty_like(rows.unit)
    callers_unit[order] = rows.unit
    if used is not None:
        callers_unit = _extend_units(callers_unit, subject, used)
    return TrainingSet(rows, weigh_units(unit_weight)), timeline, callers_unit


def _extend_units(unit: Ints, subject: Ints | None, used: Bools) -> Ints:
    """Extend the units of the `used` rows to those without weight, which join their subject."""
    keys = np.arange(len(used)) if subject is None else np.unique(subject, return_inverse=True)[1]
    unit_of_key = np.full(len(used), -1, unit.dtype)
    unit_of_key[keys[used]] = unit
    return unit_of_key[keys]


def _stamp(outcome: Outcome) -> tuple[Timeline, Ints, Ints, Ints]:
    slots = index_times(outcome)
    has_event = np.zeros(len(slots.times), bool)
    has_event[slots.last[outcome.event]] = True
    events_before = count_before(has_event)
    stamps = 2 * events_before[slots.last + 1] - outcome.event
    entry_stamps = np.zeros_like(stamps) if slots.first is None else 2 * events_before[slots.first]
    n_reaching = len(stamps) - count_before(np.bincount(slots.last))[:-1][has_event]
    timeline = Timeline(
        slots.times[has_event], n_reaching.astype(float), outcome.begin, float(outcome.time.max())
    )
    return timeline, stamps, entry_stamps, slots.last


def _latest_first(moment: Ints, codes: Array, entry_stamps: Ints, weight: Floats) -> Ints:
    """Sort by `moment`, and ties by a hash of the row, so that the caller's order plays no part."""
    content = entry_stamps.astype(np.uint64)
    for column in (*codes, (weight / weight.max()).astype(np.float32).view(np.uint32)):
        content += column
        content *= np.uint64(0x9E3779B97F4A7C15)
    shift = np.uint64(int(moment.max()).bit_length() + 1)
    return np.argsort(~(moment.astype(np.uint64) << (np.uint64(64) - shift) | content >> shift))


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
