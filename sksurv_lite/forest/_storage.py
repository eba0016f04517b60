"""Fitted trees as flat arrays."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from sksurv_lite._core.jit import read_only
from sksurv_lite._core.segments import count_before
from sksurv_lite._core.state import stored
from sksurv_lite._core.typing import Array, Floats, Ints

# A split sends x <= threshold to the node `child`, and the rest to the next node. A categorical
# split has `levels` instead: the start of a bit set of the levels that go the other way than
# missing values do. A leaf has the feature LEAF_MARK, and `child` is its number.
NODE = np.dtype(
    [
        ("threshold", "f8"),
        ("feature", "i4"),
        ("child", "i4"),
        ("levels", "i4"),
        ("missing_left", "?"),
    ],
    align=True,
)
LEAF_MARK = NUMERIC = -1


class Tree(NamedTuple):
    """One tree. Leaves are numbered from left to right, and their jumps follow in that order."""

    nodes: Array
    level_sets: Ints
    leaf_risks: Floats  # the cumulative hazard, summed over all event times
    leaf_ends: Floats  # the end of follow-up
    leaf_rows: Ints
    leaf_jumps: Ints
    jump_slots: Ints  # positions in the event times, ascending within a leaf
    jump_hazards: Floats  # the Nelson-Aalen steps, which also give the Kaplan-Meier curve

    @property
    def depth(self) -> int:
        """The largest number of splits between the root and a leaf."""
        depth, level = 0, self.nodes[:1]
        while len(left := level["child"][level["feature"] != LEAF_MARK]):
            depth, level = depth + 1, self.nodes[np.append(left, left + 1)]
        return depth


@stored
class Trees(NamedTuple):
    """The arrays of many trees, end to end. Positions in `nodes` count from the tree's start."""

    nodes: Array
    level_sets: Ints
    leaf_risks: Floats
    leaf_ends: Floats
    leaf_rows: Ints
    leaf_jumps: Ints
    jump_slots: Ints
    jump_hazards: Floats
    starts: Ints  # a row for each tree and one more, a column for each array above
    jump_starts: Ints  # where each leaf's jumps start, and the last one's end

    @property
    def n_trees(self) -> int:
        """The number of trees."""
        return len(self.starts) - 1

    @property
    def first_leaves(self) -> Ints:
        """The number, across the forest, of each tree's first leaf."""
        return self.starts[:-1, Tree._fields.index("leaf_risks")]

    def frozen(self) -> "Trees":
        """Return read-only views, as a model mapped from disk has, so that kernels compile once."""
        return Trees._make(read_only(np.asarray(array)) for array in self)

    def tree(self, index: int) -> Tree:
        """Return a view of one tree."""
        spans = zip(self, self.starts[index], self.starts[index + 1], strict=False)
        return Tree._make(array[start:stop] for array, start, stop in spans)

    def only(self, index: int) -> "Trees":
        """Return a forest of just one of the trees."""
        return join_trees([self.tree(index)])


def join_trees(trees: Sequence[Tree]) -> Trees:
    """Put trees end to end."""
    lengths = np.array([[0] * len(Tree._fields)] + [list(map(len, tree)) for tree in trees])
    # As bytes, since NumPy compares the fields of each structured array and copies them one by one.
    joined = Tree._make(
        np.concatenate([part.view(np.uint8) for part in parts]).view(parts[0].dtype)
        for parts in zip(*trees, strict=True)
    )
    return Trees(*joined, np.cumsum(lengths, axis=0), count_before(joined.leaf_jumps))
