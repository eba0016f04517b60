"""Check the parameters, and turn them into the plain numbers that the kernels take."""

import math
from numbers import Integral
from typing import Any

import numpy as np

from sksurv_lite._core.checks import check_number, check_option
from sksurv_lite._data.outcome import Outcome
from sksurv_lite.forest._growing.criteria import CRITERIA, LOGRANK
from sksurv_lite.forest._growing.limits import LeafLimits
from sksurv_lite.forest._growing.splitting import Rules

_UNLIMITED = 2**31

# A leaf without events is usually chance, but not where this many were expected. Were it refused
# there too, a group that never has the event could never be told from the rest.
_TELLING_ABSENCE = 10.0

# Random cuts blur a step. With more events than this, best cuts are well placed and take over.
_RANDOM_SHARE, _FEW_EVENTS = 0.75, 1000


def make_rules(model: Any, outcome: Outcome, bootstrap: bool) -> Rules:
    """Read the parameters that shape a tree."""
    n_rows, n_features = int(np.count_nonzero(outcome.weight)), model.n_features_in_
    check_option("criterion", model.criterion, CRITERIA)
    check_option("aggregation", model.aggregation, ("pooled", "mean"))
    has_causes = outcome.causes is not None and len(outcome.causes) > 1
    if has_causes and model.criterion not in ("auto", "logrank", "logrank_random"):
        raise ValueError(
            f"criterion={model.criterion!r} is for one kind of event, but y has competing causes. "
            "Use 'auto', 'logrank' or 'logrank_random'."
        )
    check_option("missing", model.missing, ("split", "impute"))
    if model.max_depth is not None:
        check_number("max_depth", model.max_depth, 0, integer=True)
    if model.max_bins is not None:
        check_number("max_bins", model.max_bins, 2, integer=True)
    is_classic = model.criterion == "auto" and not (bootstrap and model.aggregation == "pooled")
    n_events = int(np.count_nonzero(outcome.weight[outcome.event]))
    n_tried = _count_features(model.max_features, n_features)
    return Rules(
        criterion=LOGRANK if is_classic else CRITERIA.index(model.criterion),
        max_features=n_tried,
        random_share=_RANDOM_SHARE * min(_FEW_EVENTS / n_events, 1) ** 0.5,
        # A random cut is a weaker candidate, so it takes more of them to find a good one.
        random_features=n_tried * 3 // 2 if model.max_features == "auto" else n_tried,
        least=LeafLimits(
            _count_leaf_rows(model.min_samples_leaf, n_rows),
            *_count_leaf_events(model.min_events_leaf),
        ),
        max_depth=_UNLIMITED if model.max_depth is None else int(model.max_depth),
        exact=model.max_bins is None,
        impute=bool(model.missing == "impute"),
    )


def count_draws(max_samples: Any, bootstrap: bool, n_units: int) -> int:
    """Return the size of a bootstrap sample, or 0 if each tree takes every row once."""
    if not bootstrap:
        if max_samples is not None:
            raise ValueError("max_samples needs bootstrap=True. Set that, or max_samples=None.")
        return 0
    return n_units if max_samples is None else _count_or_share("max_samples", max_samples, n_units)


def _count_features(value: Any, n_features: int) -> int:
    if value is None:
        return n_features
    if isinstance(value, str):
        check_option("max_features", value, ("auto", "sqrt", "log2"))
        return max(math.ceil((math.log2 if value == "log2" else math.sqrt)(n_features)), 1)
    return min(_count_or_share("max_features", value, n_features), n_features)


def _count_leaf_rows(value: Any, n_rows: int) -> int:
    if isinstance(value, str):
        check_option("min_samples_leaf", value, ("auto",))
        return max(min(round(n_rows ** (1 / 3)), n_rows // 10), 1)
    return _count_or_share("min_samples_leaf", value, n_rows)


def _count_leaf_events(value: Any) -> tuple[int, float]:
    if isinstance(value, str):
        check_option("min_events_leaf", value, ("auto",))
        return 1, _TELLING_ABSENCE
    check_number("min_events_leaf", value, 0, integer=True)
    return int(value), math.inf


def _count_or_share(name: str, value: Any, total: int) -> int:
    if isinstance(value, Integral):
        check_number(name, value, 1, integer=True)
        return int(value)
    check_number(f"{name}, unless it is an integer,", value, 0, 1)
    if value == 0:
        raise ValueError(f"{name} must be above 0; got {value!r}.")
    return max(math.ceil(round(value * total, 6)), 1)
