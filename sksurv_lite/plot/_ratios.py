"""The forest plot: a row for each estimate, between columns of text."""

from typing import Any, Self

import numpy as np
import pandas as pd
from matplotlib import rcParams
from matplotlib.axes import Axes
from matplotlib.font_manager import FontProperties
from matplotlib.textpath import text_to_path

from sksurv_lite._core.typing import Floats, Ints
from sksurv_lite.plot._canvas import COLOURS, PLAIN, REFERENCE, Display, use_log

# The axis stops here, so that one term that diverged does not flatten the rest.
_LARGEST_RATIO = 1000.0
_GAP = 14  # between columns, in points
_MARGIN = 30  # the points that a figure leaves beside any axes
_INDENT = "    "
BOUNDS = ["estimate", "lower", "upper"]


class ForestPlot(Display):
    """Estimates with their intervals, one a row."""

    def __init__(
        self, table: pd.DataFrame, *, label: str = "Hazard ratio", ratios: bool = True
    ) -> None:
        self.table, self.label, self.ratios = table, label, ratios

    def plot(self, ax: Axes | None = None) -> Self:
        """Draw on `ax`, or on a new figure."""
        table = self.table
        values, notes = table[BOUNDS].to_numpy(float), self._text("note")
        labels, rows, first_rows = self._lay_out()
        described = [note or _describe(*own) for note, own in zip(notes, values, strict=True)]
        left = {
            title: dict(zip(rows, map("{:,}".format, table[name]), strict=True))
            for name, title in (("n", "n"), ("events", "Events"))
            if name in table
        }
        right = {"Estimate (interval)": dict(zip(rows, described, strict=True))}
        if "p" in table:
            right["p"] = dict(zip(rows, map(_write_p, table["p"]), strict=True))
        if "p_interaction" in table:
            written = map(_write_p, table["p_interaction"])
            right["p for interaction"] = dict(zip(first_rows, written, strict=True))
        has_titles = len(left) + len(right) > 1
        widths = {
            title: max(_width([title], "bold"), _width([*cells.values()]))
            for title, cells in (left | right).items()
        }
        label_width = _width(labels)

        inches = 3.6 + (label_width + sum(widths.values()) + _GAP * len(widths)) / 72
        ax = self._open(ax, (inches, 0.9 + 0.26 * (len(labels) + has_titles)))
        self._draw(ax, rows, values)
        ax.set_xlabel(self.label, **PLAIN)
        ax.set_ylim(len(labels) - 0.4, -0.6)
        ax.spines["left"].set_visible(False)
        ax.set_yticks(range(len(labels)), labels, ha="left", **PLAIN)
        edge = -sum(widths[title] + _GAP for title in left) - _GAP / 2
        ax.tick_params(axis="y", length=0, pad=(indent := label_width - edge))
        for side, columns in enumerate((left, right)):
            edge = 0 if side else edge
            for title, cells in columns.items():
                edge += _GAP + widths[title]
                _write_column(ax, side, edge, title if has_titles else "", cells)
        if ax.figure.get_layout_engine() is None:
            _narrow(ax, indent, edge)
        return self

    def _text(self, column: str) -> list[str]:
        return self.table[column].tolist() if column in self.table else [""] * len(self.table)

    def _lay_out(self) -> tuple[list[str], Ints, Ints]:
        """Return each line's label, then the line of each estimate and of its heading."""
        labels: list[str] = []
        rows, first_rows, above = [], [], ""
        own = zip(self.table.index, self._text("heading"), self._text("level"), strict=True)
        for name, heading, level in own:
            if not heading or heading != above:
                first, above = len(labels), heading
                labels += [heading] if heading else []
            labels.append(_INDENT + level if heading else str(name))
            rows.append(len(labels) - 1)
            first_rows.append(first)
        return labels, np.array(rows), np.array(first_rows)

    def _draw(self, ax: Axes, rows: Ints, values: Floats) -> None:
        placed = np.clip(values, 1 / _LARGEST_RATIO, _LARGEST_RATIO) if self.ratios else values
        style: dict[str, Any] = {"color": COLOURS[0], "markersize": 5}
        ax.axvline(float(self.ratios), **REFERENCE)
        self.intervals_ = ax.hlines(rows, placed[:, 1], placed[:, 2], color=COLOURS[0])
        on_axis = np.where(placed[:, 0] == values[:, 0], values[:, 0], np.nan)
        (self.points_,) = ax.plot(on_axis, rows, "s", **style)
        if (is_reference := np.array(self._text("note")) == "Reference").any():
            ax.plot(on_axis[is_reference], rows[is_reference], "s", mfc="white", **style)
        for bound, marker in ((1, "<"), (2, ">")):
            if (cut := np.abs(placed[:, bound] - values[:, bound]) > 0).any():
                ax.plot(placed[cut, bound], rows[cut], marker, **style)
        ax.update_datalim([(float(self.ratios), 0)])
        if self.ratios:
            use_log(ax, "x")


def _write_column(ax: Axes, side: int, edge: float, title: str, cells: dict[int, str]) -> None:
    """Write cells that end `edge` points from the left (0) or right (1) side of the axes."""
    place: dict[str, Any] = {"xytext": (edge, 0), "textcoords": "offset points", "ha": "right"}
    place |= {"size": rcParams["ytick.labelsize"], "annotation_clip": False} | PLAIN
    ax.annotate(title, (side, 1), xycoords="axes fraction", va="bottom", weight="bold", **place)
    for row, text in cells.items():
        ax.annotate(text, (side, row), xycoords=("axes fraction", "data"), va="center", **place)


def _narrow(ax: Axes, left: float, right: float) -> None:
    """Give up some points on each side, so that the text fits in the place of the axes."""
    box = ax.get_position()
    shares = np.maximum(np.array([left, right]) - _MARGIN, 0) * ax.figure.dpi / 72 / ax.bbox.width
    shares *= box.width / max(shares.sum() / 0.85, 1)  # something must be left to draw in
    ax.set_position((box.x0 + shares[0], box.y0, box.width - shares.sum(), box.height))
    ax.set_in_layout(True)  # so that a later tight_layout still works


def _width(texts: list[str], weight: str = "normal") -> float:
    """Return the points that the widest text takes, with room for hinting."""
    font = FontProperties(size=rcParams["ytick.labelsize"], weight=weight)
    measure = text_to_path.get_text_width_height_descent
    return 1.04 * max(measure(text.replace(" ", "i"), font, False)[0] for text in texts)


def _write_p(p: float) -> str:
    return "" if np.isnan(p) else "<0.001" if p < 0.001 else f"{p:.3f}"


def _describe(estimate: float, lower: float, upper: float) -> str:
    """Write two decimals, or as many as show the width of a narrow interval."""
    if np.isnan(estimate):
        return "No estimate"
    width = abs(estimate - 1) if np.isnan(lower) else upper - lower
    decimals = int(np.clip(np.ceil(0.5 - np.log10(width)), 2, 6)) if 0 < width < np.inf else 2
    written = [
        f"{v:.{decimals}f}" if 0.01 <= abs(v) < 1e4 else f"{v:.2g}"
        for v in (estimate, lower, upper)
    ]
    return written[0] if np.isnan(lower) else "{} ({} to {})".format(*written)
