"""The pairs of interval-censored rows whose order in time is known."""

import numpy as np

from sksurv_lite._core.ties import just_before
from sksurv_lite._core.typing import Ints
from sksurv_lite._data.outcome import Outcome, without_zero_weights


def in_certain_order(outcome: Outcome) -> tuple[Outcome, Ints]:
    """Return right-censored rows whose comparable pairs are the certain ones, and their sources.

    An interval becomes two rows: one censored at its lower end, which outlasts the events until
    then, and an event at its upper end that is at risk only for that instant.
    """
    outcome, used = without_zero_weights(outcome)
    source = np.arange(len(outcome.time)) if used is None else np.flatnonzero(used)
    if (upper := outcome.upper) is None:
        return outcome, source
    entry = np.zeros(len(upper)) if outcome.entry is None else outcome.entry
    is_wide = outcome.event & (upper > outcome.time)
    seen = np.flatnonzero(~is_wide | (entry < just_before(outcome.time)))
    rows, instant = np.append(seen, np.flatnonzero(is_wide)), upper[is_wide]
    pieces = outcome.take(rows).replace(
        upper=None,
        event=np.append((outcome.event & ~is_wide)[seen], np.ones(len(instant), bool)),
        time=np.append(outcome.time[seen], instant),
        entry=np.append(entry[seen], just_before(just_before(just_before(instant)))),
    )
    return pieces, source[rows]
