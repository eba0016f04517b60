"""Write the results into the manual: a chart, the jobs that matter most, and a file of all."""

import os
import platform
import re
from pathlib import Path

import pandas as pd

from benchmarks import report
from benchmarks.case import HUGE, LARGE, MEDIUM

MARKER = "<!-- `python -m benchmarks --write-docs` writes what stands between these two lines. -->"
# The job, its rows, and the description of its data
HEADLINES = [
    ("forest fit", MEDIUM, "20 trees"),
    ("forest fit", LARGE, "10 trees"),
    ("forest fit with causes", LARGE, "10 trees"),
    ("forest fit with importance", MEDIUM, "20 trees"),
    ("forest survival", MEDIUM, "20 trees"),
    ("explain a forest", MEDIUM, "20 trees"),
    ("booster fit", HUGE, "continuous"),
    ("cox fit", LARGE, ""),
    ("cox fit with entry", LARGE, ""),
    ("cox ph test", LARGE, ""),
    ("lasso path", LARGE, "continuous"),
    ("fine-gray fit", LARGE, ""),
    ("cause-specific cox fit", LARGE, ""),
    ("weibull fit", LARGE, ""),
    ("weibull fit to intervals", LARGE, ""),
    ("spline fit", MEDIUM, ""),
    ("cure fit", MEDIUM, ""),
    ("kaplan-meier fit", HUGE, ""),
    ("aalen-johansen fit with errors", LARGE, "continuous"),
    ("turnbull fit", MEDIUM, "continuous"),
    ("log-rank test", HUGE, ""),
    ("concordance", HUGE, "continuous"),
    ("brier with errors", LARGE, "at 5 times"),
    ("auc", LARGE, "continuous, at 100 times"),
    ("join snapshots", LARGE, ""),
]


def write(table: pd.DataFrame, results: dict, page: Path) -> None:
    """Replace what stands between the markers in the page, the chart, and the full tables."""
    processor = re.search(r"model name\s*: (.*)|$", Path("/proc/cpuinfo").read_text())[1]
    keys = ["job", "rows", "data"]
    chosen = pd.DataFrame(HEADLINES, columns=keys).merge(table, on=keys).dropna(subset="ratio")
    lines = report.as_text(chosen)[[*keys, "ours", "fastest peer", "ratio", "MB", "its MB"]]
    before, _, after = page.read_text().split(MARKER)
    parts = [
        "![How many times as fast as its fastest peer each job is](images/benchmarks.png)",
        _markdown(lines),
        "[The full table](benchmarks.csv) has every case, with its targets and the check of its "
        f"answer. {report.summary(table, results)} Machine: {processor or platform.machine()}, "
        f"{os.cpu_count()} cores, Python {platform.python_version()}.",
        "[Another table](interfaces.csv) times each family of models, and the main metrics and "
        "tests, through NumPy. It gives the times through pandas, Polars and a pipeline over that.",
        "## Start-up, memory and threads",
        _markdown(report.limits(results)),
    ]
    page.write_text("\n\n".join([before + MARKER, *parts, MARKER]) + after)
    full = report.as_text(table).assign(rows=table["rows"], ratio=table["ratio"].round(2))
    full.to_csv(page.with_suffix(".csv"), index=False)
    report.by_interface(results).to_csv(page.with_name("interfaces.csv"), index=False)
    _draw(chosen.sort_values("ratio", ascending=False), page.parent / "images/benchmarks.png")


def _markdown(table: pd.DataFrame) -> str:
    table = table.loc[:, (table != "").any()]
    lines = [table.columns, ["---"] * table.shape[1], *table.to_numpy()]
    return "\n".join(f"| {' | '.join(cell.replace('|', '/') for cell in line)} |" for line in lines)


def _draw(table: pd.DataFrame, path: Path) -> None:
    from matplotlib.figure import Figure  # only the chart needs the `plot` extra

    figure = Figure((7.5, 0.9 + 0.25 * len(table)), layout="constrained")
    ax, places = figure.subplots(), range(len(table))
    bars = ax.barh(places, table["ratio"] - 1, 0.7, left=1, color="#0072B2")
    peers = zip(table["ratio"], table["fastest peer"], strict=True)
    labels = [f"{ratio:.{int(ratio < 10)}f}\N{MULTIPLICATION SIGN} {peer}" for ratio, peer in peers]
    ax.bar_label(bars, labels, padding=3, size=9)
    ax.axvline(2, color="0.3", linewidth=0.9, linestyle="--", zorder=0)
    ax.set(xscale="log", xlabel="Times as fast as the fastest peer", ylim=(len(table) - 0.4, -0.6))
    ax.set_xlim(min(table["ratio"].min() / 1.2, 1), 8 * table["ratio"].max())
    ax.xaxis.set_major_formatter("{x:g}")
    jobs = zip(table["job"], table["rows"], strict=True)
    ax.set_yticks(places, [f"{job}, {rows:,} rows" for job, rows in jobs], size=9)
    ax.spines[["top", "right"]].set_visible(False)
    figure.savefig(path)
