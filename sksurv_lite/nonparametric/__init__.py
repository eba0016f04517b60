"""Curves that assume nothing about their shape."""

from sksurv_lite.nonparametric._aalen_johansen import AalenJohansen
from sksurv_lite.nonparametric._estimators import KaplanMeier, NelsonAalen
from sksurv_lite.nonparametric._turnbull import Turnbull

__all__ = ["AalenJohansen", "KaplanMeier", "NelsonAalen", "Turnbull"]
