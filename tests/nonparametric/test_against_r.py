import sksurv_lite
from sksurv_lite import KaplanMeier
from tests.reference import SIMULATED, R, assert_close, each_case, load_case, simulated_target

TIMES = [3, 7, 12, 20]


def fit_case(case):
    estimator = getattr(sksurv_lite, case["estimator"])
    return estimator(by="arm", conf_type=case["conf_type"]).fit(*load_case(case))


@each_case("curves")
def test_life_table(r):
    table = fit_case(r["case"]).summary(TIMES)
    assert table["arm"].tolist() == [arm for arm in "abc" for _ in TIMES]
    # With entry times R reports the number at risk at its next event, not at the time asked for.
    counts = ["events", "censored"] + ["at_risk"] * (not r["case"]["entry"])
    for column in [*counts, "survival", "se", "lower", "upper"]:
        assert_close(table[column], r[column])


@each_case("curves")
def test_quantiles(r):
    table = fit_case(r["case"]).quantiles([0.25, 0.5])
    assert_close(table[["time", "lower", "upper"]].T, list(r["quantiles"].values()))


@each_case("curves")
def test_restricted_mean(r):
    table = fit_case(r["case"]).restricted_mean(18.5)
    assert_close(table["mean"], r["mean"])
    if r["case"]["estimator"] == "KaplanMeier":  # R uses Greenwood's variance for both curves
        assert_close(table["se"], r["mean_se"])


def test_subjects_are_clusters_in_the_robust_variance():
    y = simulated_target(subject=SIMULATED["family"])
    model = KaplanMeier().fit(None, y, SIMULATED["fractions"])
    assert_close(model.summary(TIMES)["se"], R["clustered_curve_se"])
