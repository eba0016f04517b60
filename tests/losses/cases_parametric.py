"""Each law on rows of every kind, with weights and delayed entry."""

import numpy as np

from sksurv_lite._losses.censoring import CensoredLikelihood, Kind
from sksurv_lite._losses.cloglog import PeriodLikelihood
from sksurv_lite._losses.cure import Cure
from sksurv_lite._losses.distributions import DISTRIBUTIONS, EXTREME_VALUE, LOGISTIC, NORMAL
from sksurv_lite._losses.location_scale import LocationScale, LocationScaleLikelihood
from sksurv_lite._losses.spline import Transformed
from tests.parametric.data import visits

N = 24
rng = np.random.default_rng(0)
OUTCOME = visits(N, entry=True).outcome(rng.uniform(0.5, 2, N))


def noise(count):
    return list(rng.normal(0, 0.3, (count, N)))


class FixedShape:
    """Q's derivatives are differences themselves, so they have a test of their own."""

    def __init__(self, loss, shape):
        self.rows, self.at = loss.rows, lambda values: loss.at([*values, np.array([shape])])


def cases():
    for name, family in DISTRIBUTIONS.items():
        law = LocationScale(family)
        loss = LocationScaleLikelihood(OUTCOME, law, family.log_time)
        if family.has_shape:
            yield from ((f"{name} {q}", FixedShape(loss, q), noise(2)) for q in (-0.8, 0.0, 1.7))
            continue
        yield name, loss, noise(family.n_predictors)
        if family.log_time:
            cure = CensoredLikelihood(OUTCOME, Cure(law), True)
            yield f"{name} cure", cure, noise(family.n_predictors + 1)
    for error in (EXTREME_VALUE, LOGISTIC, NORMAL):
        loss = CensoredLikelihood(OUTCOME, Transformed(error), True)
        assert all(len(loss.rows[loss.rows_of(kind)]) for kind in Kind)
        yield f"spline{type(error).__name__}", loss, [*noise(1), *np.exp(noise(1)), *noise(1)]
    yield "periods", PeriodLikelihood(OUTCOME.event, OUTCOME.weight), list(np.exp(noise(3)))


CASES = list(cases())
