"""Regression and prediction when events have causes that compete."""

from sksurv_lite.competing._cause_specific import CauseSpecific

__all__ = ["CauseSpecific"]
