"""Compare the 2008 ensemble's out-of-bag errors with the published ones.

    python benchmarks/forest_errors.py

It needs Rscript with the package survival, which holds the data.
"""

import io
import subprocess

import numpy as np
import pandas as pd

from sksurv_lite import RandomSurvivalForest, make_target

# Ishwaran and Kogalur, R News 7(2), 2007: log-rank splits, 1,000 trees, 3 death times in a leaf.
PUBLISHED = {"veteran": 0.298, "pbc": 0.170}
STATUS_OF_DEATH = {"veteran": 1, "pbc": 2}
SETTINGS = {"n_estimators": 1000, "min_events_leaf": 3, "min_samples_leaf": 1, "max_bins": None}


def load(name):
    command = ["Rscript", "-e", f"write.csv(na.omit(survival::{name}), row.names = FALSE)"]
    X = pd.read_csv(io.BytesIO(subprocess.check_output(command))).drop(
        columns="id", errors="ignore"
    )
    return X, make_target(time=X.pop("time"), event=X.pop("status") == STATUS_OF_DEATH[name])


def main():
    forest = RandomSurvivalForest(aggregation="mean", oob_score=True, **SETTINGS)
    for name, published in PUBLISHED.items():
        X, y = load(name)
        errors = [1 - forest.set_params(random_state=s).fit(X, y).oob_score_ for s in range(5)]
        ours = f"{np.mean(errors):.3f} ± {np.std(errors, ddof=1):.3f}"
        print(f"{name}: published {published:.3f}, ours {ours}")


if __name__ == "__main__":
    main()
