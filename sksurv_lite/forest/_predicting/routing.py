"""Drop rows down the trees, a block of rows at a time."""

import math
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor

import numpy as np
from joblib import effective_n_jobs

from sksurv_lite._core.jit import read_only
from sksurv_lite._core.typing import Array, Floats, Ints
from sksurv_lite._data.columns import take_rows
from sksurv_lite.forest._compile import (
    COLUMNS_IN_A_LINE,
    Record,
    entry_kernel,
    indicator,
    inlined_kernel,
    inner_kernel,
    prefetch,
)
from sksurv_lite.forest._sampling import Samples
from sksurv_lite.forest._storage import LEAF_MARK, NUMERIC, Trees

# Stands for the leaf of a row that the tree was grown on, in an out-of-bag prediction.
IN_BAG = -1

_BLOCK_ROWS = 4104
_PATHS_WORTH_A_THREAD = 30_000  # rows x trees: about a millisecond
_MOVING_ROWS = 128  # few enough for their values and next nodes to stay in the nearest cache
_MOST_FETCHED_COLUMNS = 64
_MOST_REMEMBERED = 50_000_000  # leaves, of 4 bytes


class Router:
    """The leaves of a batch of rows. With `samples`, only in the trees that left each row out."""

    def __init__(
        self, trees: Trees, matrix: Floats, n_jobs: int | None, samples: Samples | None = None
    ) -> None:
        self.trees, self.n_rows, self.n_jobs = trees, len(matrix), n_jobs
        self._matrix = matrix
        most_threads = len(matrix) * trees.n_trees // _PATHS_WORTH_A_THREAD
        self._n_threads = min(effective_n_jobs(n_jobs), most_threads) if most_threads > 1 else 1
        self._remembered: dict[int, Ints] = {}
        self._left_out = None
        if samples is not None:
            masks = (samples.left_out(tree) for tree in range(trees.n_trees))
            self._left_out = np.array([np.packbits(mask, bitorder="little") for mask in masks])

    def take(self, rows: Ints) -> Router:
        """Return the router of some rows."""
        is_run = len(rows) > 0 and (np.diff(rows) == 1).all()  # then a view will do
        matrix = self._matrix[rows[0] : rows[-1] + 1] if is_run else take_rows(self._matrix, rows)
        part = Router(self.trees, matrix, self.n_jobs)
        if self._left_out is not None:
            bits = self._left_out[:, rows >> 3] & (1 << (rows & 7)).astype(np.uint8)
            part._left_out = np.ascontiguousarray(np.packbits(bits, axis=1, bitorder="little"))
        return part

    def map[Result](
        self, work: Callable[[slice, Ints], Result], remember: bool = False
    ) -> list[Result]:
        """Call `work` with each block of rows and its leaves, of shape (n_trees, n_rows).

        Leaves are numbered across the whole forest. No row's result depends on its block.
        """
        remember = remember and self.n_rows * self.trees.n_trees <= _MOST_REMEMBERED

        def run(rows: slice) -> Result:
            leaves = self._remembered.get(rows.start)
            if leaves is None:
                leaves = self.find_leaves(rows)
                if remember:
                    self._remembered[rows.start] = leaves
            return work(rows, leaves)

        return self.each_block(run)

    def each_block[Result](self, work: Callable[[slice], Result]) -> list[Result]:
        """Call `work` with each block of rows, in threads."""
        blocks = _cut_evenly(self.n_rows, self._n_threads)
        if self._n_threads == 1:
            return [work(rows) for rows in blocks]
        with ThreadPoolExecutor(self._n_threads) as pool:  # joblib would poll, every 10 ms
            return list(pool.map(work, blocks))

    def average(self, values: Floats, n_trees: Ints | None = None) -> Floats:
        """Average a value of the leaves over the first trees, for each ascending `n_trees`."""
        stops = np.array([self.trees.n_trees]) if n_trees is None else n_trees
        means = np.empty((len(stops), self.n_rows))

        def fill(rows: slice, leaves: Ints) -> None:
            total, count = np.zeros((2, leaves.shape[1]))
            for stage, (start, stop) in enumerate(zip([0, *stops], stops, strict=False)):
                _add_values(leaves[start:stop], read_only(values), total, count)
                with np.errstate(invalid="ignore"):
                    means[stage, rows] = total / count

        self.map(fill)
        return means

    def all_leaves(self) -> Ints:
        """Return the leaves of all the rows, of shape (n_trees, n_rows). It is for a few trees."""
        return np.hstack(self.each_block(self.find_leaves))

    def find_leaves(self, rows: slice) -> Ints:
        """Return the leaves of one of the blocks, of shape (n_trees, n_rows)."""
        matrix = read_only(np.ascontiguousarray(self._matrix[rows]))
        if self._left_out is None:
            wanted = np.full((self.trees.n_trees, len(matrix) // 8 + 1), 0xFF, np.uint8)
        else:
            wanted = self._left_out[:, rows.start // 8 : rows.stop // 8 + 1].copy()
        leaves = np.empty((self.trees.n_trees, len(matrix)), np.int32)
        trees = self.trees.frozen()
        _route(
            trees.starts,
            trees.nodes,
            trees.level_sets,
            matrix,
            wanted,
            np.empty((2, _MOVING_ROWS), np.uint32),
            leaves,
        )
        return leaves


def _cut_evenly(n_rows: int, n_threads: int) -> list[slice]:
    """Cut the rows into blocks, about as many and as large for each thread."""
    n_blocks = n_threads * max(math.ceil(n_rows / (n_threads * _BLOCK_ROWS)), 1)
    # A multiple of 8, since the bags are kept as bits. An odd one, since at a power of two a row's
    # leaves in all the trees would compete for the same cache lines.
    size = 8 * (math.ceil(n_rows / (8 * n_blocks)) | 1)
    return [slice(start, min(start + size, n_rows)) for start in range(0, n_rows, size)]


@inner_kernel
def goes_right(node: Record, value: float, level_sets: Ints) -> bool:
    """Apply a split to one value."""
    if node.levels == NUMERIC and value == value:
        return value > node.threshold
    if node.levels == NUMERIC or not value >= 0:  # missing, or a level that training did not have
        return not node.missing_left
    level = np.uint32(value)
    is_listed = (level_sets[np.uint64(node.levels + (level >> 3))] >> (level & 7)) & 1 == 1
    return is_listed == node.missing_left


@inlined_kernel
def fetch_row(matrix: Floats, row: int) -> None:
    """Start to load the values of a row, unless they are far more than a path reads."""
    if matrix.shape[1] <= _MOST_FETCHED_COLUMNS:
        for column in range(0, matrix.shape[1], COLUMNS_IN_A_LINE):
            prefetch(matrix[row], column)


@entry_kernel
def _route(
    starts: Ints,
    all_nodes: Array,
    all_level_sets: Ints,
    matrix: Floats,
    wanted: Ints,
    room: Ints,
    leaves: Ints,
) -> None:
    # The moving rows take a step in turn, so each one's next node arrives while the others step.
    # New rows replace those that have reached a leaf.
    moving, places = room[0], room[1]
    for tree in range(len(leaves)):
        first_node, first_byte, first_leaf = starts[tree]
        nodes, level_sets, found = all_nodes[first_node:], all_level_sets[first_byte:], leaves[tree]
        n_moving = n_started = 0
        while n_moving or n_started < len(matrix):
            stop = min(n_started + len(moving) - n_moving, len(matrix))
            for row in range(np.uint32(n_started), np.uint32(stop)):
                found[row] = IN_BAG
                moving[np.uint64(n_moving)], places[np.uint64(n_moving)] = row, 0
                n_moving += (wanted[tree, row >> 3] >> (row & 7)) & 1 == 1
                fetch_row(matrix, row)
            n_left = 0
            for i in range(n_moving):
                row, node = moving[i], nodes[places[i]]
                feature, child = node.feature, node.child
                place = child + goes_right(
                    node, matrix[row, np.uint32(max(feature, 0))], level_sets
                )
                prefetch(nodes, place)
                found[row] = first_leaf + child  # right once the node is a leaf
                moving[np.uint64(n_left)], places[np.uint64(n_left)] = row, place
                n_left += feature != LEAF_MARK
            n_moving, n_started = n_left, stop


@entry_kernel
def _add_values(leaves: Ints, values: Floats, total: Floats, count: Floats) -> None:
    for tree in range(len(leaves)):
        for row in range(len(total)):
            leaf = leaves[tree, row]
            total[row] += values[np.uint32(max(leaf, 0))] * indicator(leaf != IN_BAG)
            count[row] += indicator(leaf != IN_BAG)
