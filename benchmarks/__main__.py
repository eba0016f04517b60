"""Time sksurv_lite beside its peers, check that the answers agree, and print the ratios."""

import argparse
import json
import math
import re
import sys
import time
from itertools import chain
from pathlib import Path

from benchmarks import page, report, runner, startup
from benchmarks.cases import all_cases
from benchmarks.process import LIBRARIES, ROOT, PausedError

PAUSED = 3  # the exit status of a run that has more to do
SAVE_EVERY = 5  # seconds


def main(arguments: list[str] | None = None) -> int:
    parser = argparse.ArgumentParser("python -m benchmarks", description=__doc__)
    add = parser.add_argument
    add("--jobs", default="", help="a regular expression for 'job, data', or for 'start-up'")
    add("--rows", type=int, nargs="+", help="only these numbers of rows")
    add("--libraries", nargs="+", choices=LIBRARIES, default=LIBRARIES, help="measure only these")
    add("--seconds", type=float, default=math.inf, help=f"then pause, with exit status {PAUSED}")
    add("--resume", action="store_true", help="measure only what the results file lacks")
    add("--no-run", action="store_true", help="only print what the results file holds")
    add("--results", type=Path, default=ROOT / "benchmarks/results.json", help="where runs merge")
    add("--write-docs", action="store_true", help="rewrite docs/benchmarks.md and its chart")
    options = parser.parse_args(arguments)

    cases = [
        case
        for case in all_cases()
        if re.search(options.jobs, f"{case.job}, {case.shape.describe()}".rstrip(", "))
        and case.shape.rows in (options.rows or [case.shape.rows])
    ]
    has_startup = bool(re.search(options.jobs, "start-up")) and not options.rows
    if not cases and not has_startup:
        parser.error("no job matches --jobs and --rows")
    results = json.loads(options.results.read_text()) if options.results.exists() else {}
    if not options.no_run:
        try:
            _measure(cases, has_startup and "ours" in options.libraries, results, options)
        except PausedError:
            print("Paused. Add --resume to the same command to go on.", file=sys.stderr)
            return PAUSED

    table = report.comparisons(cases, results)
    for lines in (report.as_text(table), report.by_interface(results), report.limits(results)):
        if len(lines):
            print(re.sub(r" +$", "", lines.to_string(index=False), flags=re.M), end="\n\n")
    print(report.summary(table, results))
    if options.write_docs:
        page.write(report.comparisons(all_cases(), results), results, ROOT / "docs/benchmarks.md")
    return 0


def _measure(cases: list, has_startup: bool, results: dict, options: argparse.Namespace) -> None:
    start = time.monotonic()
    if not options.resume:
        stale = [key for name in options.libraries for key in runner.stale_keys(name, cases)]
        for key in (*stale, *options.libraries * bool(cases), *startup.KEYS * has_startup):
            results.pop(key, None)
    # Start-up goes first, as it cannot pause.
    first = startup.run(results) if has_startup else []
    rest, saved = runner.run(options.libraries, cases, results, start + options.seconds), start
    try:
        for key in chain(first, rest):
            outcome = results[key].get("status") or results[key]["version"]
            print(f"{time.monotonic() - start:5.0f} s  {key}: {outcome}", file=sys.stderr)
            if time.monotonic() > saved + SAVE_EVERY:
                options.results.write_text(json.dumps(results))
                saved = time.monotonic()
    finally:
        options.results.write_text(json.dumps(results))


if __name__ == "__main__":
    sys.exit(main())
