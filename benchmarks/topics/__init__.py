"""Jobs by topic, each with its cases, our calls and the peers' calls side by side.

A topic's module has `CASES`, a list of lists of `Case`, and `JOBS`, which maps a library to a
function like `jobs(d)` in libraries/. That function imports its own library. A job may have a third
item: a call that builds its inputs, untimed. R's jobs are in a script of the same name, whose value
is a list of jobs for `package`.
"""

import pkgutil
from importlib import import_module

from benchmarks.case import Case
from benchmarks.data import Data


def _modules() -> list:
    return [import_module(found.name) for found in pkgutil.iter_modules(__path__, f"{__name__}.")]


def cases() -> list[list[Case]]:
    return [group for module in _modules() for group in module.CASES]


def jobs(library: str, d: Data) -> dict:
    makers = (module.JOBS[library] for module in _modules() if library in module.JOBS)
    return {name: job for make in makers for name, job in make(d).items()}
