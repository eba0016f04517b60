"""Choose the size of the leaves by a pilot: a few trees of each size, scored out of bag.

The score is the Poisson likelihood of each cause in a few periods, so it sees effects that change
with time, and needs no model of censoring or entry. A few trees are noisier than a forest, the more
so with small leaves. What that noise costs is estimated from their spread, and given back.
"""

import numpy as np
from joblib import effective_n_jobs, parallel_config

from sksurv_lite._core.typing import Floats, Ints
from sksurv_lite.forest._compile import entry_kernel
from sksurv_lite.forest._growing.ensemble import grow_forest
from sksurv_lite.forest._growing.exposure import expose_rows
from sksurv_lite.forest._growing.risks import find_ratios
from sksurv_lite.forest._growing.splitting import Rules
from sksurv_lite.forest._growing.training import Layout, TrainingSet
from sksurv_lite.forest._predicting.routing import IN_BAG, Router
from sksurv_lite.forest._sampling import subkey
from sksurv_lite.forest._storage import Trees, join_trees

_PILOT = -(2**32)  # the index of its key. Trees count up from 0, and rounds of imputation down
_FEWEST_ROWS = 100
_MOST_ROWS = 30_000  # to grow a pilot tree on, and to score it on
_FIRST_SIZE, _STEP = 0.5, 3.0  # as multiples of the cube root
_N_PERIODS = 8
# In events. The first draws a leaf's ratio in a period towards its overall ratio.
_LEAF_PERIOD_PRIOR = 4.0
_LEAF_OVERALL_PRIOR = 0.3  # and this draws that towards 1


def choose_leaf_rows(
    layout: Layout, matrix: Floats, rules: Rules, seed: int, n_draws: int, n_jobs: int | None
) -> int:
    """Try ever larger leaves while they score better, and interpolate around the best."""
    n_rows, cube_root = len(layout.source), rules.least.rows
    if n_rows < _FEWEST_ROWS:
        return cube_root
    share = min(_MOST_ROWS / n_rows * layout.population.n_units / n_draws, 1)
    pilot = _Pilot(layout, matrix, seed, max(round(n_draws * share), 1))
    rules = rules._replace(random_share=0.0)  # a few trees with random cuts are too noisy to judge
    sizes, scores = [cube_root * _FIRST_SIZE], []
    with parallel_config("threading", n_jobs=effective_n_jobs(n_jobs)):  # too brief for a cluster
        while True:
            size = max(round(sizes[-1] * share ** (1 / 3)), 1)
            scores.append(pilot.score(rules.with_leaf_rows(size)))
            if len(scores) >= 3 and (scores[-1] <= max(scores[:-1]) or sizes[-1] >= n_rows // 10):
                break
            sizes.append(sizes[-1] * _STEP)
    return min(round(sizes[0] * _STEP ** _find_peak(np.array(scores))), n_rows // 10)


def _find_peak(scores: Floats) -> float:
    """Return where the parabola through the best score and those beside it is highest."""
    best = int(np.argmax(scores))
    middle = min(max(best, 1), len(scores) - 2)
    before, at, after = scores[middle - 1 : middle + 2]
    if not (bend := 2 * at - before - after) > 0:
        return best
    return float(np.clip(middle + (after - before) / (2 * bend), 0, len(scores) - 1))


class _Pilot:
    """Trees of any leaf size on the same samples, and the rows that at least two leave out."""

    def __init__(self, layout: Layout, matrix: Floats, seed: int, n_draws: int) -> None:
        rows, self.periods = layout.rows, layout.periods(_N_PERIODS)
        self.training = TrainingSet(rows, layout.population, self.periods)
        n_trees = min(max(100_000 // len(rows.time), 6), 28)
        self.seeds = np.array([subkey(subkey(seed, _PILOT), tree) for tree in range(n_trees)])
        self.n_draws = n_draws
        scored = np.arange(0, len(rows.time), -(-len(rows.time) // _MOST_ROWS))
        counts = [layout.population.draw(key, n_draws)[rows.unit[scored]] for key in self.seeds]
        is_out = np.array(counts) == 0
        is_scored = is_out.sum(axis=0) >= 2
        scored, self.is_out = scored[is_scored], is_out[:, is_scored]
        self.matrix = matrix[layout.source[scored]]
        self.exposure = expose_rows(layout, self.periods, scored)
        self.deaths = np.nonzero(self.exposure.observed)

    def score(self, rules: Rules) -> float:
        """Return the log-likelihood that an endless forest would have, up to a constant."""
        trees = join_trees(grow_forest(self.training, rules, self.seeds, self.n_draws, None, 0))
        if not len(self.deaths[0]):
            return 0.0
        leaves = Router(trees, self.matrix, None).all_leaves()
        mean, variance = np.zeros((2, len(self.matrix), self.periods.shares.size))
        _average(np.where(self.is_out, leaves, IN_BAG), self._leaf_ratios(trees), mean, variance)
        mean, variance = (part.reshape(-1, *self.periods.shares.shape) for part in (mean, variance))
        due = np.einsum("ick,ik->ck", mean, self.exposure.expected)
        ratio = mean[self.deaths]
        terms = np.log(ratio / due[self.deaths[1:]]) + variance[self.deaths] / (2 * ratio**2)
        return float(np.round(np.average(terms, weights=self.exposure.observed[self.deaths]), 9))

    def _leaf_ratios(self, trees: Trees) -> Floats:
        """Return each leaf's observed over expected events, by cause and period."""
        shares, tables = self.periods.shares, trees.leaf_tables
        counts = tables[:, :-1].reshape(len(tables), -1, shares.shape[1])
        prior = _LEAF_PERIOD_PRIOR * tables[:, -1, None, None]
        overall = find_ratios(trees, shares, _LEAF_OVERALL_PRIOR)[:, :-1, None]
        ratios = (counts[:, :-1] + prior * overall * shares) / (counts[:, -1:] + prior)
        return ratios.reshape(len(tables), -1)


@entry_kernel
def _average(leaves: Ints, values: Floats, mean: Floats, variance: Floats) -> None:
    """Find the mean of the values of each row's leaves, and the variance of that mean."""
    for row in range(len(mean)):
        total, squares, count = mean[row], variance[row], 0
        for leaf in leaves[:, row]:
            if leaf != IN_BAG:
                count += 1
                for k, value in enumerate(values[leaf]):
                    total[k] += value
                    squares[k] += value * value
        for k in range(len(total)):
            total[k] /= count
            squares[k] = (squares[k] / count - total[k] ** 2) / (count - 1)
