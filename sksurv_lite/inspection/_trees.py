"""Exact Shapley values of a forest's risk, which is a mean over its trees of one value a leaf.

Without a background, an unknown feature sends a row down both sides of a split, in the shares in
which the training rows went. A leaf's chance is then a product with one factor for each feature on
its path. With each feature known with chance t, the Shapley value is the integral over t of that
product's derivative: a polynomial, which Gauss's rule integrates exactly in one pass down the tree
and one pass up.
"""

from typing import Any, NamedTuple

import numpy as np
from joblib import Parallel, delayed, effective_n_jobs
from scipy.special import beta, roots_sh_legendre

from sksurv_lite._core.jit import kernel, read_only, summing_kernel
from sksurv_lite._core.typing import Array, Floats, Ints
from sksurv_lite._data.table import Table
from sksurv_lite.forest._predicting.routing import goes_right
from sksurv_lite.forest._storage import LEAF_MARK

# How a row stands to the splits on one feature, down to and including a node's own.
_LEFT_EARLIER, _LEAVES_HERE, _FOLLOWS = range(3)
_NOBODY, _ROW, _DONOR = range(3)


class _Tree(NamedTuple):
    nodes: Array
    level_sets: Ints
    values: Floats  # of the leaves


class _Edges(NamedTuple):
    """The edge into each node. The tables go by node, by the row's standing, and by t."""

    earlier: Ints  # the nearest node above whose edge splits on the same feature, or the root
    factor: Floats  # by which the edge multiplies the chance of the leaves below
    credit: Floats  # the weight with which their value counts for the edge's feature


def forest_values(model: Any, table: Table, background: Table | None, cause: Any) -> Floats:
    """Return the value of each feature in each row."""
    trees, leaf_values = model._trees.frozen(), read_only(model._leaf_values(cause))
    matrix = read_only(np.ascontiguousarray(model._read_matrix(table.data)))
    if background is not None:
        donors = read_only(np.ascontiguousarray(model._read_matrix(background.data)))
    values = np.zeros(matrix.shape)

    def fill(rows: slice) -> None:
        for index, first_leaf in enumerate(trees.first_leaves):
            stored = trees.tree(index)
            tree = _Tree(stored.nodes, stored.level_sets, leaf_values[first_leaf:])
            if background is None:
                t, weight = roots_sh_legendre(min(stored.depth, matrix.shape[1]) // 2 + 1)
                edges = _describe_edges(tree.nodes, stored.leaf_rows, t, weight)
                _add_by_training_shares(tree, edges, matrix[rows], values[rows])
            else:
                counts = np.arange(stored.depth + 2)
                shares = beta(np.maximum(counts, 1)[:, None], counts + 1) / len(donors)
                _add_by_donors(tree, shares, donors, matrix[rows], values[rows])

    n_jobs = getattr(model, "n_jobs", None)
    size = -(-len(matrix) // effective_n_jobs(n_jobs))
    runs = (slice(start, start + size) for start in range(0, len(matrix), size))
    Parallel(n_jobs, backend="threading")(delayed(fill)(rows) for rows in runs)
    return values / trees.n_trees


@kernel
def _describe_edges(nodes: Array, leaf_rows: Ints, t: Floats, weight: Floats) -> _Edges:
    n_nodes = len(nodes)
    size, parent = np.empty(n_nodes), np.zeros(n_nodes, np.intp)
    for node in range(n_nodes - 1, -1, -1):  # children come after their parent
        child = nodes[node].child
        if nodes[node].feature == LEAF_MARK:
            size[node] = leaf_rows[child]
        else:
            size[node] = size[child] + size[child + 1]
            parent[child] = parent[child + 1] = node
    earlier, share = np.zeros(n_nodes, np.intp), np.ones(n_nodes)
    factor, credit = np.empty((n_nodes, 3, len(t))), np.zeros((n_nodes, 3, len(t)))
    for node in range(1, n_nodes):
        above = parent[node]
        while above and nodes[parent[above]].feature != nodes[parent[node]].feature:
            above = parent[above]
        # The shares of the training rows that pass the feature's splits, before and with this one
        before = share[above]
        earlier[node], share[node] = above, before * size[node] / size[parent[node]]
        for k in range(len(t)):
            old, unknown = before * (1 - t[k]) + t[k], share[node] * (1 - t[k])
            factor[node, _LEFT_EARLIER, k] = share[node] / before
            for standing in (_LEAVES_HERE, _FOLLOWS):
                follows = standing == _FOLLOWS
                new = unknown + follows * t[k]
                factor[node, standing, k] = new / old
                gain = (follows - share[node]) / new - (1 - before) / old
                credit[node, standing, k] = weight[k] * gain
    return _Edges(earlier, factor, credit)


@summing_kernel
def _add_by_training_shares(tree: _Tree, edges: _Edges, matrix: Floats, values: Floats) -> None:
    nodes, n_points = tree.nodes, edges.factor.shape[2]
    chance, worth = np.ones((len(nodes), n_points)), np.empty((len(nodes), n_points))
    standing = np.full(len(nodes), _FOLLOWS, np.uint8)
    splits = [node for node in range(len(nodes)) if nodes[node].feature != LEAF_MARK]
    for row in range(len(matrix)):
        for parent in splits:
            split = nodes[parent]
            right = goes_right(split, matrix[row, split.feature], tree.level_sets)
            for side in range(2):
                child = np.uint32(split.child + side)
                still_on = standing[np.uint32(edges.earlier[child])] == _FOLLOWS
                standing[child] = how = np.uint8(still_on * (1 + (right == side)))
                for k in range(n_points):
                    chance[child, k] = chance[parent, k] * edges.factor[child, how, k]
        for place in range(len(splits) - 1, -1, -1):
            node, total = np.uint32(splits[place]), 0.0
            for side in range(2):
                child = np.uint32(nodes[node].child + side)
                is_leaf, how = nodes[child].feature == LEAF_MARK, standing[child]
                for k in range(n_points):
                    below = (
                        tree.values[nodes[child].child] * chance[child, k]
                        if is_leaf
                        else worth[child, k]
                    )
                    worth[node, k] = below + worth[node, k] if side else below
                    total += below * edges.credit[child, how, k]
            values[row, nodes[node].feature] += total


@kernel
def _add_by_donors(
    tree: _Tree, shares: Floats, donors: Floats, matrix: Floats, values: Floats
) -> None:
    """Visit the leaves that mixtures of a row and a donor reach.

    A leaf that needs a features from the row and b from the donor gives each of the first
    shares[a, b] of its value, and takes shares[b, a] of it from each of the second.
    """
    nodes, level_sets = tree.nodes, tree.level_sets
    source, chosen = np.zeros(matrix.shape[1], np.uint8), np.empty(len(shares), np.intp)
    detour = np.empty(len(shares), np.intp)  # the donor's side of each choice
    for row in range(len(matrix)):
        for donor in range(len(donors)):
            node, n_chosen, n_own = 0, 0, 0
            while node >= 0:
                feature, child = nodes[node].feature, nodes[node].child
                if feature != LEAF_MARK:
                    own = child + goes_right(nodes[node], matrix[row, feature], level_sets)
                    other = child + goes_right(nodes[node], donors[donor, feature], level_sets)
                    if own != other and source[feature] == _NOBODY:
                        source[feature], chosen[n_chosen], detour[n_chosen] = _ROW, feature, other
                        n_chosen, n_own = n_chosen + 1, n_own + 1
                    node = other if source[feature] == _DONOR else own
                    continue
                n_other = n_chosen - n_own
                for place in range(n_chosen):
                    is_own = source[chosen[place]] == _ROW
                    share = shares[n_own, n_other] if is_own else -shares[n_other, n_own]
                    values[row, chosen[place]] += tree.values[child] * share
                node = -1  # go back to the last choice whose other side is still to be visited
                while n_chosen > 0 and node < 0:
                    last = chosen[n_chosen - 1]
                    if source[last] == _ROW:
                        source[last], node, n_own = _DONOR, detour[n_chosen - 1], n_own - 1
                    else:
                        source[last], n_chosen = _NOBODY, n_chosen - 1
