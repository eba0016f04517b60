"""Fast survival analysis in which every model is a scikit-learn estimator."""

from sksurv_lite._core.dates import target_from_dates
from sksurv_lite._core.target import make_target
from sksurv_lite._core.wrapper import as_survival

__version__ = "0.1.0"

__all__ = [
    "as_survival",
    "make_target",
    "target_from_dates",
]
