"""Curves that assume nothing about their shape."""

from sksurv_lite.nonparametric._aalen_johansen import AalenJohansen
from sksurv_lite.nonparametric._estimators import KaplanMeier, NelsonAalen

__all__ = ["AalenJohansen", "KaplanMeier", "NelsonAalen"]
