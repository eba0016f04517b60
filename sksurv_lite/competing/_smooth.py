"""The curves of competing causes whose hazards are smooth, by quadrature."""

from collections.abc import Sequence
from typing import Self

import numpy as np
from numpy.polynomial import legendre

from sksurv_lite._core.typing import Floats, Ints
from sksurv_lite._curves.incidence import share_losses
from sksurv_lite._curves.protocol import Curves, Tail, row_blocks

# The ends of the cells of quadrature, in typical times: 7% apart near 1, from 1e-7 to 1e9.
_EDGES = 2 ** (3 * np.sinh(np.arange(-88, 97) / 32))
_NODES = legendre.leggauss(6)[0]
# Column j holds the Legendre series of the integral of the polynomial that is 1 at node j alone.
_NODE_INTEGRALS = legendre.legint(np.linalg.inv(legendre.legvander(_NODES, 5)), lbnd=-1)
# A mean is infinite if the last cell still adds this share of it.
_UNFINISHED = 1e-3


class CompetingSmooth(Curves):
    """The curves of any `parts`, one for each cause. Events come at about the `typical` time."""

    def __init__(self, parts: Sequence[Curves], typical: float, end: float) -> None:
        self.parts, self.typical, self.end = parts, typical, end
        self.n_rows, self.edges = parts[0].n_rows, np.append(0, typical * _EDGES)

    def take(self, rows: Ints) -> Self:
        """Return the curves of some rows."""
        return type(self)([part.take(rows) for part in self.parts], self.typical, self.end)

    def survival(self, times: Floats, given: Floats | None, tail: Tail) -> Floats:
        """Return the product of the causes' curves."""
        survival = self.parts[0].survival(times, given, tail)
        for part in self.parts[1:]:
            survival *= part.survival(times, given, tail)
        return survival

    def cumulative_hazard(self, times: Floats, given: Floats | None, tail: Tail) -> Floats:
        """Return the hazard of all causes together."""
        hazard = self.parts[0].cumulative_hazard(times, given, tail)
        for part in self.parts[1:]:
            hazard += part.cumulative_hazard(times, given, tail)
        return hazard

    def incidence(self, cause: int, times: Floats, given: Floats | None, tail: Tail) -> Floats:
        """Share each cell's loss of survival, whole and in halves, and extrapolate from the two."""
        edges = np.union1d(self.edges[self.edges <= times.max(initial=0)], times)
        points = np.empty(2 * len(edges) - 1)
        points[::2], points[1::2] = edges, (edges[:-1] + edges[1:]) / 2
        incidence = np.empty((self.n_rows, len(times)))
        for rows in row_blocks(self.n_rows, 32 * len(self.parts) * len(points)):
            own = None if given is None else given[rows]
            survivals = np.array([p.take(rows).survival(points, own, tail) for p in self.parts])
            with np.errstate(divide="ignore"):
                hazards = -np.log(survivals)
            whole, halves = share_losses(hazards[..., ::2]), share_losses(hazards)
            halves = np.add.reduceat(halves, np.append(0, np.arange(1, len(points), 2)), axis=2)
            better = halves + (halves - whole) / 3
            losses = np.where((better >= 0).all(axis=0), better[cause], halves[cause])
            incidence[rows] = losses.cumsum(axis=1)[:, edges.searchsorted(times)]
        return np.minimum(incidence, 1, out=incidence)

    def quantile(self, share: float, given: Floats | None, tail: Tail) -> Floats:
        """Find the time one binary digit after another, as curves take only `given` by row."""
        now = np.zeros(self.n_rows) if given is None else given
        survival, wait = self.survival(np.zeros(1), given, tail)[:, 0], np.zeros(self.n_rows)
        for step in self.typical * 2.0 ** np.arange(30, -56, -1):
            after = survival * self.survival(np.array([step]), now + wait, tail)[:, 0]
            goes_on = after > 1 - share
            survival, wait = np.where(goes_on, after, survival), wait + step * goes_on
        # A cause with step curves may become unknown before the share is reached.
        after = self.survival(self.edges[1:2], now + wait, tail)[:, 0]
        return np.where(np.isnan(after), np.nan, np.where(wait > self.edges[-1], np.inf, wait))

    def mean(
        self, horizon: Floats | None, given: Floats | None, tail: Tail, discount: float
    ) -> Floats:
        """Integrate a polynomial through S in each cell, as far as each row's horizon."""
        horizon = np.full(self.n_rows, self.end) if horizon is None else horizon
        edges = self.edges[: max(self.edges.searchsorted(horizon.max()), 1) + 1]
        radii = np.diff(edges) / 2
        points = (edges[:-1, None] + radii[:, None] * (_NODES + 1)).ravel()
        last = np.clip(edges.searchsorted(horizon) - 1, 0, len(radii) - 1)
        place = np.minimum((horizon - edges[last]) / radii[last] - 1, 1)
        means = np.empty(self.n_rows)
        for rows in row_blocks(self.n_rows, 8 * len(points)):
            heights = self.take(rows).survival(points, None if given is None else given[rows], tail)
            heights = (heights * np.exp(-discount * points)).reshape(len(rows), len(radii), -1)
            areas = heights @ legendre.legval(1, _NODE_INTEGRALS) * radii
            before = np.where(np.arange(len(radii)) < last[rows, None], areas, 0).sum(axis=1)
            weights = legendre.legval(place[rows], _NODE_INTEGRALS).T
            rest = (heights[np.arange(len(rows)), last[rows]] * weights).sum(1) * radii[last[rows]]
            is_endless = np.isinf(horizon[rows]) & (rest > _UNFINISHED * before)
            means[rows] = np.where(is_endless, np.inf, before + rest)
        return means
