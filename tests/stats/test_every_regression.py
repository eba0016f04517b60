"""Reporting on the models beyond Cox and Weibull."""

import numpy as np
import pytest
from numpy.testing import assert_allclose
from sklearn.base import clone

from sksurv_lite import CoxPH, ParametricSurvival, WeibullAFT, make_target
from sksurv_lite.competing import CauseSpecific, FineGray
from sksurv_lite.parametric import DiscreteHazard, MixtureCure, RoystonParmar
from sksurv_lite.plot import CoefficientDisplay, FeatureEffectDisplay, PredictedCurveDisplay
from sksurv_lite.stats import (
    adjusted_curves,
    confidence_band,
    contrast,
    likelihood_ratio_test,
    subgroup_effects,
    term_tests,
)
from tests.stats.trial import confounded

X, FIRST = confounded(600, 0)
IS_OTHER = np.random.default_rng(0).random(600) < 0.3
CURED = make_target(time=np.where(IS_OTHER, 30, FIRST["time"]), event=FIRST["event"] & ~IS_OTHER)
CAUSES = make_target(time=FIRST["time"], event=FIRST["event"] * (1 + IS_OTHER), censored_value=0)
CASES = [
    (RoystonParmar(n_knots=1), FIRST),
    (RoystonParmar(n_knots=1, scale="odds", time_varying="severity"), FIRST),
    (ParametricSurvival(distribution="gengamma", scale_by="age"), FIRST),
    (MixtureCure(cure_by="age"), CURED),
    (DiscreteHazard(period=0.5), FIRST),
    (FineGray(cause=1), CAUSES),
]
each_model = pytest.mark.parametrize(("model", "y"), CASES, ids=[repr(m) for m, _ in CASES])


@each_model
def test_tests_contrasts_and_subgroups_agree_with_the_summary(model, y):
    row = model.fit(X, y).summary().loc["treated"]
    assert_allclose(term_tests(model).loc["treated"], [row["z"] ** 2, 1, row["p"]])
    found = contrast(model, X[:1].assign(treated=1), X[:1].assign(treated=0)).iloc[0]
    assert_allclose(found, row.drop("z").rename({"coef": "estimate"})[found.index])

    by_hand = clone(model).set_params(formula="severity + age + age:treated").fit(X, y).summary()
    table = subgroup_effects(model, X, y, "treated", "age")
    assert_allclose(
        table[["estimate", "se"]], by_hand.filter(like=":treated", axis=0).iloc[:, :2], 1e-5
    )


@pytest.mark.parametrize(("model", "y"), CASES[1:4], ids=["spline", "gengamma", "cure"])
def test_adjusted_errors_are_the_jackknife_of_the_fit_and_of_the_rows(model, y):
    cluster, weight = np.arange(600) // 50, np.random.default_rng(0).uniform(1, 2, 600)

    def curves(weight):
        model.fit(X, y, weight, cluster=cluster)
        return model.predict_survival_function(X.assign(treated=1), 1)[:, 0]

    moved = np.array([curves(weight * (1 + 1e-4 * (cluster == k))) for k in range(12)])
    own, share = curves(weight), weight / weight.sum()
    of_fit, of_rows = (
        (moved - own) @ share / 1e-4,
        np.bincount(cluster, share * (own - share @ own)),
    )
    found = adjusted_curves(model, X, y, "treated", 1, sample_weight=weight, cluster=cluster)
    assert_allclose(found["se"][1], np.linalg.norm([*of_fit, *of_rows]), rtol=1e-3)


def test_adjusted_errors_of_a_discrete_hazard_by_hand():
    data = X[["severity", "treated"]]
    model = DiscreteHazard(period=0.5).fit(data, FIRST)
    design = np.column_stack([data.assign(treated=1), np.ones(600)])  # with the first period
    hazard = np.exp(design @ model.summary()["coef"][:3])
    slopes = (np.exp(-hazard) * hazard) @ design / 600
    variance = slopes @ model.covariance_[:3, :3] @ slopes + np.exp(-hazard).var() / 600
    assert_allclose(
        adjusted_curves(model, data, FIRST, "treated", 0.5)["se"][1], variance**0.5, 1e-6
    )


@each_model
def test_pictures(model, y):
    model.fit(X, y)
    is_smooth = not isinstance(model, DiscreteHazard | FineGray)
    expected = model.predict_survival_function(X[:1], 1)[0]
    for display in (
        PredictedCurveDisplay.from_estimator(model, X[:1], times=[1]),
        FeatureEffectDisplay.from_estimator(model, X[:1], "age", times=[1]),
    ):
        assert display.steps != is_smooth
        assert_allclose(display.curves[0].y, 1 - expected if y is CAUSES else expected)
    table = CoefficientDisplay.from_estimator(model, X, y).table
    assert_allclose(table["estimate"].drop("age[old]"), np.exp(model.coef_))
    assert table["events"]["treated"] == (y["event"] & ~(IS_OTHER & (y is CAUSES))).sum()


def test_the_terms_of_other_predictors_are_tested_too():
    cure = MixtureCure(formula="age + severity").fit(X, CURED)
    z = cure.summary()["z"]
    assert_allclose(term_tests(cure)["chi2"]["Cure: age"], z["Cure: age[young]"] ** 2)
    small, big = (RoystonParmar(n_knots=1, time_varying=v).fit(X, FIRST) for v in (None, "age"))
    wald, ratio = term_tests(big).loc["gamma: age"], likelihood_ratio_test(small, big)
    assert wald["df"] == ratio.df == 2
    assert wald["chi2"] == pytest.approx(ratio.statistic, rel=0.1)
    with pytest.raises(ValueError, match="changes with time"):
        contrast(big, X.assign(age="old"), X)


def test_which_families_nest():
    weibull, knots = WeibullAFT().fit(X, FIRST), (RoystonParmar(n_knots=k) for k in (1, 2, 3))
    one, two, three = (model.fit(X, FIRST) for model in knots)
    assert likelihood_ratio_test(weibull, two).df == likelihood_ratio_test(one, three).df == 2
    for small, big, message in [
        (one, two, "knots"),
        (WeibullAFT().fit(X, CURED), MixtureCure().fit(X, CURED), "no special case"),
        (*(DiscreteHazard(period=p).fit(X, FIRST) for p in (1, 0.5)), "no special case"),
        (*(FineGray(cause=1).fit(own, CAUSES) for own in (X[["age"]], X)), "robust"),
    ]:
        with pytest.raises(ValueError, match=message):
            likelihood_ratio_test(small, big)


def test_adjusted_incidence():
    fine_gray = FineGray(cause=1).fit(X, CAUSES)
    found = adjusted_curves(fine_gray, X, CAUSES, "treated", 1, n_bootstrap=60)
    expected = fine_gray.predict_event_probability(X.assign(treated=0), 1).mean()
    assert found["lower"][0] < found["estimate"][0] == pytest.approx(expected)
    assert expected < found["upper"][0]
    with pytest.raises(TypeError, match="censoring weights"):
        confidence_band(fine_gray, X, CAUSES, X[:1])

    # With one cause, the bootstrap of an incidence is the Cox formula for 1 - S.
    y = make_target(time=FIRST["time"], event=1 * FIRST["event"], censored_value=0)
    options = {"column": "treated", "times": 1, "difference": True}
    found = adjusted_curves(CauseSpecific().fit(X, y), X, y, cause=1, n_bootstrap=60, **options)
    expected = adjusted_curves(CoxPH().fit(X, y), X, y, **options)
    assert_allclose(found["estimate"], -expected["estimate"])
    assert_allclose(found["se"], expected["se"], rtol=0.25)
