"""The sums behind log-rank tests, none of which needs a table of groups by times."""

from typing import Any, NamedTuple

import numpy as np

from sksurv_lite._core.checks import check_size
from sksurv_lite._core.jit import kernel
from sksurv_lite._core.ranking import factorize
from sksurv_lite._core.typing import Bools, Floats, Ints
from sksurv_lite._risk.life_table import Tally, ratio, survival_before, tally
from sksurv_lite._risk.risk_sets import Slots, index_times
from sksurv_lite.stats._samples import Samples


class Weighting(NamedTuple):
    """An event time weighs at_risk ** power * S ** rho * (1 - S) ** gamma."""

    power: float
    rho: float
    gamma: float


class Sums(NamedTuple):
    """Each group's weighted events, and the covariance of observed less expected."""

    observed: Floats
    expected: Floats
    variance: Floats


def logrank_sums(samples: Samples, weighting: Weighting) -> Sums:
    """Return the sums, with the robust variance if the outcome needs it."""
    outcome, groups, n_groups = samples.outcome, samples.groups, len(samples.labels)
    slots = index_times(outcome, samples.strata)
    counts = tally(slots, outcome.event, outcome.weight)
    emphasis, weight = np.ones(len(slots.times)), outcome.weight
    if any(weighting):
        survival = survival_before(counts.jumps, slots.bounds, False)
        emphasis = _emphasise(counts.at_risk, survival, weighting)
        weight = weight * emphasis.take(slots.last)
    observed = _observed(groups, outcome.event, weight, n_groups)
    changes = _changes(slots, groups, outcome.weight, n_groups)
    expected, shared = _expected_and_shared(slots.bounds, changes, counts, emphasis, n_groups)
    if outcome.needs_robust_variance:
        return Sums(observed, expected, _robust_variance(samples, slots, counts, emphasis))
    np.fill_diagonal(shared, 0)
    shared = shared + shared.T
    return Sums(observed, expected, np.diag(shared.sum(axis=1)) - shared)


class _Changes(NamedTuple):
    """How the groups' risk sets change, going back in time. Slot k has those from starts[k] on."""

    starts: Ints
    group: Ints
    amount: Floats


def _changes(slots: Slots, group: Ints, amount: Floats, n_groups: int) -> _Changes:
    slot, n_slots = slots.last, len(slots.times)
    if slots.first is not None:  # a row is gone again before its first slot
        is_late = np.ones(n_slots, bool)
        is_late[slots.bounds[:-1]] = False
        late = np.flatnonzero(is_late.take(slots.first))
        slot, group = np.append(slot, slots.first[late] - 1), np.append(group, group[late])
        amount = np.append(amount, -amount[late])
    if n_slots * n_groups <= len(slot):  # with many ties, a change for each group in each slot
        amount = np.bincount(slot * n_groups + group, amount, n_slots * n_groups)
        starts = np.arange(0, len(amount) + 1, n_groups)
        return _Changes(starts, np.tile(np.arange(n_groups, dtype=np.int16), n_slots), amount)
    changes = _Changes(np.full(n_slots + 1, 0), np.empty(len(slot), np.int16), np.empty(len(slot)))
    _sort_changes(slot, group, amount, changes)
    return changes


@kernel
def _sort_changes(slot: Ints, group: Ints, amount: Floats, changes: _Changes) -> None:
    starts = changes.starts
    for row in range(len(slot)):
        starts[slot[row]] += 1
    for k in range(len(starts) - 1):
        starts[k + 1] += starts[k]
    for row in range(len(slot)):
        starts[slot[row]] -= 1
        changes.group[starts[slot[row]]] = group[row]
        changes.amount[starts[slot[row]]] = amount[row]


@kernel
def _observed(group: Ints, event: Bools, weight: Floats, n_groups: int) -> Floats:
    observed = np.zeros(n_groups)
    for row in range(len(group)):
        observed[group[row]] += event[row] * weight[row]
    return observed


@kernel
def _emphasise(at_risk: Any, survival: Any, weighting: Weighting) -> Any:
    return at_risk**weighting.power * survival**weighting.rho * (1 - survival) ** weighting.gamma


@kernel
def _noise(at_risk: float, deaths: float) -> float:
    """Return the hypergeometric covariance of two groups' deaths, for each pair of their rows."""
    return deaths * (at_risk - deaths) / (max(at_risk - 1, 1.0) * at_risk * at_risk)


@kernel
def _expected_and_shared(
    bounds: Ints, changes: _Changes, counts: Tally, emphasis: Floats, n_groups: int
) -> tuple[Floats, Floats]:
    """Return the expected events, and M where M[g, h] + M[h, g] sums noise * Y[g] * Y[h].

    Going back in time, a change in a group's risk set Y holds for all the earlier slots.
    """
    expected, shared = np.zeros(n_groups), np.zeros((n_groups, n_groups))
    noise_so_far, at_risk = np.empty(len(emphasis)), np.empty(n_groups)
    for stratum in range(len(bounds) - 1):
        noise = hazard = 0.0
        for slot in range(bounds[stratum], bounds[stratum + 1]):
            own_noise = _noise(max(counts.at_risk[slot], 1.0), counts.events[slot])
            noise += emphasis[slot] ** 2 * own_noise
            hazard += emphasis[slot] * counts.jumps[slot]
            noise_so_far[slot] = noise
            for k in range(changes.starts[slot], changes.starts[slot + 1]):
                expected[changes.group[k]] += changes.amount[k] * hazard
        at_risk[:] = 0.0
        for slot in range(bounds[stratum + 1] - 1, bounds[stratum] - 1, -1):
            for k in range(changes.starts[slot], changes.starts[slot + 1]):
                own, amount = changes.group[k], changes.amount[k] * noise_so_far[slot]
                for other in range(n_groups):
                    shared[own, other] += amount * at_risk[other]
                at_risk[own] += changes.amount[k]
    return expected, shared


def _robust_variance(samples: Samples, slots: Slots, counts: Tally, emphasis: Floats) -> Floats:
    """Sum the squares of each subject's share of observed less expected events."""
    outcome, n_groups = samples.outcome, len(samples.labels)
    subject = np.arange(len(outcome.time)) if outcome.subject is None else outcome.subject
    subject, subjects = factorize(subject)
    check_size(len(subjects), n_groups, "The table of subjects by groups", "Use fewer groups.")

    def residuals(values: Floats) -> Floats:
        seen = outcome.event * values.take(slots.last)
        return outcome.weight * (seen - slots.gathered(values * counts.jumps))

    scores, whole = np.empty((n_groups, subject.max() + 1)), residuals(emphasis)
    for group in range(n_groups):
        is_member = samples.groups == group
        share = ratio(slots.at_risk(outcome.weight * is_member), counts.at_risk)
        scores[group] = np.bincount(subject, whole * is_member - residuals(emphasis * share))
    return scores @ scores.T


def pairwise_sums(samples: Samples, weighting: Weighting) -> Floats:
    """Return observed less expected, and its model-based variance, for each pair of groups."""
    outcome, n_groups = samples.outcome, len(samples.labels)
    strata = np.zeros_like(samples.groups) if samples.strata is None else samples.strata
    n_strata = strata.max() + 1
    cells, keys = factorize(samples.groups * n_strata + strata)
    slots = index_times(outcome, cells, keep_entries=True)
    bounds = slots.bounds[np.searchsorted(keys, np.arange(n_groups + 1) * n_strata)]
    stratum = (keys % n_strata).repeat(np.diff(slots.bounds))
    counts = tally(slots, outcome.event, outcome.weight)
    return _merge_pairs(bounds, stratum, slots.times, counts, weighting)


@kernel
def _merge_pairs(
    bounds: Ints, stratum: Ints, times: Floats, counts: Tally, weighting: Weighting
) -> Floats:
    """Walk through the slots of two groups together. Each has at risk those of its next slot."""
    n_groups, pair = len(bounds) - 1, 0
    sums = np.zeros((2, n_groups * (n_groups - 1) // 2))
    is_weighted = weighting.power + weighting.rho + weighting.gamma > 0
    for a in range(n_groups):
        for b in range(a + 1, n_groups):
            i, j, current, survival, excess, variance = bounds[a], bounds[b], -1, 1.0, 0.0, 0.0
            while i < bounds[a + 1] and j < bounds[b + 1]:
                if stratum[i] != stratum[j]:
                    i, j = i + (stratum[i] < stratum[j]), j + (stratum[j] < stratum[i])
                    continue
                if stratum[i] != current:
                    current, survival = stratum[i], 1.0
                in_a, in_b = times[i] <= times[j], times[j] <= times[i]
                risk_a, risk_b = counts.at_risk[i], counts.at_risk[j]
                deaths_a, deaths_b = counts.events[i] * in_a, counts.events[j] * in_b
                at_risk, deaths, emphasis = max(risk_a + risk_b, 1.0), deaths_a + deaths_b, 1.0
                if is_weighted:
                    emphasis = _emphasise(at_risk, survival, weighting)
                    survival *= 1 - deaths / at_risk
                excess += emphasis * (deaths_a - deaths * risk_a / at_risk)
                variance += emphasis * emphasis * risk_a * risk_b * _noise(at_risk, deaths)
                i, j = i + in_a, j + in_b
            sums[0, pair], sums[1, pair] = excess, variance
            pair += 1
    return sums
