"""The log-rank test and its weighted relatives."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd
from scipy.special import erfc
lazy from scipy.stats import false_discovery_control

from sksurv_lite._core.checks import check_number, check_option, listing, warn
from sksurv_lite._core.ranking import factorize
from sksurv_lite._core.segments import group_rows
from sksurv_lite._core.typing import Array, Floats, Ints
from sksurv_lite._data.columns import as_column, as_numbers
from sksurv_lite._risk.jackknife import check_enough_subjects
from sksurv_lite.stats._logrank_sums import Sums, Weighting, logrank_sums, pairwise_sums
from sksurv_lite.stats._samples import (
    NOTHING_TO_COMPARE,
    Samples,
    chi_squared_of_groups,
    read_samples,
)

WEIGHTINGS = ("logrank", "fleming-harrington", "gehan-wilcoxon", "tarone-ware")
CORRECTIONS = ("holm", "bonferroni", "fdr", None)
MAX_GROUPS = 1000
# With the robust variance each pair is a test of its own, where otherwise one sweep does them all.
MAX_ROBUST_PAIRWISE_GROUPS = 100
# A variance below this share of its usual size is the round-off left by groups that never meet.
_NO_VARIANCE = 1e-12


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

    Examples
    --------
    >>> from sksurv_lite.datasets import load_gbsg2
    >>> X, y = load_gbsg2()
    >>> logrank_test(y, X["horTh"]).table["observed"].tolist()
    [205.0, 94.0]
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
    trend: Any = False,
    sample_weight: Any = None,
) -> LogRankResult:
    """Test whether two or more groups share one survival curve.

    Parameters
    ----------
    y : structured array of shape (n_samples,)
        The target, with entry times if there are any.
    groups : array-like of shape (n_samples,)
        The group of each row.
    strata : array-like, DataFrame or list of columns, optional
        Groups are compared only within these, or within each combination of several columns.
    weighting : {"logrank", "fleming-harrington", "gehan-wilcoxon", "tarone-ware"}
        The weight of each event time: 1, that set by `rho` and `gamma`, the number at risk, or
        its square root.
    rho, gamma : float, default=0.0
        The Fleming-Harrington weight S ** rho * (1 - S) ** gamma, where S is the pooled
        Kaplan-Meier curve just before the time. Setting either selects that family.
    trend : bool, list or dict, default=False
        Test on one degree of freedom for a hazard that rises or falls with the groups' scores.
        True scores numbers as themselves and ordered categories as 1, 2, 3... A list names the
        groups in order, and a dict gives each its score.
    sample_weight : array-like of shape (n_samples,), optional
        Integer weights are counts. Fractional ones switch to the robust variance, and so do
        subjects with several events.

    Returns
    -------
    LogRankResult

    References
    ----------
    Mantel (1966), Cancer Chemotherapy Reports 50, 163-170. Tarone (1975), Biometrika 62, 679-682.
    Harrington and Fleming (1982), Biometrika 69, 553-566. Gehan (1965), Biometrika 52, 203-223.
    Tarone and Ware (1977), Biometrika 64, 156-160.

    Examples
    --------
    >>> from sksurv_lite.datasets import load_gbsg2
    >>> X, y = load_gbsg2()
    >>> round(logrank_test(y, X["horTh"]).pvalue, 4)
    0.0034
    >>> logrank_test(y, X["tgrade"], trend=["I", "II", "III"]).df
    1
    """
    weights = _read_weighting(weighting, rho, gamma)
    samples = read_samples(y, groups, strata, sample_weight, MAX_GROUPS)
    scores = None if trend is False or trend is None else _scores(trend, groups, samples.labels)
    sums = logrank_sums(samples, weights)
    if samples.outcome.needs_robust_variance:
        check_enough_subjects(samples.outcome, samples.groups)
    excess, variance = sums.observed - sums.expected, _beyond_round_off(samples, sums)
    if scores is None:  # the differences sum to 0, so one is redundant
        excess, variance = excess[1:], variance[1:, 1:]
    else:
        excess, variance = scores @ excess, scores @ variance @ scores.T
    test = chi_squared_of_groups(excess, variance)
    return LogRankResult(test.chi2, test.df, test.p, samples.labels, sums.observed, sums.expected)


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
        `chi2`, `p` and `p_adjusted`, indexed by the two groups. They are NaN for a pair that is
        never at risk together at an event, which does not count in the correction.

    References
    ----------
    Holm (1979), Scandinavian Journal of Statistics 6, 65-70.

    Examples
    --------
    >>> from sksurv_lite.datasets import load_gbsg2
    >>> X, y = load_gbsg2()
    >>> pairwise_logrank_test(y, X["tgrade"]).index.tolist()
    [('I', 'II'), ('I', 'III'), ('II', 'III')]
    """
    check_option("correction", correction, CORRECTIONS)
    weights = _read_weighting(weighting, rho, gamma)
    samples = read_samples(y, groups, strata, sample_weight, MAX_GROUPS)
    pairs = np.array(np.triu_indices(len(samples.labels), 1))
    if samples.outcome.needs_robust_variance:
        excess, variance = _robust_pairs(samples, pairs, weights)
    else:
        excess, variance = pairwise_sums(samples, weights)
    if not (tested := variance > 0).any():
        raise ValueError(NOTHING_TO_COMPARE)
    if not tested.all():
        warn(
            f"{(~tested).sum()} pair(s) of groups have no event at which both are at risk in the "
            "same stratum, so they cannot be compared and their results are NaN."
        )
    chi2, adjusted = np.full((2, len(tested)), np.nan)
    chi2[tested] = excess[tested] ** 2 / variance[tested]
    p = erfc(np.sqrt(chi2 / 2))
    adjusted[tested] = _adjust(p[tested], correction)
    index = pd.MultiIndex([samples.labels] * 2, pairs, names=["group_a", "group_b"])
    return pd.DataFrame({"chi2": chi2, "p": p, "p_adjusted": adjusted}, index=index)


def _read_weighting(weighting: str, rho: float, gamma: float) -> Weighting:
    check_option("weighting", weighting, WEIGHTINGS)
    check_number("rho", rho)
    check_number("gamma", gamma)
    power = {"gehan-wilcoxon": 1.0, "tarone-ware": 0.5}.get(weighting, 0.0)
    if power and (rho or gamma):
        raise ValueError(f"rho and gamma set Fleming-Harrington weights, not {weighting!r}.")
    return Weighting(power, float(rho), float(gamma))


def _beyond_round_off(samples: Samples, sums: Sums) -> Floats:
    """Return the variance, or 0 if it is nothing beside the squares of the weighted events."""
    outcome = samples.outcome
    usual = sums.observed.sum() ** 2 / max(outcome.weight.sum(), 1e-300)
    if outcome.needs_robust_variance:
        usual *= outcome.weight.mean()
    return sums.variance * (sums.variance.trace() > _NO_VARIANCE * usual)


def _scores(trend: Any, groups: Any, labels: Array) -> Floats:
    """Return the centred score of each group, as a matrix of one row."""
    names = pd.Index(labels).tolist()
    if trend is True or trend is np.True_:
        column = as_column(groups, "groups")
        if getattr(column, "ordered", False):
            trend = column.categories.tolist()
        elif labels.dtype.kind in "biuf":
            trend = dict(zip(names, labels, strict=True))
        else:
            raise ValueError(
                f"trend=True needs numbers or ordered categories, but groups has {listing(names)}. "
                "List the groups in order, as in trend=['low', 'medium', 'high']."
            )
    if not pd.api.types.is_list_like(trend):
        raise ValueError(f"trend must be True, a list of groups or a dict; got {trend!r}.")
    if not isinstance(trend, Mapping):
        trend = {label: rank for rank, label in enumerate(trend)}
    if missing := [name for name in names if name not in trend]:
        raise ValueError(
            f"trend lacks the groups {listing(missing)}. List every group in order, or give a "
            "dict of each group's score."
        )
    scores = as_numbers([trend[name] for name in names], "trend")
    if not (np.isfinite(scores).all() and np.ptp(scores) > 0):
        raise ValueError(f"trend needs finite scores that differ; got {listing(scores)}.")
    return (scores - scores.mean())[None]


def _robust_pairs(samples: Samples, pairs: Ints, weighting: Weighting) -> Floats:
    """Return the same as `pairwise_sums`, with the robust variance where a pair needs it."""
    if len(samples.labels) > MAX_ROBUST_PAIRWISE_GROUPS:
        raise ValueError(
            f"With fractional weights or repeated events, pairwise tests take at most "
            f"{MAX_ROBUST_PAIRWISE_GROUPS} groups; got {len(samples.labels)}. Merge some."
        )
    check_enough_subjects(samples.outcome, samples.groups)
    order, starts = group_rows(samples.groups, len(samples.labels))
    members, results = np.split(order, starts[1:-1]), []
    for a, b in pairs.T:
        rows = np.concatenate([members[a], members[b]])
        strata = None if samples.strata is None else factorize(samples.strata[rows])[0]
        side = (samples.groups[rows] == b).astype(np.intp)
        pair = Samples(samples.outcome.take(rows), side, samples.labels[[a, b]], strata)
        sums = logrank_sums(pair, weighting)
        results.append([sums.observed[0] - sums.expected[0], _beyond_round_off(pair, sums)[0, 0]])
    return np.transpose(results)


def _adjust(p: Floats, correction: str | None) -> Floats:
    if correction == "fdr":
        return false_discovery_control(p)
    if correction == "holm":
        order = np.argsort(p)
        stepped = np.maximum.accumulate(p[order] * np.arange(len(p), 0, -1))
        return np.minimum(stepped, 1)[np.argsort(order)]
    return np.minimum(p * len(p), 1) if correction == "bonferroni" else p
