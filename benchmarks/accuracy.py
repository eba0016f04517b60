"""Score untuned models on 32 public data sets, against a cross-validated ridge Cox model.

    python -m benchmarks.accuracy [--half tune] [--models NAME ...] [--cache FOLDER]

It needs the package SurvSet, and each peer that is asked for. Skill is 1 less a model's integrated
Brier score over that of Kaplan-Meier, and gain is its skill less that of ridge Cox.
"""

import argparse
import json
import tempfile
import warnings
from pathlib import Path

import numpy as np
import pandas as pd
from tqdm import tqdm

from benchmarks.accuracy_data import HALVES, load, make_folds
from benchmarks.accuracy_models import OURS, PEERS
from sksurv_lite.metrics import concordance_index, integrated_brier_score

MODELS = OURS | PEERS
NO_SKILL, YARDSTICK = "Kaplan-Meier", "ridge Cox"


def cross_validate(model: str, name: str) -> dict[str, float]:
    """Return the means over the folds."""
    scores = []
    for fold, truth in make_folds(*load(name)):
        with warnings.catch_warnings(action="ignore"):  # of rare levels and constant columns
            risk, survival = MODELS[model](fold)
        brier = integrated_brier_score(truth, survival, fold.times)
        scores.append((concordance_index(truth, risk), brier))
    return dict(zip(("C", "brier"), np.mean(scores, axis=0), strict=True))


def collect(models: list[str], names: list[str], cache: Path, run: bool) -> pd.DataFrame:
    """Return the scores by data set and model, computing those that the cache lacks."""
    rows = {}
    for name in tqdm(names, unit="set", disable=None):
        for model in dict.fromkeys([NO_SKILL, YARDSTICK, *models]):
            saved = cache / f"{name} {model}.json"
            if run and not saved.exists():
                saved.write_text(json.dumps(cross_validate(model, name)))
            if saved.exists():
                rows[name, model] = json.loads(saved.read_text())
    return pd.DataFrame(rows).T.rename_axis(["set", "model"])


def add_gains(scores: pd.DataFrame) -> pd.DataFrame:
    skill = 1 - scores["brier"].div(scores["brier"].xs(NO_SKILL, level="model"), level="set")
    gain = skill.sub(skill.xs(YARDSTICK, level="model"), level="set")
    return scores.assign(skill=skill, gain=gain).drop(NO_SKILL, level="model")


def summarise(scores: pd.DataFrame) -> pd.DataFrame:
    """Also give our stack's gain on each model's own sets, as a slow peer may lack some."""
    ours = scores["gain"].unstack().reindex(columns=["stack"])["stack"]
    return (
        scores.join(ours, on="set")
        .groupby("model", sort=False)
        .agg(
            sets=("gain", "size"),
            C=("C", "mean"),
            skill=("skill", "mean"),
            gain=("gain", "mean"),
            worst=("gain", "min"),
            won=("gain", lambda gains: (gains > 0).sum()),
            stack_gain=("stack", "mean"),
        )
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--half", choices=HALVES, help="by default both")
    parser.add_argument("--data", nargs="+", choices=sum(HALVES.values(), []), metavar="NAME")  # noqa: RUF017
    parser.add_argument("--models", nargs="+", choices=MODELS, default=list(OURS))
    parser.add_argument("--cache", type=Path, help="keep the scores here, and reuse those found")
    parser.add_argument("--cached-only", action="store_true", help="fit nothing")
    arguments = parser.parse_args()
    halves = {half: names for half, names in HALVES.items() if arguments.half in (None, half)}
    names = arguments.data or [name for own in halves.values() for name in own]
    with tempfile.TemporaryDirectory() as scratch:
        cache = arguments.cache or Path(scratch)
        cache.mkdir(parents=True, exist_ok=True)
        scores = add_gains(collect(arguments.models, names, cache, not arguments.cached_only))
    gains = scores["gain"].drop(YARDSTICK, level="model").unstack(sort=False)
    print(f"Gain on each set\n{gains.round(3).to_string()}")
    for title, own in (halves | {"all": names}).items():
        if len(part := scores[scores.index.isin(own, level="set")]):
            print(f"\n{title}\n{summarise(part).round(4).to_string()}")


if __name__ == "__main__":
    main()
