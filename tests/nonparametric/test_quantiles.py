"""The search for quantiles skips most of a long table, and must find what a full scan does."""

import numpy as np
import pytest
from pandas.testing import assert_frame_equal

from sksurv_lite import KaplanMeier, NelsonAalen, make_target
from sksurv_lite.nonparametric import _tables


@pytest.mark.filterwarnings("ignore:A curve reaches 0")
@pytest.mark.parametrize("conf_type", ["log-log", "log", "plain"])
@pytest.mark.parametrize("model", [KaplanMeier, NelsonAalen])
@pytest.mark.parametrize("seed", range(8))
def test_skipping_changes_nothing(seed, model, conf_type, monkeypatch):
    rng, n = np.random.default_rng(seed), 400
    time = rng.exponential(size=n)
    # Late entry and uneven weights give bands that are wide at first, and go back.
    entry = time * rng.random(n) if seed & 1 else None
    weight = rng.lognormal(sigma=2, size=n) if seed & 2 else None
    y = make_target(time=time, event=(rng.random(n) < 0.8) | bool(seed & 4), entry=entry)
    fitted = model(by=0, conf_type=conf_type).fit(rng.integers(3, size=(n, 1)), y, weight)
    shares = [[0.5], [0.9, 0.02, 0.25], [0.999]]
    scanned = [fitted.quantiles(share) for share in shares]
    monkeypatch.setattr(_tables, "_STRIDE", 4)
    for share, expected in zip(shares, scanned, strict=True):
        assert_frame_equal(fitted.quantiles(share), expected, check_exact=True)
