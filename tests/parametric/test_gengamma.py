import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy.integrate import quad
from scipy.special import gammaln

from sksurv_lite._losses.distributions import DISTRIBUTIONS, EXTREME_VALUE, NORMAL
from sksurv_lite._losses.gengamma import GeneralisedGamma
from sksurv_lite.parametric._location_scale import LocationScaleCurves

SHAPES = [-4, -0.5, -0.0051, -0.0049, -1e-7, 0, 1e-4, 0.0049, 0.0051, 0.19, 0.21, 1, 3]
Z = np.array([-9, -2.5, -0.01, 0, 0.3, 1.5])


def curves(mu, sigma, shape):
    predictors = np.array([[mu], [np.log(sigma)], [shape]])
    return LocationScaleCurves(DISTRIBUTIONS["gengamma"], predictors, 1.0)


@pytest.mark.parametrize(
    ("shape", "expected"),
    [(0, 0.4218259), (1e-12, 0.4218259), (1e-4, 0.4218126), (-0.5, 0.4899524)],
)
def test_survival_through_a_shape_of_zero(shape, expected):
    assert_allclose(curves(1, 0.5, shape).survival(np.array([3.0]), None), expected, atol=1e-7)


@pytest.mark.parametrize(("shape", "error"), [(0.0, NORMAL), (1.0, EXTREME_VALUE)])
def test_the_special_cases_far_into_both_tails(shape, error):
    z, own = np.array([-700, -30, -5, 0.7, 4, 8, 30]), GeneralisedGamma(shape)
    assert_allclose(own.log_survival(z), error.log_survival(z), rtol=1e-11)
    assert_allclose(own.event_terms(z), error.event_terms(z), rtol=1e-11)
    assert_allclose(own.censored_terms(z)[1], error.censored_terms(z)[1], rtol=1e-9)


@pytest.mark.parametrize("shape", SHAPES)
def test_each_tail_is_the_integral_of_the_density(shape):
    error = GeneralisedGamma(shape)
    for z in Z[1:] if shape < -1 else Z:
        ends = (z, 200) if z > 0 else (-200, z)
        points = np.clip([z - 1, z + 1], *ends)
        area = quad(
            lambda s: np.exp(error.event_terms(np.array([np.clip(s, -170, 200)]))[0][0]),
            *ends, points=points, epsabs=0, epsrel=1e-12, limit=200,
        )[0]  # fmt: skip
        log_survival = error.log_survival(np.array([z]))[0]
        tail = np.exp(log_survival) if z > 0 else -np.expm1(log_survival)
        assert tail == pytest.approx(area, rel=1e-9, abs=0)


@pytest.mark.parametrize("shape", SHAPES)
def test_the_inverse(shape):
    error, wanted = GeneralisedGamma(shape), -np.array([1e-200, 1e-9, 0.1, 0.7, 30, 2000])
    assert_allclose(error.log_survival(error.inverse_log_survival(wanted)), wanted, rtol=1e-9)
    assert error.inverse_log_survival(np.array([0, -np.inf])).tolist() == [-np.inf, np.inf]


@pytest.mark.parametrize("shape", SHAPES)
@pytest.mark.parametrize("is_event", [True, False])
def test_derivatives_by_the_shape(shape, is_event):
    z, step = Z[2:], 3e-3
    near = [GeneralisedGamma(shape + k * step).terms(z, is_event)[0] for k in range(-2, 3)]
    values, firsts = np.array(near)[:, 0], np.array(near)[:, 1]
    slope, second = np.array([1, -8, 0, 8, -1]) / 12, np.array([-1, 16, -30, 16, -1]) / 12
    expected = slope @ values / step, -second @ values / step**2, -slope @ firsts / step
    assert_allclose(GeneralisedGamma(shape).terms(z, is_event)[1], expected, rtol=1e-5, atol=1e-5)


@pytest.mark.parametrize("shape", [-2.5, -1.8, -0.5, 0.3, 2])
def test_the_mean_has_its_closed_form_or_is_infinite(shape):
    a, power = shape**-2, 0.5 / shape
    expected = np.exp(1 + gammaln(a + power) - gammaln(a)) / a**power if a + power > 0 else np.inf
    assert_allclose(curves(1, 0.5, shape).mean(np.array([np.inf]), None, None, 0), expected, 1e-6)
