"""A user's model on the public base, against the built-in model that it imitates."""

import pickle

import numpy as np
import pytest
from numpy.testing import assert_allclose

from sksurv_lite import CoxPH
from sksurv_lite.base import SurvivalEstimator
from sksurv_lite.metrics import survival_scorer
from tests.models import customers

X, Y = customers(entry=True)


class Imitation(SurvivalEstimator):
    def _fit(self, X, outcome):
        self.cox_ = CoxPH().fit(X, outcome.as_target(), outcome.weight)

    def _cumulative_hazard(self, X, times):
        return self.cox_.predict_cumulative_hazard_function(X, times)


@pytest.mark.parametrize("tail", ["flat", "exponential", 12])
@pytest.mark.parametrize("given", [None, np.arange(len(Y)) % 40])
def test_it_gets_every_prediction(given, tail):
    own, cox = pickle.loads(pickle.dumps(Imitation().fit(X, Y))), CoxPH().fit(X, Y)
    for method, arguments in [
        ("predict_survival_function", {"times": [50, 0, 3.5, 9]}),
        ("predict_cumulative_hazard_function", {"times": [1, 70]}),
        ("predict_time", {"quantile": 0.7}),
        ("predict_mean_time", {"horizon": 45, "discount": 0.03}),
    ]:
        found, expected = (
            getattr(m, method)(X, given=given, tail=tail, **arguments) for m in (own, cox)
        )
        assert_allclose(found, expected, rtol=1e-7, atol=1e-12)


def test_it_gets_scores():
    own, cox = Imitation().fit(X, Y), CoxPH().fit(X, Y)
    assert own.score(X, Y) == pytest.approx(cox.score(X, Y))
    scorer = survival_scorer("neg_integrated_brier")
    assert scorer(own, X, Y) == pytest.approx(scorer(cox, X, Y))


def test_a_missing_method_is_named():
    with pytest.raises(NotImplementedError, match="_fit"):
        SurvivalEstimator().fit(X, Y)
