"""Random numbers that are a function of a key, and the bootstrap samples made from them.

No draw depends on the draws before it. So a tree is the same wherever it grows, and a fitted
forest can draw a sample again instead of storing it.
"""

from typing import NamedTuple

import numpy as np

from sksurv_lite._core.jit import read_only
from sksurv_lite._core.state import stored
from sksurv_lite._core.typing import Bools, Floats, Ints
from sksurv_lite.forest._compile import entry_kernel, inner_kernel, int64

# The separate uses of a tree's seed.
BOOTSTRAP, GROWTH, COINS, PERMUTATION, DONORS = range(5)


@entry_kernel
def subkey(key: int, index: int) -> int:
    """Return the `index`-th output of the SplitMix64 generator that starts at `key`."""
    bits = np.uint64(key) + np.uint64(index + 1) * np.uint64(0x9E3779B97F4A7C15)
    bits = (bits ^ (bits >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
    bits = (bits ^ (bits >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
    return int64(bits ^ (bits >> np.uint64(31)))


@inner_kernel
def uniform(key: int, index: int) -> float:
    """Return the `index`-th number in [0, 1) of the stream `key`."""
    return (subkey(key, index) & (2**53 - 1)) / 2**53


@stored
class Population(NamedTuple):
    """What a bootstrap draws from: units, which are subjects or else rows."""

    n_units: int
    # A unit is drawn when a uniform number lands below its edge and not below the one before.
    # Both arrays are empty if the units weigh the same.
    edges: Floats
    guide: Ints  # the unit at each multiple of 1 / n_units, where a search can start

    def draw(self, seed: int, n_draws: int) -> Ints:
        """Count how often a tree holds each unit; without draws, once.

        One more count follows, always 0, for the rows whose unit is -1.
        """
        counts = np.zeros(self.n_units + 1, np.int32)
        if n_draws:
            _count_draws(read_only(self.edges), read_only(self.guide), seed, n_draws, counts)
        else:
            counts[:-1] = 1
        return counts


def weigh_units(weight: Floats) -> Population:
    """Return the population in which units are drawn in proportion to `weight`."""
    if weight.min() == weight.max():
        return Population(len(weight), np.empty(0), np.empty(0, np.int32))
    edges = np.cumsum(weight)
    edges /= edges[-1]
    guide = np.searchsorted(edges, np.arange(len(weight)) / len(weight), side="right")
    return Population(len(weight), edges, guide.astype(np.int32))


@entry_kernel
def _count_draws(edges: Floats, guide: Ints, seed: int, n_draws: int, counts: Ints) -> None:
    key = subkey(seed, BOOTSTRAP)
    for draw in range(n_draws):
        point = uniform(key, draw)
        unit = int(point * (len(counts) - 1))
        if len(edges):
            unit = guide[unit]
            while edges[unit] <= point:
                unit += 1
        counts[unit] += 1


@stored
class Samples(NamedTuple):
    """All it takes to tell again which training rows each tree held."""

    population: Population
    unit: Ints  # of each training row, numbered by us; -1 if the unit has no weight
    weight: Floats  # of each training row, relative to the largest
    seeds: Ints
    n_draws: Ints

    def counts(self, tree: int) -> Ints:
        """Return how often the tree drew the unit of each training row."""
        return self.population.draw(self.seeds[tree], self.n_draws[tree]).take(self.unit)

    def left_out(self, tree: int) -> Bools:
        """Mark the training rows that are out of the tree's bag."""
        return self.counts(tree) == 0

    def has_rows_of(self, other: Samples) -> bool:
        """Tell if both draw from the same rows, with the same weights."""
        return np.array_equal(self.unit, other.unit) and np.allclose(
            self.weight, other.weight, atol=0
        )

    def weighted_rows(self) -> Ints:
        """Return the rows that count, in an order that does not depend on the caller's."""
        rows = np.flatnonzero(self.weight)
        return rows[np.argsort(self.unit[rows], kind="stable")]
