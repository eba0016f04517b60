"""The prediction methods, which are the same on every model."""

from collections.abc import Callable
from typing import Any

import numpy as np

from sksurv_lite._core.checks import check_number, check_option, check_size, refuse_rows
from sksurv_lite._core.columns import as_numbers
from sksurv_lite._core.curves import Curves
from sksurv_lite._core.typing import Floats

TAILS = (None, "flat", "exponential")


class Predictions:
    """Derive every prediction from the curves that a model supplies."""

    event_times_: Floats

    def _curves(self, X: Any, extrapolating: bool, **options: Any) -> Curves:
        """Return the curves of the rows of X.

        `extrapolating` says that the caller relies on the end of the curves, through `given` or
        an exponential tail.
        """
        raise NotImplementedError

    def predict_survival_function(
        self,
        X: Any,
        times: Any = None,
        *,
        given: Any = None,
        tail: str | None = None,
        **options: Any,
    ) -> Floats:
        """Predict S(t), the chance of lasting beyond each time.

        Parameters
        ----------
        X : array-like or DataFrame of shape (n_samples, n_features)
            The rows to predict for.
        times : float or array-like of shape (n_times,), optional
            In any order. The default is `event_times_`.
        given : float or array-like of shape (n_samples,), optional
            Time already survived. `times` and the result then count from that point.
        tail : {"flat", "exponential"}, optional
            How a step curve goes on after the end of follow-up: with no more risk, or at its
            recent hazard. By default it is NaN there, with a warning.
        **options
            `oob=True` makes a forest use only the trees that left each training row out.

        Returns
        -------
        ndarray of shape (n_samples, n_times)
            In the caller's order of rows and times.
        """
        curves, given = self._prepare(X, given, tail, options)
        return self._at_times(curves, times, lambda at: curves.survival(at, given, tail))

    def predict_cumulative_hazard_function(
        self,
        X: Any,
        times: Any = None,
        *,
        given: Any = None,
        tail: str | None = None,
        **options: Any,
    ) -> Floats:
        """Predict H(t), the hazard gathered by each time.

        The parameters and the shape are those of `predict_survival_function`.
        """
        curves, given = self._prepare(X, given, tail, options)
        return self._at_times(curves, times, lambda at: curves.cumulative_hazard(at, given, tail))

    def predict_event_probability(
        self,
        X: Any,
        times: Any = None,
        *,
        given: Any = None,
        tail: str | None = None,
        **options: Any,
    ) -> Floats:
        """Predict 1 - S(t), the chance of the event by each time.

        The parameters and the shape are those of `predict_survival_function`.
        """
        survival = self.predict_survival_function(X, times, given=given, tail=tail, **options)
        return np.subtract(1, survival, out=survival)

    def predict_time(
        self,
        X: Any,
        quantile: float = 0.5,
        *,
        given: Any = None,
        tail: str | None = None,
        **options: Any,
    ) -> Floats:
        """Predict the time by which a share of such rows has had the event.

        Parameters
        ----------
        X : array-like or DataFrame of shape (n_samples, n_features)
            The rows to predict for.
        quantile : float, default=0.5
            The share, between 0 and 1. The default gives the median.
        given, tail, **options
            As in `predict_survival_function`. A flat tail that never gets there gives inf.

        Returns
        -------
        ndarray of shape (n_samples,)
        """
        check_number("quantile", quantile, 0, 1, strict=True)
        curves, given = self._prepare(X, given, tail, options)
        return curves.quantile(quantile, given, tail)

    def predict_mean_time(
        self,
        X: Any,
        horizon: Any = None,
        *,
        given: Any = None,
        tail: str | None = None,
        **options: Any,
    ) -> Floats:
        """Predict the restricted mean: the expected time survived before a horizon.

        Parameters
        ----------
        X : array-like or DataFrame of shape (n_samples, n_features)
            The rows to predict for.
        horizon : float or array-like of shape (n_samples,), optional
            The default is the end of follow-up. It is required with `given`, and may be inf.
        given, tail, **options
            As in `predict_survival_function`.

        Returns
        -------
        ndarray of shape (n_samples,)
        """
        if horizon is None and given is not None:
            raise ValueError("horizon is required with given: say how far ahead the mean looks.")
        curves, given = self._prepare(X, given, tail, options)
        return curves.mean(_for_each_row(horizon, "horizon", curves.n_rows), given, tail)

    def _prepare(
        self, X: Any, given: Any, tail: str | None, options: dict[str, Any]
    ) -> tuple[Curves, Floats | None]:
        check_option("tail", tail, TAILS)
        curves = self._curves(X, given is not None or tail == "exponential", **options)
        given = _for_each_row(given, "given", curves.n_rows)
        if given is not None:
            refuse_rows(np.isinf(given), "given is infinite", "Give the time survived so far.")
        return curves, given

    def _at_times(self, curves: Curves, times: Any, evaluate: Callable[[Floats], Floats]) -> Floats:
        """Evaluate at ascending times, and put the columns back in the caller's order."""
        times = self.event_times_ if times is None else check_times(times)
        remedy = "Pass fewer `times`, or predict the rows in batches."
        check_size(curves.n_rows, len(times), "The result", remedy)
        if (times[1:] >= times[:-1]).all():
            return evaluate(times)
        order = np.argsort(times)
        return evaluate(times[order]).take(np.argsort(order), axis=1)


def check_times(times: Any, name: str = "times") -> Floats:
    """Read one time or several, each at least 0."""
    values = as_numbers(times if np.ndim(times) else np.reshape(times, 1), name)
    refuse_rows(~(values >= 0), f"{name} is negative or missing (NaN)", "Times count from 0.")
    return values


def _for_each_row(values: Any, name: str, n_rows: int) -> Floats | None:
    if values is None:
        return None
    times = check_times(values, name)
    if np.ndim(values) == 0:
        return np.full(n_rows, times[0])
    if len(times) != n_rows:
        raise ValueError(
            f"{name} has {len(times)} values but X has {n_rows} rows. Give one value, or one a row."
        )
    return times
