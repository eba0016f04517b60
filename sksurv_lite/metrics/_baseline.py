"""The forecast to beat: that of the judged rows' own Kaplan-Meier or Aalen-Johansen curve."""

import numpy as np

from sksurv_lite._core.jit import kernel
from sksurv_lite._core.ranking import rank_values
from sksurv_lite._core.ties import count_until
from sksurv_lite._core.typing import Bools, Floats
from sksurv_lite._data.outcome import Outcome
from sksurv_lite._risk.incidence import aalen_johansen
from sksurv_lite._risk.risk_sets import index_times


def baseline_survival(
    outcome: Outcome, is_case: Bools, given: Floats | None, times: Floats
) -> Floats:
    """Return 1 less the chance of being a case by `times` after `given`: one line, or one a row."""
    slots = index_times(outcome)
    curve = aalen_johansen(slots, outcome.event, is_case, outcome.weight)
    # Flooring the logarithm lets the curve start afresh after the loss of a whole risk set.
    log_left = np.append(0, np.log(np.maximum(1 - curve.jumps, 1e-20)).cumsum())
    ahead = _chance_ahead(curve.jumps, curve.own_jumps)
    moments, place = rank_values(np.zeros(1) if given is None else given)
    start = np.zeros(1, np.intp) if given is None else count_until(slots.times, moments)
    stop = count_until(slots.times, moments + times[:, None])
    risk = ahead[start] - np.exp(log_left[stop] - log_left[start]) * ahead[stop]
    return (1 - risk).T[place]


@kernel
def _chance_ahead(jumps: Floats, own_jumps: Floats) -> Floats:
    """Return the chance that a row which reaches each slot ever becomes a case."""
    ahead = np.zeros(len(jumps) + 1)
    for k in range(len(jumps) - 1, -1, -1):
        ahead[k] = own_jumps[k] + (1 - jumps[k]) * ahead[k + 1]
    return ahead
