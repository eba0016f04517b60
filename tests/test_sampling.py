"""The sample that stands for large data."""

import numpy as np
import pytest
from numpy.testing import assert_allclose

from sksurv_lite._data.sampling import sample_rows


@pytest.mark.parametrize("share", [0.001, 0.3, 0.9999, 1])
def test_the_weights_restore_every_stretch_of_events_and_of_censored_rows(share):
    event = np.random.default_rng(0).random(50_000) < share
    rows, weight = sample_rows(event, 1000, seed=0)
    assert len(rows) == 1000
    for kind in (event, ~event):
        restored = np.bincount(rows, weight * kind[rows], len(event)).cumsum()
        assert restored[-1] == kind.sum()
        assert_allclose(restored, kind.cumsum(), atol=weight.max())


def test_rare_events_are_all_kept():
    event = np.arange(50_000) % 200 == 0
    assert event[sample_rows(event, 1000, seed=0).rows].sum() == 250
