"""The weighted pairs behind a concordance index, and each row's influence on it."""

from typing import NamedTuple

import numpy as np

from sksurv_lite._core.checks import check_number
from sksurv_lite._core.ties import just_after
from sksurv_lite._core.typing import Floats, Ints
from sksurv_lite._data.outcome import Outcome
from sksurv_lite._risk.censoring import Observation
from sksurv_lite._risk.pairs import Comparison, Pairs, concordance
from sksurv_lite._risk.risk_sets import Slots, index_times
from sksurv_lite.metrics._cohort import Cohort
from sksurv_lite.metrics._grid import default_times
from sksurv_lite.metrics._status import borrowed


class PairDesign(NamedTuple):
    """Which pairs of a cohort are compared and how they are weighted, whatever the risks."""

    cohort: Cohort
    slots: Slots
    groups: Ints | None = None
    inverse_chance: Floats | None = None  # 1 / G(t-) at each row's own time, for Uno's C
    tau: float = np.inf


def harrell_design(cohort: Cohort, groups: Ints | None = None) -> PairDesign:
    """Weight every pair alike."""
    return PairDesign(cohort, index_times(cohort.truth, groups), groups)


def uno_design(cohort: Cohort, tau: float | None, train: Outcome | None) -> PairDesign:
    """Weight the pairs for censoring, up to `tau`."""
    if tau is None or tau == np.inf:
        tau = np.inf
    else:
        check_number("tau", tau)
    own = Observation(cohort.truth)
    chance = own.chance
    if train is not None:
        times = np.minimum(default_times(cohort.truth, cohort.is_case), tau + cohort.origin)
        chance = chance if (other := borrowed(cohort, own, train, times)) is None else other
    return PairDesign(cohort, own.slots, None, (chance[0] / chance)[own.slots.last], tau)


class Ranking:
    """One set of risks, judged on the pairs of a design."""

    def __init__(self, design: PairDesign, risk: Floats) -> None:
        cohort, self.design = design.cohort, design
        truth = cohort.truth
        self.pairs = Pairs(truth.replace(event=cohort.is_case), design.slots, risk, design.groups)
        self.comparisons = [self.pairs.outlasting]
        if (competes := truth.event & ~cohort.is_case).any():
            self.comparisons.append(self.pairs.after(competes))
        if design.inverse_chance is not None:
            self.comparisons = self._weighted_for_censoring(design.inverse_chance)
        self.as_earlier = [self.pairs.as_earlier(comparison) for comparison in self.comparisons]
        self.counts = np.zeros(3)
        for sums, comparison in zip(self.as_earlier, self.comparisons, strict=True):
            self.counts += sums @ comparison.earlier
        where = "" if design.tau == np.inf else f" up to tau={design.tau:g}"
        concordant, tied, total = self.counts
        self.index = concordance(concordant, tied, total, where)

    def influence(self) -> Floats:
        """Return each row's weight times the derivative of the index by that weight."""
        slopes = np.array([1, 0.5, -self.index]) / self.counts[2]
        by_risk, influence = np.zeros((2, len(self.pairs.order)))
        for sums, comparison in zip(self.as_earlier, self.comparisons, strict=True):
            by_risk += comparison.earlier * (slopes @ sums)
            by_risk += comparison.later * (slopes @ self.pairs.as_later(comparison))
        influence[self.pairs.order] = by_risk
        return influence

    def _weighted_for_censoring(self, inverse_chance: Floats) -> list[Comparison]:
        cohort, order, weight = self.design.cohort, self.pairs.order, self.pairs.weight
        is_early = cohort.truth.time <= just_after(self.design.tau + cohort.origin)
        factor = (inverse_chance * is_early)[order]
        own = weight * factor
        outlasting, *competing = self.comparisons
        return [
            outlasting._replace(earlier=own * factor),
            *(comparison._replace(earlier=own, later=own) for comparison in competing),
        ]
