"""Regression with a parametric distribution of time."""

from sksurv_lite.parametric._estimator import ParametricSurvival
from sksurv_lite.parametric._presets import ExponentialAFT, LogLogisticAFT, LogNormalAFT, WeibullAFT

__all__ = ["ExponentialAFT", "LogLogisticAFT", "LogNormalAFT", "ParametricSurvival", "WeibullAFT"]
