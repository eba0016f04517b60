"""Curves that assume nothing about their shape."""

from sksurv_lite.nonparametric._estimators import KaplanMeier, NelsonAalen

__all__ = ["KaplanMeier", "NelsonAalen"]
