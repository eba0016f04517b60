"""The Kaplan-Meier and Nelson-Aalen estimators."""

from typing import Any, ClassVar, Self

import numpy as np
import pandas as pd
from sklearn.utils import Tags

from sksurv_lite._core.checks import check_number, check_option
from sksurv_lite._core.intervals import CONF_TYPES, label_variance, survival_band
from sksurv_lite._core.state import atomic
from sksurv_lite._core.typing import Floats, Ints
from sksurv_lite._curves.proportional import Baselines, ProportionalCurves, make_baselines
from sksurv_lite._data.columns import float_frame
from sksurv_lite._data.features import Table
from sksurv_lite._data.groups import Grouping, learn_groups
from sksurv_lite._data.outcome import without_zero_weights
from sksurv_lite._data.target import check_target
from sksurv_lite._data.times import check_times
from sksurv_lite._risk.life_table import Counts
from sksurv_lite.base import SurvivalEstimator
from sksurv_lite.nonparametric import _tables


class _CurveByGroup(SurvivalEstimator):
    _product_limit: ClassVar[bool]

    def __init__(
        self, *, by: Any = None, conf_type: str = "log-log", robust: bool | None = None
    ) -> None:
        self.by = by
        self.conf_type = conf_type
        self.robust = robust

    @atomic
    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        """Estimate the curve of each group.

        Parameters
        ----------
        X : array-like or DataFrame of shape (n_samples, n_features), or None
            Only the columns in `by` are read.
        y : structured array of shape (n_samples,)
            The target, from `make_target`.
        sample_weight : array-like of shape (n_samples,), optional
            The weight of each row.

        Returns
        -------
        self
        """
        check_option("conf_type", self.conf_type, CONF_TYPES)
        check_option("robust", self.robust, (None, True, False))
        self._grouping: Grouping | None = None
        groups = None
        if X is None and self.by is None:
            outcome, _ = without_zero_weights(check_target(y, sample_weight))
            for name in ("n_features_in_", "feature_names_in_"):
                self.__dict__.pop(name, None)
        else:
            table, outcome = self._read_rows(X, y, sample_weight)
            outcome, used = without_zero_weights(outcome)
            if positions := table.find(self.by, "by"):
                self._grouping, groups = learn_groups(table, positions, used)

        pooled = counts = Counts(outcome, None, self._product_limit)
        self._baselines, self._risk = _steps(pooled), np.ones(1)
        self.event_times_ = self._baselines.times[1:].copy()
        if groups is not None:  # the pooled curve comes last, for groups unseen in training
            counts = Counts(outcome, groups, self._product_limit)
            self._baselines = _steps(counts).followed_by(self._baselines)
            self._risk = np.append(_observed_over_expected(pooled, groups), 1.0)
        self.robust_ = outcome.needs_robust_variance if self.robust is None else bool(self.robust)
        self._life_table = counts.life_table(self.robust_)
        return self

    def predict(self, X: Any) -> Floats:
        """Predict risk: the events seen in the row's group over those the pooled curve expects.

        Parameters
        ----------
        X : array-like or DataFrame of shape (n_samples, n_features), or None
            Without `by`, None stands for one row.

        Returns
        -------
        ndarray of shape (n_samples,)
        """
        groups = self._groups(X)
        return self._risk[groups]

    def score(self, X: Any, y: Any, sample_weight: Any = None) -> float:
        """Return Harrell's concordance index of `predict`, which is 0.5 without `by`."""
        if X is None and self.by is None:
            X = np.empty((len(y), getattr(self, "n_features_in_", 1)))
        return super().score(X, y, sample_weight)

    def summary(self, times: Any = None, level: float = 0.95) -> pd.DataFrame:
        """Return the life table of each group.

        Parameters
        ----------
        times : float or array-like, optional
            Where to read the table. `events` and `censored` then count from the next earlier of
            these times. The default is every time at which a row ends.
        level : float, default=0.95
            The coverage of the pointwise band.

        Returns
        -------
        DataFrame
            The columns of `by`, then `time`, `at_risk`, `events`, `censored`, `survival`, `se`,
            `lower` and `upper`. The curve is NaN past the end of a group's follow-up.
            `NelsonAalen` adds `cumulative_hazard` with its own `_se`, `_lower` and `_upper`.
        """
        self._check_fitted()
        if times is None:
            groups, columns, log_drop, variance = _tables.every_time(self._life_table)
        else:
            lines = _tables.chosen_times(self._life_table, check_times(times))
            groups, columns, log_drop, variance = lines
        variance = np.where(np.isnan(log_drop), np.nan, variance)
        columns |= survival_band(log_drop, variance, level, self.conf_type)
        if not self._product_limit:
            with np.errstate(divide="ignore"):
                columns |= {
                    "cumulative_hazard": log_drop,
                    "cumulative_hazard_se": np.sqrt(np.maximum(variance, 0)),
                    "cumulative_hazard_lower": np.log(1 / columns["upper"]),
                    "cumulative_hazard_upper": np.log(1 / columns["lower"]),
                }
        return self._frame(columns, groups)

    def quantiles(self, quantile: Any = 0.5, level: float = 0.95) -> pd.DataFrame:
        """Return the time by which a share of each group has had the event, with its interval.

        Parameters
        ----------
        quantile : float or array-like, default=0.5
            The shares, between 0 and 1.
        level : float, default=0.95
            The coverage of the interval.

        Returns
        -------
        DataFrame
            The columns of `by`, then `quantile`, `time`, `lower` and `upper`: NaN where the curve
            or its band does not get there during follow-up.
        """
        self._check_fitted()
        shares = np.atleast_1d(quantile)
        for share in shares:
            check_number("quantile", share, 0, 1, strict=True)
        return self._frame(_tables.quantiles(self._life_table, shares, level, self.conf_type))

    def restricted_mean(self, horizon: float | None = None, level: float = 0.95) -> pd.DataFrame:
        """Return the mean time that each group survives before a horizon, with its interval.

        Parameters
        ----------
        horizon : float, optional
            The default is the latest time to which every group was followed.
        level : float, default=0.95
            The coverage of the interval.

        Returns
        -------
        DataFrame
            The columns of `by`, then `horizon`, `mean`, `se`, `lower` and `upper`: NaN for a group
            whose curve is unknown at the horizon.
        """
        self._check_fitted()
        horizon = self._baselines.ends.min() if horizon is None else horizon
        check_number("horizon", horizon)
        return self._frame(_tables.restricted_means(self._life_table, horizon, level))

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = True
        tags.no_validation = self.by is None
        return tags

    def _groups(self, X: Any) -> Ints:
        self._check_fitted()
        if self._grouping is None:
            return np.zeros(1 if X is None else Table(X).n_rows, np.intp)
        return self._grouping.assign(self._read_table(X))

    def _curves(self, X: Any) -> ProportionalCurves:  # type: ignore[override]
        groups = self._groups(X)
        return ProportionalCurves(self._baselines, groups, np.ones(len(groups)))

    def _frame(self, columns: _tables.Columns, groups: Ints | None = None) -> pd.DataFrame:
        """Put the group's levels before the columns. By default all groups have as many lines."""
        frame = float_frame(columns)
        if self._grouping is not None:
            labels = self._grouping.labels
            if groups is None:
                groups = np.arange(len(labels)).repeat(len(frame) // len(labels))
            frame = pd.concat([labels.take(groups).reset_index(drop=True), frame], axis=1)
        return label_variance(frame, "robust" if self.robust_ else "model-based")


def _steps(counts: Counts) -> Baselines:
    slots, log_drops = counts.slots, counts.log_drops if counts.product_limit else None
    return make_baselines(
        slots.times, slots.bounds, counts.jumps, log_drops, slots.ends, counts.outcome.begin
    )


def _observed_over_expected(pooled: Counts, groups: Ints) -> Floats:
    """Compare groups as the log-rank test does, which is fair to unequal follow-up."""
    outcome, slots = pooled.outcome, pooled.slots
    hazard = np.concatenate([[0], np.cumsum(pooled.jumps)])
    gathered = hazard[slots.last + 1] - (0 if slots.first is None else hazard[slots.first])
    observed = np.bincount(groups, outcome.weight * outcome.event)
    expected = np.bincount(groups, outcome.weight * gathered)
    return np.divide(observed, expected, out=np.ones(len(expected)), where=expected > 0)


class KaplanMeier(_CurveByGroup):
    """The Kaplan-Meier survival curve, overall or by group.

    As in R, the cumulative hazard that it predicts is the Nelson-Aalen sum, which stays finite.

    Parameters
    ----------
    by : str, int or list of them, optional
        The columns of X that form groups. Without it X is ignored and may be None, which makes a
        baseline model for any search.
    conf_type : {"log-log", "log", "plain"}, default="log-log"
        The scale on which confidence bands are symmetric.
    robust : bool, optional
        Whether to use the infinitesimal jackknife in place of Greenwood's variance. The default
        does so when weights are fractional or a subject has several events.

    Attributes
    ----------
    event_times_ : ndarray of shape (n_times,)
        The distinct event times.
    robust_ : bool
        Whether the variance is the robust one.

    Examples
    --------
    >>> from sksurv_lite import make_target
    >>> y = make_target(time=[1, 2, 3, 4], event=[1, 0, 1, 0])
    >>> KaplanMeier().fit(None, y).predict_survival_function(None, [1, 3]).round(3)
    array([[0.75 , 0.375]])
    """

    _product_limit = True


class NelsonAalen(_CurveByGroup):
    """The Nelson-Aalen cumulative hazard H, overall or by group. Its survival is exp(-H).

    The parameters and attributes are those of `KaplanMeier`.
    """

    _product_limit = False
