"""Models as each format version stored them.

`python -m tests.saved` adds the current one.
"""

import numpy as np

from tests.models import customers, predictions

X, Y = customers()


def answers(model):
    """Return numbers that between them read all of a model's fitted state."""
    parts = [predictions(model, X[:20]), model.predict_mean_time(X[:20], 9, given=2, tail="flat")]
    if hasattr(model, "summary"):
        parts.append(model.summary().get("se", []))
    if hasattr(model, "restricted_mean"):
        parts.append(model.restricted_mean()["se"])
    if hasattr(model, "residuals"):
        parts.append(model.residuals(X, Y))
    if hasattr(model, "oob_importance"):
        parts += [model.oob_importance(X, Y), model.predict_mortality(X, oob=True)]
    return np.concatenate([np.ravel(part) for part in parts])
