"""Whether predicted chances come true at every tenure."""

from typing import Any, Self

import numpy as np
import pandas as pd
from matplotlib.axes import Axes

from sksurv_lite._core.checks import check_number
from sksurv_lite.metrics._calibration import bin_rows, calibration_table
from sksurv_lite.metrics._forecasts import Forecasts, read_held_out
from sksurv_lite.metrics._inputs import read_time
from sksurv_lite.plot._canvas import Curve, Display, add_legend, draw_curve
from sksurv_lite.plot._models import model_name


class TenureCalibrationDisplay(Display):
    """Predicted and observed risk, against the time already survived when the forecast was made.

    It shows a model that is right on average but wrong for its newest or its oldest customers.

    Parameters
    ----------
    table : DataFrame
        One line a group of rows: its mean `given`, then the columns of
        `sksurv_lite.metrics.calibration_curve`, which are of survival.
    time : float
        The horizon.
    name : str, optional
        The label of the predictions in the legend.

    Attributes
    ----------
    line_ : Line2D
        The predicted risks.
    observed_ : Line2D or None
        The observed risks, which only the first display on the axes draws.

    Examples
    --------
    >>> from sksurv_lite import CoxPH
    >>> from sksurv_lite.datasets import load_rossi
    >>> X, y = load_rossi()
    >>> weeks = np.resize([0, 13, 26], len(y))
    >>> display = TenureCalibrationDisplay.from_estimator(CoxPH().fit(X, y), X, y, 13, given=weeks)
    >>> display.table["given"].tolist()
    [0.0, 13.0, 26.0]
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
        tail: Any = "flat",
        n_bins: int = 10,
        level: float = 0.95,
        sample_weight: Any = None,
        name: str | None = None,
        ax: Axes | None = None,
    ) -> Self:
        """Group rows by `given`, and draw each group's risk of the event in the next `time`.

        Parameters
        ----------
        estimator, X, y, cause, tail, sample_weight, name, ax
            As in `BrierDisplay.from_estimator`.
        time : float
            The horizon, which counts from `given`.
        given : array-like of shape (n_samples,), optional
            Each row's tenure at its forecast. The default is its entry.
        n_bins, level
            As in `calibration_curve`.

        Returns
        -------
        TenureCalibrationDisplay
        """
        check_number("n_bins", n_bins, 1, integer=True)
        outcome, horizon = read_held_out(estimator, X, y, sample_weight), read_time(time)
        forecasts = Forecasts(estimator, X, outcome, given, cause, tail=tail)
        cohort = forecasts.cohort
        if cohort.given is None or not cohort.is_staggered:
            raise ValueError(
                "Every forecast is made at the same tenure. Pass `given` with one time a row, or a "
                "target with entry times."
            )
        weight = cohort.truth.weight
        bins = bin_rows(cohort.given, weight, n_bins, "quantile")
        table = calibration_table(cohort, forecasts.survival(horizon)[:, 0], horizon, bins, level)
        table.insert(
            0, "given", np.bincount(bins, weight * cohort.given) / np.bincount(bins, weight)
        )
        return cls(table, horizon[0], name=model_name(estimator, name)).plot(ax)

    def plot(self, ax: Axes | None = None) -> Self:
        """Draw on `ax`, or on a new figure."""
        ax, x = self._open(ax), self.table["given"].to_numpy()
        risks = 1 - self.table[["predicted", "observed", "lower", "upper"]].to_numpy().T
        self.observed_ = None
        if not ax.lines:
            (self.observed_,) = ax.plot(x, risks[1], "o", color="0.25", markersize=4, zorder=3)
            ax.vlines(x, risks[2], risks[3], color="0.25", linewidth=0.9)
            add_legend(ax, [(self.observed_, "Observed")])
        self.line_ = draw_curve(ax, Curve(self.name, x, risks[0]))
        ax.update_datalim([(x[0], 0)])
        ax.autoscale_view()
        ax.set(xlabel="Tenure at the forecast", ylabel=f"Risk in the next {self.time:g}")
        add_legend(ax, [(self.line_, self.name)])
        return self
