"""The prediction methods, which are the same on every model."""

from collections.abc import Callable
from typing import Any

import numpy as np

from sksurv_lite._core.checks import check_number, check_size, listing, warn
from sksurv_lite._core.typing import Array, Floats
from sksurv_lite._curves.protocol import Curves, Tail, check_tail
from sksurv_lite._data.columns import check_same_index
from sksurv_lite._data.outcome import find_cause
from sksurv_lite._data.times import check_times, read_given, time_for_each_row


class Predictions:
    """Derive every prediction from the curves that a model supplies."""

    event_times_: Floats

    def _curves(self, X: Any, **options: Any) -> Curves:
        """Return the curves of the rows of X."""
        raise NotImplementedError

    def predict_survival_function(
        self,
        X: Any,
        times: Any = None,
        *,
        given: Any = None,
        tail: Tail = None,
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
        tail : {"flat", "exponential"} or float, optional
            How a step curve goes on after the end of follow-up: with no more risk, at its recent
            hazard, or by repeating the hazard of its last `tail` units of time, as yearly renewals
            do. By default it is NaN there, with a warning.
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
        tail: Tail = None,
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
        tail: Tail = None,
        cause: Any = None,
        **options: Any,
    ) -> Floats:
        """Predict 1 - S(t), the chance of the event by each time.

        The parameters and the shape are those of `predict_survival_function`. With `cause`, one of
        a model's `causes_`, it is the chance of that cause alone: its cumulative incidence.
        """
        if cause is None:
            survival = self.predict_survival_function(X, times, given=given, tail=tail, **options)
            return np.subtract(1, survival, out=survival)
        curves, given = self._prepare(X, given, tail, options)
        position = self._find_cause(cause)
        if position is None:
            return self._at_times(curves, times, lambda at: np.zeros((curves.n_rows, len(at))))
        return self._at_times(curves, times, lambda at: curves.incidence(position, at, given, tail))

    def predict_time(
        self,
        X: Any,
        quantile: float = 0.5,
        *,
        given: Any = None,
        tail: Tail = None,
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
        tail: Tail = None,
        discount: float = 0.0,
        **options: Any,
    ) -> Floats:
        """Predict the restricted mean: the expected time survived before a horizon.

        Parameters
        ----------
        X : array-like or DataFrame of shape (n_samples, n_features)
            The rows to predict for.
        horizon : float or array-like of shape (n_samples,), optional
            The default is the end of follow-up. It is required with `given`, and may be inf.
        discount : float, default=0.0
            A continuous rate r for each unit of time. The result is the integral of
            S(t) exp(-r t), which is a lifetime value for a margin of 1.
        given, tail, **options
            As in `predict_survival_function`.

        Returns
        -------
        ndarray of shape (n_samples,)
        """
        if horizon is None and given is not None:
            raise ValueError("horizon is required with given: say how far ahead the mean looks.")
        check_number("discount", discount)
        check_same_index(X=X, horizon=horizon)
        curves, given = self._prepare(X, given, tail, options)
        horizon = time_for_each_row(horizon, "horizon", curves.n_rows)
        return curves.mean(horizon, given, tail, float(discount))

    def _prepare(
        self, X: Any, given: Any, tail: Tail, options: dict[str, Any]
    ) -> tuple[Curves, Floats | None]:
        check_tail(tail)
        check_same_index(X=X, given=given)
        if options.pop("cause", None) is not None:
            raise ValueError(
                "This prediction is for the first event of any kind. For one cause, use "
                "predict_event_probability(X, times, cause=...)."
            )
        curves = self._curves(X, **options)
        if (given := read_given(given, curves.n_rows)) is not None:
            self._check_given(given)
        return curves, given

    def _check_given(self, given: Floats) -> None:
        """Warn if the model cannot take `given` to mean that no event has happened."""

    def _find_cause(self, cause: Any) -> int | None:
        """Return the position of a cause in `causes_`, or None if training did not have it."""
        causes: Array | None = getattr(self, "causes_", None)
        if causes is None:
            raise ValueError(
                f"cause={cause!r} needs a model of competing causes, fitted to a target from "
                "make_target(..., censored_value=...). Use AalenJohansen, CauseSpecific, FineGray, "
                "RandomSurvivalForest or SurvivalStack."
            )
        if (position := find_cause(causes, cause)) is None:
            warn(f"Training had the causes {listing(causes)}, so {cause!r} has incidence 0.")
        return position

    def _refuse_cause(self, cause: Any) -> None:
        """In a model of one kind of event, say which models a `cause` needs."""
        if cause is not None:
            self._find_cause(cause)

    def _at_times(self, curves: Curves, times: Any, evaluate: Callable[[Floats], Floats]) -> Floats:
        """Evaluate at ascending times, and put the columns back in the caller's order."""
        times = self.event_times_ if times is None else check_times(times)
        remedy = "Pass fewer `times`, or predict the rows in batches."
        check_size(curves.n_rows, len(times), "The result", remedy)
        if (times[1:] >= times[:-1]).all():
            return evaluate(times)
        order = np.argsort(times)
        return evaluate(times[order]).take(np.argsort(order), axis=1)
