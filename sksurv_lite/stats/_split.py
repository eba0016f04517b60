"""Cut rows into intervals of time, so that an effect can differ between them."""

from typing import Any

import numpy as np

from sksurv_lite._core.checks import check_size, listing, refuse_rows, warn
from sksurv_lite._core.segments import count_before
from sksurv_lite._core.ties import count_earlier, count_until, distinct_times
from sksurv_lite._data.columns import check_same_index
from sksurv_lite._data.outcome import Outcome, check_same_rows
from sksurv_lite._data.table import Table
from sksurv_lite._data.target import check_target
from sksurv_lite._data.times import check_times

# What a piece needs beside its features: its target, and the positions that make it
_VALUES_FOR_TARGET = 12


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

    Examples
    --------
    >>> from sksurv_lite import make_target
    >>> X, y = split_at_times([[1.0]], make_target(time=[5], event=[1]), 2)
    >>> y[["entry", "time", "event"]].tolist()
    [(0.0, 2.0, False), (2.0, 5.0, True)]
    """
    check_same_index(X=X, y=y)
    table, outcome = Table(X), check_target(y)
    check_same_rows(table.n_rows, outcome)
    _check_zero_times(outcome)
    cuts = distinct_times(check_times(times))
    entry = np.zeros(table.n_rows) if outcome.entry is None else outcome.entry
    first = count_until(cuts, entry)
    last = count_earlier(cuts, outcome.time)
    n_pieces = np.where(outcome.time > 0, np.maximum(last - first, 0) + 1, 0)
    check_size(
        int(n_pieces.sum()),
        table.n_columns + _VALUES_FOR_TARGET,
        "The pieces, with their target,",
        "Cut at fewer times.",
    )
    rows = np.arange(table.n_rows).repeat(n_pieces)
    starts, edges = count_before(n_pieces), np.concatenate([[0], cuts, [np.inf]])
    interval = np.arange(len(rows)) - (starts[:-1] - first).take(rows)
    goes_on = np.ones(len(rows), bool)
    goes_on[starts[1:][n_pieces > 0] - 1] = False
    target = (
        outcome.take(rows)
        .censored(goes_on, edges[1:].take(interval))
        .replace(
            entry=np.maximum(entry.take(rows), edges.take(interval)),
            subject=rows if outcome.subject is None else outcome.subject.take(rows),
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
