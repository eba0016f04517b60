"""Cut rows into intervals of time, so that an effect can differ between them."""

from typing import Any

import numpy as np

from sksurv_lite._core.checks import listing, refuse_rows, warn
from sksurv_lite._core.segments import count_before
from sksurv_lite._core.ties import count_earlier, count_until, distinct_times
from sksurv_lite._data.features import Table
from sksurv_lite._data.outcome import Outcome, check_same_rows
from sksurv_lite._data.target import check_target
from sksurv_lite._data.times import check_times


def split_at_times(X: Any, y: Any, times: Any, *, return_rows: bool = False) -> tuple[Any, ...]:
    """Split each row at the given times, into one (entry, time] row for each interval.

    A fit to the result equals the fit to the original. `y["entry"] >= t` marks the rows after the
    cut `t`, so a column times that mark has an effect only from then on.

    Parameters
    ----------
    X : array-like or DataFrame of shape (n_samples, n_features)
        The features, which are repeated.
    y : structured array of shape (n_samples,)
        The target.
    times : float or array-like
        Where to cut.
    return_rows : bool, default=False
        Whether to return each new row's position in the input too, for repeating weights.

    Returns
    -------
    X : array or DataFrame
        Of the same kind as the input. A pandas index is repeated with the rows.
    y : structured array
        With `entry`, and with `subject` to keep the pieces of a row together.
    rows : ndarray
        Only with `return_rows`.
    """
    table, outcome = Table(X), check_target(y)
    check_same_rows(table.n_rows, outcome)
    _check_zero_times(outcome)
    cuts = distinct_times(check_times(times))
    entry = np.zeros(table.n_rows) if outcome.entry is None else outcome.entry
    first = count_until(cuts, entry)
    last = count_earlier(cuts, outcome.time)
    n_pieces = np.where(outcome.time > 0, np.maximum(last - first, 0) + 1, 0)
    rows = np.arange(table.n_rows).repeat(n_pieces)
    piece = np.arange(len(rows)) - count_before(n_pieces)[rows]
    is_last, interval = piece == n_pieces[rows] - 1, first[rows] + piece
    edges = np.concatenate([[0], cuts, [np.inf]])
    target = (
        outcome.take(rows)
        .censored(~is_last, edges[interval + 1])
        .replace(
            entry=np.maximum(entry[rows], edges[interval]),
            subject=rows if outcome.subject is None else outcome.subject[rows],
        )
        .as_target()
    )
    pieces = table.take(rows).data
    return (pieces, target, rows) if return_rows else (pieces, target)


def _check_zero_times(outcome: Outcome) -> None:
    at_zero = outcome.time == 0
    refuse_rows(
        at_zero & outcome.event,
        "An (entry, time] row cannot hold an event at time 0, and there is one",
        "Add the same small amount to every time first; a Cox fit does not change.",
    )
    if at_zero.any():
        warn(
            f"{at_zero.sum()} row(s) censored at time 0, at position "
            f"{listing(np.flatnonzero(at_zero))}, span no time and so have no piece in the result."
        )
