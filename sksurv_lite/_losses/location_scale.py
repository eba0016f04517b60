"""The likelihood of a location-scale model under censoring and delayed entry."""

import copy
from collections.abc import Callable
from typing import Any, Self

import numpy as np

from sksurv_lite._core.jit import summing_kernel
from sksurv_lite._core.typing import Floats
from sksurv_lite._data.design import Design, blocks, weighted_gram
from sksurv_lite._data.outcome import Outcome
from sksurv_lite._losses.distributions import Derivatives, Distribution

# Rows at a time, so that the steps of a formula stay in cache.
_RUN = 8192


class LocationScaleLikelihood:
    """The extra parameters are the intercept and, unless it is fixed at 1, the log of the scale.

    The rows with events come first. The response is measured from `origin` in `unit`s, so that
    the solver's starting point and tolerances suit times of any size.
    """

    def __init__(self, outcome: Outcome, distribution: Distribution) -> None:
        self.error = distribution.error
        self.rows = np.concatenate([np.flatnonzero(outcome.event), np.flatnonzero(~outcome.event)])
        ordered = outcome.take(self.rows)
        time, entry, weight = ordered.time, ordered.entry, ordered.weight
        self.n_events, self.mean_weight = int(outcome.event.sum()), float(weight.mean())
        self.weight = weight / self.mean_weight
        self.event_weight = float(self.weight[: self.n_events].sum())
        # Entry at 0 is observation from the very start, which rules nobody out.
        self.late = np.empty(0, np.intp) if entry is None else np.flatnonzero(entry)
        entry = np.empty(0) if entry is None else entry[self.late]

        response = distribution.response(time)
        if distribution.log_time:  # start from the best constant hazard
            exposure = self.weight @ time - self.weight[self.late] @ entry
            self.origin, self.unit = float(np.log(exposure / self.event_weight)), 1.0
            self.log_jacobian = -float(self.weight[: self.n_events] @ response[: self.n_events])
        else:
            self.origin = float(np.average(time, weights=weight))
            self.unit = float(np.sqrt(np.average((time - self.origin) ** 2, weights=weight))) or 1.0
            self.log_jacobian = -self.event_weight * np.log(self.unit)
        self.response = (response - self.origin) / self.unit
        self.entry_response = (distribution.response(entry) - self.origin) / self.unit
        self.start = np.zeros(2 if distribution.has_scale else 1)

    def thinned(self, step: int) -> Self:
        """Return the likelihood of every `step`-th row, in the same units."""
        part, is_kept = copy.copy(self), self.late % step == 0
        part.rows, part.weight = self.rows[::step], self.weight[::step].copy()
        part.response = self.response[::step]
        part.late, part.entry_response = self.late[is_kept] // step, self.entry_response[is_kept]
        part.n_events = -(-self.n_events // step)
        part.event_weight = float(part.weight[: part.n_events].sum())
        return part

    def at(self, eta: Floats, extra: Floats) -> "LocationScalePoint":
        """Evaluate at a linear predictor."""
        with np.errstate(all="ignore"):  # a step too far overflows, and the solver then halves it
            return LocationScalePoint(self, eta + extra[0], extra[1] if len(extra) > 1 else 0.0)

    def in_given_units(self, value: float) -> float:
        """Convert a log-likelihood to the weights and times as given."""
        return float(self.mean_weight * (value + self.log_jacobian))

    def overlap(self, design: Design, information: Floats) -> Floats:
        """Return the plain Gram matrix, as the information need not be positive at the start."""
        return sum((design[b].T @ design[b] for b in blocks(len(self.rows))), np.zeros(()))


class LocationScalePoint:
    """The log-likelihood, and each row's derivatives by its location and by the log scale."""

    def __init__(self, model: LocationScaleLikelihood, location: Floats, log_scale: float) -> None:
        error, late, precision = model.error, model.late, np.exp(-log_scale)
        self.n_extra, totals = len(model.start), np.zeros(6)

        def evaluate(terms: Callable[..., Any], z: Floats, weight: Floats, *parts: Floats) -> None:
            for start in range(0, len(z), _RUN):
                run = slice(start, start + _RUN)
                outputs = tuple(part[run] for part in parts)
                _chain_rule(z[run], weight[run], terms(z[run]), precision, totals, outputs)

        parts, z = np.empty((4, len(location))), (model.response - location) * precision
        events, censored = slice(model.n_events), slice(model.n_events, None)
        evaluate(error.event_terms, z[events], model.weight[events], *parts[:, events])
        evaluate(error.censored_terms, z[censored], model.weight[censored], *parts[:, censored])
        if len(late):  # divide by the chance of lasting until entry
            z = (model.entry_response - location[late]) * precision
            at_entry = np.empty((4, len(late)))
            evaluate(error.censored_terms, z, -model.weight[late], *at_entry)
            for part, entry_part in zip(parts, at_entry, strict=True):
                part[late] += entry_part
        # The density of each event also has a factor of 1 / scale.
        parts[1, events] -= model.weight[events]
        totals[2] -= model.event_weight
        self.value = float(totals[0] - model.event_weight * log_scale)
        self.slope, self.scale_slope, self.bend, self.cross_bend = parts
        self.extra_slope, self.extra_bends = totals[1 : 1 + self.n_extra], totals[3:]

    def information(self, design: Design) -> Floats:
        """Return minus the second derivatives, by the coefficients and then the extras."""
        n_rows, p = design.shape
        information = np.zeros((p + 2, p + 2))
        for block in blocks(n_rows):
            rows = design[block]
            information[:p, :p] += weighted_gram(rows, self.bend[block])
            information[p, :p] += self.bend[block] @ rows
            information[p + 1, :p] += self.cross_bend[block] @ rows
        information[:p, p:] = information[p:, :p].T
        information[p, p:], information[p + 1, p:] = self.extra_bends[:2], self.extra_bends[1:]
        return information[: p + self.n_extra, : p + self.n_extra].copy()

    def row_scores(self, design: Floats) -> Floats:
        """Return each row's weighted share of the gradient."""
        extras = [self.slope, self.scale_slope][: self.n_extra]
        return np.column_stack([self.slope[:, None] * design, *extras])


@summing_kernel
def _chain_rule(
    z: Floats,
    weight: Floats,
    terms: Derivatives,
    precision: float,
    totals: Floats,
    outputs: tuple[Floats, ...],
) -> None:
    """From minus the derivatives by z, fill in the slopes and bends by location and log scale.

    `totals` gains the sum of the values, the sums of those four, and the bend by the log scale.
    """
    (values, first, second), (slope, scale_slope, bend, cross_bend) = terms, outputs
    value = slopes = scale_slopes = bends = cross_bends = scale_bend = 0.0
    for i in range(len(z)):
        pull, curve = weight[i] * first[i], weight[i] * second[i]
        mixed = pull + z[i] * curve
        slope[i], scale_slope[i] = pull * precision, pull * z[i]
        bend[i], cross_bend[i] = curve * precision * precision, mixed * precision
        value += weight[i] * values[i]
        slopes, scale_slopes = slopes + slope[i], scale_slopes + scale_slope[i]
        bends, cross_bends = bends + bend[i], cross_bends + cross_bend[i]
        scale_bend += mixed * z[i]
    for k, total in enumerate((value, slopes, scale_slopes, bends, cross_bends, scale_bend)):
        totals[k] += total
