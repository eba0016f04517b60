"""What some training rows went through, by which to judge a forest's ratios for them."""

from typing import NamedTuple

import numpy as np

from sksurv_lite._core.segments import places_among
from sksurv_lite._core.typing import Floats, Ints
from sksurv_lite.forest._growing.training import Layout
from sksurv_lite.forest._periods import Periods


class Exposure(NamedTuple):
    """Weighted events, by row and period."""

    observed: Floats  # with the causes between those two axes
    expected: Floats  # from any cause, at the whole sample's hazard


def expose_rows(layout: Layout, periods: Periods, rows: Ints) -> Exposure:
    """Return the exposure of `rows`, which are positions in the layout."""
    place = places_among(rows, len(layout.source))
    records = layout.rows.records[place[layout.rows.records["row"]] >= 0]
    row, weight = place[records["row"]], records["weight"] * layout.unit_weight[records["row"]]
    reached, is_death = (records["stamp"] + 1) >> 1, records["stamp"] & 1 == 1
    spent = np.diff(np.minimum(periods.hazard[reached, None], periods.hazard[periods.starts]))
    spent *= weight[:, None]
    expected, is_entry = np.empty((len(rows), len(periods.step))), weight < 0
    expected[row[~is_entry]] = spent[~is_entry]
    expected[row[is_entry]] += spent[is_entry]
    observed = np.zeros((len(rows), *periods.shares.shape))
    cause = layout.rows.cause[records["row"][is_death]]
    period = periods.starts.searchsorted(reached[is_death]) - 1
    observed[row[is_death], cause, period] = weight[is_death]
    return Exposure(observed, expected)
