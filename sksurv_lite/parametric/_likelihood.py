"""The likelihood of a location-scale model under censoring and delayed entry."""

import numpy as np

from sksurv_lite._core.design import Design, blocks, weighted_gram
from sksurv_lite._core.target import Outcome
from sksurv_lite._core.typing import Floats
from sksurv_lite.parametric._distributions import Distribution


class LocationScaleLikelihood:
    """The extra parameters are the intercept and, unless it is fixed at 1, the log of the scale.

    The rows with events come first. The response is measured from `origin` in `unit`s, so that
    the solver's starting point and tolerances suit times of any size.
    """

    def __init__(self, outcome: Outcome, distribution: Distribution) -> None:
        self.error = distribution.error
        self.rows = np.concatenate([np.flatnonzero(outcome.event), np.flatnonzero(~outcome.event)])
        event, time, entry, _, weight = outcome.take(self.rows)
        self.n_events, self.mean_weight = int(event.sum()), float(weight.mean())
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
        self.model, error, n_events = model, model.error, model.n_events
        precision = np.exp(-log_scale)
        z = (model.response - location) * precision
        density, first, second = error.log_density(z[:n_events])
        hazard, hazard_slope = error.hazard(z[n_events:])
        value = model.weight[:n_events] @ density - model.event_weight * log_scale
        value += model.weight[n_events:] @ error.log_survival(z[n_events:])
        first, second = np.concatenate([-first, hazard]), np.concatenate([-second, hazard_slope])
        parts = _chain_rule(z, model.weight * first, model.weight * second, precision)
        if len(model.late):  # divide by the chance of lasting until entry
            z, weight = (
                (model.entry_response - location[model.late]) * precision,
                model.weight[model.late],
            )
            hazard, hazard_slope = error.hazard(z)
            value -= weight @ error.log_survival(z)
            at_entry = _chain_rule(z, weight * hazard, weight * hazard_slope, precision)
            for part, entry_part in zip(parts, at_entry, strict=True):
                part[model.late] -= entry_part
        self.value = float(value)
        self.slope, self.scale_slope, self.bend, self.cross_bend, self.scale_bend = parts
        self.scale_slope[:n_events] -= model.weight[:n_events]
        self.extra_slope = np.array([self.slope.sum(), self.scale_slope.sum()])[: len(model.start)]

    def information(self, design: Design) -> Floats:
        """Return minus the second derivatives, by the coefficients and then the extras."""
        n_rows, p = design.shape
        information = np.zeros((p + 2, p + 2))
        border = np.array([self.bend, self.cross_bend])
        for block in blocks(n_rows):
            rows = design[block]
            information[:p, :p] += weighted_gram(rows, self.bend[block])
            information[p:, :p] += border[:, block] @ rows
        information[:p, p:] = information[p:, :p].T
        bend, cross = border.sum(axis=1)
        information[p:, p:] = [[bend, cross], [cross, self.scale_bend.sum()]]
        size = p + len(self.extra_slope)
        return information[:size, :size].copy()

    def row_scores(self, design: Floats) -> Floats:
        """Return each row's weighted share of the gradient."""
        extras = [self.slope, self.scale_slope][: len(self.extra_slope)]
        return np.column_stack([self.slope[:, None] * design, *extras])


def _chain_rule(z: Floats, first: Floats, second: Floats, precision: float) -> list[Floats]:
    """From minus the derivatives by z, return the slopes and bends by location and log scale."""
    mixed = first + z * second
    return [first * precision, first * z, second * precision**2, mixed * precision, mixed * z]
