"""Censoring weights from a model of censoring on the features."""

from typing import Any

import numpy as np
from scipy import sparse
from sklearn.base import clone

from sksurv_lite._core.ties import just_after, just_before
from sksurv_lite._core.typing import Floats
from sksurv_lite._curves.protocol import Curves
from sksurv_lite._data.outcome import Outcome
from sksurv_lite._data.table import Table
from sksurv_lite._risk.pairs import Pairs, concordance
from sksurv_lite._risk.risk_sets import index_times
from sksurv_lite._wrapper import as_survival, weight_parameter
from sksurv_lite.metrics._cohort import Cohort
from sksurv_lite.metrics._quantiles import quantile_positions
from sksurv_lite.metrics._status import Status, last_known_time, status_at

# No row stands in for more than a hundred, however unlikely the model finds it to be observed.
_LEAST_CHANCE = 0.01
# Events are moved this far ahead, relative to their time, to come before tied censoring.
_LEAD = 1e-9
# Each row's chance at its own time is the diagonal of a block of this many rows and times.
_BLOCK = 256
# In Uno's C, the chance of the row that outlasts an event is read in this many periods.
_PERIODS = 25


class CensoringModel:
    """A clone of an estimator, fitted to how long each row stays observed after its forecast."""

    def __init__(self, estimator: Any, X: Any, cohort: Cohort) -> None:
        self.cohort, truth = cohort, cohort.truth
        self.curves: Curves | None = None
        # What is censored only at the very end of follow-up takes no weight from anyone.
        if truth.event[truth.time < just_before(truth.time.max())].all():
            return
        if cohort.given is not None and cohort.is_staggered and not _holds(X, cohort.given):
            X = _with_column(X, "_given", cohort.given)
        time = np.where(truth.event, self._before(truth.time), truth.time - cohort.origin)
        y = Outcome(event=~truth.event, time=time, weight=truth.weight).as_target()
        is_weighted = truth.weight.min() < truth.weight.max()
        weights = {weight_parameter(estimator): truth.weight / truth.weight.mean()}
        model = clone(estimator).fit(X, y, **(weights if is_weighted else {}))
        self.curves = as_survival(model)._curves(X)

    def status_at(self, times: Floats) -> Status:
        """Return the status of the cohort, with weights that are scaled to add up to 1."""
        cohort, truth = self.cohort, self.cohort.truth
        if self.curves is None:
            return status_at(cohort, times)
        times = np.minimum(times + cohort.origin, last_known_time(truth))
        survivor_factor = 1 / self._chance_at(times)
        status = Status(
            cohort=cohort,
            times=times,
            group=np.arange(len(truth.time)),
            event_weight=truth.weight * truth.event / self._chance_at_own_event(),
            survivor_factor=survivor_factor,
            share=np.ones(survivor_factor.shape),
            bands=None,
        )
        totals = np.array([status.at(k).weight.sum() for k in range(len(times))])
        status.survivor_factor[:] /= totals
        status.share[:] /= totals
        return status

    def concordance(self, risk: Floats, tau: float) -> float:
        """Return Uno's C, with each row of a pair weighted by its own chance of being observed."""
        cohort, truth = self.cohort, self.cohort.truth
        pairs = Pairs(truth.replace(event=cohort.is_case), index_times(truth), risk)
        time, at_event = truth.time[pairs.order], self._chance_at_own_event()[pairs.order]
        own = pairs.weight / at_event * (time <= just_after(tau + cohort.origin))
        competing = pairs.after(truth.event & ~cohort.is_case)
        counts = pairs.count(competing._replace(earlier=own, later=own))
        cases = np.flatnonzero(pairs.event & (own > 0))
        cases = cases[np.argsort(time[cases])]
        if len(cases):
            shares = (np.arange(_PERIODS) + 0.5) / _PERIODS
            middles = np.unique(time[cases[quantile_positions(own[cases], shares)]])
            period = np.searchsorted((middles[1:] + middles[:-1]) / 2, time)
            for k, chance in enumerate(self._chance_at(middles)[pairs.order].T):
                # Within a period, the other row's chance is taken to move as the event's own does.
                earlier = own * (period == k) * chance / at_event
                comparison = pairs.outlasting._replace(earlier=earlier, later=pairs.weight / chance)
                counts += pairs.count(comparison)
        concordant, tied, total = counts
        return concordance(concordant, tied, total, f" up to tau={tau:g}")

    def _before(self, times: Floats) -> Floats:
        return np.maximum(times - self.cohort.origin, 0) * (1 - _LEAD)

    def _chance_at(self, times: Floats) -> Floats:
        """Return G(t-) for each row and time."""
        if self.curves is None:
            return np.ones((len(self.cohort.rows), len(times)))
        distinct, place = np.unique(self._before(times), return_inverse=True)
        chance = self.curves.survival(distinct, None, "flat").take(place, axis=1)
        return np.maximum(chance, _LEAST_CHANCE, out=chance)

    def _chance_at_own_event(self) -> Floats:
        """Return G(t-) of each row at the time of its event, and 1 for a censored row."""
        truth = self.cohort.truth
        chance, events = np.ones(len(truth.time)), np.flatnonzero(truth.event)
        if self.curves is not None:
            events = events[np.argsort(truth.time[events])]
            for start in range(0, len(events), _BLOCK):
                rows = np.sort(events[start : start + _BLOCK])
                times, place = np.unique(self._before(truth.time[rows]), return_inverse=True)
                block = self.curves.take(rows).survival(times, None, "flat")
                chance[rows] = block[np.arange(len(rows)), place]
        return np.maximum(chance, _LEAST_CHANCE)


def _holds(X: Any, values: Floats) -> bool:
    """Say whether X has a column of these values already."""
    if sparse.issparse(X):
        return False
    table = Table(X)
    return any(np.array_equal(table.column(j), values) for j in range(table.n_columns))


def _with_column(X: Any, name: str, values: Floats) -> Any:
    if sparse.issparse(X):
        return sparse.hstack([X, values[:, None]], format="csr")
    table = Table(X)
    are_text = all(isinstance(label, str) for label in table.labels or [])
    return table.with_column(name if are_text else table.n_columns, values)
