"""The process that runs one library's jobs: a command a line in, and a reply a line out."""

import ctypes
import gc
import json
import math
import sys
import time
import warnings
from contextlib import suppress
from importlib import import_module
from importlib.metadata import version
from importlib.util import find_spec

import numpy as np

from benchmarks import topics
from benchmarks.data import Data, Shape


def jobs_of(library: str, data: Data) -> dict:
    module = f"benchmarks.libraries.{library.replace('-', '_')}"
    own = import_module(module).jobs(data) if find_spec(module) else {}
    return own | topics.jobs(library, data)


class Worker:
    """One data set at a time, with the last model fitted to it."""

    def __init__(self, library: str) -> None:
        self.library = library
        self.load(Shape(200))

    def load(self, shape: Shape) -> None:
        self.data = self.jobs = self.fits = None  # free the old data first
        self.data, self.fits = Data(shape), {}
        self.jobs = jobs_of(self.library, self.data)

    def prepare(self, name: str, needs: str, shape_json: str) -> list[str]:
        self.result = self.data.model = None
        if (shape := Shape(*json.loads(shape_json))) != self.data.shape:
            self.load(shape)
        if needs:
            needs = f"{needs} in full" if f"{needs} in full" in self.jobs else needs
            if needs not in self.fits:
                self.fits = {needs: self.jobs[needs][0]()}
            self.data.model = self.fits[needs]
        self.name = name
        self.data.build_for(name)
        for build in self.jobs[name][2:]:
            build()
        gc.collect()
        with suppress(AttributeError):  # or the job could reuse freed pages unseen
            ctypes.CDLL(None).malloc_trim(0)
        return ["ready"]

    def run(self, budget: str) -> list[float]:
        """Return the best time of as many calls as start within the budget, and at least one."""
        call, best, until = self.jobs[self.name][0], math.inf, time.perf_counter() + float(budget)
        while best == math.inf or time.perf_counter() < until:
            self.result, start = None, time.perf_counter()
            self.result = call()
            best = min(best, time.perf_counter() - start)
        return [best]

    def answer(self, most: str) -> list[float]:
        if self.name == "forest fit":  # too slow to grow twice
            self.fits = {self.name: self.result}
        values = np.asarray(self.jobs[self.name][1](self.result), float).ravel()
        return values[:: math.ceil(len(values) / int(most))].tolist()


def reply(words: list) -> None:
    print("@" + "\t".join(map(str, words)), flush=True)  # the mark sets it apart from chatter


def main(library: str, package: str) -> None:
    if not find_spec(package):
        reply(["missing"])
        return
    worker = Worker(library)
    warnings.simplefilter("ignore")
    gc.freeze()
    reply([getattr(import_module(package), "__version__", None) or version(package), *worker.jobs])
    for line in sys.stdin:
        command, *arguments = line.rstrip("\n").split("\t")
        try:
            reply(getattr(worker, command)(*arguments))
        except Exception as error:
            first_line = str(error).strip().partition("\n")[0]
            reply(["failed", f"{type(error).__name__}: {' '.join(first_line.split())}"])


if __name__ == "__main__":
    main(*sys.argv[1:])
