"""Variable importance: how much the out-of-bag error rises when a group of features is noised."""

from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np
from joblib import Parallel, delayed

from sksurv_lite._core.features import Table
from sksurv_lite._core.jit import read_only
from sksurv_lite._core.risk_sets import count_before
from sksurv_lite._core.target import Outcome
from sksurv_lite._core.typing import Array, Floats, Ints
from sksurv_lite.forest._compile import entry_kernel, inner_kernel
from sksurv_lite.forest._out_of_bag import Judge
from sksurv_lite.forest._routing import goes_right
from sksurv_lite.forest._sampling import COINS, PERMUTATION, Samples, subkey, uniform
from sksurv_lite.forest._trees import LEAF_MARK, Tree, Trees

METHODS = ("random", "permute")


class Groups(NamedTuple):
    """Sets of features, which may overlap."""

    starts: Ints  # feature j is in the groups of_features[starts[j]:starts[j + 1]]
    of_features: Ints
    count: int


class Noise(NamedTuple):
    """How the out-of-bag rows of one tree are noised."""

    rows: Ints
    donors: Ints  # whose values each row takes; empty if coins decide
    seed: int


class Changes(NamedTuple):
    """What noise does to the risks from one tree, for the rows whose path meets each group."""

    cells: Ints  # group x number of rows + row
    amounts: Floats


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
    members: list[list[int]],
    method: str,
    n_jobs: int | None,
) -> Floats:
    """Return the rise in the error of the out-of-bag ensemble, for each list of features."""
    used = samples.weighted_rows()
    samples = samples._replace(unit=samples.unit[used], weight=samples.weight[used])
    matrix, groups = read_only(matrix.take(used, axis=0)), _index_groups(members, matrix.shape[1])
    total, count = np.zeros((2, len(used)))
    shifts = np.zeros((groups.count, len(used)))
    trees = trees.frozen()
    parallel = Parallel(n_jobs, backend="threading", return_as="generator")
    tasks = (
        delayed(_noise_tree)(trees.tree(tree), matrix, _make_noise(samples, tree, method), groups)
        for tree in range(trees.n_trees)
    )
    for rows, risks, changes in parallel(tasks):  # in order, so that sums do not depend on n_jobs
        total[rows] += risks
        count[rows] += 1
        np.add.at(shifts.ravel(), *changes)
    judge = Judge(outcome.take(used), samples.weight)
    count[count == 0] = np.nan
    plain = judge.concordance(total / count)
    return np.array(
        [plain - (judge.concordance((total + s) / count) if s.any() else plain) for s in shifts]
    )


def _index_groups(members: list[list[int]], n_features: int) -> Groups:
    features = np.concatenate(members)
    owners = np.repeat(np.arange(len(members)), list(map(len, members)))
    starts = count_before(np.bincount(features, minlength=n_features))
    return Groups(starts, owners[np.argsort(features, kind="stable")], len(members))


def _make_noise(samples: Samples, tree: int, method: str) -> Noise:
    rows, seed = np.flatnonzero(samples.left_out(tree)), int(samples.seeds[tree])
    donors = rows.copy() if method == "permute" else rows[:0]
    _shuffle(donors, seed)
    return Noise(rows, donors, seed)


def _noise_tree(
    tree: Tree, matrix: Floats, noise: Noise, groups: Groups
) -> tuple[Ints, Floats, Changes]:
    most_met = min(groups.count, tree.depth * np.diff(groups.starts).max())
    changes = Changes(
        np.empty(len(noise.rows) * most_met, np.intp), np.empty(len(noise.rows) * most_met)
    )
    risks, last_row = np.empty(len(noise.rows)), np.full(groups.count, -1)
    size = _drop_again(tree, matrix, noise, groups, last_row, risks, changes)
    return noise.rows, risks, Changes(changes.cells[:size], changes.amounts[:size])


@entry_kernel
def _shuffle(rows: Ints, seed: int) -> None:
    key = subkey(seed, PERMUTATION)
    for i in range(len(rows)):
        other = int(uniform(key, i) * (i + 1))
        rows[i], rows[other] = rows[other], rows[i]


@entry_kernel
def _drop_again(
    tree: Tree,
    matrix: Floats,
    noise: Noise,
    groups: Groups,
    last_row: Ints,
    risks: Floats,
    changes: Changes,
) -> int:
    """Follow each row's path, and branch off where it first meets each group."""
    size, coins = 0, subkey(noise.seed, COINS)
    for i, row in enumerate(noise.rows):
        index, size_before = np.int64(0), size
        donor = noise.donors[i] if len(noise.donors) else -1
        key = subkey(coins, row)
        while tree.nodes[index].feature != LEAF_MARK:
            node = tree.nodes[index]
            for group in groups.of_features[
                groups.starts[node.feature] : groups.starts[node.feature + 1]
            ]:
                if last_row[group] != row:
                    last_row[group] = row
                    leaf = _noised_leaf(
                        tree.nodes, tree.level_sets, index, matrix, row, donor, key, groups, group
                    )
                    changes.cells[size] = group * len(matrix) + row
                    changes.amounts[size] = tree.leaf_risks[leaf]
                    size += 1
            index = node.child + goes_right(node, matrix[row, node.feature], tree.level_sets)
        risks[i] = tree.leaf_risks[tree.nodes[index].child]
        for change in range(size_before, size):
            changes.amounts[change] -= risks[i]
    return size


@inner_kernel
def _noised_leaf(
    nodes: Array,
    level_sets: Ints,
    index: int,
    matrix: Floats,
    row: int,
    donor: int,
    key: int,
    groups: Groups,
    group: int,
) -> int:
    while nodes[index].feature != LEAF_MARK:
        node, is_noised = nodes[index], False
        for k in range(groups.starts[node.feature], groups.starts[node.feature + 1]):
            is_noised |= groups.of_features[k] == group
        if is_noised and donor < 0:
            index = node.child + (subkey(key, index) & 1)
        else:
            value = matrix[donor if is_noised else row, node.feature]
            index = node.child + goes_right(node, value, level_sets)
    return nodes[index].child
