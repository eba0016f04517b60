"""The curves that a model predicts: for chosen rows, and as one feature varies."""

import warnings
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from typing import Any, Self

import numpy as np
import pandas as pd
from matplotlib.axes import Axes

from sksurv_lite._core.checks import check_number, check_option
from sksurv_lite._core.typing import Floats
from sksurv_lite._curves.protocol import Tail
from sksurv_lite._curves.step import StepCurves
from sksurv_lite._data.columns import check_same_index
from sksurv_lite._data.table import Table
from sksurv_lite._data.target import check_weights
from sksurv_lite._data.times import check_times
from sksurv_lite._wrapper import SurvivalView, as_survival
from sksurv_lite.metrics._forecasts import cause_of
from sksurv_lite.plot._canvas import (
    COLOURS,
    KINDS,
    MAX_CURVES,
    PLAIN,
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
from sksurv_lite.stats._adjusted import adjusted_curves
from sksurv_lite.stats._what_if import mean_prediction, values_to_try, with_value

_MOST_TIMES, _FEWEST_TIMES = 1000, 100
# A mean of many curves is smooth, so it is read at fewer times: about this many rows x times.
_MEAN_VALUES = 2_000_000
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
        ylabel: str | None = None,
    ) -> None:
        self.curves, self.kind, self.steps = curves, kind, steps
        self.title, self.ylabel = title, ylabel

    def plot(self, ax: Axes | None = None) -> Self:
        """Draw on `ax`, or on a new figure."""
        ax = self._open(ax, (width_for(self.curves), 4))
        self.lines_ = draw_curves(ax, self.curves, self.title, self.steps)
        label_curve_axes(ax, self.kind)
        if self.ylabel is not None:
            ax.set_ylabel(self.ylabel, **PLAIN)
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
    ylabel : str, optional
        The label of the y axis, if it is not that of `kind`.

    Attributes
    ----------
    lines_ : list of Line2D
        The curves drawn.

    Examples
    --------
    >>> from sksurv_lite import CoxPH
    >>> from sksurv_lite.datasets import load_gbsg2
    >>> X, y = load_gbsg2()
    >>> display = PredictedCurveDisplay.from_estimator(CoxPH().fit(X, y), X[:2])
    >>> [curve.label for curve in display.curves]
    ['Row 0', 'Row 1']
    """

    @classmethod
    def from_estimator(
        cls,
        estimator: Any,
        X: Any,
        *,
        labels: Any = None,
        kind: str | None = None,
        cause: Any = None,
        times: Any = None,
        given: Any = None,
        tail: Tail = None,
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
        kind : {"survival", "event_probability", "cumulative_hazard"}, optional
            The prediction to draw. The default is survival, or with `cause` the event probability.
        cause : label, optional
            Draw the cumulative incidence of this cause. A `FineGray` draws its own by default.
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
        check_same_index(X=X, labels=labels)
        model, n_rows = as_survival(estimator), Table(X).n_rows
        kind, cause = _read_kind(model, kind, cause)
        check_count(n_rows, "rows", "Pass only the rows to draw.")
        if labels is None:
            labels = X.index if isinstance(X, pd.DataFrame) else range(n_rows)
            labels = [f"Row {as_label(label)}" for label in labels]
        if len(labels) != n_rows:
            raise ValueError(f"labels has {len(labels)} values but X has {n_rows} rows.")
        if training_data is not None and (kind, given is None, tail) != ("survival", True, None):
            raise ValueError("Bands are for kind='survival', without `given` or `tail`.")
        steps = _has_steps(model, X)
        with _grid(model, times, steps and given is None and tail in (None, "flat")) as grid:
            columns = [_predictor(model, kind, cause, tail)(X, grid, given=given)]
            if training_data is not None:
                band = confidence_band(model, *training_data, X, grid, level=level)
                columns += [band["lower"], band["upper"]]
        curves = [
            Curve(as_label(label), grid, *values)
            for label, *values in zip(labels, *columns, strict=True)
        ]
        display = cls(curves, kind=kind, steps=steps, ylabel=_ylabel(kind, cause)).plot(ax)
        if given is not None:
            display.ax_.set_xlabel("Time from now")
        return display


class FeatureEffectDisplay(_ModelCurves):
    """The mean predicted curve, were every row to have each of a few values of one feature.

    The parameters and attributes are those of `PredictedCurveDisplay`, with one curve a value.

    Examples
    --------
    >>> from sksurv_lite import CoxPH
    >>> from sksurv_lite.datasets import load_gbsg2
    >>> X, y = load_gbsg2()
    >>> display = FeatureEffectDisplay.from_estimator(CoxPH().fit(X, y), X, "tgrade")
    >>> [curve.label for curve in display.curves]
    ['I', 'II', 'III']
    """

    @classmethod
    def from_estimator(
        cls,
        estimator: Any,
        X: Any,
        feature: str | int,
        values: Any = None,
        *,
        kind: str | None = None,
        cause: Any = None,
        times: Any = None,
        tail: Tail = None,
        sample_weight: Any = None,
        max_rows: int = 100_000,
        ax: Axes | None = None,
    ) -> Self:
        """Set one feature to each value in turn, and draw the mean curve of the rows.

        Parameters
        ----------
        estimator, kind, cause, times, tail, ax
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
        max_rows : int, default=100_000
            With more rows than this, a fixed random sample stands in, and the figure says so.

        Returns
        -------
        FeatureEffectDisplay
        """
        check_number("max_rows", max_rows, 1, integer=True)
        check_same_index(X=X, sample_weight=sample_weight)
        model, table = as_survival(estimator), Table(X)
        kind, cause = _read_kind(model, kind, cause)
        (position,) = table.find([feature], "feature")
        values = _typical_values(table.column(position)) if values is None else list(values)
        check_count(len(values), "values", "Pass the `values` to draw.")
        weight = check_weights(sample_weight, table.n_rows)
        rows, ylabel = np.flatnonzero(weight), _ylabel(kind, cause)
        if len(rows) > max_rows:
            ylabel += f"\n(mean of {max_rows:,} sampled from {len(rows):,} rows)"
            rows = np.random.default_rng(0).choice(rows, max_rows, replace=False)
        sample, share = table.take(rows), weight[rows] / weight[rows].sum()
        predict, curves = _predictor(model, kind, cause, tail), []
        steps = _has_steps(model, sample.data)
        with _grid(model, times, steps and tail in (None, "flat"), len(rows)) as grid:
            for value in values:
                mean = mean_prediction(predict, with_value(sample, position, value), grid, share)
                curves.append(Curve(as_label(value), grid, mean))
        title = table.names[position]
        return cls(curves, kind=kind, steps=steps, title=title, ylabel=ylabel).plot(ax)


class AdjustedCurveDisplay(_ModelCurves):
    """The curves of `sksurv_lite.stats.adjusted_curves`, with their pointwise bands.

    The parameters and attributes are those of `PredictedCurveDisplay`, with one curve a value.

    Examples
    --------
    >>> from sksurv_lite import CoxPH
    >>> from sksurv_lite.datasets import load_gbsg2
    >>> X, y = load_gbsg2()
    >>> display = AdjustedCurveDisplay.from_estimator(CoxPH().fit(X, y), X, y, "horTh")
    >>> [curve.label for curve in display.curves]
    ['no', 'yes']
    """

    @classmethod
    def from_estimator(
        cls,
        estimator: Any,
        X: Any,
        y: Any,
        column: str | int,
        values: Any = None,
        *,
        kind: str | None = None,
        cause: Any = None,
        times: Any = None,
        ax: Axes | None = None,
        **options: Any,
    ) -> Self:
        """Draw the curve that all rows would have at each value of one column.

        Parameters
        ----------
        estimator, X, y, column, values
            As in `sksurv_lite.stats.adjusted_curves`.
        kind : {"survival", "event_probability"}, optional
            The default is survival, or with `cause` the event probability.
        cause, times, ax
            As in `PredictedCurveDisplay.from_estimator`.
        **options
            `level`, `conf_type`, `tail`, `sample_weight`, `cluster`, `n_bootstrap` and
            `random_state`, as in `adjusted_curves`.

        Returns
        -------
        AdjustedCurveDisplay
        """
        model, table = as_survival(estimator), Table(X)
        kind, cause = _read_kind(model, kind, cause)
        check_option("kind", kind, ("survival", "event_probability"))
        (position,) = table.find([column], "column")
        values = _typical_values(table.column(position), MAX_CURVES) if values is None else values
        check_count(len(values), "values", "Pass the `values` to draw.")
        steps = _has_steps(model, X)
        at_events = steps and options.get("tail") in (None, "flat")
        with _grid(model, times, at_events, table.n_rows) as grid:
            options |= {"values": values, "cause": cause}
            found = adjusted_curves(model, X, y, column, grid, difference=False, **options)
        bands = found[["estimate", "lower", "upper"]].to_numpy().reshape(len(values), -1, 3)
        if kind == "event_probability" and cause is None:
            bands = 1 - bands[:, :, [0, 2, 1]]
        curves = [Curve(as_label(v), grid, *own.T) for v, own in zip(values, bands, strict=True)]
        label = _ylabel(kind, cause)
        ylabel, title = f"Adjusted {label[0].lower()}{label[1:]}", table.names[position]
        return cls(curves, kind=kind, steps=steps, title=title, ylabel=ylabel).plot(ax)


def _read_kind(model: SurvivalView, kind: str | None, cause: Any) -> tuple[str, Any]:
    """Return the prediction to draw, and the cause that it is of."""
    cause = cause_of(model.estimator, cause)
    if cause is not None and kind not in (None, "event_probability"):
        raise ValueError(f"The curve of one cause is its event_probability; got kind={kind!r}.")
    kind = kind or ("survival" if cause is None else "event_probability")
    check_option("kind", kind, KINDS)
    return kind, cause


def _predictor(model: SurvivalView, kind: str, cause: Any, tail: Tail) -> Callable[..., Floats]:
    options = {} if cause is None else {"cause": cause}
    return partial(getattr(model, _METHODS[kind]), tail=tail, **options)


def _ylabel(kind: str, cause: Any) -> str:
    return KINDS[kind] if cause is None else f"Cumulative incidence of {as_label(cause)}"


def _has_steps(model: SurvivalView, X: Any) -> bool:
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", UserWarning)  # the prediction gives them
        return isinstance(model._curves(Table(X).take(np.arange(1)).data), StepCurves)


@contextmanager
def _grid(
    model: SurvivalView, times: Any, moves_only_at_events: bool, n_rows: int = 1
) -> Iterator[Floats]:
    """Give the times at which to predict. On our own grid, an unknown stretch is left blank."""
    if times is not None:
        yield np.unique(check_times(times))
        return
    events = np.union1d(0, model.event_times_)
    count = int(np.clip(_MEAN_VALUES // n_rows, _FEWEST_TIMES, _MOST_TIMES))
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", ".*past the end of follow-up.*Pass tail=")
        if moves_only_at_events:
            yield events[thin(events, count)]
        else:
            yield np.linspace(0, events[-1], count)


def _typical_values(column: Any, most: int = len(COLOURS)) -> list[Any]:
    values = values_to_try(column, len(COLOURS))
    commonest = pd.Series(column).value_counts().index[:most]
    return values if len(values) <= most else [value for value in values if value in commonest]
