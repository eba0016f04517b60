"""Turnbull's estimator, for events that are known only to lie between two times."""

from typing import Any, Self

import numpy as np
import pandas as pd
from sklearn.exceptions import ConvergenceWarning

from sksurv_lite._core.checks import check_number, warn
from sksurv_lite._core.state import atomic
from sksurv_lite._core.ties import distinct_times, just_after
from sksurv_lite._core.typing import Floats, Ints
from sksurv_lite._curves.proportional import Baselines, make_baselines
from sksurv_lite._curves.sloped import SlopedCurves
from sksurv_lite._data.outcome import INTERVAL, RIGHT
from sksurv_lite._data.times import check_times
from sksurv_lite.nonparametric._by_group import ByGroup, warn_of_total_loss
from sksurv_lite.nonparametric._npmle import Estimate, estimate
from sksurv_lite.nonparametric._tables import check_lines


class Turnbull(ByGroup):
    """The non-parametric survival curve of interval-censored events, overall or by group.

    The data say how far the curve falls in each of some `intervals`, but not where inside them.
    Predictions spread each fall evenly, so the curve is a straight line there, and `summary` gives
    the range that fits as well. With exact and right-censored times it is the Kaplan-Meier curve.
    It has no standard errors, as its error is not normal: for those, fit a parametric model.

    Parameters
    ----------
    by : str, int or list of them, optional
        The columns of X that form groups. Without it X is ignored and may be None.
    tol : float, default=1e-8
        The fit ends when the conditions for the maximum likelihood hold to this relative error.
    max_iter : int, default=10000
        The most rounds, after which it warns.

    Attributes
    ----------
    event_times_ : ndarray of shape (n_times,)
        The upper ends of the intervals in which a curve falls.
    n_iter_ : int
        The rounds that the slowest curve took.

    References
    ----------
    Turnbull (1976), Journal of the Royal Statistical Society B 38, 290-295. Frydman (1994), the
    same, 56, 71-74. Wellner and Zhan (1997), Journal of the American Statistical Association 92,
    945-959.

    Examples
    --------
    >>> from sksurv_lite import make_interval_target
    >>> y = make_interval_target(lower=[0, 2, 3, 6], upper=[2, 5, 6, None])
    >>> Turnbull().fit(None, y).predict_survival_function(None, [2, 4, 5]).round(2)
    array([[0.75, 0.5 , 0.25]])
    """

    _kinds = (RIGHT, INTERVAL)

    def __init__(self, *, by: Any = None, tol: float = 1e-8, max_iter: int = 10_000) -> None:
        self.by = by
        self.tol = tol
        self.max_iter = max_iter

    @atomic
    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        """Estimate the curve of each group.

        Parameters
        ----------
        X : array-like or DataFrame of shape (n_samples, n_features), or None
            Only the columns in `by` are read.
        y : structured array of shape (n_samples,)
            The target, from `make_interval_target` or `make_target`.
        sample_weight : array-like of shape (n_samples,), optional
            The weight of each row.

        Returns
        -------
        self
        """
        check_number("tol", self.tol, strict=True)
        check_number("max_iter", self.max_iter, 1, integer=True)
        outcome, groups = self._read_groups(X, y, sample_weight)
        fits = [estimate(outcome, groups, self.tol, self.max_iter)]
        self._baselines, self._lower = _steps(fits[0], outcome.begin)
        self.event_times_ = distinct_times(fits[0].upper[fits[0].drops > 0])
        if groups is not None:
            fits.append(estimate(outcome, None, self.tol, self.max_iter))
            pooled, lower = _steps(fits[1], outcome.begin)
            self._baselines = self._baselines.followed_by(pooled)
            self._lower = np.append(self._lower, lower)
        self.n_iter_ = max(1, *(fit.n_iter for fit in fits))
        if not (violation := np.max([fit.violation for fit in fits])) <= self.tol:
            warn(
                f"Turnbull did not converge in {self.max_iter} rounds: its error is still "
                f"{violation:.1g}, against tol={self.tol:g}. Raise max_iter or tol.",
                ConvergenceWarning,
            )
        warn_of_total_loss(fits[0].upper[fits[0].is_outlived])
        return self

    def predict(self, X: Any, *, cause: Any = None) -> Floats:
        """Predict risk: the mean chance of the event over quantiles of `event_times_`.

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
        self._check_fitted()
        return self._risk_from_curves(X) if len(self.event_times_) else 0.0 * self._groups(X)

    def intervals(self) -> pd.DataFrame:
        """Return the intervals (lower, upper] in which each group's curve falls.

        Returns
        -------
        DataFrame
            The columns of `by`, then `lower`, `upper`, the `probability` of the event between
            them, and `survival` at `upper`. Equal ends are an exact time.
        """
        groups, steps = self._own_steps()
        survival = np.exp(-self._baselines.log_drop)
        columns = {"lower": self._lower[steps], "upper": self._baselines.times[steps]}
        columns |= {"probability": survival[steps - 1] - survival[steps]}
        return self._frame(columns | {"survival": survival[steps]}, groups)

    def summary(self, times: Any = None) -> pd.DataFrame:
        """Return the survival of each group, with the range that fits the data equally well.

        Parameters
        ----------
        times : float or array-like, optional
            Where to read the curves. The default is the upper end of each of the `intervals`.

        Returns
        -------
        DataFrame
            The columns of `by`, then `time`, `survival`, `least` and `most`. The last two differ
            only inside an interval, and are no confidence band. All are NaN past the end of a
            group's follow-up.
        """
        groups, steps = self._own_steps()
        if times is None:
            time = self._baselines.times[steps]
        else:
            times = check_times(times)
            check_lines(self._n_groups * len(times))
            time = np.tile(times, self._n_groups)
            groups = np.arange(self._n_groups).repeat(len(times))
        curves = SlopedCurves(self._baselines, self._lower, groups)
        step, share, log_drop = (part[:, 0] for part in curves.locate(just_after(time[:, None])))
        drops = log_drop, *self._baselines.log_drop[np.array([step + (share > 0), step])]
        survival, least, most = np.exp(-np.array(drops))
        is_unknown = (time > just_after(curves.end)) & (survival > 0)
        columns = {"survival": survival, "least": least, "most": most}
        columns = {name: np.where(is_unknown, np.nan, values) for name, values in columns.items()}
        return self._frame({"time": time} | columns, groups)

    @property
    def _n_groups(self) -> int:
        return 1 if self._grouping is None else len(self._grouping.combinations)

    def _own_steps(self) -> tuple[Ints, Ints]:
        """Return the group and the position of each step, but for those of the pooled curve."""
        self._check_fitted()
        bounds = self._baselines.bounds[: self._n_groups + 1]
        steps = np.flatnonzero(np.isfinite(self._baselines.times[: bounds[-1]]))
        return np.searchsorted(bounds, steps, side="right") - 1, steps

    def _curves_of(self, groups: Ints) -> SlopedCurves:
        return SlopedCurves(self._baselines, self._lower, groups)


def _steps(fit: Estimate, begin: float) -> tuple[Baselines, Floats]:
    """Return the curves as steps at the upper ends, and the lower end of each step."""
    jumps = -np.expm1(-fit.drops)
    baselines = make_baselines(fit.upper, fit.bounds, jumps, fit.drops, fit.ends, begin)
    lower = np.zeros(len(baselines.times))
    lower[np.isfinite(baselines.times)] = fit.lower[jumps > 0]
    return baselines, lower
