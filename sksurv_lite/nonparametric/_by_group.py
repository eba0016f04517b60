"""What the estimators of one curve a group have in common."""

from typing import Any

import numpy as np
import pandas as pd
from sklearn.utils import Tags

from sksurv_lite._core.checks import check_number, check_option, warn
from sksurv_lite._core.intervals import CONF_TYPES, label_variance
from sksurv_lite._core.typing import Floats, Ints
from sksurv_lite._curves.proportional import Baselines, make_baselines
from sksurv_lite._curves.protocol import Curves
from sksurv_lite._data.columns import check_same_index, float_frame
from sksurv_lite._data.groups import Grouping, learn_groups
from sksurv_lite._data.outcome import Outcome, without_zero_weights
from sksurv_lite._data.table import Table
from sksurv_lite._data.target import check_target
from sksurv_lite._risk.jackknife import check_enough_subjects
from sksurv_lite._risk.life_table import Counts, LifeTable
from sksurv_lite.base import SurvivalEstimator
from sksurv_lite.nonparametric._tables import Columns


class ByGroup(SurvivalEstimator):
    """A curve for each group that `by` forms, and last the pooled one, for unseen groups."""

    by: Any

    def score(self, X: Any, y: Any, sample_weight: Any = None) -> float:
        """Return Harrell's concordance index of `predict`, which is 0.5 without `by`.

        The parameters are those of `fit`. With intervals, the pairs are those whose order is known.
        """
        if X is None and self.by is None:
            X = np.empty((len(y), getattr(self, "n_features_in_", 1)))
        return super().score(X, y, sample_weight)

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = True
        tags.no_validation = self.by is None
        return tags

    def _read_groups(self, X: Any, y: Any, sample_weight: Any) -> tuple[Outcome, Ints | None]:
        """Return the rows that have weight, and their groups if there is a `by`."""
        self._grouping: Grouping | None = None
        groups = None
        if X is None and self.by is None:
            check_same_index(y=y, sample_weight=sample_weight)
            outcome, _ = without_zero_weights(check_target(y, sample_weight, self._kinds))
            for name in ("n_features_in_", "feature_names_in_", "_subjects", "_labels"):
                self.__dict__.pop(name, None)
        else:
            table, outcome = self._read_rows(X, y, sample_weight)
            outcome, used = without_zero_weights(outcome)
            if positions := table.find(self.by, "by"):
                self._grouping, groups = learn_groups(table, positions, used)
        return outcome, groups

    def _curves_of(self, groups: Ints) -> Curves:
        raise NotImplementedError

    def _curves(self, X: Any) -> Curves:  # type: ignore[override]
        return self._curves_of(self._groups(X))

    def _groups(self, X: Any) -> Ints:
        self._check_fitted()
        if self._grouping is None:
            return np.zeros(1 if X is None else Table(X).n_rows, np.intp)
        return self._grouping.assign(self._read_table(X))

    def _frame(self, columns: Columns, groups: Ints | None = None, **labels: Any) -> pd.DataFrame:
        """Put the group's levels and `labels` before the columns.

        By default all groups have as many lines.
        """
        frame, leading = float_frame(columns), list(labels.items())
        if self._grouping is not None:
            levels = self._grouping.labels
            if groups is None:
                groups = np.arange(len(levels)).repeat(len(frame) // len(levels))
            leading[:0] = [(str(name), own.array.take(groups)) for name, own in levels.items()]
        for position, (name, values) in enumerate(leading):
            frame.insert(position, name, values, allow_duplicates=True)
        return frame


def warn_of_total_loss(times: Floats) -> None:
    """Warn of the `times`, if any, at which a curve reaches 0 before other rows enter."""
    if len(times):
        warn(
            f"A curve reaches 0 at time {times.min():g}, where all the few rows then at risk have "
            "the event, though others enter later. It stays at 0 and says nothing of them. Predict "
            f"with given={times.max():g} or later for the curve of those who last that long, or "
            "start follow-up at a time when more rows are at risk."
        )


class CountedByGroup(ByGroup):
    """The estimators that count who is at risk, and so have a life table."""

    _life_table: LifeTable
    # Format 1 did not record whether counts are sums of weights, or a subject is in two groups.
    _is_weighted = _shares_subjects = False

    def __init__(
        self, *, by: Any = None, conf_type: str = "log-log", robust: bool | None = None
    ) -> None:
        self.by = by
        self.conf_type = conf_type
        self.robust = robust

    def _count(self, outcome: Outcome, groups: Ints | None, product_limit: bool) -> list[Counts]:
        """Learn the curves of any event. Return the groups' counts, then any for the pooled one."""
        check_option("conf_type", self.conf_type, CONF_TYPES)
        check_option("robust", self.robust, (None, True, False))
        pooled = Counts(outcome, None, product_limit)
        counts, self._baselines, self._risk = [pooled], _steps(pooled), np.ones(1)
        self.event_times_ = self._baselines.times[1:].copy()
        if groups is not None:
            counts = [Counts(outcome, groups, product_limit), pooled]
            self._baselines = _steps(counts[0]).followed_by(self._baselines)
            self._risk = np.append(_observed_over_expected(pooled, groups), 1.0)
        self.robust_ = outcome.needs_robust_variance if self.robust is None else bool(self.robust)
        self._is_weighted = bool((outcome.weight != 1).any())
        self._shares_subjects = _shares_subjects(outcome.subject, groups)
        if self.robust_:
            check_enough_subjects(outcome, groups)
        if product_limit and outcome.entry is not None:
            slots, is_lost = counts[0].slots, counts[0].jumps == 1
            is_lost[slots.bounds[1:] - 1] = False
            warn_of_total_loss(slots.times[is_lost])
        return counts

    def _horizon(self, horizon: float | None) -> float:
        """Check a horizon. The default is the latest time to which every group was followed."""
        horizon = self._life_table.ends.min() if horizon is None else horizon
        check_number("horizon", horizon)
        return horizon

    def _frame(self, columns: Columns, groups: Ints | None = None, **labels: Any) -> pd.DataFrame:
        frame = super()._frame(columns, groups, **labels)
        return label_variance(frame, "robust" if self.robust_ else "model-based")


def _steps(counts: Counts) -> Baselines:
    slots, log_drops = counts.slots, counts.log_drops if counts.product_limit else None
    return make_baselines(
        slots.times, slots.bounds, counts.jumps, log_drops, slots.ends, counts.outcome.begin
    )


def _observed_over_expected(pooled: Counts, groups: Ints) -> Floats:
    """Compare groups as the log-rank test does, which is fair to unequal follow-up."""
    outcome = pooled.outcome
    observed = np.bincount(groups, outcome.weight * outcome.event)
    expected = np.bincount(groups, outcome.weight * pooled.slots.gathered(pooled.jumps))
    return np.divide(observed, expected, out=np.ones(len(expected)), where=expected > 0)


def _shares_subjects(subject: Ints | None, groups: Ints | None) -> bool:
    if subject is None or groups is None:
        return False
    group_of = np.empty(subject.max() + 1, np.intp)
    group_of[subject] = groups
    return bool((group_of[subject] != groups).any())
