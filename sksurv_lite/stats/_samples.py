"""The rows, groups and strata that a test of several samples compares."""

from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from sksurv_lite._core.chi_squared import ChiSquared, chi_squared
from sksurv_lite._core.ranking import factorize
from sksurv_lite._core.typing import Array, Bools, Floats, Ints
from sksurv_lite._data.columns import as_codes, check_same_index, is_frame
from sksurv_lite._data.outcome import Outcome, require_events, without_zero_weights
from sksurv_lite._data.target import check_target

NOTHING_TO_COMPARE = (
    "There is nothing to compare: no event that spares anyone happens while two groups are at risk "
    "in the same stratum. Groups are compared only within strata, so strata must cut across them."
)


class Samples(NamedTuple):
    """The rows that have weight, with codes from 0 for their groups and strata."""

    outcome: Outcome
    groups: Ints
    labels: Array
    strata: Ints | None


def read_samples(y: Any, groups: Any, strata: Any, sample_weight: Any, most: int) -> Samples:
    """Read the arguments of a test of 2 to `most` groups."""
    layers = _as_columns(strata)
    named = {"strata" if k == 0 else f"strata[{k}]": layer for k, layer in enumerate(layers)}
    check_same_index(y=y, groups=groups, sample_weight=sample_weight, **named)
    outcome, used = without_zero_weights(check_target(y, sample_weight))
    require_events(outcome)
    codes, labels = as_codes(groups, "groups", len(y), used)
    if not 2 <= len(labels) <= most:
        raise ValueError(
            f"groups has {len(labels)} distinct value(s), but the test compares 2 to {most}."
        )
    return Samples(outcome, codes, np.asarray(labels), _combine(layers, len(y), used))


def chi_squared_of_groups(excess: Floats, variance: Floats) -> ChiSquared:
    """Test that the groups' excess events have mean 0, and refuse a test with nothing in it."""
    size = np.abs(variance.diagonal()).max() or 1.0
    test = chi_squared(excess / np.sqrt(size), variance / size)
    if not test.df:
        raise ValueError(NOTHING_TO_COMPARE)
    return test


def _as_columns(strata: Any) -> list[Any]:
    if strata is None:
        return []
    if is_frame(strata):
        return [strata[name] for name in getattr(strata, "column_names", strata.columns)]
    if isinstance(strata, np.ndarray) and strata.ndim == 2:
        return list(strata.T)
    is_nested = isinstance(strata, list | tuple) and all(
        pd.api.types.is_list_like(item) and not isinstance(item, tuple) for item in strata
    )
    return list(strata) if is_nested else [strata]


def _combine(columns: list[Any], n_rows: int, used: Bools | None) -> Ints | None:
    joint = None
    for column in columns:
        codes, labels = as_codes(column, "strata", n_rows, used)
        joint = codes if joint is None else factorize(joint * len(labels) + codes)[0]
    return joint
