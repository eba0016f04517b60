"""The curves of a spline model, kept from ever rising."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from sksurv_lite._core.jit import kernel
from sksurv_lite._core.typing import Floats, Ints
from sksurv_lite._losses.distributions import Error, within_range
from sksurv_lite.parametric._curves import SmoothCurves, hazard_at_zero, of_rows


@dataclass
class SplineCurves(SmoothCurves):
    """S is the survival of `error` at z = `shift` + the highest that a spline has yet been.

    The spline is cubic in log time between `knots`, and straight or level beyond them. Its arrays
    have a line for each row, or one for them all.
    """

    error: Error
    knots: Floats
    pieces: Floats  # (lines, knots - 1, 4): the powers 3 to 0 of the distance from a knot
    edges: Floats  # each knot, and then its piece's peak; the knot again if there is none
    heights: Floats  # the highest that the spline has been by each edge
    slopes: Floats  # (lines, 2): before the first knot and after the last, at least 0
    shift: Floats  # a column
    end: float

    def __post_init__(self) -> None:
        self.n_rows = len(self.shift)

    @classmethod
    def from_pieces(
        cls, error: Error, knots: Floats, pieces: Floats, shift: Floats, end: float
    ) -> Self:
        """Find the peaks of the spline, which are all that its running maximum needs."""
        (cube, square, line, constant), widths = np.moveaxis(pieces, 2, 0), np.diff(knots)
        with np.errstate(all="ignore"):  # each form of the root is exact on one side
            root = np.sqrt(square**2 - 3 * cube * line)
            peak = np.where(square < 0, line / (root - square), -(square + root) / (3 * cube))
        peak = np.where((peak > 0) & (peak < widths), peak, 0)
        edges, heights = np.empty((2, len(pieces), 2 * len(knots) - 1))
        edges[:, ::2], edges[:, 1::2] = knots, knots[:-1] + peak
        at_peak, at_next = (((cube * s + square) * s + line) * s + constant for s in (peak, widths))
        heights[:, 0], heights[:, 1::2], heights[:, 2::2] = constant[:, 0], at_peak, at_next
        last = ((3 * cube * widths + 2 * square) * widths + line)[:, -1]
        slopes = np.maximum(np.column_stack([line[:, 0], last]), 0)
        arrays = np.ascontiguousarray(pieces), edges, np.maximum.accumulate(heights, axis=1), slopes
        return cls(error, knots.copy(), *arrays, shift[:, None], end)

    def take(self, rows: Ints | slice) -> Self:
        """Return the curves of some rows."""
        return replace(
            self,
            pieces=of_rows(self.pieces, rows),
            edges=of_rows(self.edges, rows),
            heights=of_rows(self.heights, rows),
            slopes=of_rows(self.slopes, rows),
            shift=self.shift[rows],
        )

    def log_survival(self, time: Floats) -> Floats:
        """Return log S."""
        return self.error.log_survival(self._z(time)[0])

    def hazard_at(self, time: Floats) -> Floats:
        """Return h."""
        (z, slope), first = self._z(time), self.slopes[:, :1]
        with np.errstate(all="ignore"):
            constant = np.exp(self.shift + self.heights[:, :1] - self.knots[0])
            at_zero = hazard_at_zero(self.error.tail_rates()[0] * first - 1, constant)
            return np.where(time > 0, self.error.censored_terms(z)[1] * slope / time, at_zero)

    def time_at(self, log_survival: Floats) -> Floats:
        """Return the first time at which log S has this value, or inf."""
        with np.errstate(divide="ignore", over="ignore"):
            wanted = self.error.inverse_log_survival(log_survival) - self.shift
            return np.exp(_first_reached(wanted, *self._spline()))

    def tail_power(self) -> Floats:
        """Return the k for which S ends as time to the power -k."""
        last = self.slopes[:, 1:]
        return np.multiply(self.error.tail_rates()[1], last, out=0 * last, where=last > 0)

    def kinks(self) -> Floats:
        """Return the knots and the peaks."""
        return np.exp(self.edges)

    def ever_falls(self) -> bool:
        """Say whether any row's spline falls between the knots."""
        return bool((self.edges[:, 1::2] > self.knots[:-1]).any() or not self.slopes.all())

    def repair(self) -> Floats:
        """Return how far each curve lies below that of its plain spline, on a grid of log times."""
        steps = np.diff(self.knots)[:, None] * np.linspace(0, 1, 9)
        plain = np.einsum("npd,psd->nps", self.pieces, steps[..., None] ** np.arange(3, -1, -1))
        z = within_range(plain.reshape(len(plain), -1) + self.shift, self.error)
        time = np.exp(self.knots[:-1, None] + steps).ravel()
        return np.exp(self.error.log_survival(z)) - np.exp(self.log_survival(time))

    def _spline(self) -> tuple[Floats, ...]:
        return self.knots, self.pieces, self.edges, self.heights, self.slopes

    def _z(self, time: Floats) -> tuple[Floats, Floats]:
        """Return z, and its slope by log time."""
        with np.errstate(divide="ignore"):
            log_time = np.log(np.atleast_2d(time))
        height, slope = np.empty((2, max(len(log_time), len(self.pieces)), log_time.shape[1]))
        if self.n_rows:
            _highest(log_time, height, slope, *self._spline())
        return within_range(height + self.shift, self.error), slope


@kernel
def _cubic(pieces: Floats, line: int, piece: int, s: float) -> tuple[float, float]:
    """Return a piece's value and slope."""
    a, b, c = pieces[line, piece, 0], pieces[line, piece, 1], pieces[line, piece, 2]
    return ((a * s + b) * s + c) * s + pieces[line, piece, 3], (3 * a * s + 2 * b) * s + c


@kernel
def _highest(
    log_time: Floats,
    height: Floats,
    slope: Floats,
    knots: Floats,
    pieces: Floats,
    edges: Floats,
    heights: Floats,
    slopes: Floats,
) -> None:
    """Fill the tables of the running maximum and its slope."""
    last, final = edges.shape[1] - 1, len(knots) - 2
    for i in range(height.shape[0]):
        line = min(i, len(pieces) - 1)
        for j in range(height.shape[1]):
            u, edge = log_time[min(i, len(log_time) - 1), j], -1
            for k in range(last + 1):
                edge += edges[line, k] <= u
            if edge < 0:
                rate = slopes[line, 0]
                value = heights[line, 0] + rate * (u - knots[0]) if u > -np.inf else u
            elif edge == last:
                value, rate = _cubic(pieces, line, final, knots[-1] - knots[-2])[0], slopes[line, 1]
                value += rate * (u - knots[-1]) if rate > 0 else 0.0
            else:
                value, rate = _cubic(pieces, line, edge // 2, u - knots[edge // 2])
            # The margin keeps round-off at a knot from reading as a level stretch.
            if edge >= 0 and (value < heights[line, edge] - 1e-12 or rate < 0):
                value, rate = heights[line, edge], 0.0
            height[i, j], slope[i, j] = value, rate


@kernel
def _first_reached(
    wanted: Floats, knots: Floats, pieces: Floats, edges: Floats, heights: Floats, slopes: Floats
) -> Floats:
    """Return the log time at which the spline first has each height."""
    found, n_edges = np.empty(wanted.shape), edges.shape[1]
    for i in range(wanted.shape[0]):
        line = min(i, len(pieces) - 1)
        at_last = _cubic(pieces, line, len(knots) - 2, knots[-1] - knots[-2])[0]
        for j in range(wanted.shape[1]):
            height, edge = wanted[i, j], 0
            for k in range(n_edges):
                edge += heights[line, k] < height
            if edge == 0:
                gap = height - heights[line, 0]
                found[i, j] = knots[0] + (gap / slopes[line, 0] if gap else 0.0)
            elif edge == n_edges:
                found[i, j] = knots[-1] + (height - at_last) / slopes[line, 1]
            else:  # Newton's method, kept between two edges by bisection
                piece = (edge - 1) // 2
                low, high = edges[line, edge - 1] - knots[piece], edges[line, edge] - knots[piece]
                s = (low + high) / 2
                for _ in range(60):
                    value, rate = _cubic(pieces, line, piece, s)
                    low, high = (s, high) if value < height else (low, s)
                    step = (height - value) / rate
                    is_inside = low <= s + step <= high
                    s = s + step if is_inside else (low + high) / 2
                    if is_inside and abs(step) < 1e-9:
                        break
                found[i, j] = knots[piece] + s
    return found
