"""Allocate all that growing a tree needs, since the kernels allocate nothing."""

from typing import NamedTuple

import numpy as np

from sksurv_lite._core.typing import Array, Ints
from sksurv_lite.forest._criteria import Sweep
from sksurv_lite.forest._risk_sets import TALLY, RiskSets
from sksurv_lite.forest._splitting import Rules, Search
from sksurv_lite.forest._storage import NODE, Tree
from sksurv_lite.forest._training import RECORD, Rows


class Workspace(NamedTuple):
    """Room to grow one tree after another."""

    records: Array
    spare_records: Array
    rank: Ints
    tallies: Array
    sets: RiskSets
    search: Search
    pending: Ints  # a stack of (node, first record, last record + 1, depth)
    tree: Tree


def make_workspace(rows: Rows, rules: Rules) -> Workspace:
    """Return room for the largest tree that the rules allow."""
    n_rows, n_records, n_times = len(rows.time), len(rows.records) + 1, rows.n_event_times + 1
    n_codes = np.diff(rows.bins.starts).max() + 1
    n_leaves = min(n_rows // rules.least.rows + 1, 2 ** min(rules.max_depth, 32))
    sweep = Sweep(
        np.empty(n_codes, np.int32), np.empty(n_records, np.int32), np.empty((n_times, 4))
    )
    search = Search(
        features=np.empty(rows.codes.shape[1], np.int64),
        codes=np.empty((2, n_records), np.uint32),
        order=np.empty((2, n_codes + 2), np.uint32),
        bins=np.zeros(n_codes, TALLY),
        position=np.empty(n_codes, np.uint32),
        keys=np.empty(n_codes),
        running=np.empty(n_records),
        sweep=sweep,
    )
    tree = Tree(
        nodes=np.zeros(2 * n_leaves, NODE),
        level_sets=np.empty(n_leaves * ((rows.bins.n_levels.max() + 7) // 8), np.uint8),
        leaf_risks=np.empty(n_leaves),
        leaf_ends=np.empty(n_leaves),
        leaf_rows=np.empty(n_leaves, np.int32),
        leaf_jumps=np.empty(n_leaves, np.int32),
        jump_slots=np.empty(n_rows, np.uint32),
        jump_hazards=np.empty(n_rows),
    )
    at_risk, hazard, gathered, variance = np.empty((4, n_times))
    return Workspace(
        records=np.empty(n_records, RECORD),
        spare_records=np.empty(n_records, RECORD),
        rank=np.empty(n_records, np.uint32),
        tallies=np.empty(n_records, TALLY),
        sets=RiskSets(at_risk, hazard, gathered, variance, np.empty(n_times, np.uint32)),
        search=search,
        pending=np.empty((n_leaves + 1, 4), np.int64),
        tree=tree,
    )
