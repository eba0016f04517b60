"""The baseline hazard of a fitted Cox model."""

import numpy as np

from sksurv_lite._core.typing import Floats
from sksurv_lite._curves.proportional import Baselines, ProportionalCurves, make_baselines
from sksurv_lite._losses.cox import CoxPoint

# exp() of anything further from 0 is as good as 0 or infinite, and this keeps products finite.
_LOG_LIMIT = 300.0


def bounded_exp(values: Floats) -> Floats:
    """Return exp(values), neither 0 nor infinite."""
    return np.exp(np.clip(values, -_LOG_LIMIT, _LOG_LIMIT))


def typical(eta: Floats) -> float:
    """Return a linear predictor near the median. One outlier can drag the mean too far."""
    sample = np.sort(eta[:: 1 + len(eta) // 1000])
    return float(sample[len(sample) // 2])


def baseline_hazards(point: CoxPoint, reference: float, begin: float) -> Baselines:
    """Return each stratum's curve for the linear predictor `reference`, by the fit's tie rule."""
    likelihood = point.likelihood
    jumps = point.hazards.jump * bounded_exp(reference - point.risks.shift)
    return make_baselines(likelihood.times, likelihood.bounds, jumps, None, likelihood.ends, begin)


def stratum_offsets(baselines: Baselines) -> Floats:
    """Return each stratum's log hazard at a common time, less that of the last, pooled curve."""
    n_curves = len(baselines.ends)
    # The latest time that every stratum reaches, unless a tiny one ends before much has happened
    pooled = slice(baselines.bounds[-2], None)
    hazard = baselines.hazard[pooled]
    early = baselines.times[pooled][np.searchsorted(hazard, min(hazard[-1] / 10, 0.1))]
    common = np.array([max(baselines.ends.min(), early)])
    curves = ProportionalCurves(baselines, np.arange(n_curves), np.ones(n_curves))
    reached = curves.cumulative_hazard(common, None, "flat")[:, 0]
    reached = np.maximum(reached, reached[reached > 0].min() / 2)
    return np.log(reached / reached[-1])
