"""The sums behind log-rank tests, none of which needs a table of groups by times."""

from typing import Any, NamedTuple

import numpy as np

from sksurv_lite._core.checks import check_size
from sksurv_lite._core.jit import kernel
from sksurv_lite._core.ranking import factorize
from sksurv_lite._core.segments import group_rows
from sksurv_lite._core.typing import Floats, Ints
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
    counts = at_risk, deaths, jumps = tally(slots, outcome.event, outcome.weight)
    emphasis = np.ones(len(jumps))
    if any(weighting):
        emphasis = _emphasise(at_risk, survival_before(jumps, slots.bounds, False), weighting)
    seen = outcome.event * emphasis.take(slots.last)
    due = slots.gathered(emphasis * jumps)
    observed, expected = (np.bincount(groups, outcome.weight * x, n_groups) for x in (seen, due))
    if outcome.needs_robust_variance:
        return Sums(observed, expected, _robust_variance(samples, slots, counts, emphasis))
    noise = emphasis**2 * _noise(np.maximum(at_risk, 1), deaths)
    slot, group, change = slots.last, groups, outcome.weight
    if slots.first is not None:  # going back in time, a row is gone before its first slot
        late = np.flatnonzero(~np.isin(slots.first, slots.bounds, kind="table"))
        slot, group = np.append(slot, slots.first[late] - 1), np.append(group, group[late])
        change = np.append(change, -change[late])
    order, starts = group_rows(slot, len(noise))
    shared = _shared_noise(slots.bounds, starts, group[order], change[order], noise, n_groups)
    np.fill_diagonal(shared, 0)
    shared = shared + shared.T
    return Sums(observed, expected, np.diag(shared.sum(axis=1)) - shared)


@kernel
def _emphasise(at_risk: Any, survival: Any, weighting: Weighting) -> Any:
    return at_risk**weighting.power * survival**weighting.rho * (1 - survival) ** weighting.gamma


@kernel
def _noise(at_risk: Any, deaths: Any) -> Any:
    """Return the hypergeometric covariance of two groups' deaths, for each pair of their rows."""
    return deaths * (at_risk - deaths) / (np.maximum(at_risk - 1, 1) * at_risk * at_risk)


@kernel
def _shared_noise(
    bounds: Ints, starts: Ints, group: Ints, change: Floats, noise: Floats, n_groups: int
) -> Floats:
    """Return M, where M[g, h] + M[h, g] sums noise * at_risk[g] * at_risk[h] over the slots.

    Going back in time, a change in one group's risk set holds for all the earlier slots.
    """
    shared, earlier = np.zeros((n_groups, n_groups)), np.empty(len(noise))
    at_risk = np.empty(n_groups)
    for stratum in range(len(bounds) - 1):
        at_risk[:], total = 0.0, 0.0
        for slot in range(bounds[stratum], bounds[stratum + 1]):
            total += noise[slot]
            earlier[slot] = total
        for slot in range(bounds[stratum + 1] - 1, bounds[stratum] - 1, -1):
            for k in range(starts[slot], starts[slot + 1]):
                own, amount = group[k], change[k] * earlier[slot]
                for other in range(n_groups):
                    shared[own, other] += amount * at_risk[other]
                at_risk[own] += change[k]
    return shared


def _robust_variance(samples: Samples, slots: Slots, counts: Tally, emphasis: Floats) -> Floats:
    """Sum the squares of each subject's share of observed less expected events."""
    outcome, n_groups = samples.outcome, len(samples.labels)
    subject = np.arange(len(outcome.time)) if outcome.subject is None else outcome.subject
    subject = factorize(subject)[0]
    check_size(subject.max() + 1, n_groups, "The table of subjects by groups", "Use fewer groups.")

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
