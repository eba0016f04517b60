"""Splits that share out the events evenly and never split a subject."""

from collections.abc import Iterator
from numbers import Integral
from typing import Any

import numpy as np
from sklearn.model_selection import BaseCrossValidator
from sklearn.utils import _safe_indexing, check_consistent_length, check_random_state, indexable

from sksurv_lite._core.checks import check_number, warn
from sksurv_lite._core.segments import group_rows
from sksurv_lite._core.ties import rank_times
from sksurv_lite._core.typing import Floats, Ints
from sksurv_lite._data.columns import check_same_index, is_frame
from sksurv_lite._data.outcome import INTERVAL, RIGHT, Outcome
from sksurv_lite._data.table import Table
from sksurv_lite._data.target import check_target
from sksurv_lite.model_selection._dealing import Units, find_units


class EventStratifiedKFold(BaseCrossValidator):
    """K folds with nearly equal numbers of events and rows, and a like spread of times.

    Rows that share a `subject` in `y`, or a label in `groups`, stay in one fold. Rows are dealt out
    in order of time, so the folds are alike even if the table is sorted. Competing causes are each
    shared out evenly.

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
            The target, of any kind.
        groups : array-like of shape (n_samples,), optional
            Labels of rows that must stay together, such as a household or a hospital.

        Yields
        ------
        train, test : ndarray
            Positions of rows, ascending.
        """
        check_same_index(X=X, y=y, groups=groups)
        outcome = check_target(y, kinds=(RIGHT, INTERVAL))
        check_consistent_length(X, outcome.time)
        folds = self._assign(outcome, find_units(outcome, groups))
        for fold in range(self.n_splits):
            yield np.flatnonzero(folds != fold), np.flatnonzero(folds == fold)

    def _assign(self, outcome: Outcome, units: Units) -> Ints:
        """Return the fold of each row."""
        n_units = len(units.rows)
        self._check_enough(n_units, int(np.count_nonzero(units.events)))
        end = np.zeros(n_units, np.intp)
        np.maximum.at(end, units.of_row, rank_times(outcome.time)[1])
        if self.shuffle:
            rng = check_random_state(self.random_state)
            order, first_choice = rng.permutation(n_units), rng.randint(self.n_splits, size=n_units)
            order = order.take(group_rows(end.take(order), 0)[0])
        else:
            order, first_choice = group_rows(end, 0)[0], np.zeros(n_units, np.intp)
        return units.deal(np.ones(self.n_splits), order, first_choice)

    def _check_enough(self, n_units: int, n_with_events: int) -> None:
        if n_units < self.n_splits:
            raise ValueError(
                f"n_splits={self.n_splits} is more than the {n_units} sample(s), subjects or "
                "groups. Use fewer folds."
            )
        if n_with_events < self.n_splits:
            warn(
                f"Only {n_with_events} row(s), subjects or groups have an event, so some of the "
                f"{self.n_splits} test folds have none, and no comparable pair. Use fewer folds."
            )


def train_test_split(
    *arrays: Any,
    test_size: float | None = None,
    train_size: float | None = None,
    groups: Any = None,
    random_state: Any = None,
) -> list[Any]:
    """Split at random, keeping each subject whole and giving each side its share of the events.

    Competing causes are each shared out. Rows keep their order.

    Parameters
    ----------
    *arrays : array-like or DataFrame
        X, then y, then anything else that has one value a row, such as weights. Or y alone.
    test_size, train_size : float or int, optional
        A share of the rows, or a number of them, met as nearly as whole subjects allow. Each is by
        default the rest, and with neither the test side gets a quarter.
    groups : array-like of shape (n_samples,), optional
        Labels of rows that must stay together, such as a household or a hospital.
    random_state : int or RandomState, optional
        The seed.

    Returns
    -------
    list
        The training part and the test part of each array in turn, as in scikit-learn.

    Examples
    --------
    >>> from sksurv_lite.datasets import load_rossi
    >>> X_train, X_test, y_train, y_test = train_test_split(*load_rossi(), random_state=0)
    >>> len(y_train), len(y_test), int(y_train["event"].sum()), int(y_test["event"].sum())
    (324, 108, 85, 29)
    """
    if not arrays:
        raise TypeError("train_test_split needs the arrays to split: X and y.")
    check_same_index(**{f"array {k + 1}": array for k, array in enumerate(arrays)}, groups=groups)
    outcome = check_target(arrays[:2][-1], kinds=(RIGHT, INTERVAL))
    sliceable = indexable(*arrays)
    shares = _shares(train_size, test_size, len(outcome.time))
    units, rng = find_units(outcome, groups), check_random_state(random_state)
    n_units = len(units.rows)
    parts = units.deal(shares, rng.permutation(n_units), rng.randint(len(shares), size=n_units))
    sides = [np.flatnonzero(parts == part) for part in (0, 1)]
    if not all(map(len, sides)):
        raise ValueError(
            f"One side would be empty, as there are only {n_units} row(s), subjects or groups. "
            "Change test_size."
        )
    return [take(array, rows) for array in sliceable for rows in sides]


def take(values: Any, rows: Ints) -> Any:
    """Select rows by position, in the container that they came in."""
    return Table(values).take(rows).data if is_frame(values) else _safe_indexing(values, rows)


def _shares(train_size: float | None, test_size: float | None, n_rows: int) -> Floats:
    """Return the shares of training, of testing and, if there is one, of the rest."""
    if train_size is None and test_size is None:
        test_size = 0.25
    shares = np.full(2, np.nan)
    for side, (name, size) in enumerate({"train_size": train_size, "test_size": test_size}.items()):
        if size is not None:
            whole = n_rows if isinstance(size, Integral) else 1
            check_number(name, size, 0, whole, strict=True)
            shares[side] = size / whole
    shares[np.isnan(shares)] = 1 - np.nansum(shares)
    if np.isclose(shares.sum(), 1):
        return shares
    if shares.sum() > 1:
        raise ValueError(f"train_size and test_size add up to more than the {n_rows} rows.")
    return np.append(shares, 1 - shares.sum())
