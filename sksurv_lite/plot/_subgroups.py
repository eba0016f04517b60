"""A treatment's effect in each subgroup."""

from typing import Any, Self

import numpy as np
import pandas as pd
from matplotlib.axes import Axes

from sksurv_lite.plot._models import as_label, measure_of, with_level
from sksurv_lite.plot._ratios import BOUNDS, ForestPlot
from sksurv_lite.stats._regressions import regression_in
from sksurv_lite.stats._subgroups import subgroup_effects


class SubgroupDisplay(ForestPlot):
    """A forest plot of a treatment's effect in each subgroup, with the tests of interaction.

    The parameters and attributes are those of `CoefficientDisplay`.

    Examples
    --------
    >>> from sksurv_lite import CoxPH
    >>> from sksurv_lite.datasets import load_gbsg2
    >>> X, y = load_gbsg2()
    >>> display = SubgroupDisplay.from_estimator(CoxPH().fit(X, y), X, y, "horTh", "menostat")
    >>> display.table["events"].to_dict()
    {'All': 299, 'Post': 180, 'Pre': 119}
    """

    @classmethod
    def from_estimator(
        cls,
        estimator: Any,
        X: Any,
        y: Any,
        treatment: str | int,
        by: Any,
        *,
        level: float = 0.95,
        sample_weight: Any = None,
        cluster: Any = None,
        ax: Axes | None = None,
    ) -> Self:
        """Draw the effect in all rows, and below it in each subgroup.

        Parameters
        ----------
        estimator, X, y, treatment, by, level, sample_weight, cluster
            As in `sksurv_lite.stats.subgroup_effects`. The estimator must be fitted.
        ax : matplotlib axes, optional
            Where to draw. The default is a new figure.

        Returns
        -------
        SubgroupDisplay
        """
        options = {"level": level, "sample_weight": sample_weight, "cluster": cluster}
        within = subgroup_effects(estimator, X, y, treatment, by, **options)
        overall = subgroup_effects(estimator, X, y, treatment, {"": np.zeros(len(y))}, **options)
        found = pd.concat([overall.assign(value="All"), within], ignore_index=True)
        arms = [as_label(arm) for arm in found["treatment"]]
        names = [as_label(value) for value in found["value"]]
        measure, columns = measure_of(regression_in(estimator))
        if len(overall) > 1:
            names = [f"{name}: {arm}" for name, arm in zip(names, arms, strict=True)]
        table = found[columns].set_axis(BOUNDS, axis=1).assign(heading=found["by"], level=names)
        table = table.join(found[["n", "events", "p_interaction"]]).set_axis(names)
        label = with_level(f"{measure} for {treatment}", level, table["lower"])
        return cls(table, label=label, ratios=columns != BOUNDS).plot(ax)
