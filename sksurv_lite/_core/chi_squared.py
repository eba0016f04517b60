"""Chi-squared tests, and the table that reports them."""

from collections.abc import Collection
from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy.special import chdtrc

from sksurv_lite._core.linear_algebra import independent, positive_factor, solve
from sksurv_lite._core.typing import Floats


class ChiSquared(NamedTuple):
    """A statistic and its degrees of freedom."""

    chi2: float
    df: int

    @property
    def p(self) -> float:
        """The chance of a larger statistic; NaN if there was nothing to test."""
        return float(chdtrc(self.df, self.chi2)) if self.df else np.nan


def chi_squared(values: Floats, variance: Floats) -> ChiSquared:
    """Test that the values have mean 0, over those that can be told apart."""
    keep = independent(variance)
    factor = positive_factor(variance[keep][:, keep])
    return ChiSquared(float(values[keep] @ solve(factor, values[keep])), len(factor))


def wald_test(estimates: Floats, covariance: Floats) -> ChiSquared:
    """Test that estimates in any units are 0, leaving out those that have no variance."""
    known = covariance.diagonal() > 0
    se = np.sqrt(covariance.diagonal()[known])
    return chi_squared(estimates[known] / se, covariance[known][:, known] / np.outer(se, se))


def table_of_tests(tests: Collection[tuple[str, ChiSquared]], index_name: str) -> pd.DataFrame:
    """Return the columns `chi2`, `df` and `p` of named tests."""
    index = pd.Index([name for name, _ in tests], name=index_name)
    return pd.DataFrame([(*test, test.p) for _, test in tests], index, ["chi2", "df", "p"])
