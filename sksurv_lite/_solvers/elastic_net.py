"""Elastic-net fits along a path, by quasi-Newton steps on a screened working set of terms."""

from collections.abc import Iterator
from functools import cached_property
from typing import NamedTuple

import numpy as np
from scipy.linalg.lapack import dpotrf

from sksurv_lite._core.jit import kernel
from sksurv_lite._core.linear_algebra import make_positive, solve
from sksurv_lite._core.typing import Bools, Floats, Ints
from sksurv_lite._solvers.bfgs import corrected
from sksurv_lite._solvers.problem import Problem
from sksurv_lite._solvers.screening import RoughDesign

# With no more terms than this, screening costs more than it saves.
_FEW_TERMS = 50


class Penalty(NamedTuple):
    """sum(lasso * |params| + ridge * params**2 / 2), on the solver's own scale."""

    lasso: Floats
    ridge: Floats
    extras: Penalty | None = None  # of the problem's extra parameters, if they have one

    def at(self, params: Floats) -> float:
        """Return the penalty at `params`."""
        return _penalty_at(self.lasso, self.ridge, params)

    def times(self, alpha: float) -> Penalty:
        """Return a multiple of this penalty."""
        return Penalty(
            alpha * self.lasso, alpha * self.ridge, self.extras and self.extras.times(alpha)
        )

    def of(self, terms: Ints | slice, n_extra: int) -> Penalty:
        """Select terms, and append the extra parameters."""
        extras = self.extras or Penalty(np.zeros(n_extra), np.zeros(n_extra))
        lasso = np.concatenate([self.lasso[terms], extras.lasso])
        return Penalty(lasso, np.concatenate([self.ridge[terms], extras.ridge]))


@kernel
def _penalty_at(lasso: Floats, ridge: Floats, params: Floats) -> float:
    total = 0.0
    for j in range(len(params)):
        total += lasso[j] * abs(params[j]) + ridge[j] * params[j] ** 2 / 2
    return total


class PathPoint(NamedTuple):
    """The fit at one alpha."""

    params: Floats
    n_iter: int
    converged: bool


def fit_path(
    problem: Problem,
    penalty: Penalty,
    alphas: Floats,
    tol: float,
    max_iter: int,
) -> Iterator[PathPoint]:
    """Fit `penalty` times each of the descending `alphas`, starting each from the one before."""
    n_rows, n_terms = problem.design.shape
    if n_terms > n_rows and not penalty.lasso.any():
        yield from _fit_wide_ridge(problem, penalty, alphas, tol, max_iter)
        return
    working = _WorkingSet(problem, penalty, tol, max_iter)
    for alpha, previous in zip(alphas, [alphas[0], *alphas], strict=False):
        # The strong rule: along a path, a term's slope rarely changes faster than its penalty.
        working.admit(2 * alpha - previous)
        params, n_iter, converged = working.optimise(alpha)
        while working.admit(alpha):
            params, more, converged = working.optimise(alpha)
            n_iter += more
        yield PathPoint(params, n_iter, converged)


def _fit_wide_ridge(
    problem: Problem, penalty: Penalty, alphas: Floats, tol: float, max_iter: int
) -> Iterator[PathPoint]:
    """A ridge solution lies in the span of the rows, so fit there: n terms in place of p."""
    ridge = penalty.ridge
    stretch = np.divide(1, np.sqrt(ridge), out=np.zeros(len(ridge)), where=ridge > 0)
    basis, reduced = np.linalg.qr((problem.design[:] * stretch).T)
    n_rows = problem.design.shape[0]
    penalty = Penalty(np.zeros(n_rows), np.ones(n_rows), penalty.extras)
    for point in fit_path(problem.with_design(reduced.T.copy()), penalty, alphas, tol, max_iter):
        coef = stretch * (basis @ point.params[:n_rows])
        yield point._replace(params=np.concatenate([coef, point.params[n_rows:]]))


class _WorkingSet:
    """The terms that may be non-zero, with the fit and the curvature that carry over."""

    def __init__(self, problem: Problem, penalty: Penalty, tol: float, max_iter: int) -> None:
        self.design, self.penalty = problem.design[:], penalty
        self.tol, self.max_iter = tol, max_iter
        self.n_terms, self.n_extra = problem.n_terms, len(problem.start)
        self.is_screened = screened = self.n_terms > _FEW_TERMS and penalty.lasso.any()
        self.terms: Ints = np.arange(0 if screened else self.n_terms)
        design = self.design[:, :0].copy() if screened else self.design
        self.current = problem.with_design(design).at_start()
        self.own_penalty = penalty.of(self.terms, self.n_extra)
        self.curvature: Floats | None = None
        self.pull: Floats | None = None

    @cached_property
    def rough_design(self) -> RoughDesign:
        """What screens the terms."""
        return RoughDesign(self.design)

    def admit(self, threshold: float) -> bool:
        """Bring in the terms whose slope exceeds their penalty at `threshold`, if there are any."""
        if len(self.terms) == self.n_terms:
            return False
        if self.pull is None:
            slope = self.rough_design.largest_slopes(self.current.point.slopes[0])
            lasso = self.penalty.lasso
            self.pull = np.divide(slope, lasso, out=np.zeros(self.n_terms), where=lasso > 0)
        wanted = self.pull > max(threshold, 0)
        outside = wanted.copy()
        outside[self.terms] = False
        if not outside.any():
            return False
        params = self._all_params(self.current.params)
        keep: Bools = (params[: self.n_terms] != 0) | (wanted & ~outside)
        # A new set needs a new curvature, which is dear with many rows: then let in the next terms
        # too. But the set at most doubles, so that a cold start does not admit every term at once.
        size = int(keep.sum())
        at_least = (size + _FEW_TERMS) // 2 if len(self.design) > self.n_terms else 0
        room = np.clip(outside.sum(), at_least, size + _FEW_TERMS)
        candidates = np.flatnonzero(~keep & (self.pull > 0))
        if len(candidates) > room:
            candidates = np.sort(candidates[np.argpartition(-self.pull[candidates], room)[:room]])
        # Columns are far quicker to pick from the set's own small design than from the whole.
        problem, stays = self.current.problem, keep[self.terms]
        design = np.hstack([problem.design[:].compress(stays, 1), self.design.take(candidates, 1)])
        self.terms, self.curvature = np.append(self.terms[stays], candidates), None
        self.own_penalty = self.penalty.of(self.terms, self.n_extra)
        params = np.concatenate([params[self.terms], params[self.n_terms :]])
        self.current = problem.with_design(design).at(params)
        return True

    def optimise(self, alpha: float) -> PathPoint:
        """Solve for the terms in the set."""
        penalty = self.own_penalty.times(alpha)
        n_rows, last_size = len(self.design), np.inf
        for n_iter in range(1, self.max_iter + 1):
            current = self.current
            if self.curvature is None:
                self.curvature = current.information
                if self.n_extra:  # a scale parameter can make the likelihood non-concave
                    self.curvature = make_positive(self.curvature)
            curvature = self.curvature
            target, slope = _solve_quadratic(curvature, current.gradient, current.params, penalty)
            step = target - current.params
            size = (_squared_length(step, current.gradient, slope, penalty.ridge) / n_rows) ** 0.5
            if size <= self.tol:
                return PathPoint(self._all_params(target), n_iter, True)
            if (higher := current.climb(step, penalty.at)) is None:
                break
            self.current, self.pull = higher, None
            self.curvature = corrected(curvature, current, higher) if size < last_size / 3 else None
            last_size = size if self.curvature is not None else np.inf
        return PathPoint(self._all_params(self.current.params), n_iter, False)

    def _all_params(self, params: Floats) -> Floats:
        if not self.is_screened:
            return params
        coef = np.zeros(self.n_terms)
        coef[self.terms] = params[: len(self.terms)]
        return np.concatenate([coef, params[len(self.terms) :]])


@kernel
def _squared_length(step: Floats, gradient: Floats, slope: Floats, ridge: Floats) -> float:
    """Return about the sum of squared changes in the predictor, from how the slope has fallen."""
    total = 0.0
    for j in range(len(step)):
        total += step[j] * (gradient[j] - slope[j] + ridge[j] * step[j])
    return abs(total)


def _solve_quadratic(
    curvature: Floats, gradient: Floats, start: Floats, penalty: Penalty
) -> tuple[Floats, Floats]:
    """Return the best of the quadratic model around `start`, less the penalty, and its slope there.

    Coordinate descent finds the non-zero terms quickly but their values slowly, so it alternates
    with exact solutions for the non-zero terms.
    """
    params, slope, lasso, ridge = start.copy(), gradient.copy(), penalty.lasso, penalty.ridge
    first = _descend(curvature, slope, params, lasso, ridge, 1, 0.0)
    for _ in range(100):
        if _descend(curvature, slope, params, lasso, ridge, 10, 1e-6 * first) <= 1e-6 * first:
            break
        active = np.flatnonzero(params)
        rows, values = curvature[active], params[active]
        block = rows[:, active]
        block[np.diag_indices(len(active))] = block.diagonal() * (1 + 1e-10) + ridge[active]
        factor, failed = dpotrf(block.T, overwrite_a=True, clean=False)
        if not failed:
            pull = (slope - ridge * params - lasso * np.sign(params))[active]
            step = solve(factor, pull)
            crosses = (values * (values + step) < 0) & (lasso[active] > 0)
            step *= np.min(-values[crosses] / step[crosses], initial=1)
            params[active] += step
            slope -= step @ rows
    return params, slope


@kernel
def _descend(
    curvature: Floats,
    slope: Floats,
    params: Floats,
    lasso: Floats,
    ridge: Floats,
    n_sweeps: int,
    enough: float,
) -> float:
    """Sweep over the coordinates in place, and return the gain of the last sweep."""
    gain = 0.0
    for _ in range(n_sweeps):
        gain = 0.0
        for j in range(len(params)):
            pull, stiffness = slope[j] + curvature[j, j] * params[j], curvature[j, j] + ridge[j]
            # The margin keeps round-off from letting in the twin of an active term.
            is_zero = stiffness <= 0 or abs(pull) <= lasso[j] * (1 + 1e-10)
            new = 0.0 if is_zero else (pull - lasso[j] if pull > 0 else pull + lasso[j]) / stiffness
            change = new - params[j]
            if change != 0:
                params[j] = new
                gain += stiffness * change * change
                for k in range(len(params)):
                    slope[k] -= change * curvature[j, k]
        if gain <= enough:
            break
    return gain
