"""One hazard model for each cause, combined into incidences."""

from typing import Any, Self

import numpy as np
import pandas as pd
from sklearn.base import clone
from sklearn.utils import Tags, get_tags

from sksurv_lite._core.checks import each_warning_once
from sksurv_lite._core.state import atomic
from sksurv_lite._core.ties import count_until, distinct_times
from sksurv_lite._core.typing import Floats
from sksurv_lite._curves.incidence import CompetingSteps
from sksurv_lite._curves.protocol import Curves
from sksurv_lite._curves.step import StepCurves
from sksurv_lite._data.columns import check_same_index
from sksurv_lite._data.outcome import Outcome, require_events, without_zero_weights
from sksurv_lite._data.target import check_target
from sksurv_lite._risk.risk_sets import index_times
from sksurv_lite._wrapper import as_survival, weight_parameter
from sksurv_lite.base import SurvivalEstimator
from sksurv_lite.competing._proportional import (
    CompetingProportional,
    are_proportional,
    join_baselines,
)
from sksurv_lite.competing._smooth import CompetingSmooth
from sksurv_lite.cox import CoxPH

# Up to this many steps, incidence is summed over each one.
_EXACT_STEPS = 2000
# With more, it is summed over runs of steps that hold this share of the sample's hazard, or of 1.
_RUN_HAZARD = 1 / 1000


class CauseSpecific(SurvivalEstimator):
    """A model of each cause's hazard, with the other causes as censoring.

    Survival is the product of the models' curves. What it loses at each time is shared among the
    causes in proportion to their hazards, as in R's multi-state `survfit`. So survival and the
    incidences sum to 1, and no incidence falls.

    Parameters
    ----------
    estimator : estimator, optional
        Any of our models of one kind of event, bare or in a pipeline or search. The default is
        `CoxPH()`.

    Attributes
    ----------
    causes_ : ndarray of shape (n_causes,)
        The sorted causes that training had. A target without causes leaves it unset.
    estimators_ : dict
        The fitted clone for each cause, or under "event" for a target without causes.
    event_times_ : ndarray of shape (n_times,)
        The distinct times of events of any cause.

    References
    ----------
    Putter, Fiocco and Geskus (2007). Tutorial in biostatistics: competing risks and multi-state
    models. Statistics in Medicine 26.

    Examples
    --------
    >>> from sksurv_lite.datasets import make_loans
    >>> X, y = make_loans(2000, random_state=0)
    >>> model = CauseSpecific(CoxPH()).fit(X, y)
    >>> print(model.predict_event_probability(X, 60, cause="default").mean().round(1))
    0.2
    """

    def __init__(self, estimator: Any = None) -> None:
        self.estimator = estimator

    @atomic
    def fit(self, X: Any, y: Any, sample_weight: Any = None, **fit_params: Any) -> Self:
        """Fit a clone of `estimator` to each cause.

        Parameters
        ----------
        X : array-like, sparse matrix or DataFrame of shape (n_samples, n_features)
            Whatever `estimator` takes.
        y : structured array of shape (n_samples,)
            The target, from `make_target(..., censored_value=...)`.
        sample_weight : array-like of shape (n_samples,), optional
            The weight of each row. In a pipeline it goes to the last step.
        **fit_params
            For each clone's `fit`, such as `cluster`.

        Returns
        -------
        self
        """
        check_same_index(X=X, y=y, sample_weight=sample_weight, **fit_params)
        outcome, estimator = check_target(y, sample_weight, self._kinds), self._estimator()
        require_events(outcome)
        if sample_weight is not None:
            fit_params[weight_parameter(estimator)] = outcome.weight
        counted = without_zero_weights(outcome)[0]
        for name in ("causes_", "feature_names_in_", "n_features_in_"):
            self.__dict__.pop(name, None)
        if counted.causes is None or counted.cause is None:
            targets = {"event": y}
        else:
            self.causes_ = counted.causes[np.unique(counted.cause[counted.event])]
            if outcome.subject is not None:  # the members know subjects by the caller's labels
                outcome = outcome.replace(subject=np.asarray(y["subject"]))
            targets = {k: outcome.for_cause(k).as_target() for k in self.causes_.tolist()}
        self.estimators_: dict[Any, Any] = {}
        with each_warning_once():
            for cause, target in targets.items():
                try:
                    self.estimators_[cause] = clone(estimator).fit(X, target, **fit_params)
                except (TypeError, ValueError) as error:
                    error.add_note(f"This arose in CauseSpecific's model of the cause {cause!r}.")
                    raise
        fitted = list(self.estimators_.values())
        for name in ("feature_names_in_", "n_features_in_"):
            if hasattr(fitted[0], name):
                setattr(self, name, getattr(fitted[0], name))
        steps = np.concatenate([as_survival(model).event_times_ for model in fitted])
        self.event_times_, self._end = distinct_times(steps), float(counted.time.max())
        self._subjects = as_survival(fitted[0]).estimator._subjects
        self._nodes = _thin(self.event_times_, counted)
        return self

    def predict(self, X: Any, *, cause: Any = None) -> Floats:
        """Predict risk: the mean chance of the event over quantiles of the training event times.

        Parameters
        ----------
        X : array-like or DataFrame of shape (n_samples, n_features)
            The rows to predict for.
        cause : str or int, optional
            Rank by the incidence of this cause. The default is an event of any kind.

        Returns
        -------
        ndarray of shape (n_samples,)
            Higher means an earlier event.
        """
        return self._risk_from_curves(X, cause=cause)

    def summary(self, level: float = 0.95) -> pd.DataFrame:
        """Return the `summary` of each cause's regression, indexed by cause and term.

        Parameters
        ----------
        level : float, default=0.95
            The coverage of the intervals.

        Returns
        -------
        DataFrame
        """
        self._check_fitted()
        models = {cause: as_survival(model).estimator for cause, model in self.estimators_.items()}
        if lacking := [model for model in models.values() if not hasattr(model, "coef_")]:
            raise TypeError(f"summary needs a regression; got {type(lacking[0]).__name__}.")
        tables = [model.summary(level) for model in models.values()]
        return pd.concat(tables, keys=pd.Index(list(models)), names=["cause"])

    def _curves(self, X: Any, **options: Any) -> Curves:
        self._check_fitted()
        with each_warning_once():
            parts: list[Any] = [
                as_survival(m)._curves(X, **options) for m in self.estimators_.values()
            ]
        times = self.event_times_
        if are_proportional(parts):
            return CompetingProportional(parts, times, join_baselines([p.baselines for p in parts]))
        if all(isinstance(part, StepCurves) for part in parts):
            return CompetingSteps(parts, times, self._nodes)
        return CompetingSmooth(parts, times[len(times) // 2] or 1.0, self._end)

    def _refuse_seen_subjects(self, X: Any, y: Any) -> None:
        as_survival(next(iter(self.estimators_.values())))._refuse_seen_subjects(X, y)

    def _estimator(self) -> Any:
        return CoxPH() if self.estimator is None else self.estimator

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = get_tags(self._estimator()).input_tags.allow_nan
        return tags


def _thin(times: Floats, outcome: Outcome) -> Floats:
    """Choose the steps between which incidence is summed. They crowd where the hazard is."""
    if len(times) <= _EXACT_STEPS:
        return times
    slots = index_times(outcome)
    jumps = slots.ending(outcome.weight * outcome.event) / slots.at_risk(outcome.weight)
    hazard = np.append(0, jumps.cumsum())[count_until(slots.times, times)]
    runs = np.floor(hazard / (_RUN_HAZARD * min(hazard[-1], 1)))
    return times[np.diff(runs, append=np.inf) > 0]
