"""Fine and Gray's partial likelihood, in time linear in the rows.

It is Cox's with Breslow's rule, but a row that had another cause at T lingers in every later risk
set, with its weight times G(t-) / G(T-). G is the chance of being uncensored, in the row's stratum.
So each of Cox's sums back in time gains G(t-) times a sum forward in time, of risk / G(T-).

With entry times G is the chance of being under observation, as in Geskus (Biometrics 2011).
"""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from sksurv_lite._core.jit import kernel
from sksurv_lite._core.segments import count_before, cumsum_within, group_rows, places_among
from sksurv_lite._core.typing import Bools, Floats, Ints
from sksurv_lite._data.design import Design, blocks
from sksurv_lite._data.outcome import NO_CAUSE, Outcome
from sksurv_lite._losses.cox import CoxPoint, PartialLikelihood
from sksurv_lite._losses.cox_features import Mix
from sksurv_lite._losses.cox_sweeps import Risks, SortedRows, sum_risks
from sksurv_lite._risk.life_table import survival_before, tally
from sksurv_lite._risk.risk_sets import index_times


class _Censoring(NamedTuple):
    """The estimate of G, on a grid of every row's time. Rows are in the outcome's order."""

    bounds: Ints
    next_slot: Ints  # the first slot at or after each time
    at_risk: Floats
    jumps: Floats  # the hazard of censoring
    place: Ints  # of each row's time
    weight: Floats
    is_censored: Bools


class FineGrayLikelihood(PartialLikelihood):
    """The risk sets of an outcome whose `event` marks one cause, while `cause` marks them all."""

    def __init__(self, outcome: Outcome, strata: Ints | None) -> None:
        self.mean_weight = float(outcome.weight.mean())
        weight, grid = outcome.weight / self.mean_weight, index_times(outcome, strata)
        is_censored = ~outcome.event if outcome.cause is None else outcome.cause == NO_CAUSE
        has_slot = grid.holding(outcome.event)
        if outcome.entry is None:
            counts = tally(grid, is_censored, weight)
            uncensored, jumps = survival_before(counts.jumps, grid.bounds, False), counts.jumps
        else:  # at risk = surviving * observed, and the variance takes this G as known
            counts = tally(grid, ~is_censored, weight)
            uncensored = counts.at_risk / survival_before(counts.jumps, grid.bounds, True)
            jumps = np.zeros(len(uncensored))
        self.censoring = _Censoring(
            bounds=grid.bounds,
            next_slot=count_before(has_slot),
            at_risk=counts.at_risk,
            jumps=jumps,
            place=grid.last,
            weight=weight,
            is_censored=is_censored,
        )
        self.uncensored = uncensored[has_slot]
        lingering = weight * ~(is_censored | outcome.event) / uncensored[grid.last]

        # A row that lingers without having been in any slot counts as ending in the next one.
        slots = grid.of_events(outcome.event, strata)
        early = np.flatnonzero((slots.first > slots.last) & (lingering > 0))
        early = early[slots.first[early] < slots.bounds[1 if strata is None else strata[early] + 1]]
        slots.last[early], given = slots.first[early], outcome.weight.copy()
        given[early] = self.mean_weight * lingering[early] * self.uncensored[slots.first[early]]
        self._sort_rows(outcome.replace(weight=given), slots, "breslow")
        self.lingering = lingering[self.rows]
        # Those who linger carry on through a gap in the risk sets, to the end of their stratum.
        is_fresh = np.zeros(len(self.times) + 1, bool)
        is_fresh[self.bounds] = True
        self.lingering_sets = self.sets._replace(is_fresh=is_fresh)

    def at(self, predictors: Sequence[Floats]) -> FineGrayPoint:
        """Evaluate at the one linear predictor."""
        return FineGrayPoint(self, sum_risks(self.sets, *predictors))


class FineGrayPoint(CoxPoint):
    """A row that lingers has the risk `lingering` * `fading` in each slot after its last."""

    likelihood: FineGrayLikelihood
    _has_nested_sets = False

    def __init__(self, likelihood: FineGrayLikelihood, risks: Risks) -> None:
        sets = likelihood.lingering_sets
        if risks.is_plain:
            self.lingering, self.fading = np.exp(risks.eta), likelihood.uncensored
        else:  # lingering risks have a shift of their own, which no slot's shift may be below
            floor = _highest_lingering(sets, likelihood.lingering, risks.eta)
            risks = _raise_shifts(sets, risks, floor)
            self.lingering = np.exp(np.minimum(risks.eta - floor[sets.last], 0))
            self.fading = likelihood.uncensored * np.exp(floor - risks.shift)
        self.lingering *= likelihood.lingering
        leaving = np.bincount(sets.last, self.lingering, len(self.fading))
        lingered = self.fading * _sum_before(leaving, sets.is_fresh)
        super().__init__(likelihood, risks._replace(at_risk=risks.at_risk + lingered))

    def influence(self, design: Floats) -> Floats:
        """Return each row's weighted share of the gradient, with its effect through G.

        The rows are all those of the outcome, in its order.
        """
        likelihood, censoring = self.likelihood, self.likelihood.censoring
        means, faded = self.mean_features(design), self.fading * self.hazards.jump
        hazard_ahead = cumsum_within(faded, likelihood.bounds, True)
        means_ahead = _sum_ahead(faded, means, likelihood.lingering_sets.is_fresh)
        position = places_among(likelihood.rows, len(censoring.weight))
        scores = np.empty((len(position), design.shape[1]))
        _add_censoring_scores(
            censoring,
            *group_rows(censoring.place, len(censoring.jumps)),
            _Lingering(position, self.lingering, design, self._untied_scores(design, means)),
            _Ahead(likelihood.bounds, hazard_ahead, means_ahead),
            scores,
        )
        return scores

    def _sweep(self, design: Design, mix: Mix) -> Iterator[tuple[slice, Floats, Floats]]:
        lingered, sums = np.empty((len(self.fading), design.shape[1])), np.zeros(design.shape[1])
        sets = self.likelihood.lingering_sets
        for block in blocks(design.shape[0]):
            _sweep_forward(sets, self.lingering, design[block], block.start, sums, lingered)
        factor, end = mix.of_all * self.fading, len(lingered)
        for block, rows, lines in super()._sweep(design, mix):  # with no ties, no line is left out
            end -= len(lines) // len(factor)
            _add_lingered(factor, lingered, end, lines)
            yield block, rows, lines

    def _integrate(self, values: Floats, spared: Floats) -> Floats:
        out, sets = super()._integrate(values, spared), self.likelihood.lingering_sets
        ahead = _sum_ahead(self.fading, values.reshape(len(values), -1), sets.is_fresh)
        _add_later_slots(sets, self.lingering, ahead, out.reshape(len(out), -1))
        return out


def _raise_shifts(sets: SortedRows, risks: Risks, floor: Floats) -> Risks:
    """Return the same risks, measured from shifts that are at least `floor`."""
    if (floor <= risks.shift).all():
        return risks
    shift = np.maximum(risks.shift, floor)
    scale = np.exp(risks.shift - shift)
    return risks._replace(
        shift=shift,
        risk=risks.risk * scale[sets.last],
        at_risk=risks.at_risk * scale,
        dying=risks.dying * scale,
        log_numerator=risks.log_numerator - float(sets.deaths @ (shift - risks.shift)),
    )


@kernel
def _highest_lingering(sets: SortedRows, lingering: Floats, eta: Floats) -> Floats:
    """Return, by slot, the largest eta that lingers in its stratum, or -inf."""
    highest, first = np.empty(len(sets.deaths)), 0
    for end in range(1, len(highest) + 1):
        if sets.is_fresh[end]:
            top = -np.inf
            for i in range(sets.starts[first], sets.starts[end]):
                top = max(top, eta[i] if lingering[i] > 0 else -np.inf)
            for k in range(first, end):
                highest[k] = top
            first = end
    return highest


@kernel
def _sum_before(values: Floats, is_fresh: Bools) -> Floats:
    """Sum over the earlier slots of the stratum."""
    sums = np.empty(len(values))
    for k in range(len(values)):
        sums[k] = 0.0 if is_fresh[k] else sums[k - 1] + values[k - 1]
    return sums


def _sum_ahead(factor: Floats, values: Floats, is_fresh: Bools) -> Floats:
    """Sum factor * values over each slot and the later ones of its stratum."""
    sums = np.empty(values.shape)
    _fill_ahead(factor, values, is_fresh, sums)
    return sums


@kernel
def _fill_ahead(factor: Floats, values: Floats, is_fresh: Bools, sums: Floats) -> None:
    for k in range(len(values) - 1, -1, -1):
        for j in range(values.shape[1]):
            sums[k, j] = factor[k] * values[k, j] + (0.0 if is_fresh[k + 1] else sums[k + 1, j])


@kernel
def _add_later_slots(sets: SortedRows, lingering: Floats, ahead: Floats, out: Floats) -> None:
    for i in range(len(out)):
        following = sets.last[i] + 1
        if not sets.is_fresh[following]:
            for j in range(out.shape[1]):
                out[i, j] += lingering[i] * ahead[following, j]


@kernel
def _sweep_forward(
    sets: SortedRows, lingering: Floats, rows: Floats, offset: int, sums: Floats, before: Floats
) -> None:
    """Carry the `sums` of lingering * features through some rows, and note them `before` a slot."""
    for i in range(offset, offset + len(rows)):
        k = sets.last[i]
        if i == sets.starts[k]:
            kept = 0.0 if sets.is_fresh[k] else 1.0
            for j in range(len(sums)):
                sums[j] *= kept
                before[k, j] = sums[j]
        for j in range(len(sums)):
            sums[j] += lingering[i] * rows[i - offset, j]


@kernel
def _add_lingered(factor: Floats, lingered: Floats, first: int, lines: Floats) -> None:
    """Add to the lines of the slots from `first` on."""
    for k in range(len(lines) // len(factor)):
        for m in range(len(factor)):
            for j in range(lines.shape[1]):
                lines[k * len(factor) + m, j] += factor[m, first + k] * lingered[first + k, j]


class _Lingering(NamedTuple):
    """The rows of the sweeps."""

    position: Ints  # of each row of the outcome among them, or -1
    risk: Floats
    features: Floats
    scores: Floats  # were G known


class _Ahead(NamedTuple):
    """Sums over each slot and the later ones of its stratum."""

    bounds: Ints
    hazard: Floats  # times `fading`
    means: Floats  # the same, times the slot's mean features


@kernel
def _add_censoring_scores(
    censoring: _Censoring,
    order: Ints,
    starts: Ints,
    rows: _Lingering,
    ahead: _Ahead,
    scores: Floats,
) -> None:
    """Add the integral of q / (weight at risk) over each row's martingale of censoring.

    q(u) is how the gradient depends on censoring at u: the sum, over the rows that linger from
    before u and the slots from u on, of expected events times features less their mean.
    """
    n_terms = rows.features.shape[1]
    pull = np.empty(n_terms)
    for stratum in range(len(ahead.bounds) - 1):
        risk, features, expected = 0.0, np.zeros(n_terms), np.zeros(n_terms)
        for u in range(censoring.bounds[stratum], censoring.bounds[stratum + 1]):
            k = censoring.next_slot[u]
            matters = censoring.jumps[u] > 0 and k < ahead.bounds[stratum + 1]
            if matters:
                inverse = 1 / censoring.at_risk[u]
                for j in range(n_terms):
                    pull[j] = (features[j] * ahead.hazard[k] - risk * ahead.means[k, j]) * inverse
                    expected[j] += pull[j] * censoring.jumps[u]
            for place in range(starts[u], starts[u + 1]):
                row = order[place]
                weight, i = censoring.weight[row], rows.position[row]
                for j in range(n_terms):
                    scores[row, j] = -weight * expected[j]
                if matters and censoring.is_censored[row]:
                    for j in range(n_terms):
                        scores[row, j] += weight * pull[j]
                if i >= 0:
                    own = rows.risk[i]
                    risk += own
                    for j in range(n_terms):
                        scores[row, j] += rows.scores[i, j]
                    for j in range(n_terms if own else 0):
                        features[j] += own * rows.features[i, j]
