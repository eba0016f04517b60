"""A library in a process of its own, held to caps on time and memory. Linux only."""

import json
import math
import os
import queue
import re
import shutil
import subprocess
import sys
import threading
import time
from pathlib import Path
from typing import IO

import numpy as np

from benchmarks.case import Case
from benchmarks.data import Data, Shape

ROOT = Path(__file__).parents[1]
PEERS_PYTHON = ROOT / ".venv-peers/bin/python"  # peers.txt says why they need their own
# Each library, and the name that it is imported by
PYTHON = {"ours": "sksurv_lite", "scikit-survival": "sksurv"} | {
    name: name
    for name in (
        "survival",
        "lifelines",
        "comprisk",
        "rftvc",
        "greenwood",
        "xgboost",
        "surpyval",
        "shap",
    )
}
R = {"R survival": "survival"} | {
    name: name
    for name in (
        "glmnet",
        "randomForestSRC",
        "ranger",
        "grf",
        "cmprsk",
        "riskRegression",
        "flexsurv",
        "rstpm2",
    )
}
LIBRARIES = (*PYTHON, *R)
PEERS = LIBRARIES[1:]
ONE_THREAD = {
    f"{name}_NUM_THREADS": "1" for name in ("OMP", "OPENBLAS", "MKL", "RAYON", "NUMBA", "NUMEXPR")
}
ONE_THREAD["POLARS_MAX_THREADS"] = "1"

MEMORY_CAP_MB = 6000
UNTIMED_CAP = 90  # seconds, to start, to prepare a job or to read its answer
REPEATS, REPEAT_FOR, REPEAT_BELOW = 3, 0.035, 1.0  # times, and seconds
SAMPLED_VALUES = 97


class StoppedError(Exception):
    """The job gave no result, for the reason given."""


class PausedError(Exception):
    """The time for this piece of the run is up."""


def command(library: str) -> list[str] | None:
    """Return what starts a library's worker, or None if that cannot be started."""
    if library in R:
        script = ROOT / "benchmarks/libraries/worker.R"
        return ["Rscript", str(script), R[library]] if shutil.which("Rscript") else None
    python = sys.executable if library == "ours" else str(PEERS_PYTHON)
    words = [python, "-m", "benchmarks.worker", library, PYTHON[library]]
    return words if shutil.which(python) else None


class Process:
    """Talk to a worker, and start it again after a cap has ended it."""

    def __init__(self, library: str, folder: Path) -> None:
        self.library, self.folder = library, folder
        self.worker: subprocess.Popen | None = None
        self.pause_at = math.inf

    def start(self) -> dict:
        """Return the library's version and the jobs that it can do."""
        if not (words := command(self.library)):
            return {"version": "missing", "jobs": []}
        pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True, "bufsize": 1}
        self.worker = subprocess.Popen(words, cwd=ROOT, env=os.environ | ONE_THREAD, **pipes)
        self.replies: queue.Queue[str] = queue.Queue()
        threading.Thread(target=_forward, args=(self.worker.stdout, self.replies)).start()
        version, *jobs = self._wait(UNTIMED_CAP)
        return {"version": version, "jobs": jobs}

    def stop(self) -> None:
        if self.worker:
            self.worker.kill()
            self.worker.wait()
            self.worker.stdin.close()
        self.worker = None

    def warm_up(self, case: Case) -> None:
        """Run a job on a few rows, so that its kernels are compiled before it is timed."""
        self._prepare(case._replace(shape=Shape(3000, trees=3)))
        self._ask(UNTIMED_CAP, "run", 0)

    def measure(self, case: Case) -> dict:
        """Return a job's best time, its peak memory above its inputs, and its answer."""
        self._prepare(case)
        Path(f"/proc/{self.worker.pid}/clear_refs").write_text("5")  # forget the peak so far
        before, budget = self._memory("VmRSS"), case.budget(self.library)
        seconds = float(self._ask(budget, "run", 0)[0])
        peak = self._memory("VmHWM")
        for _ in range(REPEATS if seconds < REPEAT_BELOW else 0):  # early calls fill fresh memory
            seconds = min(seconds, float(self._ask(budget, "run", REPEAT_FOR)[0]))
        most = 10**7 if case.judge else SAMPLED_VALUES
        answer = np.array(self._ask(UNTIMED_CAP, "answer", most), float)
        answer = case.judge(answer, case.shape) if case.judge else answer
        figures = {"seconds": seconds, "extra_mb": max(peak - before, 0), "total_mb": peak}
        return {"status": "ok", **figures, "answer": answer.tolist()}

    def _prepare(self, case: Case) -> None:
        if self.worker is None:
            self.start()
        data = json.dumps(case.shape)
        if self.library in R:
            data = self.folder / "-".join(map(str, case.shape))
            if not data.exists():
                shutil.rmtree(self.folder)  # one data set at a time
                data.mkdir(parents=True)
                Data(case.shape).write(data)
        self._ask(UNTIMED_CAP, "prepare", case.job_of(self.library), case.needs, data)

    def _ask(self, cap: float, *words: object) -> list[str]:
        print(*words, sep="\t", file=self.worker.stdin)
        return self._wait(cap)

    def _wait(self, cap: float) -> list[str]:
        deadline = time.monotonic() + cap
        while time.monotonic() < self.pause_at:
            try:
                words = self.replies.get(timeout=0.03).split("\t")
            except queue.Empty:
                if time.monotonic() > deadline:
                    words = ["failed", f"over {cap:g} s"]
                elif self._memory("VmRSS") > MEMORY_CAP_MB:
                    words = ["failed", f"over {MEMORY_CAP_MB / 1000:g} GB"]
                else:
                    continue
            if words[0] != "failed":
                return words
            self.stop()
            raise StoppedError(words[1])
        raise PausedError

    def _memory(self, field: str) -> float:
        """Read a figure of the worker in MB. An ended worker has none."""
        found = re.search(rf"{field}:\s*(\d+)", Path(f"/proc/{self.worker.pid}/status").read_text())
        return int(found[1]) * 1024e-6 if found else 0.0


def _forward(stream: IO[str], replies: queue.Queue) -> None:
    with stream:
        for line in stream:
            if line.startswith("@"):
                replies.put(line[1:].rstrip("\n"))
    replies.put("failed\terror: the process ended")
