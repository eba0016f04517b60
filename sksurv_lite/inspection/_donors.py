"""Exact Shapley values of trees, against background rows that donate the unknown features.

A mixture of a row and a donor reaches a leaf unless both fail the splits on one feature of its
path. If the donor fails a features and the row fails b others, each of the first gains shares[a, b]
of the leaf's value, and each of the second loses shares[b, a] of it. So rows that fail the same
features form a group, as do donors, and the work at a leaf is for pairs of groups.
"""

from collections.abc import Iterable
from typing import NamedTuple

import numpy as np
from scipy.special import beta

from sksurv_lite._core.jit import kernel
from sksurv_lite._core.typing import Array, Floats, Ints
from sksurv_lite.forest._compile import Record, inner_kernel, int64
from sksurv_lite.forest._predicting.routing import goes_right
from sksurv_lite.forest._storage import LEAF_MARK


class ValuedTree(NamedTuple):
    """A tree in the forest's layout, with one value a leaf."""

    nodes: Array
    level_sets: Ints
    values: Floats
    depth: int


class _Groups(NamedTuple):
    """Rows, grouped at each depth of the current path by the features that they have failed."""

    columns: Floats  # by feature and row
    of_row: Ints  # by depth and row
    n_groups: Ints  # by depth
    size: Ints  # by depth and group
    n_failed: Ints  # by depth and group
    failed: Ints  # by depth, group and word: a bit for each of the path's features
    room: Ints  # for each half of a group that a split divides: its size, and then its new number


def against_donors(trees: Iterable[ValuedTree], rows: Floats, background: Floats) -> Floats:
    """Return the Shapley values of the sum of the trees, by row and feature."""
    own, donors = (np.array(matrix.T, np.float64, order="C") for matrix in (rows, background))
    values = np.zeros(own.shape)
    for tree in trees:
        most = min(tree.depth, len(own))  # features on a path
        counts = np.arange(most + 1)
        shares = beta(np.maximum(counts, 1)[:, None], counts + 1) / len(background)
        row_groups, donor_groups = (
            _one_group(c, tree.depth, most // 64 + 1) for c in (own, donors)
        )
        _visit_leaves(tree, shares, row_groups, donor_groups, np.empty((len(rows), most)), values)
    return values.T


def _one_group(columns: Floats, depth: int, n_words: int) -> _Groups:
    shape = depth + 1, columns.shape[1]
    of_row, size, n_failed = np.empty((3, *shape), np.uint32)
    failed = np.empty((*shape, n_words), np.int64)
    of_row[0], size[0, 0], n_failed[0, 0], failed[0, 0] = 0, shape[1], 0, 0
    n_groups, room = np.ones(depth + 1, np.intp), np.empty(2 * shape[1], np.uint32)
    return _Groups(columns, of_row, n_groups, size, n_failed, failed, room)


@kernel
def _visit_leaves(
    tree: ValuedTree, shares: Floats, rows: _Groups, donors: _Groups, room: Floats, values: Floats
) -> None:
    features = np.empty(len(shares), np.intp)  # the distinct ones of the path
    path, next_side, n_features = np.zeros((3, tree.depth + 1), np.intp)
    depth = int64(0)
    while depth >= 0:
        node, side, n_known = tree.nodes[path[depth]], next_side[depth], n_features[depth]
        if node.feature == LEAF_MARK:
            _share_leaf(
                tree.values[node.child],
                shares,
                rows,
                donors,
                depth,
                features[:n_known],
                room,
                values,
            )
        if node.feature == LEAF_MARK or side == 2:
            depth -= 1
            continue
        place = int64(0)
        while place < n_known and features[place] != node.feature:
            place += 1
        features[place], next_side[depth] = node.feature, side + 1
        _regroup(rows, depth, node, tree.level_sets, side, place)
        _regroup(donors, depth, node, tree.level_sets, side, place)
        depth += 1
        path[depth], next_side[depth] = node.child + side, 0
        n_features[depth] = max(n_known, place + 1)


@inner_kernel
def _regroup(
    groups: _Groups, depth: int, split: Record, level_sets: Ints, side: int, place: int
) -> None:
    """Fill in the next depth, for one side of a split on the path's feature number `place`."""
    column, tally, below = groups.columns[split.feature], groups.room, depth + 1
    old, new = groups.of_row[depth], groups.of_row[below]
    for half in range(2 * groups.n_groups[depth]):
        tally[half] = 0
    for row in range(len(column)):
        new[row] = 2 * old[row] + (goes_right(split, column[row], level_sets) != side)
        tally[new[row]] += 1
    word, bit, count = place >> 6, 1 << (place & 63), 0
    for group in range(groups.n_groups[depth]):
        had_failed = groups.failed[depth, group, word] & bit != 0
        if had_failed:  # then the group stays whole
            tally[2 * group] += tally[2 * group + 1]
            tally[2 * group + 1] = 0
        for fails in range(2):
            size = tally[2 * group + fails]
            if size:
                for k in range(groups.failed.shape[2]):
                    groups.failed[below, count, k] = groups.failed[depth, group, k]
                groups.failed[below, count, word] |= bit * fails
                groups.n_failed[below, count] = groups.n_failed[depth, group] + fails
                groups.size[below, count] = size
                count += 1
            tally[2 * group + fails] = count - 1
    groups.n_groups[below] = count
    for row in range(len(column)):
        new[row] = tally[new[row]]


@inner_kernel
def _share_leaf(
    value: float,
    shares: Floats,
    rows: _Groups,
    donors: _Groups,
    depth: int,
    features: Ints,
    gains: Floats,
    values: Floats,
) -> None:
    """Work out the gains of each group of rows, and add them to the values of its rows."""
    donors_failed = donors.failed[depth]
    for group in range(rows.n_groups[depth]):
        failed, b, loss = rows.failed[depth, group], rows.n_failed[depth, group], 0.0
        for place in range(len(features)):
            gains[group, place] = 0
        for other in range(donors.n_groups[depth]):
            both = 0
            for word in range(len(failed)):
                both |= failed[word] & donors_failed[other, word]
            if not both:
                a, worth = donors.n_failed[depth, other], value * donors.size[depth, other]
                gain, loss = worth * shares[a, b], loss + worth * shares[b, a]
                for place in range(len(features)):
                    gains[group, place] += gain * _has(donors_failed[other], place)
        for place in range(len(features)):
            gains[group, place] -= loss * _has(failed, place)
    of_row = rows.of_row[depth]
    for place in range(len(features)):
        own = values[features[place]]
        for row in range(len(own)):
            own[row] += gains[of_row[row], place]


@inner_kernel
def _has(bits: Ints, place: int) -> int:
    return (bits[np.uint64(place >> 6)] >> (place & 63)) & 1
