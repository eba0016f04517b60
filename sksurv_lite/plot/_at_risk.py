"""Tables of counts under the time axis."""

from typing import Any

import matplotlib.pyplot as plt
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.lines import Line2D

from sksurv_lite.plot._canvas import PLAIN

LINE_INCHES = 0.2
_HEADING = "heading of a table of counts"


def count_lines(tables: dict[str, pd.DataFrame]) -> int:
    """Return how many lines the tables take, with their headings."""
    return sum(len(table) + 1 for table in tables.values())


def draw_tables(ax: Axes, tables: dict[str, pd.DataFrame], lines: list[Line2D]) -> list[Any]:
    """Write each row as the tick labels of an axis, which stay aligned under any zoom.

    Return those axes. If there is a row for each of the `lines`, it takes that line's colour.
    """
    if not tables:
        return []
    size, rows = 0.9 * plt.rcParams["font.size"], []
    counts = {heading: table.map(_as_count) for heading, table in tables.items()}
    indent = -size * (1 + 0.32 * max(len(c) for table in counts.values() for c in table.iloc[:, 0]))

    def headings() -> list[str]:
        return [text.get_text() for text in ax.texts if text.get_gid() == _HEADING]

    def depth() -> float:
        return float(size * (4.1 + 1.4 * len(ax.child_axes) + 1.6 * len(headings())))

    def write(text: str, x: float, **style: Any) -> None:
        style |= {"xycoords": "axes fraction", "textcoords": "offset points", "va": "top"}
        ax.annotate(text, (0, 0), (x, -depth()), size=size, **style, **PLAIN)

    start = depth()
    for heading, table in counts.items():
        times = table.columns.to_numpy(float)
        ax.set_xticks(times)
        if headings()[-1:] != [heading]:  # an earlier display may have begun this table
            write(heading, indent + size, weight="bold", gid=_HEADING)
        for k, (label, row) in enumerate(table.iterrows()):
            colour = lines[k].get_color() if len(lines) == len(table) else None
            write("" if pd.isna(label) else str(label), indent, ha="right", color=colour)
            pad, axis = depth(), ax.secondary_xaxis("bottom")
            axis.spines["bottom"].set_visible(False)
            axis.set_xticks(times, row.tolist())
            axis.tick_params(length=0, pad=pad, labelsize=size)
            rows.append(axis)
    _make_room(ax, (depth() - start + size) / 72)
    return rows


def _make_room(ax: Any, inches: float) -> None:
    """Fit the table into the place that the axes had, unless a layout engine will."""
    figure = ax.figure.figure  # the whole figure, also from a subfigure
    if figure.get_layout_engine() is not None and figure.get_constrained_layout():
        return
    if (growth := inches * figure.dpi / (0.6 * ax.bbox.height)) > 1:
        figure.set_figheight(growth * figure.get_figheight())
    overhang = ax.figure.bbox.x0 + 4 - min(text.get_window_extent().x0 for text in ax.texts)
    left = min(max(overhang, 0), ax.bbox.width / 2) / ax.figure.bbox.width
    up, box = inches * figure.dpi / ax.figure.bbox.height, ax.get_position()
    ax.set_position((box.x0 + left, box.y0 + up, box.width - left, box.height - up))
    ax.set_in_layout(True)  # so that a later tight_layout still works


def _as_count(weight: float) -> str:
    return f"{weight:,.0f}" if weight >= 100 else f"{weight:.3g}"
