"""Compiled sweeps over the risk sets of a Cox model.

The words that they use:

slot
    An event time within a stratum. Its deaths are the rows that have the event there.
risk, shift
    A row's risk is weight * exp(eta - shift). Each slot has a shift near the largest eta at risk,
    so that an outlier can neither overflow a sum of risks nor drown it.
plain
    The usual case: no row enters late, and every eta is so near 0 that every shift is 0. Its sums
    run from row to row, without the branches that make a loop over short slots slow.
entrant, rebuilt
    Going back in time, a row that entered late is subtracted again. When that has cancelled most
    of a sum, the sum is rebuilt from the rows that are left.
spared
    Under Efron's rule the j-th of d tied deaths sees the risk R = at risk - f * dying, where
    f = j / d. So a row that dies in a slot is spared the share f of that death's hazard.

Large arrays are allocated outside the kernels, since only NumPy asks the system for huge pages.
"""

from functools import cached_property
from typing import NamedTuple

import numpy as np

from sksurv_lite._core.jit import kernel, summing_kernel
from sksurv_lite._core.typing import Bools, Floats, Ints

# How far eta may rise above the shift before the shift follows.
_HEADROOM = 50.0
# A difference smaller than this share of its terms has lost too many digits.
_CANCELLED = 1e-5
# The product of this many of Efron's ratios stays finite for up to 1e10 tied deaths.
_RUN = 32


class SortedRows(NamedTuple):
    """The rows in order of the last slot in which they are at risk."""

    weight: Floats
    event: Bools
    observed: Floats  # weight * event
    first: Ints  # each row's first slot; empty without entry times
    last: Ints  # each row's last slot
    starts: Ints  # slot k is the last of the rows from starts[k] up to starts[k + 1]
    stratum_starts: Ints  # the same for the rows of each stratum
    entrants: Ints  # the rows in order of their first slot
    entrant_starts: Ints
    is_fresh: Bools  # the slot shares no row with the one before; also True after the last slot
    deaths: Floats  # the weight of each slot's deaths
    n_steps: Ints  # their number under Efron's rule, and 1 under Breslow's
    has_ties: bool  # whether any slot has several steps
    zeros: Floats  # one for each slot, shared by all that need them


class Risks(NamedTuple):
    """The risks at one linear predictor, by row and summed by slot."""

    eta: Floats
    is_plain: bool
    usual_shift: float  # unless plain, the largest eta: the shift of every slot that comes near it
    usual_risk: Floats  # of each row, with that shift
    risk: Floats  # of each row, with the shift of its last slot
    shift: Floats
    rebuilt: Bools
    at_risk: Floats
    dying: Floats  # empty if plain and without ties
    log_numerator: float  # the sum over the deaths of weight * (eta - shift)


class Hazards:
    """Sums over each slot's deaths, whose mean weight is w, for a row whose eta is the shift."""

    jump: Floats  # w / R
    jump_spared: Floats  # w f / R
    variance_spared: Floats  # w f / R^2
    variance_twice: Floats  # w f^2 / R^2
    log_denominator: float  # w log(R), over all slots

    def __init__(self, sets: SortedRows, risks: Risks) -> None:
        self.at_risk, zeros = risks.at_risk, sets.zeros
        logs = np.log(risks.at_risk)
        self.log_denominator = float(sets.deaths @ logs)
        self.jump = np.divide(sets.deaths, risks.at_risk, out=logs)
        spared = [zeros.copy() if sets.has_ties else zeros for _ in range(3)]
        self.jump_spared, self.variance_spared, self.variance_twice = spared
        if sets.has_ties:
            self.log_denominator -= _sum_over_ties(
                sets.n_steps,
                sets.deaths,
                risks.at_risk,
                risks.dying,
                self.jump,
                self.variance,
                *spared,
            )

    @cached_property
    def variance(self) -> Floats:
        """The sum of w / R^2. Most steps without ties do not need it; ties correct it in place."""
        return self.jump / self.at_risk


def sum_risks(sets: SortedRows, eta: Floats) -> Risks:
    """Return the risks, with a shift chosen for each slot."""
    n_slots = len(sets.deaths)
    at_risk, rebuilt = np.empty(n_slots), np.zeros(n_slots, bool)
    if is_plain(sets, eta):
        dying = np.empty(n_slots if sets.has_ties else 0)
        risk = np.exp(eta)  # NumPy's exp is several times quicker than a kernel's
        _sum_plain_risks(
            sets.stratum_starts, sets.last, sets.weight, sets.event, risk, at_risk, dying
        )
        numerator = float(sets.observed @ eta)
        return Risks(eta, True, 0.0, risk, risk, sets.zeros, rebuilt, at_risk, dying, numerator)
    top, dying = float(eta.max()), np.empty(n_slots)
    usual = eta - top
    np.exp(usual, out=usual)
    usual *= sets.weight
    # Only entrants need their usual risk after their own has been set.
    risk = usual.copy() if len(sets.first) else usual
    risks = Risks(eta, False, top, usual, risk, np.empty(n_slots), rebuilt, at_risk, dying, 0.0)
    return risks._replace(log_numerator=_sweep_risks(sets, risks))


def is_plain(sets: SortedRows, eta: Floats) -> bool:
    """Say whether every shift can be 0."""
    return not len(sets.first) and _is_near_zero(eta)


@kernel
def _is_near_zero(eta: Floats) -> bool:
    is_near = True
    for i in range(len(eta)):
        is_near &= abs(eta[i]) < _HEADROOM / 2
    return is_near


@kernel
def _sum_plain_risks(
    stratum_starts: Ints,
    last: Ints,
    weight: Floats,
    event: Bools,
    risk: Floats,
    at_risk: Floats,
    dying: Floats,
) -> None:
    """Weight `risk`, and fill in its sums. The last row to write to a slot has them all."""
    for stratum in range(len(stratum_starts) - 1):
        total, of_deaths, slot = 0.0, 0.0, np.uint64(len(at_risk))
        for position in range(stratum_starts[stratum + 1] - 1, stratum_starts[stratum] - 1, -1):
            i = np.uint64(position)  # unsigned needs no checks
            own, slot, previous = risk[i] * weight[i], np.uint64(last[i]), slot
            total += own
            risk[i], at_risk[slot] = own, total
            if len(dying):
                dying[slot] = of_deaths = (of_deaths if slot == previous else 0.0) + own * event[i]


@kernel
def _sweep_risks(sets: SortedRows, risks: Risks) -> float:
    """Go back in time to fill in the slots, and correct `risk` where a shift is not the usual one.

    Returns the log numerator.
    """
    weight, event, starts, n_slots = sets.weight, sets.event, sets.starts, len(sets.deaths)
    eta, _, usual_shift, usual_risk, risk, shifts, rebuilt, at_risk, dying, _ = risks
    log_numerator, total, peak, shift, end = 0.0, 0.0, 0.0, -np.inf, 0
    for k in range(n_slots - 1, -1, -1):
        if sets.is_fresh[k + 1]:
            total, peak, shift, end = 0.0, 0.0, -np.inf, starts[k + 1]
        elif len(sets.first):
            for position in range(sets.entrant_starts[k + 1], sets.entrant_starts[k + 2]):
                i = sets.entrants[position]
                is_usual = shift == usual_shift
                total -= usual_risk[i] if is_usual else weight[i] * np.exp(eta[i] - shift)
            if total < _CANCELLED * peak:
                total, shift = 0.0, -np.inf
                for i in range(starts[k + 1], end):
                    if sets.first[i] <= k:
                        top = max(shift, eta[i])
                        total = total * np.exp(shift - top) + weight[i] * np.exp(eta[i] - top)
                        shift = top
                peak, rebuilt[k] = total, True

        rows = range(np.uint64(starts[k]), np.uint64(starts[k + 1]))
        if shift != usual_shift:
            top = shift
            for row in rows:
                top = max(top, eta[row])
            top = usual_shift if usual_shift < top + _HEADROOM else top
            if top == usual_shift or top > shift + _HEADROOM:
                total, peak, shift = total * np.exp(shift - top), peak * np.exp(shift - top), top
        if shift != usual_shift:
            for row in rows:
                risk[row] = weight[row] * np.exp(eta[row] - shift)
        of_deaths = 0.0
        for row in rows:
            total += risk[row]
            of_deaths += event[row] * risk[row]
            log_numerator += event[row] * weight[row] * (eta[row] - shift)
        peak, shifts[k], at_risk[k], dying[k] = max(peak, total), shift, total, of_deaths
    return log_numerator


@summing_kernel
def _sum_over_ties(
    steps: Ints,
    deaths: Floats,
    at_risk: Floats,
    dying: Floats,
    jump: Floats,
    variance: Floats,
    jump_spared: Floats,
    variance_spared: Floats,
    twice: Floats,
) -> float:
    """Correct the hazards of the tied slots, and return how much the log denominator falls."""
    excess = 0.0
    for k in range(len(steps)):
        n_steps = steps[k]
        if n_steps == 1:
            continue
        share, mean = 1 / n_steps, deaths[k] / n_steps
        inverses, spared, squares, squares_spared, squares_twice = 0.0, 0.0, 0.0, 0.0, 0.0
        for low in range(0, n_steps, _RUN):
            ratio = 1.0  # of at_risk to R, multiplied up to save logarithms
            for j in range(np.int32(low), np.int32(min(low + _RUN, n_steps))):
                gone = j * share
                inverse = 1 / (at_risk[k] - gone * dying[k])
                ratio *= inverse * at_risk[k]
                inverses, spared = inverses + inverse, spared + gone * inverse
                squares += inverse * inverse
                squares_spared += gone * inverse * inverse
                squares_twice += gone * gone * inverse * inverse
            excess += mean * np.log(ratio)
        jump[k], jump_spared[k], variance[k] = mean * inverses, mean * spared, mean * squares
        variance_spared[k], twice[k] = mean * squares_spared, mean * squares_twice
    return excess


def plain_values(sets: SortedRows, etas: Floats) -> Floats:
    """Return the log-likelihood at each row of plain `etas`. One at a time is mostly overhead."""
    at_risk, excess = np.empty((len(etas), len(sets.deaths))), np.zeros(len(etas))
    _sum_each(sets, np.exp(etas), at_risk, excess, *np.empty((2, len(sets.deaths))))
    return etas @ sets.observed - np.log(at_risk, out=at_risk) @ sets.deaths + excess


@kernel
def _sum_each(
    sets: SortedRows, risks: Floats, at_risk: Floats, excess: Floats, dying: Floats, unused: Floats
) -> None:
    for k in range(len(risks)):
        own = at_risk[k]
        _sum_plain_risks(
            sets.stratum_starts, sets.last, sets.weight, sets.event, risks[k], own, dying
        )
        if sets.has_ties:
            hazards = unused, unused, unused, unused, unused
            excess[k] = _sum_over_ties(sets.n_steps, sets.deaths, own, dying, *hazards)


def integrate(sets: SortedRows, risks: Risks, values: Floats, spared: Floats) -> Floats:
    """Sum each row's risk times `values` over its slots, less `spared` in the slot of its death.

    These two and the result are all vectors or all matrices. Without ties `spared` is not read.
    """
    out = np.empty((len(sets.weight), *values.shape[1:]))
    if risks.is_plain and values.ndim == 1:
        spared = spared if sets.has_ties else spared[:0]
        _integrate_plain(
            sets.stratum_starts, sets.last, sets.event, risks.risk, values, spared, out
        )
    elif out.size:
        totals, hazard, base = np.empty(values.shape), np.empty(len(values)), np.empty(len(values))
        _integrate_shifted(sets, risks, values, spared, out, totals, hazard, base)
    return out


@kernel
def _integrate_plain(
    stratum_starts: Ints,
    last: Ints,
    event: Bools,
    risk: Floats,
    values: Floats,
    spared: Floats,
    out: Floats,
) -> None:
    for stratum in range(len(stratum_starts) - 1):
        total, slot = 0.0, np.uint64(len(values))
        for i in range(np.uint64(stratum_starts[stratum]), np.uint64(stratum_starts[stratum + 1])):
            slot, previous = np.uint64(last[i]), slot
            total += values[slot] * (slot != previous)
            out[i] = risk[i] * (total - event[i] * spared[slot] if len(spared) else total)


@kernel
def _integrate_shifted(
    sets: SortedRows,
    risks: Risks,
    values: Floats,
    spared: Floats,
    out: Floats,
    totals: Floats,
    hazard: Floats,
    base: Floats,
) -> None:
    """Fill `out`. The running `totals` and `hazard` are from `base`, the lowest shift so far."""
    # The width of vectors is known when compiling, so their inner loops vanish.
    n_slots, width = len(values), 1 if values.ndim == 1 else values.shape[-1]
    values, spared = values.reshape(-1, width), spared.reshape(-1, width)
    out, shift, eta, has_ties = out.reshape(-1, width), risks.shift, risks.eta, sets.has_ties
    totals, is_usual = totals.reshape(-1, width), True
    for k in range(n_slots):
        is_fresh = sets.is_fresh[k]
        base[k] = shift[k] if is_fresh else min(base[k - 1], shift[k])
        old = 1.0 if is_fresh or base[k] == base[k - 1] else np.exp(base[k] - base[k - 1])
        new = 1.0 if base[k] == shift[k] else np.exp(base[k] - shift[k])
        is_usual &= base[k] == shift[k]
        for j in range(width):
            totals[k, j] = new * values[k, j] + (0.0 if is_fresh else old * totals[k - 1, j])
        if len(sets.first):
            earlier = 0.0 if is_fresh else old * hazard[k - 1]
            hazard[k] = earlier + new * sets.deaths[k] / risks.at_risk[k]

    for i in range(len(eta)):
        slot = np.uint64(sets.last[i])
        risk = risks.risk[i] if is_usual else sets.weight[i] * np.exp(eta[i] - base[slot])
        dying = risks.risk[i] * sets.event[i]
        for j in range(width):
            out[i, j] = risk * totals[slot, j] - (dying * spared[slot, j] if has_ties else 0.0)

    for i in range(len(sets.first)):  # take away the slots that an entrant missed
        if sets.is_fresh[sets.first[i]]:
            continue
        before, last = sets.first[i] - 1, sets.last[i]
        risk, fall = risks.risk[i], 1.0
        if base[before] != shift[last]:
            risk = sets.weight[i] * np.exp(eta[i] - base[before])
            fall = np.exp(base[last] - base[before])
        # Judge by the hazard, as `values` of both signs may sum to nearly 0 with no digits lost.
        if hazard[last] > (1 + _CANCELLED) * fall * hazard[before] and risk < np.inf:
            for j in range(width):
                out[i, j] -= risk * totals[before, j]
            continue
        for j in range(width):
            out[i, j] = -risks.risk[i] * sets.event[i] * spared[last, j] if has_ties else 0.0
        for m in range(before + 1, last + 1):
            risk = sets.weight[i] * np.exp(eta[i] - shift[m])
            for j in range(width):
                out[i, j] += risk * values[m, j]
