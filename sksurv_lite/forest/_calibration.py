"""Fit a forest's stretch to its out-of-bag rows."""

import numpy as np

from sksurv_lite._data.sampling import sample_rows
from sksurv_lite.forest._growing.exposure import Exposure, expose_rows
from sksurv_lite.forest._growing.training import Layout
from sksurv_lite.forest._periods import Periods
from sksurv_lite.forest._predicting.pooled import pool_leaves
from sksurv_lite.forest._predicting.routing import Router
from sksurv_lite.forest._stretch import Hazards, Stretch, fit_stretch

_MOST_ROWS = 10_000


def calibrate(out_of_bag: Router, layout: Layout, periods: Periods) -> Stretch:
    """Return the stretch of the trees through which `out_of_bag` routes the training rows."""
    records, event = layout.rows.records, np.zeros(len(layout.source), bool)
    event[records["row"][records["stamp"] & 1 == 1]] = True
    rows, weight = sample_rows(event, _MOST_ROWS, seed=0)
    router = out_of_bag.take(layout.source[rows])
    blocks = router.each_block(lambda block: pool_leaves(router, block, periods.frozen()))
    ratios, risks = map(np.concatenate, zip(*blocks, strict=True))
    is_judged = ~np.isnan(risks[:, 0])
    observed, expected = expose_rows(layout, periods, rows[is_judged])
    # Scale the weights so that the events count for as much evidence as they hold.
    weight, seen = weight[is_judged], observed.sum(axis=(1, 2))
    if seen.any():
        weight = weight * (seen @ weight) / (seen**2 @ weight**2)
    exposure = Exposure(observed * weight[:, None, None], expected * weight[:, None])
    return fit_stretch(Hazards(ratios[is_judged], risks[is_judged]), exposure, periods.step)
