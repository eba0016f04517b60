"""Harrell's and Uno's concordance: how often the riskier row of a pair has the event first."""

from typing import Any, Literal, NamedTuple, overload

import numpy as np

from sksurv_lite._core.intervals import normal_columns
from sksurv_lite._core.ranking import rank_values
from sksurv_lite._core.typing import Floats, Ints
from sksurv_lite._data.columns import as_codes
from sksurv_lite._data.groups import learn_groups
from sksurv_lite._data.table import Table
from sksurv_lite.metrics._cohort import Cohort, read_cohort
from sksurv_lite.metrics._inputs import read_column, read_train
from sksurv_lite.metrics._ranking import Ranking, harrell_design, uno_design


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
    return _in_detail(ranking, clusters) if details else ranking.index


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
    return _in_detail(ranking, clusters) if details else ranking.index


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
    Kang, Chen, Petrick and Gallas, Statistics in Medicine 34 (2015), for the comparison. The error
    here is the infinitesimal jackknife, as in `concordance` of R's survival package.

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
    columns = normal_columns(np.array(difference), np.array(se), level)
    lower, upper = float(columns["lower"]), float(columns["upper"])
    pvalue = float(columns["p"] if se != 0 else difference == 0)
    return ConcordanceDifference(difference, se, lower, upper, pvalue)


def _in_detail(ranking: Ranking, clusters: Ints | None) -> Concordance:
    """Return the index with its standard error and the counts of pairs."""
    (concordant, tied, total), scale = ranking.counts, ranking.design.cohort.weight_scale
    tied_time = ranking.pairs.tied_in_time(ranking.comparisons[0])
    counts = concordant, max(total - concordant - tied, 0), tied, tied_time
    se = _jackknife_error(ranking.influence(), clusters)
    return Concordance(ranking.index, se, *(float(count) * scale * scale for count in counts))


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
