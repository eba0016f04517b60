"""Check the booster's parameters, and settle those that depend on the size of the data."""

from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np
from joblib import effective_n_jobs
from sklearn.utils import check_random_state

from sksurv_lite._core.checks import check_number, check_option
from sksurv_lite._core.typing import Ints
from sksurv_lite._data.features import Schema
from sksurv_lite._data.outcome import Outcome
from sksurv_lite._data.table import Table
from sksurv_lite._losses.piecewise import DRIFT
lazy from sksurv_lite.model_selection import EventStratifiedKFold

# With fewer events than this, held-out rows cannot tell whether trees help, so none are grown.
_FEWEST_EVENTS = 10
# Above this many rows one model is fitted, rather than one for each fold.
_LARGE = 30_000


class Settings(NamedTuple):
    """What a fit needs to know of the parameters."""

    proportional: bool
    max_iter: int
    stops_early: bool
    patience: int
    monotone: Ints
    seed: int
    trees: dict[str, Any]  # in LightGBM's words

    def of_trees(self, predictor: int, member: int) -> dict[str, Any]:
        """Return LightGBM's settings for one predictor of one member."""
        settings = self.trees | {"seed": (self.seed + 2 * member + predictor) % 2**31}
        if not self.monotone.any():
            return settings
        if predictor == DRIFT:  # it changes sign with time, so it must ignore monotone columns
            return settings | {
                "interaction_constraints": [np.flatnonzero(self.monotone == 0).tolist()]
            }
        return settings | {"monotone_constraints": self.monotone.tolist()}


def settle(model: Any, table: Table, schema: Schema, outcome: Outcome) -> Settings:
    """Return the settings of a `GradientBoostingSurvival` for this data."""
    _check_parameters(model)
    n_rows, n_events = len(outcome.time), int(outcome.event.sum())
    is_large = n_rows > _LARGE
    rate = _or_auto(model.learning_rate, np.clip(0.05 * (n_events / 2000) ** 0.5, 0.05, 0.3))
    leaves = _or_auto(model.max_leaf_nodes, int(np.clip(8 * (n_events / 8000) ** 0.33, 8, 63)))
    trees = {
        "learning_rate": float(rate),
        "num_leaves": int(leaves),
        "min_data_in_leaf": int(model.min_samples_leaf),
        "lambda_l2": float(model.l2_regularization),
        "feature_fraction": float(_or_auto(model.max_features, 1.0 if is_large else 0.6)),
        # A leaf in which few events were expected would otherwise take a wild Newton step.
        "max_delta_step": 2.0,
        "max_bin": 63 if is_large else 255,
        "num_threads": effective_n_jobs(model.n_jobs),
        "data_random_seed": 0,
    }
    if not is_large:  # noise in each tree, which the many trees of a low rate average away
        trees |= {"extra_trees": True, "bagging_fraction": 0.7, "bagging_freq": 1}
    stops_early = model.early_stopping in ("auto", True)
    is_tiny = stops_early and count_cases(outcome) < _FEWEST_EVENTS
    # LightGBM cannot sample from one row, and no split is possible anyway.
    max_iter = 0 if is_tiny or n_rows < 2 * model.min_samples_leaf else model.max_iter
    patience = int(np.clip(1.2 / rate, 4 if is_large else 15, 200))  # a noisy tree often fails
    return Settings(
        proportional=bool(model.proportional),
        max_iter=max_iter,
        stops_early=stops_early and not is_tiny,
        patience=_or_auto(model.n_iter_no_change, patience),
        monotone=_read_signs(model.monotonic_cst, table, schema),
        seed=int(check_random_state(model.random_state).randint(2**31 - 1)),
        trees=trees,
    )


def choose_folds(outcome: Outcome, settings: Settings) -> list[Ints]:
    """Return the rows that each member holds out. A subject's rows stay together."""
    if not settings.stops_early:
        return [np.empty(0, np.intp)]
    if (n_rows := len(outcome.time)) > _LARGE:  # chance balances so many rows, and far quicker
        units = np.arange(n_rows) if outcome.subject is None else outcome.subject
        is_held = (np.random.default_rng([settings.seed, 1]).random(units.max() + 1) < 0.1)[units]
        if 0 < np.count_nonzero(is_held & outcome.event) < np.count_nonzero(outcome.event):
            return [np.flatnonzero(is_held)]
    splitter = EventStratifiedKFold(5, shuffle=True, random_state=settings.seed)
    return [held_out for _, held_out in splitter.split(None, outcome.as_target())]


def count_cases(outcome: Outcome) -> int:
    """Count the rows, or else the subjects, that have an event."""
    if outcome.subject is None:
        return int(outcome.event.sum())
    return int(np.count_nonzero(np.bincount(outcome.subject[outcome.event])))


def _is_auto(value: Any) -> bool:
    return isinstance(value, str) and value == "auto"


def _or_auto(value: Any, auto: Any) -> Any:
    return auto if _is_auto(value) else value


def _check_parameters(model: Any) -> None:
    check_option("proportional", model.proportional, (True, False))
    check_option("early_stopping", model.early_stopping, ("auto", True, False))
    check_number("max_iter", model.max_iter, 0, integer=True)
    check_number("min_samples_leaf", model.min_samples_leaf, 1, integer=True)
    check_number("l2_regularization", model.l2_regularization)
    check_number("learning_rate", _or_auto(model.learning_rate, 1), strict=True)
    check_number("max_leaf_nodes", _or_auto(model.max_leaf_nodes, 2), 2, 2**17, integer=True)
    check_number("n_iter_no_change", _or_auto(model.n_iter_no_change, 1), 1, integer=True)
    check_number("max_features", _or_auto(model.max_features, 1), 1e-9, 1)


def _read_signs(constraints: Any, table: Table, schema: Schema) -> Ints:
    """Return 1, -1 or 0 for each column: whether risk must rise with it, fall, or neither."""
    signs = np.zeros(table.n_columns, np.intp)
    if constraints is None:
        return signs
    if isinstance(constraints, Mapping):
        given = {table.find([name], "monotonic_cst")[0]: s for name, s in constraints.items()}
    elif np.shape(constraints) == signs.shape:
        given = dict(enumerate(constraints))
    else:
        raise ValueError(
            f"monotonic_cst must be a dict by column, or hold one value for each of the "
            f"{len(signs)} columns; got {constraints!r}."
        )
    for j, sign in given.items():
        check_option(f"monotonic_cst for {schema.names[j]!r}", sign, (-1, 0, 1))
        if sign and schema.n_levels[j]:
            raise ValueError(
                f"monotonic_cst constrains {schema.names[j]!r}, whose levels have no order. "
                "Convert it to numbers."
            )
        signs[j] = sign
    return signs
