"""Regression with a parametric distribution of time."""

from sksurv_lite.parametric._cure import MixtureCure
from sksurv_lite.parametric._discrete import DiscreteHazard
from sksurv_lite.parametric._estimator import ParametricSurvival
from sksurv_lite.parametric._presets import ExponentialAFT, LogLogisticAFT, LogNormalAFT, WeibullAFT
from sksurv_lite.parametric._spline import RoystonParmar

__all__ = [
    "DiscreteHazard",
    "ExponentialAFT",
    "LogLogisticAFT",
    "LogNormalAFT",
    "MixtureCure",
    "ParametricSurvival",
    "RoystonParmar",
    "WeibullAFT",
]
