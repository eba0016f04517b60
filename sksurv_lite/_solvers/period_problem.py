"""A problem whose extra parameters are the log baseline hazard of each period."""

from dataclasses import dataclass, field
from typing import Self

import numpy as np

from sksurv_lite._core.linear_algebra import independent
from sksurv_lite._core.typing import Bools, Floats
from sksurv_lite._data.design import Design, blocks, weighted_gram
from sksurv_lite._losses.cloglog import PeriodLikelihood
from sksurv_lite._losses.protocol import Point
from sksurv_lite._risk.periods import Exposure
from sksurv_lite._solvers.newton import Solution
from sksurv_lite._solvers.problem import Iterate, Problem

# Rows at a time, which bounds the memory for their terms and periods
_BLOCK_VALUES = 2**19


@dataclass(frozen=True)
class PeriodProblem(Problem):
    """Joins a `PeriodLikelihood` to look-ups, so that no row is repeated for its periods."""

    exposure: Exposure = field(kw_only=True)

    @classmethod
    def from_life_table(
        cls, exposure: Exposure, weight: Floats, design: Design, offset: Floats | None
    ) -> Self:
        """Return the problem, which starts at the hazards of the life table."""
        event = exposure.event
        events = np.bincount(exposure.last_place[event], weight[event], exposure.n_periods)
        start = np.log(np.log1p(events / exposure.outlasting(weight)))
        return cls(PeriodLikelihood(event, weight), design, (), start, offset, exposure=exposure)

    def at(self, params: Floats) -> Iterate:
        """Evaluate the loss."""
        with np.errstate(all="ignore"):  # a step too far overflows, and the solver then halves it
            hazards = np.exp(params[self.n_terms :])
            point = self.loss.at([self._log_ratio(params), *self.exposure.gathered(hazards)])
        return Iterate(self, params, _PeriodPoint(point, hazards))

    def gradient(self, point: Point) -> Floats:
        """Return the derivative by each parameter."""
        return np.append(point.slopes[0] @ self.design, self._period_gradient(point))

    def information(self, point: Point) -> Floats:
        """Return minus the second derivatives."""
        assert isinstance(point, _PeriodPoint)
        exposure, curvatures, hazards = self.exposure, point.curvatures, point.hazards
        gram, cross = np.zeros((self.n_terms,) * 2), np.zeros((len(hazards), self.n_terms))
        for rows in self._blocks(self.n_terms):
            terms = self.design[rows]
            gram += weighted_gram(terms, curvatures[0, 0][rows])
            cross += exposure.outlasting(curvatures[0, 1][rows, None] * terms, rows)
            cross += exposure.ending(curvatures[0, 2][rows, None] * terms, rows)
        own = hazards**2 * exposure.ending(curvatures[2, 2] * exposure.last_share)
        return _joined(gram, hazards[:, None] * cross, own - self._period_gradient(point))

    def with_expected_information(self, solution: Solution) -> Solution:
        """Base the variance on Fisher's information given who was at risk, as a GLM does."""
        if (inverse := solution.inverse) is None or solution.diverging.any():
            return solution
        iterate, free = solution.iterate, np.ix_(solution.free, solution.free)
        change = (self._expected_information(iterate.params) - iterate.information)[free]
        return solution._replace(
            inverse=np.linalg.solve(np.eye(len(change)) + inverse @ change, inverse)
        )

    def _expected_information(self, params: Floats) -> Floats:
        assert isinstance(self.loss, PeriodLikelihood)
        exposure, hazards, weight = self.exposure, np.exp(params[self.n_terms :]), self.loss.weight
        ratio = np.exp(np.minimum(self._log_ratio(params), 600))
        by_row, by_period = np.empty(len(ratio)), np.zeros((len(hazards), self.n_terms + 1))
        gram = np.zeros((self.n_terms,) * 2)
        for block in self._blocks(self.n_terms):
            terms = np.column_stack([self.design[block], np.ones(block.stop - block.start)])
            order = np.argsort(exposure.stop[block])  # so that neighbours need the same periods
            for run in np.array_split(order, len(order) * len(hazards) // 2**16 + 1):
                rows = block.start + run
                periods = slice(int(exposure.start[rows].min()), int(exposure.stop[rows[-1]]) + 1)
                hazard = exposure.table(rows, periods) * hazards[periods]
                hazard = np.clip(hazard * ratio[rows, None], 1e-100, 600)
                cells = hazard * hazard / np.expm1(hazard)
                by_row[rows] = cells.sum(axis=1) * weight[rows]
                by_period[periods] += cells.T @ (terms[run] * weight[rows, None])
            gram += weighted_gram(self.design[block], by_row[block])
        return _joined(gram, by_period[:, :-1], by_period[:, -1])

    def row_scores(self, point: Point) -> Floats:
        """Return each row's weighted share of the gradient."""
        assert isinstance(point, _PeriodPoint)
        exposure, (by_ratio, by_outlasted, by_last) = self.exposure, point.slopes
        scores = np.empty((len(by_ratio), self.n_terms + len(point.hazards)))
        by_period = scores[:, self.n_terms :]
        for rows in blocks(len(scores)):
            scores[rows, : self.n_terms] = by_ratio[rows, None] * self.design[rows]
            by_period[rows] = by_outlasted[rows, None] * exposure.table(rows, slice(None))
        events = np.flatnonzero(exposure.event)
        by_period[events, exposure.last_place[events]] = (by_last * exposure.last_share)[events]
        by_period *= point.hazards
        return scores

    def identifiable(self, start: Iterate, ridge: Floats) -> Bools:
        """Mark the parameters that can be estimated: not a term that only tells the period."""
        terms, periods = slice(self.n_terms), slice(self.n_terms, None)
        information = start.information + np.diag(ridge)
        cross = information[periods, terms]
        own = information[terms, terms] - (cross.T / information.diagonal()[periods]) @ cross
        return np.append(independent(own), np.ones(len(cross), bool))

    def _log_ratio(self, params: Floats) -> Floats:
        log_ratio = self.design @ params[: self.n_terms]
        return log_ratio if self.offset is None else log_ratio + self.offset

    def _period_gradient(self, point: Point) -> Floats:
        assert isinstance(point, _PeriodPoint)
        by_hazard = self.exposure.outlasting(point.slopes[1]) + self.exposure.ending(
            point.slopes[2]
        )
        return point.hazards * by_hazard

    def _blocks(self, width: int) -> list[slice]:
        n_rows, size = self.design.shape[0], _BLOCK_VALUES // (width + 1) + 1
        return [slice(at, min(at + size, n_rows)) for at in range(0, n_rows, size)]


class _PeriodPoint:
    """A point of the loss, with the baseline hazards that led to it."""

    def __init__(self, point: Point, hazards: Floats) -> None:
        self.value, self.slopes, self.curvatures = point.value, point.slopes, point.curvatures
        self.hazards = hazards


def _joined(terms: Floats, cross: Floats, periods: Floats) -> Floats:
    return np.block([[terms, cross.T], [cross, np.diag(periods)]])
