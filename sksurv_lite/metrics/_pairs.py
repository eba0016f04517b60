"""Count the pairs that are ordered both by risk and by time, in O(n log n)."""

import numpy as np

from sksurv_lite._core.jit import kernel
from sksurv_lite._core.typing import Floats, Ints


@kernel
def weight_beyond(risk: Floats, reach: Ints, weight: Floats, asked: Ints, size: int) -> Floats:
    """For each row i, sum the weight of the rows j with reach[j] > asked[i].

    The rows are sorted by `risk`, either way, and no reach is above `size`. The result has two
    rows: the sums over the j that come before i in risk, and over those that tie with it. Both
    are 0 where asked[i] is `size`.
    """
    sums = np.zeros((2, len(risk)))
    tree = np.zeros(size + 1)  # a Fenwick tree of suffix sums
    start = 0
    while start < len(risk):
        stop = start + 1
        while stop < len(risk) and risk[stop] == risk[start]:
            stop += 1
        for row in range(start, stop):
            sums[0, row] = _sum_above(tree, asked[row])
        for row in range(start, stop):
            node = reach[row]
            while node > 0:
                tree[node] += weight[row]
                node &= node - 1
        if stop - start > 1:
            for row in range(start, stop):
                sums[1, row] = _sum_above(tree, asked[row]) - sums[0, row]
        start = stop
    return sums


@kernel
def _sum_above(tree: Floats, position: int) -> float:
    total, node = 0.0, position + 1
    while node < len(tree):
        total += tree[node]
        node += node & -node
    return total
