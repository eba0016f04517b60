"""Harrell's and Uno's concordance: how often the riskier row of a pair has the event first."""

from typing import Any, Literal, NamedTuple, overload

import numpy as np

from sksurv_lite._core.checks import check_number
from sksurv_lite._core.ties import just_after
from sksurv_lite._data.target import check_target
from sksurv_lite._risk.censoring import estimate_observation
from sksurv_lite._risk.pairs import Pairs, concordance
from sksurv_lite.metrics._inputs import counted_rows, read_column, relative_weights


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
    pairs, scale = _read_pairs(y_true, risk, sample_weight)
    return _in_detail(pairs, scale) if details else concordance(*pairs.as_earlier() @ pairs.weight)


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
    pairs, _ = _read_pairs(y_true, risk, sample_weight)
    train = None if y_train is None else check_target(y_train)
    observation = estimate_observation(pairs.truth, pairs.slots, train)
    chance = observation.at_slots(pairs.slots)[pairs.has_event]
    time_weight = np.append((chance.min(initial=np.inf) / chance) ** 2, 0)
    where = ""
    if tau is not None and tau != np.inf:
        check_number("tau", tau)
        time_weight[:-1][pairs.slots.times[pairs.has_event] > just_after(tau)] = 0
        where = f" up to tau={tau:g}"
    concordant, tied, total = pairs.as_earlier() @ (pairs.weight * time_weight[pairs.own_time])
    return concordance(concordant, tied, total, where)


def _read_pairs(y_true: Any, risk: Any, sample_weight: Any) -> tuple[Pairs, float]:
    truth = check_target(y_true, sample_weight)
    truth, risk = counted_rows(truth, read_column(risk, "risk", truth))
    truth, scale = relative_weights(truth)
    return Pairs(truth, risk), scale


def _in_detail(pairs: Pairs, scale: float) -> Concordance:
    as_earlier = pairs.as_earlier()
    concordant, tied, total = as_earlier @ pairs.weight
    index = concordance(concordant, tied, total)
    # The influence of a row is its weight times the derivative of the index by that weight.
    slopes = np.array([1, 0.5, -index]) / total
    influence = pairs.weight * (slopes @ as_earlier + slopes @ pairs.as_later())
    if pairs.truth.subject is not None:
        influence = np.bincount(pairs.truth.subject[pairs.order], influence)
    counts = (concordant, max(total - concordant - tied, 0), tied, pairs.tied_in_time())
    se = float(np.linalg.norm(influence))
    return Concordance(index, se, *(float(count) * scale * scale for count in counts))
