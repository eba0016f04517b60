"""What is known of each row at given times, weighted to make up for the rows that are not known."""

from typing import NamedTuple

import numpy as np

from sksurv_lite._core.checks import warn
from sksurv_lite._core.ties import count_earlier, just_after, just_before
from sksurv_lite._core.typing import Floats, Ints
from sksurv_lite._data.outcome import Outcome
from sksurv_lite._risk.censoring import estimate_observation
from sksurv_lite._risk.risk_sets import index_times
from sksurv_lite.metrics._inputs import relative_weights


class Status(NamedTuple):
    """Row i is known to have survived the k-th time if position[i] >= threshold[k].

    It then counts weight[i] * survivor_factor[k]. Otherwise it counts event_weight[i], which is 0
    if it was censored. `weight` sums to 1.
    """

    position: Ints
    threshold: Ints
    weight: Floats
    survivor_factor: Floats
    event_weight: Floats


def status_at(truth: Outcome, times: Floats, train: Outcome | None) -> Status:
    """Work out each row's status and censoring weight at each time."""
    truth, _ = relative_weights(truth)
    end = last_known_time(truth, train)
    if times.max() > just_after(end):
        warn(
            f"Time {times.max():g} is past the end of follow-up ({end:g}), where no outcome is "
            "known. The rows censored at the end count as survivors. Use times within follow-up."
        )
    times = np.minimum(times, end)
    slots = index_times(truth)
    observation = estimate_observation(truth, slots, train)
    slot = count_earlier(slots.times, times)
    is_exact = np.append(slots.times, np.inf)[slot] <= just_after(times)
    weight = truth.weight / truth.weight.sum()
    # A row censored at a time has survived it, so it comes after that time's events.
    return Status(
        2 * slots.last + ~truth.event,
        2 * slot + is_exact,
        weight,
        1 / observation.before(times),
        weight * truth.event / observation.at_slots(slots)[slots.last],
    )


def last_known_time(truth: Outcome, train: Outcome | None) -> float:
    """Return when follow-up ends, or inf if it ends because nobody is left to have the event."""
    outcomes = [truth] if train is None else [truth, train]
    end = max(float(outcome.time.max()) for outcome in outcomes)
    all_ended = all(o.event[o.time >= just_before(end)].all() for o in outcomes)
    return np.inf if all_ended else end
