"""Names for the models of a comparison."""

from collections.abc import Mapping
from typing import Any

from sksurv_lite._wrapper import as_survival


def label_models(models: Any) -> dict[str, Any]:
    """Name the models of a dict by its keys, and one model or a list by their parameters."""
    if isinstance(models, Mapping):
        pairs = [(str(name), model) for name, model in models.items()]
    else:
        listed = models if isinstance(models, list | tuple) else [models]
        pairs = [(" ".join(repr(as_survival(m).estimator).split()), m) for m in listed]
    if not pairs or len(dict(pairs)) < len(pairs):
        raise ValueError("Give one or more models. If they print alike, name them in a dict.")
    return dict(pairs)
