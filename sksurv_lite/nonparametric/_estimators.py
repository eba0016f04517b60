"""The Kaplan-Meier and Nelson-Aalen estimators."""

from typing import Any, ClassVar, Self

import numpy as np
import pandas as pd

from sksurv_lite._core.checks import check_number
from sksurv_lite._core.intervals import survival_band
from sksurv_lite._core.state import atomic
from sksurv_lite._core.typing import Floats, Ints
from sksurv_lite._curves.proportional import ProportionalCurves
from sksurv_lite._data.times import check_times
from sksurv_lite.nonparametric import _tables
from sksurv_lite.nonparametric._by_group import CountedByGroup


class _CurveByGroup(CountedByGroup):
    _product_limit: ClassVar[bool]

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
        counts = self._count(*self._read_groups(X, y, sample_weight), self._product_limit)[0]
        self._life_table = counts.life_table(self.robust_)
        return self

    def predict(self, X: Any, *, cause: Any = None) -> Floats:
        """Predict risk: the events seen in the row's group over those the pooled curve expects.

        Parameters
        ----------
        X : array-like or DataFrame of shape (n_samples, n_features), or None
            Without `by`, None stands for one row.
        cause : None
            Only a model of competing causes takes one.

        Returns
        -------
        ndarray of shape (n_samples,)
        """
        self._refuse_cause(cause)
        groups = self._groups(X)
        return self._risk[groups]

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
            A row that its subject's next row continues is not counted as censored.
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
        return self._frame(
            _tables.restricted_means(self._life_table, self._horizon(horizon), level)
        )

    def _curves_of(self, groups: Ints) -> ProportionalCurves:
        return ProportionalCurves(self._baselines, groups, np.ones(len(groups)))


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

    References
    ----------
    Kaplan and Meier (1958), Journal of the American Statistical Association 53, 457-481.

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

    References
    ----------
    Aalen (1978), Annals of Statistics 6, 701-726.

    Examples
    --------
    >>> from sksurv_lite import make_target
    >>> y = make_target(time=[1, 2, 3, 4], event=[1, 0, 1, 0])
    >>> NelsonAalen().fit(None, y).predict_cumulative_hazard_function(None, [1, 3])
    array([[0.25, 0.75]])
    """

    _product_limit = False
