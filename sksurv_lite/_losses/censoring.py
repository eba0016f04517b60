"""The likelihood of any distribution of time under censoring of every kind, and delayed entry."""

import copy
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from enum import Enum
from itertools import accumulate, pairwise
from typing import Any, Protocol, Self

import numpy as np

from sksurv_lite._core.typing import Bools, Floats, Ints
from sksurv_lite._data.outcome import Outcome
from sksurv_lite._losses.jets import Jet

# Rows at a time, so that the steps of a formula stay in cache.
_RUN = 8192

End = Enum("End", ["LOWER", "UPPER", "ENTRY"])
# In the order of the likelihood's rows
Kind = Enum("Kind", ["EXACT", "LEFT", "INTERVAL", "RIGHT"])


class Law(Protocol):
    """A distribution of the response, which is time or its logarithm in the solver's units.

    Each predictor has a value for each response, or one for them all.
    """

    def log_density(self, response: Floats, predictors: Sequence[Floats]) -> Jet:
        """Return log f."""

    def log_survival(self, response: Floats, predictors: Sequence[Floats], end: End) -> Jet:
        """Return log S at one `end` of the rows."""


class CensoredLikelihood:
    """The rows are grouped by `Kind`.

    The response is measured from `origin` in `unit`s, so that the solver's starting point and
    tolerances suit times of any size.
    """

    def __init__(self, outcome: Outcome, law: Law, log_time: bool) -> None:
        self.law = law
        groups = [np.flatnonzero(rows) for rows in _kinds_of(outcome)]
        self.rows, self.bounds = np.concatenate(groups), [0, *accumulate(map(len, groups))]
        ordered = outcome.take(self.rows)
        self.mean_weight = float(ordered.weight.mean())
        self.weight = weight = ordered.weight / self.mean_weight
        # Entry at 0 is observation from the very start, which rules nobody out.
        entry = np.empty(0) if ordered.entry is None else ordered.entry
        self.late = np.flatnonzero(entry)
        entry, time, exact = entry[self.late], middle_times(ordered), slice(self.bounds[1])
        if log_time:  # start from the best constant hazard
            exposure = weight @ time - weight[self.late] @ entry
            self.origin, self.unit = float(np.log(exposure / weight[: self.n_events].sum())), 1.0
        else:
            self.origin = float(np.average(time, weights=weight))
            self.unit = float(np.sqrt(np.average((time - self.origin) ** 2, weights=weight))) or 1.0

        def response(time: Floats) -> Floats:
            with np.errstate(divide="ignore"):
                return ((np.log(time) if log_time else time) - self.origin) / self.unit

        self.lower, self.entry = response(ordered.time), response(entry)
        self.upper = self.lower if ordered.upper is None else response(ordered.upper)
        log_stretch = self.lower[exact] + self.origin if log_time else np.log(self.unit)
        self.log_jacobian = -float((weight[exact] * log_stretch).sum())

    @property
    def n_events(self) -> int:
        """The number of rows that are not right-censored. They come first."""
        return self.bounds[-2]

    def rows_of(self, kind: Kind) -> slice:
        """Return the positions of the rows of one kind."""
        return slice(self.bounds[kind.value - 1], self.bounds[kind.value])

    def thinned(self, step: int) -> Self:
        """Return the likelihood of every `step`-th row, in the same units."""
        part, is_kept = copy.copy(self), self.late % step == 0
        part.rows, part.weight = self.rows[::step], self.weight[::step].copy()
        part.lower, part.upper = self.lower[::step].copy(), self.upper[::step].copy()
        part.late, part.entry = self.late[is_kept] // step, self.entry[is_kept]
        part.bounds = [-(-bound // step) for bound in self.bounds]
        return part

    def at(self, predictors: Sequence[Floats]) -> CensoredPoint:
        """Evaluate."""
        value, lines = 0.0, _Lines(len(self.rows))
        with np.errstate(all="ignore"):  # a step too far overflows, and the solver then halves it
            for kind, bounds in zip(Kind, pairwise(self.bounds), strict=True):
                for run in _runs(*bounds):
                    value += self._fill(kind, run, _take(predictors, run), lines)
            for run in _runs(0, len(self.late)):  # divide by the chance of lasting to entry
                rows = self.late[run]
                jet = self.law.log_survival(self.entry[run], _take(predictors, rows), End.ENTRY)
                weight = self.weight[rows]
                value -= float(weight @ jet.value)
                for key, line in (jet.slopes | jet.curvatures).items():
                    np.subtract.at(lines[key], rows, line * weight)
        curvatures = {key: line for key, line in lines.items() if isinstance(key, tuple)}
        return CensoredPoint(value, [lines[j] for j in range(len(predictors))], curvatures)

    def in_given_units(self, value: float) -> float:
        """Convert a log-likelihood to the weights and times as given."""
        return float(self.mean_weight * (value + self.log_jacobian))

    def _fill(
        self, kind: Kind, run: slice, predictors: Sequence[Floats], lines: dict[Any, Floats]
    ) -> float:
        """Write the weighted derivatives of some rows, and return their log-likelihood."""
        jet, weight = self._term(kind, run, predictors), self.weight[run]
        for key, line in (jet.slopes | jet.curvatures).items():
            np.multiply(line, weight, out=lines[key][run])
        return float(weight @ jet.value)

    def _term(self, kind: Kind, run: slice, predictors: Sequence[Floats]) -> Jet:
        law, lower, upper = self.law, self.lower[run], self.upper[run]
        if kind is Kind.EXACT:
            return law.log_density(lower, predictors)
        if kind is Kind.LEFT:
            return law.log_survival(upper, predictors, End.UPPER).log_complement()
        lasted = law.log_survival(lower, predictors, End.LOWER)
        if kind is Kind.RIGHT:
            return lasted
        outlasted = law.log_survival(upper, predictors, End.UPPER).minus(lasted)
        return lasted.plus(outlasted.log_complement())


@dataclass
class CensoredPoint:
    """The log-likelihood and its derivatives."""

    value: float
    slopes: list[Floats]
    curvatures: dict[tuple[int, int], Floats]


class _Lines(dict[Any, Floats]):
    """A derivative for each row, which is 0 until a term sets it."""

    def __init__(self, n_rows: int) -> None:
        self.n_rows = n_rows

    def __missing__(self, key: Any) -> Floats:
        return self.setdefault(key, np.zeros(self.n_rows))


def middle_times(outcome: Outcome) -> Floats:
    """Return each row's time, or the middle of the interval that holds its event."""
    if outcome.upper is None:
        return outcome.time
    return np.where(outcome.event, (outcome.time + outcome.upper) / 2, outcome.time)


def _kinds_of(outcome: Outcome) -> list[Bools]:
    """Mark the rows of each `Kind`."""
    if outcome.upper is None:
        return [outcome.event, np.zeros(0, bool), np.zeros(0, bool), ~outcome.event]
    exact = outcome.upper == outcome.time
    between, from_zero = outcome.event & ~exact, outcome.time == 0
    return [exact, between & from_zero, between & ~from_zero, ~outcome.event]


def _runs(start: int, stop: int) -> Iterator[slice]:
    return (slice(at, min(at + _RUN, stop)) for at in range(start, stop, _RUN))


def _take(predictors: Sequence[Floats], rows: Ints | slice) -> list[Floats]:
    return [values if len(values) == 1 else values[rows] for values in predictors]
