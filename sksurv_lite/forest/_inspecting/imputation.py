"""Fill missing values from the observed in-bag values that share their leaves."""

from typing import NamedTuple

import numpy as np

from sksurv_lite._core.segments import count_before, group_rows
from sksurv_lite._core.typing import Array, Floats, Ints
from sksurv_lite.forest._compile import entry_kernel
from sksurv_lite.forest._predicting.routing import Router
from sksurv_lite.forest._sampling import DONORS, Samples, subkey
from sksurv_lite.forest._storage import LEAF_MARK, Trees


class Fill(NamedTuple):
    """The values for the missing cells of one column."""

    column: int
    rows: Ints
    values: Floats


class Gaps:
    """The missing cells of one column, and the tally of the values drawn for them."""

    def __init__(self, column: Floats, is_categorical: bool, candidates: Ints) -> None:
        self.column = column = np.ascontiguousarray(column)
        self.is_observed = ~np.isnan(column)
        self.rows = np.flatnonzero(~self.is_observed)
        self.donors = candidates[self.is_observed[candidates]]
        distinct = np.unique(column[self.donors])
        # The mean of a yes-or-no column would be neither.
        self.choices = distinct if is_categorical or len(distinct) <= 2 else None
        self.tally = np.zeros((len(self.rows), 2 if self.choices is None else len(distinct)))

    def add(self, donors: Ints) -> None:
        """Count one draw for each cell."""
        if self.choices is None:
            self.tally[:, 0] += self.column[donors]
            self.tally[:, 1] += 1
        else:
            self.tally[np.arange(len(donors)), self.choices.searchsorted(self.column[donors])] += 1

    def summary(self) -> Floats:
        """Return the mean or the mode of the draws."""
        if self.choices is None:
            return self.tally[:, 0] / self.tally[:, 1]
        return self.choices[self.tally.argmax(axis=1)]


def fill_gaps(
    trees: Trees, samples: Samples, matrix: Floats, routed: Floats, n_levels: Ints
) -> list[Fill]:
    """Fill the gaps of `matrix`, whose rows find their leaves by the values in `routed`."""
    candidates = samples.weighted_rows()
    columns = np.flatnonzero(np.isnan(matrix).any(axis=0))
    gaps = {j: Gaps(matrix[:, j], n_levels[j] > 0, candidates) for j in columns}
    gaps = {j: gap for j, gap in gaps.items() if len(gap.donors)}
    for index in range(trees.n_trees if gaps else 0):
        tree = trees.only(index).frozen()
        leaves = Router(tree, routed, 1).all_leaves()[0]
        in_bag = np.repeat(candidates, samples.counts(index)[candidates])
        order, starts = group_rows(leaves[in_bag].astype(np.intp), len(tree.leaf_rows))
        in_bag = in_bag[order]
        rng = np.random.default_rng(subkey(samples.seeds[index], DONORS) % 2**63)
        for gap in gaps.values():
            is_donor = gap.is_observed[in_bag]
            if is_donor.any():
                spans = _spans_of_leaves(tree.nodes, count_before(is_donor)[starts])
                first, stop = spans.take(leaves[gap.rows], axis=0).T
                gap.add(in_bag[is_donor][rng.integers(first, stop)])
            else:  # a tree that drew no observed value falls back on the whole column
                gap.add(rng.choice(gap.donors, len(gap.rows)))
    return [Fill(int(j), gap.rows, gap.summary()) for j, gap in gaps.items()]


def with_fills(matrix: Floats, fills: list[Fill]) -> Floats:
    """Return a completed copy of `matrix`."""
    filled = np.array(matrix)
    for column, rows, values in fills:
        filled[rows, column] = values
    return filled


def _spans_of_leaves(nodes: Array, starts: Ints) -> Ints:
    """Return where each leaf's donors start and stop; if it has none, its nearest ancestor's."""
    spans = np.empty((len(nodes), 2), np.intp)
    of_leaves = np.empty((len(starts) - 1, 2), np.intp)
    _pass_spans(nodes, starts, spans, of_leaves)
    return of_leaves


@entry_kernel
def _pass_spans(nodes: Array, starts: Ints, spans: Ints, of_leaves: Ints) -> None:
    for index in range(len(nodes) - 1, -1, -1):  # children come after their parent
        child = nodes[index].child
        if nodes[index].feature == LEAF_MARK:
            spans[index, 0], spans[index, 1] = starts[child], starts[child + 1]
        else:
            spans[index, 0], spans[index, 1] = spans[child, 0], spans[child + 1, 1]
    for index in range(len(nodes)):
        child, first, stop = nodes[index].child, spans[index, 0], spans[index, 1]
        if nodes[index].feature == LEAF_MARK:
            of_leaves[child, 0], of_leaves[child, 1] = first, stop
            continue
        for branch in range(child, child + 2):
            if spans[branch, 0] == spans[branch, 1]:
                spans[branch, 0], spans[branch, 1] = first, stop
