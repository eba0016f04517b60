"""Simulated subscribers, with effects that are known."""

from typing import Any

import numpy as np
import pandas as pd
from sklearn.utils import check_random_state

from sksurv_lite._core.checks import check_number
from sksurv_lite._core.typing import Array
from sksurv_lite._data.target import make_target

_OFFER_MONTHS = 6


def make_churn(n_samples: int = 1000, *, random_state: Any = None) -> tuple[pd.DataFrame, Array]:
    """Simulate subscribers who are followed for up to 60 months.

    Longer contracts, `autopay` and the plan change the hazard in proportion, and so do
    `monthly_charge` and `support_calls`. The effect of `age` is U-shaped. `region` has no effect.
    `intro_offer` breaks proportional hazards: it lowers the hazard for six months, then raises it.

    Parameters
    ----------
    n_samples : int, default=1000
        The number of subscribers.
    random_state : int or RandomState, optional
        The seed.

    Returns
    -------
    X : DataFrame of shape (n_samples, 8)
        Text, boolean and numeric columns.
    y : structured array of shape (n_samples,)
        Tenure in months, and whether the subscriber left.

    Examples
    --------
    >>> X, y = make_churn(100, random_state=0)
    >>> X.shape, y.dtype.names
    ((100, 8), ('event', 'time'))
    """
    check_number("n_samples", n_samples, 1, integer=True)
    rng = check_random_state(random_state)
    contract = rng.choice(3, n_samples, p=[0.5, 0.3, 0.2])
    plan = rng.choice(3, n_samples, p=[0.4, 0.4, 0.2])
    X = pd.DataFrame(
        {
            "contract": np.array(["monthly", "one year", "two years"])[contract],
            "plan": np.array(["basic", "plus", "premium"])[plan],
            "region": rng.choice(["east", "north", "south", "west"], n_samples),
            "age": rng.randint(18, 81, n_samples),
            "monthly_charge": np.round(rng.uniform(15, 65, n_samples) + 15 * plan, 2),
            "support_calls": rng.poisson(1.2, n_samples),
            "autopay": rng.random_sample(n_samples) < 0.5,
            "intro_offer": rng.random_sample(n_samples) < 0.4,
        }
    )
    log_rate = (
        -4.1
        - 0.55 * contract
        - 0.15 * plan
        + 0.9 * ((X["age"] - 49) / 31) ** 2
        + 0.012 * (X["monthly_charge"] - 50)
        + 0.2 * X["support_calls"]
        - 0.35 * X["autopay"]
    )
    # Each subscriber leaves on gathering an exponential amount of hazard.
    exposure = rng.standard_exponential(n_samples) / np.exp(log_rate.to_numpy())
    early, late = np.where(X["intro_offer"], [[0.15], [1.8]], 1.0)
    after_offer = _OFFER_MONTHS + (exposure - early * _OFFER_MONTHS) / late
    leaves = np.where(exposure < early * _OFFER_MONTHS, exposure / early, after_offer)
    followed = rng.uniform(1, 60, n_samples)
    tenure = np.ceil(np.minimum(leaves, followed) * 10) / 10
    return X, make_target(time=tenure, event=leaves <= followed)
