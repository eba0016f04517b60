"""GBSG2 with the values that reporting.R wrote, and a simulated study with a known truth."""

import json
from pathlib import Path

import numpy as np
import pandas as pd

from sksurv_lite import make_target
from sksurv_lite.datasets import load_gbsg2

R = json.loads((Path(__file__).parent / "reporting.json").read_text())
X, Y = load_gbsg2()
WARD = np.arange(len(Y)) // 7


def true_hazard(X):
    """Treatment halves the hazard in the young, and does nothing in the old."""
    return np.exp(0.8 * X["severity"] + np.log(0.5) * X["treated"] * (X["age"] == "young"))


def confounded(n_rows, seed):
    """Simulate a study in which the sicker patients are more often treated."""
    rng = np.random.default_rng(seed)
    severity = rng.normal(size=n_rows)
    treated = 1 * (severity + rng.normal(size=n_rows) > 0)
    age = rng.choice(["old", "young"], n_rows)
    X = pd.DataFrame({"severity": severity, "treated": treated, "age": age})
    time, end = rng.exponential(1 / true_hazard(X)), rng.uniform(0, 4, n_rows)
    return X, make_target(time=np.minimum(time, end), event=time <= end)
