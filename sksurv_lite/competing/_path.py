"""Integrals of exp(-risk . H) along a path through the cumulative hazards H of several causes.

The path is straight between its vertices, of which there may be one for every event. A row crosses
an aligned block of 2, 4, 8, ... segments in one stride if it gathers little hazard there, using a
series in the block's moments. Its cost is then a few hundred strides, however long the path.
"""

from typing import NamedTuple

import numpy as np

from sksurv_lite._core.jit import kernel
from sksurv_lite._core.segments import count_before
from sksurv_lite._core.typing import Floats, Ints

# The limit on survival times the cube of a stride's hazard. The error in all is about 1% of it.
_STRIDE_LIMIT = 1e-6
# Those who outlast this much hazard are too few to add anything.
_LAST_HAZARD = 40.0


class _Moments(NamedTuple):
    """Integrals over each block, along one axis, of the hazard h gathered since the block began."""

    first: Floats  # of h[c]
    second: Floats  # of h[c] * h[d]
    offsets: Ints  # the blocks of 2 ** (level + 1) segments start at offsets[level]


def integrate_path(path: Floats, axis: int, risk: Floats, start: Ints, stops: Ints) -> Floats:
    """Integrate exp(-risk . (H - H[start])) over H[axis], from a vertex to ascending `stops`.

    `path` has a row for each vertex and `risk` for each curve. Both have a column for each cause.
    """
    n_segments, n_causes = len(path) - 1, path.shape[1]
    offsets = count_before(n_segments >> np.arange(1, n_segments.bit_length()))
    first, second = np.zeros((offsets[-1], n_causes)), np.zeros((offsets[-1], n_causes, n_causes))
    moments = _Moments(first, second, offsets)
    _fill_moments(path, axis, moments)
    return _walk(path, axis, moments, risk, start, stops)


@kernel
def _fill_moments(path: Floats, axis: int, moments: _Moments) -> None:
    """Join each block from its two halves, moving the origin of the second to that of the first."""
    first, second, offsets = moments
    n_causes = path.shape[1]
    shift, own = np.empty(n_causes), np.empty(n_causes)
    for level in range(len(offsets) - 1):
        for half in range(2 * (offsets[level + 1] - offsets[level])):
            block, child = offsets[level] + half // 2, offsets[max(level - 1, 0)] + half
            low, high, origin = half << level, (half + 1) << level, (half - half % 2) << level
            length = path[high, axis] - path[low, axis]
            for c in range(n_causes):
                shift[c] = path[low, c] - path[origin, c]
                own[c] = first[child, c] if level else length * (path[high, c] - path[low, c]) / 2
            for c in range(n_causes):
                first[block, c] += own[c] + shift[c] * length
                for d in range(n_causes):
                    straight = own[c] * (path[high, d] - path[low, d]) * (2 / 3)
                    moved = shift[c] * own[d] + shift[d] * own[c] + shift[c] * shift[d] * length
                    second[block, c, d] += (second[child, c, d] if level else straight) + moved


@kernel
def _walk(
    path: Floats, axis: int, moments: _Moments, risk: Floats, start: Ints, stops: Ints
) -> Floats:
    first, second, offsets = moments
    integrals, n_causes = np.empty(stops.shape), path.shape[1]
    for row in range(len(stops)):
        vertex, level, survival, total = start[row], 0, 1.0, 0.0
        for column in range(stops.shape[1]):
            while vertex < stops[row, column] and survival > np.exp(-_LAST_HAZARD):
                level += 1  # try twice the last stride, and halve it until it fits
                while vertex & ((1 << level) - 1) or vertex + (1 << level) > stops[row, column]:
                    level -= 1
                while True:
                    end, hazard = vertex + (1 << level), 0.0
                    for c in range(n_causes):
                        hazard += risk[row, c] * (path[end, c] - path[vertex, c])
                    if level == 0 or (hazard < 1 and survival * hazard**3 < _STRIDE_LIMIT):
                        break
                    level -= 1
                length = path[end, axis] - path[vertex, axis]
                if level:
                    block, series = offsets[level - 1] + (vertex >> level), length
                    for c in range(n_causes):
                        inner = first[block, c]
                        for d in range(n_causes):
                            inner -= risk[row, d] * second[block, c, d] / 2
                        series -= risk[row, c] * inner
                    # Over the same series for a straight path, so that the causes sum exactly
                    if np.isfinite(series):
                        length = series / (1 - hazard / 2 + hazard**2 / 6)
                lost = -np.expm1(-hazard)
                total += survival * length * (lost / hazard if hazard > 0 else 1.0)
                vertex, survival = end, survival * (1 - lost)
            integrals[row, column] = total
    return integrals
