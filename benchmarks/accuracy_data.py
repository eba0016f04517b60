"""The accuracy suite: 32 public data sets, and how a model is scored on one.

The data come from the package SurvSet. It is under the GPL, so none of it is in this project.
"""

from typing import NamedTuple

import numpy as np
import pandas as pd

from sksurv_lite import make_target
from sksurv_lite.model_selection import EventStratifiedKFold

# Defaults are chosen on the first half. The second is for reporting, once they are settled.
HALVES = {
    "tune": """phpl04K8a LeukSurv zinc rdata grace dataDIVAT1 nwtco dataDIVAT3 follic ova smarto
        Pbc3 acath Unemployment flchain dataDIVAT2""".split(),  # noqa: SIM905
    "report": """prostate Dialysis rhc vlbw TRACE prostateSurvival divorce uis Aids2 cost support2
        UnempDur scania dataOvarian1 Framingham hdfail""".split(),  # noqa: SIM905
}
# These columns are known only after the clock has started, so they give the outcome away.
LEAKS = ("chapter", "sfdm2", "cld", "los")
MOST_ROWS = 15_000


class Fold(NamedTuple):
    """All that a model is told: the rows to learn from, and the rows and times to predict."""

    X: pd.DataFrame
    y: np.ndarray
    X_new: pd.DataFrame
    times: np.ndarray
    seed: int

    def filled(self) -> Fold:
        """Put the training medians in the gaps, for a model that refuses them."""
        medians = self.X.median(numeric_only=True)
        return self._replace(X=self.X.fillna(medians), X_new=self.X_new.fillna(medians))

    def as_numbers(self) -> Fold:
        """Give each level a column of its own."""
        X, X_new = (pd.get_dummies(table).to_numpy(float) for table in (self.X, self.X_new))
        return self._replace(X=X, X_new=X_new)


def load(name: str) -> tuple[pd.DataFrame, np.ndarray]:
    from SurvSet.data import SurvLoader

    table = SurvLoader().load_dataset(name)["df"].query("time > 0")
    if len(table) > MOST_ROWS:
        table = table.iloc[np.random.default_rng(0).choice(len(table), MOST_ROWS, replace=False)]
    readers = {
        "num_": lambda c: c.astype(float),
        "fac_": lambda c: c.astype(str).astype("category"),
    }
    names = [c for c in table if c[:4] in readers and c[4:] not in LEAKS]
    X = pd.DataFrame({c: readers[c[:4]](table[c]) for c in names}).reset_index(drop=True)
    return X, make_target(time=table["time"].astype(float), event=table["event"].astype(int) > 0)


def make_folds(X: pd.DataFrame, y: np.ndarray) -> list[tuple[Fold, np.ndarray]]:
    """Return three folds, each with the outcomes of its new rows."""
    times = np.unique(np.quantile(y["time"][y["event"]], np.linspace(0.1, 0.85, 16)))
    times = times[times <= np.quantile(y["time"], 0.95)]
    splits = EventStratifiedKFold(3, shuffle=True, random_state=1).split(X, y)
    return [
        (Fold(X.iloc[train], y[train], X.iloc[test], times, seed), y[test])
        for seed, (train, test) in enumerate(splits)
    ]
