"""Splitters and adapters that fit survival models into scikit-learn's model selection."""

from sksurv_lite.model_selection._backtest import backtest
from sksurv_lite.model_selection._split import EventStratifiedKFold, train_test_split
from sksurv_lite.model_selection._survival_at import SurvivalAt

__all__ = ["EventStratifiedKFold", "SurvivalAt", "backtest", "train_test_split"]
