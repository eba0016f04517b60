"""Tests and intervals that need the data as well as the model."""

from sksurv_lite.stats._assumptions import AssumptionReport, check_assumptions
from sksurv_lite.stats._band import confidence_band
from sksurv_lite.stats._logrank import LogRankResult, logrank_test, pairwise_logrank_test
from sksurv_lite.stats._score_tests import cox_scores, ph_test
from sksurv_lite.stats._split import split_at_times

__all__ = [
    "AssumptionReport",
    "LogRankResult",
    "check_assumptions",
    "confidence_band",
    "cox_scores",
    "logrank_test",
    "pairwise_logrank_test",
    "ph_test",
    "split_at_times",
]
