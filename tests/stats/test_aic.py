import numpy as np
import pytest
from numpy.testing import assert_allclose
from sklearn.pipeline import make_pipeline

from sksurv_lite import (
    CoxPH,
    DiscreteHazard,
    ExponentialAFT,
    KaplanMeier,
    RoystonParmar,
    WeibullAFT,
)
from sksurv_lite.stats._aic import compare_models
from tests.models import customers

X, Y = customers()


def test_the_table_by_hand():
    flat, weibull = ExponentialAFT().fit(None, Y), make_pipeline(WeibullAFT()).fit(X, Y)
    spline = RoystonParmar(n_knots=0).fit(X[::-1], Y[::-1])
    table = compare_models({"flat": flat, "weibull": weibull, "spline": spline})
    events = Y["event"].sum()
    value = events * (np.log(events / Y["time"].sum()) - 1)
    assert table.index[-1] == "flat"
    expected = 1, value, 2 - 2 * value, 2 - 2 * value - spline.aic_, 0, np.log(150) - 2 * value
    assert_allclose(table.loc["flat"], expected, atol=1e-6)
    assert_allclose(table.iloc[:2][["df", "delta_aic", "weight"]], [[7, 0, 0.5]] * 2, atol=1e-6)
    assert compare_models([flat, weibull]).index.tolist() == ["WeibullAFT()", "ExponentialAFT()"]


def test_likelihoods_that_cannot_be_compared_are_refused():
    weibull, cox = WeibullAFT().fit(X, Y), CoxPH().fit(X, Y)
    assert len(compare_models([cox, CoxPH(formula="usage").fit(X, Y)])) == 2
    for models, message in [
        ([weibull, cox], "different scales"),
        ([cox, CoxPH(strata="plan").fit(X, Y)], "different scales"),
        ([DiscreteHazard(period=k).fit(X, Y) for k in (1, 2)], "different scales"),
        ([weibull, ExponentialAFT().fit(X[1:], Y[1:])], "different rows"),
        ([weibull, WeibullAFT().fit(None, Y)], "name them in a dict"),
        ([], "one or more"),
    ]:
        with pytest.raises(ValueError, match=message):
            compare_models(models)
    with pytest.raises(TypeError, match="needs a regression"):
        compare_models([KaplanMeier().fit(None, Y)])
