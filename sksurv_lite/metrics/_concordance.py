"""Harrell's and Uno's concordance: how often the riskier row of a pair has the event first."""

from typing import Any, Literal, NamedTuple, overload

import numpy as np

from sksurv_lite._core.checks import check_number
from sksurv_lite._core.risk_sets import Slots, count_before, index_times
from sksurv_lite._core.target import TIE_TOLERANCE, Outcome, check_target
from sksurv_lite._core.typing import Floats, Ints
from sksurv_lite.metrics._censoring import estimate_observation
from sksurv_lite.metrics._inputs import counted_rows, read_column, relative_weights
from sksurv_lite.metrics._pairs import weight_beyond
from sksurv_lite.metrics._sorting import sort_with_order


class Concordance(NamedTuple):
    """A concordance index, with the weighted counts of pairs behind it.

    Attributes
    ----------
    concordance : float
        (concordant + tied_risk / 2) / (concordant + discordant + tied_risk).
    se : float
        Its infinitesimal-jackknife standard error, with a subject's rows as one cluster.
    concordant, discordant, tied_risk : float
        The comparable pairs whose earlier event has the higher, the lower and the same risk.
    tied_time : float
        The pairs of events at the same time, which are not comparable.
    """

    concordance: float
    se: float
    concordant: float
    discordant: float
    tied_risk: float
    tied_time: float


@overload
def concordance_index(
    y_true: Any, risk: Any, *, sample_weight: Any = None, details: Literal[False] = False
) -> float: ...
@overload
def concordance_index(
    y_true: Any, risk: Any, *, sample_weight: Any = None, details: Literal[True]
) -> Concordance: ...
def concordance_index(
    y_true: Any, risk: Any, *, sample_weight: Any = None, details: bool = False
) -> float | Concordance:
    """Return Harrell's C: the share of comparable pairs that `risk` puts in the right order.

    An event is comparable with each row that is at risk at its time and outlasts it, including
    one censored at that very time. A tie in risk counts half. 0.5 is chance and 1 is perfect.

    Parameters
    ----------
    y_true : structured array of shape (n_samples,)
        The target. Entry times are respected.
    risk : array-like of shape (n_samples,)
        Higher means an earlier event. Only the order matters.
    sample_weight : array-like of shape (n_samples,), optional
        A pair counts as the product of its weights.
    details : bool, default=False
        Whether to return the standard error and the counts of pairs too.

    Returns
    -------
    float, or Concordance with `details`

    Raises
    ------
    ValueError
        If there is no comparable pair.

    Examples
    --------
    >>> from sksurv_lite import make_target
    >>> concordance_index(make_target(time=[1, 2, 3], event=[1, 1, 0]), [9, 4, 1])
    1.0
    """
    pairs = _Pairs(y_true, risk, sample_weight)
    return pairs.details() if details else pairs.concordance()


def concordance_index_ipcw(
    y_true: Any,
    risk: Any,
    tau: float | None = None,
    *,
    y_train: Any = None,
    sample_weight: Any = None,
) -> float:
    """Return Uno's C, which weights pairs so that the amount of censoring does not bias it.

    A pair whose event is at t counts 1 / G(t-)², where G(t-) is the chance of being under
    observation just before t.

    Parameters
    ----------
    y_true : structured array of shape (n_samples,)
        The target. Entry times are respected, in the pairs and in G.
    risk : array-like of shape (n_samples,)
        Higher means an earlier event. Only the order matters.
    tau : float, optional
        Count only events up to and including this time. Late ones have large, noisy weights.
    y_train : structured array, optional
        The target from which to estimate G. The default is `y_true`.
    sample_weight : array-like of shape (n_samples,), optional
        The weight of each row of `y_true`.

    Returns
    -------
    float

    Raises
    ------
    ValueError
        If there is no comparable pair.
    """
    pairs = _Pairs(y_true, risk, sample_weight)
    train = None if y_train is None else check_target(y_train)
    chance = estimate_observation(pairs.truth, pairs.slots, train).before(pairs.event_times)
    time_weight = (chance.min(initial=np.inf) / chance) ** 2
    if tau is not None and tau != np.inf:
        check_number("tau", tau)
        time_weight[pairs.event_times > tau * (1 + TIE_TOLERANCE)] = 0
    return pairs.concordance(time_weight)


class _Pairs:
    """The rows in order of risk, placed among the distinct event times.

    Row j outlasts the events at the k-th of those times if entered[j] <= k < reach[j].
    """

    def __init__(self, y_true: Any, risk: Any, sample_weight: Any) -> None:
        truth = check_target(y_true, sample_weight)
        truth, risk = counted_rows(truth, read_column(risk, "risk", truth))
        self.truth: Outcome
        self.truth, self.scale = relative_weights(truth)
        self.slots: Slots = index_times(truth)
        has_event = self.slots.ending(truth.event) > 0
        earlier = count_before(has_event)
        self.event_times = self.slots.times[has_event]
        self.size = len(self.event_times)

        order, self.risk = sort_with_order(risk)
        self.order = order
        self.weight, self.event = self.truth.weight[order], truth.event[order]
        self.reach = earlier[self.slots.last[order] + ~self.event]
        self.entered = None if self.slots.first is None else earlier[self.slots.first[order]]
        self.own_time = np.where(self.event, self.reach, self.size)

    def concordance(self, time_weight: Floats | None = None) -> float:
        """Return the index, with the pairs at each event time weighted by `time_weight`."""
        weight = self.weight
        if time_weight is not None:
            weight = weight * np.append(time_weight, 0)[self.own_time]
        return _ratio(*self._as_earlier() @ weight, self._outlasting(self.weight) @ weight)

    def details(self) -> Concordance:
        """Return the index with its standard error and counts."""
        (lower, tied), outlasting = self._as_earlier(), self._outlasting(self.weight)
        concordant, tied_risk, total = (sums @ self.weight for sums in (lower, tied, outlasting))
        index = _ratio(concordant, tied_risk, total)
        deaths = self.weight * self.event
        later = self._as_later(self.reach, deaths)
        if self.entered is not None:
            later -= self._as_later(self.entered, deaths)
        right = lower + later[0] + (tied + later[1]) / 2
        influence = self.weight * (right - index * (outlasting + later[2])) / total
        if self.truth.subject is not None:
            influence = np.bincount(self.truth.subject[self.order], influence)
        tied_time = deaths @ (np.bincount(self.own_time, deaths)[self.own_time] - deaths) / 2
        counts = (concordant, max(total - concordant - tied_risk, 0), tied_risk, tied_time)
        se = float(np.linalg.norm(influence))
        return Concordance(index, se, *(float(n) * self.scale * self.scale for n in counts))

    def _as_earlier(self) -> Floats:
        """Return the weight that outlasts each event with a lower risk, and with the same."""
        sums = weight_beyond(self.risk, self.reach, self.weight, self.own_time, self.size)
        if self.entered is not None:
            sums -= weight_beyond(self.risk, self.entered, self.weight, self.own_time, self.size)
        return sums

    def _outlasting(self, weight: Floats) -> Floats:
        """Return the weight that outlasts each event."""
        return self._outlasting_by_time(weight)[self.own_time]

    def _outlasting_by_time(self, weight: Floats) -> Floats:
        change = np.bincount(self.reach, weight, self.size + 2)
        if self.entered is not None:
            change -= np.bincount(self.entered, weight, self.size + 2)
        return np.cumsum(change[:0:-1])[::-1]

    def _as_later(self, reach: Ints, deaths: Floats) -> Floats:
        """Return the deaths before each row's `reach`: riskier, equally risky, and in all."""
        mirrored = (self.risk, self.size - self.own_time, deaths, self.size - reach)
        risk, own_time, weight, asked = (values[::-1].copy() for values in mirrored)
        by_risk = weight_beyond(risk, own_time, weight, asked, self.size)[:, ::-1]
        by_time = np.append(0, np.cumsum(np.bincount(self.own_time, deaths)))
        return np.vstack([by_risk, by_time[reach]])


def _ratio(concordant: float, tied: float, total: float) -> float:
    if not total > 0:
        raise ValueError(
            "y_true has no comparable pair: no event is outlasted by another row at risk, so "
            "concordance is undefined. Use more rows, or fewer folds with EventStratifiedKFold."
        )
    return float(np.clip((concordant + tied / 2) / total, 0, 1))
