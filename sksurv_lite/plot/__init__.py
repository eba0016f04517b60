"""Pictures of fitted models, as scikit-learn-style displays. They need the extra `plot`.

Each class draws with `from_estimator(model, ..., ax=None)`, and keeps what it drew, so that
`plot(ax=)` can draw it again. The figure and the axes are its `figure_` and `ax_`.
"""

try:
    import matplotlib  # noqa: F401
except ImportError as error:
    raise ImportError("Plots need matplotlib: pip install matplotlib") from error

from sksurv_lite.plot._backtest import BacktestDisplay
from sksurv_lite.plot._calibration import CalibrationDisplay
from sksurv_lite.plot._canvas import Curve
from sksurv_lite.plot._coefficients import CoefficientDisplay
from sksurv_lite.plot._decisions import DecisionCurveDisplay, LiftDisplay
from sksurv_lite.plot._evaluation import AUCDisplay, BrierDisplay
from sksurv_lite.plot._explanation import BeeswarmDisplay, WaterfallDisplay
from sksurv_lite.plot._fitted import FittedCurveDisplay
from sksurv_lite.plot._forest import ImportanceDisplay, OutOfBagErrorDisplay
from sksurv_lite.plot._hazard_ratio import HazardRatioDisplay
from sksurv_lite.plot._incidence import IncidenceDisplay, StackedIncidenceDisplay
from sksurv_lite.plot._lasso_path import LassoPathDisplay
from sksurv_lite.plot._observed import LogLogDisplay, SurvivalCurveDisplay
from sksurv_lite.plot._predicted import (
    AdjustedCurveDisplay,
    FeatureEffectDisplay,
    PredictedCurveDisplay,
)
from sksurv_lite.plot._schoenfeld import SchoenfeldDisplay
from sksurv_lite.plot._subgroups import SubgroupDisplay
from sksurv_lite.plot._tenure import TenureCalibrationDisplay

__all__ = [
    "AUCDisplay",
    "AdjustedCurveDisplay",
    "BacktestDisplay",
    "BeeswarmDisplay",
    "BrierDisplay",
    "CalibrationDisplay",
    "CoefficientDisplay",
    "Curve",
    "DecisionCurveDisplay",
    "FeatureEffectDisplay",
    "FittedCurveDisplay",
    "HazardRatioDisplay",
    "ImportanceDisplay",
    "IncidenceDisplay",
    "LassoPathDisplay",
    "LiftDisplay",
    "LogLogDisplay",
    "OutOfBagErrorDisplay",
    "PredictedCurveDisplay",
    "SchoenfeldDisplay",
    "StackedIncidenceDisplay",
    "SubgroupDisplay",
    "SurvivalCurveDisplay",
    "TenureCalibrationDisplay",
    "WaterfallDisplay",
]
