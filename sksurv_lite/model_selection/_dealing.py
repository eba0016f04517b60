"""Deal rows out to parts, so that each gets its share of the events and no subject is split."""

from typing import Any, NamedTuple

import numpy as np
from scipy import sparse
from scipy.sparse.csgraph import connected_components

from sksurv_lite._core.jit import kernel
from sksurv_lite._core.ranking import rank_values
from sksurv_lite._core.segments import group_rows
from sksurv_lite._core.typing import Floats, Ints
from sksurv_lite._data.columns import as_codes
from sksurv_lite._data.outcome import Outcome


class Units(NamedTuple):
    """The smallest sets of rows that split neither a subject nor a group."""

    of_row: Ints
    rows: Ints  # how many each unit has
    events: Ints  # (n_units, n_causes), the commonest cause first

    def deal(self, shares: Floats, order: Ints, first_choice: Ints) -> Ints:
        """Return the part of each row. Like units are dealt in `order`."""
        n_causes = self.events.shape[1]
        # A unit is placed for the sake of its rarest cause, which is the hardest to share evenly.
        rarest = np.full(len(self.rows), -1)
        for cause in range(n_causes):
            rarest[self.events[:, cause] > 0] = cause
        total = self.events.sum(axis=1)
        # Large units go first, so that the small ones can even out the parts.
        for key in (self.rows, total, rarest):
            if key.min() < key.max():
                order = order[group_rows(key.max() - key[order], np.ptp(key) + 1)[0]]
        parts = np.empty(len(order), np.int32)
        parts[order] = _deal(
            self.events[order], rarest[order], self.rows[order], first_choice, shares
        )
        return parts[self.of_row]


def find_units(outcome: Outcome, groups: Any) -> Units:
    """Gather the rows into units, and count the events of each."""
    of_row = _number_units(outcome, groups)
    rows = np.bincount(of_row)
    cells, n_causes = of_row[outcome.event], 1
    if outcome.cause is not None and outcome.event.any():
        cause = outcome.cause[outcome.event]
        place = np.argsort(np.argsort(-np.bincount(cause), kind="stable"))
        n_causes = len(place)
        cells = cells * n_causes + place[cause]
    events = np.bincount(cells, minlength=len(rows) * n_causes)
    return Units(of_row, rows, events.reshape(-1, n_causes))


def _number_units(outcome: Outcome, groups: Any) -> Ints:
    n_rows = len(outcome.time)
    if groups is None:
        return np.arange(n_rows) if outcome.subject is None else outcome.subject
    codes, labels = as_codes(groups, "groups", n_rows)
    if outcome.subject is None:
        return codes
    # A subject who moves between groups ties those groups together.
    size = len(labels) + n_rows
    links = sparse.coo_array(
        (np.ones(n_rows), (codes, len(labels) + outcome.subject)), (size, size)
    )
    return rank_values(connected_components(links, directed=False)[1][codes])[1]


@kernel
def _deal(events: Ints, rarest: Ints, rows: Ints, first_choice: Ints, shares: Floats) -> Ints:
    """Give each unit to the part that most lacks its cause, then any event, then rows."""
    parts, n_parts = np.empty(len(rows), np.int32), len(shares)
    by_cause = np.zeros((n_parts, events.shape[1]), np.intp)
    part_events, part_rows = np.zeros(n_parts, np.intp), np.zeros(n_parts, np.intp)
    for unit in range(len(rows)):
        cause, total = rarest[unit], events[unit].sum()
        best, least = 0, (np.inf, np.inf, np.inf)
        for step in range(n_parts):
            part = (first_choice[unit] + step) % n_parts
            share = shares[part]
            # Counting half of the unit rounds each part to the nearest of its fair sizes.
            fullness = (
                (by_cause[part, cause] + events[unit, cause] / 2) / share if total else 0.0,
                (part_events[part] + total / 2) / share if total else 0.0,
                (part_rows[part] + rows[unit] / 2) / share,
            )
            if fullness < least:
                best, least = part, fullness
        parts[unit] = best
        for other in range(cause + 1):
            by_cause[best, other] += events[unit, other]
        part_events[best] += total
        part_rows[best] += rows[unit]
    return parts
