"""Fit the additive start, then add trees to each predictor while held-out rows gain from them."""

from typing import NamedTuple

import numpy as np
lazy from tqdm.auto import tqdm

from sksurv_lite._core.typing import Array, Floats, Ints
from sksurv_lite._data.outcome import Outcome
from sksurv_lite._data.sampling import sample_rows
from sksurv_lite._losses.piecewise import DRIFT, LEVEL, PiecewiseExponential
from sksurv_lite._risk.drift import Periods
from sksurv_lite.boosting._basis import Basis
from sksurv_lite.boosting._binning import learn_binning
from sksurv_lite.boosting._settings import Settings
from sksurv_lite.boosting._start import AdditiveStart
from sksurv_lite.boosting._trees import Grower, can_split, make_dataset

# The start's penalties come from about this many rows, or fewer if those would take over 200 MB.
_START_ROWS, _START_VALUES = 10_000, 25_000_000
# A round must gain this much held-out log-likelihood for each event to count as better.
_LEAST_GAIN = 2e-5
# The best of many rounds gains a little by luck. Trees must gain more than this in all to be kept.
_LUCK = 2.0


class Member:
    """One of the models that are averaged, with its two predictors for every row."""

    def __init__(self, loss: PiecewiseExponential, held_out: Ints, start: list[Floats]) -> None:
        self.loss = _without(loss, held_out)
        self.held_out, self.held_out_loss = held_out, loss.take(held_out)
        self.start, self.predictors = start, start.copy()

    def grow(self, grower: Grower, predictor: int) -> None:
        """Add one tree to a predictor."""
        grower.grow(*self.loss.at(self.predictors).derivatives(predictor))
        self.predictors[predictor] = self.start[predictor] + grower.sum

    def held_out_predictors(self) -> list[Floats]:
        """Return the predictors of the rows that this member has not learnt from."""
        return [values[self.held_out] for values in self.predictors]

    def score(self) -> float:
        """Return the log-likelihood of those rows."""
        return self.held_out_loss.at(self.held_out_predictors()).value


class Stage(NamedTuple):
    """The trees of one predictor."""

    trees: list[str]  # of each member that has any
    n_iter: int
    scores: Floats  # the held-out gain for each event, before any tree and after each round


class Training:
    """The state of one fit."""

    def __init__(
        self, matrix: Floats, n_levels: Ints, outcome: Outcome, folds: list[Ints], plan: Settings
    ) -> None:
        self.plan, self.periods = plan, Periods(outcome)
        self.binning, values = learn_binning(matrix, n_levels)
        codes = self.binning.encode(matrix)
        tables = self._fit_starts(codes, values, outcome, folds)
        starts = [self.binning.look_up(own, codes) for own in tables]
        self.tables, self.predictors = np.mean(tables, axis=0), np.mean(starts, axis=0)
        self.loss = self._loss_at(self.predictors)
        self.members = [Member(self.loss, *pair) for pair in zip(folds, starts, strict=True)]
        categorical = np.flatnonzero(n_levels)
        self.dataset = make_dataset(self.binning.for_trees(codes), categorical, plan.trees)

    def boost(self, predictor: int, verbose: int) -> Stage:
        """Grow every member in step, and keep the round at which they did best together."""
        plan, members = self.plan, self.members
        if not (plan.max_iter and can_split(self.dataset)):
            return Stage([], 0, np.zeros(int(plan.stops_early)))
        growers = [Grower(self.dataset, plan.of_trees(predictor, k)) for k in range(len(members))]
        n_events = sum(member.held_out_loss.deaths.sum() for member in members)
        scores = [self._score()] if plan.stops_early else []
        best = 0
        kept = untouched = _progress(growers)
        name = {LEVEL: "level", DRIFT: "drift"}[predictor]
        for n_iter in tqdm(range(1, plan.max_iter + 1), name, unit="round", disable=not verbose):
            for member, grower in zip(members, growers, strict=True):
                member.grow(grower, predictor)
            if plan.stops_early:
                scores.append(self._score())
            if not plan.stops_early or scores[-1] > scores[best] + _LEAST_GAIN * n_events:
                best, kept = n_iter, _progress(growers)
            elif n_iter - best >= plan.patience:
                break
        if plan.stops_early and scores[best] - scores[0] < _LUCK:
            best, kept = 0, untouched
        trees = []
        for member, grower, (n_trees, total) in zip(members, growers, kept, strict=True):
            member.predictors[predictor] = member.start[predictor] + total
            self.predictors[predictor] += total / len(members)
            trees += [grower.as_text(n_trees)] if n_trees else []
        return Stage(trees, best, (np.array(scores) - scores[:1]) / (n_events or 1))

    def _score(self) -> float:
        return sum(member.score() for member in self.members)

    def _loss_at(self, predictors: Floats) -> PiecewiseExponential:
        return PiecewiseExponential.on_clock(self.periods, self.periods.baseline(*predictors))

    def _fit_starts(
        self, codes: Array, values: list[Floats | None], outcome: Outcome, folds: list[Ints]
    ) -> list[Floats]:
        """Return the tables of the additive start, as fitted without each fold."""
        size = min(_START_ROWS, _START_VALUES // len(codes))
        sample = sample_rows(outcome.event, size, self.plan.seed)
        basis = Basis(self.binning, values, codes.take(sample.rows, axis=1), self.plan.monotone)
        start = AdditiveStart(basis, sample, self.plan.proportional)
        loss = self._loss_at(np.zeros((2, codes.shape[1])))
        start.fit(loss, outcome.subject)
        return [start.refit(_without(loss, fold), codes, outcome.subject) for fold in folds]


def _without(loss: PiecewiseExponential, rows: Ints) -> PiecewiseExponential:
    """Give some rows no weight. They stay in the data, so that LightGBM keeps their scores."""
    kept = np.ones(len(loss.weight), bool)
    kept[rows] = False
    return loss.weighted(kept)


def _progress(growers: list[Grower]) -> list[tuple[int, Floats]]:
    return [(grower.booster.current_iteration(), grower.sum) for grower in growers]
