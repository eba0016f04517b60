"""The sampling error of a mean of predicted curves, by three methods.

Each gives deviations: a matrix with a column for each time, whose squares sum to the variance.
Deviations of two means line up, so their difference gives the variance of the difference.
"""

from collections.abc import Callable
from functools import cached_property
from typing import Any, NamedTuple, Protocol

import numpy as np
from sklearn.base import clone

from sksurv_lite._core.typing import Floats
from sksurv_lite._curves.protocol import Tail
from sksurv_lite._data.columns import sum_by
from sksurv_lite.cox._residuals import TrainingFit
from sksurv_lite.stats._hazard_error import HazardError
from sksurv_lite.stats._study import Study
from sksurv_lite.stats._what_if import mean_prediction

# The step of a numerical derivative, in standard errors
_STEP = 1e-5


class Average(NamedTuple):
    """What is averaged: survival, or 1 less the incidence of a cause, at ascending times."""

    study: Study
    share: Floats
    times: Floats
    tail: Tail
    cause: Any

    def curves(self, estimator: Any, X: Any, times: Floats) -> Floats:
        """Return the curve of each row."""
        if self.cause is None:
            return estimator.predict_survival_function(X, times, tail=self.tail)
        return 1 - estimator.predict_event_probability(X, times, tail=self.tail, cause=self.cause)

    def of(self, estimator: Any, X: Any, share: Floats | None = None) -> Floats:
        """Return the mean curve."""
        share = self.share if share is None else share
        return mean_prediction(lambda *at: self.curves(estimator, *at), X, self.times, share)

    def influence_of_rows(self, curves: Floats) -> Floats:
        """Return how each row moves the mean by being among those averaged."""
        return (curves - self.share @ curves) * self.share[:, None]


class Errors(Protocol):
    """A method for the error of the mean over each of several versions of X."""

    def deviations(self, version: int) -> Callable[[slice], Floats]:
        """Return a function from a run of the times to the deviations there."""


class CoxErrors:
    """The infinitesimal jackknife: each row's influence through its own curve and the fit.

    Ozenne, Scheike, Staerk and Gerds (2020), Biometrical Journal 62, 751-763.
    """

    def __init__(self, average: Average, versions: list[Any], fit: TrainingFit) -> None:
        self.average, self.versions, self.fit = average, versions, fit
        self.hazard = HazardError(fit)

    @cached_property
    def scores(self) -> Floats:
        """Each row's share of the gradient, in the order of the sweeps."""
        return self.fit.point.row_scores(self.fit.design)

    def deviations(self, version: int) -> Callable[[slice], Floats]:
        """Return a function from a run of the times to the deviations there."""
        cox, error, average = self.fit.model, self.hazard, self.average
        curves, design = cox._curves(self.versions[version]), cox._design_of(self.versions[version])
        strata = np.arange(curves.groups.max() + 1)
        weighted_risk = (average.share * curves.risk)[:, None]

        def at(run: slice) -> Floats:
            times = average.times[run]
            hazard = curves.cumulative_hazard(times, None, "flat")
            survival = np.exp(-hazard)
            # Minus the derivatives of the mean, by each stratum's hazard and by the coefficients
            by_hazard = np.zeros((error.n_strata, len(times)))
            by_hazard[strata] = sum_by(curves.groups, weighted_risk * survival)
            by_coef = design.T @ (average.share[:, None] * hazard * survival)
            drift = error.drift[error.lines_at(strata, times)]
            by_coef -= np.einsum("st,stj->jt", by_hazard[strata], drift)

            free = cox._free
            by_coef[free] = cox._inverse_information @ by_coef[free]
            by_coef[~free] = 0
            through_fit = self.scores @ by_coef
            through_fit += error.influence(times) * by_hazard[error.strata_of_rows]
            influence = average.influence_of_rows(survival)
            influence[self.fit.likelihood.rows] -= through_fit
            return average.study.by_unit(influence)

        return at


class DeltaErrors:
    """The delta method for the parameters, plus the variance from which rows were sampled."""

    def __init__(self, average: Average, versions: list[Any], estimator: Any) -> None:
        self.average, self.versions, self.estimator = average, versions, estimator
        variances, axes = np.linalg.eigh(estimator._solver_covariance)
        steps = (axes * np.sqrt(np.maximum(variances, 0))).T[variances > 0]
        self.neighbours = [estimator._moved(_STEP * step) for step in steps]

    def deviations(self, version: int) -> Callable[[slice], Floats]:
        """Return a function from a run of the times to the deviations there."""
        average, X = self.average, self.versions[version]
        moved = np.array([average.of(neighbour, X) for neighbour in self.neighbours])
        slopes = (moved - average.of(self.estimator, X)) / _STEP

        def at(run: slice) -> Floats:
            curves = average.curves(self.estimator, X, average.times[run])
            of_rows = average.study.by_unit(average.influence_of_rows(curves))
            return np.vstack([of_rows, slopes[:, run]])

        return at


class BootstrapErrors:
    """Refits with random weights, which unlike resampled rows never lose a level or a cause.

    Rubin (1981), The Annals of Statistics 9, 130-134.
    """

    def __init__(
        self,
        average: Average,
        versions: list[Any],
        estimator: Any,
        X: Any,
        n_refits: int,
        random: np.random.RandomState,
    ) -> None:
        study, outcome = average.study, average.study.outcome
        units = np.arange(len(outcome.time)) if study.units is None else study.units
        copies = np.ones(units.max() + 1)
        if study.clusters is None:  # a weight of k stands for k units
            copies[units] = outcome.weight
        y, means = outcome.as_target(), []
        for _ in range(n_refits):
            factor = random.gamma(copies, 1 / copies)[units]
            refit = clone(estimator).fit(X, y, outcome.weight * factor)
            share = average.share * factor / (average.share @ factor)
            means.append([average.of(refit, version, share) for version in versions])
        self.spread = (means - np.mean(means, axis=0)) / np.sqrt(n_refits - 1)

    def deviations(self, version: int) -> Callable[[slice], Floats]:
        """Return a function from a run of the times to the deviations there."""
        return lambda run: self.spread[:, version, run]
