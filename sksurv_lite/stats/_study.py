"""The rows that a model was fitted to, passed again, and which of them are independent."""

from typing import Any, NamedTuple

import numpy as np

from sksurv_lite._core.typing import Bools, Floats, Ints
from sksurv_lite._data.columns import check_same_index, sum_by
from sksurv_lite._data.outcome import Outcome, check_same_rows, without_zero_weights
from sksurv_lite._data.table import Table
from sksurv_lite._data.target import check_target
from sksurv_lite._solvers.variance import read_clusters
from sksurv_lite._wrapper import SurvivalView


class Study(NamedTuple):
    """The rows of positive weight. `used` marks them among the caller's, unless they are all."""

    table: Table
    outcome: Outcome
    events: Bools  # those that the model is of
    used: Bools | None
    clusters: Ints | None  # None if the variance is model-based, and so weights are counts

    @property
    def units(self) -> Ints | None:
        """The independent unit that each row belongs to, unless each is its own."""
        return self.outcome.subject if self.clusters is None else self.clusters

    def by_unit(self, influence: Floats) -> Floats:
        """Turn the rows' weighted influences into numbers whose squares sum to a variance."""
        if self.clusters is None:
            influence = influence / np.sqrt(self.outcome.weight)[:, None]
        return influence if self.units is None else sum_by(self.units, influence)

    def shares_at_start(self) -> Floats:
        """Return each row's share of the population, in which a subject is its first row."""
        weight, entry, subject = self.outcome.weight, self.outcome.entry, self.outcome.subject
        if entry is not None and subject is not None:
            earliest = np.full(subject.max() + 1, np.inf)
            np.minimum.at(earliest, subject, entry)
            weight = weight * (entry == earliest[subject])
        return weight / weight.sum()

    def size_of(self, rows: Bools) -> tuple[int, int]:
        """Return the subjects and the events among some rows, with weights if they are counts."""
        outcome = self.outcome
        are_counts = self.clusters is None and not outcome.has_fractional_weights
        weight = outcome.weight * rows if are_counts else 1.0 * rows
        events = int(weight @ self.events)
        if outcome.subject is not None:
            weight = weight[rows][np.unique(outcome.subject[rows], return_index=True)[1]]
        return int(weight.sum()), events


def read_study(
    view: SurvivalView,
    X: Any,
    y: Any,
    sample_weight: Any,
    cluster: Any = None,
    *,
    check_clusters: bool = True,
) -> Study:
    """Read the training data again, and refuse other rows or weights if the model can tell."""
    check_same_index(X=X, y=y, sample_weight=sample_weight, cluster=cluster)
    estimator = view.estimator
    kept = getattr(estimator, "_weights", None)
    if sample_weight is None and kept is not None and len(kept) == len(y):
        sample_weight = kept
    table, everyone = Table(X), check_target(y, sample_weight, estimator._kinds)
    check_same_rows(table.n_rows, everyone)
    outcome, used = without_zero_weights(everyone)
    table = table if used is None else table.take(np.flatnonzero(used))
    modelled = outcome
    if hasattr(estimator, "_digest"):
        rows = view.transform(table.data), outcome.as_target(), outcome.weight
        modelled = estimator._read_rows(*rows, reset=False)[1]
        if modelled.digest() != estimator._digest:
            raise ValueError(
                "y is not the data that this model was fitted to. Pass the training rows, with the "
                "sample_weight that was given to fit."
            )
    clusters = read_clusters(getattr(estimator, "robust", None), cluster, outcome, used)
    study = Study(table, outcome, modelled.event, used, clusters)
    expected = getattr(estimator, "_n_clusters", None)
    units = np.arange(table.n_rows) if study.units is None else study.units
    counted = units, units[outcome.event | (outcome.time > 0)]  # log time has no use for 0
    if check_clusters and expected not in (None, *map(np.count_nonzero, map(np.bincount, counted))):
        raise ValueError(
            f"The model's variance rests on {expected:,} clusters. Pass the `cluster` that was "
            "given to fit."
        )
    return study
