"""A hazard ratio, or time ratio, against a continuous column."""

from collections.abc import Mapping
from typing import Any, Self

import numpy as np
import pandas as pd
from matplotlib.axes import Axes

from sksurv_lite._core.checks import check_number
from sksurv_lite._core.typing import Floats
from sksurv_lite._data.columns import as_numbers
from sksurv_lite._data.table import Table
from sksurv_lite.plot._canvas import (
    MAX_CURVES,
    PLAIN,
    REFERENCE,
    Curve,
    Display,
    check_count,
    draw_curves,
    use_log,
    width_for,
)
from sksurv_lite.plot._models import as_label, measure_of, with_level
from sksurv_lite.stats._contrast import contrast
from sksurv_lite.stats._regressions import regression_in
from sksurv_lite.stats._what_if import values_to_try, with_value

_N_POINTS, _MOST_MARKS = 200, 500


class HazardRatioDisplay(Display):
    """A hazard ratio, or time ratio, against a continuous column: the way to show a spline.

    Parameters
    ----------
    curves : list of Curve
        The ratios, with their bands.
    xlabel, ylabel : str
        The labels of the axes.
    ratios : bool, default=True
        Whether the y axis is logarithmic about 1, or linear about 0.
    title : str, optional
        The title of the legend.
    marks : ndarray, optional
        Values of the column, drawn along the x axis to show where the data are.

    Attributes
    ----------
    lines_ : list of Line2D
        The curves drawn.

    Examples
    --------
    >>> from sksurv_lite import CoxPH
    >>> from sksurv_lite.datasets import load_gbsg2
    >>> X, y = load_gbsg2()
    >>> model = CoxPH(formula="horTh + cr(age, df=4)").fit(X, y)
    >>> HazardRatioDisplay.from_estimator(model, X, "age", reference=50).ylabel
    'Hazard ratio against age = 50 (95% interval)'
    """

    def __init__(
        self,
        curves: list[Curve],
        *,
        xlabel: str,
        ylabel: str,
        ratios: bool = True,
        title: str | None = None,
        marks: Floats | None = None,
    ) -> None:
        self.curves, self.xlabel, self.ylabel = curves, xlabel, ylabel
        self.ratios, self.title, self.marks = ratios, title, marks

    @classmethod
    def from_estimator(
        cls,
        estimator: Any,
        X: Any,
        feature: str | int,
        values: Any = None,
        *,
        reference: float | None = None,
        treatment: str | int | None = None,
        at: Mapping[Any, Any] | None = None,
        level: float = 0.95,
        ax: Axes | None = None,
    ) -> Self:
        """Draw the ratio of each value of a column to a reference value, with a pointwise band.

        Parameters
        ----------
        estimator : estimator
            A fitted regression, bare or inside a pipeline or search.
        X : array-like or DataFrame of shape (n_samples, n_features)
            Rows like those of training, which give the range and the typical values.
        feature : str or int
            The numeric column of X on the x axis.
        values : array-like, optional
            Where to draw. The default runs from the 1st to the 99th percentile.
        reference : float, optional
            The value whose ratio is 1. The default is the median.
        treatment : str or int, optional
            Draw instead how the effect of this column depends on `feature`: the ratio of each of
            its levels to its reference level.
        at : dict, optional
            Values of other columns, which matter only if they interact with those drawn. The
            default is the median or the commonest level.
        level : float, default=0.95
            The coverage of the band.
        ax : matplotlib axes, optional
            Where to draw. The default is a new figure.

        Returns
        -------
        HazardRatioDisplay
        """
        model, table = regression_in(estimator), Table(X)
        (position,) = table.find([feature], "feature")
        name = table.names[position]
        seen = as_numbers(table.column(position), f"The feature {name!r}")
        seen = seen[~np.isnan(seen)]
        if treatment is not None and reference is not None:
            raise ValueError("With treatment, the ratio is between its levels: drop `reference`.")
        reference = float(np.median(seen)) if reference is None else reference
        check_number("reference", reference, -np.inf)
        if values is None:
            low, high = np.quantile(seen, [0.01, 0.99])
            # The band narrows to a point at the reference.
            grid = np.union1d(np.linspace(low, high, _N_POINTS), reference)
        else:
            grid = np.unique(as_numbers(values, "values"))
        typical = _typical_row(table, at or {}).take(np.zeros(len(grid), np.intp))
        rows = Table(with_value(typical, position, grid))

        measure, columns = measure_of(model)
        pairs: dict[str | None, tuple[Any, Any]]
        title, pairs = None, {None: (rows.data, with_value(typical, position, reference))}
        against = f"{name} = {reference:g}"
        if treatment is not None:
            (arm,) = table.find([treatment], "treatment")
            title, levels = table.names[arm], values_to_try(table.column(arm), MAX_CURVES)
            known = model._reference_levels().get(title)
            control = levels.pop(levels.index(known) if known in levels else 0)
            check_count(len(levels), "ratios", "treatment must have a few levels.")
            base, against = with_value(rows, arm, control), f"{title} = {as_label(control)}"
            pairs = {as_label(value): (with_value(rows, arm, value), base) for value in levels}
        curves = [
            Curve(label, grid, *contrast(estimator, *pair, level=level)[columns].to_numpy().T)
            for label, pair in pairs.items()
        ]
        marks = np.unique(seen[(grid[0] <= seen) & (seen <= grid[-1])])
        return cls(
            curves,
            xlabel=name,
            ylabel=with_level(f"{measure} against {against}", level, curves[0].lower),
            ratios=columns[0] != "estimate",
            title=title,
            marks=marks[:: 1 + len(marks) // _MOST_MARKS],
        ).plot(ax)

    def plot(self, ax: Axes | None = None) -> Self:
        """Draw on `ax`, or on a new figure."""
        ax = self._open(ax, (width_for(self.curves), 4))
        ax.axhline(float(self.ratios), **REFERENCE)
        self.lines_ = draw_curves(ax, self.curves, self.title, False)
        if self.marks is not None:
            ax.vlines(
                self.marks, 0, 0.025, "0.4", linewidth=0.5, transform=ax.get_xaxis_transform()
            )
        if self.ratios:
            use_log(ax, "y")
        ax.set_xlabel(self.xlabel, **PLAIN)
        ax.set_ylabel(self.ylabel, **PLAIN)
        return self


def _typical_row(table: Table, at: Mapping[Any, Any]) -> Table:
    chosen = {table.find([column], "at")[0]: value for column, value in at.items()}
    row = table.take(np.zeros(1, np.intp))
    for position in range(table.n_columns):
        values = pd.Series(table.column(position)).dropna().infer_objects()
        if position in chosen:
            row = Table(with_value(row, position, chosen[position]))
        elif len(values):
            is_number = values.dtype.kind in "iuf"
            middle = values.quantile(interpolation="lower") if is_number else values.mode()[0]
            row = Table(with_value(row, position, middle))
    return row
