"""Measures of how well predictions match censored outcomes, and scorers built on them."""

from sksurv_lite.metrics._concordance import (
    Concordance,
    concordance_index,
    concordance_index_ipcw,
)

__all__ = [
    "Concordance",
    "concordance_index",
    "concordance_index_ipcw",
]
