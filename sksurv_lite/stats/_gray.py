"""Gray's test that groups share the cumulative incidence of a cause."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from sksurv_lite._core.checks import check_number, check_size, listing
from sksurv_lite._core.jit import kernel
from sksurv_lite._core.typing import Floats, Ints
from sksurv_lite._risk.life_table import tally
from sksurv_lite._risk.risk_sets import index_times
from sksurv_lite.stats._samples import Samples, chi_squared_of_groups, read_samples

MAX_GROUPS = 50


@dataclass(frozen=True)
class GrayResult:
    """The outcome of `gray_test`.

    Attributes
    ----------
    statistic : float
        The chi-squared statistic.
    df : int
        Its degrees of freedom.
    pvalue : float
        The chance of a larger statistic if the groups share the cause's incidence.

    Examples
    --------
    >>> from sksurv_lite import make_target
    >>> y = make_target(time=[1, 2, 3, 4], event=[1, 2, 1, 0], censored_value=0)
    >>> gray_test(y, ["a", "b", "b", "a"], cause=1).df
    1
    """

    statistic: float
    df: int
    pvalue: float


def gray_test(
    y: Any,
    groups: Any,
    cause: Any,
    *,
    strata: Any = None,
    rho: float = 0.0,
    sample_weight: Any = None,
) -> GrayResult:
    """Test whether groups share the cumulative incidence of a cause, as cmprsk's `cuminc` does.

    The log-rank test with the other causes censored asks something else: whether the groups share
    the cause's hazard among those still free of every event.

    Parameters
    ----------
    y : structured array of shape (n_samples,)
        A target with causes, and with entry times if there are any.
    groups : array-like of shape (n_samples,)
        The group of each row.
    cause : label
        The cause to compare.
    strata : array-like, DataFrame or list of columns, optional
        Groups are compared only within these.
    rho : float, default=0.0
        Each time weighs (1 - F) ** rho, where F is the pooled incidence just before it.
    sample_weight : array-like of shape (n_samples,), optional
        Whole numbers, which count identical rows.

    Returns
    -------
    GrayResult

    References
    ----------
    Gray (1988), Annals of Statistics 16, 1141-1154.

    Examples
    --------
    >>> from sksurv_lite import make_target
    >>> status = [2, 1, 2, 0, 1, 2, 1, 0, 1, 2, 1, 0]
    >>> y = make_target(time=range(1, 13), event=status, censored_value=0)
    >>> round(gray_test(y, [1, 0, 1, 0, 0, 1, 1, 1, 0, 0, 1, 0], cause=1).statistic, 4)
    0.4546
    """
    check_number("rho", rho, -np.inf)
    samples = read_samples(y, groups, strata, sample_weight, MAX_GROUPS)
    if samples.outcome.needs_robust_variance:
        raise ValueError(
            "Gray's test needs whole-number weights and at most one event a subject. Otherwise "
            "test the groups' coefficients in FineGray, whose variance is robust."
        )
    if not (is_cause := samples.outcome.has_cause(cause)).any():
        causes: Any = samples.outcome.causes
        raise ValueError(f"No row had the cause {cause!r}; y has {listing(causes)}.")
    bounds, counts = _count(samples, is_cause)
    score, variance = _score_and_variance(bounds, counts, float(rho))
    if not np.isfinite(variance).all():
        raise ValueError(
            "Gray's test is undefined, as a group's survival reaches 0 before other rows of it "
            "enter. Start follow-up at a time when more rows are at risk, or merge strata."
        )
    test = chi_squared_of_groups(score[:-1], variance[:-1, :-1])
    return GrayResult(test.chi2, test.df, test.p)


def _count(samples: Samples, is_cause: Any) -> tuple[Ints, Floats]:
    """Return the strata's bounds, and by event time and group: at risk, own events, others."""
    outcome, n_groups = samples.outcome, len(samples.labels)
    slots = index_times(outcome, samples.strata)
    kept = np.flatnonzero(slots.holding(outcome.event))
    check_size(len(kept), 3 * n_groups, "The table of times by groups", "Round the times.")
    counts = np.empty((3, n_groups, len(kept)))
    for group in range(n_groups):
        rows = np.flatnonzero(samples.groups == group)
        first = None if slots.first is None else slots.first[rows]
        own, weight = slots._replace(first=first, last=slots.last[rows]), outcome.weight[rows]
        at_risk, events, _ = tally(own, outcome.event[rows], weight)
        of_cause = own.ending_where(is_cause[rows], weight)[kept]
        counts[:, group] = at_risk[kept], of_cause, events[kept] - of_cause
    return np.searchsorted(kept, slots.bounds), counts


@kernel
def _score_and_variance(bounds: Ints, counts: Floats, rho: float) -> tuple[Floats, Floats]:
    """Sweep each stratum twice, as an event moves the score both at once and at all later times.

    The first sweep finds the score and `later`, the whole of that lasting effect. The second
    takes off it what is past, and adds up the squared effects of each group's events.
    """
    at_risk, own, other = counts[0], counts[1], counts[2]
    n = len(at_risk)
    score, variance, later = np.zeros(n), np.zeros((n, n)), np.empty((n, n))
    survival, incidence, size, at_once = np.empty(n), np.empty(n), np.empty(n), np.empty(n)
    for stratum in range(len(bounds) - 1):
        later[:] = 0.0
        for is_second in (False, True):
            survival[:], incidence[:], pooled = 1.0, 0.0, 0.0
            for t in range(bounds[stratum], bounds[stratum + 1]):
                total = free = events = 0.0
                for g in range(n):  # a group's size, had nobody had an event
                    size[g] = at_risk[g, t] / survival[g] if at_risk[g, t] > 0 else 0.0
                    total, free = total + size[g], free + size[g] * (1 - incidence[g])
                    events += own[g, t]
                emphasis = max(1 - pooled, 1e-300) ** rho if rho else 1.0
                hazard = events / (total * (1 - pooled)) if pooled != 1 else 0.0
                pooled += events / total
                for g in range(n):
                    if size[g] == 0:
                        continue
                    for h in range(n):
                        at_once[h] = emphasis * size[h] * ((h == g) - size[g] / total)
                        later[g, h] += at_once[h] * (-hazard if is_second else hazard)
                    before, risk = survival[g], at_risk[g, t]
                    survival[g] *= 1 - (own[g, t] + other[g, t]) / risk
                    if not is_second:
                        expected = events * size[g] * (1 - incidence[g]) / free
                        score[g] += emphasis * (own[g, t] - expected)
                        incidence[g] += own[g, t] / size[g]
                        continue
                    lasting = (1 - pooled) / survival[g] if survival[g] > 0 else 0.0
                    own_noise = _untied(events, total * before) / (total * size[g])
                    other_noise = _untied(other[g, t], risk) * (lasting / size[g]) ** 2
                    for h in range(n):
                        at_once[h] += (1 - lasting) * later[g, h]
                    for h in range(n):
                        for k in range(n):
                            variance[h, k] += own_noise * at_once[h] * at_once[k]
                            variance[h, k] += other_noise * later[g, h] * later[g, k]
    return score, variance


@kernel
def _untied(events: float, at_risk: float) -> float:
    """Return the variance of a count of events, which ties make smaller than the count."""
    return events * (at_risk - events) / (at_risk - 1) if events > 1 else events
