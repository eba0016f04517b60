"""Newton's method for any likelihood that depends on the features through a linear predictor."""

from collections.abc import Callable
from functools import cached_property
from typing import NamedTuple, Protocol

import numpy as np
from scipy.linalg.lapack import dpotrf, dpotrs

from sksurv_lite._core.jit import kernel
from sksurv_lite._core.typing import Bools, Floats, Ints
from sksurv_lite._data.design import Design

# A Newton step is about the remaining error, here in standardised coefficients.
_LAST_STEP = 1e-8
# A step is quick if it promises less than this share of the last one's gain.
_QUICK = 0.02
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

    @property
    def start(self) -> Floats:
        """First guesses at the extra, unpenalised parameters."""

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

    @cached_property
    def information(self) -> Floats:
        """Minus the second derivatives."""
        with np.errstate(all="ignore"):  # on the way to an infinite optimum
            return self.point.information(self.design)

    def climb(self, step: Floats, penalty: Callable[[Floats], float]) -> "Iterate | None":
        """Take the step, halved until the penalised likelihood is finite and no worse."""
        height = self.point.value - penalty(self.params)
        for _ in range(60):
            trial = Iterate(self.likelihood, self.design, self.params + step)
            if height - 1e-12 * abs(height) <= trial.point.value - penalty(trial.params) < np.inf:
                return trial
            step = step / 2
        return None


class _Step(NamedTuple):
    change: Floats
    length: float  # relative to the parameters
    gain: float  # gradient' information^-1 gradient
    information: Floats
    factor: Floats


class Solution(NamedTuple):
    """Where a solver stopped."""

    iterate: Iterate
    n_iter: int
    converged: bool
    free: Bools  # the parameters that were estimated; the others are 0
    diverging: Bools  # those whose best value is infinite
    degrees: float  # of freedom spent; a ridge penalty spends less than one on each term
    inverse: Floats | None = None  # of the penalised information of the free parameters
    first_value: float = np.nan  # the log-likelihood at the start
    first_decrement: float = np.nan  # gradient' information^-1 gradient there


def maximise(
    likelihood: Likelihood,
    design: Design,
    ridge: Floats,
    max_iter: int,
    start: Iterate | None = None,
) -> Solution:
    """Maximise the log-likelihood less sum(ridge * params**2) / 2.

    The information costs far more than the gradient, so while steps shrink quickly a corrected
    old one stands in for it. Only the true information can end the fit. A `start` vouches that
    no term is collinear; without one, every coefficient starts at 0.
    """
    n_rows, n_terms = design.shape
    current = start or Iterate(likelihood, design, np.append(np.zeros(n_terms), likelihood.start))
    free, penalty = np.ones(len(ridge), bool), np.diag(ridge)
    if start is None:
        overlap = likelihood.overlap(design, current.information)
        free[:n_terms] = independent(overlap + penalty[:n_terms, :n_terms])
    chosen = slice(None) if free.all() else np.flatnonzero(free)

    def propose(information: Floats) -> _Step:
        factor = positive_factor((information + penalty)[chosen][:, chosen])
        gradient, step = current.gradient - ridge * current.params, np.zeros(len(ridge))
        step[chosen] = solve(factor, gradient[chosen])
        length = (np.abs(step) / np.maximum(1, np.abs(current.params))).max(initial=0)
        return _Step(step, length, float(gradient @ step), information, factor)

    step = propose(current.information)
    first_value, gains, taken = current.point.value, [step.gain], np.zeros(len(ridge))
    is_true = True
    while True:
        # Long steps that keep gaining nothing are heading for an optimum at infinity.
        is_flat = len(gains) > 2 and max(gains[-3:]) < 1e-12 * max(n_rows, 1000)
        converged = is_true and (is_flat or step.length <= 2 * _LAST_STEP)
        if converged or len(gains) >= max_iter:
            break
        higher = current.climb(step.change, lambda params: float(ridge @ params**2) / 2)
        if higher is None and is_true:
            break
        guess = None
        if higher is not None:
            if len(gains) + 1 < max_iter:
                guess = updated(step.information, current, higher)
            taken, current = higher.params - current.params, higher
        cheap = None if guess is None else propose(guess)
        if cheap and cheap.length > _LAST_STEP and cheap.gain < _QUICK * step.gain:
            step, is_true = cheap, False
        elif np.isfinite(current.information).all():
            step, is_true = propose(current.information), True
        else:
            break
        gains.append(step.gain)

    size = np.abs(current.params)
    diverging = np.abs(step.change) > np.maximum(1e-3 * size, 1e-5)
    # No true optimum is met by a long stride: the likelihood has gone flat to round-off.
    diverging |= np.abs(taken) > np.maximum(1e-2 * size, 1)
    diverging &= len(gains) < max_iter or max_iter >= _ENOUGH_STEPS
    if step.length <= 2 * _LAST_STEP:  # too short to move the likelihood or the information
        current.params = current.params + step.change
    inverse = solve(step.factor, np.eye(len(step.factor)))
    degrees = free.sum() - inverse.diagonal() @ ridge[free]
    first = first_value, gains[0]
    return Solution(current, len(gains), converged, free, diverging, degrees, inverse, *first)


def updated(information: Floats, before: Iterate, after: Iterate) -> Floats | None:
    """Correct the information along the last step (BFGS), unless it has changed too much."""
    corrected = np.empty(information.shape)
    step, change = after.params - before.params, before.gradient - after.gradient
    return corrected if _bfgs(information @ step, step, change, information, corrected) else None


@kernel
def _bfgs(predicted: Floats, step: Floats, change: Floats, old: Floats, new: Floats) -> bool:
    expected, seen = 0.0, 0.0
    for j in range(len(step)):
        expected, seen = expected + step[j] * predicted[j], seen + step[j] * change[j]
    for j in range(len(step)):
        gained, lost = change[j] / seen, predicted[j] / expected
        for k in range(len(step)):
            new[j, k] = old[j, k] + gained * change[k] - lost * predicted[k]
    return 0 < expected / 2 < seen < 2 * expected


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
