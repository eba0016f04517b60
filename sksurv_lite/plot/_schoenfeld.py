"""How each effect of a Cox model moves with time."""

from typing import Any, Self

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
from scipy.interpolate import CubicSpline

from sksurv_lite._core.checks import check_number, listing
from sksurv_lite._core.intervals import critical_value
from sksurv_lite._core.typing import Floats, Ints
from sksurv_lite._data.outcome import Outcome
from sksurv_lite.cox._residuals import TrainingFit
from sksurv_lite.metrics._quantiles import quantile_positions
from sksurv_lite.plot._canvas import (
    PLAIN,
    REFERENCE,
    Curve,
    Display,
    check_count,
    describe_p,
    draw_curve,
)
from sksurv_lite.plot._models import term_groups, term_names
from sksurv_lite.stats._score_tests import revisit, transform_times, trend_tests

_MOST_POINTS = 1500
_PANELS_ACROSS = 3


class SchoenfeldDisplay(Display):
    """Scaled Schoenfeld residuals against time. A flat smooth means proportional hazards.

    Parameters
    ----------
    curves : list of Curve
        The smooth of each term with its band, against transformed time.
    coef : ndarray of shape (n_terms,)
        The constant effects that the model fitted, drawn as dashed lines.
    ticks : Series
        The times to label, indexed by transformed time.
    residuals : DataFrame, optional
        The points to draw: a column for each term, indexed by transformed time.
    tests : DataFrame, optional
        The `p` and `df` to write in each panel, one a row.

    Attributes
    ----------
    axes_ : list of axes
        One for each term. `ax_` is the first.
    lines_ : list of Line2D
        The smooths drawn.

    Examples
    --------
    >>> from sksurv_lite import CoxPH
    >>> from sksurv_lite.datasets import load_gbsg2
    >>> X, y = load_gbsg2()
    >>> display = SchoenfeldDisplay.from_estimator(CoxPH().fit(X, y), X, y, columns="tgrade")
    >>> [curve.label for curve in display.curves]
    ['tgrade[II]', 'tgrade[III]']
    """

    def __init__(
        self,
        curves: list[Curve],
        *,
        coef: Floats,
        ticks: pd.Series,
        residuals: pd.DataFrame | None = None,
        tests: pd.DataFrame | None = None,
    ) -> None:
        self.curves, self.coef, self.ticks, self.residuals = curves, coef, ticks, residuals
        self.tests = tests

    @classmethod
    def from_estimator(
        cls,
        estimator: Any,
        X: Any,
        y: Any,
        *,
        columns: Any = None,
        transform: str = "km",
        sample_weight: Any = None,
        df: int = 4,
        level: float = 0.95,
        residuals: bool = True,
        ax: Any = None,
    ) -> Self:
        """Draw a panel for each term, whose smooth estimates its log hazard ratio at each time.

        The p-value is that of `ph_test`, so the levels of a column, or a spline's terms, share one.

        Parameters
        ----------
        estimator, X, y, transform, sample_weight
            As in `sksurv_lite.stats.ph_test`. The x axis is on the scale of `transform`.
        columns : str or list of str, optional
            Columns or single terms, for at most 21 panels. The default is all.
        df : int, default=4
            The degrees of freedom of the smooth, a natural cubic spline. 2 is a straight line.
        level : float, default=0.95
            The coverage of its pointwise band.
        residuals : bool, default=True
            Whether to draw the points, at most 1,500 of them. The smooth always uses all. Outliers
            become triangles at the edge of the panel, so that they do not flatten it.
        ax : matplotlib axes or array-like of them, optional
            One for each term. The default is a new figure.

        Returns
        -------
        SchoenfeldDisplay
        """
        check_number("df", df, 2, integer=True)
        reach = critical_value(level)
        fit = revisit(estimator, X, y, sample_weight)
        names = term_names(estimator)
        terms = _choose_terms(fit, columns, term_groups(estimator), names)
        scaled, coef = fit.scaled_schoenfeld().iloc[:, terms], fit.model.coef_[terms]
        order = np.argsort(scaled.index.to_numpy(), kind="stable")  # it is by stratum first
        times = scaled.index.to_numpy()[order]
        weight = fit.outcome.weight[fit.likelihood.rows][fit.point.sets.event][order]
        # R scales by the count of events, but it takes their weight to estimate the coefficient.
        values = coef + (scaled.to_numpy()[order] - coef) * weight.mean()
        x = transform_times(times, fit.outcome, transform)

        are_counts = not fit.outcome.has_fractional_weights
        grid, smooth, error = _smooth(x, values, weight, are_counts, df)
        curves = [
            Curve(names[term], grid, middle, middle - reach * se, middle + reach * se)
            for term, middle, se in zip(terms, smooth.T, error.T, strict=True)
        ]
        shown = np.random.default_rng(0).choice(len(x), min(len(x), _MOST_POINTS), replace=False)
        shown.sort()
        points = pd.DataFrame(values[shown], x[shown], [curve.label for curve in curves])
        ticks = _time_ticks(x, times, fit.outcome, transform)
        owners = _owners(fit.model._term_groups())[terms]
        tests = trend_tests(fit, transform).iloc[owners]
        shown_points = points if residuals else None
        return cls(curves, coef=coef, ticks=ticks, residuals=shown_points, tests=tests).plot(ax)

    def plot(self, ax: Any = None) -> Self:
        """Draw on one axes for each term, or on a new figure."""
        self.axes_ = _new_panels(len(self.curves)) if ax is None else list(np.ravel(ax))
        if len(self.axes_) != len(self.curves):
            raise ValueError(
                f"ax has {len(self.axes_)} axes, but each of the {len(self.curves)} term(s) needs "
                f"its own: {listing(curve.label for curve in self.curves)}."
            )
        self.lines_ = []
        for k, (panel, curve) in enumerate(zip(self.axes_, self.curves, strict=True)):
            self._open(panel)
            if self.residuals is not None:
                points = self.residuals.iloc[:, k]
                panel.plot(points.index, points, ".", color="0.7", markersize=3, mew=0, zorder=0)
            panel.axhline(self.coef[k], **REFERENCE | {"color": "0.15"})
            self.lines_.append(draw_curve(panel, curve))
            if self.residuals is not None:
                _keep_outliers_at_the_edge(panel, self.residuals.iloc[:, k], curve, self.coef[k])
            panel.set_xticks(self.ticks.index, [f"{time:g}" for time in self.ticks])
            panel.set(xlabel="Time", ylabel="Log hazard ratio")
            panel.set_title(curve.label, size="medium", pad=16, **PLAIN)
            if self.tests is not None:
                p, df = self.tests.iloc[k][["p", "df"]]
                text = describe_p(p) + (f" ({df:g} df)" if df > 1 else "")
                panel.text(0.5, 1.02, text, ha="center", size="small", transform=panel.transAxes)
        self.ax_ = self.axes_[0]
        return self


def _keep_outliers_at_the_edge(panel: Any, points: pd.Series, curve: Curve, coef: float) -> None:
    """Fit the panel to the band, and to the points within Tukey's fences."""
    first, third = points.quantile([0.25, 0.75])
    usual = points[points.between(first - 1.5 * (third - first), third + 1.5 * (third - first))]
    wanted = np.hstack([usual, np.ravel([curve.lower, curve.upper]), coef])
    margin = 0.06 * (np.ptp(wanted) or 1)
    low, high = wanted.min() - margin, wanted.max() + margin
    panel.set_ylim(low, high)
    for beyond, edge, marker in ((points < low, low, "v"), (points > high, high, "^")):
        heights = np.full(beyond.sum(), edge + (margin if edge == low else -margin) / 3)
        panel.plot(points.index[beyond], heights, marker, color="0.55", markersize=4, mew=0)


def _owners(groups: dict[str, Ints]) -> Ints:
    """Return the position of the group that holds each coefficient."""
    owners = np.empty(sum(map(len, groups.values())), np.intp)
    for position, own in enumerate(groups.values()):
        owners[own] = position
    return owners


def _new_panels(count: int) -> list[Any]:
    down = -(-count // _PANELS_ACROSS)
    across = -(-count // down)
    size = (6, 4) if count == 1 else (3.1 * across, 2.6 * down)
    figure = plt.figure(figsize=size, layout="constrained")
    return [figure.add_subplot(down, across, k + 1) for k in range(count)]


def _choose_terms(
    fit: TrainingFit, columns: Any, groups: dict[str, Ints], names: list[str]
) -> Ints:
    """Return the terms of `columns`, without those that the fit dropped."""
    terms = np.arange(len(names))
    if columns is not None:
        # A term answers to its own name and to its column's, inside and outside a pipeline.
        owners = [np.take(list(g), _owners(g)) for g in (groups, fit.model._term_groups())]
        aliases = np.array([names, *owners])
        wanted = columns if pd.api.types.is_list_like(columns) else [columns]
        if unknown := [column for column in wanted if str(column) not in aliases]:
            raise ValueError(
                f"columns names {listing(unknown)}, which the model has no coefficient for. Choose "
                f"among {listing(groups, 12)}."
            )
        found = [term for c in wanted for term in terms[(aliases == str(c)).any(axis=0)]]
        terms = pd.unique(np.array(found, np.intp))
    terms = terms[fit.model._free[terms]]
    check_count(len(terms), "terms", "Choose columns, or single terms, with `columns`.")
    return terms


def _smooth(
    x: Floats, values: Floats, weight: Floats, are_counts: bool, df: int
) -> tuple[Floats, Floats, Floats]:
    """Fit a natural spline to each column. Return a grid, the fit and its sandwich error there."""
    knots = np.unique(
        [x[0], *x[quantile_positions(weight, np.arange(1, df - 1) / (df - 1))], x[-1]]
    )
    if len(knots) == 1:
        raise ValueError("All the events are at one time, so no effect can be seen to change.")
    spline = CubicSpline(knots, np.eye(len(knots)), bc_type="natural")
    grid, share = np.linspace(x[0], x[-1], 100), weight / weight.sum()
    basis, on_grid = spline(x), spline(grid)
    inverse = np.linalg.pinv((basis.T * share) @ basis)
    coef = inverse @ ((basis.T * share) @ values)
    noise = (values - basis @ coef).T ** 2 * share * (1 / weight.sum() if are_counts else share)
    slopes = on_grid @ inverse
    variance = [(slopes @ ((basis.T * squares) @ basis) * slopes).sum(axis=1) for squares in noise]
    return grid, on_grid @ coef, np.sqrt(np.maximum(variance, 0)).T


def _time_ticks(x: Floats, times: Floats, outcome: Outcome, transform: str) -> pd.Series:
    """Choose the roundest times that are about evenly spread on the transformed scale."""
    evenly = np.linspace(x[0], x[-1], 11)[1::2]
    exact = np.interp(evenly, x, times)
    rounded = np.array([[float(f"{time:.{digits}g}") for digits in range(1, 7)] for time in exact])
    rounded = rounded.clip(times[0], times[-1])
    places = transform_times(rounded, outcome, transform)
    roundest = np.maximum(np.abs(places - evenly[:, None]), np.ptp(x) / 50).argmin(axis=1)
    ticks = pd.Series(rounded[range(5), roundest], places[range(5), roundest])
    return ticks[~ticks.index.duplicated()]
