"""What a forest learns from its out-of-bag rows: importance, and its error as trees are added."""

from typing import Any, Self

import numpy as np
import pandas as pd
from matplotlib.axes import Axes

from sksurv_lite._core.checks import check_number
from sksurv_lite._core.typing import Array, Floats
from sksurv_lite._wrapper import as_survival
from sksurv_lite.forest import RandomSurvivalForest
from sksurv_lite.plot._canvas import (
    COLOURS,
    PLAIN,
    Curve,
    Display,
    add_legend,
    draw_curve,
    use_log,
)
from sksurv_lite.plot._models import estimator_in, named_schema


class ImportanceDisplay(Display):
    """The importance of each feature, largest first.

    Parameters
    ----------
    importance : Series
        Indexed by feature. It may come from any model, through `permutation_importance`.
    top : int, default=20
        The most features to draw.
    label : str, default="Importance"
        The label of the axis.

    Attributes
    ----------
    bars_ : BarContainer
        The bars drawn.

    Examples
    --------
    >>> from sksurv_lite.datasets import load_gbsg2
    >>> X, y = load_gbsg2()
    >>> forest = RandomSurvivalForest(n_estimators=50, random_state=0).fit(X, y)
    >>> len(ImportanceDisplay.from_estimator(forest, X, y, top=5).bars_)
    5
    """

    def __init__(self, importance: pd.Series, *, top: int = 20, label: str = "Importance") -> None:
        check_number("top", top, 1, integer=True)
        self.importance, self.top, self.label = importance, top, label

    @classmethod
    def from_estimator(
        cls,
        estimator: Any,
        X: Any = None,
        y: Any = None,
        *,
        top: int = 20,
        ax: Axes | None = None,
        **options: Any,
    ) -> Self:
        """Draw a forest's out-of-bag importance.

        Parameters
        ----------
        estimator : estimator
            A fitted `RandomSurvivalForest`, bare or inside a pipeline or search.
        X, y : optional
            Its training data, for `oob_importance`. The default draws `feature_importances_`.
        top : int, default=20
            The most features to draw.
        ax : matplotlib axes, optional
            Where to draw. The default is a new figure.
        **options
            `method`, `groups` and `cause`, as in `oob_importance`.

        Returns
        -------
        ImportanceDisplay
        """
        wanted = "RandomSurvivalForest (for others, pass ImportanceDisplay permutation importances)"
        forest = estimator_in(estimator, RandomSurvivalForest, wanted)
        if X is not None:
            X = as_survival(estimator).transform(X)
            importance = forest.oob_importance(X, y, **options)["importance"]
        elif hasattr(forest, "feature_importances_") and not options:
            importance = pd.Series(forest.feature_importances_)
        else:
            raise ValueError(
                "Pass the training X and y. Without them, and without options, this draws the "
                "feature_importances_ of a forest fitted with importance='random'."
            )
        if options.get("groups") is None:
            importance = importance.set_axis(named_schema(estimator).names)
        return cls(importance, top=top, label="Rise in out-of-bag error").plot(ax)

    def plot(self, ax: Axes | None = None) -> Self:
        """Draw on `ax`, or on a new figure."""
        shown = self.importance.sort_values(ascending=False, kind="stable").iloc[: self.top]
        rows, n_features = np.arange(len(shown)), len(self.importance)
        ax = self._open(ax, (6, 0.9 + 0.28 * len(rows)))
        self.bars_ = ax.barh(rows, shown.to_numpy(), 0.7, color=COLOURS[0])
        ax.axvline(0, color="black", linewidth=0.8)
        ax.set_yticks(rows, [str(feature) for feature in shown.index], **PLAIN)
        ax.tick_params(axis="y", length=0)
        ax.spines["left"].set_visible(False)
        ax.locator_params(axis="x", nbins=6)
        share = f", {len(rows)} of {n_features:,} features" if len(rows) < n_features else ""
        ax.set(xlabel=self.label + share, ylim=(len(rows) - 0.4, -0.6))
        return self


class OutOfBagErrorDisplay(Display):
    """A forest's out-of-bag error as trees are added. Where it is flat, there are enough.

    Parameters
    ----------
    n_trees, errors : ndarray
        Ascending numbers of trees, and 1 - C at each.
    name : str, optional
        The label in the legend.

    Attributes
    ----------
    line_ : Line2D
        The errors drawn.

    Examples
    --------
    >>> from sksurv_lite.datasets import load_gbsg2
    >>> forest = RandomSurvivalForest(n_estimators=50, oob_score=True, random_state=0)
    >>> OutOfBagErrorDisplay.from_estimator(forest.fit(*load_gbsg2())).n_trees.tolist()
    [1, 2, 3, 5, 7, 10, 20, 30, 50]
    """

    def __init__(self, n_trees: Array, errors: Floats, *, name: str | None = None) -> None:
        self.n_trees, self.errors, self.name = n_trees, errors, name

    @classmethod
    def from_estimator(
        cls, estimator: Any, *, name: str | None = None, ax: Axes | None = None
    ) -> Self:
        """Draw `oob_errors_` against `oob_n_trees_`.

        Parameters
        ----------
        estimator : estimator
            A `RandomSurvivalForest` fitted with `oob_score=True`, bare or inside a pipeline or
            search.
        name : str, optional
            The label in the legend.
        ax : matplotlib axes, optional
            Where to draw. The default is a new figure.

        Returns
        -------
        OutOfBagErrorDisplay
        """
        forest = estimator_in(estimator, RandomSurvivalForest, "RandomSurvivalForest")
        if not hasattr(forest, "oob_errors_"):
            raise ValueError("The forest has no out-of-bag errors. Fit it with oob_score=True.")
        return cls(forest.oob_n_trees_, forest.oob_errors_, name=name).plot(ax)

    def plot(self, ax: Axes | None = None) -> Self:
        """Draw on `ax`, or on a new figure."""
        ax = self._open(ax)
        curve = Curve(self.name, self.n_trees, self.errors)
        self.line_ = draw_curve(ax, curve, marker="o", markersize=3)
        use_log(ax, "x")
        ax.set(xlabel="Trees (log scale)", ylabel="Out-of-bag error, 1 \N{MINUS SIGN} C")
        add_legend(ax, [(self.line_, self.name)])
        return self
