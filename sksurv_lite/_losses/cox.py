"""The Cox partial likelihood, with ties, weights, strata and entry times."""

from collections.abc import Iterator, Sequence
from functools import cached_property

import numpy as np

from sksurv_lite._core.segments import group_rows
from sksurv_lite._core.typing import Floats, Ints
from sksurv_lite._data.design import BLOCK, Design, Terms, blocks, make_design, weighted_gram
from sksurv_lite._data.outcome import Outcome
from sksurv_lite._losses.cox_sweeps import (
    RiskSets,
    Sums,
    integrate,
    sum_over_ties,
    sweep_features,
    sweep_risks,
)
from sksurv_lite._risk.risk_sets import index_events

TIES = ("efron", "breslow")


class PartialLikelihood:
    """The risk sets of one sample. A slot is an event time within a stratum."""

    unit = 1.0

    def __init__(self, outcome: Outcome, strata: Ints | None, ties: str) -> None:
        self.times, self.bounds, first, last, self.ends = index_events(outcome, strata)
        n_slots = len(self.times)
        # Rows that are never at risk at an event time add nothing. They sort last, and are cut.
        order, starts = group_rows(np.where(first <= last, last, n_slots), n_slots + 1)
        self.rows, starts = order[: starts[-2]], starts[:-1]

        opens = np.zeros(n_slots + 1, bool)
        opens[self.bounds] = True
        if outcome.entry is None:
            first = entrants = entrant_starts = order[:0]
        else:
            first = first[self.rows]
            entrants, entrant_starts = group_rows(first, n_slots)
            opens = entrant_starts == starts  # all who entered earlier have also left
        self.mean_weight = float(outcome.weight.mean())
        weight, event = outcome.weight[self.rows] / self.mean_weight, outcome.event[self.rows]
        self.last, self.observed = last[self.rows], weight * event
        dead = self.last.compress(event)
        deaths = np.bincount(dead, weight.compress(event), n_slots)
        steps = np.bincount(dead) if ties == "efron" else np.ones(n_slots, np.intp)
        self.sets = RiskSets(
            weight, event, first, self.last, starts, entrants, entrant_starts, opens, deaths, steps
        )

    def design(self, terms: Terms, matrix: Floats) -> Design:
        """Return the standardised terms in the order of the sweeps."""
        design = make_design(terms, matrix, self.rows)
        return design[:] if len(self.sets.first) else design  # entries reach for any row

    def at(self, predictors: Sequence[Floats]) -> "CoxPoint":
        """Evaluate at the one linear predictor."""
        return CoxPoint(self, *predictors)

    def in_given_units(self, value: float) -> float:
        """Convert a log-likelihood to the weights as given."""
        deaths = self.observed.sum()
        return float(self.mean_weight * (value - deaths * np.log(self.mean_weight)))


class CoxPoint:
    """The partial likelihood and its derivatives at one linear predictor."""

    def __init__(self, likelihood: PartialLikelihood, eta: Floats) -> None:
        self.likelihood, self.sets = likelihood, likelihood.sets
        n_slots = len(likelihood.times)
        shift, hazard, relief = np.empty((3, n_slots))
        rebuilt, squares = np.zeros(n_slots, bool), np.empty((3, n_slots))
        highest = float(eta.max())
        usual = eta - highest
        np.multiply(np.exp(usual, out=usual), self.sets.weight, out=usual)
        risk = usual.copy() if len(self.sets.first) else usual  # only entries need the two apart
        self.sums = Sums(eta, highest, usual, risk, shift, rebuilt, hazard, relief, squares)
        # The sums of risks are read once, so they can wait in the arrays that they are turned into.
        self.value = sweep_risks(self.sets, self.sums, hazard, relief)
        self.value += sum_over_ties(self.sets, self.sums, hazard, relief)

    @cached_property
    def expected(self) -> Floats:
        """Each row's weight times its expected number of events."""
        return self._integrate(self.sums.hazard, self.sums.relief)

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
        observed = self.likelihood.observed * factor[self.likelihood.last]
        return observed - self._weighted_expected(factor)

    def information(self, design: Design, factor: Floats | None = None) -> Floats:
        """Return the sum over slots of the covariance of the terms, times a `factor` >= 0."""
        information = np.zeros((design.shape[1], design.shape[1]))
        for rows, expected, means in self._information_parts(design, factor):
            information += weighted_gram(rows, expected) - means.T @ means
        return information

    def information_diagonal(self, design: Design) -> Floats:
        """Return the diagonal of the information, without forming the rest."""
        diagonal = np.zeros(design.shape[1])
        for rows, expected, means in self._information_parts(design, None):
            diagonal += expected @ rows**2 - np.einsum("kj,kj->j", means, means)
        return diagonal

    def mean_features(self, design: Design) -> Floats:
        """Return the mean of the terms over the risk set of each slot."""
        deaths = self.sets.deaths
        return self._combine(design, self.sums.hazard / deaths, self.sums.relief / deaths)

    def hazard_slopes(self, design: Design) -> Floats:
        """Return minus the derivative of each slot's hazard by the coefficients."""
        return self._combine(design, *self.sums.squares[:2])

    def schoenfeld(self, design: Floats) -> Floats:
        """Return how far the terms of each row with an event are from its risk set's mean."""
        deaths = np.flatnonzero(self.sets.event)
        residuals = design.take(deaths, axis=0)
        residuals -= self.mean_features(design).take(self.sets.last[deaths], axis=0)
        return residuals

    def row_scores(self, design: Floats) -> Floats:
        """Return each row's weighted share of the gradient."""
        relief = self._combine(design, *self.sums.squares[1:])
        scores = self._integrate(self.hazard_slopes(design), relief)
        means, slope, observed = self.mean_features(design), self.slope, self.likelihood.observed
        for block in blocks(len(design)):
            scores[block] += slope[block, None] * design[block]
            scores[block] -= observed[block, None] * means.take(self.sets.last[block], axis=0)
        return scores

    def _weighted_expected(self, factor: Floats) -> Floats:
        return self._integrate(factor * self.sums.hazard, factor * self.sums.relief)

    def _information_parts(
        self, design: Design, factor: Floats | None
    ) -> Iterator[tuple[Floats, Floats, Floats]]:
        """Yield blocks of X, c and M, where the information is X' diag(c) X - M'M."""
        square, mixed, tied = self.sums.squares
        mix = np.empty((3, len(square)))
        # Efron's sum of d outer products folds into two, by completing the square.
        np.sqrt(square, out=mix[0])
        np.divide(mixed, -mix[0], out=mix[1])
        np.sqrt(np.maximum(tied - mix[1] ** 2, 0), out=mix[2])
        if factor is None:
            expected = self.expected
        else:
            mix *= np.sqrt(factor)
            expected = self._weighted_expected(factor)
        for block, rows, means in self._sweep(design, mix):
            yield rows, expected[block], means

    def _combine(self, design: Design, of_all: Floats, of_deaths: Floats) -> Floats:
        """Return, by slot, a multiple of the sum over those at risk less one over the deaths."""
        mix = np.array([of_all, -of_deaths, np.zeros(len(of_all))])
        combined, end = np.empty((len(of_all), design.shape[1])), len(of_all)
        for _, _, lines in self._sweep(design, mix):
            combined[end - len(lines) : end] = lines[::-1]
            end -= len(lines)
        return combined

    def _sweep(self, design: Design, mix: Floats) -> Iterator[tuple[slice, Floats, Floats]]:
        n_rows, n_terms = design.shape
        running, out = np.zeros((2, n_terms)), np.empty((min(BLOCK, n_rows) + 1, n_terms))
        slot = mix.shape[1] - 1
        for block in reversed(list(blocks(n_rows))):
            rows = design[block]
            source, offset = (design, 0) if isinstance(design, np.ndarray) else (rows, block.start)
            slot, n_lines = sweep_features(
                self.sets,
                self.sums,
                mix,
                source,
                offset,
                slot,
                block.start,
                block.stop,
                running,
                out,
            )
            yield block, rows, out[:n_lines]

    def _integrate(self, values: Floats, relief: Floats) -> Floats:
        out = np.empty((len(self.sets.weight), *values.shape[1:]))
        if out.size:
            integrate(self.sets, self.sums, values, relief, np.empty(values.shape), out)
        return out
