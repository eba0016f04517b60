"""The most likely curve for events that are known only to lie in intervals.

The curve can fall only in Turnbull's innermost intervals, called steps here. In terms of the drop
of log S at each step, the log-likelihood is concave, with or without entry times:

    sum over spans of weight * log(1 - exp(-sum of its drops))  -  sum of drop * outlasting

A span is the run of steps in which a row's event lies, and `outlasting` is the weight known to
have survived a step. Each round is an EM step, which is quick where spans are short, and then a
step of the iterative convex minorant, which is quick where they are long and finds the drops that
are 0 (Wellner and Zhan, 1997). The next round starts from an extrapolation of the last few, unless
that lowers the likelihood.
"""

from typing import NamedTuple

import numpy as np

from sksurv_lite._core.jit import kernel
from sksurv_lite._core.ranking import rank_values
from sksurv_lite._core.segments import count_before
from sksurv_lite._core.typing import Bools, Floats, Ints
from sksurv_lite._data.outcome import Outcome
from sksurv_lite._risk.risk_sets import Slots, index_times
from sksurv_lite._solvers.extrapolation import Extrapolation

# These move too far, and find too many drops of 0, to extrapolate from.
_FIRST_ROUNDS = 4


class Estimate(NamedTuple):
    """The steps (lower, upper] of each group, and how far log S drops in each."""

    lower: Floats
    upper: Floats
    drops: Floats
    bounds: Ints
    ends: Floats  # of what is known of each group's curve
    is_outlived: Bools  # whether S reaches 0 in the step, though rows enter later
    n_iter: int
    violation: float  # the largest relative slope of the log-likelihood that is left


class _Spans(NamedTuple):
    """The distinct runs of steps, from `start` up to `stop`, in which events lie."""

    start: Ints
    stop: Ints
    weight: Floats


def estimate(outcome: Outcome, groups: Ints | None, tol: float, max_iter: int) -> Estimate:
    """Find the steps of each group, and maximise the likelihood over their drops."""
    weight, event = outcome.weight / outcome.weight.mean(), np.flatnonzero(outcome.event)
    slots, opens, closes, enters = _place_ends(outcome, groups)
    # A step is where an interval has just opened, and next one closes or a row enters.
    n_places = 2 * len(slots.times)
    is_opening, is_closing = np.zeros((2, n_places), bool)
    is_opening[opens], is_closing[closes] = True, True
    if enters is not None:
        is_closing[enters] = True
    covered = np.cumsum(
        np.bincount(opens[event], minlength=n_places) - np.bincount(closes, minlength=n_places)
    )
    marked = np.flatnonzero(is_opening | is_closing)
    left, right = marked[:-1], marked[1:]
    is_step = is_opening[left] & is_closing[right] & (covered[left] > 0)
    left, right = left[is_step], right[is_step]

    steps_before = count_before(np.bincount(left, minlength=n_places))
    bounds, start = steps_before[2 * slots.bounds], steps_before[opens]
    if enters is not None:
        first = steps_before[enters]
    else:
        first = np.zeros_like(start) if groups is None else bounds[groups]
    outlasting = _cover(first, start, weight, len(left))
    # Where nobody is known to outlast a step S falls to 0, which explains every span that has it.
    is_final = _cover(first, start, np.ones(len(start)), len(left)) == 0
    start, stop, finals_before = start[event], steps_before[closes], count_before(is_final)
    kept = finals_before[start] == finals_before[stop]
    keys, span = rank_values(start[kept] * (len(left) + 1) + stop[kept])
    spans = _Spans(*np.divmod(keys, len(left) + 1), np.bincount(span, weight[event[kept]]) + 0.0)

    drops, n_iter, violation = np.zeros(len(left)), 0, 0.0
    span_bounds = np.searchsorted(spans.start, bounds)
    outlasting = np.where(is_final, 1.0, np.maximum(outlasting, weight.min()))
    for group in np.flatnonzero(np.diff(span_bounds)):
        own, steps = slice(*span_bounds[group : group + 2]), slice(*bounds[group : group + 2])
        shifted = (end[own] - steps.start for end in (spans.start, spans.stop))
        start, stop = (end.astype(np.uint32) for end in shifted)  # unsigned needs no checks
        part = _Spans(start, stop, spans.weight[own])
        drops[steps], rounds, slope = _maximise(part, outlasting[steps], tol, max_iter)
        n_iter, violation = max(n_iter, rounds), max(violation, slope)
    drops[is_final] = np.inf

    last_opening = marked[is_opening[marked]]
    last_opening = last_opening[np.searchsorted(last_opening, 2 * slots.bounds[1:]) - 1]
    group_of = np.arange(len(bounds) - 1).repeat(np.diff(bounds))
    lower, upper, ends = (slots.times[place // 2] for place in (left, right, last_opening))
    np.maximum.at(ends, group_of, upper)
    is_outlived = is_final & (upper < ends[group_of])
    return Estimate(lower, upper, drops, bounds, ends, is_outlived, n_iter, violation)


def _place_ends(outcome: Outcome, groups: Ints | None) -> tuple[Slots, Ints, Ints, Ints | None]:
    """Return where each row's interval opens, each event's closes, and each row enters.

    Slot k has two places: 2k just before its time, where exact events open, and 2k + 1 just after.
    """
    n_rows, event = len(outcome.time), np.flatnonzero(outcome.event)
    rows, upper = (
        [np.arange(n_rows), event],
        outcome.latest,
    )
    times = [outcome.time, upper[event]]
    if outcome.entry is not None:
        rows, times = [*rows, rows[0]], [*times, outcome.entry]
    time = np.concatenate(times)
    every_end = Outcome(event=np.ones(len(time), bool), time=time, weight=np.ones(len(time)))
    slots = index_times(every_end, None if groups is None else groups[np.concatenate(rows)])
    opens, closes, enters = np.split(2 * slots.last + 1, [n_rows, n_rows + len(event)])
    opens[event] -= opens[event] == closes
    return slots, opens, closes, None if outcome.entry is None else enters


@kernel
def _cover(start: Ints, stop: Ints, values: Floats, n_steps: int) -> Floats:
    """Sum, for each step, the values of the runs that hold it. The small late sums come first."""
    sums = np.zeros(n_steps + 1)
    for k in range(len(start)):
        if start[k] < stop[k]:
            sums[stop[k]] += values[k]
            sums[start[k]] -= values[k]
    for step in range(n_steps - 1, 0, -1):
        sums[step] += sums[step + 1]
    return sums[1:]


def _maximise(
    spans: _Spans, outlasting: Floats, tol: float, max_iter: int
) -> tuple[Floats, int, float]:
    """Return the drops, the rounds taken, and how far the conditions for a maximum are from met."""
    n_steps = len(outlasting)
    evenly = _cover(spans.start, spans.stop, spans.weight / (spans.stop - spans.start), n_steps)
    is_covered = _cover(spans.start, spans.stop, np.ones(len(spans.start)), n_steps) > 0
    drops = np.log1p(np.maximum(evenly, 1e-12) / outlasting) * is_covered
    extrapolation = Extrapolation(n_steps)
    odds, pull = _slopes(spans, drops)
    height = _height(spans, outlasting, drops, odds)
    for n_iter in range(max_iter + 1):
        excess = pull / outlasting - 1
        violation = float(np.where(drops > 0, np.abs(excess), excess).max())
        if violation <= tol or n_iter == max_iter:
            break
        improved = _em_step(spans, outlasting, drops, odds, pull)
        improved = _minorant_step(spans, outlasting, improved, *_slopes(spans, improved))
        choices, floor = [improved], height - 1e-14 * abs(height)
        if n_iter >= _FIRST_ROUNDS:  # only the rounds themselves decide which drops are 0
            further = extrapolation.after(drops, improved)
            choices.insert(0, np.minimum(np.maximum(further, improved / 2), 2 * improved))
        for drops in choices:
            odds, pull = _slopes(spans, drops)
            if (height := _height(spans, outlasting, drops, odds)) >= floor:
                break
    return drops, n_iter, violation


def _height(spans: _Spans, outlasting: Floats, drops: Floats, odds: Floats) -> float:
    """Return the log-likelihood."""
    return -float(spans.weight @ np.log1p(odds) + outlasting @ drops)


def _slopes(spans: _Spans, drops: Floats) -> tuple[Floats, Floats]:
    """Return each span's odds of being outlasted, and the slope that spans give to each drop."""
    with np.errstate(over="ignore"):
        odds = 1 / np.expm1(_span_sums(spans, drops))
    return odds, _cover(spans.start, spans.stop, spans.weight * odds, len(drops))


@kernel
def _span_sums(spans: _Spans, values: Floats) -> Floats:
    """Sum the values in each span. The round-off of the running total is kept, for short spans."""
    total, error = np.zeros(len(values) + 1), np.zeros(len(values) + 1)
    for step in range(len(values)):
        total[step + 1] = total[step] + values[step]
        error[step + 1] = error[step] + (values[step] - (total[step + 1] - total[step]))
    sums = np.empty(len(spans.start))
    for k in range(len(sums)):
        start, stop = spans.start[k], spans.stop[k]
        sums[k] = (total[stop] - total[start]) + (error[stop] - error[start])
    return sums


@kernel
def _em_step(
    spans: _Spans, outlasting: Floats, drops: Floats, odds: Floats, pull: Floats
) -> Floats:
    """Share each event among its steps, and return the Kaplan-Meier drops of the result."""
    opening = np.zeros(len(drops))
    for k in range(len(odds)):
        opening[spans.start[k]] += spans.weight[k]
    improved, waiting = np.zeros(len(drops)), 0.0
    for step in range(len(drops)):
        waiting += opening[step]  # the events that have opened and are yet to happen
        if drops[step] > 0:
            events = -np.expm1(-drops[step]) * (waiting + pull[step])
            waiting = max(waiting - events, 0.0)
            improved[step] = np.log1p(events / (outlasting[step] + waiting))
    return improved


def _minorant_step(
    spans: _Spans, outlasting: Floats, drops: Floats, odds: Floats, pull: Floats
) -> Floats:
    """Take a Newton step in -log S with only the diagonal curvature, keeping the curve monotone."""
    slope = pull - outlasting
    change = _monotone_target(spans, drops, odds, slope) - drops
    promised, cost, widening = slope @ change, outlasting @ change, _span_sums(spans, change)
    for length in 0.5 ** np.arange(20):
        with np.errstate(all="ignore"):  # the gain itself, as it is soon lost in the total
            gain = spans.weight @ np.log1p(-np.expm1(-length * widening) * odds) - length * cost
        if gain >= 0.1 * length * promised and (
            length < 1 or _span_sums(spans, drops + change).all()
        ):
            return drops + length * change
    return drops


@kernel
def _monotone_target(spans: _Spans, drops: Floats, odds: Floats, slope: Floats) -> Floats:
    """Return the drops of the isotonic regression of Newton's targets, by pooling neighbours."""
    n_steps = len(drops)
    curvature = np.full(n_steps + 1, 1e-9)  # of -log S before each step, and after the last
    for k in range(len(odds)):
        bend = spans.weight[k] * odds[k] * (1 + odds[k])
        curvature[spans.start[k]] += bend
        curvature[spans.stop[k]] += bend
    # A pool has the drop that leads to its first level, how far that level and its last one move,
    # and its curvature. The first pool holds -log S at 0.
    leads, mass = np.zeros(n_steps + 1, np.intp), np.full(n_steps + 1, np.inf)
    first_move, last_move, top = np.zeros(n_steps + 1), np.zeros(n_steps + 1), 0
    for step in range(n_steps):
        top += 1
        leads[top], mass[top] = step, curvature[step + 1]
        force = slope[step] - (slope[step + 1] if step + 1 < n_steps else 0.0)
        first_move[top] = last_move[top] = force / mass[top]
        while top:
            gap = drops[leads[top]] + first_move[top] - last_move[top - 1]
            if gap > 0:
                break
            shift = gap * mass[top] / (mass[top - 1] + mass[top])
            first_move[top - 1] += shift
            last_move[top - 1] = last_move[top] + shift - gap
            mass[top - 1] += mass[top]
            top -= 1
    target = np.zeros(n_steps)
    for pool in range(1, top + 1):
        target[leads[pool]] = drops[leads[pool]] + first_move[pool] - last_move[pool - 1]
    return target
