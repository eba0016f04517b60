"""Fitted trees as flat arrays."""

from collections.abc import Sequence
from typing import Any, NamedTuple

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
    leaf_risks: Floats  # what `predict` averages
    leaf_rows: Ints
    leaf_jumps: Ints  # the number of distinct event times
    leaf_incidences: Floats  # the same as the risks for each cause, if there are several
    # To pool: the events of each cause in each period, then those expected from any cause, then 1.
    # All are divided by the leaf's weight.
    leaf_tables: Any = None
    # To average:
    leaf_ends: Any = None  # the end of follow-up
    jump_slots: Any = None  # positions in the event times, ascending within a leaf
    jump_hazards: Any = None  # the Nelson-Aalen steps, which also give the Kaplan-Meier curve
    jump_shares: Any = None  # of each cause in a step, if there are several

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

    starts: Ints  # of the nodes, level sets and leaves: a row for each tree and one more
    nodes: Array
    level_sets: Ints
    leaf_risks: Floats
    leaf_rows: Ints
    leaf_jumps: Ints
    leaf_incidences: Any = None
    leaf_tables: Any = None
    leaf_ends: Any = None
    jump_slots: Any = None
    jump_hazards: Any = None
    jump_shares: Any = None
    jump_starts: Any = None  # where each leaf's jumps start, and the last one's end

    @property
    def n_trees(self) -> int:
        """The number of trees."""
        return len(self.starts) - 1

    @property
    def first_leaves(self) -> Ints:
        """The number, across the forest, of each tree's first leaf."""
        return self.starts[:-1, 2]

    def frozen(self) -> Trees:
        """Return read-only views, as a model mapped from disk has, so that kernels compile once."""
        return Trees._make(None if a is None else read_only(np.asarray(a)) for a in self)

    def tree(self, index: int) -> Tree:
        """Return a view of one tree."""
        nodes, level_sets, leaves = map(
            slice, self.starts[index], self.starts[index + 1], strict=True
        )
        spans = {"nodes": nodes, "level": level_sets, "leaf": leaves}
        if self.jump_starts is not None:
            spans["jump"] = slice(self.jump_starts[leaves.start], self.jump_starts[leaves.stop])
        arrays = ((name.split("_")[0], getattr(self, name)) for name in Tree._fields)
        return Tree._make(None if array is None else array[spans[kind]] for kind, array in arrays)

    def only(self, index: int) -> Trees:
        """Return a forest of just one of the trees."""
        return join_trees([self.tree(index)])


def join_trees(trees: Sequence[Tree]) -> Trees:
    """Put trees end to end."""
    lengths = [(len(tree.nodes), len(tree.level_sets), len(tree.leaf_rows)) for tree in trees]
    joined = Tree._make(map(_join, zip(*trees, strict=True)))
    jump_starts = None if joined.jump_slots is None else count_before(joined.leaf_jumps)
    starts = np.cumsum([(0, 0, 0), *lengths], axis=0)
    return Trees(starts, **joined._asdict(), jump_starts=jump_starts)


def upgrade_trees(trees: Trees) -> Trees:
    """Fill in what format 1 lacked."""
    return trees._replace(
        starts=np.array(trees.starts[:, :3]),
        nodes=trees.nodes.view(NODE),  # a pickle from NumPy 1 loses the mark that it is aligned
        leaf_incidences=np.empty((len(trees.leaf_rows), 0)),
        jump_shares=np.empty((len(trees.jump_slots), 0)),
    )


def _join(parts: Sequence[Any]) -> Any:
    if parts[0] is None:
        return None
    if parts[0].dtype == NODE:  # as bytes, since NumPy would copy the fields one by one
        return np.concatenate([part.view(np.uint8) for part in parts]).view(NODE)
    return np.concatenate(parts)
