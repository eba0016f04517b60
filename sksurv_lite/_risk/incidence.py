"""The Aalen-Johansen estimate: how much of each group has had each cause, on arrays."""

from typing import NamedTuple

import numpy as np

from sksurv_lite._core.intervals import survival_band
from sksurv_lite._core.jit import kernel
from sksurv_lite._core.segments import cumsum_within
from sksurv_lite._core.typing import Bools, Floats, Ints
from sksurv_lite._data.outcome import Outcome
from sksurv_lite._risk.jackknife import jackknife_covariance
from sksurv_lite._risk.life_table import ratio, survival_before, tally
from sksurv_lite._risk.risk_sets import Slots


class Incidence(NamedTuple):
    """One cause's cumulative incidence in each slot, and what it is made of."""

    at_risk: Floats
    jumps: Floats  # the hazard of any cause
    own_jumps: Floats  # the hazard of this one
    before: Floats  # S(t-)
    incidence: Floats


def aalen_johansen(slots: Slots, event: Bools, is_cause: Bools, weight: Floats) -> Incidence:
    """Return the incidence of the events marked `is_cause`, which compete with the other events."""
    at_risk, _, jumps = tally(slots, event, weight)
    return share_out(at_risk, jumps, slots.ending_where(is_cause, weight), slots.bounds)


def share_out(at_risk: Floats, jumps: Floats, own_events: Floats, bounds: Ints) -> Incidence:
    """Give a cause its part of each drop of the Kaplan-Meier curve."""
    own_jumps, before = ratio(own_events, at_risk), survival_before(jumps, bounds, False)
    incidence = cumsum_within(before * own_jumps, bounds, False)
    return Incidence(at_risk, jumps, own_jumps, before, incidence)


class Spread(NamedTuple):
    """The time lost L, which is the area under F, and the variances of both, in each slot."""

    lost: Floats
    variance: Floats  # of F
    cross_variance: Floats
    lost_variance: Floats


def incidence_spread(
    outcome: Outcome, slots: Slots, is_cause: Bools, curve: Incidence, robust: bool
) -> Spread:
    """Return the infinitesimal jackknife's variances. Unless `robust`, weights are counts."""
    spread = Spread(*_multinomial_spread(slots.times, slots.bounds, curve))
    if robust:
        return _jackknife_spread(outcome, slots, is_cause, curve, spread.lost)
    if outcome.entry is None and outcome.subject is None:  # the two are then the same
        return spread
    copies = outcome.weight  # n copies of a subject add n squares, and not the square of n
    if outcome.subject is not None:
        most = np.zeros(outcome.subject.max() + 1)
        np.maximum.at(most, outcome.subject, outcome.weight)
        copies = most[outcome.subject]
    single = outcome.replace(weight=outcome.weight * ratio(1.0, np.sqrt(copies)))
    return _jackknife_spread(single, slots, is_cause, curve, spread.lost)


def incidence_band(
    incidence: Floats, variance: Floats, level: float, conf_type: str
) -> dict[str, Floats]:
    """Return F with its standard error and pointwise bounds, on the scales that R uses."""
    incidence = np.minimum(incidence, 1)
    with np.errstate(divide="ignore", invalid="ignore"):
        band = survival_band(-np.log(incidence), variance / incidence**2, level, conf_type)
    spread = {name: np.where(incidence == 0, 0.0, band[name]) for name in ("se", "lower", "upper")}
    return {"incidence": incidence, **spread}


@kernel
def _multinomial_spread(times: Floats, bounds: Ints, curve: Incidence) -> Floats:
    """Carry the covariance of S, F and L from slot to slot, as Greenwood's formula does for S."""
    spread = np.empty((4, len(times)))
    for group in range(len(bounds) - 1):
        since = incidence = lost = ss = sf = sl = ff = fl = ll = 0.0
        for k in range(bounds[group], bounds[group + 1]):
            gap, own, kept = times[k] - since, curve.own_jumps[k], 1 - curve.jumps[k]
            lost += gap * incidence
            ll += gap * (2 * fl + gap * ff)
            fl, sl = fl + gap * ff, sl + gap * sf
            noise = curve.before[k] ** 2 / curve.at_risk[k] if kept < 1 else 0.0
            ff += own * (2 * sf + own * ss + noise * (1 - own))
            fl, sl = fl + own * sl, kept * sl
            sf = kept * (sf + own * (ss - noise))
            ss = kept * (kept * ss + noise * curve.jumps[k])
            since, incidence = times[k], curve.incidence[k]
            spread[0, k], spread[1, k], spread[2, k], spread[3, k] = lost, ff, fl, ll
    return spread


def _jackknife_spread(
    outcome: Outcome, slots: Slots, is_cause: Bools, curve: Incidence, lost: Floats
) -> Spread:
    """Write the errors as sums over slots: A - F I for F, and t A - L I - B for L."""
    times, incidence = slots.times, curve.incidence
    ones, zeros = np.ones(len(times)), np.zeros(len(times))
    # What one more event adds to A, I and B: for being of any cause, and for being of this one
    of_any = np.column_stack([incidence, ones, times * incidence - lost])
    of_any *= ratio(1.0, curve.at_risk * (1 - curve.jumps))[:, None]
    of_own = np.column_stack([ones, zeros, times]) * ratio(curve.before, curve.at_risk)[:, None]
    at_event = of_any.take(slots.last, axis=0) * outcome.event[:, None]
    at_event += of_own.take(slots.last, axis=0) * is_cause[:, None]
    expected = of_any * curve.jumps[:, None] + of_own * curve.own_jumps[:, None]
    covariance = jackknife_covariance(outcome, slots, at_event, expected)
    in_f, in_l = np.column_stack([ones, -incidence, zeros]), np.column_stack([times, -lost, -ones])
    pairs = (in_f, in_f), (in_f, in_l), (in_l, in_l)
    return Spread(lost, *(np.einsum("ka,kab,kb->k", a, covariance, b) for a, b in pairs))
