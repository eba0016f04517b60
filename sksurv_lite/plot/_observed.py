"""Kaplan-Meier and Nelson-Aalen curves by group."""

from collections.abc import Iterator
from typing import Any, Self

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.ticker import MaxNLocator

from sksurv_lite._core.checks import check_option
from sksurv_lite._core.typing import Floats
from sksurv_lite._data.times import check_times
from sksurv_lite.nonparametric import KaplanMeier, NelsonAalen
from sksurv_lite.plot._canvas import (
    KINDS,
    PLAIN,
    Curve,
    Display,
    check_count,
    draw_curves,
    label_curve_axes,
    thin,
    use_log_x,
    width_for,
)
from sksurv_lite.plot._models import as_label, estimator_in

# More censoring times than this would smear their marks into a bar.
_MOST_MARKS = 500


class SurvivalCurveDisplay(Display):
    """Observed curves by group, with bands, censor marks and a table of the numbers at risk.

    Parameters
    ----------
    curves : list of Curve
        One step curve a group.
    kind : {"survival", "event_probability", "cumulative_hazard"}, default="survival"
        What the curves show.
    censored : list of Curve, optional
        The censor marks of each group.
    at_risk : DataFrame, optional
        A row for each group and a column for each time.
    title : str, optional
        The title of the legend.

    Attributes
    ----------
    lines_ : list of Line2D
        The curves drawn.
    at_risk_axes_ : list of axes
        One for each line of the table, whose tick labels are the numbers.
    """

    def __init__(
        self,
        curves: list[Curve],
        *,
        kind: str = "survival",
        censored: list[Curve] | None = None,
        at_risk: pd.DataFrame | None = None,
        title: str | None = None,
    ) -> None:
        self.curves, self.kind, self.title = curves, kind, title
        self.censored, self.at_risk = censored, at_risk

    @classmethod
    def from_estimator(
        cls,
        estimator: Any,
        *,
        kind: str | None = None,
        level: float | None = 0.95,
        censor_marks: bool | None = None,
        at_risk: Any = True,
        name: str | None = None,
        ax: Axes | None = None,
    ) -> Self:
        """Draw the curve of each group.

        Parameters
        ----------
        estimator : estimator
            A fitted `KaplanMeier` or `NelsonAalen`, bare or inside a pipeline or search.
        kind : {"survival", "event_probability", "cumulative_hazard"}, optional
            S, 1 - S or -log S. The default is S for `KaplanMeier`, and -log S for `NelsonAalen`.
        level : float or None, default=0.95
            The coverage of the pointwise bands. None leaves them out.
        censor_marks : bool, optional
            Whether to mark censoring. The default does unless a group has over 500 such times.
        at_risk : bool or array-like, default=True
            Whether to add the table, or the times at which to count. They become the ticks.
        name : str, optional
            The label of the curve of an estimator without `by`.
        ax : matplotlib axes, optional
            Where to draw. The default is a new figure.

        Returns
        -------
        SurvivalCurveDisplay
        """
        groups = _Groups(estimator, name)
        if kind is None:
            kind = "cumulative_hazard" if isinstance(groups.estimator, NelsonAalen) else "survival"
        check_option("kind", kind, KINDS)
        curves, marks = [], []
        for label, table in groups.tables(level=0.95 if level is None else level):
            time, survival = table["time"], table["survival"]
            kept = thin(time)
            columns = ("survival",) if level is None else ("survival", "lower", "upper")
            y, *band = (_as_kind(np.append(1, table[c][kept]), kind) for c in columns)
            band = band if kind == "survival" else band[::-1]
            curves.append(Curve(label, np.append(0, time[kept]), y, *band))
            marked = np.flatnonzero(table["censored"])
            if censor_marks is None and len(marked) > _MOST_MARKS:
                censor_marks = False
            marked = marked[thin(time[marked], _MOST_MARKS)]
            marks.append(Curve(label, time[marked], _as_kind(survival[marked], kind)))
        end = max(curve.x[-1] for curve in curves)
        return cls(
            curves,
            kind=kind,
            censored=marks if censor_marks or censor_marks is None else None,
            at_risk=None if at_risk is False or at_risk is None else groups.at_risk(at_risk, end),
            title=groups.title,
        ).plot(ax)

    def plot(self, ax: Axes | None = None) -> Self:
        """Draw on `ax`, or on a new figure."""
        table_height = 0 if self.at_risk is None else 0.2 * (len(self.at_risk) + 1)
        ax = self._open(ax, (width_for(self.curves, self.at_risk is not None), 3.8 + table_height))
        self.lines_ = draw_curves(ax, self.curves, self.title, steps=True)
        for line, marks in zip(self.lines_, self.censored or [], strict=False):
            ax.plot(marks.x, marks.y, "|", color=line.get_color(), markersize=6, mew=0.7)
        label_curve_axes(ax, self.kind)
        self.at_risk_axes_ = [] if self.at_risk is None else self._draw_table(ax, self.at_risk)
        return self

    def _draw_table(self, ax: Axes, table: pd.DataFrame) -> list[Any]:
        """Write each line as the tick labels of an axis, which stay aligned under any zoom."""
        size, times = 0.9 * plt.rcParams["font.size"], table.columns.to_numpy(float)
        counts = [[_as_count(count) for count in row] for row in table.to_numpy()]
        indent = -size * (1 + 0.32 * max(len(row[0]) for row in counts))

        def write(text: str, x: float, depth: float, **style: Any) -> None:
            style |= {"xycoords": "axes fraction", "textcoords": "offset points", "va": "top"}
            ax.annotate(text, (0, 0), (x, -depth), size=size, **style, **PLAIN)

        ax.set_xticks(times)
        if not ax.child_axes:
            write("Number at risk", indent + size, 4 * size, weight="bold")
        for line, curve, row in zip(self.lines_, self.curves, counts, strict=True):
            depth = size * (5.5 + 1.4 * len(ax.child_axes))
            axis = ax.secondary_xaxis("bottom")
            axis.spines["bottom"].set_visible(False)
            axis.set_xticks(times, row)
            axis.tick_params(length=0, pad=depth, labelsize=size)
            write(curve.label or "", indent, depth, ha="right", color=line.get_color())
        return ax.child_axes[-len(counts) :]


class LogLogDisplay(Display):
    """log(-log S) against log time. Proportional hazards give parallel curves; Weibull, straight.

    Parameters
    ----------
    curves : list of Curve
        One step curve a group, against time.
    title : str, optional
        The title of the legend.

    Attributes
    ----------
    lines_ : list of Line2D
        The curves drawn.
    """

    def __init__(self, curves: list[Curve], *, title: str | None = None) -> None:
        self.curves, self.title = curves, title

    @classmethod
    def from_estimator(
        cls, estimator: Any, *, name: str | None = None, ax: Axes | None = None
    ) -> Self:
        """Draw the curve of each group, wherever time is above 0 and S is between 0 and 1.

        Parameters
        ----------
        estimator, name, ax
            As in `SurvivalCurveDisplay.from_estimator`.

        Returns
        -------
        LogLogDisplay
        """
        groups, curves = _Groups(estimator, name), []
        for label, table in groups.tables():
            time, survival = table["time"], table["survival"]
            kept = np.flatnonzero((time > 0) & (survival > 0) & (survival < 1))
            kept = kept[thin(np.log(time[kept]))]
            curves.append(Curve(label, time[kept], np.log(-np.log(survival[kept]))))
        if not any(len(curve.x) for curve in curves):
            raise ValueError("The log-log plot needs an event after time 0 that some row outlasts.")
        return cls(curves, title=groups.title).plot(ax)

    def plot(self, ax: Axes | None = None) -> Self:
        """Draw on `ax`, or on a new figure."""
        ax = self._open(ax, (width_for(self.curves), 4))
        self.lines_ = draw_curves(ax, self.curves, self.title, steps=True)
        use_log_x(ax)
        ax.set(xlabel="Time (log scale)", ylabel="log(\N{MINUS SIGN}log survival)")
        return self


class _Groups:
    """The life table of an estimator, group by group."""

    def __init__(self, model: Any, name: str | None) -> None:
        description = "KaplanMeier or NelsonAalen (for other models, see PredictedCurveDisplay)"
        self.estimator = estimator_in(model, KaplanMeier | NelsonAalen, description)
        grouping = self.estimator._grouping
        self.n_by, self.title, self.labels = 0, None, [name]
        if grouping is not None:
            levels = grouping.labels
            check_count(len(levels), "groups", "Bin or merge the values of `by`.")
            self.n_by, self.title = levels.shape[1], ", ".join(levels.columns)
            self.labels = [", ".join(map(as_label, row)) for row in levels.itertuples(index=False)]

    def tables(self, **options: Any) -> Iterator[tuple[str | None, dict[str, Floats]]]:
        """Yield each group's label and its columns of `summary`."""
        summary = self.estimator.summary(**options)
        by = summary.iloc[:, : self.n_by]  # by position, as a group may be called "time"
        starts = np.flatnonzero((by != by.shift()).any(axis=1).to_numpy())[1:]
        columns = summary.iloc[:, self.n_by :]
        parts = {name: np.split(values.to_numpy(), starts) for name, values in columns.items()}
        for k, label in enumerate(self.labels):
            yield label, {name: part[k] for name, part in parts.items()}

    def at_risk(self, times: Any, end: float) -> pd.DataFrame:
        """Count at `times`, or at round times up to `end` if that is True."""
        if times is True:
            times = MaxNLocator(7, steps=[1, 2, 5, 10]).tick_values(0, end or 1)
            times = times[times <= end]
        times = np.unique(check_times(times, "at_risk"))
        counts = [table["at_risk"] for _, table in self.tables(times=times)]
        return pd.DataFrame(counts, index=self.labels, columns=times)


def _as_kind(survival: Floats, kind: str) -> Floats:
    if kind == "cumulative_hazard":
        return -np.log(np.where(survival > 0, survival, np.nan))
    return survival if kind == "survival" else 1 - survival


def _as_count(weight: float) -> str:
    return f"{weight:,.0f}" if weight >= 100 else f"{weight:.3g}"
