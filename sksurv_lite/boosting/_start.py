"""The additive model from which boosting starts, with ridge penalties that suit the data.

Trees learn a straight line slowly and noisily, so on small data they lose to a regression unless
they start from one. The penalties maximise the marginal likelihood, by the updates of Wood and
Fasiolo (Biometrics, 2017).
"""

import numpy as np

from sksurv_lite._core.linear_algebra import positive_factor, solve
from sksurv_lite._core.typing import Bools, Floats, Ints
from sksurv_lite._data.design import weighted_gram
from sksurv_lite._losses.piecewise import DRIFT, LEVEL, PiecewiseExponential, PiecewisePoint
from sksurv_lite._risk.drift import TREND
from sksurv_lite.boosting._basis import BENDS, N_KINDS, Basis

# The prior variance of a coefficient before any data, for each predictor and kind of term
FIRST_VARIANCES = np.array([[0.03, 0.05, 0.01], [0.003, 0.005, 0.001]])
# That guess counts as this many coefficients, and a kind's variance as this many in each column.
GUESS_WEIGHT, KIND_WEIGHT = 0.5, 4.0
N_STEPS, N_UPDATES = 4, 5
DRIFT_BENDS = False


class AdditiveStart:
    """The coefficients of a basis: first those of the level, then those of the drift."""

    def __init__(self, basis: Basis, proportional: bool) -> None:
        self.basis = basis
        self.drifts: Bools = (
            ((basis.kinds != BENDS) | DRIFT_BENDS) & (basis.signs == 0) & (not proportional)
        )
        self.designs = basis.design, np.ascontiguousarray(basis.design[:, self.drifts])
        self.n_level = len(basis.kinds)
        self.kinds = np.append(basis.kinds, N_KINDS + basis.kinds[self.drifts])
        columns = np.append(basis.columns, basis.columns[self.drifts])
        self.groups = np.unique(columns * 2 * N_KINDS + self.kinds, return_inverse=True)[1]
        self.signs = np.append(basis.signs, basis.signs[self.drifts])
        self.kind_variances = FIRST_VARIANCES.ravel()
        self.variances = self.kind_variances[self.kinds]
        self.coef = np.zeros(len(self.kinds))

    def fit(self, loss: PiecewiseExponential, subjects: Ints | None) -> None:
        """Choose the penalties and the coefficients."""
        for _ in range(N_STEPS if len(self.coef) else 0):
            point = self._at(loss, self.coef)
            self.dispersion = _dispersion(point, subjects)
            gradient, information = self._derivatives(point)
            for _ in range(N_UPDATES):
                self._update_variances(gradient + information @ self.coef, information)
            self.coef = self._climb(point, gradient, information)

    def refitted(self, loss: PiecewiseExponential) -> Floats:
        """Return the coefficients for other weights, by one Newton step from those fitted."""
        if not len(self.coef):
            return self.coef
        point = self._at(loss, self.coef)
        return self._climb(point, *self._derivatives(point))

    def tables(self, coef: Floats) -> Floats:
        """Return what every code of every column adds to each predictor."""
        level, drift = coef[: self.n_level], np.zeros(self.n_level)
        drift[self.drifts] = coef[self.n_level :]
        # An unfinished step can leave a monotone term on the wrong side of 0.
        level = np.where(level * self.basis.signs < 0, 0, level)
        return np.array([self.basis.table(level), self.basis.table(drift)])

    def _at(self, loss: PiecewiseExponential, coef: Floats) -> PiecewisePoint:
        return loss.at(list(map(np.dot, self.designs, np.split(coef, [self.n_level]))))

    def _derivatives(self, point: PiecewisePoint) -> tuple[Floats, Floats]:
        """Return the gradient and the information, both divided by the dispersion."""
        (level, drift), expected = self.designs, point.expected()
        slopes, curvatures = zip(*map(point.derivatives, (LEVEL, DRIFT)), strict=True)
        cross = (drift.T * (expected @ TREND)) @ level
        own = list(map(weighted_gram, self.designs, curvatures))
        information = np.block([[own[LEVEL], cross.T], [cross, own[DRIFT]]])
        # Each period's rate is fitted too, and takes away what the terms have in common there.
        deaths = point.loss.deaths
        means = (expected.T @ level) / np.sqrt(np.where(deaths > 0, deaths, np.inf))[:, None]
        means = np.hstack([means, TREND[:, None] * means[:, self.drifts]])
        gradient = np.concatenate(list(map(np.dot, slopes, self.designs)))
        return gradient / self.dispersion, (information - means.T @ means) / self.dispersion

    def _update_variances(self, target: Floats, information: Floats) -> None:
        """Move each prior variance to the size of its coefficients, for each degree of freedom."""
        factor = positive_factor(information + np.diag(1 / self.variances))
        inverse = solve(factor, np.eye(len(factor)))
        squares, degrees = (inverse @ target) ** 2, 1 - inverse.diagonal() / self.variances
        self.kind_variances = (
            np.bincount(self.kinds, squares, 2 * N_KINDS) + GUESS_WEIGHT * FIRST_VARIANCES.ravel()
        ) / (np.bincount(self.kinds, degrees, 2 * N_KINDS) + GUESS_WEIGHT)
        squares, degrees = (np.bincount(self.groups, v)[self.groups] for v in (squares, degrees))
        borrowed = KIND_WEIGHT * self.kind_variances[self.kinds]
        self.variances = (squares + borrowed) / (degrees + KIND_WEIGHT)

    def _climb(self, point: PiecewisePoint, gradient: Floats, information: Floats) -> Floats:
        """Take a Newton step, halved until the penalised likelihood is no worse."""

        def height(at: PiecewisePoint, coef: Floats) -> float:
            return at.value / self.dispersion - coef**2 @ (0.5 / self.variances)

        factor = positive_factor(information + np.diag(1 / self.variances))
        step = solve(factor, gradient - self.coef / self.variances)
        before = height(point, self.coef)
        for _ in range(30):
            trial = self.coef + step
            if height(self._at(point.loss, trial), trial) >= before - 1e-10 * abs(before):
                return trial
            step /= 2
        return self.coef


def _dispersion(point: PiecewisePoint, subjects: Ints | None) -> float:
    """Return by how much uneven weights and repeated events overstate the evidence."""
    loss = point.loss
    events = loss.observed[LEVEL]
    from_weights = events @ loss.weight / events.sum()
    if subjects is None or np.bincount(subjects[loss.event]).max() == 1:
        return float(from_weights)
    residuals = np.bincount(subjects, point.derivatives(LEVEL)[0])
    return float(max(from_weights, residuals @ residuals / events.sum()))
