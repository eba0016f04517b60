"""What acting on a model's risks would gain: lift, and decision curves."""

from typing import Any, Self

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.ticker import PercentFormatter

from sksurv_lite.metrics._forecasts import Forecasts, read_held_out
from sksurv_lite.metrics._inputs import read_time
from sksurv_lite.metrics._lift import lift_table
from sksurv_lite.metrics._net_benefit import benefit_table
from sksurv_lite.plot._canvas import REFERENCE, Curve, Display, add_legend, draw_curve
from sksurv_lite.plot._models import model_name


class LiftDisplay(Display):
    """The share of the events that each top share of the rows holds. The diagonal is chance.

    Parameters
    ----------
    table : DataFrame
        The result of `sksurv_lite.metrics.lift_curve`.
    time : float
        Its horizon.
    name : str, optional
        The label in the legend.

    Attributes
    ----------
    line_ : Line2D
        The curve drawn.

    Examples
    --------
    >>> from sksurv_lite import CoxPH
    >>> from sksurv_lite.datasets import load_rossi
    >>> X, y = load_rossi()
    >>> model = CoxPH().fit(X[::2], y[::2])
    >>> len(LiftDisplay.from_estimator(model, X[1::2], y[1::2], 26, given=13).table)
    100
    """

    def __init__(self, table: pd.DataFrame, time: float, *, name: str | None = None) -> None:
        self.table, self.time, self.name = table, time, name

    @classmethod
    def from_estimator(
        cls,
        estimator: Any,
        X: Any,
        y: Any,
        time: float,
        *,
        given: Any = None,
        cause: Any = None,
        censoring: Any = None,
        tail: Any = "flat",
        sample_weight: Any = None,
        name: str | None = None,
        ax: Axes | None = None,
    ) -> Self:
        """Rank rows by their predicted chance of the event by `time`, and draw their lift.

        The other parameters are those of `BrierDisplay.from_estimator`.

        Returns
        -------
        LiftDisplay
        """
        outcome, horizon = read_held_out(estimator, X, y, sample_weight), read_time(time)
        forecasts = Forecasts(estimator, X, outcome, given, cause, censoring=censoring, tail=tail)
        risk = 1 - forecasts.survival(horizon)[:, 0]
        table = lift_table(risk, forecasts.status(horizon).at(0), None)
        return cls(table, horizon[0], name=model_name(estimator, name)).plot(ax)

    def plot(self, ax: Axes | None = None) -> Self:
        """Draw on `ax`, or on a new figure."""
        ax = self._open(ax, (4.8, 4.4))
        if not ax.lines:
            ax.plot([0, 1], [0, 1], **REFERENCE)
        table = self.table.sort_values("share_of_rows")
        x, y = (np.append(0, table[name]) for name in ("share_of_rows", "share_of_events"))
        self.line_ = draw_curve(ax, Curve(self.name, x, y))
        ax.set(xlim=(0, 1), ylim=(0, 1.01), xlabel="Share of the rows, riskiest first")
        ax.set_ylabel(f"Share of the events within {self.time:g}")
        for axis in ax.xaxis, ax.yaxis:
            axis.set_major_formatter(PercentFormatter(1))
        add_legend(ax, [(self.line_, self.name)])
        return self


class DecisionCurveDisplay(Display):
    """Net benefit against the threshold of risk. A model helps where it beats both references.

    Parameters
    ----------
    table : DataFrame
        The result of `sksurv_lite.metrics.net_benefit`.
    time : float
        Its horizon.
    band : bool, default=False
        Whether to draw the pointwise intervals.
    name : str, optional
        The label in the legend.

    Attributes
    ----------
    line_ : Line2D
        The model's curve.

    Examples
    --------
    >>> from sksurv_lite import CoxPH
    >>> from sksurv_lite.datasets import load_rossi
    >>> X, y = load_rossi()
    >>> model = CoxPH().fit(X[::2], y[::2])
    >>> len(DecisionCurveDisplay.from_estimator(model, X[1::2], y[1::2], 52, [0.2, 0.3]).table)
    2
    """

    def __init__(
        self, table: pd.DataFrame, time: float, *, band: bool = False, name: str | None = None
    ) -> None:
        self.table, self.time, self.band, self.name = table, time, band, name

    @classmethod
    def from_estimator(
        cls,
        estimator: Any,
        X: Any,
        y: Any,
        time: float,
        thresholds: Any = None,
        *,
        given: Any = None,
        cause: Any = None,
        tail: Any = "flat",
        sample_weight: Any = None,
        level: float | None = None,
        name: str | None = None,
        ax: Axes | None = None,
    ) -> Self:
        """Draw the net benefit of treating the rows whose risk by `time` reaches each threshold.

        `thresholds` are those of `net_benefit`. The other parameters are those of
        `BrierDisplay.from_estimator`, but there is no band unless `level` is given.

        Returns
        -------
        DecisionCurveDisplay
        """
        outcome, horizon = read_held_out(estimator, X, y, sample_weight), read_time(time)
        forecasts = Forecasts(estimator, X, outcome, given, cause, tail=tail)
        risk, band = 1 - forecasts.survival(horizon)[:, 0], level is not None
        coverage = 0.95 if level is None else level
        table = benefit_table(forecasts.cohort, risk, horizon, thresholds, coverage)
        return cls(table, horizon[0], band=band, name=model_name(estimator, name)).plot(ax)

    def plot(self, ax: Axes | None = None) -> Self:
        """Draw on `ax`, or on a new figure."""
        ax, table = self._open(ax), self.table.sort_values("threshold")
        x, treat_all, *model = table[
            ["threshold", "treat_all", "estimate", "lower", "upper"]
        ].T.values
        is_first = not ax.lines
        top = 1.08 * np.nanmax([*treat_all, *model[2 if self.band else 0], 0.001])
        if is_first:
            (everyone,) = ax.plot(x, treat_all, **REFERENCE)
            nobody = ax.axhline(0, **REFERENCE)
            nobody.set_linestyle(":")
            add_legend(ax, [(everyone, "Treat all"), (nobody, "Treat none")])
        else:
            top = max(top, ax.get_ylim()[1])
        self.line_ = draw_curve(ax, Curve(self.name, x, *model[: 3 if self.band else 1]))
        # Treating all falls without bound, and would flatten the rest.
        ax.set(ylim=(-0.15 * top, top), ylabel="Net benefit")
        ax.set_xlabel(f"Threshold of the risk within {self.time:g}")
        ax.xaxis.set_major_formatter(PercentFormatter(1))
        add_legend(ax, [(self.line_, self.name)])
        return self
