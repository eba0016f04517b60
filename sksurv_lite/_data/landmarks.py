"""Turn (entry, time] rows into the time still to go from each entry."""

from typing import Any

import numpy as np

from sksurv_lite._core.checks import check_number
from sksurv_lite._core.ties import just_after
from sksurv_lite._core.typing import Array, Floats
from sksurv_lite._data.columns import check_same_index
from sksurv_lite._data.outcome import Outcome, check_same_rows
from sksurv_lite._data.spells import follow_to_end
from sksurv_lite._data.table import Table
from sksurv_lite._data.target import check_target

TIME_SO_FAR = "time_so_far"


def make_landmarks(X: Any, y: Any, horizon: float | None = None) -> tuple[Any, Array]:
    """Turn each (entry, time] row into a forecast to learn: what followed that row's entry.

    A curve from a model of snapshots assumes that the features stay as they are. A model of
    landmarks learns what came after such features, with whatever change they went through.

    A row is followed through the later rows of its subject, up to the first event, gap in
    observation or end of follow-up. To predict, give the model today's features and `time_so_far`;
    its times then count from today.

    Parameters
    ----------
    X : array-like or DataFrame of shape (n_samples, n_features)
        What was known at each entry, as from `make_snapshots`.
    y : structured array of shape (n_samples,)
        With `entry`, and with `subject` if a subject has several rows. It may have causes.
    horizon : float, optional
        Censor each row this long after its entry. An effect that fades is then learnt for the
        stretch that you forecast, and not averaged over whole lives.

    Returns
    -------
    X : array or DataFrame
        The same rows, with each one's entry in a last column, `time_so_far`.
    y : structured array
        The time to go, with `subject` so that splits keep a subject's rows together.

    References
    ----------
    van Houwelingen, "Dynamic prediction by landmarking in event history analysis", Scandinavian
    Journal of Statistics, 2007.

    Examples
    --------
    >>> from sksurv_lite import make_target
    >>> y = make_target(entry=[0, 3], time=[3, 5], event=[0, 1], subject=["a", "a"])
    >>> X, y = make_landmarks([[9.0], [2.0]], y)
    >>> X.tolist(), y[["event", "time"]].tolist()
    ([[9.0, 0.0], [2.0, 3.0]], [(True, 5.0), (True, 2.0)])
    """
    check_same_index(X=X, y=y)
    table, outcome = Table(X), check_target(y)
    check_same_rows(table.n_rows, outcome)
    if outcome.entry is None:
        raise ValueError(
            "Landmarks are made at entry times, and y has none. Build it with make_snapshots, or "
            "with make_target(..., entry=..., subject=...)."
        )
    to_go = time_to_go(follow_to_end(outcome), outcome.entry)
    if horizon is not None:
        check_number("horizon", horizon, strict=True)
        to_go = to_go.censored(to_go.time > just_after(horizon), horizon)
    target = to_go.as_target()
    if outcome.subject is not None:
        labels = np.asarray(y["subject"])
        if labels.dtype.kind == "i":  # so that parts of one study keep their subjects' numbers
            target["subject"] = labels
    return with_time_so_far(table, outcome.entry), target


def time_to_go(outcome: Outcome, now: Floats) -> Outcome:
    """Count each row's time from `now`."""
    return outcome.replace(time=outcome.time - now, entry=None)


def with_time_so_far(table: Table, entry: Floats) -> Any:
    """Return the features of landmarks made at `entry`."""
    if TIME_SO_FAR in table.names:
        raise ValueError(f"X already has a column {TIME_SO_FAR!r}. Drop or rename it.")
    return table.with_column(TIME_SO_FAR, entry)
