"""Survival trees and the random survival forest."""

from sksurv_lite.forest._forest import RandomSurvivalForest
from sksurv_lite.forest._tree import SurvivalTree

__all__ = ["RandomSurvivalForest", "SurvivalTree"]
