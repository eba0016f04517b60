"""Allocate all that growing a tree needs, since the kernels allocate nothing."""

from typing import NamedTuple

import numpy as np

from sksurv_lite._core.typing import Array, Ints
from sksurv_lite.forest._growing.causes import Causes
from sksurv_lite.forest._growing.criteria import Sweep
from sksurv_lite.forest._growing.splitting import Rules, Search
from sksurv_lite.forest._growing.tallies import TALLY, DeathTimes
from sksurv_lite.forest._growing.training import RECORD, Rows
from sksurv_lite.forest._storage import NODE


class Workspace(NamedTuple):
    """Room to grow one tree after another."""

    records: Array
    spare_records: Array
    rank: Ints
    tallies: Array
    deaths: DeathTimes
    search: Search
    pending: Ints  # a stack of (node, first record, last record + 1, depth)
    nodes: Array
    level_sets: Ints
    leaf_starts: Ints


def make_workspace(rows: Rows, rules: Rules) -> Workspace:
    """Return room for the largest tree that the rules allow."""
    n_rows, n_records, n_times = len(rows.time), len(rows.records) + 1, rows.n_event_times + 1
    n_codes = np.diff(rows.bins.starts).max() + 1
    n_leaves = min(n_rows // rules.least.rows + 1, 2 ** min(rules.max_depth, 32))
    sweep = Sweep(
        np.empty(n_codes, np.int32),
        np.empty(n_records, np.int32),
        *np.empty((4, n_times)),
        *np.empty((2, 2, n_times)),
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
    at_risk, hazard, gathered, variance = np.empty((4, n_times))
    return Workspace(
        records=np.empty(n_records, RECORD),
        spare_records=np.empty(n_records, RECORD),
        rank=np.empty(n_records, np.uint32),
        tallies=np.empty(n_records, TALLY),
        deaths=DeathTimes(at_risk, hazard, gathered, variance, np.empty(n_times, np.uint32)),
        search=search,
        pending=np.empty((n_leaves + 1, 4), np.int64),
        nodes=np.zeros(2 * n_leaves, NODE),
        level_sets=np.empty(n_leaves * ((rows.bins.n_levels.max() + 7) // 8), np.uint8),
        leaf_starts=np.zeros(n_leaves + 1, np.int64),
    )


def make_causes(rows: Rows, space: Workspace) -> Causes | None:
    """Return room for the sums by cause, if there are several."""
    if (n_causes := rows.n_causes) == 1:
        return None
    n_codes = len(space.search.bins)
    return Causes(
        of_row=rows.cause,
        gathered=np.empty((n_causes, rows.n_event_times + 1)),
        tallies=np.empty((n_causes, len(space.tallies)), TALLY),
        bins=np.zeros((n_causes, n_codes), TALLY),
        sizes=np.empty(n_causes),
        gains=np.empty(n_codes),
    )
