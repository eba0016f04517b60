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
    events: Ints
    by_cause: Ints  # (n_causes, n_units), the commonest cause first

    def deal(self, shares: Floats, order: Ints, first_choice: Ints) -> Ints:
        """Return the part of each row. Like units are dealt in `order`."""
        # A unit is placed for the sake of its rarest cause, which is the hardest to share evenly.
        rarest = np.zeros(len(self.rows), np.min_scalar_type(len(self.by_cause)))
        for cause in range(1, len(self.by_cause)):
            rarest[self.by_cause[cause] > 0] = cause
        # Large units go first, so that the small ones can even out the parts.
        for key in (self.rows, self.events, rarest):
            if spread := int(np.ptp(key)):
                order = order.take(group_rows(_in_order(key.max() - key, order), spread + 1)[0])
        rows, events, by_cause, rarest = (
            _in_order(counts, order) for counts in (self.rows, self.events, self.by_cause, rarest)
        )
        dealt, parts = np.empty((2, len(order)), np.int32)
        _deal(rows, events, by_cause, rarest, first_choice, shares, dealt)
        parts[order] = dealt
        return parts.take(self.of_row)


def _in_order(counts: Ints, order: Ints) -> Ints:
    """Reorder the units. Their counts are small, and stay in cache as narrow integers."""
    return counts.astype(np.min_scalar_type(counts.max())).take(order, axis=-1).astype(np.int32)


def find_units(outcome: Outcome, groups: Any) -> Units:
    """Gather the rows into units, and count the events of each."""
    of_row = _number_units(outcome, groups)
    rows, with_event = np.bincount(of_row), of_row.compress(outcome.event)
    events = np.bincount(with_event, minlength=len(rows))
    if outcome.cause is None or not len(with_event):
        return Units(of_row, rows, events, events[None])
    cause = outcome.cause[outcome.event]
    causes = np.argsort(-np.bincount(cause), kind="stable")
    by_cause = [np.bincount(with_event[cause == k], minlength=len(rows)) for k in causes]
    return Units(of_row, rows, events, np.array(by_cause))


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
def _deal(
    rows: Ints,
    events: Ints,
    by_cause: Ints,
    rarest: Ints,
    first_choice: Ints,
    shares: Floats,
    parts: Ints,
) -> None:
    """Give each unit to the part that most lacks its cause, then any event, then rows."""
    n_parts, scale = len(shares), 1 / shares
    part_causes = np.zeros((n_parts, len(by_cause)))
    part_events, part_rows = np.zeros(n_parts), np.zeros(n_parts)
    for unit in range(len(rows)):
        cause, has_events = rarest[unit], events[unit] > 0
        best = part = first_choice[unit]
        least = (np.inf, np.inf, np.inf)
        for _ in range(n_parts):
            # Counting half of the unit rounds each part to the nearest of its fair sizes.
            fullness = (
                has_events * (part_causes[part, cause] + by_cause[cause, unit] / 2) * scale[part],
                has_events * (part_events[part] + events[unit] / 2) * scale[part],
                (part_rows[part] + rows[unit] / 2) * scale[part],
            )
            if fullness < least:
                best, least = part, fullness
            part = part + 1 if part + 1 < n_parts else 0
        parts[unit] = best
        for other in range(cause + 1):
            part_causes[best, other] += by_cause[other, unit]
        part_events[best] += events[unit]
        part_rows[best] += rows[unit]
