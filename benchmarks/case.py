"""One thing to measure: a job, the shape that it runs on, and the ratio that it should reach."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from benchmarks.data import Data, Shape

SMALL, MEDIUM, LARGE, HUGE = 200, 10_000, 100_000, 1_000_000
OUR_BUDGET, NAMED_PEER_BUDGET, PEER_BUDGET = 600, 90, 8  # the seconds that one call may take
# What the peers grow: best cuts in every tree, and no pilot or calibration
PLAIN_FOREST = {
    "criterion": "logrank",
    "calibrate": False,
    "min_samples_leaf": 15,
    "max_features": 4,
    "random_state": 0,
}


def held_out_concordance(risk: np.ndarray, shape: Shape) -> np.ndarray:
    from sksurv_lite.metrics import concordance_index  # the peers' workers cannot import it

    return np.array([concordance_index(Data(shape._replace(rows=50)).held_out.y, risk)])


class Case(NamedTuple):
    job: str
    shape: Shape
    needs: str = ""  # the job whose result this one starts from
    like: str = ""  # the peers' job to compare with, where they have no separate one
    # Answers agree if they differ by at most this share of the largest. With a `judge`, which
    # turns an answer into scores, ours must be at most this much lower. None checks nothing.
    tolerance: float | None = 1e-4
    judge: Callable[[np.ndarray, Shape], np.ndarray] | None = None
    unlike: tuple[str, ...] = ()  # the peers that are known to compute something else
    least: float | None = None  # the ratio to the fastest peer, if not the usual one
    targets: tuple[tuple[str, float], ...] = ()  # the ratios to named peers
    alone: bool = False  # whether only we run it

    def job_of(self, library: str) -> str:
        return self.job if library == "ours" else self.like or self.job

    def key(self, library: str) -> str:
        return f"{library} | {self.job_of(library)} | {self.shape.rows} | {self.shape.describe()}"

    def budget(self, library: str) -> float:
        if library == "ours":
            return OUR_BUDGET
        return NAMED_PEER_BUDGET if library in dict(self.targets) else PEER_BUDGET

    def tenth(self) -> Case:
        return self._replace(shape=self.shape._replace(rows=self.shape.rows // 10), alone=True)


def cases(job: str, *sizes: int, **options) -> list[Case]:
    """Make a case for each size, by default three. Options are fields of the shape or the case."""
    fields = {name: options.pop(name) for name in Shape._fields if name in options}
    return [Case(job, Shape(rows, **fields), **options) for rows in sizes or (SMALL, MEDIUM, HUGE)]


def over(peer: str, *ratios: float) -> tuple[tuple[str, float], ...]:
    return tuple((peer, ratio) for ratio in ratios)
