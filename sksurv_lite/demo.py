"""Tune eight models on the GBSG2 trial: `python -m sksurv_lite.demo`."""

from typing import Any

import pandas as pd
from sklearn.model_selection import GridSearchCV, train_test_split
from sklearn.pipeline import Pipeline

from sksurv_lite import (
    CoxPH,
    GradientBoostingSurvival,
    KaplanMeier,
    ParametricSurvival,
    RandomSurvivalForest,
)
from sksurv_lite.datasets import load_gbsg2
from sksurv_lite.model_selection import EventStratifiedKFold

PENALTIES = [0.0, 0.01, 0.1]
CANDIDATES: dict[str, tuple[Any, dict[str, list[Any]]]] = {
    "Kaplan-Meier": (KaplanMeier(), {"by": ["horTh", "tgrade", ["horTh", "tgrade"]]}),
    "Cox": (CoxPH(), {"alpha": PENALTIES}),
    **{
        f"{name} AFT": (ParametricSurvival(distribution=name), {"alpha": PENALTIES})
        for name in ("exponential", "weibull", "lognormal", "loglogistic")
    },
    "Forest": (RandomSurvivalForest(oob_score=True, random_state=0), {"min_samples_leaf": [5, 15]}),
    "Booster": (GradientBoostingSurvival(random_state=0), {"proportional": [False, True]}),
}


def main() -> None:
    """Print each model's held-out C-index, the Cox table and the forest's out-of-bag error."""
    X, y = load_gbsg2()
    X, X_test, y, y_test = train_test_split(X, y, stratify=y["event"], random_state=0)
    print(f"GBSG2: tuning on {len(y)} patients and testing on {len(y_test)}.")
    print("The first run compiles the models, which takes some seconds.\n")

    searches = {}
    for name, (model, grid) in CANDIDATES.items():
        steps = {f"model__{parameter}": values for parameter, values in grid.items()}
        search = GridSearchCV(
            Pipeline([("model", model)]), steps, cv=EventStratifiedKFold(5), error_score="raise"
        )
        try:
            searches[name] = search.fit(X, y)
        except ImportError as error:  # only the booster needs OpenMP
            print(f"{name} is left out. {error}\n")
    results = {
        name: (search.best_score_, search.score(X_test, y_test), search.best_params_)
        for name, search in searches.items()
    }
    columns = ["cross-validated C", "held-out C", "chosen"]
    print(pd.DataFrame.from_dict(results, "index", columns=columns).round(3).to_string())

    table = CoxPH().fit(X, y).summary()[["coef", "se", "p", "hazard_ratio"]]
    print(f"\nCox model, without a penalty\n{table.round(4).to_string()}")
    forest = searches["Forest"].best_estimator_["model"]
    print(f"\nForest out-of-bag error (1 - C): {1 - forest.oob_score_:.3f}")


if __name__ == "__main__":
    main()
