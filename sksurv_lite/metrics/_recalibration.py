"""Calibration without groups: a regression of what happened by a time on what was predicted."""

from typing import Any, NamedTuple

import numpy as np
import pandas as pd
lazy from scipy.optimize import minimize

from sksurv_lite._core.checks import check_number, warn
from sksurv_lite._core.intervals import critical_value
from sksurv_lite._core.typing import Floats
from sksurv_lite._risk.pairs import UndefinedScoreError
from sksurv_lite.metrics._cohort import read_cohort
from sksurv_lite.metrics._errors import covariance, estimates_table, standard_error
from sksurv_lite.metrics._inputs import read_survival_at, read_time
from sksurv_lite.metrics._quantiles import weighted_quantiles
from sksurv_lite.metrics._status import Known, status_at

# A prediction of 0 or 1 has no log(-log S), so predictions are kept this far from both.
_MARGIN = 1e-6
# Past this log(-log S), in either direction, the chance of the event is 0 or 1 for any purpose.
_LIMIT = 30
_N_POINTS = 100


def calibration_summary(
    y_true: Any,
    survival: Any,
    time: float,
    *,
    given: Any = None,
    cause: Any = None,
    n_knots: int = 3,
    sample_weight: Any = None,
    level: float = 0.95,
) -> pd.DataFrame:
    """Sum up calibration at one time in three numbers.

    - `observed_over_expected`: the Kaplan-Meier risk over the mean predicted risk. Above 1, the
      model predicts too few events.
    - `slope`: the coefficient of log(-log S) in a complementary log-log regression of the event by
      `time`, weighted for censoring. Below 1, the predictions are too extreme.
    - `ici`: the integrated calibration index, which is the mean distance between the predictions
      and `smooth_calibration_curve`. 0 is perfect.

    Parameters
    ----------
    y_true : structured array of shape (n_samples,)
        The target. With entry times it needs `given`.
    survival : array-like of shape (n_samples,) or (n_samples, 1)
        The predicted chance of lasting beyond `time`, or 1 less the incidence of `cause`.
    time : float
        The horizon, which counts from `given`.
    n_knots : int, default=3
        The knots of the natural spline behind the smooth curve. 2 gives a straight line.
    given, cause, sample_weight, level
        As in `brier_score`.

    Returns
    -------
    DataFrame
        Those three lines, with the columns `estimate, se, lower, upper`. The slope is NaN, with a
        warning, if all predictions are equal or they part the cases from the rest perfectly.

    References
    ----------
    Austin, Harrell and van Klaveren, Statistics in Medicine 39 (2020), for the index.

    Examples
    --------
    >>> from sksurv_lite import CoxPH
    >>> from sksurv_lite.datasets import load_rossi
    >>> X, y = load_rossi()
    >>> survival = CoxPH().fit(X, y).predict_survival_function(X, 40)
    >>> calibration_summary(y, survival, 40)["estimate"].round(1).tolist()[0]
    1.0
    """
    survival, known = _read(y_true, survival, time, given, cause, sample_weight)
    subject, predicted = known.status.cohort.truth.subject, 1 - survival
    observed, on_observed = known.mean(known.is_case)
    if (expected := known.share @ predicted) == 0:
        raise ValueError("survival is 1 in every row, so no event is expected at all.")
    ratio = observed / expected
    on_ratio = (on_observed - ratio * known.share * (predicted - expected)) / expected

    line = _Spline.through(survival, known.share, 2)
    if len(line.knots) < 2:
        warn("All the predictions are equal, so the calibration slope is NaN.")
        slope, on_slope = np.nan, np.full(len(survival), np.nan)
    else:
        fit = _regress(line.basis(survival), known)
        slope, on_slope = fit.coef[1] / line.width, fit.influence[:, 1] / line.width

    basis = _Spline.through(survival, known.share, n_knots).basis(survival)
    fit = _regress(basis, known)
    hazard = _hazard(basis @ fit.coef)
    gap = survival - np.exp(-hazard)
    ici = known.share @ np.abs(gap)
    gradient = (known.share * np.sign(gap) * hazard * np.exp(-hazard)) @ basis
    on_ici = known.share * (np.abs(gap) - ici) + fit.influence @ gradient

    errors = [standard_error(influence, subject) for influence in (on_ratio, on_slope, on_ici)]
    table = estimates_table([ratio, slope, ici], errors, level)
    table.index = pd.Index(["observed_over_expected", "slope", "ici"])
    stretch = np.exp(critical_value(level) * errors[0] / ratio)
    table.loc["observed_over_expected", ["lower", "upper"]] = ratio / stretch, ratio * stretch
    # Noise alone makes a distance positive, so the lower bound allows for all the curve's error.
    spread = hazard * np.exp(-hazard) * fit.errors(basis)
    table.loc["ici", "lower"] = np.maximum(ici - critical_value(level) * (known.share @ spread), 0)
    return table


def smooth_calibration_curve(
    y_true: Any,
    survival: Any,
    time: float,
    *,
    given: Any = None,
    cause: Any = None,
    n_knots: int = 3,
    sample_weight: Any = None,
    level: float = 0.95,
) -> pd.DataFrame:
    """Return observed survival as a smooth function of predicted survival.

    The curve is a complementary log-log regression of the event by `time` on a natural spline of
    log(-log S), weighted for censoring. The parameters are those of `calibration_summary`.

    Returns
    -------
    DataFrame
        Up to 100 values of `predicted` survival, from its 1st to its 99th percentile, with the
        `estimate, se, lower, upper` of the observed survival at each.

    References
    ----------
    Austin, Harrell and van Klaveren, Statistics in Medicine 39 (2020), for the idea. They smooth by
    hazard regression.

    Examples
    --------
    >>> from sksurv_lite import CoxPH
    >>> from sksurv_lite.datasets import load_rossi
    >>> X, y = load_rossi()
    >>> survival = CoxPH().fit(X, y).predict_survival_function(X, 40)
    >>> smooth_calibration_curve(y, survival, 40).columns.tolist()
    ['predicted', 'estimate', 'se', 'lower', 'upper']
    """
    survival, known = _read(y_true, survival, time, given, cause, sample_weight)
    return smooth_table(survival, known, level, n_knots)


def smooth_table(survival: Floats, known: Known, level: float, n_knots: int = 3) -> pd.DataFrame:
    """Return the smooth calibration curve of the cohort's predictions."""
    spline = _Spline.through(survival, known.share, n_knots)
    fit = _regress(spline.basis(survival), known)
    low, high = weighted_quantiles(survival, known.share, np.array([0.01, 0.99]))
    predicted = np.unique(np.linspace(low, high, _N_POINTS))
    basis = spline.basis(predicted)
    middle, error = basis @ fit.coef, fit.errors(basis)
    hazard, margin = _hazard(middle), critical_value(level) * error
    columns = {
        "predicted": predicted,
        "estimate": np.exp(-hazard),
        "se": hazard * np.exp(-hazard) * error,
        "lower": np.exp(-_hazard(middle + margin)),
        "upper": np.exp(-_hazard(middle - margin)),
    }
    return pd.DataFrame(columns, copy=False)


def _read(
    y: Any, survival: Any, time: float, given: Any, cause: Any, sample_weight: Any
) -> tuple[Floats, Known]:
    cohort = read_cohort(y, sample_weight, given, cause, survival=survival)
    return read_survival_at(survival, cohort), status_at(cohort, read_time(time)).at(0)


class _Spline(NamedTuple):
    """A natural cubic spline of log(-log S)."""

    knots: Floats

    @classmethod
    def through(cls, survival: Floats, weight: Floats, n_knots: int) -> _Spline:
        """Place the knots at quantiles. Where predictions tie there may be fewer."""
        check_number("n_knots", n_knots, 2, 10, integer=True)
        values, edge = _link(survival), 0.1 if n_knots <= 3 else 0.05
        knots = np.unique(weighted_quantiles(values, weight, np.linspace(edge, 1 - edge, n_knots)))
        return cls(knots if len(knots) > 1 else np.unique([values.min(), values.max()]))

    @property
    def width(self) -> float:
        """The distance between the outer knots, which is the unit of the basis."""
        return float(self.knots[-1] - self.knots[0]) or 1.0

    def basis(self, survival: Floats) -> Floats:
        """Return a constant, the line, and one column for each inner knot."""
        knots = (self.knots - self.knots[0]) / self.width
        x = (_link(survival) - self.knots[0]) / self.width

        def beyond(knot: float) -> Floats:
            excess = np.maximum(x - knot, 0)
            return excess * excess * excess

        bends = [beyond(k) - (1 - k) * beyond(0) - k * beyond(1) for k in knots[1:-1]]
        return np.column_stack([np.ones(len(x)), x, *bends][: len(knots)])


class _Fit(NamedTuple):
    coef: Floats
    influence: Floats  # of each row on each coefficient
    covariance: Floats

    def errors(self, basis: Floats) -> Floats:
        """Return the standard error of the linear predictor at each line of `basis`."""
        return np.sqrt(((basis @ self.covariance) * basis).sum(axis=1))


def _regress(basis: Floats, known: Known) -> _Fit:
    """Fit the complementary log-log regression of being a case. It is NaN if it has no maximum."""
    weight, is_case = known.weight, known.is_case
    if not (weight[is_case].any() and weight[~is_case].any()):
        raise UndefinedScoreError(
            "Calibration needs an event by `time`, and a row that is known to be free of it."
        )

    def loss(coef: Floats) -> tuple[float, Floats]:
        value, slope, _ = _loss_by_row(basis @ coef, is_case)
        return float(weight @ value), (weight * slope) @ basis

    def information(coef: Floats) -> Floats:
        return (basis.T * (weight * _loss_by_row(basis @ coef, is_case)[2])) @ basis

    start = np.zeros(basis.shape[1])
    start[0] = _link(weight @ ~is_case)
    settings = {"gtol": 1e-6 * min(weight @ is_case, weight @ ~is_case), "maxiter": 60}
    coef = minimize(
        loss, start, jac=True, hess=information, method="trust-exact", options=settings
    ).x
    inverse = np.linalg.pinv(information(coef), hermitian=True)
    slopes = basis.T * (-weight * _loss_by_row(basis @ coef, is_case)[1])
    # On the way to infinity the gradient vanishes, but Newton's next step does not.
    step = inverse @ slopes.sum(axis=1)
    coef = coef + step
    if np.abs(basis @ step).max() > 1e-2 or loss(coef)[0] < 1e-9:
        warn(
            "The predictions part the cases from the rest, in all or some of their range, so the "
            "calibration curve has no estimate and is NaN. Use more rows, or fewer knots."
        )
        coef, inverse = coef * np.nan, inverse * np.nan
    influence = np.column_stack([known.influence(column) for column in slopes]) @ inverse
    return _Fit(coef, influence, covariance(influence, known.status.cohort.truth.subject))


def _loss_by_row(predictor: Floats, is_case: Any) -> tuple[Floats, Floats, Floats]:
    """Return minus the log-likelihood of each row, and its first two derivatives."""
    hazard = _hazard(predictor)
    risk = -np.expm1(-hazard)
    rate = hazard / risk
    pull = rate * np.exp(-hazard)
    return (
        np.where(is_case, -np.log(risk), hazard),
        np.where(is_case, -pull, hazard),
        np.where(is_case, pull * (rate - 1), hazard),
    )


def _link(survival: Any) -> Floats:
    return np.log(-np.log(np.clip(survival, _MARGIN, 1 - _MARGIN)))


def _hazard(predictor: Floats) -> Floats:
    return np.exp(np.clip(predictor, -_LIMIT, _LIMIT))
