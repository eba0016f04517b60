"""How well a model predicts held-out rows: calibration, and the Brier score and AUC over time."""

from typing import Any, Self

import numpy as np
import pandas as pd
from matplotlib.axes import Axes

from sksurv_lite._core.typing import Floats
from sksurv_lite._wrapper import SurvivalView, as_survival
from sksurv_lite.metrics import brier_score, calibration_curve
from sksurv_lite.metrics._auc import areas_under_roc
from sksurv_lite.metrics._grid import judging_times
from sksurv_lite.metrics._scorers import predicted_risk
from sksurv_lite.plot._canvas import REFERENCE, Curve, Display, add_legend, draw_curve


class CalibrationDisplay(Display):
    """Observed against predicted survival at one time. Good calibration is on the diagonal.

    Parameters
    ----------
    table : DataFrame
        The result of `sksurv_lite.metrics.calibration_curve`.
    time : float
        Its horizon.
    name : str, optional
        The label in the legend.

    Attributes
    ----------
    line_ : Line2D
        The groups drawn.
    intervals_ : LineCollection
        Their intervals.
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
        name: str | None = None,
        ax: Axes | None = None,
        **options: Any,
    ) -> Self:
        """Group rows by their predicted S(time), and draw what each group went on to do.

        Parameters
        ----------
        estimator, X, y, name, ax
            As in `BrierDisplay.from_estimator`.
        time : float
            The horizon.
        **options
            `n_bins`, `strategy`, `level` and `sample_weight`, as in `calibration_curve`.

        Returns
        -------
        CalibrationDisplay
        """
        model = as_survival(estimator)
        survival = model.predict_survival_function(X, time, tail="flat")
        table = calibration_curve(y, survival, time, **options)
        return cls(table, time, name=_name(model, name)).plot(ax)

    def plot(self, ax: Axes | None = None) -> Self:
        """Draw on `ax`, or on a new figure."""
        ax = self._open(ax, (4.6, 4.4))
        x, y, lower, upper = self.table[["predicted", "observed", "lower", "upper"]].to_numpy().T
        is_first = not ax.lines
        self.line_ = draw_curve(ax, Curve(self.name, x, y), marker="o", markersize=4)
        self.intervals_ = ax.vlines(x, lower, upper, color=self.line_.get_color(), linewidth=0.9)
        if is_first:
            ax.axline((x[0], x[0]), slope=1, **REFERENCE)
        # Both axes span the same range, which need not be all of [0, 1] when events are rare.
        ax.update_datalim([(value, value) for value in ax.dataLim.extents])
        ax.autoscale_view()
        ax.set_xlabel(f"Predicted survival at time {self.time:g}")
        ax.set_ylabel("Observed survival")
        add_legend(ax, [(self.line_, self.name)])
        return self


class _OverTime(Display):
    def __init__(self, times: Floats, scores: Floats, *, name: str | None = None) -> None:
        self.times, self.scores, self.name = times, scores, name

    @classmethod
    def from_estimator(
        cls,
        estimator: Any,
        X: Any,
        y: Any,
        times: Any = None,
        *,
        y_train: Any = None,
        sample_weight: Any = None,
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
        y_train : structured array, optional
            The target from which to estimate censoring. The default is `y`.
        sample_weight : array-like of shape (n_samples,), optional
            The weight of each row.
        name : str, optional
            The label in the legend. The default is the estimator's class.
        ax : matplotlib axes, optional
            Where to draw. The default is a new figure.

        Returns
        -------
        The display.
        """
        model = as_survival(estimator)
        times = np.unique(judging_times(y, sample_weight, times, y_train))
        scores = cls._score(model, X, y, times, y_train, sample_weight)
        return cls(times, scores, name=_name(model, name)).plot(ax)

    def plot(self, ax: Axes | None = None) -> Self:
        """Draw on `ax`, or on a new figure."""
        ax = self._open(ax)
        self._prepare(ax)
        curve = Curve(self.name, self.times, self.scores)
        self.line_ = draw_curve(ax, curve, marker="o", markersize=2.5)
        ax.set_xlabel("Time")
        add_legend(ax, [(self.line_, self.name)])
        return self

    @staticmethod
    def _score(model: SurvivalView, X: Any, y: Any, times: Floats, train: Any, w: Any) -> Floats:
        raise NotImplementedError

    def _prepare(self, ax: Axes) -> None:
        raise NotImplementedError


class BrierDisplay(_OverTime):
    """The Brier score over time. Lower is better; add a `KaplanMeier` to see what to beat.

    Parameters
    ----------
    times, scores : ndarray of shape (n_times,)
        Ascending times, and the score at each.
    name : str, optional
        The label in the legend.

    Attributes
    ----------
    line_ : Line2D
        The scores drawn.
    """

    @staticmethod
    def _score(model: SurvivalView, X: Any, y: Any, times: Floats, train: Any, w: Any) -> Floats:
        survival = model.predict_survival_function(X, times, tail="flat")
        return brier_score(y, survival, times, y_train=train, sample_weight=w)

    def _prepare(self, ax: Axes) -> None:
        ax.set_ylabel("Brier score")
        ax.update_datalim([(self.times[0], 0)])


class AUCDisplay(_OverTime):
    """The cumulative/dynamic AUC over time. 0.5 is chance; a time with no pair is left blank.

    The parameters and attributes are those of `BrierDisplay`.
    """

    @staticmethod
    def _score(model: SurvivalView, X: Any, y: Any, times: Floats, train: Any, w: Any) -> Floats:
        return areas_under_roc(y, predicted_risk(model, X, times), times, train, w)

    def _prepare(self, ax: Axes) -> None:
        ax.set_ylabel("AUC")
        if not ax.lines:
            ax.axhline(0.5, **REFERENCE)
        ax.update_datalim([(self.times[0], 0.5), (self.times[0], 1)])


def _name(model: SurvivalView, name: str | None) -> str:
    return type(model.estimator).__name__ if name is None else name
