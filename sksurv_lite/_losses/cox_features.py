"""Compiled sweeps of the features over the risk sets, in the words of `cox_sweeps`."""

from typing import NamedTuple

import numpy as np

from sksurv_lite._core.jit import kernel
from sksurv_lite._core.typing import Floats, Ints
from sksurv_lite._losses.cox_sweeps import Risks, SortedRows


class Mix(NamedTuple):
    """Asks `sweep_features` for the lines `of_all` * S - `of_deaths` * D of each slot.

    S and D are the sums of risk * features over its rows at risk and over its deaths. Both arrays
    have the shape (n_lines, n_slots).
    """

    of_all: Floats
    of_deaths: Floats
    keep_empty: bool = True  # whether to write a line whose two multiples are 0


@kernel
def sweep_features(
    sets: SortedRows, risks: Risks, mix: Mix, features: Floats, block: Ints, sums: Floats
) -> Floats:
    """Carry S and D, the two rows of `sums`, back through the rows from block[1] to block[0].

    `features` holds just those rows, or all of them, as entry times require. Returns the lines of
    the slots that were finished, in order of time.
    """
    low, high, n_terms = block[0], block[1], features.shape[1]
    offset = 0 if len(features) == len(sets.weight) else low
    k, n_lines = sets.last[high - 1], len(mix.of_all)
    lines = np.empty((n_lines * (k - sets.last[low] + 1), n_terms))
    line = len(lines)
    for i in range(high - 1, low - 1, -1):
        if i == sets.starts[k + 1] - 1 and not sets.is_fresh[k + 1] and len(sets.first):
            if risks.rebuilt[k] or risks.shift[k] != risks.usual_shift:
                _remove_entrants(sets, risks, features, k, sums)
            else:
                for position in range(sets.entrant_starts[k + 1], sets.entrant_starts[k + 2]):
                    entrant = sets.entrants[position]
                    for j in range(n_terms):
                        sums[0, j] -= risks.usual_risk[entrant] * features[entrant, j]
        risk, dying = risks.risk[i], risks.risk[i] * sets.event[i]
        for j in range(n_terms):
            sums[0, j] += risk * features[i - offset, j]
            sums[1, j] += dying * features[i - offset, j]
        if i > sets.starts[k]:
            continue
        carried = 1.0
        if sets.is_fresh[k] or risks.rebuilt[k - 1]:
            carried = 0.0
        elif risks.shift[k] != risks.shift[k - 1]:
            carried = np.exp(risks.shift[k] - risks.shift[k - 1])
        for m in range(n_lines - 1, -1, -1):
            of_all, of_deaths = mix.of_all[m, k], mix.of_deaths[m, k]
            if mix.keep_empty or of_all != 0 or of_deaths != 0:
                line -= 1
                for j in range(n_terms):
                    lines[line, j] = of_all * sums[0, j] - of_deaths * sums[1, j]
        for j in range(n_terms):
            sums[0, j] *= carried
            sums[1, j] = 0.0
        k -= 1
    return lines[line:]


@kernel
def deviations(
    sets: SortedRows, risk: Floats, expected: Floats, rows: Floats, low: int, so_far: Floats
) -> Floats:
    """Return lines M whose M'M is some rows' part of the information, if it is plain and untied.

    Going back in time, a row adds to each risk set's sum of squares by its distance from the mean
    of the later rows (Welford, 1962). `so_far` carries that mean, and then their total risk.
    """
    lines, mean, total = np.empty(rows.shape), so_far[:-1], so_far[-1]
    for position in range(len(rows) - 1, -1, -1):
        row, i = np.uint64(position), np.uint64(low + position)
        following = np.uint64(sets.last[i] + 1)
        if sets.is_fresh[following] and low + position + 1 == sets.starts[following]:
            total = 0.0
        later, total = total, total + risk[i]
        share, root = risk[i] / total, np.sqrt(expected[i] * later / total)
        for j in range(rows.shape[1]):
            distance = rows[row, j] - mean[j]
            lines[row, j] = root * distance
            mean[j] += share * distance
    so_far[-1] = total
    return lines


@kernel
def _remove_entrants(
    sets: SortedRows, risks: Risks, features: Floats, k: int, sums: Floats
) -> None:
    """Leave in S only the rows of later slots that are still at risk in slot k."""
    rebuild = risks.rebuilt[k]
    low, high = sets.entrant_starts[k + 1], sets.entrant_starts[k + 2]
    if rebuild:
        end = k + 1
        while not sets.is_fresh[end]:
            end += 1
        low, high = sets.starts[k + 1], sets.starts[end]
    for position in range(low, high):
        i = position if rebuild else sets.entrants[position]
        if not rebuild or sets.first[i] <= k:
            risk = (1 if rebuild else -1) * sets.weight[i] * np.exp(risks.eta[i] - risks.shift[k])
            for j in range(features.shape[1]):
                sums[0, j] += risk * features[i, j]


@kernel
def add_own_scores(
    sets: SortedRows, slope: Floats, features: Floats, means: Floats, scores: Floats
) -> None:
    """Add slope * features to each row's scores, and take its slot's `means` from each death's."""
    for i in range(len(scores)):
        own, observed, slot = slope[i], sets.observed[i], sets.last[i]
        for j in range(scores.shape[1]):
            scores[i, j] += own * features[i, j] - observed * means[slot, j]


@kernel
def subtract_means(deaths: Ints, last: Ints, features: Floats, means: Floats, unit: Floats) -> None:
    """Overwrite the first rows with each death's features less its `means`, times their `unit`."""
    for line in range(len(deaths)):
        i = deaths[line]
        slot = last[i]
        for j in range(len(unit)):
            features[line, j] = (features[i, j] - means[slot, j]) * unit[j]
