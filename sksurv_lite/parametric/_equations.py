"""The linear predictors of a smooth model, and where their parameters lie in one array."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from sksurv_lite._core.typing import Floats


class Equation(NamedTuple):
    """A linear predictor: an intercept, and perhaps the model's other terms."""

    name: str
    has_terms: bool = False


class Layout:
    """Equation after equation: its intercept, then any coefficients of the other `terms`."""

    def __init__(self, equations: Sequence[Equation], terms: Sequence[str]) -> None:
        self.terms, self.size = terms, 0
        self.placed: list[tuple[Equation, slice]] = []  # each equation with its positions
        for equation in equations:
            start, self.size = self.size, self.size + 1 + equation.has_terms * len(terms)
            self.placed.append((equation, slice(start, self.size)))

    def positions(self, j: int) -> slice:
        """Return where the parameters of the j-th equation lie."""
        return self.placed[j][1]

    def spread(self, intercepts: Sequence[float], terms: Floats | float = 0.0) -> Floats:
        """Lay out a value for each intercept, and the same values for each equation's terms."""
        values = np.zeros(self.size)
        for (equation, own), intercept in zip(self.placed, intercepts, strict=True):
            values[own.start] = intercept
            if equation.has_terms:
                values[own][1:] = terms
        return values

    def names(self) -> list[str]:
        """Return the name of each parameter."""
        names = []
        for (name, has_terms), _ in self.placed:
            names += [name, *(f"{name}: {term}" for term in self.terms if has_terms)]
        return names
