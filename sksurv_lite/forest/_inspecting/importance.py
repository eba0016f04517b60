"""Variable importance: how much the out-of-bag error rises when a group of features is noised."""

from collections.abc import Iterator, Mapping
from typing import Any, NamedTuple

import numpy as np
from joblib import Parallel, delayed, effective_n_jobs

from sksurv_lite._core.jit import read_only
from sksurv_lite._core.segments import count_before
from sksurv_lite._core.typing import Array, Floats, Ints
from sksurv_lite._data.outcome import Outcome
from sksurv_lite._data.table import Table
from sksurv_lite.forest._compile import entry_kernel, int64, prefetch
from sksurv_lite.forest._inspecting.out_of_bag import Judge
from sksurv_lite.forest._predicting.routing import fetch_row, goes_right
from sksurv_lite.forest._sampling import COINS, PERMUTATION, Samples, subkey, uniform
from sksurv_lite.forest._storage import LEAF_MARK, Tree, Trees

METHODS = ("random", "permute")

_BLOCK_FORKS = 512
_TASK_ROWS = 32_768  # which bounds the memory of the forks


class Groups(NamedTuple):
    """Sets of features, which may overlap."""

    starts: Ints  # feature j is in the groups of_features[starts[j]:starts[j + 1]]
    of_features: Ints
    n_groups: int


class Noise(NamedTuple):
    """How the out-of-bag rows of one tree are noised."""

    rows: Ints  # among those that count, in our own order
    own: Ints  # the same rows, in the matrix
    donors: Ints  # whose values each takes, in the matrix; empty if coins decide
    seed: int

    def parts(self) -> Iterator[Noise]:
        """Yield the noise of a block of rows at a time."""
        for start in range(0, len(self.rows), _TASK_ROWS):
            part = slice(start, start + _TASK_ROWS)
            yield Noise(self.rows[part], self.own[part], self.donors[part], self.seed)


# Where the path of the row `Noise.rows[member]` first meets a split on a feature of the group.
FORK = np.dtype([("member", "u4"), ("group", "u4"), ("node", "u4")])


def read_groups(groups: Any, table: Table) -> dict[Any, list[int]]:
    """Return the positions of the columns in each group, by the group's name."""
    if groups is None:
        return dict(
            zip(table.labels or table.names, ([j] for j in range(table.n_columns)), strict=True)
        )
    if isinstance(groups, Mapping):
        found = {name: table.find(columns, "groups") for name, columns in groups.items()}
    elif np.iterable(groups) and not isinstance(groups, str):
        members = [table.find(columns, "groups") for columns in groups]
        found = {" + ".join(table.names[j] for j in columns): columns for columns in members}
    else:
        found = {}
    if not (found and all(found.values())):
        raise ValueError(
            "groups must be a dict of names to lists of columns, or a list of such lists, and none "
            f"may be empty; got {groups!r}."
        )
    return found


def measure_importance(
    trees: Trees,
    samples: Samples,
    matrix: Floats,
    outcome: Outcome,
    cause: Any,
    members: list[list[int]],
    method: str,
    n_jobs: int | None,
) -> Floats:
    """Return the rise in the error of the out-of-bag ensemble, for each list of features."""
    used = samples.weighted_rows()
    samples = samples._replace(unit=samples.unit[used], weight=samples.weight[used])
    matrix, groups = (
        read_only(np.ascontiguousarray(matrix)),
        _index_groups(members, matrix.shape[1]),
    )
    total, count = np.zeros((2, len(used)))
    shifts = np.zeros((groups.n_groups, len(used)))
    trees = trees.frozen()
    parallel = Parallel(effective_n_jobs(n_jobs), backend="threading", return_as="generator")
    tasks = (
        delayed(_noise_tree)(trees.tree(tree), matrix, part, groups)
        for tree in range(trees.n_trees)
        for part in _make_noise(samples, used, tree, method).parts()
    )
    for tree, rows, risks, forks in parallel(tasks):  # in order, so n_jobs changes no sum
        total[rows] += risks
        count[rows] += 1
        _add_shifts(tree, rows, risks, forks, shifts)
    if not len(scored := np.flatnonzero(count)):
        return np.full(groups.n_groups, np.nan)
    judge = Judge(outcome.take(used[scored]).replace(weight=samples.weight[scored]), cause)

    def score(shift: Floats | float) -> float:
        return judge.concordance((total + shift)[scored] / count[scored])

    plain = score(0.0)
    return np.array([plain - (score(shift) if shift.any() else plain) for shift in shifts])


def _index_groups(members: list[list[int]], n_features: int) -> Groups:
    features = np.concatenate(members)
    owners = np.repeat(np.arange(len(members)), list(map(len, members)))
    starts = count_before(np.bincount(features, minlength=n_features))
    return Groups(starts, owners[np.argsort(features, kind="stable")], len(members))


def _make_noise(samples: Samples, used: Ints, tree: int, method: str) -> Noise:
    rows, seed = np.flatnonzero(samples.left_out(tree)), int(samples.seeds[tree])
    donors = used[rows] if method == "permute" else rows[:0]
    _shuffle(donors, seed)
    return Noise(rows, used[rows], donors, seed)


def _noise_tree(
    tree: Tree, matrix: Floats, noise: Noise, groups: Groups
) -> tuple[Tree, Ints, Floats, Array]:
    """Return the tree, its rows, their risks, and their forks, each moved down to a leaf."""
    most_met = min(groups.n_groups, tree.depth * np.diff(groups.starts).max())
    forks, risks = np.empty(len(noise.rows) * most_met + 1, FORK), np.empty(len(noise.rows))
    last_member = np.full(groups.n_groups, -1)
    forks = forks[: _find_forks(tree, matrix, noise.own, groups, last_member, risks, forks)]
    _follow_forks(tree, matrix, noise, groups, np.empty(_BLOCK_FORKS, np.uint32), forks)
    return tree, noise.rows, risks, forks


@entry_kernel
def _add_shifts(tree: Tree, rows: Ints, risks: Floats, forks: Array, shifts: Floats) -> None:
    """Add what each group's noise does to the risk of each row."""
    for fork in forks:
        noised = tree.leaf_risks[tree.nodes[fork.node].child]
        shifts[fork.group, rows[fork.member]] += noised - risks[fork.member]


@entry_kernel
def _shuffle(rows: Ints, seed: int) -> None:
    key = subkey(seed, PERMUTATION)
    for i in range(len(rows)):
        other = int(uniform(key, i) * (i + 1))
        rows[i], rows[other] = rows[other], rows[i]


@entry_kernel
def _find_forks(
    tree: Tree,
    matrix: Floats,
    rows: Ints,
    groups: Groups,
    last_member: Ints,
    risks: Floats,
    forks: Array,
) -> int:
    """Follow each row's path to its risk, note the forks on the way, and return their number."""
    size = 0
    for member, row in enumerate(rows):
        fetch_row(matrix, rows[min(member + 1, len(rows) - 1)])
        index = int64(0)
        while tree.nodes[index].feature != LEAF_MARK:
            node = tree.nodes[index]
            prefetch(tree.nodes, node.child)
            for k in range(groups.starts[node.feature], groups.starts[node.feature + 1]):
                group, fork = groups.of_features[k], forks[size]
                fork.member, fork.group, fork.node = member, group, index
                size += last_member[group] != member
                last_member[group] = member
            index = node.child + goes_right(node, matrix[row, node.feature], tree.level_sets)
        risks[member] = tree.leaf_risks[tree.nodes[index].child]
    return size


@entry_kernel
def _follow_forks(
    tree: Tree, matrix: Floats, noise: Noise, groups: Groups, moving: Ints, forks: Array
) -> None:
    """Move each fork down to a leaf, its group noised. As in routing, a block steps together."""
    coins = subkey(noise.seed, COINS)
    for start in range(0, len(forks), len(moving)):
        block = forks[start : start + len(moving)]
        n_moving = len(block)
        for i in range(n_moving):
            moving[i], member = i, block[i].member
            if not i or member != block[i - 1].member:
                fetch_row(matrix, noise.own[member])
                if len(noise.donors):
                    fetch_row(matrix, noise.donors[member])
        while n_moving:
            n_left = 0
            for i in range(n_moving):
                fork = block[moving[i]]
                node, row, is_noised = tree.nodes[fork.node], noise.own[fork.member], False
                if node.feature == LEAF_MARK:
                    continue
                feature = np.uint32(node.feature)
                for k in range(groups.starts[feature], groups.starts[feature + 1]):
                    is_noised |= groups.of_features[np.uint64(k)] == fork.group
                if len(noise.donors):
                    row += is_noised * (noise.donors[fork.member] - row)
                side = int64(goes_right(node, matrix[np.uint64(row), feature], tree.level_sets))
                if not len(noise.donors):  # reversing a side half of the time is a fair coin
                    side ^= is_noised & subkey(
                        subkey(coins, noise.rows[fork.member]), int64(fork.node)
                    )
                fork.node = node.child + side
                prefetch(tree.nodes, fork.node)
                moving[np.uint64(n_left)] = moving[i]
                n_left += 1
            n_moving = n_left
