"""The booster's loss. Its curvatures are those at fixed rates, so here the rates are fixed."""

from types import SimpleNamespace

import numpy as np

from sksurv_lite._data.target import check_target
from sksurv_lite._losses.piecewise import DRIFT, LEVEL, PiecewiseExponential
from sksurv_lite._risk.drift import TREND, Periods
from tests.models import customers


class AtFixedRates(PiecewiseExponential):
    @property
    def rows(self):
        return np.arange(len(self.weight))

    def at(self, predictors):
        point, (level, drift) = super().at(predictors), predictors
        point.rates = np.exp(level.mean() + TREND * drift.mean())  # undoes the centring
        expected = point.expected()
        slopes, own = zip(*map(point.derivatives, (LEVEL, DRIFT)), strict=True)
        return SimpleNamespace(
            value=sum(map(np.dot, self.observed, predictors, strict=True)) - expected.sum(),
            slopes=slopes,
            curvatures={(0, 0): own[LEVEL], (0, 1): expected @ TREND, (1, 1): own[DRIFT]},
        )


def case(entry, kind=AtFixedRates):
    rng = np.random.default_rng(0)
    periods = Periods(check_target(customers(40, entry=entry)[1], rng.uniform(0.5, 2, 40)))
    predictors = list(rng.normal(size=(2, 40)) / 2)
    return kind.on_clock(periods, periods.baseline(*predictors)), predictors


CASES = [("piecewise", *case(False)), ("piecewise with entry", *case(True))]
