"""Gradient-boosted trees for survival."""

from sksurv_lite.boosting._booster import GradientBoostingSurvival

__all__ = ["GradientBoostingSurvival"]
