"""The terms of the additive start: for each column, a few functions of its code."""

from typing import NamedTuple

import numpy as np
from scipy.special import ndtri
from sklearn.utils.extmath import randomized_svd

from sksurv_lite._core.typing import Array, Floats, Ints
from sksurv_lite.boosting._binning import Binning

# The kinds of term. Each kind has a penalty of its own.
STRAIGHT, LEVELS, BENDS = range(3)
N_KINDS = 3
_N_WAVES = 3
# The height of a bowl, which follows the tails that the waves flatten out in
_BOWL = 0.11
# A column of two levels spans this much, about as a standardised one does. Were it standardised, a
# rare level would be granted a huge effect.
_YES_OR_NO = 2.2
# A line stops rising beyond this share of the rows at each end, so that outliers do not steer it.
_CLIPPED = 0.005
# Rarer levels are left to the trees. The first of these limits that keeps the terms few applies.
_MOST_LEVELS = (200, 120, 60)
# A table with more terms is reduced to this many principal components.
_MOST_TERMS = 250


class ColumnTerms(NamedTuple):
    """Centred functions of one column."""

    values: Floats  # of shape (n_codes, n_terms)
    kinds: Ints


class Basis:
    """The terms of every column, and their `design` on a sample of the rows."""

    def __init__(
        self, binning: Binning, values: list[Floats | None], codes: Array, monotone: Ints
    ) -> None:
        self.binning = binning
        counts = [
            np.bincount(c, minlength=n + 1) for c, n in zip(codes, binning.sizes, strict=True)
        ]
        for most_levels in _MOST_LEVELS:
            self.terms = [
                _make_terms(count / count.sum(), own, sign == 0, most_levels)
                for count, own, sign in zip(counts, values, monotone, strict=True)
            ]
            if sum(len(terms.kinds) for terms in self.terms) <= _MOST_TERMS:
                break
        else:
            self.terms = [
                ColumnTerms(v[:, kinds != BENDS], kinds[kinds != BENDS]) for v, kinds in self.terms
            ]
        widths = [len(terms.kinds) for terms in self.terms]
        self.columns = np.arange(len(widths)).repeat(widths)
        self.kinds = np.concatenate([terms.kinds for terms in self.terms])
        # The sign that each term's coefficient must have, or 0
        self.signs = monotone[self.columns]
        self.design = np.hstack(
            [t.values.take(c, axis=0) for t, c in zip(self.terms, codes, strict=True)]
        )
        self.rotation: Floats | None = None
        if len(self.kinds) > _MOST_TERMS:
            self._reduce()

    def table(self, coef: Floats) -> Floats:
        """Return the sum of the terms times `coef`, for every code of every column."""
        coef = coef if self.rotation is None else coef @ self.rotation
        parts = np.split(coef, np.cumsum([len(terms.kinds) for terms in self.terms])[:-1])
        return np.concatenate([t.values @ part for t, part in zip(self.terms, parts, strict=True)])

    def project(self, sums: Floats) -> Floats:
        """Return design' values for any rows, given the sum of their values by code."""
        parts = np.split(sums, self.binning.starts[1:-1])
        found = np.concatenate([part @ t.values for t, part in zip(self.terms, parts, strict=True)])
        return found if self.rotation is None else self.rotation @ found

    def _reduce(self) -> None:
        """Keep the directions that a ridge penalty shrinks least. Monotone columns stay out."""
        self.design[:, self.signs != 0] = 0
        size = min(_MOST_TERMS, len(self.design))
        self.rotation = randomized_svd(self.design, size, n_iter=2, random_state=0)[2]
        self.rotation[:, self.signs != 0] = 0
        self.design = self.design @ self.rotation.T
        self.columns = self.signs = np.zeros(size, np.intp)
        self.kinds = np.full(size, STRAIGHT)


def _make_terms(
    shares: Floats, values: Floats | None, may_bend: bool, most_levels: int
) -> ColumnTerms:
    """Return the terms of a column whose codes, the last for missing, have these `shares`."""
    flagged = np.array([len(shares) - 1])
    if values is None:
        flagged = np.sort(np.argsort(-shares, kind="stable")[:most_levels])
    flagged = flagged[(shares[flagged] > 0) & (shares[flagged] < 1) & may_bend]
    flags = (np.arange(len(shares))[:, None] == flagged) - shares[flagged]
    if values is None and len(flagged) == 2:
        return ColumnTerms(flags[:, 1:] * _YES_OR_NO, np.array([STRAIGHT]))
    if values is None or np.count_nonzero(shares[:-1]) < 2:
        return ColumnTerms(flags, np.full(len(flagged), LEVELS))
    curves = _make_curves(shares[:-1] / shares[:-1].sum(), values, may_bend)
    kinds = [STRAIGHT] + [BENDS] * (curves.shape[1] - 1) + [LEVELS] * len(flagged)
    # A missing value is at the centre of each curve.
    return ColumnTerms(np.hstack([np.pad(curves, ((0, 1), (0, 0))), flags]), np.array(kinds))


def _make_curves(shares: Floats, values: Floats, may_bend: bool) -> Floats:
    """Return a standardised line, then ever smaller and quicker waves in the rank, and a bowl."""
    reached = np.cumsum(shares)
    low, high = values[reached.searchsorted([_CLIPPED + 1e-9, 1 - _CLIPPED - 1e-9])]
    line = np.clip(values, low, high) if low < high else np.sign(values - low)
    line = line / np.abs(line).max()
    line -= shares @ line
    line /= np.sqrt(shares @ line**2)
    if not (may_bend and np.count_nonzero(shares) > 2):
        return line[:, None]
    ranks, speeds = reached - shares / 2, np.arange(1, _N_WAVES + 1)
    waves = np.cos(np.pi * np.outer(ranks, speeds)) / speeds**2
    bends = np.column_stack([waves, _BOWL * ndtri(np.clip(ranks, 0.01, 0.99)) ** 2])
    return np.column_stack([line, bends - shares @ bends])
