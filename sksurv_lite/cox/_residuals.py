"""A Cox fit reunited with its training rows, and the residuals that follow from it."""

from collections.abc import Callable
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd
from scipy.special import xlogy

from sksurv_lite._core.typing import Floats, Ints
from sksurv_lite._data.outcome import Outcome
from sksurv_lite._losses.cox import CoxPoint


class TrainingFit:
    """The likelihood of a fitted model at its solution.

    `model` is a `CoxModel`. `matrix` and `outcome` hold the rows of positive weight, which are at
    `positions` among the caller's `n_rows`.
    """

    def __init__(
        self,
        model: Any,
        matrix: Floats,
        outcome: Outcome,
        point: CoxPoint,
        positions: Ints,
        n_rows: int,
    ) -> None:
        self.model, self.matrix, self.outcome, self.point = model, matrix, outcome, point
        self.positions, self.n_rows = positions, n_rows
        self.likelihood, self.terms = point.likelihood, model._terms

    @cached_property
    def design(self) -> Floats:
        """The standardised terms, in the order of the sweeps."""
        return self._new_design()

    def martingale(self) -> Floats:
        """Return events seen less events expected."""
        return self._in_given_order(self.point.slope / self._weight())

    def deviance(self) -> Floats:
        """Return martingale residuals, made more symmetric."""
        martingale, event = self.martingale(), np.zeros(self.n_rows)
        event[self.positions] = self.outcome.event
        squares = -2 * (martingale + xlogy(event, event - martingale))
        return np.sign(martingale) * np.sqrt(np.maximum(squares, 0))

    def score(self) -> pd.DataFrame:
        """Return each row's share of the gradient, for a weight of 1."""
        scores = self.point.row_scores(self.design)
        scores /= self._weight()[:, None]
        scores *= self._units()
        return self._frame(self._in_given_order(scores))

    def dfbeta(self) -> pd.DataFrame:
        """Return about how far each coefficient would fall without each row."""
        change = self._coefficient_change(self.point.row_scores(self.design))
        return self._frame(self._in_given_order(change))

    def schoenfeld(self) -> pd.DataFrame:
        """Return how far the terms at each event are from the mean of its risk set."""
        residuals = self.point.schoenfeld(self._new_design(), self._units())
        return self._frame(residuals, self._event_times())

    def scaled_schoenfeld(self) -> pd.DataFrame:
        """Return residuals whose mean at a time estimates the coefficients at that time."""
        scale = self.point.sets.event.sum() / self.likelihood.mean_weight  # unweighted, as in R
        unit = np.full(len(self.model.coef_), scale)
        coef = self._coefficient_change(self.point.schoenfeld(self._new_design(), unit))
        coef += self.model.coef_
        return self._frame(coef, self._event_times())

    def _new_design(self) -> Floats:
        return self.terms.design(self.matrix, self.likelihood.rows)

    def _weight(self) -> Floats:
        return self.point.sets.weight

    def _coefficient_change(self, scores: Floats) -> Floats:
        inverse, free = self.model._inverse_information, self.model._free
        if inverse is None:
            raise ValueError(
                "These residuals need a variance, which a lasso fit, or a fit with more terms than "
                "rows, does not have. Refit the selected columns without the penalty."
            )
        to_coef = np.zeros((len(free), len(free)))
        to_coef[np.ix_(free, free)] = inverse
        return scores @ (to_coef * self.terms.inverse_sd)

    def _units(self) -> Floats:
        """Return each term's standard deviation, or 1 for a constant."""
        return 1 / np.where(self.terms.inverse_sd > 0, self.terms.inverse_sd, 1)

    def _in_given_order(self, values: Floats) -> Floats:
        """Undo the sorting. A row that was never at risk at an event time has 0."""
        result, rows = np.zeros((self.n_rows, *values.shape[1:])), self.likelihood.rows
        if len(self.positions) < self.n_rows:
            result[np.setdiff1d(np.arange(self.n_rows), self.positions)] = np.nan
            rows = self.positions[rows]
        result[rows] = values
        return result

    def _event_times(self) -> pd.Index:
        slots = self.likelihood.last.compress(self.point.sets.event)
        return pd.Index(self.likelihood.times[slots], name="time")

    def _frame(self, values: Floats, index: pd.Index | None = None) -> pd.DataFrame:
        return pd.DataFrame(values, index=index, columns=self.model.coef_names_, copy=False)


RESIDUALS: dict[str, Callable[[TrainingFit], Floats | pd.DataFrame]] = {
    "martingale": TrainingFit.martingale,
    "deviance": TrainingFit.deviance,
    "score": TrainingFit.score,
    "dfbeta": TrainingFit.dfbeta,
    "schoenfeld": TrainingFit.schoenfeld,
    "scaled_schoenfeld": TrainingFit.scaled_schoenfeld,
}
