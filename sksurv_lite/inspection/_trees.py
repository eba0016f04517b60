"""Exact Shapley values of the risk of a forest or a booster, which is a sum over trees."""

from collections.abc import Callable, Iterator
from typing import Any

import numpy as np
from joblib import Parallel, delayed, effective_n_jobs

from sksurv_lite._core.jit import read_only
from sksurv_lite._core.typing import Floats, Ints
from sksurv_lite._data.table import Table
from sksurv_lite.boosting._trees import list_trees, predict_trees
from sksurv_lite.forest._storage import LEAF_MARK, NODE, NUMERIC
from sksurv_lite.inspection._donors import ValuedTree, against_donors
from sksurv_lite.inspection._shares import add_against_training


def forest_values(model: Any, table: Table, background: Table | None, cause: Any) -> Floats:
    """Return the value of each feature in each row."""
    stored, leaf_values = model._trees.frozen(), read_only(model._leaf_values(cause))
    donors = None if background is None else model._read_matrix(background.data)

    def trees() -> Iterator[ValuedTree]:
        for index, first_leaf in enumerate(stored.first_leaves):
            tree = stored.tree(index)
            yield ValuedTree(tree.nodes, tree.level_sets, leaf_values[first_leaf:], tree.depth)

    def total(rows: Floats) -> Floats:
        if donors is not None:
            return against_donors(trees(), rows, donors)
        rows, values = read_only(np.ascontiguousarray(rows)), np.zeros(rows.shape)
        for tree, first_leaf in zip(trees(), stored.first_leaves, strict=True):
            add_against_training(tree, stored.leaf_rows[first_leaf:], rows, values)
        return values

    matrix = model._read_matrix(table.data)
    return _in_threads(total, matrix, getattr(model, "n_jobs", None)) / stored.n_trees


def booster_values(model: Any, table: Table, background: Table | None) -> Floats:
    """Return the value of each feature in each row."""
    effects, matrix, series = model._risk_terms(table.data)
    if background is None:
        n_threads = effective_n_jobs(model.n_jobs)
        for weight, text in series:
            effects += weight * predict_trees(text, matrix, n_threads, pred_contrib=True)[:, :-1]
        return effects
    usual, donors, _ = model._risk_terms(background.data)
    trees = [
        _from_lightgbm(root, weight, model._schema.n_levels)
        for weight, text in series
        for root in list_trees(text)
    ]
    values = _in_threads(lambda rows: against_donors(trees, rows, donors), matrix, model.n_jobs)
    return values + effects - usual.mean(axis=0)


def _in_threads(work: Callable[[Floats], Floats], matrix: Floats, n_jobs: int | None) -> Floats:
    runs = np.array_split(matrix, min(effective_n_jobs(n_jobs), len(matrix)))
    return np.vstack(Parallel(n_jobs, backend="threading")(map(delayed(work), runs)))


def _from_lightgbm(root: dict[str, Any], weight: float, n_levels: Ints) -> ValuedTree:
    """Lay a tree out as the forest does, with its leaves multiplied by `weight`."""
    nodes, level_sets = [], bytearray()
    values: list[float] = []
    queue = [(root, 0)]
    for node, depth in queue:
        if "leaf_value" in node:
            nodes.append((0.0, LEAF_MARK, len(values), NUMERIC, False))
            values.append(weight * node["leaf_value"])
            continue
        feature, threshold = node["split_feature"], node["threshold"]
        if node["decision_type"] == "==":  # listed levels go left, and missing ones right
            is_listed = np.zeros(n_levels[feature], bool)
            is_listed[[int(level) for level in threshold.split("||")]] = True
            nodes.append((0.0, feature, len(queue), len(level_sets), False))
            level_sets += np.packbits(is_listed, bitorder="little").tobytes()
        else:  # LightGBM reads a missing value as 0 where it has seen none
            missing_left = node["default_left"] if node["missing_type"] == "NaN" else threshold >= 0
            nodes.append((threshold, feature, len(queue), NUMERIC, missing_left))
        queue += [(node["left_child"], depth + 1), (node["right_child"], depth + 1)]
    arrays = np.array(nodes, NODE), np.frombuffer(level_sets, np.uint8), np.array(values)
    return ValuedTree._make((*map(read_only, arrays), queue[-1][1]))
