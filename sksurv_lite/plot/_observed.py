"""Kaplan-Meier, Nelson-Aalen and Turnbull curves by group."""

from collections.abc import Sequence
from typing import Any, Self

import numpy as np
import pandas as pd
from matplotlib.axes import Axes

from sksurv_lite._core.checks import check_option
from sksurv_lite._core.typing import Floats
from sksurv_lite.nonparametric import KaplanMeier, NelsonAalen, Turnbull
from sksurv_lite.plot._at_risk import LINE_INCHES, count_lines, draw_tables
from sksurv_lite.plot._canvas import (
    KINDS,
    PLAIN,
    REFERENCE,
    Curve,
    Display,
    as_kind,
    draw_curves,
    label_curve_axes,
    thin,
    use_log,
    width_for,
)
from sksurv_lite.plot._groups import Groups

# More censoring times than this would smear their marks into a bar.
_MOST_MARKS = 500
_ACCEPTED = (
    "KaplanMeier, NelsonAalen or Turnbull (for AalenJohansen see IncidenceDisplay, and for other "
    "models PredictedCurveDisplay)"
)


class SurvivalCurveDisplay(Display):
    """Observed curves by group, with bands, censor marks and a table of the numbers at risk.

    Parameters
    ----------
    curves : list of Curve
        One curve a group.
    kind : {"survival", "event_probability", "cumulative_hazard"}, default="survival"
        What the curves show.
    censored : list of Curve, optional
        The censor marks of each group.
    at_risk : DataFrame, optional
        A row for each group and a column for each time.
    counts : dict of DataFrame, optional
        More tables like `at_risk`, by their headings.
    weighted : bool, default=False
        Whether the tables hold sums of weights, which their headings then say.
    medians : list of float, optional
        The times at which to drop a line from the curves' median.
    note : str, optional
        Text for a free corner, such as a p-value.
    steps : bool, default=True
        Whether the curves are steps, and not straight lines between their points.
    title : str, optional
        The title of the legend.

    Attributes
    ----------
    lines_ : list of Line2D
        The curves drawn.
    at_risk_axes_ : list of axes
        One for each line of the tables, whose tick labels are the numbers.

    Examples
    --------
    >>> from sksurv_lite.datasets import load_gbsg2
    >>> curves = KaplanMeier(by="horTh").fit(*load_gbsg2())
    >>> SurvivalCurveDisplay.from_estimator(curves, pvalue=True, median=True).note
    'Log-rank p = 0.003'
    """

    def __init__(
        self,
        curves: list[Curve],
        *,
        kind: str = "survival",
        censored: list[Curve] | None = None,
        at_risk: pd.DataFrame | None = None,
        counts: dict[str, pd.DataFrame] | None = None,
        weighted: bool = False,
        medians: Sequence[float] = (),
        note: str | None = None,
        steps: bool = True,
        title: str | None = None,
    ) -> None:
        self.curves, self.kind, self.steps, self.title = curves, kind, steps, title
        self.censored, self.medians, self.note = censored, medians, note
        self.at_risk, self.counts, self.weighted = at_risk, counts, weighted

    @classmethod
    def from_estimator(
        cls,
        estimator: Any,
        *,
        kind: str | None = None,
        level: float | None = 0.95,
        censor_marks: bool | None = None,
        at_risk: Any = True,
        table: str | Sequence[str] = "at_risk",
        pvalue: Any = False,
        median: bool = False,
        name: str | None = None,
        ax: Axes | None = None,
    ) -> Self:
        """Draw the curve of each group, from the start of its follow-up.

        Parameters
        ----------
        estimator : estimator
            A fitted `KaplanMeier`, `NelsonAalen` or `Turnbull`, bare or inside a pipeline or
            search. `Turnbull` has no band, marks or table: boxes show where it is not identified.
        kind : {"survival", "event_probability", "cumulative_hazard"}, optional
            S, 1 - S or -log S. The default is -log S for `NelsonAalen`, and otherwise S.
        level : float or None, default=0.95
            The coverage of the pointwise bands. None leaves them out.
        censor_marks : bool, optional
            Whether to mark censoring. The default does unless a group has over 500 such times.
        at_risk : bool or array-like, default=True
            Whether to add the table, or the times at which to count. They become the ticks.
        table : str or list of {"at_risk", "events", "censored"}, default="at_risk"
            What the table counts. Events and censoring are cumulative.
        pvalue : bool, float or test result, default=False
            True prints the p-value of the log-rank test. For a stratified, weighted or robust
            test, pass the result of `logrank_test`.
        median : bool, default=False
            Whether to draw lines to the median of each curve that reaches it.
        name : str, optional
            The label of the curve of an estimator without `by`.
        ax : matplotlib axes, optional
            Where to draw. The default is a new figure.

        Returns
        -------
        SurvivalCurveDisplay
        """
        groups = Groups(estimator, name, KaplanMeier | NelsonAalen | Turnbull, _ACCEPTED)
        if kind is None:
            kind = "cumulative_hazard" if isinstance(groups.estimator, NelsonAalen) else "survival"
        check_option("kind", kind, KINDS)
        options: dict[str, Any] = {"kind": kind, "title": groups.title, "note": groups.note(pvalue)}
        if median:
            options["medians"] = groups.medians()
        if isinstance(groups.estimator, Turnbull):
            curves = [as_kind(curve, kind) for curve in _sloped_curves(groups, level is not None)]
            return cls(curves, steps=False, **options).plot(ax)
        curves, marks = [], []
        tables = groups.tables(level=0.95 if level is None else level)
        for (label, lines), begin in zip(tables, groups.begins, strict=True):
            curves.append(as_kind(step_curve(label, lines, "survival", begin, level), kind))
            marked = np.flatnonzero(lines["censored"])
            if censor_marks is None and len(marked) > _MOST_MARKS:
                censor_marks = False
            marked = marked[thin(lines["time"][marked], _MOST_MARKS)]
            marks.append(
                as_kind(Curve(label, lines["time"][marked], lines["survival"][marked]), kind)
            )
        censored = marks if censor_marks or censor_marks is None else None
        return cls(curves, censored=censored, **options, **groups.counts(at_risk, table)).plot(ax)

    def plot(self, ax: Axes | None = None) -> Self:
        """Draw on `ax`, or on a new figure."""
        tables = {} if self.at_risk is None else {"Number at risk": self.at_risk}
        tables |= self.counts or {}
        tables = {f"{k} (weighted)" if self.weighted else k: v for k, v in tables.items()}
        ax = self._open(
            ax, (width_for(self.curves, bool(tables)), 3.8 + LINE_INCHES * count_lines(tables))
        )
        self.lines_ = draw_curves(ax, self.curves, self.title, steps=self.steps)
        for line, marks in zip(self.lines_, self.censored or [], strict=False):
            ax.plot(marks.x, marks.y, "|", color=line.get_color(), markersize=6, mew=0.7)
        begin = min(curve.x[0] for curve in self.curves)
        label_curve_axes(ax, self.kind, begin)
        if len(self.medians):
            half = np.log(2) if self.kind == "cumulative_hazard" else 0.5
            ax.plot([begin, max(self.medians)], [half, half], **REFERENCE)
            for time in self.medians:
                ax.plot([time, time], [0, half], **REFERENCE)
        if self.note is not None:
            self._write_note(ax, self.note)
        self.at_risk_axes_ = draw_tables(ax, tables, self.lines_)
        return self

    def _write_note(self, ax: Axes, note: str) -> None:
        """Use the left corner that the curves do not start from, and keep the legend out of it."""
        height, side = (0.04, "bottom") if self.kind == "survival" else (0.98, "top")
        ax.text(0.03, height, note, va=side, transform=ax.transAxes, **PLAIN)
        ax.plot([0.05, 0.15, 0.25], [height] * 3, linestyle="None", transform=ax.transAxes)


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

    Examples
    --------
    >>> from sksurv_lite.datasets import load_gbsg2
    >>> curves = KaplanMeier(by="tgrade").fit(*load_gbsg2())
    >>> len(LogLogDisplay.from_estimator(curves).lines_)
    3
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
        groups = Groups(estimator, name, KaplanMeier | NelsonAalen | Turnbull, _ACCEPTED)
        curves = []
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
        use_log(ax, "x")
        ax.set(xlabel="Time (log scale)", ylabel="log(\N{MINUS SIGN}log survival)")
        return self


def step_curve(
    label: str | None, lines: dict[str, Floats], column: str, begin: float, level: float | None
) -> Curve:
    """Return a column of one group's summary from `begin` on, with its band if there is a level."""
    kept, at_begin = thin(lines["time"]), float(column == "survival")
    columns = (column,) if level is None else (column, "lower", "upper")
    heights = (np.append(at_begin, lines[name][kept]) for name in columns)
    return Curve(label, np.append(begin, lines["time"][kept]), *heights)


def _sloped_curves(groups: Groups, has_boxes: bool) -> list[Curve]:
    """Return Turnbull's curves, with a band that opens into a box around each interval."""
    curves, baselines = [], groups.estimator._baselines
    for (label, lines), end in zip(
        groups.split(groups.estimator.intervals()), baselines.ends, strict=False
    ):
        kept = thin(lines["upper"])
        lower, upper = lines["lower"][np.append(0, kept + 1)[:-1]], lines["upper"][kept]
        x = np.concatenate([[baselines.begin], np.column_stack([lower, upper]).repeat(2), [end]])
        levels = np.append(1, lines["survival"][kept]).repeat(4)
        y, least, most = (levels[start : start + len(x)] for start in (1, 2, 0))
        curves.append(Curve(label, x, y, least, most) if has_boxes else Curve(label, x, y))
    return curves
