"""Grow the trees of a forest through joblib."""

from joblib import Parallel, delayed, effective_n_jobs
from tqdm.auto import tqdm

from sksurv_lite._core.typing import Ints
from sksurv_lite.forest._growing import grow_trees
from sksurv_lite.forest._splitting import Rules
from sksurv_lite.forest._storage import Tree
from sksurv_lite.forest._training import TrainingSet

# Rows x features tried x trees: about a hundredth of a second, which keeps the workers level.
_TASK_SIZE = 200_000


def grow_forest(
    training: TrainingSet, rules: Rules, seeds: Ints, n_draws: int, n_jobs: int | None, verbose: int
) -> list[Tree]:
    """Grow a tree for each seed. Short tasks keep Ctrl-C and the progress bar prompt."""
    per_task = _TASK_SIZE // (len(training.rows.records) * rules.max_features)
    per_task = max(min(per_task, -(-len(seeds) // effective_n_jobs(n_jobs))), 1)
    tasks = (
        delayed(grow_trees)(training, rules, seeds[start : start + per_task], n_draws)
        for start in range(0, len(seeds), per_task)
    )
    parallel = Parallel(n_jobs, prefer="threads", return_as="generator" if verbose else "list")
    trees: list[Tree] = []
    with tqdm(total=len(seeds), unit="tree", disable=not verbose) as bar:
        for batch in parallel(tasks):
            trees += batch
            bar.update(len(batch))
    return trees
