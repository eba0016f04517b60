"""The simulated loan book follows the truth that it states."""

import numpy as np
import pytest
from numpy.testing import assert_allclose

from sksurv_lite.datasets import make_loans, true_loan_incidence


@pytest.mark.parametrize("cause", ["default", "prepaid"])
def test_the_share_seen_before_any_censoring_is_the_truth(cause):
    X, y = make_loans(60_000, random_state=0)
    seen = (y["cause"] == cause) & (y["time"] <= 6)
    assert seen.mean() == pytest.approx(true_loan_incidence(X, 6, cause).mean(), rel=0.08)


def test_every_loan_ends_one_way_or_the_other():
    X, _ = make_loans(50, random_state=0)
    total = sum(true_loan_incidence(X, [0, 3000], cause) for cause in ("default", "prepaid"))
    assert_allclose(total, np.tile([0, 1], (50, 1)), atol=1e-9)
