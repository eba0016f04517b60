"""Work on one group after another, against NumPy's on each group alone."""

import numpy as np
import pytest
from numpy.testing import assert_array_equal

from sksurv_lite._core.segments import count_before, group_rows, last_at_most, places_by_code


@pytest.mark.parametrize("shape", [(0, 3), (3, 0), (1, 1), (1500, 1), (200, 7), (3, 1200)])
def test_the_search_is_that_of_each_group(shape):
    rng, sizes = np.random.default_rng(0), np.array([1, 2, 3, 64, 65, 1000])
    parts = [np.sort(rng.integers(200, size=size)).astype(float) for size in sizes]
    groups, bounds = rng.integers(len(sizes), size=shape[0]), count_before(sizes)
    targets = rng.choice([-np.inf, np.inf, *np.arange(200)], shape)
    found = last_at_most(np.concatenate(parts), bounds, groups, targets)
    assert found.shape == shape
    for group, own, wanted in zip(groups, found, targets, strict=True):
        expected = np.maximum(np.searchsorted(parts[group], wanted, side="right") - 1, 0)
        assert_array_equal(own - bounds[group], expected)


def test_places_undo_the_stable_order():
    codes = np.random.default_rng(0).integers(9, size=100)
    order, starts = group_rows(codes, 9)
    assert_array_equal(order, np.argsort(codes, kind="stable"))
    assert_array_equal(places_by_code(codes, starts), np.argsort(order))
