"""The likelihood of a location-scale model under censoring and delayed entry."""

import copy
from collections.abc import Callable, Sequence
from typing import NamedTuple, Self

import numpy as np

from sksurv_lite._core.jit import summing_kernel
from sksurv_lite._core.typing import Floats
from sksurv_lite._data.outcome import Outcome
from sksurv_lite._losses.distributions import Derivatives, Distribution

# Rows at a time, so that the steps of a formula stay in cache.
_RUN = 8192


class LocationScaleLikelihood:
    """The predictors are the location and, unless the scale is fixed at 1, its logarithm.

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

    def thinned(self, step: int) -> Self:
        """Return the likelihood of every `step`-th row, in the same units."""
        part, is_kept = copy.copy(self), self.late % step == 0
        part.rows, part.weight = self.rows[::step], self.weight[::step].copy()
        part.response = self.response[::step]
        part.late, part.entry_response = self.late[is_kept] // step, self.entry_response[is_kept]
        part.n_events = -(-self.n_events // step)
        part.event_weight = float(part.weight[: part.n_events].sum())
        return part

    def at(self, predictors: Sequence[Floats]) -> "LocationScalePoint":
        """Evaluate at a location, and at a log scale if there is one."""
        with np.errstate(all="ignore"):  # a step too far overflows, and the solver then halves it
            return LocationScalePoint(self, *predictors)

    def in_given_units(self, value: float) -> float:
        """Convert a log-likelihood to the weights and times as given."""
        return float(self.mean_weight * (value + self.log_jacobian))


class _ByRow(NamedTuple):
    """Each row's slopes and curvatures, by its location and its log scale."""

    location_slope: Floats
    scale_slope: Floats
    location_curvature: Floats
    cross_curvature: Floats
    scale_curvature: Floats


class LocationScalePoint:
    """The log-likelihood and its derivatives."""

    def __init__(
        self, loss: LocationScaleLikelihood, location: Floats, log_scale: Floats | None = None
    ) -> None:
        error, late, n_rows = loss.error, loss.late, len(loss.rows)
        precision = np.ones(n_rows) if log_scale is None else np.exp(-log_scale) * np.ones(n_rows)
        z, table = (loss.response - location) * precision, np.empty((5, n_rows))
        events, censored = slice(loss.n_events), slice(loss.n_events, None)
        self.value = sum(
            _evaluate(terms, z[rows], loss.weight[rows], precision[rows], table[:, rows])
            for terms, rows in ((error.event_terms, events), (error.censored_terms, censored))
        )
        if len(late):  # divide by the chance of lasting until entry
            z = (loss.entry_response - np.broadcast_to(location, n_rows)[late]) * precision[late]
            at_entry, weight = np.empty((5, len(late))), -loss.weight[late]
            self.value += _evaluate(error.censored_terms, z, weight, precision[late], at_entry)
            for line, entry_line in zip(table, at_entry, strict=True):
                line[late] += entry_line
        by_row = _ByRow(*table)
        self.slopes = [by_row.location_slope]
        self.curvatures = {(0, 0): by_row.location_curvature}
        if log_scale is not None:  # the density of each event also has a factor of 1 / scale
            self.value -= float((loss.weight[events] * log_scale[events]).sum())
            by_row.scale_slope[events] -= loss.weight[events]
            self.slopes.append(by_row.scale_slope)
            self.curvatures |= {(0, 1): by_row.cross_curvature, (1, 1): by_row.scale_curvature}


def _evaluate(
    terms: Callable[[Floats], Derivatives],
    z: Floats,
    weight: Floats,
    precision: Floats,
    table: Floats,
) -> float:
    """Fill the lines of a `_ByRow` table, and return the weighted sum of the terms."""
    runs = (slice(start, start + _RUN) for start in range(0, len(z), _RUN))
    return sum(
        _chain_rule(z[run], weight[run], precision[run], terms(z[run]), _ByRow(*table[:, run]))
        for run in runs
    )


@summing_kernel
def _chain_rule(
    z: Floats, weight: Floats, precision: Floats, terms: Derivatives, by_row: _ByRow
) -> float:
    """Turn minus the derivatives by z into those by the location and the log scale."""
    values, first, second = terms
    value = 0.0
    for i in range(len(z)):
        slope, curvature = weight[i] * first[i], weight[i] * second[i]
        mixed = slope + z[i] * curvature
        by_row.location_slope[i] = slope * precision[i]
        by_row.scale_slope[i] = slope * z[i]
        by_row.location_curvature[i] = curvature * precision[i] * precision[i]
        by_row.cross_curvature[i] = mixed * precision[i]
        by_row.scale_curvature[i] = mixed * z[i]
        value += weight[i] * values[i]
    return value
