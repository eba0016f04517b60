"""The Cox proportional hazards model."""

from sksurv_lite.cox._cox_net import CoxNetCV, cox_path
from sksurv_lite.cox._cox_ph import CoxPH

__all__ = ["CoxNetCV", "CoxPH", "cox_path"]
