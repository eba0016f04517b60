"""The accuracy suite's models that run in the peers' environment, without sksurv_lite.

    python -m benchmarks.accuracy_peers NAME FOLDER

It reads `fold.npz` in the folder, and writes each new row's risk and survival to `predicted.txt`.
"""

import sys
from pathlib import Path

import numpy as np
import pandas as pd


def read_steps(steps: np.ndarray, curves: np.ndarray, times: np.ndarray) -> np.ndarray:
    return np.column_stack([np.ones(len(curves)), curves])[:, steps.searchsorted(times, "right")]


def scikit_survival(X, y, X_new, times, seed):
    from sksurv.ensemble import GradientBoostingSurvivalAnalysis

    model = GradientBoostingSurvivalAnalysis(random_state=int(seed)).fit(X, y)
    curves = model.predict_survival_function(X_new, return_array=True)
    return model.predict(X_new), read_steps(model.unique_times_, curves, times)


def survival_boost(X, y, X_new, times, seed):
    from hazardous import SurvivalBoost

    target = pd.DataFrame({"event": y["event"].astype(int), "duration": y["time"]})
    model = SurvivalBoost(show_progressbar=False, random_state=int(seed)).fit(X, target)
    survival = model.predict_cumulative_incidence(X_new, times)[:, 0]
    return -survival.mean(axis=1), survival


if __name__ == "__main__":
    model, folder = globals()[sys.argv[1]], Path(sys.argv[2])
    np.savetxt(folder / "predicted.txt", np.column_stack(model(**np.load(folder / "fold.npz"))))
