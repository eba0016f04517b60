"""Every kind of estimator, set up to fit quickly, and small data to fit them to."""

import numpy as np
import pandas as pd
import pytest
from sklearn.base import clone
from sklearn.linear_model import LogisticRegression

from sksurv_lite import (
    AalenJohansen,
    CauseSpecific,
    CoxNetCV,
    CoxPH,
    DiscreteHazard,
    ExponentialAFT,
    FineGray,
    GradientBoostingSurvival,
    KaplanMeier,
    LogLogisticAFT,
    LogNormalAFT,
    MixtureCure,
    NelsonAalen,
    ParametricSurvival,
    RandomSurvivalForest,
    RoystonParmar,
    SurvivalStack,
    SurvivalTree,
    Turnbull,
    WeibullAFT,
    make_target,
)

CURVES = [KaplanMeier(by="plan"), NelsonAalen(by="plan")]
OTHER_CURVES = [AalenJohansen(by="plan"), Turnbull(by="plan")]
PARAMETRIC = [
    ExponentialAFT(),
    WeibullAFT(),
    LogNormalAFT(),
    LogLogisticAFT(),
    ParametricSurvival(distribution="normal"),
    ParametricSurvival(distribution="logistic"),
]
UNPENALISED = [CoxPH(), CoxPH(ties="breslow"), *PARAMETRIC]
PENALISED = [
    CoxPH(alpha=0.05),
    CoxPH(alpha=0.02, l1_ratio=0.7),
    WeibullAFT(alpha=0.02, l1_ratio=0.7),
    CoxNetCV(alphas=[0.02], cv=2),
]
SMOOTH = [
    ParametricSurvival(distribution="gengamma"),
    RoystonParmar(n_knots=1),
    MixtureCure(cure_by=[]),
]
FLEXIBLE = [*SMOOTH, DiscreteHazard()]
CLASSIFIERS = [DiscreteHazard(LogisticRegression(solver="newton-cholesky", tol=1e-12))]
REGRESSIONS = [*UNPENALISED, CoxPH(strata="plan"), *PENALISED, *FLEXIBLE, FineGray()]
FORESTS = [SurvivalTree(random_state=0), RandomSurvivalForest(n_estimators=12, random_state=0)]
MEAN_FORESTS = [clone(model).set_params(aggregation="mean") for model in FORESTS]
BOOSTERS = [GradientBoostingSurvival(max_iter=10, random_state=0)]
COMPOSED = [
    CauseSpecific(CoxPH()),
    SurvivalStack([("cox", CoxPH()), ("tree", FORESTS[0])], cv=2, random_state=0),
]
WITH_FEATURES = REGRESSIONS + FORESTS + MEAN_FORESTS + BOOSTERS + CLASSIFIERS + COMPOSED
STEP_MODELS = [*CURVES, CoxPH(), CoxPH(strata="plan"), *FORESTS, *MEAN_FORESTS, *BOOSTERS]
STEP_MODELS += [OTHER_CURVES[0], DiscreteHazard(), *CLASSIFIERS]
ALL = CURVES + OTHER_CURVES + WITH_FEATURES
CAN_FIT_A_CONSTANT_HAZARD = [
    *CURVES,
    *OTHER_CURVES,
    CoxPH(),
    CoxPH(strata="plan"),
    PENALISED[3],
    *PARAMETRIC[:2],
    *FLEXIBLE,
    *CLASSIFIERS,
    *BOOSTERS,
    *COMPOSED,
    *FORESTS,
]
TIMES = [2.0, 5.0, 9.5]


def each(models):
    """Run a test once with each model. Tests fit clones, through `fit`."""
    # Nobody in the shared data is cured, and the cure model says so.
    no_cure = pytest.mark.filterwarnings("ignore:.*follow-up is too short")
    cases = [pytest.param(m, marks=[no_cure] * isinstance(m, MixtureCure)) for m in models]
    return pytest.mark.parametrize("model", cases, ids=lambda model: "".join(repr(model).split()))


def fit(model, X, y, sample_weight=None):
    return clone(model).fit(X, y, sample_weight=sample_weight)


def customers(n_rows=150, seed=0, entry=False):
    """Return a mixed table and whole-month times with ties."""
    rng = np.random.default_rng(seed)
    X = pd.DataFrame(
        {
            "usage": rng.normal(size=n_rows),
            "calls": rng.integers(0, 6, n_rows),
            "plan": rng.choice(["basic", "plus", "pro"], n_rows),
            "autopay": rng.random(n_rows) < 0.5,
        }
    )
    rate = np.exp(0.7 * X["usage"] + 0.15 * X["calls"] - 0.6 * (X["plan"] == "pro")) / 16
    leaves, lost = rng.exponential(1 / rate), rng.uniform(2, 30, n_rows)
    time = np.ceil(np.minimum(leaves, lost))
    entries = np.floor(time * rng.uniform(-0.5, 0.8, n_rows)).clip(0) if entry else None
    return X, make_target(time=time, event=leaves <= lost, entry=entries)


def predictions(model, X, times=TIMES):
    """Return risk and survival side by side, for comparing two fits."""
    survival = model.predict_survival_function(X, times, tail="flat")
    return np.column_stack([model.predict(X), survival])
