"""What each leaf keeps of its records: a table of counts to pool, or its own curve to average."""

from typing import NamedTuple

import numpy as np

from sksurv_lite._core.segments import count_before
from sksurv_lite._core.typing import Array, Floats, Ints
from sksurv_lite.forest._compile import entry_kernel
from sksurv_lite.forest._growing.tallies import DeathTimes, count_death_times, is_death
from sksurv_lite.forest._growing.training import Rows
from sksurv_lite.forest._periods import Periods
from sksurv_lite.forest._storage import Tree


class Grown(NamedTuple):
    """A tree whose leaves still hold their records."""

    nodes: Array
    level_sets: Ints
    records: Array
    leaf_starts: Ints  # leaf j has the records from leaf_starts[j] up to leaf_starts[j + 1]


class Pooling(NamedTuple):
    """The periods, with what is looked up in them for each record or leaf."""

    periods: Periods
    period_of: Ints  # of the latest of the first 0, 1, 2, ... event times
    widths: Floats  # the whole sample's hazard in each period


def prepare_pooling(periods: Periods) -> Pooling:
    """Work out the look-ups."""
    lengths = np.diff(periods.starts)
    period_of = np.append(0, np.repeat(np.arange(len(lengths)), lengths)).astype(np.uint16)
    widths = np.diff(periods.hazard[periods.starts])
    return Pooling(periods, period_of, widths)


def tabulate_leaves(grown: Grown, rows: Rows, pooling: Pooling) -> Tree:
    """Give each leaf its observed and expected events in each period, but no risk yet."""
    n_causes, n_periods = pooling.periods.shares.shape
    tree = _blank_tree(grown, n_causes)
    n_leaves = len(tree.leaf_rows)
    tables = np.empty((n_leaves, (n_causes + 1) * n_periods + 1), np.float32)
    _tabulate(grown, rows.cause, pooling, np.empty((n_causes + 2, n_periods)), tables)
    return tree._replace(leaf_tables=tables)


def estimate_leaves(grown: Grown, rows: Rows, rank: Ints, deaths: DeathTimes) -> Tree:
    """Give each leaf its own Nelson-Aalen steps. `rank` and `deaths` are room to work in."""
    tree = _blank_tree(grown, rows.n_causes)
    n_jumps = tree.leaf_jumps.sum()
    tree = tree._replace(
        leaf_ends=rows.time[np.minimum.reduceat(grown.records["row"], grown.leaf_starts[:-1])],
        jump_slots=np.empty(n_jumps, np.uint32),
        jump_hazards=np.empty(n_jumps),
        jump_shares=np.zeros((n_jumps, tree.leaf_incidences.shape[1])),
    )
    _write_jumps(grown, rows, rank, deaths, count_before(tree.leaf_jumps), tree)
    slot_type = np.uint16 if rows.n_event_times <= 2**16 else np.uint32  # jumps fill most of a tree
    return tree._replace(jump_slots=tree.jump_slots.astype(slot_type, copy=False))


def _blank_tree(grown: Grown, n_causes: int) -> Tree:
    n_leaves = len(grown.leaf_starts) - 1
    n_rows, n_jumps = np.empty((2, n_leaves), np.int32)
    _count_rows(grown, n_rows, n_jumps)
    incidences = np.zeros((n_leaves, n_causes if n_causes > 1 else 0))
    return Tree(grown.nodes, grown.level_sets, np.zeros(n_leaves), n_rows, n_jumps, incidences)


@entry_kernel
def _count_rows(grown: Grown, leaf_rows: Ints, leaf_jumps: Ints) -> None:
    for leaf in range(len(leaf_rows)):
        records = grown.records[grown.leaf_starts[leaf] : grown.leaf_starts[leaf + 1]]
        n_rows = n_times = previous = 0
        for i in range(len(records)):
            stamp = records[i].stamp
            n_rows += records[i].weight > 0
            n_times += is_death(stamp) & (stamp != previous)
            previous = stamp
        leaf_rows[leaf], leaf_jumps[leaf] = n_rows, n_times


@entry_kernel
def _tabulate(grown: Grown, cause: Ints, pooling: Pooling, room: Floats, tables: Floats) -> None:
    starts, hazard = pooling.periods.starts, pooling.periods.hazard
    n_causes, n_periods = pooling.periods.shares.shape
    expected, leaving = room[n_causes], room[n_causes + 1]  # after the events of each cause
    for leaf in range(len(tables)):
        records = grown.records[grown.leaf_starts[leaf] : grown.leaf_starts[leaf + 1]]
        size = 0.0
        for line in room:
            for k in range(n_periods):
                line[k] = 0.0
        for i in range(len(records)):
            weight, stamp = records[i].weight, records[i].stamp
            reached = np.uint64((stamp + 1) >> 1)
            k = pooling.period_of[reached]
            room[cause[records[i].row] if n_causes > 1 else 0, k] += weight * is_death(stamp)
            expected[k] += weight * (hazard[reached] - hazard[np.uint64(starts[k])])
            leaving[k] += weight
            size += max(weight, 0.0)
        staying = 0.0
        for k in range(n_periods - 1, -1, -1):
            expected[k] = max(expected[k] + staying * pooling.widths[k], 0.0)
            staying += leaving[k]
        for c in range(n_causes + 1):
            line, written = room[c], tables[leaf, c * n_periods :]
            for k in range(n_periods):
                written[k] = line[k] / size
        tables[leaf, tables.shape[1] - 1] = 1 / size


@entry_kernel
def _write_jumps(
    grown: Grown, rows: Rows, rank: Ints, deaths: DeathTimes, jump_starts: Ints, tree: Tree
) -> None:
    """Store each leaf's steps, and sum its hazard and its incidences over the event times."""
    slots, hazards, shares = tree.jump_slots, tree.jump_hazards, tree.jump_shares
    for leaf in range(len(tree.leaf_risks)):
        records = grown.records[grown.leaf_starts[leaf] : grown.leaf_starts[leaf + 1]]
        last = jump_starts[leaf + 1] - 1
        n_times, _ = count_death_times(records, rank, deaths)
        for i in range(len(records) if shares.shape[1] else 0):
            if is_death(records[i].stamp):
                shares[last - rank[i], rows.cause[records[i].row]] += records[i].weight
        risk, alive = 0.0, 1.0
        for k in range(n_times - 1, -1, -1):
            jump, slot, hazard = last - k, deaths.stamp[k] >> 1, deaths.hazard[k]
            slots[jump], hazards[jump] = slot, hazard
            risk += hazard * (rows.n_event_times - slot)
            died = 0.0
            for c in range(shares.shape[1]):
                died += shares[jump, c]
            for c in range(shares.shape[1]):
                shares[jump, c] /= died
                counted = 1 - slot / rows.n_event_times
                tree.leaf_incidences[leaf, c] += counted * alive * hazard * shares[jump, c]
            alive *= 1 - hazard
        tree.leaf_risks[leaf] = risk
