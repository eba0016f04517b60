"""Two raw tables of simulated subscribers: who they are, and their monthly readings."""

from itertools import pairwise
from typing import Any

import numpy as np
import pandas as pd
from sklearn.utils import check_random_state

from sksurv_lite._core.checks import check_number

_MONTHS = np.arange("2022-01", "2025-02", dtype="datetime64[M]").astype("datetime64[D]")
_EXPORT = np.datetime64("2024-12-31")
# The correlation of one month's use with the next month's
_PERSISTENCE = 0.75


def make_churn_snapshots(
    n_customers: int = 1000, *, random_state: Any = None
) -> tuple[pd.DataFrame, pd.DataFrame]:
    """Simulate an export, dated 2024-12-31, of subscribers who signed up from 2022 on.

    Each is read on signing up and on the first of every month until leaving. The daily hazard is
    exp(-7 - 0.08 (hours - 30) + 0.3 support_calls + 0.01 (monthly_charge - 50) - 0.7 yearly), at
    the latest reading, and twice that before the third reading. `hours` drifts back towards 30, so
    a bad month says less of next year than of next month.

    Parameters
    ----------
    n_customers : int, default=1000
        The number of subscribers.
    random_state : int or RandomState, optional
        The seed.

    Returns
    -------
    customers : DataFrame
        `customer`, `signed_up`, `cancelled`, `contract`, `monthly_charge`, and `total_charges`,
        which gives the tenure away.
    readings : DataFrame
        `customer`, `date`, `hours` and `support_calls`.

    Examples
    --------
    >>> customers, readings = make_churn_snapshots(100, random_state=0)
    >>> list(readings)
    ['customer', 'date', 'hours', 'support_calls']
    """
    check_number("n_customers", n_customers, 1, integer=True)
    rng = check_random_state(random_state)
    signed_up = _MONTHS[0] + rng.randint((_EXPORT - _MONTHS[0]).astype(int), size=n_customers)
    is_yearly = rng.random_sample(n_customers) < 0.4
    charge = np.round(rng.uniform(20, 80, n_customers), 2)
    cancelled = np.full(n_customers, np.datetime64("NaT", "D"))
    use, n_readings = rng.standard_normal(n_customers), np.zeros(n_customers, int)
    months = []
    for first, following in pairwise(_MONTHS):
        active = np.flatnonzero((signed_up < following) & np.isnat(cancelled))
        shock = np.sqrt(1 - _PERSISTENCE**2) * rng.standard_normal(len(active))
        use[active] = _PERSISTENCE * use[active] + shock
        n_readings[active] += 1
        date = np.maximum(signed_up[active], first)
        hours = np.round(30 + 10 * use[active], 1).clip(0)
        calls = rng.poisson(0.4, len(active))
        months.append({"customer": active, "date": date, "hours": hours, "support_calls": calls})
        rate = np.where(n_readings[active] < 3, 2, 1) * np.exp(
            -7
            - 0.08 * (hours - 30)
            + 0.3 * calls
            + 0.01 * (charge[active] - 50)
            - 0.7 * is_yearly[active]
        )
        leaves = date + np.ceil(rng.exponential(1 / rate)).astype(int)
        has_left = leaves <= min(following, _EXPORT)
        cancelled[active[has_left]] = leaves[has_left]

    ids = np.array([f"C{number}" for number in range(n_customers)], object)
    customers = {
        "customer": ids,
        "signed_up": signed_up,
        "cancelled": cancelled,
        "contract": np.where(is_yearly, "yearly", "monthly"),
        "monthly_charge": charge,
        "total_charges": np.round(charge * n_readings, 2),
    }
    readings = {name: np.concatenate([month[name] for month in months]) for name in months[0]}
    return pd.DataFrame(customers), pd.DataFrame(readings | {"customer": ids[readings["customer"]]})
