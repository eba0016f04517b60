"""Rows on the calendar: what was known at a moment, and who was active then."""

from typing import Any, NamedTuple

import numpy as np

from sksurv_lite._core.checks import refuse_rows
from sksurv_lite._core.ranking import rank_values
from sksurv_lite._core.ties import just_after, just_before
from sksurv_lite._core.typing import Floats, Ints
from sksurv_lite._data.outcome import Outcome
from sksurv_lite._data.spells import follow_to_end


class History(NamedTuple):
    """All that is known today."""

    outcome: Outcome
    followed: Outcome  # each row with the end of its subject's unbroken follow-up
    start: Floats
    replaced: Floats  # the moment at which the subject's next clock starts, or inf
    unit: float

    def known_at(self, moment: float) -> tuple[Ints, Outcome]:
        """Return the rows that had been watched by then, and their outcome as it stood."""
        age = (moment - self.start) / self.unit
        rows = np.flatnonzero(just_after(self._entry) < age)
        known = self.outcome.take(rows)
        known = known.censored(known.time > just_after(age[rows]), age[rows])
        if known.subject is not None:  # their numbers must not hint at subjects yet to come
            known = known.replace(subject=rank_values(known.subject)[1])
        return rows, known

    def active_at(self, moment: float) -> tuple[Ints, Floats]:
        """Return the rows that make a forecast then, and the time that each has survived."""
        age = (moment - self.start) / self.unit
        is_watched = (self._entry <= just_after(age)) & (just_after(age) < self.outcome.time)
        rows = np.flatnonzero(is_watched & (moment < self.replaced) & (self.outcome.weight > 0))
        return rows, age[rows]

    def check_cutoff(self, moment: float, horizon: float, label: Any) -> None:
        """Refuse a cut-off at which a forecast cannot be made, or cannot be judged."""
        rows, age = self.active_at(moment)
        if not len(rows) or not len(self.known_at(moment)[0]):
            raise ValueError(
                f"At the cut-off {label} no row is active, or none has yet been watched. Check "
                "`start` and `unit`, or choose another cut-off."
            )
        to_go, event = self.followed.time[rows] - age, self.followed.event[rows]
        if (
            to_go.max() < just_before(horizon)
            and not event[to_go >= just_before(to_go.max())].all()
        ):
            raise ValueError(
                f"Follow-up ends {to_go.max():g} after the cut-off {label}, so a horizon of "
                f"{horizon:g} cannot be judged. Choose an earlier cut-off or a shorter horizon."
            )

    @property
    def _entry(self) -> Floats | float:
        return 0.0 if self.outcome.entry is None else self.outcome.entry


def read_history(outcome: Outcome, start: Floats, unit: float) -> History:
    """Place each row on the calendar, given its time 0 there and the length of a unit."""
    replaced = np.full(len(start), np.inf)
    if outcome.subject is None:
        return History(outcome, outcome, start, replaced, unit)
    order = np.lexsort((start, outcome.subject))
    row, following = order[:-1], order[1:]
    is_same = outcome.subject[row] == outcome.subject[following]
    row, following = row[is_same], following[is_same]
    shares_start = np.zeros(len(start), bool)
    shares_start[row] = start[row] == start[following]
    if outcome.entry is None:
        refuse_rows(
            shares_start,
            "Two rows of a subject, with no entry times, have the same start",
            "For landmarks, give each one's own date, or later readings would reach the fit. If "
            "the rows are separate lives, build y without subject.",
        )
        replaced[row] = start[following]
        return History(outcome, outcome, start, replaced, unit)
    differs = np.zeros(len(start), bool)
    differs[row] = ~shares_start[row]
    refuse_rows(
        differs,
        "start differs between the (entry, time] rows of a subject",
        "Give each row the subject's time 0, such as the sign-up date, and not its reading's date.",
    )
    return History(outcome, follow_to_end(outcome), start, replaced, unit)
