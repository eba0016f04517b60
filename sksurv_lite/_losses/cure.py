"""The law of a population of which a share never has the event."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from sksurv_lite._core.typing import Floats
from sksurv_lite._losses.censoring import End, Law
from sksurv_lite._losses.distributions import LOGISTIC
from sksurv_lite._losses.jets import Jet, variable


class Cure(NamedTuple):
    """The predictors are those of the law of the `uncured`, and then the log odds of cure."""

    uncured: Law

    def log_density(self, response: Floats, predictors: Sequence[Floats]) -> Jet:
        """Return log((1 - p) f)."""
        log_share = _log_expit_of_minus(variable(len(predictors) - 1, predictors[-1]))
        return self.uncured.log_density(response, predictors[:-1]).plus(log_share)

    def log_survival(self, response: Floats, predictors: Sequence[Floats], end: End) -> Jet:
        """Return log(p + (1 - p) S)."""
        odds = variable(len(predictors) - 1, predictors[-1])
        lasted = self.uncured.log_survival(response, predictors[:-1], end)
        log_share = _log_expit_of_minus(Jet(-odds.value, dict.fromkeys(odds.slopes, -1.0), {}))
        # p over the result is the chance of being cured, given that the row has lasted.
        jet = log_share.minus(_log_expit_of_minus(lasted.minus(odds)))
        return jet._replace(value=log_mixture(lasted.value, odds.value))


def log_mixture(log_survival: Floats, odds: Floats) -> Floats:
    """Return log(p + (1 - p) S) from the log odds of p, with its digits at both ends."""
    log_uncured = LOGISTIC.log_survival(odds)
    failed = -np.exp(log_uncured) * np.expm1(log_survival)
    with np.errstate(divide="ignore"):
        result = np.log1p(-failed)
    if (is_small := failed > 0.999).any():
        return np.where(is_small, np.logaddexp(odds, log_survival) + log_uncured, result)
    return result


def _log_expit_of_minus(jet: Jet) -> Jet:
    return jet.through(LOGISTIC.censored_terms(jet.value))
