"""Regression and prediction when events have causes that compete."""

from sksurv_lite.competing._cause_specific import CauseSpecific
from sksurv_lite.competing._fine_gray import FineGray

__all__ = ["CauseSpecific", "FineGray"]
