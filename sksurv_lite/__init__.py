"""Fast survival analysis in which every model is a scikit-learn estimator."""

from sksurv_lite._data.dates import target_from_dates
from sksurv_lite._data.landmarks import make_landmarks
from sksurv_lite._data.snapshots import make_snapshots
from sksurv_lite._data.target import make_interval_target, make_target
from sksurv_lite._wrapper import as_survival
lazy from sksurv_lite.boosting import GradientBoostingSurvival
lazy from sksurv_lite.competing import CauseSpecific, FineGray
lazy from sksurv_lite.cox import CoxNetCV, CoxPH
lazy from sksurv_lite.ensemble import SurvivalStack
lazy from sksurv_lite.forest import RandomSurvivalForest, SurvivalTree
lazy from sksurv_lite.nonparametric import AalenJohansen, KaplanMeier, NelsonAalen, Turnbull
lazy from sksurv_lite.parametric import (
    DiscreteHazard,
    ExponentialAFT,
    LogLogisticAFT,
    LogNormalAFT,
    MixtureCure,
    ParametricSurvival,
    RoystonParmar,
    WeibullAFT,
)

__version__ = "0.2.0"

__all__ = [
    "AalenJohansen",
    "CauseSpecific",
    "CoxNetCV",
    "CoxPH",
    "DiscreteHazard",
    "ExponentialAFT",
    "FineGray",
    "GradientBoostingSurvival",
    "KaplanMeier",
    "LogLogisticAFT",
    "LogNormalAFT",
    "MixtureCure",
    "NelsonAalen",
    "ParametricSurvival",
    "RandomSurvivalForest",
    "RoystonParmar",
    "SurvivalStack",
    "SurvivalTree",
    "Turnbull",
    "WeibullAFT",
    "as_survival",
    "make_interval_target",
    "make_landmarks",
    "make_snapshots",
    "make_target",
    "target_from_dates",
]
