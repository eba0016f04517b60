"""The Royston-Parmar spline model."""

from collections.abc import Sequence
from typing import Any

import numpy as np
lazy from scipy.interpolate import CubicSpline

from sksurv_lite._core.checks import check_number, check_option, check_size, warn
from sksurv_lite._core.typing import Bools, Floats
from sksurv_lite._data.outcome import Outcome
from sksurv_lite._data.table import Table
from sksurv_lite._losses.censoring import CensoredLikelihood, Kind, middle_times
from sksurv_lite._losses.distributions import EXTREME_VALUE, LOGISTIC, NORMAL, Error
from sksurv_lite._losses.spline import LEVEL, RISE, TO_ENTRY, Transformed
from sksurv_lite._solvers.problem import Part
from sksurv_lite.parametric._base import SmoothRegression
from sksurv_lite.parametric._equations import Equation
from sksurv_lite.parametric._knots import place_knots
from sksurv_lite.parametric._spline_curves import SplineCurves

_SCALES: dict[str, tuple[Error, str | None]] = {
    "hazard": (EXTREME_VALUE, "hazard_ratio"),
    "odds": (LOGISTIC, "odds_ratio"),
    "normal": (NORMAL, None),
}
_MOST_KNOTS = 100
# A fit is announced if keeping its curves from rising moves their mean by more than this.
_LARGEST_REPAIR = 0.01


class RoystonParmar(SmoothRegression):
    """Regression in which a transform of survival is `spline(log time) + X @ coef`.

    The spline is a natural cubic one. Where it would fall, the predicted curve stays level, so
    survival never rises.

    Parameters
    ----------
    n_knots : int, default=3
        The number of inner knots, at quantiles of the log event times as in R's flexsurv. With 0
        the model is Weibull, log-logistic or log-normal. Few distinct times get fewer knots.
    scale : {"hazard", "odds", "normal"}, default="hazard"
        The transform: the log cumulative hazard, the log odds of the event, or its probit.
    time_varying : column or list of columns, optional
        Columns of X whose effect is a spline of log time too.
    alpha, l1_ratio, standardize, robust, formula, offset, tol, max_iter
        As in `CoxPH`. The penalty covers `coef_` and the terms of `time_varying`.

    Attributes
    ----------
    coef_ : ndarray of shape (n_terms,)
        A positive coefficient means an earlier event. For a time-varying term it is the mean
        effect over the event times.
    knots_ : ndarray
        The knots as log times, with the two at the boundary.
    intercept_ : float
        flexsurv's gamma0. The spline's other coefficients are the rows "gamma1", ... of `summary`.
    coef_names_, covariance_, log_likelihood_, aic_, bic_, robust_, n_iter_, event_times_
        As in `CoxPH`.

    References
    ----------
    Royston and Parmar (2002). Flexible parametric proportional-hazards and proportional-odds
    models for censored survival data, with application to prognostic modelling and estimation of
    treatment effects. Statistics in Medicine 21.

    Examples
    --------
    >>> from sksurv_lite.datasets import load_rossi
    >>> X, y = load_rossi()
    >>> print(RoystonParmar().fit(X, y).summary().loc["fin", "hazard_ratio"].round(2))
    0.68
    """

    def __init__(
        self,
        *,
        n_knots: int = 3,
        scale: str = "hazard",
        time_varying: Any = None,
        alpha: float = 0.0,
        l1_ratio: float = 0.0,
        standardize: bool = True,
        robust: bool | None = None,
        formula: str | None = None,
        offset: Any = None,
        tol: float = 1e-7,
        max_iter: int = 100,
    ) -> None:
        self.n_knots = n_knots
        self.scale = scale
        self.time_varying = time_varying
        self.alpha = alpha
        self.l1_ratio = l1_ratio
        self.standardize = standardize
        self.robust = robust
        self.formula = formula
        self.offset = offset
        self.tol = tol
        self.max_iter = max_iter

    def predict(self, X: Any, *, cause: Any = None) -> Floats:
        """Predict risk: `X @ coef_`, less that of the average training row.

        Parameters
        ----------
        X : array-like or DataFrame of shape (n_samples, n_features)
            The rows to predict for.
        cause : None
            Only a model of competing causes takes one.

        Returns
        -------
        ndarray of shape (n_samples,)
        """
        self._refuse_cause(cause)
        return self._linear_predictor(self._read_table(X))

    def _read_parameters(self) -> None:
        check_number("n_knots", self.n_knots, 0, _MOST_KNOTS, integer=True)
        check_option("scale", self.scale, _SCALES)
        self._scale = self.scale

    def _other_columns(self) -> tuple[str, Any] | None:
        return None if self.time_varying is None else ("time_varying", self.time_varying)

    def _likelihood(self, outcome: Outcome) -> CensoredLikelihood:
        """Learn the basis too.

        Each of its splines is 1 at one knot and 0 at the others, less its mean over the events.
        That suits the solver in any unit of time. Only the summary is in flexsurv's basis.
        """
        self._knots = place_knots(outcome, self.n_knots)
        self.knots_ = self._knots.copy()  # so that `knots_ /= 365` changes no prediction
        self._at_knots = np.eye(len(self._knots))[:, 1:]
        at_events = self._basis(np.log(middle_times(outcome)[outcome.event]))
        self._at_knots -= np.average(at_events, axis=0, weights=outcome.weight[outcome.event])
        return CensoredLikelihood(outcome, Transformed(_SCALES[self._scale][0]), log_time=True)

    def _spline(self) -> CubicSpline:
        return CubicSpline(self._knots, self._at_knots, bc_type="natural")

    def _basis(self, log_time: Floats, order: int = 0) -> Floats:
        """Return the splines or their slopes. They go straight on beyond the boundary knots."""
        spline, inside = self._spline(), np.clip(log_time, self._knots[0], self._knots[-1])
        values = spline(inside, order)
        if order == 0:
            rows = np.flatnonzero(inside != log_time)
            values[rows] += (log_time - inside)[rows, None] * spline(inside[rows], 1)
        return values

    def _equations(self) -> list[Equation]:
        varies = self._other is not None
        slopes = (Equation(f"gamma{j}", varies) for j in range(1, len(self._knots)))
        return [Equation("(Intercept)"), *slopes]

    def _starts(self, likelihood: CensoredLikelihood, outcome: Outcome) -> list[float]:
        """Start from the straight line of the best constant hazard."""
        rises = self._knots[1:] - self._knots[0]
        return [self._knots[0] - likelihood.origin - self._at_knots[0] @ rises, *rises]

    def _parts(self, likelihood: CensoredLikelihood, other: Floats) -> tuple[Part, ...]:
        width = (len(self._knots) - 1) * (1 + other.shape[1])
        check_size(len(other), 3 * width, "The splines", "Use fewer knots or time-varying columns.")
        exact, left, between = map(likelihood.rows_of, (Kind.EXACT, Kind.LEFT, Kind.INTERVAL))
        first, late = likelihood.lower + likelihood.origin, likelihood.late
        first[left] = likelihood.upper[left] + likelihood.origin
        level = self._basis(first)
        bases = {LEVEL: level, RISE: np.zeros(level.shape)}
        bases[RISE][exact] = self._basis(first[exact], 1)
        at_upper = self._basis(likelihood.upper[between] + likelihood.origin)
        bases[RISE][between] = at_upper - level[between]
        if len(late):
            bases[TO_ENTRY] = np.zeros(level.shape)
            bases[TO_ENTRY][late] = self._basis(likelihood.entry + likelihood.origin) - level[late]
        if other.size:
            terms = np.column_stack([np.ones(len(other)), other])[:, None]
            bases = {k: (b[:, :, None] * terms).reshape(-1, width) for k, b in bases.items()}
        return Part(LEVEL, 0), *(Part(k, 1, basis) for k, basis in bases.items())

    def _curves_from(self, predictors: Sequence[Floats]) -> SplineCurves:
        pieces = np.einsum("dpj,jn->npd", self._spline().c, np.array(predictors[1:]))
        error = _SCALES[self._scale][0]
        return SplineCurves.from_pieces(error, self._knots, pieces, predictors[0], self._end)

    def _ratio_name(self) -> str | None:
        return _SCALES[self._scale][1]

    def _unstandardised(self, coef: Floats, extras: Floats) -> Floats:
        """Also change to flexsurv's basis, by matching the two at the knots."""
        extras, knots = super()._unstandardised(coef, extras), self._knots
        cubes = np.maximum(knots[:, None] - knots, 0) ** 3
        shares = (knots[-1] - knots[1:-1]) / (knots[-1] - knots[0])
        theirs = np.column_stack([knots**0, knots, cubes[:, 1:-1] - shares * cubes[:, :1]])
        change = np.linalg.solve(theirs, self._at_knots)
        by_spline = extras[1:].reshape(len(knots) - 1, -1, extras.shape[1])
        changed = np.tensordot(change, by_spline, 1)
        return np.vstack([extras[0] + changed[0, 0], changed[1:].reshape(extras[1:].shape)])

    def _finish(self, table: Table, outcome: Outcome, used: Bools | None) -> None:
        super()._finish(table, outcome, used)
        rows = np.arange(table.n_rows) if used is None else np.flatnonzero(used)
        if self._other is None and not self._curves_from([*self._extras[:, None]]).ever_falls():
            return
        curves = self._curves_of(table.take(rows[:: len(rows) // 500 + 1]))
        assert isinstance(curves, SplineCurves)
        if (repair := curves.repair().mean(axis=0).max()) > _LARGEST_REPAIR:
            warn(
                f"The fitted spline falls where no event holds it up, so survival would rise by "
                f"{repair:.2g}. Predictions stay level there, but the log-likelihood flatters the "
                "model. Use fewer knots or time-varying columns."
            )
