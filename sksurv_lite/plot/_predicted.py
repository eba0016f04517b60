"""The curves that a model predicts: for chosen rows, and as one feature varies."""

import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any, Self

import narwhals as nw
import numpy as np
import pandas as pd
from matplotlib.axes import Axes

from sksurv_lite._core.checks import check_number, check_option
from sksurv_lite._core.typing import Floats
from sksurv_lite._data.features import Table
from sksurv_lite._data.target import check_weights
from sksurv_lite._data.times import check_times
from sksurv_lite._wrapper import SurvivalView, as_survival
from sksurv_lite.parametric import ParametricSurvival
from sksurv_lite.plot._canvas import (
    COLOURS,
    KINDS,
    Curve,
    Display,
    check_count,
    draw_curves,
    label_curve_axes,
    thin,
    width_for,
)
from sksurv_lite.plot._models import as_label
from sksurv_lite.stats import confidence_band

_N_TIMES = 1000
_METHODS = {
    "survival": "predict_survival_function",
    "event_probability": "predict_event_probability",
    "cumulative_hazard": "predict_cumulative_hazard_function",
}


class _ModelCurves(Display):
    def __init__(
        self,
        curves: list[Curve],
        *,
        kind: str = "survival",
        steps: bool = True,
        title: str | None = None,
    ) -> None:
        self.curves, self.kind, self.steps, self.title = curves, kind, steps, title

    def plot(self, ax: Axes | None = None) -> Self:
        """Draw on `ax`, or on a new figure."""
        ax = self._open(ax, (width_for(self.curves), 4))
        self.lines_ = draw_curves(ax, self.curves, self.title, self.steps)
        label_curve_axes(ax, self.kind)
        return self


class PredictedCurveDisplay(_ModelCurves):
    """The predicted curve of each of a few rows.

    Parameters
    ----------
    curves : list of Curve
        One a row.
    kind : {"survival", "event_probability", "cumulative_hazard"}, default="survival"
        What the curves show.
    steps : bool, default=True
        Whether they are step functions.
    title : str, optional
        The title of the legend.

    Attributes
    ----------
    lines_ : list of Line2D
        The curves drawn.
    """

    @classmethod
    def from_estimator(
        cls,
        estimator: Any,
        X: Any,
        *,
        labels: Any = None,
        kind: str = "survival",
        times: Any = None,
        given: Any = None,
        tail: str | None = None,
        training_data: tuple[Any, Any] | None = None,
        level: float = 0.95,
        ax: Axes | None = None,
    ) -> Self:
        """Draw a curve for each row of X.

        Parameters
        ----------
        estimator : estimator
            Any of our fitted estimators, bare or inside a pipeline or search.
        X : array-like or DataFrame of shape (n_samples, n_features)
            At most 21 rows.
        labels : list of str, optional
            One for each row. The default is the index of X.
        kind : {"survival", "event_probability", "cumulative_hazard"}, default="survival"
            The prediction to draw.
        times : array-like, optional
            Where to predict. By default a curve runs to the last event time of training, and
            stops earlier if it is unknown from there on.
        given, tail
            As in `predict_survival_function`.
        training_data : tuple (X, y), optional
            That of a Cox model, to add confidence bands to its survival curves.
        level : float, default=0.95
            Their coverage.
        ax : matplotlib axes, optional
            Where to draw. The default is a new figure.

        Returns
        -------
        PredictedCurveDisplay
        """
        check_option("kind", kind, KINDS)
        model, n_rows = as_survival(estimator), np.shape(X)[0]
        check_count(n_rows, "rows", "Pass only the rows to draw.")
        if labels is None:
            labels = X.index if isinstance(X, pd.DataFrame) else range(n_rows)
            labels = [f"Row {as_label(label)}" for label in labels]
        if len(labels) != n_rows:
            raise ValueError(f"labels has {len(labels)} values but X has {n_rows} rows.")
        if training_data is not None and (kind, given is None, tail) != ("survival", True, None):
            raise ValueError("Bands are for kind='survival', without `given` or `tail`.")
        with _grid(model, times, given is None and tail != "exponential") as grid:
            columns = [getattr(model, _METHODS[kind])(X, grid, given=given, tail=tail)]
            if training_data is not None:
                band = confidence_band(model, *training_data, X, grid, level=level)
                columns += [band["lower"], band["upper"]]
        curves = [
            Curve(as_label(label), grid, *values)
            for label, *values in zip(labels, *columns, strict=True)
        ]
        display = cls(curves, kind=kind, steps=_has_steps(model)).plot(ax)
        if given is not None:
            display.ax_.set_xlabel("Time from now")
        return display


class FeatureEffectDisplay(_ModelCurves):
    """The mean predicted curve, were every row to have each of a few values of one feature.

    The parameters and attributes are those of `PredictedCurveDisplay`, with one curve a value.
    """

    @classmethod
    def from_estimator(
        cls,
        estimator: Any,
        X: Any,
        feature: str | int,
        values: Any = None,
        *,
        kind: str = "survival",
        times: Any = None,
        tail: str | None = None,
        sample_weight: Any = None,
        max_rows: int = 1000,
        ax: Axes | None = None,
    ) -> Self:
        """Set one feature to each value in turn, and draw the mean curve of the rows.

        Parameters
        ----------
        estimator, kind, times, tail, ax
            As in `PredictedCurveDisplay.from_estimator`.
        X : array-like or DataFrame of shape (n_samples, n_features)
            The rows to average over. One row gives that row's own curves.
        feature : str or int
            The column of X to vary.
        values : list, optional
            The default is the 10th, 50th and 90th percentile of a number with many values, and
            otherwise the seven commonest values.
        sample_weight : array-like of shape (n_samples,), optional
            The weight of each row in the mean.
        max_rows : int, default=1000
            With more rows than this, a fixed random sample of them stands in.

        Returns
        -------
        FeatureEffectDisplay
        """
        check_option("kind", kind, KINDS)
        check_number("max_rows", max_rows, 1, integer=True)
        model, table = as_survival(estimator), Table(X)
        (position,) = table.find([feature], "feature")
        values = _typical_values(table.column(position)) if values is None else list(values)
        check_count(len(values), "values", "Pass the `values` to draw.")
        weight = check_weights(sample_weight, table.n_rows)
        rows = np.flatnonzero(weight)
        if len(rows) > max_rows:
            rows = np.random.default_rng(0).choice(rows, max_rows, replace=False)
        sample, share = table.take(rows), weight[rows] / weight[rows].sum()
        predict, curves = getattr(model, _METHODS[kind]), []
        with _grid(model, times, tail != "exponential") as grid:
            for value in values:
                predicted = predict(_with_value(sample, position, value), grid, tail=tail)
                curves.append(Curve(as_label(value), grid, share @ predicted))
        title = table.names[position]
        return cls(curves, kind=kind, steps=_has_steps(model), title=title).plot(ax)


def _has_steps(model: SurvivalView) -> bool:
    return not isinstance(model.estimator, ParametricSurvival)


@contextmanager
def _grid(model: SurvivalView, times: Any, moves_only_at_events: bool) -> Iterator[Floats]:
    """Give the times at which to predict. On our own grid, an unknown stretch is left blank."""
    if times is not None:
        yield np.unique(check_times(times))
        return
    events = np.union1d(0, model.event_times_)
    is_stepped = moves_only_at_events and _has_steps(model)
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", ".*past the end of follow-up.*Pass tail=")
        yield events[thin(events, _N_TIMES)] if is_stepped else np.linspace(0, events[-1], _N_TIMES)


def _typical_values(column: Any) -> list[Any]:
    values = pd.Series(column).dropna().infer_objects()
    if values.dtype.kind in "iuf" and values.nunique() > len(COLOURS):
        found = values.quantile([0.1, 0.5, 0.9], interpolation="nearest").tolist()
        rounded = [float(f"{v:.3g}") if isinstance(v, float) else v for v in found]
        is_close = np.abs(np.subtract(rounded, found)).max() <= np.ptp(found) / 100
        return sorted(set(rounded if is_close else found))
    counts = values.value_counts()
    return counts[counts > 0].index[: len(COLOURS)].sort_values().tolist()


def _with_value(table: Table, position: int, value: Any) -> Any:
    """Return a copy of X in which one column is `value` throughout."""
    X = table.data
    if isinstance(X, pd.DataFrame):
        X, dtype = X.copy(), X.dtypes.iloc[position]
        is_level = isinstance(dtype, pd.CategoricalDtype) and value in dtype.categories
        X.isetitem(position, pd.Series(value, X.index, dtype if is_level else None))
    elif table.labels is not None:
        X = nw.from_native(X).with_columns(nw.lit(value).alias(table.labels[position])).to_native()
    else:
        X = X.astype(float if X.dtype.kind in "biuf" else object)
        X[:, position] = value
    return X
