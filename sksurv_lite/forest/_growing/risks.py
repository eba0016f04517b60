"""The risk of each pooled leaf, measured against the hazard of a typical row.

The whole sample's hazard will not do. It drifts as the mix of those at risk changes, so the ratio
of a leaf to it would depend on when the leaf was followed. As in Breslow's estimator, the hazard of
each period is divided by the mean risk of those then at risk.
"""

import numpy as np

from sksurv_lite._core.jit import read_only
from sksurv_lite._core.typing import Array, Floats, Ints
from sksurv_lite.forest._compile import entry_kernel
from sksurv_lite.forest._growing.training import Layout
from sksurv_lite.forest._periods import Periods
from sksurv_lite.forest._predicting.routing import IN_BAG
from sksurv_lite.forest._storage import Trees

# A leaf's risk is drawn towards 1 as if it also held this many events, just as expected.
RISK_PRIOR = 1.0
# Rows that helped to grow their leaf would make chance look like a drift. This prior prevents it.
_IN_BAG_PRIOR = 50.0
_ROUNDS = 3


def count_levelling_trees(n_rows: int) -> int:
    """Return how many trees it takes. Their noise averages out over the rows at risk."""
    return min(2 + 40_000 // n_rows, 40)


def level_periods(
    periods: Periods, layout: Layout, trees: Trees, leaves: Ints, is_out_of_bag: bool
) -> Periods:
    """Find the hazard of a typical row, from the `leaves` of the training rows in some `trees`."""
    prior = RISK_PRIOR if is_out_of_bag else _IN_BAG_PRIOR
    leaves = leaves.take(layout.source, axis=1)
    is_used = leaves != IN_BAG
    exposure = _expose(periods, layout, is_used.sum(axis=0))
    levels, least = periods.shares, 1e-9 * exposure.sum() + 1e-300
    for _ in range(_ROUNDS):
        ratios = find_ratios(trees, levels, prior)[:, :-1]
        risks = ((ratio.take(leaves) * is_used).sum(axis=0) for ratio in ratios.T)
        weighted = np.array([_expose(periods, layout, risk) for risk in risks])
        levels = periods.shares * (exposure + least) / (weighted + least)
        # Keep the mean risk at 1, which is where the priors draw it.
        seen, due = (np.array([periods.shares, levels]) * (exposure + least)).sum(axis=2)
        levels *= np.divide(seen, due, out=np.ones(len(levels)), where=due > 0)[:, None]
    return periods._replace(levels=levels)


def rate_leaves(trees: Trees, periods: Periods) -> Trees:
    """Fill in what `predict` averages."""
    ratios = find_ratios(trees, periods.levels, RISK_PRIOR)
    incidences = np.zeros(trees.leaf_incidences.shape)
    if incidences.size:
        _sum_incidences(ratios, periods.frozen(), incidences)
    risks = ratios[:, -1] * periods.hazard.sum()
    return trees._replace(leaf_risks=risks, leaf_incidences=incidences)


def _expose(periods: Periods, layout: Layout, factor: Array) -> Floats:
    """Return the events to expect in each period, were each row's weight times `factor`."""
    records, steps = layout.rows.records, np.diff(periods.hazard)
    weight = records["weight"] * (factor * layout.unit_weight).take(records["row"])
    leaving = np.bincount((records["stamp"] + 1) >> 1, weight, len(steps) + 1)
    at_risk = np.cumsum(leaving[:0:-1])[::-1]
    return np.maximum(np.add.reduceat(at_risk * steps, periods.starts[:-1]), 0)


def find_ratios(trees: Trees, levels: Floats, prior: float) -> Floats:
    """Return each leaf's observed over expected events of each cause, and then of any cause."""
    ratios = np.empty((len(trees.leaf_rows), len(levels) + 1))
    _fill_ratios(read_only(trees.leaf_tables), read_only(levels), prior, ratios)
    return ratios


@entry_kernel
def _fill_ratios(tables: Floats, levels: Floats, prior: float, ratios: Floats) -> None:
    n_causes, n_periods = levels.shape
    for leaf, table in enumerate(tables):
        expected, added = table[n_causes * n_periods :], prior * table[len(table) - 1]
        all_seen = all_due = added
        for c in range(n_causes):
            observed, seen, due = table[c * n_periods :], 0.0, 0.0
            for k in range(n_periods):
                seen, due = seen + observed[k], due + expected[k] * levels[c, k]
            ratios[leaf, c] = (seen + added) / (due + added)
            all_seen, all_due = all_seen + seen, all_due + due
        ratios[leaf, n_causes] = all_seen / all_due


@entry_kernel
def _sum_incidences(ratios: Floats, periods: Periods, incidences: Floats) -> None:
    """Average each cause's incidence over the event times, were each leaf's ratios constant."""
    starts, levels = periods.starts, periods.levels
    for leaf in range(len(ratios)):
        alive = 1.0
        for k in range(levels.shape[1]):
            total = 0.0
            for c in range(len(levels)):
                total += ratios[leaf, c] * levels[c, k]
            width = periods.hazard[starts[k + 1]] - periods.hazard[starts[k]]
            lost = -alive * np.expm1(-total * width)
            counted = 1 - (starts[k] + starts[k + 1] - 1) / (2 * starts[len(starts) - 1])
            for c in range(len(levels)):
                incidences[leaf, c] += counted * lost * ratios[leaf, c] * levels[c, k] / total
            alive -= lost
