"""Smooth curves: all that follows from a model's log survival, its hazard and its quantiles."""

from abc import abstractmethod
from collections.abc import Callable
from typing import Self

import numpy as np
from scipy.special import expit

from sksurv_lite._core.typing import Floats, Ints
from sksurv_lite._curves.protocol import Curves, Tail, discounted, row_blocks
from sksurv_lite._data.outcome import Outcome

# The tanh-sinh rule on (0, 1), whose nodes crowd towards both ends, where quantiles are singular.
_STEPS = np.arange(-24, 25) / 8
_NODES = expit(np.pi * np.sinh(_STEPS))
_NODE_WEIGHTS = np.pi * np.cosh(_STEPS) * _NODES * (1 - _NODES) / 8
# Those who outlast this much hazard move a mean only if its tail is heavy.
_LAST_HAZARD = 50.0
# A formula takes about this many tables for its steps, which should all stay in cache.
_SCRATCH = 64


class SmoothCurves(Curves):
    """The curves of a batch of rows. They are known at all times, so `tail` has no effect.

    A model's three functions take an array of shape (m,) or (n_rows, m), and give (n_rows, m).
    """

    end: float  # of follow-up

    @abstractmethod
    def take(self, rows: Ints | slice) -> Self:
        """Return the curves of some rows."""

    @abstractmethod
    def log_survival(self, time: Floats) -> Floats:
        """Return log S."""

    @abstractmethod
    def hazard_at(self, time: Floats) -> Floats:
        """Return h."""

    @abstractmethod
    def time_at(self, log_survival: Floats) -> Floats:
        """Return the first time at which log S has this value, or inf."""

    def tail_power(self) -> Floats | float:
        """Return the k for which S ends as time to the power -k; inf if it falls faster."""
        return np.inf

    def kinks(self) -> Floats:
        """Return the ascending times at which the curves are not smooth, of shape (n_rows, m)."""
        return np.empty((self.n_rows, 0))

    def survival(self, times: Floats, given: Floats | None, tail: Tail = None) -> Floats:
        """Return S at `times` after `given`."""
        return self._table(lambda part, *at: np.exp(part._log_survival_after(*at)), times, given)

    def cumulative_hazard(self, times: Floats, given: Floats | None, tail: Tail) -> Floats:
        """Return the hazard gathered in `times` after `given`."""
        return self._table(lambda part, *at: 0 - part._log_survival_after(*at), times, given)

    def hazard(self, times: Floats, given: Floats | None) -> Floats:
        """Return the hazard rate at `times` after `given`."""
        return self._table(lambda part, time, _: part.hazard_at(time), times, given)

    def density(self, times: Floats, given: Floats | None) -> Floats:
        """Return the density at `times` after `given`."""

        def read(part: SmoothCurves, time: Floats, start: Floats | None) -> Floats:
            survival = np.exp(part._log_survival_after(time, start))
            return np.multiply(part.hazard_at(time), survival, out=survival, where=survival > 0)

        return self._table(read, times, given)

    def quantile(self, share: float, given: Floats | None, tail: Tail = None) -> Floats:
        """Return the time after `given` by which `share` has had the event."""
        if given is None:
            return self.time_at(np.log1p([-share]))[:, 0]
        time = self.time_at(self.log_survival(given[:, None]) + np.log1p(-share))[:, 0]
        return np.maximum(time - given, 0)

    def mean(
        self, horizon: Floats | None, given: Floats | None, tail: Tail, discount: float
    ) -> Floats:
        """Return the area under the curve from `given` to `horizon` after it."""
        horizon = np.full(self.n_rows, self.end) if horizon is None else horizon
        start, means = np.zeros(self.n_rows) if given is None else given, np.empty(self.n_rows)
        for rows in row_blocks(self.n_rows, len(_NODES) * _SCRATCH):
            part = self.take(rows)
            means[rows] = part.mean_after(start[rows, None], horizon[rows, None], discount)[:, 0]
        if given is not None:
            return means
        # Where time itself is normal or logistic, some or all of the mass lies below 0.
        positive = self.survival(np.zeros(1), None)[:, 0]
        return np.multiply(means, positive, out=positive, where=positive > 0)

    def mean_after(self, start: Floats, horizon: Floats, discount: float) -> Floats:
        """Return the discounted mean of min(T - start, horizon) for T > start, as a column."""
        if not (kinks := self.kinks()).size:
            return self._smooth_mean(start, horizon, discount)
        edges = np.hstack([np.zeros_like(start), np.clip(kinks - start, 0, horizon), horizon])
        worth = np.exp(self._log_survival_after(start + edges[:, :-1], start))
        worth *= np.exp(-discount * edges[:, :-1])
        means, widths = np.zeros_like(start), np.diff(edges)
        for k in range(widths.shape[1]):
            if len(rows := np.flatnonzero((widths[:, k] > 0) & (worth[:, k] > 0))):
                piece = start[rows] + edges[rows, k, None], widths[rows, k, None]
                means[rows] += worth[rows, k, None] * self.take(rows)._smooth_mean(*piece, discount)
        return means

    def log_likelihood(self, outcome: Outcome) -> Floats:
        """Return the log-likelihood of each row's own outcome."""
        upper = outcome.latest
        result = self.log_survival(outcome.time[:, None])[:, 0]
        is_exact = outcome.event & (upper == outcome.time)
        with np.errstate(divide="ignore"):
            rows = np.flatnonzero(is_exact)
            result[rows] += np.log(self.take(rows).hazard_at(upper[rows, None])[:, 0])
            rows = np.flatnonzero(outcome.event & ~is_exact)
            result[rows[outcome.time[rows] == 0]] = 0  # left censoring has no lower end
            drop = self.take(rows).log_survival(upper[rows, None])[:, 0] - result[rows]
            result[rows] += np.log(-np.expm1(np.minimum(drop, 0)))
        if outcome.entry is not None:
            rows = np.flatnonzero(outcome.entry)
            result[rows] -= self.take(rows).log_survival(outcome.entry[rows, None])[:, 0]
        return result

    def _smooth_mean(self, start: Floats, horizon: Floats, discount: float) -> Floats:
        """Average min(T - start, horizon) over the hazard that T gathers after `start`."""
        at_start = self.log_survival(start)
        drop = self.log_survival(start + horizon) - at_start
        left, span = np.exp(drop), np.minimum(-drop, _LAST_HAZARD)
        log_share = span * -_NODES
        with np.errstate(all="ignore"):
            waits = np.clip(self.time_at(at_start + log_share) - start, 0, horizon)
            waits = discounted(waits, discount) if discount else waits
            means = span * ((waits * np.exp(log_share)) @ _NODE_WEIGHTS[:, None])
            means = np.where(span > 0, means, 0)
            means += np.where(left > 0, left * discounted(horizon, discount), 0)
            if discount or not np.isinf(horizon).any():
                return means
            power = np.asarray(self.tail_power())
            beyond = np.where(power > 1, waits[:, -1:] * np.exp(-span) / (1 - 1 / power), np.inf)
        return np.where(np.isinf(horizon), means + beyond, means)

    def _log_survival_after(self, time: Floats, start: Floats | None) -> Floats:
        log_survival = self.log_survival(time)
        return log_survival if start is None else log_survival - self.log_survival(start)

    def _table(self, read: Callable[..., Floats], times: Floats, given: Floats | None) -> Floats:
        """Fill a table by blocks, with `read(curves, time since 0, the column of given)`."""
        table = np.empty((self.n_rows, len(times)))
        for rows in row_blocks(self.n_rows, len(times) * _SCRATCH):
            start = None if given is None else given[rows, None]
            block = read(self.take(rows), times if start is None else start + times, start)
            if len(rows) == self.n_rows:
                return block
            table[rows[0] : rows[-1] + 1] = block
        return table


def hazard_at_zero(power: Floats | float, constant: Floats) -> Floats:
    """Return the limit of a hazard that starts as `constant` times t to the `power`."""
    return np.where(power == 0, constant, np.where(power > 0, 0, np.inf))


def of_rows(values: Floats, rows: Ints | slice) -> Floats:
    """Select from values that are by row, or are one for all rows."""
    return values if len(values) == 1 else values[rows]
