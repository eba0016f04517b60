"""The piecewise exponential likelihood of a hazard whose effects drift with time.

In period k a row's log hazard is a_k + level + TREND[k] * drift, and each a_k is profiled out. Time
is read on the clock of a baseline's cumulative hazard. So neither its unit nor the baseline's shape
matters, and the likelihood is close to Cox's, with no sorting and no repeated rows.
"""

import dataclasses
from collections.abc import Sequence
from functools import cached_property

import numpy as np
from scipy.special import xlogy

from sksurv_lite._core.jit import summing_kernel
from sksurv_lite._core.typing import Floats, Ints
from sksurv_lite._risk.drift import N_PERIODS, TREND, Periods, bounded, risk_steps

LEVEL, DRIFT = 0, 1
# What each predictor is multiplied by, in each period
FACTORS = np.array([np.ones(N_PERIODS), TREND])


@dataclasses.dataclass(frozen=True)
class PiecewiseExponential:
    """The likelihood of the predictors LEVEL and DRIFT."""

    edges: Floats  # of the periods, on the clock; the one field that is not by row
    start: Floats
    stop: Floats
    weight: Floats
    event: Floats
    period: Ints  # in which the row ends

    @classmethod
    def on_clock(cls, periods: Periods, jumps: Floats) -> PiecewiseExponential:
        """Time the rows by the cumulative hazard that has these `jumps`."""
        clock, last = np.append(0, np.cumsum(jumps)), periods.last
        # As in Efron's rule, tied events are spread through their jump.
        spared = jumps * (periods.n_tied - 1) / (2 * periods.n_tied)
        return cls(
            edges=clock[periods.bounds],
            start=clock[periods.first],
            stop=clock[last + 1] - periods.event * spared[last],
            weight=periods.weight,
            event=periods.event,
            period=periods.period[last],
        )

    def take(self, rows: Ints) -> PiecewiseExponential:
        """Return the likelihood of some rows."""
        by_row = ("start", "stop", "weight", "event", "period")
        return dataclasses.replace(self, **{name: getattr(self, name)[rows] for name in by_row})

    def weighted(self, factor: Floats) -> PiecewiseExponential:
        """Return the likelihood with each row's weight multiplied by its `factor`."""
        return dataclasses.replace(self, weight=self.weight * factor)

    def at(self, predictors: Sequence[Floats]) -> PiecewisePoint:
        """Evaluate at the two predictors."""
        return PiecewisePoint(self, *predictors)

    @cached_property
    def observed(self) -> tuple[Floats, Floats]:
        """For each predictor, each row's weighted events times the factor of their period."""
        events = self.weight * self.event
        return events, events * TREND[self.period]

    @cached_property
    def deaths(self) -> Floats:
        """The weighted events of each period."""
        return np.bincount(self.period, self.observed[LEVEL], N_PERIODS)

    @property
    def dispersion(self) -> float:
        """By how much the weights overstate the evidence."""
        return float(np.average(self.weight, weights=self.observed[LEVEL]))


class PiecewisePoint:
    """The likelihood and its derivatives at one pair of predictors."""

    def __init__(self, loss: PiecewiseExponential, level: Floats, drift: Floats) -> None:
        self.loss = loss
        self.predictors = [bounded(values - values.mean()) for values in (level, drift)]
        self.risk, self.step = risk_steps(*self.predictors)
        self.risk *= loss.weight
        totals = _sum_by_period(loss.edges, loss.start, loss.stop, self.risk, self.step)
        self.rates = np.divide(loss.deaths, totals, out=np.zeros(N_PERIODS), where=totals > 0)

    @property
    def value(self) -> float:
        """The log-likelihood, less a constant."""
        own = sum(map(np.dot, self.loss.observed, self.predictors, strict=True))
        return float(own + xlogy(self.loss.deaths, self.rates).sum())

    def derivatives(self, predictor: int) -> tuple[Floats, Floats]:
        """Return each row's slope by a predictor, and its curvature if the a_k stayed put."""
        loss, factors = self.loss, FACTORS[predictor]
        rates = self.rates * np.array([factors, factors**2])
        expected, curvature = np.empty((2, len(self.risk)))
        rows = loss.start, loss.stop, self.risk, self.step
        _sum_by_row(loss.edges, *rows, rates, expected, curvature)
        return np.subtract(loss.observed[predictor], expected, out=expected), curvature

    def expected(self) -> Floats:
        """Return each row's weighted expected events in each period."""
        loss = self.loss
        table = np.empty((len(self.risk), N_PERIODS))
        _fill_table(loss.edges, loss.start, loss.stop, self.risk, self.step, table)
        return np.multiply(table, self.rates, out=table)


@summing_kernel
def _exposure(edges: Floats, k: int, start: float, stop: float) -> float:
    return max(min(stop, edges[k + 1]) - max(start, edges[k]), 0.0)


@summing_kernel
def _sum_by_period(
    edges: Floats, start: Floats, stop: Floats, risk: Floats, step: Floats
) -> Floats:
    totals = np.zeros(N_PERIODS)
    for row in range(len(risk)):
        own = risk[row]
        for k in range(N_PERIODS):
            totals[k] += own * _exposure(edges, k, start[row], stop[row])
            own *= step[row]
    return totals


@summing_kernel
def _sum_by_row(
    edges: Floats,
    start: Floats,
    stop: Floats,
    risk: Floats,
    step: Floats,
    rates: Floats,
    first: Floats,
    second: Floats,
) -> None:
    for row in range(len(risk)):
        own, one, other = risk[row], 0.0, 0.0
        for k in range(N_PERIODS):
            exposed = own * _exposure(edges, k, start[row], stop[row])
            one += exposed * rates[0, k]
            other += exposed * rates[1, k]
            own *= step[row]
        first[row], second[row] = one, other


@summing_kernel
def _fill_table(
    edges: Floats, start: Floats, stop: Floats, risk: Floats, step: Floats, table: Floats
) -> None:
    for row in range(len(risk)):
        own = risk[row]
        for k in range(N_PERIODS):
            table[row, k] = own * _exposure(edges, k, start[row], stop[row])
            own *= step[row]
