"""Cumulative incidences of competing causes: by group, and stacked."""

from collections.abc import Sequence
from typing import Any, Self

import matplotlib.pyplot as plt
import numpy as np
from matplotlib.axes import Axes

from sksurv_lite._core.checks import listing
from sksurv_lite._data.outcome import find_cause
from sksurv_lite.nonparametric import AalenJohansen
from sksurv_lite.plot._canvas import COLOURS, PLAIN, Curve, Display, add_legend, check_count
from sksurv_lite.plot._groups import Groups
from sksurv_lite.plot._models import as_label
from sksurv_lite.plot._observed import SurvivalCurveDisplay, step_curve

_HATCHES = (None, "//", "..")


class IncidenceDisplay(SurvivalCurveDisplay):
    """The cumulative incidence of a cause by group, with bands and a table of the numbers at risk.

    Parameters
    ----------
    curves : list of Curve
        The step curves.
    cause : label, optional
        The cause that they all show.
    **options
        As in `SurvivalCurveDisplay`, whose attributes it also has.

    Examples
    --------
    >>> from sksurv_lite import make_target
    >>> y = make_target(time=[1, 2, 3, 4], event=["a", "b", "open", "a"], censored_value="open")
    >>> display = IncidenceDisplay.from_estimator(AalenJohansen().fit(None, y), cause="a")
    >>> display.ax_.get_ylabel()
    'Cumulative incidence of a'
    """

    def __init__(self, curves: list[Curve], *, cause: Any = None, **options: Any) -> None:
        super().__init__(curves, kind="event_probability", **options)
        self.cause = cause

    @classmethod
    def from_estimator(  # type: ignore[override]
        cls,
        estimator: Any,
        *,
        cause: Any = None,
        level: float | None = 0.95,
        at_risk: Any = True,
        table: str | Sequence[str] = "at_risk",
        pvalue: Any = False,
        name: str | None = None,
        ax: Axes | None = None,
    ) -> Self:
        """Draw the incidence in each group.

        Parameters
        ----------
        estimator : estimator
            A fitted `AalenJohansen`, bare or inside a pipeline or search.
        cause : label, optional
            The cause to draw, and to count in the table. The default draws them all.
        pvalue : bool, float or test result, default=False
            True prints the p-value of Gray's test for `cause`.
        level, at_risk, table, name, ax
            As in `SurvivalCurveDisplay.from_estimator`.

        Returns
        -------
        IncidenceDisplay
        """
        groups = Groups(estimator, name, AalenJohansen, "AalenJohansen")
        causes, title = groups.estimator.causes_, groups.title
        if cause is not None:
            groups.cause = find_cause(causes, cause)
            if groups.cause is None:
                raise ValueError(f"cause must be one of {listing(causes)}; got {cause!r}.")
        elif pvalue is True:
            raise ValueError("pvalue=True needs a cause, as Gray's test is of one cause.")
        else:
            title = "cause" if title is None else f"{title}: cause"
        curves = [
            curve._replace(label=label)
            if cause is not None
            else curve._replace(label=curve.label if label is None else f"{label}: {curve.label}")
            for label, own in _incidences(groups, level)
            for position, curve in enumerate(own)
            if groups.cause in (None, position)
        ]
        check_count(len(curves), "curves", "Choose one cause, of a target that has events.")
        options = {"title": title, "note": groups.note(pvalue), **groups.counts(at_risk, table)}
        return cls(curves, cause=cause, **options).plot(ax)

    def plot(self, ax: Axes | None = None) -> Self:
        """Draw on `ax`, or on a new figure."""
        super().plot(ax)
        of_cause = "" if self.cause is None else f" of {as_label(self.cause)}"
        self.ax_.set_ylabel(f"Cumulative incidence{of_cause}", **PLAIN)
        return self


class StackedIncidenceDisplay(Display):
    """The incidences of all causes, one on another. What is left above them has had no event.

    Parameters
    ----------
    panels : dict
        For each group's label, a list of one step Curve a cause, all at the same times.

    Attributes
    ----------
    axes_ : list of axes
        One for each group.

    Examples
    --------
    >>> from sksurv_lite import make_target
    >>> y = make_target(time=[1, 2, 3, 4], event=["a", "b", "open", "a"], censored_value="open")
    >>> len(StackedIncidenceDisplay.from_estimator(AalenJohansen().fit(None, y)).axes_)
    1
    """

    def __init__(self, panels: dict[str | None, list[Curve]]) -> None:
        self.panels = panels

    @classmethod
    def from_estimator(cls, estimator: Any, *, group: Any = None, ax: Axes | None = None) -> Self:
        """Draw a panel for each group.

        Parameters
        ----------
        estimator : estimator
            A fitted `AalenJohansen`, bare or inside a pipeline or search.
        group : label or tuple, optional
            The one group to draw, with a level for each column of `by`.
        ax : matplotlib axes, optional
            Where to draw one group. The default is a new figure.

        Returns
        -------
        StackedIncidenceDisplay
        """
        groups = Groups(estimator, None, AalenJohansen, "AalenJohansen")
        check_count(len(groups.estimator.causes_), "causes", "Merge the rare ones.")
        panels = dict(_incidences(groups, None))
        if group is not None:
            label = ", ".join(map(as_label, group if isinstance(group, tuple) else [group]))
            if label not in panels:
                raise ValueError(f"group must be one of {listing(panels)}; got {group!r}.")
            panels = {label: panels[label]}
        return cls(panels).plot(ax)

    def plot(self, ax: Axes | None = None) -> Self:
        """Draw on `ax`, or on a new figure."""
        if ax is not None and len(self.panels) > 1:
            raise ValueError(f"One axes holds one group: pass group=, from {listing(self.panels)}.")
        n_columns = min(len(self.panels), 3)
        n_rows = -(-len(self.panels) // n_columns)
        self.axes_: list[Axes] = [] if ax is None else [ax]
        if ax is None:
            figure = plt.figure(
                figsize=(3.4 + 2.6 * n_columns, 0.8 + 3 * n_rows), layout="constrained"
            )
            for k in range(len(self.panels)):
                first = self.axes_[0] if k else None
                self.axes_.append(figure.add_subplot(n_rows, n_columns, k + 1, sharex=first))
        for k, (axes, (label, curves)) in enumerate(
            zip(self.axes_, self.panels.items(), strict=True)
        ):
            layers = _stack(self._open(axes), curves)
            axes.set(xlabel="Time", ylabel="" if k % n_columns else "Share of rows", ylim=(0, 1))
            axes.set_title(label or "", size="medium", **PLAIN)
            if k == n_columns - 1:
                add_legend(axes, layers[::-1], beside=True)
        self.ax_ = self.axes_[0]
        return self


def _incidences(groups: Groups, level: float | None) -> list[tuple[str | None, list[Curve]]]:
    """Return each group's label and its curves, which are labelled by cause."""
    found, tables = [], groups.tables(level=0.95 if level is None else level)
    for (label, lines), begin in zip(tables, groups.begins, strict=True):
        curves = []
        for cause in groups.estimator.causes_.tolist():
            is_own = lines["cause"] == cause
            own = {name: values[is_own] for name, values in lines.items()}
            curves.append(step_curve(as_label(cause), own, "incidence", begin, level))
        found.append((label, curves))
    return found


def _stack(ax: Axes, curves: list[Curve]) -> list[tuple[Any, str | None]]:
    """Fill a layer for each cause and one for no event, and return them with their labels."""
    time = curves[0].x
    edges = np.cumsum([np.zeros(len(time)), *(curve.y for curve in curves)], axis=0)
    layers: list[tuple[Any, str | None]] = []
    for k, curve in enumerate(curves):
        hatch, colour = divmod(k, len(COLOURS))
        style: dict[str, Any] = {
            "facecolor": COLOURS[colour],
            "hatch": _HATCHES[hatch],
            "alpha": 0.8,
        }
        layers.append(
            (ax.fill_between(time, edges[k], edges[k + 1], step="post", **style), curve.label)
        )
    layers.append((ax.fill_between(time, edges[-1], 1, step="post", facecolor="0.92"), "No event"))
    ax.margins(x=0)
    return layers
