"""What every picture shares: its axes, colours, legend and curves."""

from typing import Any, NamedTuple

import matplotlib.pyplot as plt
import numpy as np
from matplotlib.axes import Axes
from matplotlib.lines import Line2D
from matplotlib.ticker import LogLocator, MaxNLocator, NullLocator

from sksurv_lite._core.typing import Floats, Ints

# Okabe and Ito's colours for colour-blind readers, without the yellow that fades on white
COLOURS = ("#0072B2", "#D55E00", "#009E73", "#CC79A7", "#E69F00", "#56B4E9", "#000000")
_DASHES = ("-", "--", ":")
MAX_CURVES = len(COLOURS) * len(_DASHES)

REFERENCE: dict[str, Any] = {"color": "0.45", "linestyle": "--", "linewidth": 0.9, "zorder": 1}
# Users' text is never mathematics, whatever dollar signs it holds.
PLAIN: dict[str, Any] = {"parse_math": False, "usetex": False}

KINDS = {
    "survival": "Survival probability",
    "event_probability": "Event probability",
    "cumulative_hazard": "Cumulative hazard",
}


class Curve(NamedTuple):
    """One line of a picture, with its band if it has one.

    Examples
    --------
    >>> Curve("basic", x=np.array([0, 6, 12]), y=np.array([1, 0.8, 0.7])).label
    'basic'
    """

    label: str | None
    x: Floats
    y: Floats
    lower: Floats | None = None
    upper: Floats | None = None


def as_kind(curve: Curve, kind: str) -> Curve:
    """Turn a survival curve into another kind, whose band is then the other way up."""
    if kind == "survival":
        return curve

    def turn(survival: Floats) -> Floats:
        if kind == "event_probability":
            return 1 - survival
        return -np.log(np.where(survival > 0, survival, np.nan))

    band = [turn(edge) for edge in (curve.upper, curve.lower) if edge is not None]
    return Curve(curve.label, curve.x, turn(curve.y), *band)


class Display:
    """The base of every display.

    Attributes
    ----------
    figure_, ax_
        The matplotlib figure and axes last drawn on.
    """

    figure_: Any
    ax_: Axes

    def _open(self, ax: Axes | None, size: tuple[float, float] = (6, 4)) -> Axes:
        if ax is None:
            ax = plt.subplots(figsize=size, layout="constrained")[1]
        ax.spines[["top", "right"]].set_visible(False)
        self.ax_, self.figure_ = ax, ax.figure
        return ax


def next_style(ax: Axes) -> dict[str, Any]:
    """Return the colour and dashes of the next curve, counting those of earlier displays."""
    drawn = sum(line.get_color() in COLOURS and line.get_linestyle() != "None" for line in ax.lines)
    dashes, colour = divmod(drawn % MAX_CURVES, len(COLOURS))
    return {"color": COLOURS[colour], "linestyle": _DASHES[dashes], "linewidth": 1.6}


def draw_curve(ax: Axes, curve: Curve, *, steps: bool = False, **options: Any) -> Line2D:
    """Draw a line and its band."""
    style: dict[str, Any] = next_style(ax) | {"label": curve.label} | options
    (line,) = ax.plot(curve.x, curve.y, drawstyle="steps-post" if steps else "default", **style)
    if curve.lower is not None and curve.upper is not None:
        x, lower, upper = curve.x, curve.lower, curve.upper
        if steps:  # matplotlib's own steps would lose the one before a NaN
            x, lower, upper = x.repeat(2)[1:], lower.repeat(2)[:-1], upper.repeat(2)[:-1]
        ax.fill_between(x, lower, upper, color=line.get_color(), alpha=0.18, linewidth=0)
    return line


def add_legend(
    ax: Axes, entries: list[tuple[Any, str | None]], title: str | None = None, beside: bool = False
) -> None:
    """Add the labelled artists to the legend, after those of earlier displays."""
    labelled = [(artist, label) for artist, label in entries if label is not None]
    if not labelled:
        return
    if old := ax.get_legend():
        labels = [text.get_text() for text in old.get_texts()]
        labelled = [*zip(old.legend_handles, labels, strict=True), *labelled]
        title = title or old.get_title().get_text()
    place: dict[str, Any] = {"loc": "best"}
    if beside or len(labelled) > len(COLOURS):
        place = {"loc": "upper left", "bbox_to_anchor": (1, 1), "fontsize": "small"}
    # The labels go in afterwards, since a legend may drop those that start with an underscore.
    legend = ax.legend(
        [artist for artist, _ in labelled],
        [""] * len(labelled),
        title=title,
        frameon=False,
        alignment="left",
        **place,
    )
    legend.get_title().set(**PLAIN)
    for text, (_, label) in zip(legend.get_texts(), labelled, strict=True):
        text.set(text=label, **PLAIN)


def width_for(curves: list[Curve], has_table: bool = False) -> float:
    """Return the inches that a figure needs, with the labels that stand outside its axes."""
    longest = 0.075 * max(len(curve.label or "") for curve in curves)
    return 6 + has_table * max(longest - 0.3, 0) + (len(curves) > len(COLOURS)) * (longest + 0.6)


def draw_curves(ax: Axes, curves: list[Curve], title: str | None, steps: bool) -> list[Line2D]:
    """Draw several curves and their legend."""
    lines = [draw_curve(ax, curve, steps=steps) for curve in curves]
    add_legend(ax, [(line, c.label) for line, c in zip(lines, curves, strict=True)], title)
    return lines


def label_curve_axes(ax: Axes, kind: str, begin: float = 0.0) -> None:
    """Label and bound the axes of curves against time, which start at `begin`."""
    ax.set(xlabel="Time", ylabel=KINDS[kind])
    # Sticky edges start the axes there, and leave them free to grow for a later curve.
    ax.update_datalim([(begin, 0), (begin, float(kind == "survival"))])
    ax.lines[-1].sticky_edges.x[:], ax.lines[-1].sticky_edges.y[:] = [begin], [0]
    ax.margins(0.02)


def use_log(ax: Axes, which: str) -> None:
    """Make the "x" or "y" axis logarithmic, with ticks that are plain round numbers."""
    ax.set(**{f"{which}scale": "log"})
    axis = ax.xaxis if which == "x" else ax.yaxis
    low, high = sorted(ax.get_xlim() if which == "x" else ax.get_ylim())
    if high < 3 * low:
        axis.set_major_locator(MaxNLocator(5, steps=[1, 2, 5, 10]))
    elif high < 500 * low:
        axis.set_major_locator(
            LogLocator(subs=(1, 1.5, 2, 3, 5, 7) if high < 10 * low else (1, 2, 5))
        )
    axis.set_minor_locator(NullLocator())
    axis.set_major_formatter("{x:g}")


def describe_p(p: float) -> str:
    """Write a p-value as journals do."""
    return "p < 0.001" if p < 0.001 else f"p = {p:.3f}"


def thin(x: Floats, most: int = 2000) -> Ints:
    """Choose among ascending `x`: the first, and the last in each of `most` equal stretches."""
    if len(x) <= most:
        return np.arange(len(x))
    return np.union1d(0, np.searchsorted(x, np.linspace(x[0], x[-1], most), side="right") - 1)


def check_count(count: int, what: str, remedy: str) -> None:
    """Refuse more curves than a reader could tell apart."""
    if not 0 < count <= MAX_CURVES:
        raise ValueError(f"A picture holds 1 to {MAX_CURVES} {what}; got {count:,}. {remedy}")


def largest(sizes: Floats, count: int) -> Ints:
    """Return the positions of the largest sizes, in descending order."""
    return np.argsort(-sizes, kind="stable")[:count]
