"""Weighted quantiles, and the bins between them."""

from typing import Any

import numpy as np

from sksurv_lite._core.jit import kernel, read_only
from sksurv_lite._core.ranking import sort_with_order
from sksurv_lite._core.typing import Floats, Ints

_FEW_EDGES = 50


def weighted_quantiles(values: Floats, weight: Floats, shares: Floats) -> Floats:
    """Return the least value at which each share of the weight is reached."""
    if weight.min() == weight.max():
        return np.sort(values)[quantile_positions(weight, shares)]
    order, ordered = sort_with_order(values)
    return ordered[quantile_positions(weight[order], shares)]


def quantile_positions(weight: Floats, shares: Any) -> Any:
    """Return the first position at which each share of the weight is reached, but for round-off."""
    running = np.cumsum(weight)
    return np.searchsorted(running, running[-1] * shares * (1 - 1e-9))


def place_among(edges: Floats, values: Floats) -> Ints:
    """Return the last edge that is not above each value. For a few, counting beats searching."""
    if len(edges) > _FEW_EDGES:
        return np.searchsorted(edges, values, side="right") - 1
    places = np.empty(len(values), np.intp)
    _count_edges(edges, read_only(np.ascontiguousarray(values)), places)
    return places


@kernel
def _count_edges(edges: Floats, values: Floats, places: Ints) -> None:
    for row in range(len(values)):
        value, place = values[row], -1
        for k in range(len(edges)):
            place += edges[k] <= value
        places[row] = place
