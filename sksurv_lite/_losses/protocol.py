"""What the solvers and the booster ask of a log-likelihood."""

from collections.abc import Mapping, Sequence
from typing import Protocol, runtime_checkable

from sksurv_lite._core.typing import Floats, Ints
from sksurv_lite._data.design import Design


class Point(Protocol):
    """A log-likelihood, which is to be maximised, and its derivatives at some predictors."""

    value: float

    @property
    def slopes(self) -> Sequence[Floats]:
        """For each predictor, the derivative by its value in each row."""

    @property
    def curvatures(self) -> Mapping[tuple[int, int], Floats]:
        """For predictors j <= k, minus each row's second derivative. A missing pair is 0."""


@runtime_checkable
class CoupledPoint(Protocol):
    """A point of one predictor whose rows depend on each other, as in a risk set.

    Its row curvature is then only an upper bound, so it supplies the exact information.
    """

    def information(self, design: Design) -> Floats:
        """Return minus the second derivatives by the coefficients of any design."""

    def row_scores(self, design: Floats) -> Floats:
        """Return each row's weighted share of the gradient."""


class Loss(Protocol):
    """A log-likelihood of k linear predictors. Weights have mean 1: their scale steers nothing."""

    rows: Ints  # of the outcome, in the order in which the predictors list them
    mean_weight: float  # of the weights as given
    unit: float  # of the first predictor

    def at(self, predictors: Sequence[Floats]) -> Point:
        """Evaluate. Each predictor has a value for each of `rows`, or one for them all."""

    def in_given_units(self, value: float) -> float:
        """Convert a log-likelihood to the weights and times as given."""
