"""Grow trees depth first. A node is a stretch of one array of records, always in time order."""

import numpy as np

from sksurv_lite._core.typing import Array, Floats, Ints
from sksurv_lite.forest._binning import Bins
from sksurv_lite.forest._compile import Record, entry_kernel, inner_kernel, int64
from sksurv_lite.forest._criteria import LOGRANK_SCORE
from sksurv_lite.forest._histogram import assign_positions
from sksurv_lite.forest._risk_sets import Node, RiskSets, count_risk_sets, tally_records
from sksurv_lite.forest._sampling import GROWTH, subkey
from sksurv_lite.forest._splitting import Rules, Split, find_split
from sksurv_lite.forest._storage import LEAF_MARK, NUMERIC, Tree
from sksurv_lite.forest._training import Rows, TrainingSet
from sksurv_lite.forest._workspace import Workspace, make_workspace


def grow_trees(training: TrainingSet, rules: Rules, seeds: Ints, n_draws: int) -> list[Tree]:
    """Grow a tree for each seed."""
    rows = training.rows.frozen()
    space = make_workspace(rows, rules)
    slot_type = np.uint16 if rows.n_event_times <= 2**16 else np.uint32  # jumps fill most of a tree
    trees = []
    for seed in seeds:
        lengths = _grow(rows, training.population.draw(seed, n_draws), rules, seed, space)
        tree = Tree._make(map(_copy_start, space.tree, lengths))
        trees.append(tree._replace(jump_slots=tree.jump_slots.astype(slot_type, copy=False)))
    return trees


def _copy_start(array: Array, length: int) -> Array:
    return array[:length].view(np.uint8).copy().view(array.dtype)  # bytes copy much faster


@entry_kernel
def _grow(rows: Rows, counts: Ints, rules: Rules, seed: int, space: Workspace) -> tuple[int, ...]:
    """Grow `space.tree` on the units drawn `counts` times, and return its arrays' lengths."""
    tree, pending, search = space.tree, space.pending, space.search
    for feature in range(len(search.features)):
        search.features[feature] = feature
    n_records = _take_sample(rows.records, rows.unit, counts, space.records)
    pending[0, 0], pending[0, 1], pending[0, 2], pending[0, 3] = 0, 0, n_records, 0
    n_pending = n_nodes = int64(1)
    n_bytes = n_leaves = n_jumps = int64(0)
    while n_pending:
        n_pending -= 1
        index, start, stop, depth = pending[n_pending]
        records, node = space.records[start:stop], tree.nodes[index]
        n_times, n_rows = count_risk_sets(records, space.rank, space.sets)
        has_room = n_rows >= 2 * rules.least.rows and n_times >= max(rules.least.times, 1)
        if has_room and depth < rules.max_depth:
            by_weight = rules.criterion == LOGRANK_SCORE
            size = tally_records(records, space.rank, space.sets.gathered, by_weight, space.tallies)
            summary = Node(records, space.rank, space.tallies, space.sets, n_times, size)
            key = subkey(subkey(seed, GROWTH), index)
            split = find_split(rows.codes, rows.bins, summary, rules, key, search)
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
                    node, split, order, left_is_larger, rows.bins, tree.level_sets, n_bytes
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
        tree.leaf_rows[n_leaves], tree.leaf_jumps[n_leaves] = n_rows, n_times
        tree.leaf_ends[n_leaves] = _last_time(records, rows.time)
        tree.leaf_risks[n_leaves] = _write_jumps(
            space.sets, n_times, rows.n_event_times, tree, n_jumps
        )
        n_leaves, n_jumps = n_leaves + 1, n_jumps + n_times
    return n_nodes, n_bytes, n_leaves, n_leaves, n_leaves, n_leaves, n_jumps, n_jumps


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


@inner_kernel
def _last_time(records: Array, time: Floats) -> float:
    row = records[0].row
    for i in range(len(records)):
        row = min(row, records[i].row)
    return time[row]


@inner_kernel
def _write_jumps(sets: RiskSets, n_times: int, n_event_times: int, tree: Tree, start: int) -> float:
    """Store a leaf's Nelson-Aalen steps, and return its risk."""
    risk = 0.0
    for step in range(n_times):
        k = n_times - 1 - step
        slot = sets.stamp[k] >> 1
        tree.jump_slots[start + step], tree.jump_hazards[start + step] = slot, sets.hazard[k]
        risk += sets.hazard[k] * (n_event_times - slot)
    return risk
