"""Tell whether rows to be scored belong to the subjects of training, without keeping labels.

Labels alone cannot tell, since every study numbers its subjects from 0. Where a subject's rows
follow one another in time, the scored rows of a leaky split fit into the gaps of the training
rows. Otherwise they share the training rows' features.
"""

from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from sksurv_lite._core.state import stored
from sksurv_lite._core.typing import Array, Floats, Ints
from sksurv_lite._data.columns import as_column, as_floats, as_numbers
from sksurv_lite._data.landmarks import TIME_SO_FAR
from sksurv_lite._data.outcome import Outcome
from sksurv_lite._data.table import Table

# A column identifies subjects if fewer than this share of them agree in it by chance.
_CHANCE = 0.1
_ROUND_OFF = 1e-9


class _Spans(NamedTuple):
    """When each subject's rows start and stop, and how much time they cover."""

    start: Floats
    stop: Floats
    covered: Floats


@stored
class Subjects(NamedTuple):
    """Short digests of the training subjects, with `spans` or else `rows` and `features`."""

    keys: Ints
    spans: Floats | None = None
    rows: Ints | None = None
    features: Array | None = None


def remember_subjects(table: Table, y: Any, outcome: Outcome) -> Subjects | None:
    """Return what it takes to know the subjects again, or None if no split can part them."""
    if outcome.subject is None or np.bincount(outcome.subject).max() == 1:
        return None
    example = _examples(outcome.subject)
    keys, spans = _keys(y, example), _spans(table, outcome)
    if spans is not None and _fit_together(spans.covered, spans.stop - spans.start):
        return Subjects(keys, spans=np.array(spans))
    return Subjects(keys, None, _row_keys(keys, outcome), _digest_features(table.take(example)))


def count_seen(known: Subjects, table: Table, y: Any, outcome: Outcome) -> int:
    """Count the subjects whose rows a split has shared between training and these rows."""
    if outcome.subject is None:
        return 0
    keys = _keys(y, _examples(outcome.subject))
    _, here, there = np.intersect1d(keys, known.keys, return_indices=True)
    if known.spans is not None:
        if (spans := _spans(table, outcome)) is None:
            return 0
        return _count_interleaved(_Spans(*np.array(spans)[:, here]), _Spans(*known.spans[:, there]))
    assert known.rows is not None
    assert known.features is not None
    place = np.full(len(keys), -1)
    place[here] = there
    is_new = ~np.isin(_row_keys(keys, outcome), known.rows)
    if not len(rows := np.flatnonzero(is_new & (place[outcome.subject] >= 0))):
        return 0
    features = _digest_features(table.take(rows))
    if features.shape[1] != known.features.shape[1]:
        return 0
    agree = (features == known.features[place[outcome.subject[rows]]]).mean(axis=0)
    chance = np.array([np.square(np.bincount(c) / len(c)).sum() for c in known.features.T])
    is_same = ((agree > 1 - _CHANCE) & (chance < _CHANCE)).any()
    return len(np.unique(outcome.subject[rows])) if is_same else 0


def _count_interleaved(scored: _Spans, trained: _Spans) -> int:
    """Rows that overlap the training rows are those rows, or another study. Later ones are fair."""
    whole = np.maximum(scored.stop, trained.stop) - np.minimum(scored.start, trained.start)
    share_an_end = (scored.start == trained.start) | (scored.stop == trained.stop)
    if share_an_end.any() or not _fit_together(scored.covered + trained.covered, whole):
        return 0
    return len(whole) if (scored.start < trained.stop * (1 - _ROUND_OFF)).any() else 0


def _fit_together(covered: Floats, span: Floats) -> bool:
    return bool((covered <= span * (1 + _ROUND_OFF)).all())


def _spans(table: Table, outcome: Outcome) -> _Spans | None:
    start, stop, subject = outcome.entry, outcome.time, outcome.subject
    if start is None and TIME_SO_FAR in table.names:
        start = stop = as_numbers(table.column(table.names.index(TIME_SO_FAR)), TIME_SO_FAR)
    if start is None or subject is None:
        return None
    first, last = np.full((2, subject.max() + 1), [[np.inf], [-np.inf]])
    np.minimum.at(first, subject, start)
    np.maximum.at(last, subject, stop)
    return _Spans(first, last, np.bincount(subject, stop - start))


def _examples(subject: Ints) -> Ints:
    """Return one row of each subject."""
    rows = np.empty(subject.max() + 1, np.intp)
    rows[subject] = np.arange(len(subject))
    return rows


def _keys(y: Any, rows: Ints) -> Ints:
    return _digest(as_column(y["subject"], "subject")[rows]) >> np.uint64(16)


def _row_keys(keys: Ints, outcome: Outcome) -> Ints:
    return (keys[outcome.subject] ^ _digest(outcome.time)).astype(np.uint32)


def _digest_features(table: Table) -> Array:
    """Return a byte for each value, and one for the whole row."""
    digests = np.empty((table.n_columns + 1, table.n_rows), np.uint8)
    whole: Ints = np.zeros(table.n_rows, np.uint64)
    for j in range(table.n_columns):
        column = table.column(j)
        if column.dtype.kind in "biuf":  # single precision forgives a transformer's round-off
            with np.errstate(over="ignore"):
                column = as_floats(column, "X").astype(np.float32)
        digests[j] = digest = _digest(column)
        whole = _digest(whole ^ digest)
    digests[-1] = whole
    return digests.T


def _digest(column: Any) -> Ints:
    return pd.util.hash_pandas_object(pd.Series(column), index=False).to_numpy()
