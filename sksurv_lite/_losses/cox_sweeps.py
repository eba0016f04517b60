"""Compiled sweeps over the risk sets of a Cox model.

Sums of exp(eta) are kept relative to a `shift` that follows the largest eta at risk, so that an
outlier can neither overflow them nor drown them. Rows that enter late are subtracted again, and a
sum is rebuilt whenever that has cancelled most of it.
"""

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


class RiskSets(NamedTuple):
    """Rows in order of the last event time at which they are at risk, and those times (slots)."""

    weight: Floats
    event: Bools
    first: Ints  # each row's first slot; empty without entry times
    last: Ints  # each row's last slot
    starts: Ints  # slot k is the last of the rows from starts[k] up to starts[k + 1]
    entrants: Ints  # the rows in order of their first slot
    entrant_starts: Ints
    opens: Bools  # no row is at risk both here and in the slot before; also True after the last
    deaths: Floats  # the weight of each slot's deaths
    steps: Ints  # their number under Efron's rule, and 1 under Breslow's


class Sums(NamedTuple):
    """What one sweep finds. Risks are weight * exp(eta - shift), with the shift of the slot."""

    eta: Floats
    highest: float  # of all eta; the shift wherever it is near enough, as it usually is
    usual_risk: Floats  # of each row, with that shift
    risk: Floats  # of each row, in its last slot
    shift: Floats
    rebuilt: Bools
    # Under Efron's rule the j-th of d tied deaths sees the risk R_j = at risk - f * dying, where
    # f = j / d. With w their mean weight, these are the sums over j of:
    hazard: Floats  # w / R
    relief: Floats  # w f / R
    squares: Floats  # w / R^2, w f / R^2 and w f^2 / R^2, in three rows


@kernel
def sweep_risks(sets: RiskSets, sums: Sums, at_risk: Floats, dying: Floats) -> float:
    """Going back in time, choose each slot's shift, and sum the risks of its rows and deaths.

    Returns the sum of weight * (eta - shift) over the deaths.
    """
    weight, event, starts, eta, risk = sets.weight, sets.event, sets.starts, sums.eta, sums.risk
    highest, usual, opens, shifts = sums.highest, sums.usual_risk, sets.opens, sums.shift
    value, total, peak, shift, end = 0.0, 0.0, 0.0, -np.inf, 0
    for k in range(len(shifts) - 1, -1, -1):
        if opens[k + 1]:
            total, peak, shift, end = 0.0, 0.0, -np.inf, starts[k + 1]
        elif len(sets.first):
            for position in range(sets.entrant_starts[k + 1], sets.entrant_starts[k + 2]):
                i = sets.entrants[position]
                total -= usual[i] if shift == highest else weight[i] * np.exp(eta[i] - shift)
            if total < _CANCELLED * peak:
                total, shift = 0.0, -np.inf
                for i in range(starts[k + 1], end):
                    if sets.first[i] <= k:
                        top = max(shift, eta[i])
                        total = total * np.exp(shift - top) + weight[i] * np.exp(eta[i] - top)
                        shift = top
                peak, sums.rebuilt[k] = total, True

        rows = range(np.uint64(starts[k]), np.uint64(starts[k + 1]))  # unsigned needs no checks
        if shift != highest:
            top = shift
            for row in rows:
                top = max(top, eta[row])
            top = highest if highest < top + _HEADROOM else top
            if top == highest or top > shift + _HEADROOM:
                total, peak, shift = total * np.exp(shift - top), peak * np.exp(shift - top), top
        if shift != highest:
            for row in rows:
                risk[row] = weight[row] * np.exp(eta[row] - shift)
        of_deaths = 0.0
        for row in rows:
            total += risk[row]
            of_deaths += event[row] * risk[row]
            value += event[row] * weight[row] * (eta[row] - shift)
        peak, shifts[k], at_risk[k], dying[k] = max(peak, total), shift, total, of_deaths
    return value


@summing_kernel
def sum_over_ties(sets: RiskSets, sums: Sums, at_risk: Floats, dying: Floats) -> float:
    """Fill the rest of `sums`, and return the sum of w log(1 / R) over the deaths."""
    hazards, reliefs, squares = sums.hazard, sums.relief, sums.squares
    steps, deaths = sets.steps, sets.deaths
    value, product, power = 0.0, 1.0, 0.0  # product ** power stands in for many logarithms
    for k in range(len(at_risk)):
        share = 1.0 if steps[k] == 1 else 1 / steps[k]
        mean, inverse = deaths[k] * share, 1 / at_risk[k]
        if mean != power or not 1e-100 < product < 1e100:
            value, product, power = value + power * np.log(product), 1.0, mean
        product *= inverse
        hazard, relief, square, mixed, tied = inverse, 0.0, inverse * inverse, 0.0, 0.0
        for low in range(1, steps[k], _RUN):
            ratio = 1.0
            for j in range(np.int32(low), np.int32(min(low + _RUN, steps[k]))):
                gone = j * share
                inverse = 1 / (at_risk[k] - gone * dying[k])
                ratio *= inverse * at_risk[k]
                hazard, relief = hazard + inverse, relief + gone * inverse
                square += inverse * inverse
                mixed += gone * inverse * inverse
                tied += gone * gone * inverse * inverse
            value += mean * np.log(ratio)
        if steps[k] > 1:
            value -= mean * (steps[k] - 1) * np.log(at_risk[k])
        hazards[k], reliefs[k] = mean * hazard, mean * relief
        squares[0, k], squares[1, k], squares[2, k] = mean * square, mean * mixed, mean * tied
    return value + power * np.log(product)


@kernel
def sweep_features(
    sets: RiskSets,
    sums: Sums,
    mix: Floats,
    rows: Floats,
    offset: int,
    slot: int,
    low: int,
    high: int,
    running: Floats,
    out: Floats,
) -> tuple[int, int]:
    """Carry the risk-weighted sums of features back through the rows from `high` down to `low`.

    `running` holds those sums over the rows at risk (S) and over the slot's deaths (D). Each
    finished slot writes mix[0] * S + mix[1] * D to `out`, and then mix[2] * D unless that is 0.
    Row i is `rows[i - offset]`; entry times need every row. Returns the slot reached and the
    number of lines written.
    """
    n_terms, n_lines, k = rows.shape[1], 0, slot
    for i in range(high - 1, low - 1, -1):
        if i == sets.starts[k + 1] - 1 and not sets.opens[k + 1] and len(sets.first):
            if sums.rebuilt[k] or sums.shift[k] != sums.highest:
                _remove_entrants(sets, sums, rows, k, running)
            else:
                for position in range(sets.entrant_starts[k + 1], sets.entrant_starts[k + 2]):
                    entrant = sets.entrants[position]
                    for j in range(n_terms):
                        running[0, j] -= sums.usual_risk[entrant] * rows[entrant, j]
        risk, dying = sums.risk[i], sums.risk[i] * sets.event[i]
        for j in range(n_terms):
            running[0, j] += risk * rows[i - offset, j]
            running[1, j] += dying * rows[i - offset, j]
        if i > sets.starts[k]:
            continue
        if mix[2, k] != 0:
            for j in range(n_terms):
                out[n_lines, j] = mix[2, k] * running[1, j]
            n_lines += 1
        carried = 1.0
        if sets.opens[k] or sums.rebuilt[k - 1]:
            carried = 0.0
        elif sums.shift[k] != sums.shift[k - 1]:
            carried = np.exp(sums.shift[k] - sums.shift[k - 1])
        of_all, of_deaths = mix[0, k], mix[1, k]
        for j in range(n_terms):
            out[n_lines, j] = of_all * running[0, j] + of_deaths * running[1, j]
            running[0, j] *= carried
            running[1, j] = 0.0
        n_lines, k = n_lines + 1, k - 1
    return k, n_lines


@kernel
def _remove_entrants(sets: RiskSets, sums: Sums, rows: Floats, k: int, running: Floats) -> None:
    """Leave in `running` only the rows of later slots that are still at risk in slot k."""
    rebuild = sums.rebuilt[k]
    low, high = sets.entrant_starts[k + 1], sets.entrant_starts[k + 2]
    if rebuild:
        end = k + 1
        while not sets.opens[end]:
            end += 1
        low, high = sets.starts[k + 1], sets.starts[end]
    for position in range(low, high):
        i = position if rebuild else sets.entrants[position]
        if not rebuild or sets.first[i] <= k:
            risk = (1 if rebuild else -1) * sets.weight[i] * np.exp(sums.eta[i] - sums.shift[k])
            for j in range(rows.shape[1]):
                running[0, j] += risk * rows[i, j]


@kernel
def integrate(
    sets: RiskSets, sums: Sums, values: Floats, relief: Floats, totals: Floats, out: Floats
) -> None:
    """Sum each row's risk times `values` over its slots, less `relief` in the slot of its death.

    The last four arrays are all vectors or all matrices. `totals` is scratch, shaped as `values`.
    """
    # The width of vectors is known when compiling, so their inner loops vanish.
    n_slots, width = len(values), 1 if values.ndim == 1 else values.shape[-1]
    values, relief = values.reshape(-1, width), relief.reshape(-1, width)
    totals, out = totals.reshape(-1, width), out.reshape(-1, width)
    shift, eta, base = sums.shift, sums.eta, np.empty(n_slots)  # totals are relative to base
    is_usual = True
    for k in range(n_slots):
        base[k] = shift[k] if sets.opens[k] else min(base[k - 1], shift[k])
        old = 1.0 if sets.opens[k] or base[k] == base[k - 1] else np.exp(base[k] - base[k - 1])
        new = 1.0 if base[k] == shift[k] else np.exp(base[k] - shift[k])
        is_usual &= base[k] == shift[k]
        for j in range(width):
            totals[k, j] = new * values[k, j] + (0.0 if sets.opens[k] else old * totals[k - 1, j])

    for i in range(len(eta)):
        slot = np.uint64(sets.last[i])
        risk = sums.risk[i] if is_usual else sets.weight[i] * np.exp(eta[i] - base[slot])
        dying = sums.risk[i] * sets.event[i]
        for j in range(width):
            out[i, j] = risk * totals[slot, j] - dying * relief[slot, j]

    for i in range(len(sets.first)):
        if sets.opens[sets.first[i]]:
            continue
        before, last = sets.first[i] - 1, sets.last[i]
        risk = sums.risk[i]
        if base[before] != shift[last]:
            risk = sets.weight[i] * np.exp(eta[i] - base[before])
        for j in range(width):
            missed = risk * totals[before, j]
            out[i, j] -= missed
            if not abs(out[i, j]) >= _CANCELLED * abs(missed):
                out[i, j] = -sums.risk[i] * sets.event[i] * relief[last, j]
                for m in range(before + 1, last + 1):
                    out[i, j] += sets.weight[i] * np.exp(eta[i] - shift[m]) * values[m, j]
