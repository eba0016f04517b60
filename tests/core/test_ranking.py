"""Each way of ranking, against NumPy's."""

import numpy as np
import pytest
from numpy.testing import assert_array_equal

from sksurv_lite._core.ranking import factorize, rank_values, sort_with_order

rng = np.random.default_rng(0)
VALUES = {
    "few": rng.integers(0, 9, 50) / 2,
    "continuous": rng.normal(size=5000),
    "tied": rng.integers(-99, 99, 5000) / 10,
    "tied at first": np.append(np.ones(2000), rng.random(3000)),
    "both zeros and infinity": rng.choice([0.0, -0.0, 1.0, np.inf], 5000),
    "neighbouring floats": 1 + rng.integers(0, 4000, 5000) * 2.0**-52,
    "float32": rng.normal(size=5000).astype(np.float32),
    "small integers": rng.integers(0, 100, 5000).astype(np.int8),
    "negative integers": rng.integers(-5, 5, 5000),
    "huge integers": 2**62 + rng.integers(0, 100_000, 5000),
    "strided": rng.integers(0, 50, (5000, 2)).astype(float)[:, 0],
}


@pytest.mark.parametrize("values", VALUES.values(), ids=VALUES)
def test_ranks_are_those_of_unique(values):
    found, expected = rank_values(values), np.unique(values, return_inverse=True)
    assert_array_equal(found[0], expected[0], strict=True)
    assert_array_equal(found[1], expected[1])


@pytest.mark.parametrize("n_repeats", [1, 2000])
def test_neighbours_within_the_tolerance_are_ties(n_repeats):
    distinct, rank = rank_values(np.tile([0.1 + 0.2, 0.5, 0.3], n_repeats), 1e-12)
    assert distinct.tolist() == [0.3, 0.5]
    assert rank.tolist() == [0, 1, 0] * n_repeats


def test_a_missing_number_has_no_code():
    codes, labels = factorize(np.array([2.0, np.nan, 1.0]))
    assert (codes.tolist(), labels.tolist()) == ([1, -1, 0], [1, 2])


@pytest.mark.parametrize(
    "change",
    [
        lambda x: x,
        lambda x: x.round(),
        lambda x: 1e9 + x * 1e-4,
        lambda x: np.append(x[:4000], x[:1000] * (1 - 1e-15)),
        lambda x: -1e9 + x * 1e-4,
        lambda x: x * 1e-320,
        lambda x: np.where(x > 1, np.inf, x),
    ],
)
def test_the_quick_sort_is_exact(change):
    values = change(np.random.default_rng(0).normal(size=5000))
    order, ordered = sort_with_order(values)
    assert_array_equal(np.sort(order), np.arange(5000))
    assert_array_equal(values[order], np.sort(values))
    assert_array_equal(ordered, np.sort(values))
