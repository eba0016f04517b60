"""Tests and intervals that need the data as well as the model."""

from sksurv_lite.stats._adjusted import adjusted_curves
from sksurv_lite.stats._aic import compare_models
from sksurv_lite.stats._assumptions import AssumptionReport, check_assumptions
from sksurv_lite.stats._band import confidence_band
from sksurv_lite.stats._compare import compare_groups
from sksurv_lite.stats._contrast import contrast
from sksurv_lite.stats._gray import GrayResult, gray_test
from sksurv_lite.stats._likelihood_ratio import LikelihoodRatioResult, likelihood_ratio_test
from sksurv_lite.stats._logrank import LogRankResult, logrank_test, pairwise_logrank_test
from sksurv_lite.stats._score_tests import cox_scores, ph_test
from sksurv_lite.stats._split import split_at_times
from sksurv_lite.stats._subgroups import subgroup_effects
from sksurv_lite.stats._terms import term_tests

__all__ = [
    "AssumptionReport",
    "GrayResult",
    "LikelihoodRatioResult",
    "LogRankResult",
    "adjusted_curves",
    "check_assumptions",
    "compare_groups",
    "compare_models",
    "confidence_band",
    "contrast",
    "cox_scores",
    "gray_test",
    "likelihood_ratio_test",
    "logrank_test",
    "pairwise_logrank_test",
    "ph_test",
    "split_at_times",
    "subgroup_effects",
    "term_tests",
]
