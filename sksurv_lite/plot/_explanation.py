"""Shapley values: one row's, and a whole table's."""

from typing import Any, Self

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.colors import LinearSegmentedColormap

from sksurv_lite._core.checks import check_number
from sksurv_lite._core.typing import Floats
from sksurv_lite._data.table import Table
from sksurv_lite.inspection import Explanation, explain
from sksurv_lite.inspection._explain import as_shades
from sksurv_lite.plot._canvas import COLOURS, PLAIN, REFERENCE, Display, largest

_MOST_POINTS = 2000
_SHADES = LinearSegmentedColormap.from_list("shades", [*COLOURS[:2]]).with_extremes(bad="0.55")


class WaterfallDisplay(Display):
    """How one row's columns take its prediction from the base to its value.

    Parameters
    ----------
    explanation : Explanation
        The result of `sksurv_lite.inspection.explain`.
    row : int, default=0
        The position of the row.
    top : int, default=10
        The most bars. The smaller effects share the last.

    Attributes
    ----------
    bars_ : BarContainer
        The effects drawn, largest first.

    Examples
    --------
    >>> from sksurv_lite import CoxPH
    >>> from sksurv_lite.datasets import load_gbsg2
    >>> X, y = load_gbsg2()
    >>> len(WaterfallDisplay.from_estimator(CoxPH().fit(X, y), X, row=3).bars_)
    8
    """

    def __init__(self, explanation: Explanation, row: int = 0, *, top: int = 10) -> None:
        self.explanation, self.row, self.top = explanation, row, top

    @classmethod
    def from_estimator(
        cls,
        estimator: Any,
        X: Any,
        row: int = 0,
        *,
        top: int = 10,
        ax: Axes | None = None,
        **options: Any,
    ) -> Self:
        """Explain the row of X at position `row` against all of X, and draw it.

        `options` are those of `explain`, with one `given` or one for each row of X.
        """
        table = Table(X)
        check_number("row", row, 0, table.n_rows - 1, integer=True)
        if np.ndim(options.get("given", 0)):
            options["given"] = np.asarray(options["given"])[row]
        if table.n_rows > 1:
            options.setdefault("background", X)
        explanation = explain(estimator, table.take(np.array([row])).data, **options)
        return cls(explanation, top=top).plot(ax)

    def plot(self, ax: Axes | None = None) -> Self:
        """Draw on `ax`, or on a new figure."""
        check_number("row", self.row, 0, len(self.explanation.base) - 1, integer=True)
        check_number("top", self.top, 2, integer=True)
        labels, effects = self._largest_first()
        base, places = self.explanation.base[self.row], np.arange(len(effects))
        # The smallest effect starts at the base, so that the largest ends at the prediction.
        ends = base + np.cumsum(effects[::-1])[::-1]
        ax = self._open(ax, (5 + 0.075 * max(map(len, labels)), 1.2 + 0.3 * len(labels)))
        colours = [COLOURS[int(effect > 0)] for effect in effects]
        self.bars_ = ax.barh(places, effects, 0.65, left=ends - effects, color=colours)
        ax.bar_label(self.bars_, [f"{effect:+.2g}" for effect in effects], padding=3, size="small")
        ax.axvline(base, **REFERENCE)
        ax.use_sticky_edges = False
        ax.margins(x=0.15)
        ax.set_yticks(places, labels, **PLAIN)
        ax.set_ylim(len(labels) - 0.4, -0.6)
        if abs(base) < 1e-12 * np.abs(effects).sum():  # the round-off of a centred predictor
            base = 0.0
        label = f"{self.explanation.label}: {ends[0]:.3g}, from a base of {base:.3g}"
        ax.set_xlabel(label, **PLAIN)
        return self

    def _largest_first(self) -> tuple[list[str], Floats]:
        effects, data = self.explanation.values.to_numpy()[self.row], self.explanation.data
        order = np.argsort(-np.abs(effects), kind="stable")
        shown, rest = np.split(order, [self.top - (len(order) > self.top)])
        cells = (data.iloc[self.row, j] for j in shown)
        written = (f"{cell:.4g}" if isinstance(cell, float) else cell for cell in cells)
        labels = [f"{data.columns[j]} = {cell}" for j, cell in zip(shown, written, strict=True)]
        if not len(rest):
            return labels, effects[shown]
        return [*labels, f"{len(rest)} other columns"], np.append(
            effects[shown], effects[rest].sum()
        )


class BeeswarmDisplay(Display):
    """Every row's effect of each column, coloured by the row's value in it.

    Parameters
    ----------
    explanation : Explanation
        The result of `sksurv_lite.inspection.explain`.
    top : int, default=12
        The most columns: those with the largest mean absolute effect.

    Attributes
    ----------
    points_ : list of PathCollection
        One for each column drawn, with at most 2,000 of the rows.

    Examples
    --------
    >>> from sksurv_lite import CoxPH
    >>> from sksurv_lite.datasets import load_gbsg2
    >>> X, y = load_gbsg2()
    >>> len(BeeswarmDisplay.from_estimator(CoxPH().fit(X, y), X, top=5).points_)
    5
    """

    def __init__(self, explanation: Explanation, *, top: int = 12) -> None:
        self.explanation, self.top = explanation, top

    @classmethod
    def from_estimator(
        cls, estimator: Any, X: Any, *, top: int = 12, ax: Axes | None = None, **options: Any
    ) -> Self:
        """Explain the rows of X, with the `options` of `explain`, and draw them."""
        return cls(explain(estimator, X, **options), top=top).plot(ax)

    def plot(self, ax: Axes | None = None) -> Self:
        """Draw on `ax`, or on a new figure."""
        check_number("top", self.top, 1, integer=True)
        values, data = self.explanation.values.to_numpy(), self.explanation.data
        shown = largest(np.abs(values).mean(axis=0), self.top)
        labels = [str(name) for name in data.columns[shown]]
        ax = self._open(ax, (6 + 0.075 * max(map(len, labels)), 1.2 + 0.42 * len(labels)))
        rng = np.random.default_rng(0)
        rows = rng.permutation(len(values))[:_MOST_POINTS]
        self.points_ = []
        for place, j in enumerate(shown):
            column, effects = data.iloc[rows, j], values[rows, j]
            style: dict[str, Any] = {"color": "0.55"}
            if pd.api.types.is_numeric_dtype(column):
                ranks = pd.Series(as_shades(column)).rank(method="dense")
                style = {
                    "c": (ranks - 1) / max(ranks.max() - 1, 1),
                    "cmap": _SHADES,
                    "vmin": 0,
                    "vmax": 1,
                }
            else:
                _name_extreme_levels(ax, column, effects, place)
            heights = place + _density(effects) * rng.uniform(-0.3, 0.3, len(rows))
            self.points_.append(ax.scatter(effects, heights, 7, lw=0, plotnonfinite=True, **style))
        if coloured := [points for points in self.points_ if points.get_array() is not None]:
            bar = ax.figure.colorbar(coloured[0], ax=ax, ticks=[0, 1], aspect=30, shrink=0.6)
            bar.set_ticklabels(["Low", "High"])
            bar.set_label("Value of the column")
        ax.axvline(0, **REFERENCE)
        ax.margins(x=0.1)
        ax.set_yticks(range(len(labels)), labels, **PLAIN)
        ax.set_ylim(len(labels) - 0.5, -0.7)
        sample = f" ({len(rows):,} of {len(values):,} rows)" if len(rows) < len(values) else ""
        ax.set_xlabel(f"Effect on: {self.explanation.label}{sample}", **PLAIN)
        return self


def _density(effects: Floats) -> Floats:
    """Return how crowded each point's place is, from 0 to 1."""
    bins = np.nan_to_num((effects - effects.min()) / (np.ptp(effects) or 1) * 30).astype(np.intp)
    counts = np.bincount(bins)
    return np.sqrt(counts[bins] / counts.max())


def _name_extreme_levels(ax: Axes, column: pd.Series, effects: Floats, place: int) -> None:
    """Text has no order to colour by, so write its lowest and highest level beside their points."""
    means = pd.Series(effects).groupby(column.to_numpy(object)).mean()
    for level, side in (
        ((means.idxmin(), "right"), (means.idxmax(), "left")) if len(means) > 1 else ()
    ):
        ax.text(
            means[level], place - 0.3, str(level), ha=side, va="bottom", size="x-small", **PLAIN
        )
