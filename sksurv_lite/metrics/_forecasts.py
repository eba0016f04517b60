"""A fitted model's forecasts for held-out rows, as the scorers and the plots ask for them."""

import dataclasses
from functools import cached_property
from typing import Any

import numpy as np
from sklearn.utils import _safe_indexing, indexable

from sksurv_lite._core.typing import Floats
from sksurv_lite._curves.protocol import Tail
from sksurv_lite._data.columns import check_same_index
from sksurv_lite._data.outcome import RIGHT, Outcome, check_same_rows
from sksurv_lite._data.target import check_target
from sksurv_lite._data.times import read_given
from sksurv_lite._wrapper import SurvivalView, as_survival
from sksurv_lite.metrics._censoring_model import CensoringModel
from sksurv_lite.metrics._cohort import Cohort, has_late_entries, make_cohort
from sksurv_lite.metrics._inputs import read_column, read_survival, read_train
from sksurv_lite.metrics._status import Status, status_at


def read_held_out(
    model: Any, X: Any, y: Any, sample_weight: Any, kinds: tuple[str, ...] = (RIGHT,)
) -> Outcome:
    """Read the target on which a model is judged, and refuse subjects that leak from training."""
    check_same_index(X=X, y=y, sample_weight=sample_weight)
    outcome = check_target(y, sample_weight, kinds)
    if X is not None:
        check_same_rows(X.shape[0] if hasattr(X, "shape") else len(X), outcome)
    if (view := view_of(model)) is not None:
        view._refuse_seen_subjects(X, y)
    return outcome


def view_of(model: Any) -> SurvivalView | None:
    """Return the survival methods of a model, or None if it holds none of our estimators."""
    try:
        return as_survival(model)
    except TypeError:
        return None


def cause_of(estimator: Any, cause: Any) -> Any:
    """Return the cause that was asked for, or else the only one that a model has curves of."""
    has_causes = hasattr(estimator, "causes_")
    return getattr(estimator, "cause_", None) if cause is None and has_causes else cause


@dataclasses.dataclass(frozen=True)
class Forecasts:
    """What a model says of the rows that are at risk at `given`, and what became of them."""

    model: Any
    X: Any
    outcome: Outcome
    given: Any = None
    cause: Any = None
    y_train: Any = None
    censoring: Any = None
    tail: Tail = "flat"
    at_entry: bool = True  # whether forecasts are made at entry, when there is no `given`

    def __post_init__(self) -> None:
        check_same_index(X=self.X, given=self.given)
        if self.y_train is not None and self.censoring is not None:
            raise ValueError("Give y_train or censoring, not both: each estimates the censoring.")

    @cached_property
    def judged_cause(self) -> Any:
        """The cause asked for, or else that of a model which has curves for one cause only."""
        view = view_of(self.model)
        if view is None or self.outcome.causes is None:
            return self.cause
        return cause_of(view.estimator, self.cause)

    @cached_property
    def cohort(self) -> Cohort:
        """The rows that count."""
        given = read_given(self.given, len(self.outcome.time), "y_true")
        if given is None and self.at_entry and has_late_entries(self.outcome):
            given = self.outcome.entry
        return make_cohort(self.outcome, given, self.judged_cause)

    @cached_property
    def features(self) -> Any:
        """The rows of X that count."""
        if self.cohort.is_whole or self.X is None:
            return self.X
        return _safe_indexing(indexable(self.X)[0], self.cohort.rows)

    def risk(self) -> Floats:
        """Return `predict`, which any estimator may supply."""
        if (view := view_of(self.model)) is None:
            sign = -1 if getattr(self.model, "_predicts_survival", False) else 1
            risk = sign * np.asarray(self.model.predict(self.features))
        elif self.judged_cause is not None and hasattr(view.estimator, "causes_"):
            risk = view.predict(self.features, cause=self.judged_cause)
        else:
            risk = view.predict(self.features)
        return read_column(risk, "risk", self._predicted)

    def survival(self, times: Floats) -> Floats:
        """Return S, or 1 less the incidence of the cause."""
        view = as_survival(self.model)
        options: dict[str, Any] = {"given": self.cohort.given, "tail": self.tail}
        if (cause := self.judged_cause) is None:
            survival = view.predict_survival_function(self.features, times, **options)
        else:
            risk = view.predict_event_probability(self.features, times, cause=cause, **options)
            survival = np.clip(1 - risk, 0, 1)  # an incidence is a sum, with its round-off
        return read_survival(self._fill_ended(survival), self._predicted, len(times))

    def median(self) -> Floats:
        """Return the median time to go."""
        view = as_survival(self.model)
        median = view.predict_time(self.features, given=self.cohort.given, tail=self.tail)
        return read_column(self._fill_ended(median), "time_pred", self._predicted)

    def status(self, times: Floats) -> Status:
        """Return what is known of the rows at each time."""
        if self.censoring is None:
            return status_at(self.cohort, times, read_train(self.y_train))
        return CensoringModel(self.censoring, self.features, self.cohort).status_at(times)

    @property
    def _predicted(self) -> Cohort:
        """The cohort as the rows of a prediction, which has no others."""
        n_rows = len(self.cohort.rows)
        return self.cohort._replace(rows=np.arange(n_rows), n_rows=n_rows)

    def _fill_ended(self, predictions: Floats) -> Floats:
        """Read a curve that is already 0 at `given` as saying that the row leaves at once."""
        if self.cohort.given is not None and np.isnan(predictions.min()):
            at_given = as_survival(self.model).predict_event_probability(
                self.features, 0, given=self.cohort.given, tail="flat", cause=self.judged_cause
            )
            predictions[np.isnan(at_given[:, 0])] = 0
        return predictions
