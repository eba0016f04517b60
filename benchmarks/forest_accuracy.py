"""Compare the forest's accuracy with published figures and with its peers, all at their defaults.

    python benchmarks/forest_accuracy.py [--data NAME ...] [--cache FOLDER]

It needs scikit-survival, and Rscript with the packages survival and randomForestSRC. Most of the
data come from them. Every model gets the same folds, and the same metrics score its predictions.
"""

import argparse
import shutil
import subprocess
import tempfile
from pathlib import Path

import numpy as np
import pandas as pd

from sksurv_lite import RandomSurvivalForest, datasets, make_target
from sksurv_lite.metrics import concordance_index, integrated_brier_score
from sksurv_lite.model_selection import EventStratifiedKFold

FROM_R = ("veteran", "lung", "pbc", "colon", "mgus2", "rotterdam")
FROM_SKSURV = {"breast": "load_breast_cancer", "whas500": "load_whas500", "actg320": "load_aids"}
BUNDLED = {"rossi": datasets.load_rossi, "gbsg2": datasets.load_gbsg2}
NAMES = (*FROM_R, *FROM_SKSURV, *BUNDLED)

# Ishwaran and Kogalur, R News 7(2), 2007: log-rank splits, 1,000 trees, 3 death times in a leaf.
PUBLISHED_ERRORS = {"veteran": 0.298, "pbc": 0.170}

# The evidence for the defaults: each of these changes one of them.
ALTERNATIVES = [
    ("min_samples_leaf", 3),
    ("min_samples_leaf", 15),
    ("min_events_leaf", 3),
    ("max_features", 0.5),
    ("max_bins", None),
    ("n_estimators", 1000),
    ("criterion", "logrank_score"),
    ("criterion", "logrank_random"),
    ("criterion", "conserve"),
]
METRICS = ("C", "integrated Brier")


def run_r(task, folder):
    script = Path(__file__).with_suffix(".R")
    subprocess.run(["Rscript", str(script), task, str(folder)], check=True)


def load(name, cache):
    if name in BUNDLED:
        return BUNDLED[name]()
    if name in FROM_SKSURV:
        import sksurv.datasets

        X, y = getattr(sksurv.datasets, FROM_SKSURV[name])()
        event, time = y.dtype.names
        return X, make_target(time=y[time], event=y[event])
    if not (cache / f"{name}.csv").exists():
        run_r("export", cache)
    X = pd.read_csv(cache / f"{name}.csv")
    return X, make_target(time=X.pop("time"), event=X.pop("event"))


def make_folds(y):
    """Mark the test rows of five folds, drawn twice unless the data are large."""
    splitters = [
        EventStratifiedKFold(5, shuffle=True, random_state=seed)
        for seed in range(2 if len(y) < 2000 else 1)
    ]
    tests = [test for splitter in splitters for _, test in splitter.split(y, y)]
    return np.array([np.isin(np.arange(len(y)), test) for test in tests])


def make_times(y):
    return np.linspace(*np.quantile(y["time"][y["event"]], [0.1, 0.9]), 25)


def predict_ours(X, y, folds, times, **parameters):
    for seed, test in enumerate(folds):
        forest = RandomSurvivalForest(random_state=seed, **parameters).fit(X[~test], y[~test])
        yield forest.predict(X[test]), forest.predict_survival_function(X[test], times, tail="flat")


def predict_sksurv(X, y, folds, times):
    from sksurv.ensemble import RandomSurvivalForest as Peer

    X = pd.get_dummies(X, drop_first=True).to_numpy(float)
    for seed, test in enumerate(folds):
        forest = Peer(random_state=seed).fit(X[~test], y[~test])
        curves = forest.predict_survival_function(X[test], return_array=True)
        curves = np.column_stack([np.ones(len(curves)), curves])
        yield forest.predict(X[test]), curves[:, forest.unique_times_.searchsorted(times, "right")]


def predict_rfsrc(X, y, folds, times):
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        table = X.set_axis([f"x{j}" for j in range(X.shape[1])], axis=1)
        for column in table.select_dtypes("category"):  # or R would read "1" as a number
            table[column] = "level " + table[column].astype(str)
        table = table.assign(time=y["time"], event=y["event"].astype(int))
        table.to_csv(folder / "table.csv", index=False)
        np.savetxt(folder / "times.txt", times)
        np.savetxt(folder / "folds.txt", folds, "%d")
        run_r("forest", folder)
        for fold in range(len(folds)):
            predicted = np.loadtxt(folder / f"fold{fold}.txt")
            yield predicted[:, 0], predicted[:, 1:]


def cross_validate(predict, X, y, **parameters):
    """Return the mean C and the mean integrated Brier score over the folds."""
    folds, times = make_folds(y), make_times(y)
    scores = [
        (
            concordance_index(y[test], risk),
            integrated_brier_score(y[test], survival, times, y_train=y[~test]),
        )
        for test, (risk, survival) in zip(
            folds, predict(X, y, folds, times, **parameters), strict=True
        )
    ]
    return np.mean(scores, axis=0)


def compare_with_peers(names, cache):
    peers = {"scikit-survival": predict_sksurv, "randomForestSRC": predict_rfsrc}
    rows = {}
    for name in names:
        X, y = load(name, cache)
        scores = {"sksurv_lite": cross_validate(predict_ours, X, y)}
        for peer, predict in peers.items():
            if not (saved := cache / f"{name}-{peer}.txt").exists():
                np.savetxt(saved, cross_validate(predict, X, y))
            scores[peer] = np.loadtxt(saved)
        rows[f"{name} {X.shape[0]} x {X.shape[1]}"] = {
            (metric, model): values[k]
            for k, metric in enumerate(METRICS)
            for model, values in scores.items()
        }
    table = pd.DataFrame(rows).T
    table.loc["mean"] = table.mean()
    return table


def compare_with_alternatives(names, cache):
    studies = [load(name, cache) for name in names]
    rows = {
        f"{parameter}={value!r}": np.mean(
            [cross_validate(predict_ours, X, y, **{parameter: value}) for X, y in studies], axis=0
        )
        for parameter, value in ALTERNATIVES
    }
    return pd.DataFrame(rows, METRICS).T


def compare_with_published(cache):
    rows = {}
    for name, published in PUBLISHED_ERRORS.items():
        X, y = load(name, cache)
        forest = RandomSurvivalForest(
            n_estimators=1000, min_events_leaf=3, min_samples_leaf=1, max_bins=None, oob_score=True
        )
        errors = [1 - forest.set_params(random_state=s).fit(X, y).oob_score_ for s in range(5)]
        rows[name] = {"published": published, "ours": np.mean(errors), "sd": np.std(errors, ddof=1)}
    return pd.DataFrame(rows).T


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--data", nargs="+", choices=NAMES, default=NAMES)
    parser.add_argument("--cache", type=Path, help="keep the data and the peers' scores here")
    arguments = parser.parse_args()
    if not shutil.which("Rscript"):
        parser.error("Rscript is not on PATH.")
    with tempfile.TemporaryDirectory() as scratch:
        cache = (arguments.cache or Path(scratch)).resolve()
        cache.mkdir(parents=True, exist_ok=True)
        print("Out-of-bag error, 1 - C, over five seeds")
        print(compare_with_published(cache).round(3).to_string(), end="\n\n")
        print(compare_with_peers(arguments.data, cache).round(4).to_string(), end="\n\n")
        print("Our means with one default changed")
        print(compare_with_alternatives(arguments.data, cache).round(4).to_string())


if __name__ == "__main__":
    main()
