"""Newton's method, with a ridge penalty or none."""

from typing import NamedTuple

import numpy as np

from sksurv_lite._core.linear_algebra import invert, positive_factor, solve
from sksurv_lite._core.typing import Bools, Floats
from sksurv_lite._solvers.bfgs import corrected
from sksurv_lite._solvers.problem import Iterate, Problem

# A Newton step is about the remaining error, here in standardised coefficients.
_LAST_STEP = 1e-8
# A step this long is too far from the optimum for the choice of parameters not to matter.
_LONG_STEP = 0.01
# A step is quick if it promises less than this share of the last one's gain.
_QUICK = 0.02
# A fit cut off before this many steps may only be unfinished, rather than diverging.
_ENOUGH_STEPS = 30


class Solution(NamedTuple):
    """Where a solver stopped."""

    iterate: Iterate
    n_iter: int
    converged: bool
    free: Bools  # the parameters that were estimated; the others stay at their start
    diverging: Bools  # those whose best value is infinite
    degrees: float  # of freedom spent; a ridge penalty spends less than one on each term
    inverse: Floats | None = None  # of the penalised information of the free parameters
    first_value: float = np.nan  # the log-likelihood at the start
    first_gain: float = np.nan  # the gain of the step from there, which is the score statistic


class _Step(NamedTuple):
    change: Floats
    length: float  # relative to the parameters
    gain: float  # gradient' information^-1 gradient
    information: Floats
    factor: Floats  # Cholesky's, of the penalised information of the free parameters
    is_exact: bool  # whether the information is the true one


def maximise(
    problem: Problem, ridge: Floats, max_iter: int, start: Iterate | None = None
) -> Solution:
    """Maximise the log-likelihood less sum(ridge * params**2) / 2.

    A `start` vouches that no term is collinear; without one, every coefficient starts at 0.
    """
    first = start or problem.at_start()
    free = np.ones(len(ridge), bool) if start else problem.identifiable(first, ridge)
    search = _Search(first, ridge, free)
    del first, start  # a point holds several values for each row
    while not search.has_converged() and len(search.gains) < max_iter:
        if not search.advance(is_last=len(search.gains) + 1 == max_iter):
            break
    last, step, n_iter = search.current, search.step, len(search.gains)
    diverging = search.diverging() & (n_iter < max_iter or max_iter >= _ENOUGH_STEPS)
    if step.length <= 2 * _LAST_STEP:  # too short to move the likelihood or the information
        last.params = last.params + step.change
    inverse = invert(step.factor)
    return Solution(
        iterate=last,
        n_iter=n_iter,
        converged=search.has_converged(),
        free=free,
        diverging=diverging,
        degrees=free.sum() - inverse.diagonal() @ ridge[free],
        inverse=inverse,
        first_value=search.first_value,
        first_gain=search.gains[0],
    )


class _Search:
    """The current parameters, and the step that is proposed from them."""

    def __init__(self, start: Iterate, ridge: Floats, free: Bools) -> None:
        self.current, self.ridge, self.first_value = start, ridge, start.point.value
        self.free = slice(None) if free.all() else np.flatnonzero(free)
        self.step = self._propose(start.information, is_exact=True)
        self.gains, self.stride = [self.step.gain], np.zeros(len(ridge))
        self.no_gain = 1e-12 * max(start.problem.design.shape[0], 1000)

    def advance(self, is_last: bool) -> bool:
        """Take the step and propose the next. Return False if there is no way on.

        The information costs far more than the gradient, so while steps shrink quickly a corrected
        old one stands in for it.
        """
        before, step = self.current, None
        after = before.climb(self.step.change, lambda params: float(self.ridge @ params**2) / 2)
        if after is not None:
            self.current, moved = after, np.abs(after.params - before.params)
            # Where the likelihood is flat to round-off, short steps must not hide the way there.
            is_flat = self.step.gain <= self.no_gain and max(self.gains[-2:]) < 1
            self.stride = np.maximum(self.stride, moved) if is_flat else moved
            step = None if is_last else self._propose_cheaply(before)
        elif self.step.is_exact:
            return False
        if step is None:
            if not np.isfinite(self.current.information).all():
                return False
            step = self._propose(self.current.information, is_exact=True)
        self.step = step
        self.gains.append(step.gain)
        return True

    def has_converged(self) -> bool:
        """Say whether to stop, which only the true information can decide."""
        # Long steps that keep gaining nothing are heading for an optimum at infinity.
        is_flat = len(self.gains) > 2 and max(self.gains[-3:]) < self.no_gain
        return self.step.is_exact and (is_flat or self.step.length <= 2 * _LAST_STEP)

    def diverging(self) -> Bools:
        """Mark the parameters that are still on the move."""
        size = np.abs(self.current.params)
        will_move = np.abs(self.step.change) > np.maximum(1e-3 * size, 1e-5)
        # No true optimum is met by a long stride: the likelihood has gone flat to round-off.
        return will_move | (self.stride > np.maximum(1e-2 * size, 1))

    def _propose_cheaply(self, before: Iterate) -> _Step | None:
        if self.step.is_exact and self.step.length**2 < _LAST_STEP / 100:
            return None  # the next is the last
        if (information := corrected(self.step.information, before, self.current)) is None:
            return None
        step = self._propose(information, is_exact=False)
        return step if step.length > _LAST_STEP and step.gain < _QUICK * self.step.gain else None

    def _propose(self, information: Floats, is_exact: bool) -> _Step:
        params = self.current.params
        gradient = self.current.gradient - self.ridge * params
        change, factor = self._solve(information, gradient)
        length = (np.abs(change) / np.maximum(1, np.abs(params))).max(initial=0)
        if is_exact and length > _LONG_STEP and self.current.problem.ends_in_log_scale:
            concave, other = self._concave_step(information, gradient)
            if gradient @ other > 0:
                information, change = concave, other
        return _Step(change, length, float(gradient @ change), information, factor, is_exact)

    def _concave_step(self, information: Floats, gradient: Floats) -> tuple[Floats, Floats]:
        """Return the information and step by 1 / scale and the other parameters over the scale.

        The likelihood is concave in those, so from afar it needs half the steps.
        """
        concave = information.copy()
        concave[-1] -= gradient
        concave[:-1, -1] -= gradient[:-1]
        change = self._solve(concave, gradient)[0]
        shrinking = max(1 - change[-1], 0.3)  # the old scale over the new, kept well above 0
        return concave, np.append(change[:-1] / shrinking, -np.log(shrinking))

    def _solve(self, information: Floats, gradient: Floats) -> tuple[Floats, Floats]:
        """Return the change in the free parameters, and the factor behind it."""
        penalised, change = information.copy(), np.zeros(len(gradient))
        penalised.flat[:: len(gradient) + 1] += self.ridge
        factor = positive_factor(penalised[self.free][:, self.free])
        change[self.free] = solve(factor, gradient[self.free])
        return change, factor
