"""The Cox partial likelihood, with ties, weights, strata and entry times.

`cox_sweeps` defines its words: slot, risk, shift, entrant and spared.
"""

from collections.abc import Iterator, Sequence
from functools import cached_property

import numpy as np

from sksurv_lite._core.jit import kernel
from sksurv_lite._core.segments import group_rows
from sksurv_lite._core.typing import Bools, Floats, Ints
from sksurv_lite._data.design import Design, LazyDesign, Terms, blocks, make_design, weighted_gram
from sksurv_lite._data.outcome import Outcome
from sksurv_lite._losses.cox_features import (
    Mix,
    add_own_scores,
    deviations,
    subtract_means,
    sweep_features,
)
from sksurv_lite._losses.cox_sweeps import (
    Hazards,
    Risks,
    SortedRows,
    integrate,
    is_plain,
    plain_values,
    sum_risks,
)
from sksurv_lite._risk.risk_sets import EventSlots, index_events

TIES = ("efron", "breslow")
# Scores take several arrays of their own size on the way, so larger ones are made in parts.
_MOST_SCORES = 25_000_000


class PartialLikelihood:
    """The risk sets of one sample."""

    unit = 1.0

    def __init__(self, outcome: Outcome, strata: Ints | None, ties: str) -> None:
        self.mean_weight = float(outcome.weight.mean())
        self._sort_rows(outcome, index_events(outcome, strata), ties)

    def _sort_rows(self, outcome: Outcome, slots: EventSlots, ties: str) -> None:
        self.times, self.bounds, self.ends = slots.times, slots.bounds, slots.ends
        n_slots = len(self.times)
        # Rows that are never at risk at an event time add nothing. They sort last, and are cut.
        keys = np.where(slots.first <= slots.last, slots.last, n_slots)
        order, starts = group_rows(keys, n_slots + 1)
        self.rows, starts = order[: starts[-2]], starts[:-1]

        is_fresh = np.zeros(n_slots + 1, bool)
        is_fresh[self.bounds] = True
        first = entrants = entrant_starts = order[:0]
        if outcome.entry is not None:
            first = slots.first[self.rows]
            entrants, entrant_starts = group_rows(first, n_slots)
            is_fresh = entrant_starts == starts  # all who entered earlier have also left
        event, is_even = outcome.event.take(self.rows), np.ptp(outcome.weight) == 0
        weight = np.ones(len(event)) if is_even else outcome.weight[self.rows] / self.mean_weight
        self.last, self.observed = np.empty(len(event), np.intp), weight * event
        deaths, n_steps = np.empty(n_slots), np.empty(n_slots, np.intp)
        _tally_slots(starts, event, self.observed, self.last, deaths, n_steps)
        if ties == "breslow":
            n_steps[:] = 1
        self.sets = SortedRows(
            weight=weight,
            event=event,
            observed=self.observed,
            first=first,
            last=self.last,
            starts=starts,
            stratum_starts=starts[self.bounds],
            entrants=entrants,
            entrant_starts=entrant_starts,
            is_fresh=is_fresh,
            deaths=deaths,
            n_steps=n_steps,
            has_ties=bool(n_steps.max() > 1),
            zeros=np.zeros(n_slots),
        )

    def design(self, terms: Terms, matrix: Floats) -> Design:
        """Return the standardised terms in the order of the sweeps."""
        design = make_design(terms, matrix, self.rows)
        # A sweep reaches for the row of any entrant.
        return design[:] if len(self.sets.first) and not _goes_by_column(design) else design

    def at(self, predictors: Sequence[Floats]) -> CoxPoint:
        """Evaluate at the one linear predictor."""
        return CoxPoint(self, sum_risks(self.sets, *predictors))

    def values(self, etas: Floats) -> Floats:
        """Return Cox's log-likelihood at each row of `etas`, for the weights as given."""
        if is_plain(self.sets, etas.ravel()):
            values = plain_values(self.sets, etas)
        else:
            values = np.array([self.at([eta]).value for eta in etas])
        return self.mean_weight * (values - self._log_scale)

    def in_given_units(self, value: float) -> float:
        """Convert a log-likelihood to the weights as given."""
        return float(self.mean_weight * (value - self._log_scale))

    @property
    def _log_scale(self) -> float:
        return float(self.sets.deaths.sum() * np.log(self.mean_weight))


class CoxPoint:
    """The partial likelihood and its derivatives at one linear predictor."""

    def __init__(self, likelihood: PartialLikelihood, risks: Risks) -> None:
        self.likelihood, self.sets, self.risks = likelihood, likelihood.sets, risks
        self.hazards = Hazards(self.sets, risks)
        self.value = risks.log_numerator - self.hazards.log_denominator

    @cached_property
    def expected(self) -> Floats:
        """Each row's weight times its expected number of events."""
        return self._integrate(self.hazards.jump, self.hazards.jump_spared)

    @property
    def slope(self) -> Floats:
        """The derivative by each row's linear predictor: its weighted martingale residual."""
        return self.likelihood.observed - self.expected

    @property
    def slopes(self) -> list[Floats]:
        """The slope, as the solvers take it."""
        return [self.slope]

    @property
    def curvatures(self) -> dict[tuple[int, int], Floats]:
        """An upper bound on each row's curvature, which is close if risk sets are large."""
        return {(0, 0): self.expected}

    def weighted_slope(self, factor: Floats) -> Floats:
        """Return the slope of a likelihood in which each slot's part is times its `factor`."""
        return self.likelihood.observed * factor[self.sets.last] - self._expected_with(factor)

    def information(self, design: Design, factor: Floats | None = None) -> Floats:
        """Return the sum over slots of the covariance of the terms, times a `factor` >= 0."""
        expected = self._expected_with(factor)
        if isinstance(design, LazyDesign) and _goes_by_column(design):
            scale = 1.0 if factor is None else factor
            return design.sandwich(lambda x: self._times_curvature(x, expected, scale))
        information = np.zeros((design.shape[1], design.shape[1]))
        if self._has_nested_sets:  # one product will do in place of two
            so_far = np.zeros(design.shape[1] + 1)
            for block in reversed(list(blocks(design.shape[0]))):
                risk, rows = self.risks.risk, design[block]
                lines = deviations(self.sets, risk, expected, rows, block.start, so_far)
                information += lines.T @ lines
            return information
        for block, rows, lines in self._sweep(design, self._roots_of_squared_means(factor)):
            information += weighted_gram(rows, expected[block]) - lines.T @ lines
        return information

    def information_diagonal(self, design: Design) -> Floats:
        """Return the diagonal of the information, without forming the rest."""
        diagonal = np.zeros(design.shape[1])
        for block, rows, lines in self._sweep(design, self._roots_of_squared_means(None)):
            diagonal += self.expected[block] @ rows**2 - np.einsum("kj,kj->j", lines, lines)
        return diagonal

    def mean_features(self, design: Design) -> Floats:
        """Return the mean of the terms over the risk set of each slot."""
        hazards, deaths = self.hazards, self.sets.deaths
        return self._combine(design, [hazards.jump / deaths], [hazards.jump_spared / deaths])[0]

    def hazard_slopes(self, design: Design) -> Floats:
        """Return minus the derivative of each slot's hazard by the coefficients."""
        return self._combine(design, [self.hazards.variance], [self.hazards.variance_spared])[0]

    def schoenfeld(self, design: Floats, unit: Floats) -> Floats:
        """Return how far each death's terms are from its risk set's mean, times their `unit`.

        The design is overwritten.
        """
        deaths, means = np.flatnonzero(self.sets.event), self.mean_features(design)
        subtract_means(deaths, self.sets.last, design, means, unit)
        residuals = design[: len(deaths)]
        return residuals if 2 * len(deaths) > len(design) else residuals.copy()  # to free the rest

    def row_scores(self, design: Floats) -> Floats:
        """Return each row's weighted share of the gradient."""
        if design.size <= _MOST_SCORES:
            return self._scores_of_columns(design)
        scores, width = np.empty(design.shape), max(_MOST_SCORES // 10 // len(design), 8)
        for start in range(0, design.shape[1], width):
            columns = slice(start, start + width)
            scores[:, columns] = self._scores_of_columns(np.ascontiguousarray(design[:, columns]))
        return scores

    @property
    def _has_nested_sets(self) -> bool:
        """Whether each risk set is the next of its stratum, with more rows at the same risks."""
        return self.risks.is_plain and not self.sets.has_ties

    def _scores_of_columns(self, design: Floats) -> Floats:
        if not self.sets.has_ties:
            return self._untied_scores(design, self.mean_features(design))
        hazards, deaths = self.hazards, self.sets.deaths
        means, slopes, spared = self._combine(
            design,
            [hazards.jump / deaths, hazards.variance, hazards.variance_spared],
            [hazards.jump_spared / deaths, hazards.variance_spared, hazards.variance_twice],
        )
        scores = self._integrate(slopes, spared)
        add_own_scores(self.sets, self.slope, design, means, scores)
        return scores

    def _untied_scores(self, design: Floats, means: Floats) -> Floats:
        slopes = means * self.hazards.jump[:, None]
        scores = self._integrate(slopes, spared=means[:0])
        add_own_scores(self.sets, self.slope, design, means, scores)
        return scores

    def _expected_with(self, factor: Floats | None) -> Floats:
        if factor is None:
            return self.expected
        return self._integrate(factor * self.hazards.jump, factor * self.hazards.jump_spared)

    def _times_curvature(self, columns: Floats, expected: Floats, factor: Floats | float) -> Floats:
        """Multiply columns by minus the second derivatives by the rows' predictors."""
        hazards = self.hazards
        of_all = [factor * hazards.variance, factor * hazards.variance_spared]
        of_deaths = [factor * hazards.variance_spared, factor * hazards.variance_twice]
        of_means = self._integrate(*self._combine(columns, of_all, of_deaths))
        return np.subtract(expected[:, None] * columns, of_means, out=of_means)

    def _roots_of_squared_means(self, factor: Floats | None) -> Mix:
        """Return the mix whose lines M make the information X' diag(expected) X - M'M."""
        hazards, scale = self.hazards, 1.0 if factor is None else factor
        if not self.sets.has_ties:
            return Mix(np.sqrt(scale * hazards.variance)[None], hazards.variance_spared[None])
        # Efron's sum of d outer products folds into two, by completing the square.
        root = np.sqrt(hazards.variance)
        mixed = hazards.variance_spared / root
        rest = np.sqrt(np.maximum(hazards.variance_twice - mixed**2, 0))
        of_all, of_deaths = np.array([[root, 0 * root], [mixed, rest]]) * np.sqrt(scale)
        return Mix(of_all, of_deaths, keep_empty=False)

    def _combine(self, design: Design, of_all: list[Floats], of_deaths: list[Floats]) -> Floats:
        """Return the lines of a `Mix`, of shape (n_lines, n_slots, n_terms)."""
        mix = Mix(np.array(of_all), np.array(of_deaths))
        n_lines, end = mix.of_all.shape
        combined = np.empty((n_lines, end, design.shape[1]))
        for _, _, lines in self._sweep(design, mix):
            start = end - len(lines) // n_lines
            by_slot = lines.reshape(end - start, n_lines, design.shape[1])
            combined[:, start:end], end = by_slot.swapaxes(0, 1), start
        return combined

    def _sweep(self, design: Design, mix: Mix) -> Iterator[tuple[slice, Floats, Floats]]:
        """Yield each block of rows, last first, with the lines of the slots that it finishes."""
        sums = np.zeros((2, design.shape[1]))
        for block in reversed(list(blocks(design.shape[0]))):
            rows, limits = design[block], np.array([block.start, block.stop])
            features = design if isinstance(design, np.ndarray) else rows
            yield block, rows, sweep_features(self.sets, self.risks, mix, features, limits, sums)

    def _integrate(self, values: Floats, spared: Floats) -> Floats:
        """Sum each row's risk times `values` over its slots, less `spared` where it dies."""
        return integrate(self.sets, self.risks, values, spared)


@kernel
def _tally_slots(
    starts: Ints, event: Bools, observed: Floats, last: Ints, deaths: Floats, counts: Ints
) -> None:
    """Fill in each row's slot, and the weight and the number of each slot's deaths."""
    slot, weight, count = -1, 0.0, 0
    for i in range(len(last)):
        is_same = i < starts[slot + 1]  # multiplied by, as a branch would be a guess
        slot += not is_same
        weight, count = weight * is_same + observed[i], count * is_same + event[i]
        last[i], deaths[slot], counts[slot] = slot, weight, count


def _goes_by_column(design: Design) -> bool:
    """Say whether the information is built from a few whole columns at a time."""
    return isinstance(design, LazyDesign) and design.is_mostly_levels
