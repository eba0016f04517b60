"""A loss joined to the matrices that turn parameters into its linear predictors."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from functools import cached_property, reduce
from typing import NamedTuple, TypeGuard

import numpy as np

from sksurv_lite._core.linear_algebra import independent
from sksurv_lite._core.row_sums import summed, times
from sksurv_lite._core.typing import Bools, Floats
from sksurv_lite._data.design import Design, LazyDesign, blocks, weighted_gram
from sksurv_lite._losses.protocol import CoupledPoint, Loss, Point


class Part(NamedTuple):
    """Adds `matrix @ parameters` to a predictor. Parts may share parameters."""

    predictor: int
    first: int  # the position of its first parameter among the extras
    matrix: Floats | None = None  # None is an intercept

    @property
    def width(self) -> int:
        """The number of its parameters."""
        return 1 if self.matrix is None else self.matrix.shape[1]

    def thinned(self, step: int) -> Part:
        """Return the part for every `step`-th row."""
        return self if self.matrix is None else self._replace(matrix=self.matrix[::step].copy())

    def times(self, parameters: Floats) -> Floats:
        """Return what it adds to each row, or to all."""
        return parameters if self.matrix is None else self.matrix @ parameters

    def summed(self, values: Floats) -> Floats:
        """Return matrix' values, for a vector or a matrix of values by row."""
        return values.sum(axis=0, keepdims=True) if self.matrix is None else self.matrix.T @ values

    def scaled(self, values: Floats, rows: slice = slice(None)) -> Floats:
        """Return some rows of the matrix, each times its value."""
        column = values[rows, None]
        return column if self.matrix is None else self.matrix[rows] * column

    def product(self, values: Floats, other: Part) -> Floats:
        """Return matrix' diag(values) other's matrix."""
        if other.matrix is None:
            return self.summed(values[:, None])
        if self.matrix is None:
            return other.summed(values[:, None]).T
        runs = blocks(len(values))
        return reduce(np.add, (self.scaled(values, rows).T @ other.matrix[rows] for rows in runs))


@dataclass(frozen=True)
class Problem:
    """What a solver maximises. Every array is in the order of `loss.rows`.

    The parameters are the coefficients of `design`, which act on the first predictor and may be
    penalised, and then the extras, which act through `parts` and start at `start`. The first of
    them is that predictor's intercept.
    """

    loss: Loss
    design: Design
    parts: tuple[Part, ...] = ()
    start: Floats = field(default_factory=lambda: np.empty(0))
    offset: Floats | None = None  # added to the first predictor
    # Whether the last parameter is the log of a scale that divides the effect of all the others
    ends_in_log_scale: bool = False

    @property
    def n_terms(self) -> int:
        """The number of coefficients."""
        return self.design.shape[1]

    def with_design(self, design: Design) -> Problem:
        """Return the same problem on other terms."""
        return replace(self, design=design)

    def at(self, params: Floats) -> Iterate:
        """Evaluate the loss."""
        coef, n_rows = params[: self.n_terms], self.design.shape[0]
        first = times(self.design, coef) if np.count_nonzero(coef) else np.zeros(n_rows)
        if self.offset is not None:
            first += self.offset
        predictors = {0: first}
        for part, own in self._placed:
            added = part.times(params[own])
            known = predictors.get(part.predictor)
            out = first if known is first else None  # ours to overwrite
            predictors[part.predictor] = added if known is None else np.add(known, added, out=out)
        return Iterate(self, params, self.loss.at([predictors[k] for k in sorted(predictors)]))

    def at_start(self) -> Iterate:
        """Evaluate with every coefficient at 0."""
        return self.at(np.append(np.zeros(self.n_terms), self.start))

    def gradient(self, point: Point) -> Floats:
        """Return the derivative by each parameter."""
        gradient = summed(point.slopes[0], self.design)
        if len(self.start):
            gradient = np.concatenate([gradient, np.zeros(len(self.start))])
        for part, own in self._placed:
            gradient[own] += part.summed(point.slopes[part.predictor])
        return gradient

    def information(self, point: Point) -> Floats:
        """Return minus the second derivatives."""
        if _is_coupled(point):
            return point.information(self.design)
        curvatures, placed, terms = point.curvatures, self._placed, slice(self.n_terms)
        information = np.zeros((self.n_terms + len(self.start),) * 2)
        crosses = [
            _Cross(part, curvatures[0, part.predictor], information[own, terms])
            for part, own in placed
            if (0, part.predictor) in curvatures
        ]
        information[terms, terms] = _products(self.design, curvatures[0, 0], crosses)
        information[terms, self.n_terms :] = information[self.n_terms :, terms].T
        for index, (one, own) in enumerate(placed):
            for other, others in placed[index:]:
                pair = min(one.predictor, other.predictor), max(one.predictor, other.predictor)
                if pair in curvatures:
                    product = one.product(curvatures[pair], other)
                    information[own, others] += product
                    if other is not one:
                        information[others, own] += product.T
        return information

    def row_scores(self, point: Point) -> Floats:
        """Return each row's weighted share of the gradient."""
        if _is_coupled(point):
            return point.row_scores(self.design[:])
        scores = np.zeros((self.design.shape[0], self.n_terms + len(self.start)))
        for block in blocks(len(scores)):
            scores[block, : self.n_terms] = point.slopes[0][block, None] * self.design[block]
        for part, own in self._placed:
            scores[:, own] += part.scaled(point.slopes[part.predictor])
        return scores

    def identifiable(self, start: Iterate, ridge: Floats) -> Bools:
        """Mark the parameters that are neither constant nor collinear with earlier ones."""
        free, own = np.ones(len(ridge), bool), slice(self.n_terms + bool(self.parts))
        # The terms and the intercept. If coupled, this also finds terms constant within risk sets.
        free[own] = independent(start.information[own, own] + np.diag(ridge[own]))
        if not (free.all() or _is_coupled(start.point)):  # it need not be positive at the start
            overlap = _centred_gram(self.design) + np.diag(ridge[: self.n_terms])
            free = np.append(independent(overlap), np.ones(len(self.start), bool))
        return free

    @cached_property
    def _placed(self) -> list[tuple[Part, slice]]:
        """Pair each part with the positions of its parameters."""
        firsts = (self.n_terms + part.first for part in self.parts)
        return [(p, slice(at, at + p.width)) for p, at in zip(self.parts, firsts, strict=True)]


def _is_coupled(point: Point) -> TypeGuard[CoupledPoint]:
    return hasattr(point, "information")  # isinstance on a protocol costs as much as a small step


def _centred_gram(design: Design) -> Floats:
    """Centre again, as a sample of the rows can leave a term constant but not 0."""
    total = np.zeros((1, design.shape[1]))
    gram = _products(design, None, [_Cross(Part(0, 0), np.ones(design.shape[0]), total)])
    return gram - total.T @ total / design.shape[0]


class _Cross(NamedTuple):
    """Asks for part' diag(values) design to be added to `total`."""

    part: Part
    values: Floats
    total: Floats


def _products(design: Design, weight: Floats | None, crosses: list[_Cross]) -> Floats:
    """Return design' diag(weight) design, and add up the `crosses` in the same pass."""
    if isinstance(design, LazyDesign) and design.is_mostly_levels:
        for part, values, total in crosses:
            total += [column @ design for column in part.scaled(values).T]
        return design.sandwich(lambda block: block if weight is None else weight[:, None] * block)
    gram = np.zeros((design.shape[1],) * 2)
    for block in blocks(design.shape[0]):
        rows = design[block]
        gram += rows.T @ rows if weight is None else weighted_gram(rows, weight[block])
        for part, values, total in crosses:
            is_intercept = part.matrix is None
            total += (
                summed(values[block], rows) if is_intercept else part.scaled(values, block).T @ rows
            )
    return gram


@dataclass
class Iterate:
    """Parameters, with the loss there."""

    problem: Problem
    params: Floats
    point: Point

    @cached_property
    def gradient(self) -> Floats:
        """The derivative of the log-likelihood by each parameter."""
        return self.problem.gradient(self.point)

    @cached_property
    def information(self) -> Floats:
        """Minus the second derivatives."""
        with np.errstate(all="ignore"):  # on the way to an infinite optimum
            return self.problem.information(self.point)

    def climb(self, step: Floats, penalty: Callable[[Floats], float]) -> Iterate | None:
        """Take the step, halved until the penalised likelihood is finite and no worse."""
        height = self.point.value - penalty(self.params)
        for _ in range(60):
            trial = self.problem.at(self.params + step)
            if height - 1e-12 * abs(height) <= trial.point.value - penalty(trial.params) < np.inf:
                return trial
            step = step / 2
        return None
