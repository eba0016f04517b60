"""Harrell's and Uno's concordance: how often the riskier row of a pair has the event first."""

from typing import Any, Literal, NamedTuple, overload

import numpy as np
from scipy.special import ndtr

from sksurv_lite._core.checks import check_number
from sksurv_lite._core.intervals import critical_value
from sksurv_lite._core.ranking import rank_values
from sksurv_lite._core.ties import just_after
from sksurv_lite._core.typing import Floats, Ints
from sksurv_lite._data.columns import as_codes
from sksurv_lite._data.features import Table
from sksurv_lite._data.groups import learn_groups
from sksurv_lite._data.outcome import Outcome
from sksurv_lite._risk.censoring import Observation
from sksurv_lite._risk.pairs import Comparison, Pairs, concordance
from sksurv_lite._risk.risk_sets import Slots, index_times
from sksurv_lite.metrics._cohort import Cohort, read_cohort
from sksurv_lite.metrics._grid import default_times
from sksurv_lite.metrics._inputs import read_column, read_train
from sksurv_lite.metrics._status import borrowed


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

    Examples
    --------
    >>> from sksurv_lite import make_target
    >>> y = make_target(time=[1, 2, 3], event=[1, 1, 0])
    >>> concordance_index(y, [9, 1, 4], details=True).discordant
    1.0
    """

    concordance: float
    se: float
    concordant: float
    discordant: float
    tied_risk: float
    tied_time: float

    @property
    def estimate(self) -> float:
        """The index, by the name that other results give it."""
        return self.concordance


class ConcordanceDifference(NamedTuple):
    """One concordance index less another, on the same rows.

    Attributes
    ----------
    estimate, se, lower, upper : float
        The difference, its paired standard error and its interval.
    pvalue : float
        The two-sided test of no difference.

    Examples
    --------
    >>> from sksurv_lite import make_target
    >>> y = make_target(time=[1, 2, 3], event=[1, 1, 0])
    >>> compare_concordance(y, [9, 4, 1], [3, 2, 1]).pvalue
    1.0
    """

    estimate: float
    se: float
    lower: float
    upper: float
    pvalue: float


@overload
def concordance_index(
    y_true: Any, risk: Any, *, details: Literal[True], **options: Any
) -> Concordance: ...
@overload
def concordance_index(y_true: Any, risk: Any, **options: Any) -> float: ...
def concordance_index(  # type: ignore[misc]
    y_true: Any,
    risk: Any,
    *,
    given: Any = None,
    cause: Any = None,
    strata: Any = None,
    cluster: Any = None,
    sample_weight: Any = None,
    details: bool = False,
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
    given : float or array-like of shape (n_samples,), optional
        As in `brier_score`. Rows are then compared by the time that they last after it.
    cause : label, optional
        Count only the events of this cause. A row that had another cause outlasts them all.
    strata : array-like of shape (n_samples,) or DataFrame, optional
        Only rows with the same labels are compared.
    cluster : array-like of shape (n_samples,), optional
        Labels of rows that are not independent, for the standard error. The default is `subject`.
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

    References
    ----------
    Harrell, Califf, Pryor, Lee and Rosati, JAMA 247 (1982). For causes, Wolbers, Blanche, Koller,
    Witteman and Gerds, Biostatistics 15 (2014).

    Examples
    --------
    >>> from sksurv_lite import make_target
    >>> concordance_index(make_target(time=[1, 2, 3], event=[1, 1, 0]), [9, 4, 1])
    1.0
    """
    paired = {"risk": risk, "strata": strata, "cluster": cluster}
    cohort = read_cohort(y_true, sample_weight, given, cause, from_start=False, **paired)
    design = harrell_design(cohort, _read_labels(strata, "strata", cohort))
    ranking = Ranking(design, read_column(risk, "risk", cohort))
    clusters = _read_clusters(cluster, cohort)
    return ranking.in_detail(clusters) if details else ranking.index


@overload
def concordance_index_ipcw(
    y_true: Any, risk: Any, tau: float | None = None, *, details: Literal[True], **options: Any
) -> Concordance: ...
@overload
def concordance_index_ipcw(
    y_true: Any, risk: Any, tau: float | None = None, **options: Any
) -> float: ...
def concordance_index_ipcw(  # type: ignore[misc]
    y_true: Any,
    risk: Any,
    tau: float | None = None,
    *,
    given: Any = None,
    cause: Any = None,
    cluster: Any = None,
    y_train: Any = None,
    sample_weight: Any = None,
    details: bool = False,
) -> float | Concordance:
    """Return Uno's C, which weights pairs so that the amount of censoring does not bias it.

    A pair whose event is at t counts 1 / G(t-)², where G(t-) is the chance of being under
    observation just before t. If its other row had a competing cause at s before t, it counts
    1 / (G(t-) G(s-)).

    Parameters
    ----------
    y_true : structured array of shape (n_samples,)
        The target. Entry times are respected, in the pairs and in G.
    risk : array-like of shape (n_samples,)
        Higher means an earlier event. Only the order matters.
    tau : float, optional
        Count only events up to and including this time. Late ones have large, noisy weights.
    y_train : structured array, optional
        The target from which to estimate G, as in `brier_score`.
    given, cause, cluster, sample_weight, details
        As in `concordance_index`. The standard error takes G as known, as R's `concordance` does.

    Returns
    -------
    float, or Concordance with `details`

    Raises
    ------
    ValueError
        If there is no comparable pair.

    References
    ----------
    Uno, Cai, Pencina, D'Agostino and Wei, Statistics in Medicine 30 (2011).

    Examples
    --------
    >>> from sksurv_lite import make_target
    >>> y = make_target(time=[1, 2, 3, 4], event=[1, 0, 1, 0])
    >>> round(concordance_index_ipcw(y, [4, 3, 1, 2]), 3)
    0.571
    """
    paired = {"risk": risk, "cluster": cluster}
    cohort = read_cohort(y_true, sample_weight, given, cause, from_start=False, **paired)
    risk, clusters = read_column(risk, "risk", cohort), _read_clusters(cluster, cohort)
    ranking = Ranking(uno_design(cohort, tau, read_train(y_train)), risk)
    return ranking.in_detail(clusters) if details else ranking.index


def compare_concordance(
    y_true: Any,
    risk_a: Any,
    risk_b: Any,
    *,
    tau: float | None = None,
    given: Any = None,
    cause: Any = None,
    strata: Any = None,
    cluster: Any = None,
    sample_weight: Any = None,
    level: float = 0.95,
) -> ConcordanceDifference:
    """Return the concordance of `risk_a` less that of `risk_b`, with a paired standard error.

    Two models that are judged on the same rows err together, so this error is usually far below
    what their separate ones suggest. The rows should be held out from both fits.

    Parameters
    ----------
    y_true : structured array of shape (n_samples,)
        The target. Entry times are respected.
    risk_a, risk_b : array-like of shape (n_samples,)
        Higher means an earlier event.
    tau : float, optional
        Compare Uno's C up to this time, which may be inf. The default is to compare Harrell's.
    given, cause, strata, cluster, sample_weight
        As in `concordance_index`. `strata` is for Harrell's C alone.
    level : float, default=0.95
        The coverage of the interval.

    Returns
    -------
    ConcordanceDifference

    References
    ----------
    Kang, Chen, Petrick and Gallas, Statistics in Medicine 34 (2015).

    Examples
    --------
    >>> from sksurv_lite import make_target
    >>> y = make_target(time=[1, 2, 3, 4, 5], event=[1, 1, 1, 1, 0])
    >>> round(compare_concordance(y, [5, 4, 3, 2, 1], [4, 5, 3, 1, 2]).estimate, 3)
    0.2
    """
    if tau is not None and strata is not None:
        raise ValueError("strata is for Harrell's C and tau for Uno's. Give only one of them.")
    risks, labels = {"risk_a": risk_a, "risk_b": risk_b}, {"strata": strata, "cluster": cluster}
    cohort = read_cohort(y_true, sample_weight, given, cause, from_start=False, **risks, **labels)
    groups, clusters = _read_labels(strata, "strata", cohort), _read_clusters(cluster, cohort)
    design = harrell_design(cohort, groups) if tau is None else uno_design(cohort, tau, None)
    a, b = (Ranking(design, read_column(risk, name, cohort)) for name, risk in risks.items())
    difference, se = a.index - b.index, _jackknife_error(a.influence() - b.influence(), clusters)
    margin = critical_value(level) * se
    pvalue = float(2 * ndtr(-abs(difference) / se)) if se != 0 else float(difference == 0)
    return ConcordanceDifference(difference, se, difference - margin, difference + margin, pvalue)


class Design(NamedTuple):
    """Which pairs of a cohort are compared and how they are weighted, whatever the risks."""

    cohort: Cohort
    slots: Slots
    groups: Ints | None = None
    inverse_chance: Floats | None = None  # 1 / G(t-) at each row's own time, for Uno's C
    tau: float = np.inf


def harrell_design(cohort: Cohort, groups: Ints | None = None) -> Design:
    """Weight every pair alike."""
    return Design(cohort, index_times(cohort.truth, groups), groups)


def uno_design(cohort: Cohort, tau: float | None, train: Outcome | None) -> Design:
    """Weight the pairs for censoring, up to `tau`."""
    if tau is None or tau == np.inf:
        tau = np.inf
    else:
        check_number("tau", tau)
    own = Observation(cohort.truth)
    chance = own.chance
    if train is not None:
        times = np.minimum(default_times(cohort.truth, cohort.is_case), tau + cohort.origin)
        chance = chance if (other := borrowed(cohort, own, train, times)) is None else other
    return Design(cohort, own.slots, None, (chance[0] / chance)[own.slots.last], tau)


class Ranking:
    """One set of risks, judged on the pairs of a design."""

    def __init__(self, design: Design, risk: Floats) -> None:
        cohort, self.design = design.cohort, design
        truth = cohort.truth
        self.pairs = Pairs(truth.replace(event=cohort.is_case), design.slots, risk, design.groups)
        self.comparisons = [self.pairs.outlasting]
        if (competes := truth.event & ~cohort.is_case).any():
            self.comparisons.append(self.pairs.after(competes))
        if design.inverse_chance is not None:
            self.comparisons = self._weighted_for_censoring(design.inverse_chance)
        self.as_earlier = [self.pairs.as_earlier(comparison) for comparison in self.comparisons]
        self.counts = np.zeros(3)
        for sums, comparison in zip(self.as_earlier, self.comparisons, strict=True):
            self.counts += sums @ comparison.earlier
        where = "" if design.tau == np.inf else f" up to tau={design.tau:g}"
        concordant, tied, total = self.counts
        self.index = concordance(concordant, tied, total, where)

    def influence(self) -> Floats:
        """Return each row's weight times the derivative of the index by that weight."""
        slopes = np.array([1, 0.5, -self.index]) / self.counts[2]
        by_risk, influence = np.zeros((2, len(self.pairs.order)))
        for sums, comparison in zip(self.as_earlier, self.comparisons, strict=True):
            by_risk += comparison.earlier * (slopes @ sums)
            by_risk += comparison.later * (slopes @ self.pairs.as_later(comparison))
        influence[self.pairs.order] = by_risk
        return influence

    def in_detail(self, clusters: Ints | None) -> Concordance:
        """Return the index with its standard error and the counts of pairs."""
        (concordant, tied, total), scale = self.counts, self.design.cohort.weight_scale
        tied_time = self.pairs.tied_in_time(self.comparisons[0])
        counts = concordant, max(total - concordant - tied, 0), tied, tied_time
        se = _jackknife_error(self.influence(), clusters)
        return Concordance(self.index, se, *(float(count) * scale * scale for count in counts))

    def _weighted_for_censoring(self, inverse_chance: Floats) -> list[Comparison]:
        cohort, order, weight = self.design.cohort, self.pairs.order, self.pairs.weight
        is_early = cohort.truth.time <= just_after(self.design.tau + cohort.origin)
        factor = (inverse_chance * is_early)[order]
        own = weight * factor
        outlasting, *competing = self.comparisons
        return [
            outlasting._replace(earlier=own * factor),
            *(comparison._replace(earlier=own, later=own) for comparison in competing),
        ]


def _read_labels(labels: Any, name: str, cohort: Cohort) -> Ints | None:
    """Number the labels of the cohort's rows. A table gives one label to each combination."""
    if labels is None:
        return None
    used = cohort.spread(np.ones(len(cohort.rows), bool))
    if np.ndim(labels) < 2:
        return as_codes(labels, name, cohort.n_rows, used)[0]
    table = Table(labels)
    if table.n_rows != cohort.n_rows:
        raise ValueError(f"{name} has {table.n_rows} rows but y has {cohort.n_rows}.")
    return rank_values(learn_groups(table, list(range(table.n_columns)), used)[1])[1]


def _read_clusters(cluster: Any, cohort: Cohort) -> Ints | None:
    if cluster is None:
        return cohort.truth.subject
    codes = _read_labels(cluster, "cluster", cohort)
    if codes is not None and not codes.any():
        raise ValueError("cluster has one label only, which gives no standard error.")
    return codes


def _jackknife_error(influence: Floats, clusters: Ints | None) -> float:
    return float(
        np.linalg.norm(influence if clusters is None else np.bincount(clusters, influence))
    )
