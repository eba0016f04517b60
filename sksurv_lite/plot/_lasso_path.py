"""The coefficients of a penalised Cox model, as the penalty falls."""

from typing import Any, Self

import numpy as np
import pandas as pd
from matplotlib.axes import Axes

from sksurv_lite.cox import CoxNetCV
from sksurv_lite.plot._canvas import (
    COLOURS,
    REFERENCE,
    Curve,
    Display,
    add_legend,
    draw_curve,
    largest,
    use_log,
)
from sksurv_lite.plot._models import (
    estimator_in,
    term_names,
    term_spreads,
)


class LassoPathDisplay(Display):
    """The coefficients as the penalty falls.

    Parameters
    ----------
    path : DataFrame
        A column for each term, indexed by alpha, as from `sksurv_lite.cox.cox_path`.
    alpha : float, optional
        The penalty to mark as chosen.
    label : str, default="Coefficient"
        The label of the y axis.

    Attributes
    ----------
    lines_ : list of Line2D
        The seven terms that are largest at `alpha`, in colour. The others are grey.

    Examples
    --------
    >>> from sksurv_lite import CoxNetCV
    >>> from sksurv_lite.datasets import load_gbsg2
    >>> X, y = load_gbsg2()
    >>> display = LassoPathDisplay.from_estimator(CoxNetCV(alphas=10).fit(X, y))
    >>> len(display.path)
    10
    """

    def __init__(
        self, path: pd.DataFrame, *, alpha: float | None = None, label: str = "Coefficient"
    ) -> None:
        self.path, self.alpha, self.label = path, alpha, label

    @classmethod
    def from_estimator(
        cls, estimator: Any, *, standardize: bool = True, ax: Axes | None = None
    ) -> Self:
        """Draw the path, and mark the penalty that cross-validation chose.

        Parameters
        ----------
        estimator : estimator
            A fitted `CoxNetCV`, bare or inside a pipeline or search.
        standardize : bool, default=True
            Whether to draw the effect of one standard deviation, so that terms can be compared.
        ax : matplotlib axes, optional
            Where to draw. The default is a new figure.

        Returns
        -------
        LassoPathDisplay
        """
        model = estimator_in(estimator, CoxNetCV, "CoxNetCV")
        coefs = model.coef_path_.T * (term_spreads(model) if standardize else 1)
        path = pd.DataFrame(coefs, pd.Index(model.alphas_, name="alpha"), term_names(estimator))
        label = "Log hazard ratio" + (" for one standard deviation" if standardize else "")
        return cls(path, alpha=model.alpha_, label=label).plot(ax)

    def plot(self, ax: Axes | None = None) -> Self:
        """Draw on `ax`, or on a new figure."""
        ax = self._open(ax, (7, 4))
        path = self.path.loc[:, self.path.to_numpy().any(axis=0)]
        alphas, coefs = path.index.to_numpy(float), path.to_numpy(float)
        chosen = np.abs(alphas - (self.alpha or 0)).argmin()
        # The terms that the chosen fit left out are ranked by how far they get later.
        sizes = np.abs(coefs[chosen]) + 1e-9 * np.abs(coefs).max(axis=0)
        named = largest(sizes, len(COLOURS))
        ax.plot(alphas, np.delete(coefs, named, axis=1), color="0.75", linewidth=0.7)
        curves = [Curve(str(path.columns[j]), alphas, coefs[:, j]) for j in named]
        self.lines_ = [draw_curve(ax, curve) for curve in curves]
        entries = [(line, curve.label) for line, curve in zip(self.lines_, curves, strict=True)]
        if self.alpha is not None:
            entries.append((ax.axvline(self.alpha, **REFERENCE), f"Chosen: {self.alpha:.2g}"))
        add_legend(ax, entries, beside=True)
        ax.margins(x=0.02)
        use_log(ax, "x")
        ax.xaxis.set_inverted(True)
        ax.set(xlabel="Penalty alpha (log scale)", ylabel=self.label)
        return self
