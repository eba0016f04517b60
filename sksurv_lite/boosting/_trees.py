"""Everything that is asked of LightGBM: to grow a tree on our gradient, and to read trees."""

from functools import lru_cache
from types import ModuleType
from typing import Any

import numpy as np

from sksurv_lite._core.typing import Floats, Ints

_ALWAYS = {
    "objective": "none",
    "metric": "none",
    "verbosity": -1,
    # These two make the trees the same for any number of threads.
    "deterministic": True,
    "force_col_wise": True,
    "feature_pre_filter": False,
    "enable_bundle": False,
    "min_data_in_bin": 1,
    "bin_construct_sample_cnt": 10_000,
}


def load_lightgbm() -> ModuleType:
    """Import LightGBM, or say how to install the library that it needs."""
    try:
        import lightgbm
    except OSError as error:
        raise ImportError(
            "GradientBoostingSurvival needs LightGBM, which could not load the system's OpenMP "
            "library. Install it with `apt-get install libgomp1` on Debian or Ubuntu, `dnf install "
            f"libgomp` on Fedora, or `brew install libomp` on macOS. The error was: {error}"
        ) from error
    return lightgbm


def make_dataset(matrix: Floats, categorical: Ints, settings: dict[str, Any]) -> Any:
    """Return the rows in the form that every `Grower` of a fit shares."""
    return (
        load_lightgbm()
        .Dataset(matrix, categorical_feature=categorical.tolist(), params=_ALWAYS | settings)
        .construct()
    )


def can_split(dataset: Any) -> bool:
    """Tell whether any column varies. LightGBM fails on a dataset in which none does."""
    return any(dataset.feature_num_bin(j) > 1 for j in range(dataset.num_feature()))


class Grower:
    """A growing series of trees, with their `sum` for each row of the dataset."""

    def __init__(self, dataset: Any, settings: dict[str, Any]) -> None:
        self.booster = load_lightgbm().Booster(_ALWAYS | settings, dataset)
        self.sum = np.zeros(dataset.num_data())

    def grow(self, slope: Floats, curvature: Floats) -> None:
        """Add a tree that takes a Newton step up a log-likelihood, if any split is allowed."""
        gradient = np.negative(slope, dtype=np.float32)
        self.booster.update(fobj=lambda *_: (gradient, curvature.astype(np.float32)))
        self.booster.eval_train(self._note_sum)

    def as_text(self, n_trees: int) -> str:
        """Return the first trees in LightGBM's format, without the settings that grew them."""
        text = self.booster.model_to_string(num_iteration=n_trees)
        return "".join(text.partition("end of trees\n")[:2])

    def _note_sum(self, scores: Floats, _: Any) -> list[Any]:
        """Pose as a metric, which is the public way to see the scores that LightGBM keeps."""
        self.sum = scores.copy()
        return []


def predict_trees(text: str, matrix: Floats, n_threads: int, **options: Any) -> Floats:
    """Return the sum of the trees for each row, or with `pred_contrib` its Shapley values."""
    return _parse(text).predict(matrix, raw_score=True, num_threads=n_threads, **options)


def list_trees(text: str) -> list[dict[str, Any]]:
    """Return the root of each tree. A split holds its `left_child` and its `right_child`."""
    return [tree["tree_structure"] for tree in _parse(text).dump_model()["tree_info"]]


@lru_cache(maxsize=64)
def _parse(text: str) -> Any:
    return load_lightgbm().Booster(model_str=text)
