"""Fit the additive start, then add trees to each predictor while held-out rows gain from them."""

from typing import Any, NamedTuple

import numpy as np
from tqdm.auto import tqdm

from sksurv_lite._core.typing import Array, Bools, Floats, Ints
from sksurv_lite._data.outcome import Outcome
from sksurv_lite._losses.piecewise import DRIFT, LEVEL, PiecewiseExponential
from sksurv_lite._risk.drift import Periods
from sksurv_lite.boosting._basis import Basis
from sksurv_lite.boosting._binning import Binning, learn_binning
from sksurv_lite.boosting._settings import Settings
from sksurv_lite.boosting._start import AdditiveStart
from sksurv_lite.boosting._trees import Grower, make_dataset

# The start is fitted to about this many rows at most, and fewer if that would take over 200 MB.
GATE = 0
_START_ROWS, _START_VALUES = 30_000, 25_000_000


class Member:
    """One of the models that are averaged, with its two predictors for every row."""

    def __init__(self, loss: PiecewiseExponential, held_out: Ints, start: list[Floats]) -> None:
        self.loss = loss.weighted(_all_but(held_out, len(loss.weight)))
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
        self.tables, *fold_tables = self._fit_start(codes, values, outcome, folds)
        self.predictors = _look_up(self.binning, self.tables, codes)
        loss = self._loss_at(self.predictors)
        self.members = [
            Member(loss, fold, _look_up(self.binning, tables, codes))
            for fold, tables in zip(folds, fold_tables, strict=True)
        ]
        categorical = np.flatnonzero(n_levels)
        self.dataset = make_dataset(self.binning.for_trees(codes), categorical, plan.trees)

    def boost(self, predictor: int, verbose: int) -> Stage:
        """Grow every member in step, and keep the round at which they did best together."""
        plan, members = self.plan, self.members
        if not plan.max_iter:
            return Stage([], 0, np.zeros(int(plan.stops_early)))
        growers = [Grower(self.dataset, plan.of_trees(predictor, k)) for k in range(len(members))]
        n_events = sum(member.held_out_loss.deaths.sum() for member in members)
        scores = [self._score()] if plan.stops_early else []
        best, kept = 0, _progress(growers)
        name = {LEVEL: "level", DRIFT: "drift"}[predictor]
        for n_iter in tqdm(range(1, plan.max_iter + 1), name, unit="round", disable=not verbose):
            for member, grower in zip(members, growers, strict=True):
                member.grow(grower, predictor)
            if plan.stops_early:
                scores.append(self._score())
            if not plan.stops_early or scores[-1] > scores[best] + plan.tol * n_events:
                best, kept = n_iter, _progress(growers)
            elif n_iter - best >= plan.patience:
                break
        if scores and scores[best] - scores[0] < GATE:
            best, kept = 0, [(0, np.zeros(len(g.sum))) for g in growers]
        trees = []
        for member, grower, (n_trees, total) in zip(members, growers, kept, strict=True):
            member.predictors[predictor] = member.start[predictor] + total
            self.predictors[predictor] += total / len(members)
            trees += [grower.as_text(n_trees)] if n_trees else []
        return Stage(trees, best, (np.array(scores) - scores[:1]) / (n_events or 1))

    def _score(self) -> float:
        return sum(member.score() for member in self.members)

    def _loss_at(self, predictors: list[Floats]) -> PiecewiseExponential:
        return PiecewiseExponential.on_clock(self.periods, self.periods.baseline(*predictors))

    def _fit_start(
        self, codes: Array, values: list[Floats | None], outcome: Outcome, folds: list[Ints]
    ) -> list[Floats]:
        """Return the tables of the start: fitted to all rows, and then without each fold."""
        n_columns, n_rows = codes.shape
        size = min(_START_ROWS, _START_VALUES // n_columns)
        rows, weight = _sample_rows(outcome.event, size, self.plan.seed)
        subjects = None if outcome.subject is None else outcome.subject[rows]
        basis = Basis(self.binning, values, codes.take(rows, axis=1), self.plan.monotone)
        start = AdditiveStart(basis, self.plan.proportional)
        loss = self._loss_at([np.zeros(n_rows)] * 2).take(rows).weighted(weight)
        start.fit(loss, subjects)
        others = (start.refitted(loss.weighted(_all_but(fold, n_rows)[rows])) for fold in folds)
        return [start.tables(coef) for coef in (start.coef, *others)]


def _sample_rows(event: Bools, size: int, seed: int) -> tuple[Ints, Floats]:
    """Draw about `size` rows, with the weights that undo the draw. Rare events are all kept."""
    n_events = int(np.count_nonzero(event))
    n_censored = len(event) - n_events
    if len(event) <= size:
        return np.arange(len(event)), np.ones(len(event))
    drawn = min(n_events, max(size / 2, size * n_events / len(event)))
    chance = np.where(event, drawn / n_events, (size - drawn) / max(n_censored, 1))
    rows = np.flatnonzero(np.random.default_rng(seed).random(len(event)) < chance)
    return rows, 1 / chance[rows]


def _all_but(rows: Ints, n_rows: int) -> Bools:
    mask = np.ones(n_rows, bool)
    mask[rows] = False
    return mask


def _look_up(binning: Binning, tables: Floats, codes: Array) -> list[Floats]:
    return [binning.look_up(table, codes) for table in tables]


def _progress(growers: list[Any]) -> list[tuple[int, Floats]]:
    return [(grower.booster.current_iteration(), grower.sum) for grower in growers]
