"""A model of one kind of event, asked for a cause, names the models that have causes."""

import pytest

from sksurv_lite import CoxPH, DiscreteHazard, KaplanMeier, RoystonParmar, Turnbull, WeibullAFT
from tests.models import customers, each, fit


@each([CoxPH(), KaplanMeier(), Turnbull(), WeibullAFT(), RoystonParmar(), DiscreteHazard()])
def test_predict_refuses_a_cause(model):
    X, y = customers()
    with pytest.raises(ValueError, match="CauseSpecific, FineGray"):
        fit(model, X, y).predict(X, cause="churn")
