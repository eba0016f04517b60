"""Fitted curves over the observed ones."""

from typing import Any, Self

import numpy as np
from matplotlib.axes import Axes
from matplotlib.lines import Line2D

from sksurv_lite._core.checks import check_number, check_option
from sksurv_lite._core.typing import Floats, Ints
from sksurv_lite._curves.protocol import Curves, row_blocks
from sksurv_lite._data.columns import check_same_index
from sksurv_lite._data.groups import learn_groups
from sksurv_lite._data.outcome import (
    INTERVAL,
    RIGHT,
    Outcome,
    check_same_rows,
    without_zero_weights,
)
from sksurv_lite._data.table import Table
from sksurv_lite._data.target import check_target
from sksurv_lite._wrapper import as_survival
from sksurv_lite.metrics._forecasts import cause_of
from sksurv_lite.nonparametric import KaplanMeier, Turnbull
from sksurv_lite.plot._canvas import (
    COLOURS,
    KINDS,
    Curve,
    Display,
    add_legend,
    as_kind,
    check_count,
    draw_curve,
    label_curve_axes,
    next_style,
    thin,
)
from sksurv_lite.plot._models import group_labels
from sksurv_lite.stats._labels import label_models

_GRID = 200
# What tells models apart once the groups have the colours
_MODEL_DASHES = ("--", ":", "-.", (0, (6, 1, 1, 1, 1, 1)))


class FittedCurveDisplay(Display):
    """Each model's mean curve over Kaplan-Meier's, or Turnbull's for intervals, to judge its fit.

    Parameters
    ----------
    observed : list of Curve
        One step curve a group.
    fitted : dict
        For each model's name, a list of one curve a group.
    kind : {"survival", "event_probability", "cumulative_hazard"}, default="survival"
        What the curves show.
    name : str, default="Observed"
        The label of the observed curves.
    title : str, optional
        The title of the legend.

    Attributes
    ----------
    observed_lines_, lines_ : list of Line2D
        The observed curves, and the fitted ones model after model.

    Examples
    --------
    >>> from sksurv_lite import RoystonParmar, WeibullAFT
    >>> from sksurv_lite.datasets import load_gbsg2
    >>> X, y = load_gbsg2()
    >>> models = {"Weibull": WeibullAFT().fit(X, y), "Spline": RoystonParmar().fit(X, y)}
    >>> len(FittedCurveDisplay.from_estimator(models, X, y, by="horTh").lines_)
    4
    """

    def __init__(
        self,
        observed: list[Curve],
        fitted: dict[str, list[Curve]],
        *,
        kind: str = "survival",
        name: str = "Observed",
        title: str | None = None,
    ) -> None:
        self.observed, self.fitted = observed, fitted
        self.kind, self.name, self.title = kind, name, title

    @classmethod
    def from_estimator(
        cls,
        estimator: Any,
        X: Any,
        y: Any,
        *,
        by: Any = None,
        horizon: float | None = None,
        kind: str = "survival",
        sample_weight: Any = None,
        ax: Axes | None = None,
    ) -> Self:
        """Draw the curve of `y`, and the mean of the curves that each model predicts for X.

        With entry times the mean is over the rows at risk at each time, as Kaplan-Meier's is.

        Parameters
        ----------
        estimator : estimator, or a list or dict of them
            Fitted, bare or inside a pipeline or search. A dict's keys name them.
        X, y, sample_weight
            The rows, as in `fit`. They may be held out.
        by : column or list of columns, optional
            Columns of X whose groups each get their own curves.
        horizon : float, optional
            How far to draw. The default is the end of follow-up, after which step curves are flat.
        kind : {"survival", "event_probability", "cumulative_hazard"}, default="survival"
            S, 1 - S or -log S.
        ax : matplotlib axes, optional
            Where to draw. The default is a new figure.

        Returns
        -------
        FittedCurveDisplay
        """
        check_option("kind", kind, KINDS)
        check_same_index(X=X, y=y, sample_weight=sample_weight)
        models, outcome = label_models(estimator), check_target(y, sample_weight, (RIGHT, INTERVAL))
        check_count(len(models), "models", "Draw fewer.")
        _refuse_one_cause(models, outcome)
        title, groups = _groups(X, by, outcome, len(models))
        if horizon is not None:
            check_number("horizon", horizon, outcome.begin, strict=True)
        grid = np.linspace(outcome.begin, horizon or _end(without_zero_weights(outcome)[0]), _GRID)
        observer = KaplanMeier() if outcome.upper is None else Turnbull()
        observed, fitted = [], {}
        for label, rows in groups.items():
            times, survival = _observed(observer, outcome.take(rows), grid)
            observed.append(as_kind(Curve(label, times, survival), kind))
        for name, model in models.items():
            curves = as_survival(model)._curves(np.empty((len(y), 1)) if X is None else X)
            check_same_rows(curves.n_rows, outcome)
            means = (_mean(curves.take(rows), outcome.take(rows), grid) for rows in groups.values())
            fitted[name] = [as_kind(Curve(name, grid, mean), kind) for mean in means]
        name = "Kaplan-Meier" if outcome.upper is None else "Turnbull"
        return cls(observed, fitted, kind=kind, name=name, title=title).plot(ax)

    def plot(self, ax: Axes | None = None) -> Self:
        """Draw on `ax`, or on a new figure."""
        ax, is_grouped = self._open(ax, (6.4, 4.2)), len(self.observed) > 1
        colours = COLOURS[: len(self.observed)] if is_grouped else ["0.3"]
        plain: dict[str, Any] = {"linestyle": "-", "linewidth": 1.0}
        self.observed_lines_, self.lines_ = [], []
        for curve, colour in zip(self.observed, colours, strict=True):
            self.observed_lines_.append(draw_curve(ax, curve, steps=True, color=colour, **plain))
        entries = [
            (line, c.label) for line, c in zip(self.observed_lines_, self.observed, strict=True)
        ]
        entries.append((Line2D([], [], color="0.3", **plain), self.name))
        for k, (name, curves) in enumerate(self.fitted.items()):
            style = (
                {"color": "0.3", "linestyle": _MODEL_DASHES[k]} if is_grouped else next_style(ax)
            )
            entries.append((Line2D([], [], **style), name))
            for curve, colour in zip(curves, colours, strict=True):
                own = style | {"color": colour} if is_grouped else style
                self.lines_.append(draw_curve(ax, curve, **own))
        add_legend(ax, entries, self.title)
        label_curve_axes(ax, self.kind)
        return self


def _refuse_one_cause(models: dict[str, Any], outcome: Outcome) -> None:
    """A curve of one cause would look like a very bad fit to that of any event."""
    for name, model in models.items():
        cause = cause_of(as_survival(model).estimator, None)
        if cause is None or outcome.causes is None:
            continue
        if (outcome.event & ~outcome.has_cause(cause) & (outcome.weight > 0)).any():
            raise ValueError(
                f"{name} has a curve for the cause {cause!r} only, but the observed curve is of "
                "any event in y. Judge it with CalibrationDisplay, or draw a CauseSpecific."
            )


def _groups(
    X: Any, by: Any, outcome: Outcome, n_models: int
) -> tuple[str | None, dict[str | None, Ints]]:
    """Return the legend's title, and the rows with weight of each group."""
    used = outcome.weight > 0
    rows = np.flatnonzero(used)
    if by is None:
        return None, {None: rows}
    table = Table(X)
    check_same_rows(table.n_rows, outcome)
    grouping, codes = learn_groups(table, table.find(by, "by"), used)
    levels = grouping.labels
    if len(levels) > len(COLOURS) or n_models > len(_MODEL_DASHES):
        raise ValueError(
            f"With by, the picture holds {len(COLOURS)} groups and {len(_MODEL_DASHES)} models; "
            f"got {len(levels):,} and {n_models}. Bin or merge the values, or draw fewer models."
        )
    labels = group_labels(levels)
    return ", ".join(levels.columns), {label: rows[codes == k] for k, label in enumerate(labels)}


def _end(outcome: Outcome) -> float:
    return float(np.where(outcome.event, outcome.latest, outcome.time).max())


def _observed(observer: Any, outcome: Outcome, grid: Floats) -> tuple[Floats, Floats]:
    observer.fit(None, outcome.as_target(), outcome.weight)
    end = min(_end(outcome), grid[-1])
    times = np.union1d(observer.event_times_[thin(observer.event_times_)], [*grid, end])
    times = times[times <= end]
    return times, observer.predict_survival_function(None, times, tail="flat")[0]


def _mean(curves: Curves, outcome: Outcome, grid: Floats) -> Floats:
    """Chain the mean chance of each step, among the rows that are expected or seen to reach it."""
    lasted, reached = np.zeros((2, len(grid) - 1))
    start = 0.0
    for rows in row_blocks(curves.n_rows, 8 * len(grid)):
        survival, own = curves.take(rows).survival(grid, None, "flat"), outcome.take(rows)
        before, after = survival[:, :-1], survival[:, 1:]
        start += own.weight @ survival[:, 0] / outcome.weight.sum()
        if own.entry is not None:
            after = np.divide(after, before, out=np.zeros(after.shape), where=before > 0)
            last = np.where(own.event, own.latest, own.time)
            before = (own.entry[:, None] < grid[1:]) & (grid[:-1] < last[:, None])
            after *= before
        lasted += own.weight @ after
        reached += own.weight @ before
    steps = np.divide(lasted, reached, out=np.ones(len(lasted)), where=reached > 0)
    mean = np.cumprod(np.append(start if outcome.entry is None else 1, steps))
    return mean if outcome.entry is None else np.where(grid <= _end(outcome), mean, np.nan)
