"""Rank fitted regressions by AIC."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd
from scipy.special import softmax

from sksurv_lite._core.checks import listing
from sksurv_lite.parametric import DiscreteHazard
from sksurv_lite.parametric._base import SmoothRegression
from sksurv_lite.stats._labels import label_models
from sksurv_lite.stats._regressions import regression_in


def compare_models(models: Mapping[Any, Any] | list[Any]) -> pd.DataFrame:
    """Compare regressions that were fitted to the same rows, with the best AIC first.

    Their likelihoods must measure the same thing. So smooth models compare with each other, and
    so do `DiscreteHazard` models of one period, and Cox models with the same ties and strata. To
    compare across those kinds, use held-out scores.

    Parameters
    ----------
    models : dict or list of estimators
        Fitted, bare or inside a pipeline or search. A dict's keys name them.

    Returns
    -------
    DataFrame
        Indexed by model: `df`, `log_likelihood`, `aic`, `delta_aic` from the best, Akaike's
        `weight`, and `bic`.

    References
    ----------
    Akaike (1974). A new look at the statistical model identification. IEEE Transactions on
    Automatic Control 19.

    Examples
    --------
    >>> from sksurv_lite import LogNormalAFT, WeibullAFT
    >>> from sksurv_lite.datasets import load_gbsg2
    >>> X, y = load_gbsg2()
    >>> table = compare_models([WeibullAFT().fit(X, y), LogNormalAFT().fit(X, y)])
    >>> table["delta_aic"].round().to_dict()
    {'LogNormalAFT()': 0.0, 'WeibullAFT()': 42.0}
    """
    fits = {name: regression_in(model) for name, model in label_models(models).items()}
    if not all(hasattr(fit, "_digest") for fit in fits.values()):
        raise ValueError("A model saved by an earlier release does not know its rows. Refit it.")
    if len(kinds := dict.fromkeys(map(_likelihood_of, fits.values()))) > 1:
        raise ValueError(
            f"These likelihoods are on different scales: {listing(kinds)}. Compare the models by a "
            "held-out score, such as survival_scorer('brier_skill')."
        )
    if len({fit._digest for fit in fits.values()}) > 1:
        raise ValueError(
            "The models were fitted to different rows, times or weights, so their AICs cannot be "
            "compared. A model of log time leaves out the rows that are censored at time 0."
        )
    aic = np.array([fit.aic_ for fit in fits.values()])
    columns = {
        "df": [fit.degrees_of_freedom_ for fit in fits.values()],
        "log_likelihood": [fit.log_likelihood_ for fit in fits.values()],
        "aic": aic,
        "delta_aic": aic - aic.min(),
        "weight": softmax(-aic / 2),
        "bic": [fit.bic_ for fit in fits.values()],
    }
    return pd.DataFrame(columns, pd.Index(fits, name="model")).sort_values("aic", kind="stable")


def _likelihood_of(fit: Any) -> str:
    if isinstance(fit, SmoothRegression):
        return "a density of time"
    if isinstance(fit, DiscreteHazard):
        return f"periods of {fit._period!r}"
    strata = [] if fit._strata is None else sorted(fit._strata.schema.names)
    within = f" within {listing(strata)}" if strata else ""
    return f"a partial likelihood of {_events_of(fit)}{within}"


def _events_of(fit: Any) -> str:
    return f"cause {fit.cause!r}" if hasattr(fit, "cause") else f"{fit._ties} ties"
