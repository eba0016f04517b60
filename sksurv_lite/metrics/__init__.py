"""Measures of how well predictions match censored outcomes, and scorers built on them."""

from sksurv_lite.metrics._absolute_error import mean_absolute_error
from sksurv_lite.metrics._auc import cumulative_dynamic_auc
from sksurv_lite.metrics._brier import brier_score, integrated_brier_score
from sksurv_lite.metrics._calibration import calibration_curve
from sksurv_lite.metrics._concordance import (
    Concordance,
    ConcordanceDifference,
    compare_concordance,
    concordance_index,
    concordance_index_ipcw,
)
from sksurv_lite.metrics._lift import lift_curve
from sksurv_lite.metrics._net_benefit import net_benefit
from sksurv_lite.metrics._recalibration import calibration_summary, smooth_calibration_curve
from sksurv_lite.metrics._scorers import survival_scorer

__all__ = [
    "Concordance",
    "ConcordanceDifference",
    "brier_score",
    "calibration_curve",
    "calibration_summary",
    "compare_concordance",
    "concordance_index",
    "concordance_index_ipcw",
    "cumulative_dynamic_auc",
    "integrated_brier_score",
    "lift_curve",
    "mean_absolute_error",
    "net_benefit",
    "smooth_calibration_curve",
    "survival_scorer",
]
