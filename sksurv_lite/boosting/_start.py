"""The additive model from which boosting starts, with ridge penalties that suit the data.

Trees learn a straight line slowly and noisily, so on small data they lose to a regression unless
they start from one. The penalties maximise the marginal likelihood, by the updates of Wood and
Fasiolo (Biometrics, 2017). They and the information come from a sample of large data; the last
step uses the gradient of all its rows.
"""

from collections.abc import Callable, Sequence

import numpy as np

from sksurv_lite._core.linear_algebra import invert, positive_factor, solve
from sksurv_lite._core.typing import Array, Floats, Ints
from sksurv_lite._data.design import blocks, weighted_gram
from sksurv_lite._data.sampling import Sample
from sksurv_lite._losses.piecewise import DRIFT, LEVEL, PiecewiseExponential, PiecewisePoint
from sksurv_lite._risk.drift import TREND
from sksurv_lite.boosting._basis import N_KINDS, Basis

# The prior variance of a coefficient before any data, for each predictor and kind of term, in a
# table of this many columns. The more columns there are, the less each is likely to matter.
_FIRST_VARIANCES = np.array([[0.025, 0.03, 0.02], [0.003, 0.005, 0.005]]).ravel()
_USUAL_COLUMNS = 10
# That guess counts as this many coefficients of its kind.
_GUESS_WEIGHT = 2.5
# A kind's variance counts as this many of each column's, so that only a strong column earns a
# lighter penalty than the rest.
_KIND_WEIGHT = 30.0
# Too light a penalty costs more than one as much too heavy, so variances are used at this share.
_CAUTION = 0.8
_N_STEPS, _N_UPDATES = 3, 6


class AdditiveStart:
    """The coefficients of a basis: first those of the level, then those of the drift."""

    def __init__(self, basis: Basis, sample: Sample, proportional: bool) -> None:
        self.basis, self.sample, self.n_level = basis, sample, len(basis.kinds)
        self.drifts = (basis.signs == 0) & (not proportional)
        self.designs = basis.design, basis.design.compress(self.drifts, axis=1)
        self.kinds = np.append(basis.kinds, N_KINDS + basis.kinds[self.drifts])
        columns = np.append(basis.columns, basis.columns[self.drifts])
        self.groups = np.unique(columns * 2 * N_KINDS + self.kinds, return_inverse=True)[1]
        self.guesses = _FIRST_VARIANCES * np.sqrt(_USUAL_COLUMNS / len(basis.terms))
        self.variances, self.coef = self.guesses[self.kinds], np.zeros(len(self.kinds))

    def fit(self, loss: PiecewiseExponential, subjects: Ints | None) -> None:
        """Choose the penalties and the coefficients, on the sample."""
        own = self._sampled(loss)
        for _ in range(_N_STEPS if len(self.coef) else 0):
            point = self._on_sample(own, self.coef)
            dispersion = own.dispersion * _from_repeats(point, subjects, self.sample.rows)
            derivatives = [point.derivatives(k) for k in (LEVEL, DRIFT)]
            slopes, curvatures = zip(*derivatives, strict=True)
            gradient = np.concatenate([slopes[k] @ self.designs[k] for k in (LEVEL, DRIFT)])
            gradient /= dispersion
            information = self._information(point, curvatures) / dispersion
            for _ in range(_N_UPDATES):
                self._update_variances(gradient + information @ self.coef, information)
            self.coef = self._climb(
                lambda coef: self._on_sample(own, coef), point, gradient, information, dispersion
            )

    def refit(self, loss: PiecewiseExponential, codes: Array, subjects: Ints | None) -> Floats:
        """Take one more step, on all rows with the weights of `loss`, and return the tables."""
        if not len(self.coef):
            return self._tables(self.coef)
        binning = self.basis.binning

        def on_all_rows(coef: Floats) -> PiecewisePoint:
            return loss.at(binning.look_up(self._tables(coef), codes))

        point, few = on_all_rows(self.coef), self._on_sample(self._sampled(loss), self.coef)
        dispersion = loss.dispersion * _from_repeats(point, subjects, slice(None))
        sums = [binning.tally(point.derivatives(k)[0], codes) for k in (LEVEL, DRIFT)]
        level, drift = map(self.basis.project, sums)
        gradient = np.append(level, drift[self.drifts]) / dispersion
        curvatures = [few.derivatives(k)[1] for k in (LEVEL, DRIFT)]
        information = self._information(few, curvatures) / dispersion
        return self._tables(
            self._climb(on_all_rows, point, gradient, information, dispersion), True
        )

    def _tables(self, coef: Floats, monotone: bool = False) -> Floats:
        """Return what every code of every column adds to each predictor."""
        level, drift = coef[: self.n_level], np.zeros(self.n_level)
        drift[self.drifts] = coef[self.n_level :]
        if monotone:
            level = np.where(level * self.basis.signs < 0, 0, level)
        return np.array([self.basis.table(level), self.basis.table(drift)])

    def _sampled(self, loss: PiecewiseExponential) -> PiecewiseExponential:
        return loss.take(self.sample.rows).weighted(self.sample.weight)

    def _on_sample(self, loss: PiecewiseExponential, coef: Floats) -> PiecewisePoint:
        return loss.at(list(map(np.dot, self.designs, np.split(coef, [self.n_level]), strict=True)))

    def _information(self, point: PiecewisePoint, curvatures: Sequence[Floats]) -> Floats:
        """Return minus the second derivatives of the sample's likelihood."""
        (level, drift), expected = self.designs, point.expected()
        cross = (drift.T * (expected @ TREND)) @ level
        own = [
            sum(weighted_gram(design[rows], curvature[rows]) for rows in blocks(len(design)))
            for design, curvature in zip(self.designs, curvatures, strict=True)
        ]
        # Each period's rate is fitted too, and takes away what the terms have in common there.
        deaths = point.loss.deaths
        means = (expected.T @ level) / np.sqrt(np.where(deaths > 0, deaths, np.inf))[:, None]
        means = np.hstack([means, TREND[:, None] * means[:, self.drifts]])
        return np.block([[own[LEVEL], cross.T], [cross, own[DRIFT]]]) - means.T @ means

    def _update_variances(self, target: Floats, information: Floats) -> None:
        """Move each prior variance to the size of its coefficients, for each degree of freedom."""
        inverse = invert(positive_factor(information + np.diag(1 / self.variances)))
        squares, degrees = (inverse @ target) ** 2, 1 - inverse.diagonal() / self.variances
        own_squares, own_degrees = (
            np.bincount(self.kinds, v, 2 * N_KINDS) for v in (squares, degrees)
        )
        of_kind = (own_squares + _GUESS_WEIGHT * self.guesses) / (own_degrees + _GUESS_WEIGHT)
        of_kind = of_kind[self.kinds]
        own_squares, own_degrees = (
            np.bincount(self.groups, v)[self.groups] for v in (squares, degrees)
        )
        self.variances = (own_squares + _KIND_WEIGHT * of_kind) / (own_degrees + _KIND_WEIGHT)

    def _climb(
        self,
        evaluate: Callable[[Floats], PiecewisePoint],
        point: PiecewisePoint,
        gradient: Floats,
        information: Floats,
        dispersion: float,
    ) -> Floats:
        """Take a Newton step from `point`, halved until the penalised likelihood is no worse."""
        penalties = 1 / (_CAUTION * self.variances)

        def height(at: PiecewisePoint, coef: Floats) -> float:
            return at.value / dispersion - coef**2 @ penalties / 2

        factor = positive_factor(information + np.diag(penalties))
        step = solve(factor, gradient - self.coef * penalties)
        before = height(point, self.coef)
        for _ in range(30):
            trial = self.coef + step
            if height(evaluate(trial), trial) >= before - 1e-10 * abs(before):
                return trial
            step /= 2
        return self.coef


def _from_repeats(point: PiecewisePoint, subjects: Ints | None, rows: Ints | slice) -> float:
    """Return by how much the repeated events of subjects who differ overstate the evidence."""
    loss = point.loss
    if subjects is None or np.bincount(subjects[rows][loss.event]).max() == 1:
        return 1.0
    residuals = np.bincount(subjects[rows], point.derivatives(LEVEL)[0])
    return max(1.0, residuals @ residuals / (loss.observed[LEVEL] @ loss.weight))
