"""Shapley values of any model's risk or event probability, by the quickest method that fits."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
lazy import shap  # not a dependency

from sksurv_lite._core.checks import check_number, check_size
from sksurv_lite._core.typing import Floats, Ints
from sksurv_lite._curves.protocol import Tail
from sksurv_lite._data.columns import check_same_index
from sksurv_lite._data.outcome import find_cause
from sksurv_lite._data.table import Table
from sksurv_lite._data.times import time_for_each_row
from sksurv_lite._wrapper import SurvivalView, as_survival
from sksurv_lite.boosting import GradientBoostingSurvival
from sksurv_lite.forest._base import TreeModel
from sksurv_lite.inspection._hybrids import Game
from sksurv_lite.inspection._linear import additive_effects, is_linear
from sksurv_lite.inspection._trees import booster_values, forest_values


@dataclass(frozen=True, repr=False)
class Explanation:
    """What `explain` returns. `base + values.sum(axis=1)` is each row's prediction.

    Attributes
    ----------
    values : DataFrame of shape (n_samples, n_features)
        What each column of X adds to each row's prediction.
    base : ndarray of shape (n_samples,)
        The prediction with no column known. It differs between rows only with `given`.
    data : DataFrame of shape (n_samples, n_features)
        The rows that were explained.
    label : str
        What was predicted.

    Examples
    --------
    >>> from sksurv_lite import CoxPH
    >>> from sksurv_lite.datasets import load_gbsg2
    >>> X, y = load_gbsg2()
    >>> explain(CoxPH().fit(X, y), X[:5], time=730).values.shape
    (5, 8)
    """

    values: pd.DataFrame
    base: Floats
    data: pd.DataFrame
    label: str

    def __repr__(self) -> str:
        sizes = self.values.abs().mean().sort_values(ascending=False)
        return (
            f"{self.label}, {len(self.base):,} row(s). Mean absolute effect:\n{sizes.to_string()}"
        )

    def to_shap(self) -> Any:
        """Return a `shap.Explanation`, for the plots of that package. Text is coloured by level."""
        return shap.Explanation(
            self.values.to_numpy(copy=True),
            self.base.copy(),
            np.column_stack([as_shades(column) for _, column in self.data.items()]),
            self.data.to_numpy(object),
            feature_names=[str(name) for name in self.values],
        )


def as_shades(column: pd.Series) -> Floats:
    """Return a column's numbers, or the codes of its levels, with NaN where it is missing."""
    if pd.api.types.is_numeric_dtype(column):
        return column.to_numpy(float, na_value=np.nan)
    codes = pd.factorize(column, sort=True)[0]
    return np.where(codes < 0, np.nan, codes)


def explain(
    model: Any,
    X: Any,
    *,
    time: float | None = None,
    given: Any = None,
    tail: Tail = None,
    cause: Any = None,
    background: Any = None,
    n_draws: int = 50,
    random_state: Any = 0,
) -> Explanation:
    """Share each prediction among the columns of X, by Shapley values.

    The risk of a regression, a tree, a forest or the booster is explained exactly. A probability
    or a pipeline is explained by predicting for mixtures of each row with background rows: all of
    them if the columns are few, and otherwise a sample. The values add up in every case.

    Parameters
    ----------
    model : estimator
        Any of our fitted estimators, bare or inside a pipeline or search.
    X : array-like or DataFrame of shape (n_samples, n_features)
        The rows to explain. A text column gets one value, however many levels it has.
    time : float, optional
        Explain the chance of the event by this time, rather than `predict`.
    given, tail
        With `time`, as in `predict_event_probability`. A row is compared with background rows at
        its own `given`.
    cause : label, optional
        Explain one of the model's `causes_`.
    background : array-like or DataFrame, optional
        The rows to compare with. The default is the training data where the model's own summary
        of it is enough, which is for the exact methods, and otherwise X.
    n_draws : int, default=50
        The sampled orders of the columns. Each costs a prediction for every column and row.
    random_state : int or RandomState, default=0
        The seed of that sample.

    Returns
    -------
    Explanation

    References
    ----------
    Lundberg et al. (2020). From local explanations to global understanding with explainable AI
    for trees. Nature Machine Intelligence 2, 56-67.

    Examples
    --------
    >>> from sksurv_lite import CoxPH
    >>> from sksurv_lite.datasets import load_gbsg2
    >>> X, y = load_gbsg2()
    >>> explain(CoxPH().fit(X, y), X).values.abs().mean().idxmax()
    'progrec'
    """
    check_number("n_draws", n_draws, 2, integer=True)
    check_same_index(X=X, given=given)
    if time is not None:
        check_number("time", time)
    elif given is not None or tail is not None:
        raise ValueError("given and tail apply to a probability: give `time` too.")
    view, table = as_survival(model), Table(X)
    check_size(table.n_rows, table.n_columns, "The result", "Explain the rows in batches.")
    others = None if background is None else Table(background)
    if others is not None and others.names != table.names:
        raise ValueError("background must have the same columns as X, in the same order.")
    given = time_for_each_row(given, "given", table.n_rows)
    options = {} if cause is None else {"cause": cause}

    def predict(rows: Any, at: Floats | None) -> Floats:
        if time is None:
            return view.predict(rows, **options)
        return view.predict_event_probability(rows, time, given=at, tail=tail, **options)[:, 0]

    predicted = predict(X, given)
    values, rest = np.zeros((table.n_rows, table.n_columns)), np.arange(table.n_columns)
    if time is None and not view._transformers():
        values, rest = _exact_risk(view, table, others, cause) or (values, rest)
    if len(rest):
        game = Game(predict, table, others, given, rest)
        values[:, rest] = game.shapley_values(n_draws, random_state)
    data = _as_frame(table)
    base = predicted - values.sum(axis=1)
    return Explanation(
        pd.DataFrame(values, data.index, data.columns), base, data, _label(time, given, cause)
    )


def _exact_risk(
    view: SurvivalView, table: Table, background: Table | None, cause: Any
) -> tuple[Floats, Ints] | None:
    """Return the values that have a quick exact form, and the columns that do not."""
    estimator, none = view.estimator, np.empty(0, np.intp)
    if cause is not None and find_cause(estimator.causes_, cause) is None:  # its risk is 0
        return np.zeros((table.n_rows, table.n_columns)), none
    if isinstance(estimator, TreeModel):
        return forest_values(estimator, table, background, cause), none
    if isinstance(estimator, GradientBoostingSurvival):
        return booster_values(estimator, table, background), none
    if is_linear(estimator):
        values, joint = additive_effects(estimator, table)
        if background is not None:
            values -= additive_effects(estimator, background)[0].mean(axis=0)
        return values, joint
    return None


def _as_frame(table: Table) -> pd.DataFrame:
    if isinstance(table.data, pd.DataFrame):
        return table.data.copy()
    columns = {name: table.column(j) for j, name in enumerate(table.names)}
    return pd.DataFrame(columns).infer_objects()


def _label(time: float | None, given: Floats | None, cause: Any) -> str:
    if time is None:
        return "Risk" if cause is None else f"Risk of {cause}"
    event = "the event" if cause is None else cause
    return f"Chance of {event} " + (
        f"by time {time:g}" if given is None else f"in the next {time:g}"
    )
