"""Grow the trees of a forest through joblib."""

from collections.abc import Iterator
from typing import Any

from joblib import Parallel, delayed, effective_n_jobs
lazy from tqdm.auto import tqdm

from sksurv_lite._core.typing import Ints
from sksurv_lite.forest._growing.nodes import grow_trees
from sksurv_lite.forest._growing.splitting import Rules
from sksurv_lite.forest._growing.training import TrainingSet
from sksurv_lite.forest._storage import Tree

# Rows x features tried x trees: about a hundredth of a second, which keeps the workers level.
_TASK_SIZE = 200_000


def grow_forest(
    training: TrainingSet, rules: Rules, seeds: Ints, n_draws: int, n_jobs: int | None, verbose: int
) -> list[Tree]:
    """Grow a tree for each seed. Short tasks keep Ctrl-C and the progress bar prompt."""
    n_workers = effective_n_jobs(n_jobs)  # `prefer` would hide the n_jobs of a parallel_config
    per_task = _TASK_SIZE // (len(training.rows.records) * rules.max_features)
    per_task = max(min(per_task, -(-len(seeds) // n_workers)), 1)

    def hand_out(bar: tqdm) -> Iterator[Any]:
        # joblib asks for a task as another ends. Not every backend can tell us of results.
        for start in range(0, len(seeds), per_task):
            yield delayed(grow_trees)(training, rules, seeds[start : start + per_task], n_draws)
            bar.update(min(per_task, len(seeds) - start))

    with tqdm(total=len(seeds), unit="tree", disable=not verbose) as bar:
        batches = Parallel(n_workers, prefer="threads")(hand_out(bar))
    return [tree for batch in batches for tree in batch]
