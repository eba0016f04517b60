"""A backtest's forecasts and scores, from one cut-off to the next."""

from typing import Self

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.dates import ConciseDateFormatter

from sksurv_lite._core.checks import check_option
from sksurv_lite.plot._canvas import REFERENCE, Curve, Display, add_legend, draw_curve

_LABELS = {"predicted": "Share with the event", "brier": "Brier score", "auc": "AUC"}


class BacktestDisplay(Display):
    """Predicted and observed shares of events, or a score, at each cut-off of a backtest.

    Parameters
    ----------
    table : DataFrame
        The result of `sksurv_lite.model_selection.backtest`.
    kind : {"predicted", "brier", "auc"}, default="predicted"
        The column to draw. "predicted" comes with the observed share.
    name : str, optional
        The label in the legend.

    Attributes
    ----------
    line_ : Line2D
        The column drawn.
    observed_ : Line2D or None
        The observed share, unless the axes already show it.

    Examples
    --------
    >>> table = pd.DataFrame({"predicted": [0.1, 0.12], "observed": [0.11, 0.1]}, index=[12, 24])
    >>> BacktestDisplay(table).plot().ax_.get_xlabel()
    'Cut-off'
    """

    def __init__(
        self, table: pd.DataFrame, *, kind: str = "predicted", name: str | None = None
    ) -> None:
        self.table, self.kind, self.name = table, kind, name

    def plot(self, ax: Axes | None = None) -> Self:
        """Draw on `ax`, or on a new figure. Several backtests may share one `ax`."""
        check_option("kind", self.kind, _LABELS)
        table = self.table
        if table.index.dtype.kind not in "iuf":
            dates = pd.to_datetime(table.index.astype(str), format="ISO8601", utc=True)
            table = table.set_axis(dates.tz_localize(None))
        table = table.sort_index()
        ax, x = self._open(ax), table.index.to_numpy()
        self.observed_, name = None, self.name
        if self.kind == "predicted":
            name = name or "Predicted"
            observed = table["observed"].to_numpy()
            if not any(np.array_equal(line.get_ydata(), observed) for line in ax.lines):
                (self.observed_,) = ax.plot(x, observed, marker="s", markersize=5, **REFERENCE)
                add_legend(ax, [(self.observed_, "Observed")])
        values = table[self.kind].to_numpy()
        self.line_ = draw_curve(ax, Curve(name, x, values), marker="o", markersize=4)
        add_legend(ax, [(self.line_, name)])
        if x.dtype.kind == "M":
            ax.xaxis.set_major_formatter(ConciseDateFormatter(ax.xaxis.get_major_locator()))
        if self.kind != "auc":  # from 0, so that a small gap looks small
            ax.update_datalim([(ax.dataLim.x0, 0)])
            self.line_.sticky_edges.y[:] = [0]
            ax.autoscale_view()
        ax.set(xlabel="Cut-off", ylabel=_LABELS[self.kind])
        return self
