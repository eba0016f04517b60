"""Each model of the accuracy suite, untuned: from a fold to its new rows' risks and survival."""

import subprocess
import tempfile
from pathlib import Path

import numpy as np
import pandas as pd

import sksurv_lite as sl
from benchmarks.accuracy_data import Fold
from benchmarks.accuracy_peers import read_steps
from benchmarks.process import PEERS_PYTHON, ROOT
from sksurv_lite.model_selection import EventStratifiedKFold


def ours(model, fold: Fold):
    model.fit(fold.X, fold.y)
    survival = model.predict_survival_function(fold.X_new, fold.times, tail="flat")
    return model.predict(fold.X_new), survival


def ridge_cox(fold: Fold):
    return ours(sl.CoxNetCV(l1_ratio=0.0, alphas=np.logspace(1, -4, 11)), fold.filled())


def xgboost_cox(fold: Fold):
    """Stop early on a fifth of the rows, and take Breslow's baseline from them all."""
    import xgboost

    X, y, X_new, times, seed = fold.as_numbers()
    train, test = next(EventStratifiedKFold(5, shuffle=True, random_state=seed).split(X, y))
    label = np.where(y["event"], y["time"], -y["time"])
    model = xgboost.XGBRegressor(
        objective="survival:cox",
        n_estimators=1000,
        max_depth=3,
        learning_rate=0.05,
        early_stopping_rounds=20,
        n_jobs=1,
    ).fit(X[train], label[train], eval_set=[(X[test], label[test])], verbose=False)
    ratio, new = (model.predict(rows).astype(float) for rows in (X, X_new))
    steps, deaths = np.unique(y["time"][y["event"]], return_counts=True)
    order = np.argsort(y["time"])
    at_risk = np.cumsum(ratio[order][::-1])[::-1][y["time"][order].searchsorted(steps)]
    baseline = read_steps(steps, np.exp(-np.cumsum(deaths / at_risk))[None], times)
    return new, baseline ** new[:, None]


def run_elsewhere(command: list, folder: Path):
    subprocess.run(command, cwd=ROOT, check=True)
    predicted = np.loadtxt(folder / "predicted.txt")
    return predicted[:, 0], predicted[:, 1:]


def python_peer(model: str, fold: Fold):
    with tempfile.TemporaryDirectory() as name:
        np.savez(Path(name, "fold.npz"), **fold.as_numbers()._asdict())
        command = [PEERS_PYTHON, "-m", "benchmarks.accuracy_peers", model, name]
        return run_elsewhere(command, Path(name))


def random_forest_src(fold: Fold):
    X, y, X_new, times, seed = fold.filled()
    table = pd.concat([X, X_new]).set_axis([f"x{j}" for j in range(X.shape[1])], axis=1)
    for column in table.select_dtypes("category"):  # or R would read "1" as a number
        table[column] = "level " + table[column].cat.codes.astype(str)
    unknown = np.zeros(len(X_new), int)
    table = table.assign(time=np.append(y["time"], unknown), event=np.append(y["event"], unknown))
    with tempfile.TemporaryDirectory() as name:
        folder, script = Path(name), Path(__file__).with_name("accuracy.R")
        table.to_csv(folder / "table.csv", index=False)
        np.savetxt(folder / "times.txt", times)
        return run_elsewhere(["Rscript", script, folder, str(len(X)), str(seed + 1)], folder)


OURS = {
    "Kaplan-Meier": lambda fold: ours(sl.KaplanMeier(), fold),
    "ridge Cox": ridge_cox,
    "forest": lambda fold: ours(sl.RandomSurvivalForest(random_state=fold.seed), fold),
    "booster": lambda fold: ours(sl.GradientBoostingSurvival(random_state=fold.seed), fold),
    "stack": lambda fold: ours(sl.SurvivalStack(random_state=fold.seed), fold),
}
PEERS = {
    "XGBoost": xgboost_cox,
    "randomForestSRC": random_forest_src,
    "scikit-survival": lambda fold: python_peer("scikit_survival", fold.filled()),
    "SurvivalBoost": lambda fold: python_peer("survival_boost", fold),
}
