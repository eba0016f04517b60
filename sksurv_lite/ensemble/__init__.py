"""Models made of other models."""

from sksurv_lite.ensemble._stack import SurvivalStack

__all__ = ["SurvivalStack"]
