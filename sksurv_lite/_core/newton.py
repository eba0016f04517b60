"""Newton's method for any likelihood that depends on the features through a linear predictor."""

from collections.abc import Callable
from functools import cached_property
from typing import NamedTuple, Protocol

import numpy as np
from scipy.linalg.lapack import dpotrf, dpotrs

from sksurv_lite._core.design import Design
from sksurv_lite._core.typing import Bools, Floats, Ints

# A Newton step is about the remaining error, here in standardised coefficients.
_LAST_STEP = 1e-10
# The share of a term's information that must be its own, not explained by earlier terms.
_RANK_TOLERANCE = 1e-11
# A fit cut off before this many steps may only be unfinished, rather than diverging.
_ENOUGH_STEPS = 30


class Point(Protocol):
    """A log-likelihood and its derivatives at one linear predictor."""

    value: float

    @property
    def slope(self) -> Floats:
        """The derivative by each row's linear predictor."""

    @property
    def extra_slope(self) -> Floats:
        """The derivative by each extra parameter."""

    def information(self, design: Design) -> Floats:
        """Return minus the second derivatives, by the coefficients and then the extras."""

    def row_scores(self, design: Floats) -> Floats:
        """Return each row's weighted share of the gradient."""


class Likelihood(Protocol):
    """A model's likelihood, with weights of mean 1 so that their scale steers nothing."""

    rows: Ints  # the rows that it uses, in the order of the design
    mean_weight: float  # of the weights as given
    unit: float  # of the linear predictor
    start: Floats  # first guesses at the extra, unpenalised parameters

    def at(self, eta: Floats, extra: Floats) -> Point:
        """Evaluate at a linear predictor."""

    def in_given_units(self, value: float) -> float:
        """Convert a log-likelihood to the weights and times as given."""

    def overlap(self, design: Design, information: Floats) -> Floats:
        """Return a Gram matrix of the terms that is singular where they cannot be told apart."""


class Iterate:
    """Parameters, coefficients first, with the likelihood there."""

    def __init__(self, likelihood: Likelihood, design: Design, params: Floats) -> None:
        self.likelihood, self.design, self.params = likelihood, design, params
        n_terms = design.shape[1]
        self.point = likelihood.at(design @ params[:n_terms], params[n_terms:])

    @cached_property
    def gradient(self) -> Floats:
        """The derivative of the log-likelihood by each parameter."""
        return np.concatenate([self.point.slope @ self.design, self.point.extra_slope])

    def climb(self, step: Floats, penalty: Callable[[Floats], float]) -> "Iterate | None":
        """Take the step, halved until the penalised likelihood is finite and no worse."""
        height = self.point.value - penalty(self.params)
        for _ in range(60):
            trial = Iterate(self.likelihood, self.design, self.params + step)
            if height - 1e-12 * abs(height) <= trial.point.value - penalty(trial.params) < np.inf:
                return trial
            step = step / 2
        return None


class Solution(NamedTuple):
    """Where a solver stopped."""

    iterate: Iterate
    n_iter: int
    converged: bool
    free: Bools  # the parameters that were estimated; the others are 0
    diverging: Bools  # those whose best value is infinite
    degrees: float  # of freedom spent; a ridge penalty spends less than one on each term
    inverse: Floats | None = None  # of the penalised information of the free parameters
    first_value: float = np.nan  # the log-likelihood where all coefficients are 0
    first_decrement: float = np.nan  # gradient' information^-1 gradient there


def maximise(likelihood: Likelihood, design: Design, ridge: Floats, max_iter: int) -> Solution:
    """Maximise the log-likelihood less sum(ridge * params**2) / 2."""
    n_rows, n_terms = design.shape
    current = Iterate(likelihood, design, np.concatenate([np.zeros(n_terms), likelihood.start]))
    information = current.point.information(design)
    free = np.ones(len(ridge), bool)
    free[:n_terms] = independent(likelihood.overlap(design, information) + np.diag(ridge[:n_terms]))
    first_value, decrements = current.point.value, []
    step, taken, converged = np.zeros(len(ridge)), np.zeros(len(ridge)), False
    while len(decrements) < max_iter:
        factor = positive_factor((information + np.diag(ridge))[free][:, free])
        gradient = current.gradient - ridge * current.params
        step[free] = solve(factor, gradient[free])
        decrements.append(float(gradient @ step))
        is_short = (np.abs(step) <= _LAST_STEP * np.maximum(1, np.abs(current.params))).all()
        # Long steps that keep gaining nothing are heading for an optimum at infinity.
        is_flat = len(decrements) > 2 and max(decrements[-3:]) < 1e-12 * max(n_rows, 1000)
        if converged := bool(is_short or is_flat):
            break
        if (higher := current.climb(step, lambda params: ridge @ params**2 / 2)) is None:
            break
        taken, current = higher.params - current.params, higher
        with np.errstate(all="ignore"):
            information = current.point.information(design)
        if not np.isfinite(information).all():
            break
    diverging = np.abs(step) > np.maximum(1e-3 * np.abs(current.params), 1e-5)
    # No true optimum is met by a long stride: the likelihood has gone flat to round-off.
    diverging |= np.abs(taken) > np.maximum(1e-2 * np.abs(current.params), 1)
    diverging &= len(decrements) < max_iter or max_iter >= _ENOUGH_STEPS
    inverse = solve(factor, np.eye(len(factor)))
    degrees = free.sum() - inverse.diagonal() @ ridge[free]
    first = first_value, decrements[0]
    return Solution(current, len(decrements), converged, free, diverging, degrees, inverse, *first)


def independent(gram: Floats) -> Bools:
    """Mark the terms that are not combinations of earlier ones, by a Cholesky sweep in order."""
    floor = _RANK_TOLERANCE * max(gram.diagonal().max(initial=0), 1)
    keep = gram.diagonal() > floor
    factor, failed = dpotrf(gram[keep][:, keep])
    if not failed and (factor.diagonal() ** 2 > floor).all():
        return keep
    factor = np.zeros_like(gram)
    for j in range(len(gram)):
        rest = gram[j, j:] - factor[:j, j] @ factor[:j, j:]
        keep[j] = rest[0] > floor
        if keep[j]:
            factor[j, j:] = rest / np.sqrt(rest[0])
    return keep


def make_positive(information: Floats) -> Floats:
    """Flip any negative curvature, so that a Newton step from far away still goes uphill."""
    values, vectors = np.linalg.eigh(information)
    values = np.maximum(np.abs(values), 1e-13 * max(np.abs(values).max(), 1e-3))
    return (vectors * values) @ vectors.T


def positive_factor(information: Floats) -> Floats:
    """Return the upper Cholesky factor, of a positive stand-in if need be."""
    factor, failed = dpotrf(information)
    return dpotrf(make_positive(information))[0] if failed else factor


def solve(factor: Floats, right: Floats) -> Floats:
    """Solve with a Cholesky factor. LAPACK is called directly, as small fits do little else."""
    return dpotrs(factor, right)[0] if len(factor) else right
