import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from sksurv_lite._core.row_sums import centred_times, moments, narrow_gram, summed, times


@pytest.mark.parametrize("order", ["C", "F"])
@pytest.mark.parametrize("shape", [(3, 2), (2003, 0), (2003, 1), (2006, 7), (2001, 40)])
def test_products_equal_numpy_s(shape, order):
    rng = np.random.default_rng(0)
    matrix, weight = np.asarray(rng.normal(size=shape), order=order), rng.normal(size=shape[0])
    mean, coef = rng.normal(size=(2, shape[1]))
    centred, found = matrix - mean, moments(matrix, mean, weight)
    assert_allclose(times(matrix, coef), matrix @ coef, atol=1e-10)
    assert_allclose(centred_times(matrix, mean, coef), centred @ coef, atol=1e-10)
    assert_allclose(summed(weight, matrix), weight @ matrix, atol=1e-10)
    assert_allclose(narrow_gram(matrix, weight), matrix.T * weight @ matrix, atol=1e-10)
    assert_allclose(found, [weight @ centred, weight @ centred**2], atol=1e-10)
    assert_array_equal(found, moments(np.ascontiguousarray(matrix), mean, weight))
