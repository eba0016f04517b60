"""Decide what is left to measure, and measure it.

`results` maps each case's key to its record, and each library's name to its version and jobs.
"""

import math
import tempfile
import time
from collections.abc import Iterator, Sequence
from contextlib import suppress
from pathlib import Path

from benchmarks.case import MEDIUM, Case
from benchmarks.cases import all_cases
from benchmarks.process import PEERS, Process, StoppedError
from benchmarks.report import MOST_TIME_GROWTH, time_growth

TOO_SLOW, OUTRUN, NO_FIT = "too slow to try", "outrun at 10,000 rows", "no fit"
_OUTRUN_BY, _ALWAYS_TRY_BELOW = 2, 1.0  # times, and seconds
_COMPILED_ON_FIRST_USE = ("ours", "comprisk")


def pending(library: str, cases: Sequence[Case], results: dict) -> list[Case]:
    """List the library's unmeasured cases, a data set at a time, each fit before its uses."""
    jobs, found = results.get(library, {}).get("jobs"), {}
    for case in cases:
        takes_part = library == "ours" or not case.alone
        can_do = jobs is None or case.job_of(library) in jobs
        if takes_part and can_do and case.key(library) not in results:
            found.setdefault(case.key(library), case)
    return sorted(found.values(), key=lambda case: (case.shape, case.needs or case.job, case.needs))


def run(
    libraries: Sequence[str], cases: Sequence[Case], results: dict, pause_at: float = math.inf
) -> Iterator[str]:
    """Fill in `results`, and yield each new key.

    `PausedError` comes at `pause_at` on the monotonic clock, or once one case is done if that is
    later, so that every piece of a run makes progress.
    """
    has_progressed = False
    for library, stage in _stages(libraries, cases, results):
        if pending(library, stage, results):
            with tempfile.TemporaryDirectory() as folder:
                process = Process(library, Path(folder))
                process.pause_at = pause_at if has_progressed else math.inf
                try:
                    results[library] = process.start()
                    yield library
                    for key in _measure(process, pending(library, stage, results), results):
                        has_progressed, process.pause_at = True, pause_at
                        yield key
                finally:
                    process.stop()


def _stages(
    libraries: Sequence[str], cases: Sequence[Case], results: dict
) -> Iterator[tuple[str, Sequence[Case]]]:
    """Yield each library with its cases. Each stage reads what the earlier ones measured."""
    # The smaller cases go first, as they tell which peers could not finish the larger.
    for stage in ([case for case in cases if case.shape.rows <= MEDIUM], cases):
        yield from ((library, stage) for library in libraries)
    for library in libraries:
        yield library, tenths_for_peer(library, cases, results)


def tenths_for_peer(peer: str, cases: Sequence[Case], results: dict) -> list[Case]:
    """Where our time grows too fast, have the fastest peer show how its own grows."""

    def fastest(case: Case) -> str | None:
        done = [name for name in PEERS if "seconds" in results.get(case.key(name), {})]
        return min(done, key=lambda name: results[case.key(name)]["seconds"], default=None)

    steep = (case for case in cases if time_growth(case, results) > MOST_TIME_GROWTH)
    return [case.tenth()._replace(alone=False) for case in steep if fastest(case) == peer]


def stale_keys(library: str, cases: Sequence[Case]) -> set[str]:
    """Return the keys that a new run of these cases replaces."""
    elsewhere = {case.key(library) for case in pending(library, all_cases(), {})}
    measured = {case.key(library) for case in pending(library, cases, {})}
    return measured | ({case.key(library) for case in cases} - elsewhere)


def _measure(process: Process, cases: list[Case], results: dict) -> Iterator[str]:
    library = process.library
    if library in _COMPILED_ON_FIRST_USE:
        for case in {case.job: case for case in cases}.values():
            with suppress(StoppedError):  # the measurement will report it
                process.warm_up(case)
    for case in cases:
        start = time.monotonic()
        try:
            reason = reason_to_skip(case, library, results)
            record = {"status": reason} if reason else process.measure(case)
        except StoppedError as stopped:
            record = {"status": str(stopped)}
        results[case.key(library)] = record | {"spent": time.monotonic() - start}
        yield case.key(library)


def reason_to_skip(case: Case, library: str, results: dict) -> str | None:
    """Spare a peer a case that it cannot finish or cannot win, unless a target names it."""
    if library == "ours":
        return None
    fit = results.get(Case(case.needs, case.shape).key(library))
    if fit and fit["status"] != "ok":
        return NO_FIT
    smaller = _on_medium_rows(case)
    if library in dict(case.targets) or not smaller or smaller.key(library) not in results:
        return None
    seconds = {peer: results.get(smaller.key(peer), {}).get("seconds", math.inf) for peer in PEERS}
    expected = seconds[library] * case.shape.work / smaller.shape.work
    if expected > case.budget(library):
        return TOO_SLOW
    is_outrun = seconds[library] > _OUTRUN_BY * min(seconds.values())
    return OUTRUN if is_outrun and expected > _ALWAYS_TRY_BELOW else None


def _on_medium_rows(case: Case) -> Case | None:
    """Find the case of 10,000 rows that a larger one is like."""
    for other in all_cases() if case.shape.rows > MEDIUM else []:
        alike = case.shape._replace(rows=MEDIUM, trees=other.shape.trees)
        if (other.job, other.shape) == (case.job, alike) and not other.alone:
            return other
    return None
