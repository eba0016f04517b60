"""Choose the weights under which held-out outcomes are likeliest.

The likelihood needs no model of censoring, and serves entry times and causes alike. A step curve
has no density, so an event counts as having come somewhere in a window of time around it.
"""

import numpy as np
from scipy.special import softmax
lazy from scipy.optimize import minimize

from sksurv_lite._core.ties import just_after
from sksurv_lite._core.typing import Floats
from sksurv_lite._data.outcome import Outcome
from sksurv_lite.ensemble._members import Member

_N_WINDOWS = 10
# Each member is credited with this many rows, which keeps weights level where data cannot tell.
_PRIOR_ROWS = 3.0


def cut_windows(outcome: Outcome) -> Floats:
    """Return the edges of windows with about equal numbers of events."""
    shares = np.arange(1, _N_WINDOWS + 1) / _N_WINDOWS
    ends = np.quantile(outcome.time[outcome.event], shares, method="inverted_cdf")
    return np.append(-np.inf, just_after(np.unique(ends)))


def outcome_chances(member: Member, outcome: Outcome, edges: Floats) -> Floats:
    """Return the chance of each row's outcome from its entry on, or NaN if there is no curve."""
    start = (
        np.full(len(outcome.time), -np.inf) if outcome.entry is None else just_after(outcome.entry)
    )
    window = np.minimum(edges.searchsorted(outcome.time), len(edges) - 1)
    opens = np.where(outcome.event, np.maximum(edges[window - 1], start), just_after(outcome.time))
    stop = np.column_stack([opens, np.where(outcome.event, edges[window], opens)])
    survival = member.curves.survival_between(start, stop)
    chances = survival[:, 0] - outcome.event * survival[:, 1]
    for cause in range(len(member.causes)):
        if len(rows := np.flatnonzero(outcome.cause == cause)):
            incidence = member.take(rows).incidence_between(cause, start[rows], stop[rows])
            chances[rows] = incidence[:, 1] - incidence[:, 0]
    return chances


def choose_weights(chances: Floats, row_weight: Floats) -> Floats:
    """Return the weights of the columns of `chances` that maximise its mean log."""
    n_members = chances.shape[1]
    judged = (chances.max(axis=1) > 0) & ~np.isnan(chances).any(axis=1)
    if not judged.any():
        return np.full(n_members, 1 / n_members)
    chances, row_weight = np.maximum(chances[judged], 0), row_weight[judged]
    row_weight = row_weight * row_weight.sum() / (row_weight @ row_weight)  # Kish's sample size
    total = row_weight.sum() + n_members * _PRIOR_ROWS

    def loss_and_gradient(logits: Floats) -> tuple[float, Floats]:
        weights = softmax(logits)
        mixed = chances @ weights
        credit = weights * ((row_weight / mixed) @ chances) + _PRIOR_ROWS
        value = row_weight @ np.log(mixed) + _PRIOR_ROWS * np.log(weights).sum()
        return -value, total * weights - credit

    bounds, precise = [(-20, 20)] * n_members, {"ftol": 1e-15, "gtol": 1e-9}
    best = minimize(
        loss_and_gradient, np.zeros(n_members), jac=True, bounds=bounds, options=precise
    )
    return softmax(best.x)
