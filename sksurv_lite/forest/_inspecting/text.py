"""A tree as text."""

import numpy as np

from sksurv_lite._core.checks import listing
from sksurv_lite._core.typing import Array
from sksurv_lite._data.features import Schema
from sksurv_lite.forest._compile import Record
from sksurv_lite.forest._storage import LEAF_MARK, Tree


def describe_tree(tree: Tree, schema: Schema, max_depth: int | None) -> str:
    """Return a line for each branch and each leaf, indented by depth."""
    lines = []
    pending = [(0, 0, "")]
    while pending:
        index, depth, condition = pending.pop()
        node = tree.nodes[index]
        if condition:
            lines.append("|   " * (depth - 1) + f"|-- {condition}")
        indent = "|   " * depth + "|-- "
        if node["feature"] == LEAF_MARK:
            leaf = node["child"]
            lines.append(
                f"{indent}leaf {leaf}: {tree.leaf_rows[leaf]} rows, "
                f"{tree.leaf_jumps[leaf]} event times, risk {tree.leaf_risks[leaf]:.4g}"
            )
        elif depth == max_depth:
            lines.append(f"{indent}...")
        else:
            left, right = _conditions(node, tree.level_sets, schema)
            pending += [(node["child"] + 1, depth + 1, right), (node["child"], depth + 1, left)]
    return "\n".join(lines)


def _conditions(node: Record, level_sets: Array, schema: Schema) -> tuple[str, str]:
    feature = int(node["feature"])
    name, levels = schema.names[feature], schema.levels[feature]
    if levels is not None:
        bits = np.unpackbits(level_sets[node["levels"] :], count=len(levels), bitorder="little")
        listed = listing(levels[bits == 1], 12)
        inside, outside = f"{name} in {{{listed}}}", f"{name} not in {{{listed}}}"
        return (outside, inside) if node["missing_left"] else (inside, outside)
    threshold, origin = float(node["threshold"]), schema.origins[feature]
    if np.isinf(threshold):
        sides = f"{name} is not missing", f"{name} is missing"
        return sides if threshold > 0 else (sides[1], sides[0])
    value = str(origin + int(threshold // 1)) if origin else f"{threshold:.12g}"
    left, right = f"{name} <= {value}", f"{name} > {value}"
    return (f"{left} or missing", right) if node["missing_left"] else (left, f"{right} or missing")
