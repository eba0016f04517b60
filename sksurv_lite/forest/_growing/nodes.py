"""Grow trees depth first. A node is a stretch of one array of records, always in time order."""

from typing import NamedTuple

import numpy as np

from sksurv_lite._core.typing import Array, Ints
from sksurv_lite.forest._compile import Record, entry_kernel, inner_kernel, int64
from sksurv_lite.forest._growing.binning import Bins
from sksurv_lite.forest._growing.causes import Causes, tally_causes
from sksurv_lite.forest._growing.criteria import LOGRANK_SCORE
from sksurv_lite.forest._growing.histogram import assign_positions
from sksurv_lite.forest._growing.leaves import (
    Grown,
    estimate_leaves,
    prepare_pooling,
    tabulate_leaves,
)
from sksurv_lite.forest._growing.renumbering import Renumbering, make_renumbering
from sksurv_lite.forest._growing.splitting import Rules, Split, find_split
from sksurv_lite.forest._growing.tallies import Node, count_death_times, tally_records
from sksurv_lite.forest._growing.training import Rows, TrainingSet
from sksurv_lite.forest._growing.workspace import Workspace, make_causes, make_workspace
from sksurv_lite.forest._sampling import GROWTH, subkey
from sksurv_lite.forest._storage import LEAF_MARK, NODE, NUMERIC, Tree


class Sizes(NamedTuple):
    """How much of its workspace a tree has filled."""

    n_nodes: int
    n_bytes: int  # of level sets
    n_leaves: int


def grow_trees(training: TrainingSet, rules: Rules, seeds: Ints, n_draws: int) -> list[Tree]:
    """Grow a tree for each seed."""
    rows = training.rows.frozen()
    space = make_workspace(rows, rules)
    causes = make_causes(rows, space)
    renumbering = make_renumbering(len(space.search.bins), len(space.records))
    pooling = None if training.periods is None else prepare_pooling(training.periods.frozen())
    trees = []
    for seed in seeds:
        counts = training.population.draw(seed, n_draws)
        sizes = _grow(rows, counts, rules.of_tree(seed), seed, space, causes, renumbering)
        leaf_starts = space.leaf_starts[: sizes.n_leaves + 1]
        grown = Grown(
            nodes=space.nodes[: sizes.n_nodes].view(np.uint8).copy().view(NODE),  # faster as bytes
            level_sets=space.level_sets[: sizes.n_bytes].copy(),
            records=space.records[: leaf_starts[-1]],
            leaf_starts=leaf_starts,
        )
        if pooling is None:
            trees.append(estimate_leaves(grown, rows, space.rank, space.deaths))
        else:
            trees.append(tabulate_leaves(grown, rows, pooling))
    return trees


@entry_kernel
def _grow(
    rows: Rows,
    counts: Ints,
    rules: Rules,
    seed: int,
    space: Workspace,
    causes: Causes | None,
    renumbering: Renumbering | None,
) -> Sizes:
    """Grow a tree in `space`, on the units drawn `counts` times."""
    pending, search = space.pending, space.search
    for feature in range(len(search.features)):
        search.features[feature] = feature
    n_records = _take_sample(rows.records, rows.unit, counts, space.records)
    pending[0, 0], pending[0, 1], pending[0, 2], pending[0, 3] = 0, 0, n_records, 0
    n_pending = n_nodes = int64(1)
    n_bytes = n_leaves = int64(0)
    while n_pending:
        n_pending -= 1
        index, start, stop, depth = pending[n_pending]
        records, node = space.records[start:stop], space.nodes[index]
        n_times = n_rows = int64(0)
        if len(records) >= 2 * rules.least.rows and depth < rules.max_depth:
            n_times, n_rows = count_death_times(records, space.rank, space.deaths)
        if n_rows >= 2 * rules.least.rows and n_times >= max(rules.least.times, 1):
            by_weight = rules.criterion == LOGRANK_SCORE
            size = tally_records(
                records, space.rank, space.deaths.gathered, by_weight, space.tallies
            )
            summary = Node(records, space.rank, space.tallies, space.deaths, n_times, size)
            if causes is not None:
                tally_causes(summary, causes)
            key = subkey(subkey(seed, GROWTH), index)
            split = find_split(
                rows.codes, rows.bins, summary, rules, key, search, causes, renumbering
            )
            if split.gain > 0:
                order = search.order[split.side, split.start : split.stop]
                assign_positions(order, search.position)
                middle, left_is_larger = _partition(
                    records,
                    search.codes[split.side],
                    search.position,
                    split.cut,
                    space.spare_records,
                )
                node.child = n_nodes
                n_bytes = _write_split(
                    node, split, order, left_is_larger, rows.bins, space.level_sets, n_bytes
                )
                for child, first, last in (
                    (n_nodes + 1, start + middle, stop),
                    (n_nodes, start, start + middle),
                ):
                    entry = pending[n_pending]
                    entry[0], entry[1], entry[2], entry[3] = child, first, last, depth + 1
                    n_pending += 1
                n_nodes += 2
                continue
        node.feature, node.child, node.levels = LEAF_MARK, n_leaves, NUMERIC
        node.threshold, node.missing_left = 0.0, False
        n_leaves += 1
        space.leaf_starts[n_leaves] = stop
    return Sizes(n_nodes, n_bytes, n_leaves)


@inner_kernel
def _take_sample(records: Array, unit: Ints, counts: Ints, sample: Array) -> int:
    size = 0
    for i in range(len(records)):
        record, count = records[i], counts[unit[records[i].row]]
        taken = sample[np.uint64(size)]
        taken.weight, taken.row, taken.stamp = record.weight * count, record.row, record.stamp
        size += count > 0
    return size


@inner_kernel
def _partition(
    records: Array, codes: Ints, position: Ints, cut: int, spare: Array
) -> tuple[int, bool]:
    """Move the left records to the front, in order. Return their number, and if they are most."""
    n_left = n_right = 0
    for i in range(len(records)):
        goes_left = position[codes[i]] <= cut
        spare[np.uint64(n_right)] = records[i]
        records[np.uint64(n_left)] = records[i]
        n_left, n_right = n_left + goes_left, n_right + (not goes_left)
    right = records[n_left:]
    for i in range(n_right):
        right[i] = spare[i]
    return n_left, n_left >= n_right


@inner_kernel
def _write_split(
    node: Record,
    split: Split,
    order: Ints,
    left_is_larger: bool,
    bins: Bins,
    level_sets: Ints,
    n_bytes: int,
) -> int:
    """Turn a cut between codes into a test on values, and return the bytes of level sets in use."""
    offset = bins.starts[split.feature]
    missing = bins.starts[split.feature + 1] - offset
    node.feature, node.missing_left = split.feature, left_is_larger
    for place in range(len(order)):
        if order[place] == split.stand_in:
            node.missing_left = place <= split.cut
    if not bins.n_levels[split.feature]:
        below, above = order[split.cut], order[split.cut + 1]
        low = -np.inf if below == missing else bins.highest[offset + below]
        high = np.inf if above == missing else bins.lowest[offset + above]
        middle = low / 2 + high / 2
        node.threshold = middle if middle < high or high == np.inf else low
        node.levels = NUMERIC
        return n_bytes
    node.threshold, node.levels = 0.0, n_bytes
    bits = level_sets[n_bytes : n_bytes + (bins.n_levels[split.feature] + 7) // 8]
    for byte in range(len(bits)):
        bits[byte] = 0
    for place in range(len(order)):
        if (place <= split.cut) != node.missing_left:
            level = int(bins.lowest[offset + order[place]])
            bits[level >> 3] |= 1 << (level & 7)
    return n_bytes + len(bits)
