"""Grow the trees of a forest through joblib."""

import numpy as np
from joblib import Parallel, delayed, effective_n_jobs
from tqdm.auto import tqdm

from sksurv_lite._core.target import Outcome
from sksurv_lite._core.typing import Bools, Ints
from sksurv_lite.forest._growing import grow_trees
from sksurv_lite.forest._splitting import Rules
from sksurv_lite.forest._training import TrainingSet
from sksurv_lite.forest._trees import Tree

# Rows x features tried x trees: about a hundredth of a second, which keeps the workers level.
_TASK_SIZE = 200_000


def grow_forest(
    training: TrainingSet, rules: Rules, seeds: Ints, n_draws: int, n_jobs: int | None, verbose: int
) -> list[Tree]:
    """Grow a tree for each seed. Short tasks keep Ctrl-C and the progress bar prompt."""
    per_task = _TASK_SIZE // (len(training.records) * rules.max_features)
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


def units_of_all_rows(unit: Ints, outcome: Outcome, used: Bools | None) -> Ints:
    """Extend the units of the `used` rows to those without weight, which join their subject."""
    if used is None:
        return unit
    keys = np.arange(len(used)) if outcome.subject is None else outcome.subject
    keys = np.unique(keys, return_inverse=True)[1]
    unit_of_key = np.full(len(used), -1, unit.dtype)
    unit_of_key[keys[used]] = unit
    return unit_of_key[keys]
