"""Write the results into the manual, as tables and a chart."""

import os
import platform
import re
from pathlib import Path

import pandas as pd

from benchmarks import report
from benchmarks.case import HUGE, LARGE, MEDIUM

MARKER = "<!-- The rest is written by `python -m benchmarks --write-docs`. -->"
# The fewest and the most rows of each table, and its mark in the chart
_SIZES = {
    "Under 10,000 rows": (0, MEDIUM - 1, "o", "#E69F00"),
    "10,000 rows": (MEDIUM, MEDIUM, "s", "#56B4E9"),
    "100,000 rows": (LARGE, LARGE, "D", "#009E73"),
    "1,000,000 rows": (HUGE, HUGE, "^", "#000000"),
}


def write(table: pd.DataFrame, results: dict, page: Path) -> None:
    """Replace what follows the marker in the page, and the chart."""
    processor = re.search(r"model name\s*: (.*)|$", Path("/proc/cpuinfo").read_text())[1]
    parts = [
        page.read_text().partition(MARKER)[0] + MARKER,
        "## Results",
        f"{report.summary(table, results)} Machine: {processor or platform.machine()}, "
        f"{os.cpu_count()} cores, Python {platform.python_version()}.",
        "![Each job's ratio to its fastest peer](images/benchmarks.png)",
    ]
    tables = {"Start-up, memory and threads": report.limits(results)}
    for title, (fewest, most, *_) in _SIZES.items():
        lines = report.as_text(table[table["rows"].between(fewest, most)])
        tables[title] = lines.drop(columns="rows") if fewest == most else lines
    parts += [f"### {title}\n\n{_markdown(lines)}" for title, lines in tables.items() if len(lines)]
    page.write_text("\n\n".join(parts) + "\n")
    _draw(table.dropna(subset="ratio"), page.parent / "images/benchmarks.png")


def _markdown(table: pd.DataFrame) -> str:
    table = table.loc[:, (table != "").any()]
    lines = [table.columns, ["---"] * table.shape[1], *table.to_numpy()]
    return "\n".join(f"| {' | '.join(cell.replace('|', '/') for cell in line)} |" for line in lines)


def _draw(table: pd.DataFrame, path: Path) -> None:
    from matplotlib.figure import Figure  # only the chart needs the `plot` extra

    jobs = pd.Index(table["job"].unique())
    figure = Figure((7.5, 1.3 + 0.16 * len(jobs)), layout="constrained")
    ax = figure.subplots()
    for label, (fewest, most, marker, colour) in _SIZES.items():
        lines = table[table["rows"].between(fewest, most)]
        places = jobs.get_indexer(lines["job"])
        ax.plot(lines["ratio"], places, marker, color=colour, markersize=4, label=label)
    ax.axvline(1, color="0.3", linewidth=0.9)
    ax.axvline(2, color="0.3", linewidth=0.9, linestyle="--")
    ax.set(xscale="log", xlabel="Times as fast as the fastest peer", ylim=(len(jobs), -1))
    ax.xaxis.set_major_formatter("{x:g}")
    ax.set_yticks(range(len(jobs)), jobs, size=8)
    ax.grid(color="0.92")
    figure.legend(loc="outside upper center", ncols=len(_SIZES), frameon=False)
    figure.savefig(path)
