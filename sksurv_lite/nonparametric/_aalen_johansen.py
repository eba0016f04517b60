"""The Aalen-Johansen estimator of the incidence of competing causes."""

from typing import Any, NamedTuple, Self

import numpy as np
import pandas as pd

from sksurv_lite._core.intervals import normal_interval
from sksurv_lite._core.segments import cumsum_within
from sksurv_lite._core.state import atomic, stored
from sksurv_lite._core.typing import Floats, Ints
from sksurv_lite._curves.proportional import Baselines, ProportionalCurves
from sksurv_lite._data.outcome import NO_CAUSE
from sksurv_lite._data.times import check_times
from sksurv_lite._risk.incidence import incidence_band, incidence_spread, share_out
from sksurv_lite._risk.life_table import Counts, survival_before
from sksurv_lite.nonparametric import _tables
from sksurv_lite.nonparametric._by_group import CountedByGroup

MAX_CAUSES = 100


@stored
class CauseColumns(NamedTuple):
    """What one cause adds to each line of the life table. The last four are a `Spread`."""

    events: Floats
    incidence: Floats
    lost: Floats
    variance: Floats
    cross_variance: Floats
    lost_variance: Floats


class AalenJohansen(CountedByGroup):
    """The cumulative incidence of each of several competing causes, overall or by group.

    Survival is the Kaplan-Meier curve of any event, and with the incidences it sums to 1. Standard
    errors are the infinitesimal jackknife's, as in R's `survfit`. A target without causes has the
    one cause 1.

    Parameters
    ----------
    by : str, int or list of them, optional
        The columns of X that form groups. Without it X is ignored and may be None.
    conf_type : {"log-log", "log", "plain"}, default="log-log"
        The scale of the incidence on which confidence bands are symmetric.
    robust : bool, optional
        Whether weights are sampling weights, as R takes them, and not counts of identical rows.
        By default they are when they are fractional or a subject has several events.

    Attributes
    ----------
    causes_ : ndarray of shape (n_causes,)
        The sorted labels of the causes.
    event_times_ : ndarray of shape (n_times,)
        The distinct times of events of any cause.
    robust_ : bool
        Whether weights were taken as sampling weights.

    References
    ----------
    Aalen and Johansen (1978), Scandinavian Journal of Statistics 5, 141-150.

    Examples
    --------
    >>> from sksurv_lite import make_target
    >>> status = ["prepaid", "default", "open", "default"]
    >>> y = make_target(time=[1, 2, 3, 4], event=status, censored_value="open")
    >>> AalenJohansen().fit(None, y).predict_event_probability(None, [2, 4], cause="default")
    array([[0.25, 0.75]])
    """

    @atomic
    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        """Estimate the incidences in each group.

        Parameters
        ----------
        X : array-like or DataFrame of shape (n_samples, n_features), or None
            Only the columns in `by` are read.
        y : structured array of shape (n_samples,)
            The target, from `make_target` with `censored_value`.
        sample_weight : array-like of shape (n_samples,), optional
            The weight of each row.

        Returns
        -------
        self
        """
        outcome, groups = self._read_groups(X, y, sample_weight)
        if outcome.causes is None:
            cause = np.where(outcome.event, 0, NO_CAUSE)
            outcome = outcome.replace(cause=cause, causes=np.ones(1, np.int64))
        self.causes_ = np.array(outcome.causes)
        if len(self.causes_) > MAX_CAUSES:
            raise ValueError(
                f"y has {len(self.causes_):,} causes, above the limit of {MAX_CAUSES}. Check that "
                "`event` is the status column, or merge the rare causes."
            )
        counts = self._count(outcome, groups, product_limit=True)
        self._life_table = counts[0].life_table(robust=False)
        self._by_cause = [
            _cause_columns(counts[0], position, self.robust_)
            for position in range(len(self.causes_))
        ]
        parts = [_incidence_steps(part, len(self.causes_)) for part in counts]
        self._steps = np.concatenate(parts, axis=1)
        return self

    def predict(self, X: Any, *, cause: Any = None) -> Floats:
        """Predict risk: that of `KaplanMeier`, or the mean incidence of a cause over time.

        Parameters
        ----------
        X : array-like or DataFrame of shape (n_samples, n_features), or None
            Without `by`, None stands for one row.
        cause : label, optional
            One of `causes_`. The default is an event of any cause.

        Returns
        -------
        ndarray of shape (n_samples,)
        """
        if cause is not None and self.__sklearn_is_fitted__() and len(self.event_times_):
            return self._risk_from_curves(X, cause=cause)
        groups = self._groups(X)
        return self._risk[groups]

    def summary(self, times: Any = None, level: float = 0.95) -> pd.DataFrame:
        """Return the incidence of each cause in each group.

        Parameters
        ----------
        times : float or array-like, optional
            Where to read the curves. `events` then counts from the next earlier of these times.
            The default is every time at which a row ends.
        level : float, default=0.95
            The coverage of the pointwise band.

        Returns
        -------
        DataFrame
            The columns of `by`, then `cause`, `time`, `at_risk`, `events`, `incidence`, `se`,
            `lower` and `upper`, in order of group, cause and time. The incidence is NaN past the
            end of a group's follow-up.
        """
        self._check_fitted()
        groups, causes, columns = (
            self._every_time() if times is None else self._chosen_times(check_times(times))
        )
        band = incidence_band(columns["incidence"], columns.pop("variance"), level, self.conf_type)
        return self._frame(columns | band, groups, cause=self.causes_[causes])

    def restricted_time_lost(
        self, horizon: float | None = None, level: float = 0.95
    ) -> pd.DataFrame:
        """Return the mean time lost to each cause before a horizon: the area under its incidence.

        Parameters
        ----------
        horizon : float, optional
            The default is the latest time to which every group was followed.
        level : float, default=0.95
            The coverage of the interval.

        Returns
        -------
        DataFrame
            The columns of `by`, then `cause`, `horizon`, `estimate`, `se`, `lower` and `upper`:
            NaN for a group whose curves are unknown at the horizon.
        """
        self._check_fitted()
        table, at = self._life_table, np.array([self._horizon(horizon)], float)
        gap, own = (at - table.read(at, table.times)[0])[..., None], self._read(at)
        lost = (own.lost + gap * own.incidence).ravel()
        variance = own.lost_variance + gap * (2 * own.cross_variance + gap * own.variance)
        error = np.sqrt(np.maximum(variance, 0)).ravel()
        columns = {"horizon": at.repeat(len(lost)), "estimate": lost}
        columns |= normal_interval(lost, error, level)
        return self._frame(columns, cause=np.tile(self.causes_, len(gap)))

    def _every_time(self) -> tuple[Ints, Ints, _tables.Columns]:
        """Return the group, the cause and the columns, wherever a row ends."""
        table, n_causes = self._life_table, len(self.causes_)
        own_lines = np.arange(len(table.times))[_tables.lines_with_ends(table)]
        _tables.check_lines(n_causes * len(own_lines))
        order = np.argsort(np.tile(table.groups[own_lines], n_causes), kind="stable")
        causes = np.arange(n_causes).repeat(len(own_lines))[order]
        lines = np.tile(own_lines, n_causes)[order]
        columns = {"time": table.times[lines], "at_risk": table.at_risk[lines]}
        places = causes * len(table.times) + lines
        for name in ("events", "incidence", "variance"):
            columns[name] = np.take([getattr(own, name) for own in self._by_cause], places)
        return table.groups[lines], causes, columns

    def _chosen_times(self, times: Floats) -> tuple[Ints, Ints, _tables.Columns]:
        """Return the same at `times`."""
        table = self._life_table
        shape = len(table.ends), len(self.causes_), len(times)
        _tables.check_lines(shape[0] * shape[1] * shape[2])
        own = self._read(times)
        for position, cause in enumerate(self._by_cause):
            own.events[:, position] = _tables.since_earlier_time(table, times, cause.events)
        columns = {"time": times, "at_risk": table.at_risk_at(times)[:, None]}
        columns |= {"events": own.events, "incidence": own.incidence, "variance": own.variance}
        groups, causes = np.indices(shape[:2]).reshape(2, -1).repeat(len(times), axis=1)
        return groups, causes, {k: np.broadcast_to(v, shape).ravel() for k, v in columns.items()}

    def _read(self, times: Floats) -> CauseColumns:
        """Read each column as an array of groups, causes and times: NaN where it is unknown."""
        table = self._life_table
        values = np.empty(
            (len(CauseColumns._fields), len(table.ends), len(self.causes_), len(times))
        )
        is_unknown = np.isnan(table.log_drop_at(times))
        for position, cause in enumerate(self._by_cause):
            values[:, :, position] = np.where(is_unknown, np.nan, table.read(times, *cause))
        return CauseColumns(*values)

    def _curves_of(self, groups: Ints) -> _IncidenceSteps:
        return _IncidenceSteps(self._baselines, groups, self._steps)


def _cause_columns(counts: Counts, position: int, robust: bool) -> CauseColumns:
    outcome, slots = counts.outcome, counts.slots
    events = _own_events(counts, position)
    curve = share_out(counts.at_risk, counts.jumps, events, slots.bounds)
    spread = incidence_spread(outcome, slots, np.asarray(outcome.cause == position), curve, robust)
    return CauseColumns(events, curve.incidence, *spread)


def _own_events(counts: Counts, position: int) -> Floats:
    outcome = counts.outcome
    return counts.slots.ending_where(np.asarray(outcome.cause == position), outcome.weight)


def _incidence_steps(counts: Counts, n_causes: int) -> Floats:
    """Return each cause's incidence, and last survival, at each step of the `Baselines`.

    Both carry on past the loss of a whole risk set, for predictions that are `given` a later time.
    """
    steps = np.flatnonzero(counts.jumps > 0)
    bounds, jumps = np.searchsorted(steps, counts.slots.bounds), counts.jumps[steps]
    before = survival_before(jumps, bounds, True)
    drops = before / counts.at_risk[steps]
    curves = [
        cumsum_within(drops * _own_events(counts, position)[steps], bounds, False)
        for position in range(n_causes)
    ]
    curves.append(np.where(jumps < 1, before * (1 - jumps), before))
    at_start = np.append(np.zeros(n_causes), 1)
    return np.insert(curves, bounds[:-1], at_start[:, None], axis=1)


class _IncidenceSteps(ProportionalCurves):
    """Kaplan-Meier curves, with the `_incidence_steps` that share out their drops."""

    def __init__(self, baselines: Baselines, groups: Ints, steps: Floats) -> None:
        super().__init__(baselines, groups, np.ones(len(groups)))
        self.steps = steps

    def take(self, rows: Ints) -> _IncidenceSteps:
        return _IncidenceSteps(self.baselines, self.groups[rows], self.steps)

    def incidence_between(self, cause: int, start: Floats, stop: Floats) -> Floats:
        first = self._steps_at(start)
        is_ended = np.isinf(self.baselines.log_drop[first])
        factor = np.where(is_ended, np.nan, 1 / self.steps[-1, first])
        # Nothing more happens to those who were there at the start, once all of them are gone.
        all_gone = self.first_time_below(start, np.full((self.n_rows, 1), np.finfo(float).tiny))
        if (all_gone < self.end[:, None]).any():
            stop = np.minimum(stop, all_gone)
        incidence = self._rise(self.steps[cause], start, stop, factor)
        return np.minimum(incidence, 1, out=incidence)
