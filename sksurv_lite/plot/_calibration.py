"""Whether the chances that a model predicts for held-out rows come true."""

from typing import Any, Self

import pandas as pd
from matplotlib.axes import Axes

from sksurv_lite.metrics._calibration import bin_rows, calibration_table, has_one_row_a_subject
from sksurv_lite.metrics._forecasts import Forecasts, read_held_out
from sksurv_lite.metrics._inputs import read_time
from sksurv_lite.metrics._recalibration import smooth_table
from sksurv_lite.plot._canvas import PLAIN, REFERENCE, Curve, Display, add_legend, draw_curve
from sksurv_lite.plot._models import model_name


class CalibrationDisplay(Display):
    """Observed against predicted survival at one time. Good calibration is on the diagonal.

    Parameters
    ----------
    table : DataFrame
        The result of `sksurv_lite.metrics.calibration_curve`.
    time : float
        Its horizon.
    smooth : DataFrame, optional
        The result of `sksurv_lite.metrics.smooth_calibration_curve`, to draw through the groups.
    cause : label, optional
        The cause that the tables are of. The axes then show its incidence, and not survival.
    name : str, optional
        The label in the legend.

    Attributes
    ----------
    line_ : Line2D
        The groups drawn.
    intervals_ : LineCollection
        Their intervals.
    smooth_line_ : Line2D or None
        The smooth curve.

    Examples
    --------
    >>> from sksurv_lite import CoxPH
    >>> from sksurv_lite.datasets import load_rossi
    >>> X, y = load_rossi()
    >>> model = CoxPH().fit(X[::2], y[::2])
    >>> len(CalibrationDisplay.from_estimator(model, X[1::2], y[1::2], 52, n_bins=4).table)
    4
    """

    def __init__(
        self,
        table: pd.DataFrame,
        time: float,
        *,
        smooth: pd.DataFrame | None = None,
        cause: Any = None,
        name: str | None = None,
    ) -> None:
        self.table, self.time, self.smooth, self.cause, self.name = table, time, smooth, cause, name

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
        smooth: bool = False,
        n_bins: int = 10,
        strategy: str = "quantile",
        level: float = 0.95,
        sample_weight: Any = None,
        name: str | None = None,
        ax: Axes | None = None,
    ) -> Self:
        """Group rows by their predicted S(time), and draw what each group went on to do.

        Parameters
        ----------
        estimator, X, y, cause, tail, sample_weight, name, ax
            As in `BrierDisplay.from_estimator`.
        time : float
            The horizon, which counts from `given`.
        given : float or array-like of shape (n_samples,), optional
            When the forecasts are made. The default is time 0 where `calibration_curve` allows
            that, and each row's entry where it does not, or with `smooth`.
        smooth : bool, default=False
            Whether to draw the smooth calibration curve and its band too.
        n_bins, strategy, level
            As in `calibration_curve`.

        Returns
        -------
        CalibrationDisplay
        """
        outcome, horizon = read_held_out(estimator, X, y, sample_weight), read_time(time)
        at_entry = smooth or outcome.causes is not None or not has_one_row_a_subject(outcome)
        forecasts = Forecasts(estimator, X, outcome, given, cause, tail=tail, at_entry=at_entry)
        cohort, survival = forecasts.cohort, forecasts.survival(horizon)[:, 0]
        bins = bin_rows(survival, cohort.truth.weight, n_bins, strategy)
        return cls(
            calibration_table(cohort, survival, horizon, bins, level),
            horizon[0],
            smooth=smooth_table(survival, forecasts.status(horizon).at(0), level)
            if smooth
            else None,
            cause=forecasts.judged_cause,
            name=model_name(estimator, name),
        ).plot(ax)

    def plot(self, ax: Axes | None = None) -> Self:
        """Draw on `ax`, or on a new figure."""
        ax = self._open(ax, (4.6, 4.4))
        x, y, lower, upper = self._columns(self.table, "observed")
        is_first, self.smooth_line_ = not ax.lines, None
        style: dict[str, Any] = {"marker": "o", "markersize": 4}
        if self.smooth is not None:
            curve = Curve(self.name, *self._columns(self.smooth, "estimate"))
            self.smooth_line_ = draw_curve(ax, curve)
            style |= {"color": self.smooth_line_.get_color(), "linestyle": "None"}
        self.line_ = draw_curve(ax, Curve(self.name, x, y), **style)
        self.intervals_ = ax.vlines(x, lower, upper, color=self.line_.get_color(), linewidth=0.9)
        if is_first:
            ax.axline((x[0], x[0]), slope=1, **REFERENCE)
        # Both axes span the same range, which need not be all of [0, 1] when events are rare.
        ax.update_datalim([(value, value) for value in ax.dataLim.extents])
        ax.autoscale_view()
        what = "survival" if self.cause is None else f"incidence of {self.cause}"
        ax.set_xlabel(f"Predicted {what} at time {self.time:g}", **PLAIN)
        ax.set_ylabel(f"Observed {what}", **PLAIN)
        add_legend(ax, [(self.smooth_line_ or self.line_, self.name)])
        return self

    def _columns(self, table: pd.DataFrame, observed: str) -> Any:
        values = table[["predicted", observed, "lower", "upper"]].to_numpy().T
        return values if self.cause is None else 1 - values
