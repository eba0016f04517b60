"""The log-rank test and its weighted relatives."""

from dataclasses import dataclass
from functools import cached_property
from itertools import combinations
from typing import Any

import numpy as np
import pandas as pd
from scipy.special import chdtrc
from scipy.stats import false_discovery_control

from sksurv_lite._core.checks import check_number, check_option, check_size
from sksurv_lite._core.jit import kernel
from sksurv_lite._core.linear_algebra import independent
from sksurv_lite._core.segments import cumsum_within
from sksurv_lite._core.typing import Floats, Ints
from sksurv_lite._data.columns import as_codes, sum_by
from sksurv_lite._data.outcome import Outcome, require_events, without_zero_weights
from sksurv_lite._data.target import check_target
from sksurv_lite._risk.risk_sets import EventSlots, index_events

WEIGHTINGS = ("logrank", "fleming-harrington", "gehan-wilcoxon", "tarone-ware")
CORRECTIONS = ("holm", "bonferroni", "fdr", None)
MAX_GROUPS = 1000


@dataclass(frozen=True)
class LogRankResult:
    """The outcome of `logrank_test`.

    Attributes
    ----------
    statistic : float
        The chi-squared statistic.
    df : int
        Its degrees of freedom.
    pvalue : float
        The chance of a larger statistic if the groups share one curve.
    groups, observed, expected : ndarray of shape (n_groups,)
        Each group's label, and its events weighted as in the test.
    """

    statistic: float
    df: int
    pvalue: float
    groups: Any
    observed: Floats
    expected: Floats

    @cached_property
    def table(self) -> pd.DataFrame:
        """The observed and expected events, indexed by group."""
        counts = {"observed": self.observed, "expected": self.expected}
        return pd.DataFrame(counts, index=pd.Index(self.groups, name="group"))


def logrank_test(
    y: Any,
    groups: Any,
    *,
    strata: Any = None,
    weighting: str = "logrank",
    rho: float = 0.0,
    gamma: float = 0.0,
    sample_weight: Any = None,
) -> LogRankResult:
    """Test whether two or more groups share one survival curve.

    Parameters
    ----------
    y : structured array of shape (n_samples,)
        The target, with entry times if there are any.
    groups : array-like of shape (n_samples,)
        The group of each row.
    strata : array-like of shape (n_samples,), optional
        Groups are compared only within these.
    weighting : {"logrank", "fleming-harrington", "gehan-wilcoxon", "tarone-ware"}
        The weight of each event time: 1, that set by `rho` and `gamma`, the number at risk, or
        its square root.
    rho, gamma : float, default=0.0
        The Fleming-Harrington weight S ** rho * (1 - S) ** gamma, where S is the pooled
        Kaplan-Meier curve just before the time. Setting either selects that family.
    sample_weight : array-like of shape (n_samples,), optional
        Integer weights are counts. Fractional ones switch to the robust variance, and so do
        subjects with several events.

    Returns
    -------
    LogRankResult
    """
    outcome, codes, labels, layers = _read(y, groups, strata, sample_weight)
    return _test(outcome, codes, labels, layers, weighting, rho, gamma)


def pairwise_logrank_test(
    y: Any,
    groups: Any,
    *,
    correction: str | None = "holm",
    strata: Any = None,
    weighting: str = "logrank",
    rho: float = 0.0,
    gamma: float = 0.0,
    sample_weight: Any = None,
) -> pd.DataFrame:
    """Test each pair of groups, and correct the p-values for their number.

    Parameters
    ----------
    y, groups, strata, weighting, rho, gamma, sample_weight
        As in `logrank_test`.
    correction : {"holm", "bonferroni", "fdr", None}, default="holm"
        "fdr" is the method of Benjamini and Hochberg.

    Returns
    -------
    DataFrame
        `chi2`, `p` and `p_adjusted`, indexed by the two groups.
    """
    check_option("correction", correction, CORRECTIONS)
    outcome, codes, labels, layers = _read(y, groups, strata, sample_weight)
    pairs = np.array(list(combinations(range(len(labels)), 2)))
    results = []
    for pair in pairs:
        rows = np.flatnonzero(np.isin(codes, pair))
        own_layers = None if layers is None else pd.factorize(layers[rows])[0]
        side = (codes[rows] == pair[1]).astype(np.intp)
        results.append(_test(outcome.take(rows), side, pair, own_layers, weighting, rho, gamma))
    p = np.array([result.pvalue for result in results])
    return pd.DataFrame(
        {
            "chi2": [result.statistic for result in results],
            "p": p,
            "p_adjusted": _adjust(p, correction),
        },
        index=pd.MultiIndex.from_arrays(list(labels[pairs.T]), names=["group_a", "group_b"]),
    )


def _read(y: Any, groups: Any, strata: Any, sample_weight: Any) -> tuple[Outcome, Ints, Any, Any]:
    outcome, used = without_zero_weights(check_target(y, sample_weight))
    require_events(outcome)
    codes, labels = as_codes(groups, "groups", len(y), used)
    if not 2 <= len(labels) <= MAX_GROUPS:
        raise ValueError(
            f"groups has {len(labels)} distinct value(s), but the test compares 2 to {MAX_GROUPS}."
        )
    layers = None if strata is None else as_codes(strata, "strata", len(y), used)[0]
    return outcome, codes, np.asarray(labels), layers


def _test(
    outcome: Outcome,
    codes: Ints,
    labels: Any,
    strata: Any,
    weighting: str,
    rho: float,
    gamma: float,
) -> LogRankResult:
    slots = index_events(outcome, strata)
    by_group = _at_risk_by_group(slots, outcome.weight, codes, len(labels))
    events = np.flatnonzero(outcome.event)
    event_slots, event_weight = slots.last[events], outcome.weight[events]
    at_risk, deaths = by_group.sum(axis=0), np.bincount(event_slots, event_weight, len(slots.times))
    hazard, share = np.minimum(deaths / at_risk, 1), by_group / at_risk
    emphasis = _time_weights(weighting, rho, gamma, at_risk, hazard, slots.bounds)
    observed = np.bincount(codes[events], event_weight * emphasis[event_slots], len(labels))
    expected = share @ (emphasis * deaths)
    if outcome.needs_robust_variance:
        variance = _robust_variance(outcome, codes, slots, share, emphasis, hazard)
    else:
        spread = emphasis**2 * deaths * (at_risk - deaths) / np.maximum(at_risk - 1, 1)
        variance = np.diag(share @ spread) - (share * spread) @ share.T

    size = variance.diagonal().max() or 1.0
    free = independent(variance[1:, 1:] / size)  # the differences sum to 0, so one is redundant
    excess = (observed - expected)[1:][free]
    statistic = float(excess @ np.linalg.solve(variance[1:, 1:][free][:, free], excess))
    pvalue = float(chdtrc(len(excess), statistic)) if len(excess) else 1.0
    return LogRankResult(statistic, len(excess), pvalue, labels, observed, expected)


def _at_risk_by_group(slots: EventSlots, weight: Floats, codes: Ints, n_groups: int) -> Floats:
    n_slots = len(slots.times)
    check_size(
        n_groups, n_slots, "The table of groups by times", "Use fewer groups or round the times."
    )
    table = np.zeros((n_groups, n_slots))
    _fill_at_risk(slots.first, slots.last, weight, codes, table)
    return table


@kernel
def _fill_at_risk(first: Ints, last: Ints, weight: Floats, codes: Ints, table: Floats) -> None:
    """Going back in time, a row arrives at its last slot and is gone before its first."""
    for row in range(len(codes)):
        if first[row] <= last[row]:
            table[codes[row], last[row]] += weight[row]
            if first[row] > 0:
                table[codes[row], first[row] - 1] -= weight[row]
    for group in range(table.shape[0]):
        total = 0.0
        for slot in range(table.shape[1] - 1, -1, -1):
            total += table[group, slot]
            table[group, slot] = total


def _time_weights(
    weighting: str, rho: float, gamma: float, at_risk: Floats, hazard: Floats, bounds: Ints
) -> Floats:
    check_option("weighting", weighting, WEIGHTINGS)
    check_number("rho", rho)
    check_number("gamma", gamma)
    if power := {"gehan-wilcoxon": 1, "tarone-ware": 0.5}.get(weighting):
        if rho or gamma:
            raise ValueError(f"rho and gamma set Fleming-Harrington weights, not {weighting!r}.")
        return at_risk**power
    if not (rho or gamma):
        return np.ones(len(at_risk))
    with np.errstate(divide="ignore"):
        earlier = np.roll(np.log1p(-hazard), 1)
    earlier[bounds[bounds < len(earlier)]] = 0
    survival = np.exp(cumsum_within(earlier, bounds, False))
    return survival**rho * (1 - survival) ** gamma


def _robust_variance(
    outcome: Outcome,
    codes: Ints,
    slots: EventSlots,
    share: Floats,
    emphasis: Floats,
    hazard: Floats,
) -> Floats:
    """Sum the squares of each subject's share of observed less expected events."""
    check_size(len(codes), len(share), "The table of rows by groups", "Use fewer groups.")
    gathered = np.cumsum(np.pad(share * emphasis * hazard, ((0, 0), (1, 0))), axis=1).T
    scores = gathered[slots.last + 1] - gathered[slots.first]
    deaths = slots.last[outcome.event]
    scores[outcome.event] -= (share * emphasis).T[deaths]
    scores[np.arange(len(codes)), codes] -= scores.sum(axis=1)  # the shares of a slot sum to 1
    scores *= outcome.weight[:, None]
    if outcome.subject is not None:
        scores = sum_by(outcome.subject, scores)
    return scores.T @ scores


def _adjust(p: Floats, correction: str | None) -> Floats:
    if correction == "fdr":
        return false_discovery_control(p)
    if correction == "holm":
        order = np.argsort(p)
        stepped = np.maximum.accumulate(p[order] * np.arange(len(p), 0, -1))
        return np.minimum(stepped, 1)[np.argsort(order)]
    return np.minimum(p * len(p), 1) if correction == "bonferroni" else p
