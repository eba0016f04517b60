"""The coefficients of a regression, as a forest plot."""

import re
from collections.abc import Iterator, Mapping
from typing import Any, Self

import numpy as np
import pandas as pd
from matplotlib.axes import Axes

from sksurv_lite._core.checks import check_number
from sksurv_lite._core.chi_squared import wald_test
from sksurv_lite._data.design import NUMERIC
from sksurv_lite._wrapper import as_survival
from sksurv_lite.plot._canvas import (
    largest,
)
from sksurv_lite.plot._models import (
    as_label,
    measure_of,
    term_groups,
    term_names,
    term_spreads,
    with_level,
)
from sksurv_lite.plot._ratios import BOUNDS, ForestPlot
from sksurv_lite.stats._contrast import Effects
from sksurv_lite.stats._regressions import regression_in
from sksurv_lite.stats._study import Study, read_study

# The single coefficients of these terms mean nothing.
_SPLINE = re.compile(r"\b(cr|cs|cc|bs|poly)\(")


class CoefficientDisplay(ForestPlot):
    """A forest plot of hazard ratios, time ratios, or the coefficients of a linear-time model.

    Parameters
    ----------
    table : DataFrame
        `estimate`, `lower` and `upper`, indexed by term. The bounds may be NaN. Optional columns
        are `n`, `events`, `p`, `p_interaction`, a `note` to write in the place of the estimate, and
        a `heading` under which a row is listed as its `level`.
    label : str, default="Hazard ratio"
        The label of the axis.
    ratios : bool, default=True
        Whether the axis is logarithmic about 1, or linear about 0.

    Attributes
    ----------
    points_ : Line2D
        The estimates drawn.
    intervals_ : LineCollection
        Their intervals.

    Examples
    --------
    >>> from sksurv_lite import CoxPH
    >>> from sksurv_lite.datasets import load_gbsg2
    >>> X, y = load_gbsg2()
    >>> display = CoefficientDisplay.from_estimator(CoxPH(formula="horTh").fit(X, y), X, y)
    >>> display.table["n"].to_dict()
    {'horTh[no]': 440, 'horTh[yes]': 246}
    """

    @classmethod
    def from_estimator(
        cls,
        estimator: Any,
        X: Any = None,
        y: Any = None,
        *,
        level: float = 0.95,
        top: int = 30,
        labels: Mapping[str, str] | None = None,
        sample_weight: Any = None,
        ax: Axes | None = None,
    ) -> Self:
        """Draw each term with its interval, in the order of `summary`.

        Parameters
        ----------
        estimator : estimator
            A fitted regression, bare or inside a pipeline or search.
        X, y : optional
            Its training data. With them, levels are listed under their column with the reference
            among them, a spline is one row with its test, and each row has its n, events and p.
        level : float, default=0.95
            The coverage of the intervals. A lasso fit has none.
        top : int, default=30
            The most terms to draw: those with the largest effect for one standard deviation.
            Terms that the fit dropped are left out, and the axis label says how many are shown.
        labels : dict, optional
            What to write in the place of some terms or columns, as {"horTh": "Hormone therapy"}.
        sample_weight : array-like of shape (n_samples,), optional
            The training weights. Whole numbers count as that many rows, unless `robust` is set.
        ax : matplotlib axes, optional
            Where to draw. The default is a new figure.

        Returns
        -------
        CoefficientDisplay
        """
        check_number("top", top, 1, integer=True)
        if (X is None) != (y is None):
            raise ValueError("Give both X and y, for the counts, or neither.")
        model = regression_in(estimator)
        n_terms = len(model.coef_)
        is_kept = (model.coef_ != 0) | model._free[:n_terms]
        if not is_kept.any():
            raise ValueError("The model kept no term, so there is nothing to draw. Lower alpha.")
        sizes = np.where(is_kept, np.abs(model.coef_ * term_spreads(model)), -1)
        shown = np.sort(largest(sizes, min(top, is_kept.sum())))

        effects = Effects(model.coef_[shown], 1.0 * (shown[:, None] == np.arange(n_terms)))
        found = pd.DataFrame(effects.columns(model, level), np.take(term_names(estimator), shown))
        measure, columns = measure_of(model)
        table = found[columns].set_axis(BOUNDS, axis=1).rename_axis("term")
        label = with_level(measure, level, table["lower"])
        if len(shown) < n_terms:
            label += f", {len(shown)} of {n_terms:,} terms"
        if X is not None:
            study = read_study(as_survival(estimator), X, y, sample_weight, check_clusters=False)
            rows = table.assign(p=found["p"]).reset_index().set_axis(shown)
            described = _with_counts(estimator, study, rows, float(columns != BOUNDS))
            table = pd.DataFrame(described).set_index("term")
            table = table if table["p"].notna().any() else table.drop(columns="p")
        if labels is not None:
            table = table.rename(index=labels).replace({"heading": dict(labels)})
        return cls(table, label=label, ratios=columns != BOUNDS).plot(ax)


def _with_counts(
    estimator: Any, study: Study, rows: pd.DataFrame, no_effect: float
) -> Iterator[dict[str, Any]]:
    """Yield the rows of a table for a paper, from those of the coefficients at `rows.index`."""
    view = as_survival(estimator)
    model = view.estimator
    is_on = model._design_of(view.transform(study.table.data)) > 0  # for an indicator
    references = model._reference_levels()

    def line(members: Any, **cells: Any) -> dict[str, Any]:
        n, events = study.size_of(members)
        blank = dict.fromkeys([*BOUNDS, "p"], np.nan) | {"heading": "", "level": "", "note": ""}
        return blank | {"n": n, "events": events} | cells

    everyone = line(np.ones(len(is_on), bool))
    for key, (name, own) in zip(model._term_groups(), term_groups(estimator).items(), strict=True):
        shown = rows[rows.index.isin(own)]
        if shown.empty:
            continue
        if key in references or (model._terms.level[own] != NUMERIC).all():
            if key in references:
                level = as_label(references[key])
                cells = {"term": f"{name}[{level}]", "estimate": no_effect, "note": "Reference"}
                yield line(~is_on[:, own].any(axis=1), heading=name, level=level, **cells)
            for term, row in shown.iterrows():
                yield line(
                    is_on[:, term], heading=name, level=row["term"][len(name) + 1 : -1], **row
                )
        elif model.formula is not None and _SPLINE.search(name):
            has_variance = model._solver_covariance is not None
            variance = model._coef_covariance()[np.ix_(own, own)] if has_variance else None
            p = np.nan if variance is None else wald_test(model.coef_[own], variance).p
            yield everyone | {"term": name, "p": p, "note": f"Spline, {len(own)} df"}
        else:
            yield from (everyone | row for row in shown.to_dict("records"))
