"""The covariance of a solution: the inverse information, or a sandwich over clusters."""

from typing import Any

import numpy as np

from sksurv_lite._core.checks import check_option, check_size, warn
from sksurv_lite._core.intervals import FEW_CLUSTERS
from sksurv_lite._core.typing import Bools, Floats, Ints
from sksurv_lite._data.columns import as_codes, sum_by
from sksurv_lite._data.design import LazyDesign
from sksurv_lite._data.outcome import Outcome
from sksurv_lite._losses.protocol import CoupledPoint
from sksurv_lite._solvers.newton import Solution
from sksurv_lite._solvers.problem import Iterate


def read_clusters(
    robust: bool | None, cluster: Any, outcome: Outcome, used: Bools | None
) -> Ints | None:
    """Return the independent unit that each row belongs to, or None for a model-based variance."""
    check_option("robust", robust, (None, True, False))
    n_rows = len(outcome.time)
    if cluster is not None:
        codes, _ = as_codes(cluster, "cluster", n_rows if used is None else len(used), used)
        if np.ptp(codes) == 0:
            raise ValueError("cluster has one value, and a robust variance needs many clusters.")
        return codes if robust is None or robust else None
    if outcome.needs_robust_variance if robust is None else robust:
        return np.arange(n_rows) if outcome.subject is None else outcome.subject
    return None


def check_robust_size(n_rows: int, n_terms: int, is_optional: bool = True) -> None:
    """Refuse a robust variance that is too large, before the fit rather than after it."""
    remedy = (
        f"{'Set robust=False, or use' if is_optional else 'Use'} fewer rows, columns or levels."
    )
    check_size(n_rows, n_terms, "The scores behind the robust variance", remedy)


def warn_of_few_clusters(n_clusters: int, n_parameters: int) -> None:
    """Warn if a robust variance cannot be trusted."""
    if n_clusters < max(FEW_CLUSTERS, n_parameters + 1):
        warn(
            f"{n_clusters} clusters are too few for the robust variance of {n_parameters} "
            "parameter(s), so its standard errors are far too small. Use the clusters as strata or "
            "as a column instead."
        )


def cluster_scores(iterate: Iterate, clusters: Ints) -> Floats:
    """Return each cluster's share of the gradient."""
    problem, point = iterate.problem, iterate.point
    are_rows = np.bincount(clusters).max() == 1
    codes = problem.loss.rows if are_rows else clusters[problem.loss.rows]
    if not (isinstance(problem.design, LazyDesign) and isinstance(point, CoupledPoint)):
        scores = problem.row_scores(point)
        return scores if are_rows else sum_by(codes, scores)
    scores = np.empty((len(codes) if are_rows else codes.max() + 1, problem.n_terms))
    for columns, design in problem.design.column_blocks():
        part = point.row_scores(design)
        scores[:, columns] = part if are_rows else sum_by(codes, part)
    return scores


def solver_covariance(solution: Solution, inverse: Floats, clusters: Ints | None) -> Floats:
    """Return the covariance of the solver's parameters, 0 for those that were not estimated."""
    iterate, free = solution.iterate, solution.free
    if clusters is None:
        return _among_all(inverse / iterate.problem.loss.mean_weight, free)
    return sandwich(inverse, cluster_scores(iterate, clusters), free)


def sandwich(inverse: Floats, scores: Floats, free: Bools) -> Floats:
    """Return the robust covariance from the scores of independent units, 0 where not `free`."""
    return _among_all(inverse @ (scores.T @ scores)[free][:, free] @ inverse, free)


def _among_all(estimated: Floats, free: Bools) -> Floats:
    covariance = np.zeros((len(free), len(free)))
    covariance[np.ix_(free, free)] = estimated
    return covariance
