"""The law of a model in which a transform of survival is a function of log time."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from sksurv_lite._core.typing import Floats
from sksurv_lite._losses.censoring import End
from sksurv_lite._losses.distributions import Error
from sksurv_lite._losses.jets import Jet, variable

# The predictors: z at a row's first finite end; its slope there if the time is exact, or else its
# rise to the upper end; and its change back to the row's entry.
LEVEL, RISE, TO_ENTRY = range(3)


class Transformed(NamedTuple):
    """S(t) is the survival of `error` at z(t). The predictors hold all that is needed of t."""

    error: Error

    def log_density(self, response: Floats, predictors: Sequence[Floats]) -> Jet:
        """Return log f, which is NaN where z falls."""
        z, slope = predictors[LEVEL], predictors[RISE]
        value, first, second = self.error.event_terms(z)
        inverse = 1 / slope
        curvatures = {(LEVEL, LEVEL): second, (RISE, RISE): inverse**2}
        return Jet(value + np.log(slope), {LEVEL: -first, RISE: inverse}, curvatures)

    def log_survival(self, response: Floats, predictors: Sequence[Floats], end: End) -> Jet:
        """Return log S."""
        z = variable(LEVEL, predictors[LEVEL])
        if end is not End.LOWER:
            change = RISE if end is End.UPPER else TO_ENTRY
            z = z.plus(variable(change, predictors[change]))
        return z.through(self.error.censored_terms(z.value))
