"""How well a model predicts held-out rows: the Brier score and AUC over time."""

from typing import Any, Self

import numpy as np
import pandas as pd
from matplotlib.axes import Axes

from sksurv_lite._core.checks import check_number
from sksurv_lite._core.typing import Floats
from sksurv_lite.metrics._auc import areas_under_roc, auc_table
from sksurv_lite.metrics._brier import brier_table, squared_errors
from sksurv_lite.metrics._forecasts import Forecasts, read_held_out
from sksurv_lite.metrics._grid import judging_times
from sksurv_lite.metrics._status import Status
from sksurv_lite.plot._canvas import REFERENCE, Curve, Display, add_legend, draw_curve
from sksurv_lite.plot._models import model_name


class _OverTime(Display):
    def __init__(
        self,
        times: Floats,
        scores: Floats,
        *,
        lower: Floats | None = None,
        upper: Floats | None = None,
        name: str | None = None,
        xlabel: str = "Time",
    ) -> None:
        self.times, self.scores, self.lower, self.upper = times, scores, lower, upper
        self.name, self.xlabel = name, xlabel

    @classmethod
    def from_estimator(
        cls,
        estimator: Any,
        X: Any,
        y: Any,
        times: Any = None,
        *,
        given: Any = None,
        cause: Any = None,
        y_train: Any = None,
        censoring: Any = None,
        tail: Any = "flat",
        sample_weight: Any = None,
        level: float | None = 0.95,
        name: str | None = None,
        ax: Axes | None = None,
    ) -> Self:
        """Score a model at each time. Pass the `ax_` of an earlier display to compare models.

        Parameters
        ----------
        estimator : estimator
            Any of our fitted estimators, bare or inside a pipeline or search.
        X, y
            Held-out rows and their target.
        times : array-like, optional
            The default is that of `survival_scorer`, and its rules for follow-up apply.
        given : float or array-like of shape (n_samples,), optional
            When the forecasts are made. With entry times the default is each row's entry.
        cause, y_train, censoring, tail
            As in `survival_scorer`.
        sample_weight : array-like of shape (n_samples,), optional
            The weight of each row.
        level : float or None, default=0.95
            The coverage of the pointwise band. None draws no band.
        name : str, optional
            The label in the legend. The default is the estimator's class.
        ax : matplotlib axes, optional
            Where to draw. The default is a new figure.

        Returns
        -------
        The display.
        """
        if level is not None:
            check_number("level", level, 0, 1, strict=True)
        outcome = read_held_out(estimator, X, y, sample_weight)
        forecasts = Forecasts(estimator, X, outcome, given, cause, y_train, censoring, tail)
        times = np.unique(judging_times(forecasts.cohort, times))
        survival, status = forecasts.survival(times), forecasts.status(times)
        labels: dict[str, Any] = {"name": model_name(estimator, name)}
        if forecasts.cohort.given is not None:
            labels["xlabel"] = "Time after the forecast"
        if level is None:
            return cls(times, cls._scores(survival, status), **labels).plot(ax)
        table = cls._table(survival, status, level)
        scores, lower, upper = table[["estimate", "lower", "upper"]].to_numpy().T
        return cls(times, scores, lower=lower, upper=upper, **labels).plot(ax)

    def plot(self, ax: Axes | None = None) -> Self:
        """Draw on `ax`, or on a new figure."""
        ax = self._open(ax)
        self._prepare(ax)
        curve = Curve(self.name, self.times, self.scores, self.lower, self.upper)
        self.line_ = draw_curve(ax, curve, marker="o", markersize=2.5)
        ax.set_xlabel(self.xlabel)
        add_legend(ax, [(self.line_, self.name)])
        return self

    @staticmethod
    def _scores(survival: Floats, status: Status) -> Floats:
        raise NotImplementedError

    @staticmethod
    def _table(survival: Floats, status: Status, level: float) -> pd.DataFrame:
        raise NotImplementedError

    def _prepare(self, ax: Axes) -> None:
        raise NotImplementedError


class BrierDisplay(_OverTime):
    """The Brier score over time. Lower is better; add a `KaplanMeier` to see what to beat.

    Parameters
    ----------
    times, scores : ndarray of shape (n_times,)
        Ascending times, and the score at each.
    lower, upper : ndarray of shape (n_times,), optional
        The band.
    name : str, optional
        The label in the legend.
    xlabel : str, default="Time"
        The label of the time axis.

    Attributes
    ----------
    line_ : Line2D
        The scores drawn.

    Examples
    --------
    >>> from sksurv_lite import CoxPH
    >>> from sksurv_lite.datasets import load_rossi
    >>> X, y = load_rossi()
    >>> model = CoxPH().fit(X[::2], y[::2])
    >>> BrierDisplay.from_estimator(model, X[1::2], y[1::2], [26, 52]).scores.shape
    (2,)
    """

    @staticmethod
    def _scores(survival: Floats, status: Status) -> Floats:
        return squared_errors(survival, status)

    @staticmethod
    def _table(survival: Floats, status: Status, level: float) -> pd.DataFrame:
        return brier_table(survival, status, level)

    def _prepare(self, ax: Axes) -> None:
        ax.set_ylabel("Brier score")
        ax.update_datalim([(self.times[0], 0)])


class AUCDisplay(_OverTime):
    """The cumulative/dynamic AUC over time. 0.5 is chance; a time with no pair is left blank.

    The parameters and attributes are those of `BrierDisplay`.

    Examples
    --------
    >>> from sksurv_lite import CoxPH
    >>> from sksurv_lite.datasets import load_rossi
    >>> X, y = load_rossi()
    >>> model = CoxPH().fit(X[::2], y[::2])
    >>> bool(AUCDisplay.from_estimator(model, X[1::2], y[1::2], [26, 52]).scores.min() > 0.5)
    True
    """

    @staticmethod
    def _scores(survival: Floats, status: Status) -> Floats:
        return areas_under_roc(-survival, status)

    @staticmethod
    def _table(survival: Floats, status: Status, level: float) -> pd.DataFrame:
        return auc_table(-survival, status, level)

    def _prepare(self, ax: Axes) -> None:
        ax.set_ylabel("AUC")
        if not ax.lines:
            ax.axhline(0.5, **REFERENCE)
        ax.update_datalim([(self.times[0], 0.5), (self.times[0], 1)])
