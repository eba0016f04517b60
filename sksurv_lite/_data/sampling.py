"""A sample of large data that keeps its rare events."""

from typing import NamedTuple

import numpy as np

from sksurv_lite._core.typing import Bools, Floats, Ints


class Sample(NamedTuple):
    """Some of the rows, with the weights that make them stand for all."""

    rows: Ints
    weight: Floats


def sample_rows(event: Bools, size: int, seed: int) -> Sample:
    """Draw at most `size` rows. Rare events are all kept.

    Each stands for a run of events or of censored rows, so rows in time order give every period
    its due share.
    """
    if len(event) <= size:
        return Sample(np.arange(len(event)), np.ones(len(event)))
    rng, weight = np.random.default_rng(seed), np.zeros(len(event))
    events, censored = np.flatnonzero(event), np.flatnonzero(~event)
    n_events = min(len(events), max(size // 2, size * len(events) // len(event)))
    for rows, n_drawn in ((events, n_events), (censored, min(size - n_events, len(censored)))):
        edges = np.arange(n_drawn + 1) * len(rows) // max(n_drawn, 1)
        weight[rows[rng.integers(edges[:-1], edges[1:])]] = np.diff(edges)
    return Sample(np.flatnonzero(weight), weight[weight > 0])
