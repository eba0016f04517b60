"""The infinitesimal jackknife of running sums over slots, with no table of subjects by times."""

from typing import NamedTuple

import numpy as np

from sksurv_lite._core.checks import warn
from sksurv_lite._core.intervals import FEW_CLUSTERS
from sksurv_lite._core.jit import kernel
from sksurv_lite._core.ranking import rank_values
from sksurv_lite._core.segments import group_rows
from sksurv_lite._core.typing import Floats, Ints
from sksurv_lite._data.outcome import Outcome
from sksurv_lite._risk.risk_sets import Slots


def check_enough_subjects(outcome: Outcome, groups: Ints | None) -> None:
    """Warn of a group whose rows come from too few subjects for a robust variance."""
    if outcome.subject is None:
        return
    groups = np.zeros(len(outcome.time), np.intp) if groups is None else groups
    size = outcome.subject.max() + 1
    n_subjects = np.bincount(rank_values(groups * size + outcome.subject)[0] // size)
    few = n_subjects[(n_subjects < FEW_CLUSTERS) & (n_subjects < np.bincount(groups))]
    if len(few):
        warn(
            f"The robust variance of a group rests on {few.min()} subject(s), which is too few: "
            f"with under {FEW_CLUSTERS} such clusters, standard errors and p-values come out too "
            "small. Merge small groups, or rely on the estimates alone."
        )


class _BySlot(NamedTuple):
    rows: Ints
    starts: Ints


def jackknife_covariance(
    outcome: Outcome, slots: Slots, at_event: Floats, expected: Floats
) -> Floats:
    """Return the covariance of d running sums in each slot, of shape (n_slots, d, d).

    A unit of a row's weight adds its line of `at_event`, of shape (n_rows, d), when the row ends.
    It takes away the line of `expected`, of shape (n_slots, d), in each slot where it is at risk.
    """
    n_slots, first = len(slots.times), slots.first
    if first is None:
        first = slots.bounds[:-1].repeat(np.diff(slots.bounds))[slots.last]
    subject = np.arange(len(first)) if outcome.subject is None else outcome.subject
    entering, ending = (_BySlot(*group_rows(slot, n_slots)) for slot in (first, slots.last))
    return _sweep(slots.bounds, entering, ending, subject, outcome.weight, at_event, expected)


@kernel
def _sweep(
    bounds: Ints,
    entering: _BySlot,
    ending: _BySlot,
    subject: Ints,
    weight: Floats,
    at_event: Floats,
    expected: Floats,
) -> Floats:
    """Follow each subject's influence, `state[:d] - state[d] * gathered`.

    The state changes only when one of its rows enters or ends, and so does the sum of its products.
    """
    d, n_subjects = expected.shape[1], subject.max() + 1
    covariance = np.empty((len(expected), d, d))
    states, last_seen_in = np.empty((n_subjects, d + 1)), np.full(n_subjects, -1)
    change = np.empty(d + 1)
    for group in range(len(bounds) - 1):
        gathered, products = np.zeros(d), np.zeros((d + 1, d + 1))
        for slot in range(bounds[group], bounds[group + 1]):
            for k in range(entering.starts[slot], entering.starts[slot + 1]):
                row = entering.rows[k]
                is_new, last_seen_in[subject[row]] = last_seen_in[subject[row]] != group, group
                for a in range(d + 1):
                    change[a] = weight[row] * (gathered[a] if a < d else 1.0)
                    if is_new:
                        states[subject[row], a] = 0.0
                _move(states, subject[row], change, products)
            for a in range(d):
                gathered[a] += expected[slot, a]
            for k in range(ending.starts[slot], ending.starts[slot + 1]):
                row = ending.rows[k]
                for a in range(d + 1):
                    change[a] = weight[row] * (at_event[row, a] - gathered[a] if a < d else -1.0)
                _move(states, subject[row], change, products)
            for a in range(d):
                for b in range(d):
                    covariance[slot, a, b] = (
                        products[a, b]
                        - gathered[a] * products[d, b]
                        - gathered[b] * (products[d, a] - gathered[a] * products[d, d])
                    )
    return covariance


@kernel
def _move(states: Floats, subject: int, change: Floats, products: Floats) -> None:
    for a in range(len(change)):
        for b in range(len(change)):
            moved = states[subject, b] + change[b]
            products[a, b] += states[subject, a] * change[b] + change[a] * moved
    for a in range(len(change)):
        states[subject, a] += change[a]
