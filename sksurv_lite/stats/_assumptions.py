"""A readable verdict on the proportional hazards assumption."""

import textwrap
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from html import escape
from typing import Any

import numpy as np
import pandas as pd

from sksurv_lite._core.checks import check_number
from sksurv_lite._data.design import NUMERIC
from sksurv_lite.cox._residuals import TrainingFit
from sksurv_lite.stats._score_tests import revisit, trend_tests
lazy from sksurv_lite.plot import SchoenfeldDisplay  # matplotlib is optional

# A numeric column with no more values than this can serve as strata without binning.
_FEW_VALUES = 10


@dataclass(frozen=True, repr=False)
class AssumptionReport:
    """The outcome of `check_assumptions`. It prints in a terminal and renders in a notebook.

    Attributes
    ----------
    table : DataFrame
        The result of `ph_test`.
    advice : dict
        What to do about each column that breaks the assumption, worst first.
    p_threshold : float
        The p-value below which a column was flagged.
    split_time : float
        A time at which to try splitting: the median of the event times.
    plot : callable
        Draws the scaled Schoenfeld residuals of the flagged columns, or of all if none is. It
        takes the options of `sksurv_lite.plot.SchoenfeldDisplay.from_estimator`. It holds the
        model, X and y, and so does a pickle of the report.

    Examples
    --------
    >>> from sksurv_lite import CoxPH
    >>> from sksurv_lite.datasets import load_gbsg2
    >>> X, y = load_gbsg2()
    >>> report = check_assumptions(CoxPH().fit(X, y), X, y)
    >>> print(report.advice["tgrade"])
    stratify by it, with CoxPH(strata='tgrade'), or split time.
    """

    table: pd.DataFrame
    advice: dict[str, str]
    p_threshold: float
    split_time: float
    plot: Callable[..., Any]

    @property
    def violations(self) -> list[str]:
        """The columns that break proportional hazards, worst first."""
        return list(self.advice)

    def __repr__(self) -> str:
        advice = [
            textwrap.fill(f"{name}: {text}", 88, subsequent_indent="  ")
            for name, text in self.advice.items()
        ]
        table = self.table.to_string(float_format="{:.3g}".format)
        verdict, closing = (textwrap.fill(text, 88) for text in (self._verdict(), self._closing()))
        return "\n\n".join([verdict, table, "\n".join(advice), closing]).rstrip()

    def _repr_html_(self) -> str:
        items = "".join(
            f"<li><b>{escape(name)}</b>: {escape(text)}</li>" for name, text in self.advice.items()
        )
        table = self.table.to_html(float_format="{:.3g}".format)
        # The classes keep a notebook from reading dollar signs in names as mathematics.
        return (
            '<div class="tex2jax_ignore mathjax_ignore">'
            f"<p>{escape(self._verdict())}</p>{table}<ul>{items}</ul>"
            f"<p>{escape(self._closing())}</p></div>"
        )

    def _verdict(self) -> str:
        if not self.advice:
            return f"No column breaks proportional hazards at p < {self.p_threshold:g}."
        return (
            f"Proportional hazards fails at p < {self.p_threshold:g} for {', '.join(self.advice)}. "
            "Each coefficient is then an average over time. Large data flags small changes too, "
            "so look at .plot() for their size."
        )

    def _closing(self) -> str:
        if not self.advice:
            return ""
        return (
            f"To split time, try X, y = split_at_times(X, y, [{self.split_time:g}]), and add the "
            f"column's product with y['entry'] >= {self.split_time:g}. It then has an early and a "
            "late hazard ratio, where a stratified column has none."
        )


def check_assumptions(
    model: Any,
    X: Any,
    y: Any,
    p_threshold: float = 0.05,
    *,
    transform: str = "km",
    sample_weight: Any = None,
) -> AssumptionReport:
    """Name the columns of a Cox model that break proportional hazards, and say what to do.

    Parameters
    ----------
    model, X, y, transform, sample_weight
        As in `ph_test`.
    p_threshold : float, default=0.05
        A column is flagged if its own p-value is below this.

    Returns
    -------
    AssumptionReport

    References
    ----------
    Grambsch and Therneau (1994). Proportional hazards tests and diagnostics based on weighted
    residuals. Biometrika 81.

    Examples
    --------
    >>> from sksurv_lite import CoxPH
    >>> from sksurv_lite.datasets import load_gbsg2
    >>> X, y = load_gbsg2()
    >>> check_assumptions(CoxPH().fit(X, y), X, y, 0.01).violations
    ['age', 'tgrade']
    """
    check_number("p_threshold", p_threshold, 0, 1, strict=True)
    fit = revisit(model, X, y, sample_weight)
    table = trend_tests(fit, transform)
    p = table["p"].to_numpy()[:-1]
    flagged = [j for j in np.lexsort((-table["chi2"].to_numpy()[:-1], p)) if p[j] < p_threshold]
    advice = {name: _advise(fit, name) for name in table.index[flagged]}
    options = {"columns": list(advice) or None, "transform": transform}
    plot = partial(_plot, model, X, y, sample_weight=sample_weight, **options)
    split_time = float(np.median(fit.outcome.time[fit.outcome.event]))
    return AssumptionReport(table, advice, p_threshold, split_time, plot)


def _plot(model: Any, X: Any, y: Any, **options: Any) -> Any:
    return SchoenfeldDisplay.from_estimator(model, X, y, **options)


def _advise(fit: TrainingFit, name: str) -> str:
    model = fit.model
    if model.formula is not None and name not in model._schema.formula.inputs.names:
        return "split time, or stratify by its column, in bins if that is continuous."
    term = model._term_groups()[name][0]
    column = fit.matrix[:, fit.terms.column[term]]
    if fit.terms.level[term] != NUMERIC or len(pd.unique(column)) <= _FEW_VALUES:
        place = "" if model.formula is None else " and no term for it in the formula"
        return f"stratify by it, with CoxPH(strata={name!r}){place}, or split time."
    return "bin it, with pandas.qcut, and stratify by the bins, or split time."
