"""A simulated loan book, in which default and prepayment compete, and its true incidences."""

from typing import Any

import numpy as np
import pandas as pd
from sklearn.utils import check_random_state

from sksurv_lite._core.checks import check_number, check_option
from sksurv_lite._core.typing import Array, Floats
from sksurv_lite._data.outcome import pack
from sksurv_lite._data.times import check_times

# Each cause has the cumulative hazard rate * (months / 60) ** shape.
_SHAPES = {"default": 1.0, "prepaid": 1.5}
_MONTHS = 60


def make_loans(n_samples: int = 1000, *, random_state: Any = None) -> tuple[pd.DataFrame, Array]:
    """Simulate loans that default, are prepaid, or are still open after up to 84 months.

    Both hazards are proportional. Default rises with `loan_to_value`, `debt_to_income` and a
    business `purpose`, and falls with `credit_score`. Prepayment rises with `credit_score` and
    `interest_rate`, and falls with `loan_to_value` and `fixed_rate`. So the last two columns change
    the share that defaults, though not its hazard. `region` has no effect.

    Parameters
    ----------
    n_samples : int, default=1000
        The number of loans.
    random_state : int or RandomState, optional
        The seed.

    Returns
    -------
    X : DataFrame of shape (n_samples, 7)
        Text, boolean and numeric columns.
    y : structured array of shape (n_samples,)
        The loan's age in months, and the `cause`: "default", "prepaid", or "open" if censored.

    Examples
    --------
    >>> X, y = make_loans(500, random_state=0)
    >>> np.unique(y["cause"][y["event"]]).tolist()
    ['default', 'prepaid']
    """
    check_number("n_samples", n_samples, 1, integer=True)
    rng = check_random_state(random_state)
    X = pd.DataFrame(
        {
            "credit_score": rng.normal(700, 55, n_samples).clip(450, 850).round().astype(int),
            "loan_to_value": rng.uniform(0.4, 1.0, n_samples).round(2),
            "debt_to_income": (0.1 + 0.5 * rng.beta(3, 3, n_samples)).round(2),
            "purpose": rng.choice(["business", "car", "home"], n_samples, p=[0.2, 0.3, 0.5]),
            "region": rng.choice(["east", "north", "south", "west"], n_samples),
            "interest_rate": rng.uniform(3, 9, n_samples).round(2),
            "fixed_rate": rng.random_sample(n_samples) < 0.6,
        }
    )
    ends = [
        _MONTHS * (rng.standard_exponential(n_samples) / rate) ** (1 / _SHAPES[cause])
        for cause, rate in _rates(X).items()
    ]
    ends.append(rng.uniform(6, 84, n_samples))
    status = np.array([*_SHAPES, "open"])[np.argmin(ends, axis=0)]
    age = np.ceil(np.min(ends, axis=0) * 10) / 10
    return X, pack({"event": status != "open", "time": age, "cause": status})


def true_loan_incidence(X: pd.DataFrame, times: Any, cause: str) -> Floats:
    """Return the chance that each loan of `make_loans` has ended in `cause` by each time.

    Parameters
    ----------
    X : DataFrame of shape (n_samples, 7)
        Loans from `make_loans`.
    times : float or array-like of shape (n_times,)
        In months.
    cause : {"default", "prepaid"}
        The way to end.

    Returns
    -------
    ndarray of shape (n_samples, n_times)

    Examples
    --------
    >>> X, _ = make_loans(500, random_state=0)
    >>> print(true_loan_incidence(X, 60, "default").mean().round(1))
    0.2
    """
    check_option("cause", cause, _SHAPES)
    rates, times = _rates(X), check_times(times)
    nodes, weights = np.polynomial.legendre.leggauss(64)
    power, incidence = 2 * _SHAPES[cause], np.zeros((len(X), len(times)))
    # Both hazards are polynomials in the root of time, over which the density is integrated.
    last_root = np.sqrt(times / _MONTHS)
    for node, weight in zip((nodes + 1) / 2, weights / 2, strict=True):
        root = node * last_root
        hazard = sum(np.outer(rates[name], root ** (2 * shape)) for name, shape in _SHAPES.items())
        incidence += weight * last_root * power * root ** (power - 1) * np.exp(-hazard)
    return rates[cause][:, None] * incidence


def _rates(X: pd.DataFrame) -> dict[str, Floats]:
    score, leverage = (X["credit_score"] - 700) / 55, X["loan_to_value"] - 0.7
    default = (
        -1.65
        - 0.6 * score
        + 1.8 * leverage
        + 3 * (X["debt_to_income"] - 0.35)
        + 0.5 * (X["purpose"] == "business")
    )
    prepaid = 0.7 + 0.3 * score - leverage + 0.25 * (X["interest_rate"] - 6) - 0.6 * X["fixed_rate"]
    return {"default": np.exp(default.to_numpy(float)), "prepaid": np.exp(prepaid.to_numpy(float))}
