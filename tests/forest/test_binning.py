"""The codes that stand for values, in the table and in a node."""

import numpy as np
import pytest
from numpy.testing import assert_array_equal

from sksurv_lite._data.bins import find_ranges
from sksurv_lite.forest._growing.binning import bin_features


def mixed_table(n_rows=2500):
    rng = np.random.default_rng(0)
    X = rng.normal(size=(n_rows, 11))
    X[:, 1], X[:, 2], X[:, 9] = X[:, 1].round(1), np.maximum(X[:, 2], 0), X[:, 9] > 0
    X[rng.random(n_rows) < 0.3, 3] = X[:, 8] = np.nan
    return X


@pytest.mark.parametrize("order", ["C", "F"])
@pytest.mark.parametrize("max_bins", [2, 255, 1000, None])
def test_each_value_lies_in_the_bin_of_its_code(max_bins, order):
    X = np.array(mixed_table(), order=order)
    codes, bins = bin_features(X, np.zeros(11, int), max_bins, np.zeros(len(X), int))
    for j, column in enumerate(X.T):
        own = slice(*bins.starts[j : j + 2])
        groups = [column[codes[j] == code] for code in range(own.stop - own.start)]
        assert_array_equal(bins.lowest[own], [group.min() for group in groups])
        assert_array_equal(bins.highest[own], [group.max() for group in groups])
        assert (bins.highest[own][:-1] < bins.lowest[own][1:]).all()
        assert_array_equal(codes[j] == len(groups), np.isnan(column))
        n_distinct = len(np.unique(column[~np.isnan(column)]))
        assert min(n_distinct, (max_bins or n_distinct) - 1) <= len(groups) <= (max_bins or len(X))


def test_a_common_value_takes_one_bin_and_leaves_the_rest_even():
    lowest, highest = find_ranges(np.append(np.zeros(100), np.arange(1.0, 101)), 4)
    # The zeros count as 51 rows, so the quartiles are at 37.75, 75.5 and 113.25 of 151.
    assert_array_equal(lowest, [0, 1, 26, 64])
    assert_array_equal(highest, [0, 25, 63, 100])
