"""Seeded data of any shape, the same for every library."""

from functools import cached_property
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

HELD_OUT = 5000
_INPUTS = {
    "text": "table",
    "strata": "with_group",
    "impute": "with_gaps",
    "dates": "dates",
    "brier": "survival",
    "calibration": "survival",
    "auc of": "changing_risk",
    "search": "folds",
    "cross-validation": "folds",
}


class Shape(NamedTuple):
    rows: int = 10_000
    columns: int = 20
    distinct: int = 1000  # the most distinct times, or 0 for continuous ones
    censored: float = 0.3
    groups: int = 5  # for curves, tests and strata
    levels: int = 6  # of the widest text column
    times: int = 20  # at which to predict
    trees: int = 0

    @property
    def work(self) -> int:
        """What the time of a job grows with, at the least."""
        return self.rows * (self.trees or 1)

    def describe(self) -> str:
        """Name what differs from the usual shape, apart from the rows."""
        words = {
            "columns": f"{self.columns:,} columns",
            "distinct": f"{self.distinct} distinct times" if self.distinct else "continuous",
            "censored": f"{self.censored:.0%} censored",
            "groups": f"{self.groups:,} groups",
            "levels": f"{self.levels} levels",
            "times": f"at {self.times} times",
            "trees": f"{self.trees} trees",
        }
        return ", ".join(w for k, w in words.items() if getattr(self, k) != getattr(Shape(), k))


class Data:
    """Weibull times whose hazard depends on five features, one of them through its square."""

    model: Any = None

    def __init__(self, shape: Shape, seed: int = 0) -> None:
        self.shape, n = shape, shape.rows
        rng = np.random.default_rng(seed)
        self.X = rng.standard_normal((n, shape.columns))
        self.risk = self.X[:, :4] @ [0.6, -0.5, 0.4, 0.3] + 0.2 * self.X[:, 4] ** 2
        ends = (rng.standard_exponential(n) / np.exp(self.risk)) ** (1 / 1.3)
        leaves = rng.standard_exponential(n)
        leaves *= np.quantile(ends / leaves, 1 - shape.censored)
        self.time, self.event = np.minimum(ends, leaves), ends <= leaves
        if shape.distinct:
            steps = np.ceil(self.time / np.quantile(self.time, 0.99) * shape.distinct)
            self.time, self.event = (
                steps.clip(1, shape.distinct),
                self.event & (steps <= shape.distinct),
            )
        self.entry = self.time * rng.uniform(0, 0.5, n) * (rng.random(n) < 0.5)
        self.group = rng.integers(shape.groups, size=n, dtype=np.int32)
        self.codes = rng.integers([3, shape.levels], size=(n, 2), dtype=np.int16)
        self.weight = rng.integers(1, 4, n).astype(float)
        # Between the steps, where the libraries' rules for ties make no difference
        self.times = np.linspace(*np.quantile(self.time, [0.1, 0.7]), shape.times) * (1 + 1e-6)

    @cached_property
    def y(self) -> np.ndarray:
        return np.rec.fromarrays([self.event, self.time], names="event,time").view(np.ndarray)

    @cached_property
    def cause(self) -> np.ndarray:
        """0 if censored, or else one of two causes, the first likelier at a high first feature."""
        is_first = np.random.default_rng(1).logistic(size=len(self.time)) < self.X[:, 0]
        return np.where(self.event, 2 - is_first, 0)

    @cached_property
    def lower(self) -> np.ndarray:
        """With `upper`, an interval for each event. A tenth are exact, and a tenth from 0."""
        share = np.random.default_rng(2).uniform(0.4, 1, len(self.time))
        share[::10], share[1::10] = 1, 0
        return np.where(self.event, self.time * share, self.time)

    @cached_property
    def upper(self) -> np.ndarray:
        return np.where(self.event, self.time, np.inf)

    @cached_property
    def numbers(self) -> pd.DataFrame:
        return pd.DataFrame(self.X).add_prefix("x")

    @cached_property
    def table(self) -> pd.DataFrame:
        """Six of the numbers, and two columns of text."""
        names = np.array([f"level{k:04d}" for k in range(max(3, self.shape.levels))], object)
        return self.numbers.iloc[:, :6].assign(a=names[self.codes[:, 0]], b=names[self.codes[:, 1]])

    @cached_property
    def with_group(self) -> np.ndarray:
        return np.column_stack([self.group, self.X])

    @cached_property
    def with_gaps(self) -> np.ndarray:
        return np.where(self.codes[:, :1] + np.arange(self.shape.columns) == 2, np.nan, self.X)

    @cached_property
    def dates(self) -> tuple[pd.Series, pd.Series, pd.Timestamp]:
        cutoff = pd.Timestamp("2025-01-01")
        start = pd.Series(cutoff - pd.to_timedelta(np.ceil(self.time) + self.event, "D"))
        return start, (start + pd.to_timedelta(np.ceil(self.time), "D")).where(self.event), cutoff

    @cached_property
    def survival(self) -> np.ndarray:
        """Plausible predictions at `times`, for the metrics."""
        return np.exp(-np.outer(np.exp(self.risk), self.times / self.times[-1]))

    @cached_property
    def changing_risk(self) -> np.ndarray:
        """Risks whose order differs at each of `times`, as a forest's does."""
        return self.risk[:, None] + np.outer(self.X[:, -1], self.times / self.times[-1])

    @cached_property
    def alphas(self) -> np.ndarray:
        """Fifty lasso penalties, from about the one that removes every term."""
        return 0.35 * np.geomspace(1, 0.01 if self.shape.rows > self.shape.columns else 0.1, 50)

    @cached_property
    def folds(self) -> list[tuple[np.ndarray, np.ndarray]]:
        fold = np.arange(self.shape.rows) % 5
        return [(np.flatnonzero(fold != k), np.flatnonzero(fold == k)) for k in range(5)]

    @cached_property
    def held_out(self) -> Data:
        return Data(self.shape._replace(rows=HELD_OUT), seed=1)

    def build_for(self, job: str) -> None:
        """Build the inputs that a job reads, so that it is not timed building them."""
        for word, name in _INPUTS.items():
            if word in job:
                getattr(self, name)

    def step(self, times: Any, values: Any) -> np.ndarray:
        """Read a step curve at our `times`."""
        return np.asarray(values)[np.searchsorted(times, self.times, side="right") - 1]

    def write(self, folder: Path) -> None:
        """Save the arrays for R, as doubles in column order."""
        names = "X time event entry weight group codes risk times alphas cause lower upper".split()  # noqa: SIM905
        arrays = {name: getattr(self, name) for name in names} | {"trees": self.shape.trees}
        if self.shape.trees:
            arrays |= {"X_new": self.held_out.X, "codes_new": self.held_out.codes}
        for name, values in arrays.items():
            np.asarray(values, float).ravel("F").tofile(folder / name)
