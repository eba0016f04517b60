"""The target and its weights, in the form that models and metrics work on."""

import dataclasses
from typing import Any

import numpy as np

from sksurv_lite._core.checks import listing
from sksurv_lite._core.typing import Array, Bools, Floats, Ints

RIGHT, INTERVAL = "right", "interval"
# The cause of a row that had no event
NO_CAUSE = -1


@dataclasses.dataclass(frozen=True, kw_only=True)
class Outcome:
    """A checked target and its weights, as contiguous arrays that we own.

    A row is known to be free of the event on (entry, time). Where `event` is set, it had the event
    at `time` or, if the outcome has `upper`, somewhere in (time, upper].
    """

    event: Bools
    time: Floats
    weight: Floats
    entry: Floats | None = None
    subject: Ints | None = None
    upper: Floats | None = None  # equals `time` for an exact event, and is inf for none
    cause: Ints | None = None  # a position in `causes`, or NO_CAUSE
    causes: Array | None = None  # the sorted labels; the one field that is not by row

    @property
    def kind(self) -> str:
        """The kind of censoring: RIGHT or INTERVAL."""
        return RIGHT if self.upper is None else INTERVAL

    @property
    def latest(self) -> Floats:
        """The latest time at which each event may have happened."""
        return self.time if self.upper is None else self.upper

    @property
    def begin(self) -> float:
        """The time at which follow-up begins."""
        return 0.0 if self.entry is None else float(self.entry.min())

    @property
    def has_fractional_weights(self) -> bool:
        """Whether the weights cannot be read as counts of identical rows."""
        return bool((self.weight != 1).any() and (self.weight != np.floor(self.weight)).any())

    @property
    def needs_robust_variance(self) -> bool:
        """Whether weights are fractional or a subject has several events, as in R."""
        repeats = self.subject is not None and (np.bincount(self.subject[self.event]) > 1).any()
        return bool(repeats) or self.has_fractional_weights

    def replace(self, **fields: Any) -> Outcome:
        """Return a copy with some fields changed."""
        return dataclasses.replace(self, **fields)

    def take(self, rows: Any) -> Outcome:
        """Select rows by position or by mask. `causes` stays whole."""
        by_row = {k: v for k, v in vars(self).items() if v is not None and k != "causes"}
        return self.replace(**{name: values[rows] for name, values in by_row.items()})

    def censored(self, rows: Bools, time: Floats | float) -> Outcome:
        """Return a right-censored outcome in which the marked rows end at `time`, with no event."""
        return self.replace(
            event=self.event & ~rows,
            time=np.where(rows, time, self.time),
            cause=None if self.cause is None else np.where(rows, NO_CAUSE, self.cause),
        )

    def has_cause(self, label: Any) -> Bools:
        """Mark the rows whose event had this cause. A fold may have none."""
        if self.cause is None or self.causes is None:
            raise ValueError(
                f"cause={label!r} needs a target with causes. Build it with "
                "make_target(time=..., event=status, censored_value=...)."
            )
        position = find_cause(self.causes, label)
        return np.zeros(len(self.time), bool) if position is None else self.cause == position

    def for_cause(self, label: Any) -> Outcome:
        """Return the outcome in which every other cause is censoring."""
        return self.replace(event=self.has_cause(label), cause=None, causes=None)

    def digest(self) -> int:
        """Return a number that is the same for the same times and weights, in any order."""
        mixed = self.event + np.pi * self.time + np.e * self.weight
        for factor, times in ((2**0.5, self.entry), (3**0.5, self.upper)):
            mixed = mixed if times is None else mixed + factor * np.minimum(times, 1e300)
        # A row censored at 0 says nothing, and log-time models leave it out.
        bits = (mixed * (self.event | (self.time > 0))).view(np.uint64)
        return int((bits ^ (bits >> np.uint64(29))).sum())

    def as_target(self) -> Array:
        """Return the structured array that users see."""
        if self.upper is not None:
            fields = {"lower": self.time, "upper": self.upper}
        else:
            fields = {"event": self.event, "time": self.time}
        others = {"entry": self.entry, "subject": self.subject}
        if self.causes is not None:  # a censored row gets 0 or "", which no model reads
            others["cause"] = np.append(self.causes, np.zeros(1, self.causes.dtype))[self.cause]
        return pack(fields | {name: v for name, v in others.items() if v is not None})


def pack(fields: dict[str, Array]) -> Array:
    """Put columns side by side in a structured array."""
    n_rows = len(next(iter(fields.values())))
    target = np.empty(n_rows, [(name, values.dtype) for name, values in fields.items()])
    for name, values in fields.items():
        target[name] = values
    return target


def find_cause(causes: Array, label: Any) -> int | None:
    """Return the position of a cause, or None if it could be one but is absent."""
    if not np.isscalar(label) or (len(causes) and isinstance(label, str) != _are_text(causes)):
        raise ValueError(f"cause must be one label, like {listing(causes)}; got {label!r}.")
    labels = causes.tolist()
    return labels.index(label) if label in labels else None


def _are_text(causes: Array) -> bool:
    return isinstance(causes[0], str)


def without_zero_weights(outcome: Outcome) -> tuple[Outcome, Bools | None]:
    """Return the rows that count, and their mask if that is not all of them."""
    if np.all(outcome.weight):
        return outcome, None
    used = outcome.weight > 0
    return outcome.take(used), used


def require_events(outcome: Outcome) -> None:
    """Refuse a target in which nothing happened."""
    if not (outcome.event & (outcome.weight > 0)).any():
        raise ValueError(
            f"y has no events among its {len(outcome.event)} sample(s): every row is censored, so "
            "there is nothing to learn from. Check the coding of `event`, or use KaplanMeier."
        )


def check_same_rows(n_rows: int, outcome: Outcome) -> None:
    """Refuse an X and a y of different lengths."""
    if n_rows != len(outcome.time):
        raise ValueError(
            f"The lengths differ: X has {n_rows} rows but y has {len(outcome.time)}. "
            "Give one target for each row."
        )
