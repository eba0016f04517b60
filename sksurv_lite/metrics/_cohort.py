"""The rows whose forecasts are judged, and what became of each."""

from typing import Any, NamedTuple

import numpy as np

from sksurv_lite._core.checks import listing, warn
from sksurv_lite._core.ties import just_after
from sksurv_lite._core.typing import Array, Bools, Floats, Ints
from sksurv_lite._data.columns import check_same_index
from sksurv_lite._data.outcome import Outcome
from sksurv_lite._data.spells import last_intervals
from sksurv_lite._data.target import check_target
from sksurv_lite._data.times import read_given
from sksurv_lite._risk.pairs import UndefinedScoreError


class Cohort(NamedTuple):
    """The rows that count, each with the outcome of its subject.

    In `truth` every forecast is made at the time `origin`. That is the latest `given` and not 0,
    because a time less `given` keeps the round-off of the larger numbers, and would lose its ties.
    """

    truth: Outcome  # with weights of at most 1, so that no product overflows
    is_case: Bools  # had the event, and of the cause that is judged
    rows: Ints  # positions among the caller's `n_rows`
    n_rows: int
    given: Floats | None
    origin: float
    weight_scale: float  # what the weights were divided by

    @property
    def is_whole(self) -> bool:
        """Whether all of the caller's rows count."""
        return len(self.rows) == self.n_rows

    @property
    def is_staggered(self) -> bool:
        """Whether the forecasts are made at different times."""
        return self.given is not None and bool(just_after(self.given.min()) < self.origin)

    def select(self, values: Array) -> Array:
        """Keep the rows that count, out of all the caller's."""
        return values if self.is_whole else values[self.rows]

    def spread(self, marked: Bools) -> Bools:
        """Turn marks on the rows that count into marks on all the caller's."""
        if self.is_whole:
            return marked
        marks = np.zeros(self.n_rows, bool)
        marks[self.rows[marked]] = True
        return marks

    def subset(self, kept: Ints) -> Cohort:
        """Keep some of the cohort, by ascending position."""
        return self._replace(
            truth=self.truth.take(kept),
            is_case=self.is_case[kept],
            rows=self.rows[kept],
            given=None if self.given is None else self.given[kept],
        )


def read_cohort(
    y: Any, sample_weight: Any, given: Any, cause: Any, *, from_start: bool = True, **paired: Any
) -> Cohort:
    """Read a metric's truth. `paired` are its other arguments that have one entry a row.

    With `from_start`, the metric needs each row to be watched from its forecast on.
    """
    check_same_index(y_true=y, sample_weight=sample_weight, given=given, **paired)
    outcome = check_target(y, sample_weight)
    if from_start and given is None and has_late_entries(outcome):
        raise ValueError(
            "y_true has entry times, so say when the forecasts were made: given=y['entry'] for "
            "each row's entry, or one time for all. Predict with the same `given`."
        )
    if cause is not None and not outcome.has_cause(cause).any():
        known = listing(() if outcome.causes is None else outcome.causes)
        warn(f"y_true has no event of cause {cause!r}. Its causes are: {known or 'none'}.")
    return make_cohort(outcome, read_given(given, len(outcome.time), "y_true"), cause)


def make_cohort(outcome: Outcome, given: Floats | None, cause: Any = None) -> Cohort:
    """Find the rows that have weight and are at risk just after `given`."""
    n_rows = len(outcome.time)
    rows, origin = np.arange(n_rows), 0.0
    if not outcome.weight.all():
        rows = np.flatnonzero(outcome.weight)
        outcome, given = outcome.take(rows), None if given is None else given[rows]
    is_case = outcome.event if cause is None else outcome.has_cause(cause)
    if given is None:
        truth = outcome if has_late_entries(outcome) else outcome.replace(entry=None)
    else:
        truth = outcome.replace(entry=None, cause=None, causes=None)
        if (last := last_intervals(outcome)) is not None:
            truth = truth.replace(time=truth.time[last], event=truth.event[last])
            is_case = is_case[last]
        if not (is_at_risk := _at_risk(outcome, given)).all():
            kept = np.flatnonzero(is_at_risk)
            truth, is_case, rows, given = truth.take(kept), is_case[kept], rows[kept], given[kept]
        origin = float(given.max())
        truth = truth.replace(time=truth.time + (origin - given))
    if (scale := float(truth.weight.max())) != 1:
        truth = truth.replace(weight=truth.weight / scale)
    return Cohort(truth, is_case, rows, n_rows, given, origin, scale)


def has_late_entries(outcome: Outcome) -> bool:
    """Say whether a row that counts comes under observation after time 0."""
    return outcome.entry is not None and bool(outcome.entry.any(where=outcome.weight > 0))


def _at_risk(outcome: Outcome, given: Floats) -> Bools:
    now = just_after(given)
    at_risk = now < outcome.time
    if outcome.entry is not None:
        at_risk &= outcome.entry <= now
    if not at_risk.any():
        raise UndefinedScoreError(
            "No row is at risk at `given`: a row counts only if entry <= given < time. Give the "
            "time at which each forecast was made, which is before the row's end."
        )
    return at_risk
