"""Folds that share out the events evenly and never split a subject."""

from collections.abc import Iterator
from typing import Any

import numpy as np
from scipy import sparse
from scipy.sparse.csgraph import connected_components
from sklearn.model_selection import BaseCrossValidator
from sklearn.utils import check_consistent_length, check_random_state

from sksurv_lite._core.checks import check_number, warn
from sksurv_lite._core.jit import kernel
from sksurv_lite._core.ranking import rank_values
from sksurv_lite._core.segments import group_rows
from sksurv_lite._core.typing import Ints
from sksurv_lite._data.columns import as_codes
from sksurv_lite._data.outcome import Outcome
from sksurv_lite._data.target import check_target
from sksurv_lite._risk.risk_sets import index_times


class EventStratifiedKFold(BaseCrossValidator):
    """K folds with nearly equal numbers of events and rows, and a like spread of times.

    Rows that share a `subject` in `y`, or a label in `groups`, stay in one fold. Rows are dealt out
    in order of time, so the folds are alike even if the table is sorted.

    Parameters
    ----------
    n_splits : int, default=5
        The number of folds.
    shuffle : bool, default=False
        Whether to deal each round at random, rather than in turn.
    random_state : int or RandomState, optional
        The seed, with `shuffle`.

    Examples
    --------
    >>> from sksurv_lite import make_target
    >>> y = make_target(time=[1, 2, 3, 4], event=[1, 1, 0, 0])
    >>> [test.tolist() for _, test in EventStratifiedKFold(2).split(None, y)]
    [[0, 2], [1, 3]]
    """

    __metadata_request__split = {"groups": True}  # noqa: RUF012

    def __init__(
        self, n_splits: int = 5, *, shuffle: bool = False, random_state: Any = None
    ) -> None:
        check_number("n_splits", n_splits, 2, integer=True)
        if random_state is not None and not shuffle:
            raise ValueError("random_state has no effect without shuffling. Pass shuffle=True too.")
        self.n_splits, self.shuffle, self.random_state = n_splits, shuffle, random_state

    def get_n_splits(self, X: Any = None, y: Any = None, groups: Any = None) -> int:
        """Return the number of folds."""
        return self.n_splits

    def split(self, X: Any, y: Any = None, groups: Any = None) -> Iterator[tuple[Ints, Ints]]:
        """Generate the training and test rows of each fold.

        Parameters
        ----------
        X : array-like of shape (n_samples, n_features) or None
            Only its length is used.
        y : structured array of shape (n_samples,)
            The target.
        groups : array-like of shape (n_samples,), optional
            Labels of rows that must stay together, such as a household or a hospital.

        Yields
        ------
        train, test : ndarray
            Positions of rows, ascending.
        """
        outcome = check_target(y)
        check_consistent_length(X, outcome.time)
        folds = self._assign(outcome, _units(outcome, groups))
        for fold in range(self.n_splits):
            yield np.flatnonzero(folds != fold), np.flatnonzero(folds == fold)

    def _assign(self, outcome: Outcome, units: Ints) -> Ints:
        """Return the fold of each row."""
        rows = np.bincount(units)
        events = np.bincount(units[outcome.event], minlength=len(rows))
        self._check_enough(len(rows), int(np.count_nonzero(events)))
        end = np.zeros(len(rows), np.intp)
        np.maximum.at(end, units, index_times(outcome).last)
        order, first_choice = np.arange(len(rows)), np.zeros(len(rows), np.intp)
        if self.shuffle:
            rng = check_random_state(self.random_state)
            order, first_choice = (
                rng.permutation(len(rows)),
                rng.randint(self.n_splits, size=len(rows)),
            )
        # Large units go first, so that the small ones can even out the folds.
        for key in (end, rows.max() - rows, events.max() - events):
            if key.any():
                order = order[group_rows(key[order], key.max() + 1)[0]]
        folds = np.empty(len(rows), np.int32)
        folds[order] = _deal(events[order], rows[order], first_choice, self.n_splits)
        return folds[units]

    def _check_enough(self, n_units: int, n_with_events: int) -> None:
        if n_units < self.n_splits:
            raise ValueError(
                f"n_splits={self.n_splits} is more than the {n_units} rows, subjects or groups. "
                "Use fewer folds."
            )
        if n_with_events < self.n_splits:
            warn(
                f"Only {n_with_events} row(s), subjects or groups have an event, so some of the "
                f"{self.n_splits} test folds have none, and no comparable pair. Use fewer folds."
            )


def _units(outcome: Outcome, groups: Any) -> Ints:
    """Number the smallest sets of rows that split neither a subject nor a group."""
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
def _deal(events: Ints, rows: Ints, first_choice: Ints, n_folds: int) -> Ints:
    """Give each unit in turn to the fold with the fewest events, if it has any, then rows."""
    folds = np.empty(len(rows), np.int32)
    fold_events, fold_rows = np.zeros(n_folds, np.intp), np.zeros(n_folds, np.intp)
    for unit in range(len(rows)):
        by_events = events[unit] > 0
        best = fold = first_choice[unit]
        for _ in range(n_folds - 1):
            fold = fold + 1 if fold + 1 < n_folds else 0
            lead = by_events * (fold_events[fold] - fold_events[best])
            if lead < 0 or (lead == 0 and fold_rows[fold] < fold_rows[best]):
                best = fold
        folds[unit] = best
        fold_events[best] += events[unit]
        fold_rows[best] += rows[unit]
    return folds
