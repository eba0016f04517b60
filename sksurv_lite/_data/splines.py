"""The splines of a formula, with defaults that suit a model which has its own baseline."""

from functools import cache, partial
from typing import Any

import numpy as np
lazy from formulaic.transforms import TRANSFORMS, stateful_transform
lazy from scipy.interpolate import CubicSpline

from sksurv_lite._core.typing import Floats


@cache
def spline_transforms() -> dict[str, Any]:
    """Return formulaic's splines, centred, and able to predict outside the range of training."""

    def natural(x: Any, df: int | None = None, _state: Any = None, **options: Any) -> Any:
        if options or df is None or df < 2:
            options = {"constraints": "center"} | options
            return TRANSFORMS["cr"](x, df, _state=_state, **options)
        # The same basis, several times as fast: formulaic gives its values at the knots.
        x = np.asarray(x, float)
        if not _state:
            _state["knots"] = _place_knots(x, df)
        knots = _state["knots"]
        free = _natural_basis(x, knots)
        if "at_knots" not in _state:
            columns = TRANSFORMS["cr"](knots, knots=knots[1:-1], constraints=free.mean(axis=1))
            _state["at_knots"] = np.array(list(columns.values()))
        return dict(enumerate(_state["at_knots"] @ free, start=1))

    def with_defaults(name: str, **defaults: Any) -> Any:
        transform = partial(TRANSFORMS[name], **defaults)
        return stateful_transform(
            lambda x, *args, _state, **k: transform(x, *args, _state=_state, **k)
        )

    return {
        "cr": stateful_transform(natural),
        "cs": stateful_transform(natural),
        "cc": with_defaults("cc", constraints="center"),
        "bs": with_defaults("bs", extrapolation="extend"),
    }


def _place_knots(x: Floats, df: int) -> Floats:
    ordered = np.sort(x)
    distinct = ordered[np.diff(ordered, prepend=-np.inf) > 0]
    if len(distinct) <= df:
        raise ValueError(f"A spline with df={df} needs more than {len(distinct)} distinct values.")
    places = np.linspace(0, len(distinct) - 1, df + 1)
    return np.interp(places, np.arange(len(distinct)), distinct)


def _natural_basis(x: Floats, knots: Floats) -> Floats:
    """Return, one a line, the natural cubic splines that are 1 at one knot and 0 at the rest."""
    spline = CubicSpline(knots, np.eye(len(knots)), bc_type="natural")
    inside = np.clip(x, knots[0], knots[-1])
    basis, outside = spline(inside), np.flatnonzero(x != inside)
    basis[outside] += (x - inside)[outside, None] * spline(inside[outside], 1)
    return basis.T
