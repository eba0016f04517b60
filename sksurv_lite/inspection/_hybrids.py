"""Shapley values of any prediction, from rows that take some columns from a background row."""

from collections.abc import Callable, Iterator
from typing import Any

import narwhals as nw
import numpy as np
import pandas as pd
from scipy.special import comb
from sklearn.utils import check_random_state

from sksurv_lite._core.typing import Bools, Floats, Ints
from sksurv_lite._data.table import Table

# Every subset of the columns is tried while that takes at most this many predictions for a row,
_EXACT_FOR_A_ROW = 4096
# or this many for all the rows.
_EXACT_IN_ALL = 500_000
_CELLS_AT_ONCE = 2**22
_LARGEST_BACKGROUND = 1000


class Game:
    """Predictions in which each of the `players`, which are columns, is known or not.

    A column that is not known takes its value from a background row. Other columns are known.
    """

    def __init__(
        self,
        predict: Callable[[Any, Floats | None], Floats],
        table: Table,
        background: Table | None,
        given: Floats | None,
        players: Ints,
    ) -> None:
        if background is None and table.n_rows == 1:
            raise ValueError(
                "One row alone has nothing to be compared with. Pass background=, such as the "
                "training rows."
            )
        self.predict, self.given, self.players = predict, given, players
        self.n_rows, self.n_columns = table.n_rows, table.n_columns
        self.pool = table.data if background is None else _stack(table.data, background.data)
        self.background = np.arange(0 if background is None else self.n_rows, self.pool.shape[0])

    def shapley_values(self, n_draws: int, random_state: Any) -> Floats:
        """Return the value of each player in each row."""
        rng = check_random_state(random_state)
        background = rng.permutation(self.background)[:_LARGEST_BACKGROUND]
        cost = 2 ** len(self.players) * len(background)
        if cost <= max(_EXACT_FOR_A_ROW, _EXACT_IN_ALL // self.n_rows):
            return self._enumerate(background)
        return self._sample(background, n_draws, rng)

    def _enumerate(self, background: Ints) -> Floats:
        n_players = len(self.players)
        subsets = (np.arange(2**n_players)[:, None] >> np.arange(n_players)) & 1 == 1
        others = subsets.sum(axis=1, keepdims=True) - subsets
        weights = np.where(subsets, 1, -1) / (n_players * comb(n_players - 1, others))
        known, donors = subsets.repeat(len(background), 0), np.tile(background, len(subsets))
        parts = (
            worth.reshape(len(worth), len(subsets), -1).mean(axis=2) @ weights
            for worth in self._worth(np.arange(self.n_rows), known, donors)
        )
        return np.vstack(list(parts))

    def _sample(self, background: Ints, n_draws: int, rng: Any) -> Floats:
        """Reveal the players one by one, in random orders that come in reversed pairs."""
        n_players = len(self.players)
        places = np.argsort(rng.random_sample((n_draws, n_players)), axis=1)
        places[1::2] = n_players - 1 - places[: n_draws - 1 : 2]
        known = (places[:, None, :] < np.arange(n_players + 1)[:, None]).reshape(-1, n_players)
        donors = np.resize(background, n_draws)
        parts, starts, pulls = [], [], []
        for worth in self._worth(np.arange(self.n_rows), known, donors.repeat(n_players + 1)):
            walks = worth.reshape(len(worth), n_draws, -1)
            gains = np.take_along_axis(np.diff(walks), places[None], axis=2)
            parts.append(gains.mean(axis=1))
            starts.append(walks[:, :, 0].mean(axis=1))
            pulls.append(_share_of_spread(gains))
        # The donors' mean misses the whole background's. The players who vary with it make that up.
        miss = np.concatenate(starts) - self._base(background)
        return np.vstack(parts) + miss[:, None] * np.vstack(pulls)

    def _base(self, background: Ints) -> Floats:
        """Return each row's mean prediction with no player known."""
        rows = like = np.arange(self.n_rows)
        if len(self.players) == self.n_columns:  # only `given` then tells the rows apart
            given = np.zeros(self.n_rows) if self.given is None else self.given
            _, rows, like = np.unique(given, return_index=True, return_inverse=True)
        known = np.zeros((len(background), len(self.players)), bool)
        return np.concatenate([w.mean(axis=1) for w in self._worth(rows, known, background)])[like]

    def _worth(self, rows: Ints, known: Bools, donors: Ints) -> Iterator[Floats]:
        """Yield, for runs of `rows`, the prediction under each line of `known` with its donor."""
        is_own = np.ones((len(known), self.n_columns), bool)
        is_own[:, self.players] = known
        step = max(_CELLS_AT_ONCE // is_own.size, 1)
        for start in range(0, len(rows), step):
            run = rows[start : start + step]
            sources = np.where(is_own.T[:, None, :], run[:, None], donors).reshape(
                self.n_columns, -1
            )
            given = None if self.given is None else self.given[run].repeat(len(known))
            yield self.predict(_gather(self.pool, sources), given).reshape(len(run), -1)


def _share_of_spread(gains: Floats) -> Floats:
    """Regress each player's gain on the total gain, over the draws. The slopes add up to 1."""
    centred = gains - gains.mean(axis=1, keepdims=True)
    covariance = np.einsum("rdp,rd->rp", centred, centred.sum(axis=2))
    variance = covariance.sum(axis=1, keepdims=True)
    return np.divide(covariance, variance, out=np.zeros_like(covariance), where=variance > 1e-24)


def _stack(first: Any, second: Any) -> Any:
    if isinstance(first, np.ndarray):
        return np.vstack([first, second])
    if type(first) is not type(second):
        raise ValueError(f"background must be a {type(first).__name__} of the same library as X.")
    if isinstance(first, pd.DataFrame):
        return pd.concat([first, second], ignore_index=True)
    return nw.concat([nw.from_native(first), nw.from_native(second)]).to_native()


def _gather(pool: Any, sources: Ints) -> Any:
    """Return a table of the pool's own kind, whose column j holds its rows `sources[j]`."""
    if isinstance(pool, np.ndarray):
        return np.take_along_axis(pool, sources.T, axis=0)
    if isinstance(pool, pd.DataFrame):
        columns = (
            values.array.take(rows) for (_, values), rows in zip(pool.items(), sources, strict=True)
        )
        return pd.DataFrame(dict(enumerate(columns)), copy=False).set_axis(pool.columns, axis=1)
    frame = nw.from_native(pool, eager_only=True)
    series = {name: frame[name][rows] for name, rows in zip(frame.columns, sources, strict=True)}
    return nw.from_dict(series).to_native()
