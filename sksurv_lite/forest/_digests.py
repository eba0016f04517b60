"""Recognise the training data without keeping it."""

import hashlib

import numpy as np

from sksurv_lite._core.typing import Floats
from sksurv_lite._data.outcome import Outcome

_DIGEST_VALUES = 2**16


def digest_rows(matrix: Floats) -> str:
    """Return a one-way digest that is the same for the same values, however they are stored."""
    digest = hashlib.sha256()
    for block in np.array_split(matrix, matrix.size // _DIGEST_VALUES + 1):
        digest.update(np.where(np.isnan(block), np.nan, block + 0.0).tobytes())  # one NaN, one 0
    return digest.hexdigest()


def digest_outcome(outcome: Outcome) -> str:
    """Return the digest of the events and the times."""
    fields = outcome.event, outcome.time, outcome.entry, outcome.cause
    return digest_rows(np.column_stack([field for field in fields if field is not None]))
