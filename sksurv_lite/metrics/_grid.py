"""The times at which a model is judged. They depend on the outcomes alone, never on the model."""

from typing import Any

import numpy as np

from sksurv_lite._core.typing import Bools, Floats
from sksurv_lite._data.outcome import Outcome
from sksurv_lite._risk.risk_sets import index_times
from sksurv_lite.metrics._cohort import Cohort
from sksurv_lite.metrics._inputs import read_times
from sksurv_lite.metrics._quantiles import quantile_positions
from sksurv_lite.metrics._status import last_known_time

_N_TIMES = 25
# Judging stops while a tenth of the rows are still at risk, so no censoring weight is above 10.
_SHARE_ENDED = 0.9


def judging_times(cohort: Cohort, times: Any) -> Floats:
    """Return the default times, or the given ones moved back to within follow-up."""
    if times is None:
        return default_times(cohort.truth, cohort.is_case) - cohort.origin
    return np.minimum(read_times(times), last_known_time(cohort.truth) - cohort.origin)


def default_times(truth: Outcome, is_case: Bools) -> Floats:
    """Return evenly spaced quantiles of the event times up to the horizon.

    The horizon, which is always the last of them, is the time by which 90% of the rows have ended,
    or the first event if that is later. They start after the earliest events, since an AUC that
    rests on one case is noise.
    """
    slots = index_times(truth)
    deaths = slots.ending(truth.weight * is_case)
    horizon = quantile_positions(slots.ending(truth.weight), _SHARE_ENDED)
    if not deaths.any():
        return slots.times[[horizon]]
    first = np.argmax(deaths > 0)
    horizon = max(horizon, first)
    shares = np.arange(1, _N_TIMES) / _N_TIMES
    return slots.times[
        np.union1d(first + quantile_positions(deaths[first : horizon + 1], shares), horizon)
    ]
