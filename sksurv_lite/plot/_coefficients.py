"""The coefficients of a regression: as a forest plot, and along the lasso path."""

from typing import Any, Self

import numpy as np
import pandas as pd
from matplotlib.axes import Axes

from sksurv_lite._core.checks import check_number
from sksurv_lite._core.typing import Floats, Ints
from sksurv_lite._regression import Regression
from sksurv_lite.cox import CoxNetCV
from sksurv_lite.plot._canvas import (
    COLOURS,
    PLAIN,
    REFERENCE,
    Curve,
    Display,
    add_legend,
    draw_curve,
    use_log_x,
)
from sksurv_lite.plot._models import estimator_in, term_names

_MEASURES = {"hazard_ratio": "Hazard ratio", "time_ratio": "Time ratio"}
# The axis stops here, so that one term that diverged does not flatten the rest.
_LARGEST_RATIO = 1000.0


class CoefficientDisplay(Display):
    """A forest plot of hazard ratios, time ratios, or the coefficients of a linear-time model.

    Parameters
    ----------
    table : DataFrame
        `estimate`, `lower` and `upper`, indexed by term. The bounds may be NaN.
    label : str, default="Hazard ratio"
        The label of the axis.
    ratios : bool, default=True
        Whether the axis is logarithmic about 1, or linear about 0.

    Attributes
    ----------
    points_ : Line2D
        The estimates drawn.
    intervals_ : LineCollection
        Their intervals.
    """

    def __init__(
        self, table: pd.DataFrame, *, label: str = "Hazard ratio", ratios: bool = True
    ) -> None:
        self.table, self.label, self.ratios = table, label, ratios

    @classmethod
    def from_estimator(
        cls, estimator: Any, *, level: float = 0.95, top: int = 30, ax: Axes | None = None
    ) -> Self:
        """Draw each term with its interval, in the order of `summary`.

        Parameters
        ----------
        estimator : estimator
            A fitted Cox or parametric model, bare or inside a pipeline or search.
        level : float, default=0.95
            The coverage of the intervals. A lasso fit has none.
        top : int, default=30
            The most terms to draw: those with the largest effect for one standard deviation.
            Terms that the fit dropped are left out, and the axis label says how many are shown.
        ax : matplotlib axes, optional
            Where to draw. The default is a new figure.

        Returns
        -------
        CoefficientDisplay
        """
        check_number("top", top, 1, integer=True)
        model = estimator_in(estimator, Regression, "a Cox or parametric model")
        summary, n_terms = model.summary(level), len(model.coef_)
        first = int(len(summary) > n_terms)  # after the intercept
        summary = summary.iloc[first : first + n_terms].set_axis(term_names(estimator))
        is_kept = (summary["coef"] != 0) | summary["se"].notna()
        if not is_kept.any():
            raise ValueError("The model kept no term, so there is nothing to draw. Lower alpha.")
        sizes = np.where(is_kept, np.abs(model.coef_ * _spreads(model)), -1)
        shown = np.sort(_largest(sizes, min(top, is_kept.sum())))

        ratio = next((name for name in _MEASURES if name in summary), None)
        columns = (
            [ratio, f"{ratio}_lower", f"{ratio}_upper"] if ratio else ["coef", "lower", "upper"]
        )
        table = summary.iloc[shown][columns].set_axis(["estimate", "lower", "upper"], axis=1)
        label = _MEASURES[ratio] if ratio else "Change in time"
        if table["lower"].notna().any():
            label += f" ({100 * level:g}% interval)"
        if len(shown) < n_terms:
            label += f", {len(shown)} of {n_terms:,} terms"
        return cls(table, label=label, ratios=ratio is not None).plot(ax)

    def plot(self, ax: Axes | None = None) -> Self:
        """Draw on `ax`, or on a new figure."""
        values = self.table[["estimate", "lower", "upper"]].to_numpy(float)
        rows = np.arange(len(values))
        ax = self._open(
            ax,
            (
                5.6 + 0.075 * max(len(str(term)) for term in self.table.index),
                0.9 + 0.28 * len(rows),
            ),
        )
        placed = np.clip(values, 1 / _LARGEST_RATIO, _LARGEST_RATIO) if self.ratios else values
        ax.axvline(float(self.ratios), **REFERENCE)
        self.intervals_ = ax.hlines(rows, placed[:, 1], placed[:, 2], color=COLOURS[0])
        on_axis = np.where(placed[:, 0] == values[:, 0], values[:, 0], np.nan)
        (self.points_,) = ax.plot(on_axis, rows, "s", color=COLOURS[0], markersize=5)
        for bound, marker in ((1, "<"), (2, ">")):
            if (cut := np.abs(placed[:, bound] - values[:, bound]) > 0).any():
                ax.plot(placed[cut, bound], rows[cut], marker, color=COLOURS[0], markersize=5)
        ax.update_datalim([(float(self.ratios), 0)])
        if self.ratios:
            use_log_x(ax)
        ax.set(xlabel=self.label, ylim=(len(rows) - 0.4, -0.6))
        ax.set_yticks(rows, [str(term) for term in self.table.index], **PLAIN)
        figures = ax.secondary_yaxis("right")
        figures.set_yticks(rows, [_describe(*row) for row in values])
        for side, axes in (("left", ax), ("right", figures)):
            axes.spines[side].set_visible(False)
            axes.tick_params(axis="y", length=0)
        return self


class LassoPathDisplay(Display):
    """The coefficients as the penalty falls.

    Parameters
    ----------
    path : DataFrame
        A column for each term, indexed by alpha, as from `sksurv_lite.cox.cox_path`.
    alpha : float, optional
        The penalty to mark as chosen.
    label : str, default="Coefficient"
        The label of the y axis.

    Attributes
    ----------
    lines_ : list of Line2D
        The seven terms that are largest at `alpha`, in colour. The others are grey.
    """

    def __init__(
        self, path: pd.DataFrame, *, alpha: float | None = None, label: str = "Coefficient"
    ) -> None:
        self.path, self.alpha, self.label = path, alpha, label

    @classmethod
    def from_estimator(
        cls, estimator: Any, *, standardize: bool = True, ax: Axes | None = None
    ) -> Self:
        """Draw the path, and mark the penalty that cross-validation chose.

        Parameters
        ----------
        estimator : estimator
            A fitted `CoxNetCV`, bare or inside a pipeline or search.
        standardize : bool, default=True
            Whether to draw the effect of one standard deviation, so that terms can be compared.
        ax : matplotlib axes, optional
            Where to draw. The default is a new figure.

        Returns
        -------
        LassoPathDisplay
        """
        model = estimator_in(estimator, CoxNetCV, "CoxNetCV")
        coefs = model.coef_path_.T * (_spreads(model) if standardize else 1)
        path = pd.DataFrame(coefs, pd.Index(model.alphas_, name="alpha"), term_names(estimator))
        label = "Log hazard ratio" + (" for one standard deviation" if standardize else "")
        return cls(path, alpha=model.alpha_, label=label).plot(ax)

    def plot(self, ax: Axes | None = None) -> Self:
        """Draw on `ax`, or on a new figure."""
        ax = self._open(ax, (7, 4))
        path = self.path.loc[:, self.path.to_numpy().any(axis=0)]
        alphas, coefs = path.index.to_numpy(float), path.to_numpy(float)
        chosen = np.abs(alphas - (self.alpha or 0)).argmin()
        # The terms that the chosen fit left out are ranked by how far they get later.
        sizes = np.abs(coefs[chosen]) + 1e-9 * np.abs(coefs).max(axis=0)
        named = _largest(sizes, len(COLOURS))
        ax.plot(alphas, np.delete(coefs, named, axis=1), color="0.75", linewidth=0.7)
        curves = [Curve(str(path.columns[j]), alphas, coefs[:, j]) for j in named]
        self.lines_ = [draw_curve(ax, curve) for curve in curves]
        entries = [(line, curve.label) for line, curve in zip(self.lines_, curves, strict=True)]
        if self.alpha is not None:
            entries.append((ax.axvline(self.alpha, **REFERENCE), f"Chosen: {self.alpha:.2g}"))
        add_legend(ax, entries, beside=True)
        ax.margins(x=0.02)
        use_log_x(ax)
        ax.xaxis.set_inverted(True)
        ax.set(xlabel="Penalty alpha (log scale)", ylabel=self.label)
        return self


def _spreads(model: Regression) -> Floats:
    """Return the standard deviation of each term in training."""
    inverse = model._terms.inverse_sd
    return np.divide(1, inverse, out=np.zeros(len(inverse)), where=inverse > 0)


def _largest(sizes: Floats, count: int) -> Ints:
    return np.argsort(-sizes, kind="stable")[:count]


def _describe(estimate: float, lower: float, upper: float) -> str:
    """Write two decimals, or as many as show the width of a narrow interval."""
    width = abs(estimate - 1) if np.isnan(lower) else upper - lower
    decimals = int(np.clip(np.ceil(0.5 - np.log10(width)), 2, 6)) if 0 < width < np.inf else 2
    written = [
        f"{v:.{decimals}f}" if 0.01 <= abs(v) < 1e4 else f"{v:.2g}"
        for v in (estimate, lower, upper)
    ]
    return written[0] if np.isnan(lower) else "{} ({} to {})".format(*written)
