"""Turn the records into ratios, and judge them against their targets."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from benchmarks import cases, startup
from benchmarks.case import HUGE, MEDIUM, SMALL, Case
from benchmarks.data import Shape
from benchmarks.process import LIBRARIES, PEERS
from benchmarks.topics import controls, interfaces

MOST_TIME_GROWTH, MOST_MEMORY_GROWTH = 15, 11
# Seconds. Where a peer is quicker than the first, it is enough to stay under the second.
_NOTICED, _INSTANT = 0.01, 0.005
_NOISE_MB = 3  # a smaller peak is mostly the allocator's rounding
_COLUMNS = ["job", "rows", "data", "ours", "ratio", "fastest peer", "target", "MB", "its MB"]
_COLUMNS += ["x10 rows", "its x10", "answers", "notes"]


def disagreement(case: Case, ours: list[float], theirs: list[float]) -> str | None:
    """Say how two answers differ, if they differ by more than the case allows."""
    if case.judge and theirs:  # a peer may end its lasso path early
        ours = ours[: len(theirs)]
    if len(ours) != len(theirs):
        return f"{len(theirs)} values for {len(ours)}"
    gaps = np.subtract(theirs, ours)
    gap = gaps.max() if case.judge else np.abs(gaps).max() / np.abs(ours).max()
    return None if gap <= case.tolerance else f"{gap:.1g}"


def compare(case: Case, results: dict) -> dict:
    """Return one line of the table. Only a peer that finished has a ratio."""
    ours = results[case.key("ours")]
    line = {"job": case.job, "rows": case.shape.rows, "data": case.shape.describe()}
    if ours["status"] != "ok":
        return line | {"target": "MISSED", "notes": f"ours: {ours['status']}"}
    records = {peer: results[key] for peer in PEERS if (key := case.key(peer)) in results}
    done = {peer: record for peer, record in records.items() if record["status"] == "ok"}
    ratios = {peer: record["seconds"] / ours["seconds"] for peer, record in done.items()}
    verdicts = [_verdict(peer, least, ratios) for peer, least in case.targets]
    if ratios:
        fastest = min(ratios, key=ratios.get)
        verdicts.insert(0, _usual_verdict(case, ours["seconds"], done[fastest]["seconds"]))
        line |= {"ratio": ratios[fastest], "fastest peer": fastest}
        line["its MB"] = f"{done[fastest]['extra_mb']:,.0f}"
        line["its x10"] = f"{time_growth(case, results, fastest):.1f}".replace("nan", "")
    stopped = [f"{peer}: {r['status']}" for peer, r in records.items() if peer not in done]
    return line | {
        "ours": _duration(ours["seconds"]),
        "target": "; ".join(verdicts),
        "MB": f"{ours['extra_mb']:,.0f}",
        "x10 rows": _growth(case, results),
        "answers": _agreement(case, ours["answer"], done) if done else "",
        "notes": "; ".join(stopped) if records else "no peer",
    }


def _usual_verdict(case: Case, ours: float, theirs: float) -> str:
    if theirs < _NOTICED:
        return f"under {_duration(_INSTANT)}" + " MISSED" * (ours > _INSTANT)
    least = case.least or 2
    return f"{least:g}" + " MISSED" * (theirs / ours < least)


def _verdict(peer: str, least: float, ratios: dict[str, float]) -> str:
    if peer not in ratios:
        return f"{least:g} over {peer} (not measured)"
    return f"{least:g} over {peer} ({_figure(ratios[peer])})" + " MISSED" * (ratios[peer] < least)


def _agreement(case: Case, answer: list[float], done: dict[str, dict]) -> str:
    if case.tolerance is None:
        return "not checked"
    gaps = {peer: disagreement(case, answer, record["answer"]) for peer, record in done.items()}
    differing = [peer for peer, gap in gaps.items() if gap]
    listed = ", ".join(f"{peer} {gaps[peer]}" for peer in differing)
    if not differing:
        return "agree"
    return f"known gap: {listed}" if set(differing) <= set(case.unlike) else f"DIFFER: {listed}"


def time_growth(case: Case, results: dict, library: str = "ours") -> float:
    """Return a large case's time over that of a tenth of its rows, or NaN if either is lacking."""
    large, small = (results.get(c.key(library), {}) for c in (case, case.tenth()))
    growth = large.get("seconds", np.nan) / small.get("seconds", np.nan)
    return growth if case.shape.rows >= HUGE else np.nan


def _growth(case: Case, results: dict) -> str:
    """Return how many times the time and the memory of a tenth of the rows this case takes."""
    small, large = results.get(case.tenth().key("ours"), {}), results[case.key("ours")]
    if np.isnan(slower := time_growth(case, results)):
        return ""
    larger = large["extra_mb"] / small["extra_mb"] if small["extra_mb"] > _NOISE_MB else np.nan
    missed = slower > MOST_TIME_GROWTH or larger > MOST_MEMORY_GROWTH
    return f"{slower:.1f} / {larger:.1f}".replace("nan", "-") + " MISSED" * missed


def comparisons(chosen: Sequence[Case], results: dict) -> pd.DataFrame:
    lines = [compare(c, results) for c in chosen if not c.alone and c.key("ours") in results]
    return pd.DataFrame(lines, columns=_COLUMNS).astype({"ratio": float})


def limits(results: dict) -> pd.DataFrame:
    """Return the figures that have a limit of their own, as far as they were run."""

    def read(case: Case, field: str = "seconds", library: str = "ours") -> float:
        return float(np.ravel(results.get(case.key(library), {}).get(field, np.nan))[0])

    def answers(case: Case) -> tuple[float, float]:
        return read(case, "answer", "scikit-survival"), read(case, "answer")

    def relative(job: str, other: str, shape: Shape) -> float:
        return read(Case(job, shape)) / read(Case(other, shape))

    cox, forest = cases.LARGEST_COX, cases.LARGEST_FOREST
    at_most = {
        key: (results.get(key, {}).get("seconds", np.nan), step[-1])
        for key, step in startup.STEPS.items()
    } | {
        "Cox on 10,000,000 x 20: memory beyond X, over X": (
            read(cox, "extra_mb") / (8e-6 * cox.shape.rows * cox.shape.columns),
            1.5,
        ),
        "Cox on 10,000,000 x 20: time over that of a tenth": (
            time_growth(cox, results),
            MOST_TIME_GROWTH,
        ),
        "Forest on 1,000,000 x 20, 100 trees: whole process (GB)": (
            read(forest, "total_mb") / 1000,
            4,
        ),
        "Forest on 1,000,000 x 20, 100 trees: time over that of a tenth": (
            time_growth(forest, results),
            MOST_TIME_GROWTH,
        ),
        "Forest on 10,000 x 20: scikit-survival's held-out C less ours": (
            np.subtract(*answers(Case("forest fit", cases.PICKLE.shape))),
            0.005,
        ),
        "Forest of 300 trees: time of a probability with `given`, over that of `predict`": (
            relative("forest probability with given", "forest risk", Shape(MEDIUM, trees=300)),
            3,
        ),
        "Default stack on 10,000 x 20: time over that of the default forest": (
            relative("stack fit", "default forest fit", Shape(MEDIUM)),
            5,
        ),
        "Brier score of 1,000,000 x 25: time with `given`, over that without": (
            relative("brier with given", "brier", Shape(HUGE, columns=5, times=25)),
            2,
        ),
        "Booster on 1,000,000 x 20: memory beyond X (GB)": (
            read(Case("booster fit", Shape(HUGE, distinct=0)), "extra_mb") / 1000,
            2,
        ),
    }
    at_least = {
        "Forest pickle: scikit-survival's size over ours": (np.divide(*answers(cases.PICKLE)), 100),
        "Forest fit: gain from a second thread": (
            read(cases.ONE_THREAD) / read(cases.TWO_THREADS),
            1.7,
        ),
        "Forest of 300 trees, a probability with `given`: gain from a second thread": (
            read(cases.CALL_LIST) / read(cases.CALL_LIST_ON_TWO),
            1.7,
        ),
    }
    lines = [
        (name, _figure(value), f"{word} {limit:g}" + " MISSED" * bool(sign * value > sign * limit))
        for word, sign, figures in (("at most", 1, at_most), ("at least", -1, at_least))
        for name, (value, limit) in figures.items()
        if not np.isnan(value)
    ]
    search = Case("cox grid search of a pipeline on text", Shape(SMALL))
    bare = {
        f"{case.job} on 1,000,000 rows: time over that of a tenth": time_growth(case, results)
        for case in controls.PASSES
    } | {
        "Grid search of a pipeline on 200 rows: scikit-survival's time over that with no model": (
            read(search, library="scikit-survival") / read(controls.EMPTY_SEARCH)
        )
    }
    lines += [(name, _figure(v), "none: a control") for name, v in bare.items() if not np.isnan(v)]
    lines += [
        (f"{case.job}, {case.shape.rows:,} rows", status, "MISSED")
        for case in cases.all_cases()
        if case.alone and (status := results.get(case.key("ours"), {}).get("status", "ok")) != "ok"
    ]
    return pd.DataFrame(lines, columns=["figure", "measured", "target"])


def by_interface(results: dict) -> pd.DataFrame:
    """Return each job's time through NumPy, and its other times over that."""
    lines = []
    for job, by_kind in interfaces.COMPARED.items():
        records = {kind: results.get(case.key("ours"), {}) for kind, case in by_kind.items()}
        if "seconds" in (plain := records.pop("numpy")):
            line = {"job": job, "numpy": _duration(plain["seconds"])}
            for kind in (kind for kind, record in records.items() if "seconds" in record):
                gap = disagreement(by_kind[kind], plain["answer"], records[kind]["answer"])
                line[kind] = f"{records[kind]['seconds'] / plain['seconds']:.2f}"
                line[kind] += f" DIFFER: {gap}" if gap else ""
            lines.append(line)
    return pd.DataFrame(lines, columns=["job", *interfaces.KINDS], dtype=object).fillna("")


def summary(table: pd.DataFrame, results: dict) -> str:
    def count(column: str, word: str) -> int:
        return sum(word in str(cell) for cell in table[column])

    versions = ", ".join(f"{n} {results.get(n, {}).get('version', 'not run')}" for n in LIBRARIES)
    return (
        f"Of {len(table)} cases, {table['ratio'].count()} have a ratio, "
        f"{count('target', 'MISSED')} miss a speed target, {count('x10 rows', 'MISSED')} grow too "
        f"fast, and in {count('answers', 'DIFFER')} a peer's answer differs for no known reason. "
        f"Versions: {versions}."
    )


def as_text(table: pd.DataFrame) -> pd.DataFrame:
    figures = {"ratio": table["ratio"].map(_figure), "rows": table["rows"].map("{:,}".format)}
    return table.assign(**figures).astype(object).fillna("")


def _figure(value: float) -> str:
    return "" if np.isnan(value) else f"{value:,.0f}" if value >= 100 else f"{value:.3g}"


def _duration(seconds: float) -> str:
    return f"{seconds:.3g} s" if seconds >= 0.9995 else f"{1000 * seconds:.3g} ms"
