"""Exact Shapley values of one tree, against its own training rows.

An unknown feature sends a row down both sides of a split, in the shares in which the training rows
went. A leaf's chance is then a product with one factor for each feature on its path. With each
feature known with chance t, the Shapley value is the integral over t of that product's derivative:
a polynomial, which Gauss's rule integrates exactly in one pass down the tree and one pass up.
"""

from typing import NamedTuple

import numpy as np
from scipy.special import roots_sh_legendre

from sksurv_lite._core.jit import kernel, summing_kernel
from sksurv_lite._core.typing import Array, Floats, Ints
from sksurv_lite.forest._predicting.routing import goes_right
from sksurv_lite.forest._storage import LEAF_MARK
from sksurv_lite.inspection._donors import ValuedTree

# How a row stands to the splits on one feature, down to and including a node's own.
_LEFT_EARLIER, _LEAVES_HERE, _FOLLOWS = range(3)


class _Edges(NamedTuple):
    """The edge into each node. The tables go by node, by the row's standing, and by t."""

    earlier: Ints  # the nearest node above whose edge splits on the same feature, or the root
    factor: Floats  # by which the edge multiplies the chance of the leaves below
    credit: Floats  # the weight with which their value counts for the edge's feature


def add_against_training(tree: ValuedTree, leaf_rows: Ints, matrix: Floats, values: Floats) -> None:
    """Add the tree's Shapley values for the rows of `matrix`."""
    t, weight = roots_sh_legendre(min(tree.depth, matrix.shape[1]) // 2 + 1)
    _add_by_training_shares(tree, _describe_edges(tree.nodes, leaf_rows, t, weight), matrix, values)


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
def _add_by_training_shares(
    tree: ValuedTree, edges: _Edges, matrix: Floats, values: Floats
) -> None:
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
