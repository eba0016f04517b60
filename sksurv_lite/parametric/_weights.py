"""Weights as numbers of rows, for what depends on their scale."""

from sksurv_lite._core.typing import Floats
from sksurv_lite._data.outcome import Outcome


def as_counts(outcome: Outcome) -> Floats:
    """Return the weights as numbers of rows. Fractional ones have no scale, so their mean is 1."""
    return outcome.weight / (outcome.weight.mean() if outcome.has_fractional_weights else 1)
