"""Solving with information matrices that may be singular, or not even positive."""

import numpy as np
from scipy.linalg.lapack import dpotrf, dpotri, dpotrs

from sksurv_lite._core.typing import Bools, Floats

# The share of a term's information that must be its own, not explained by earlier terms.
_RANK_TOLERANCE = 1e-11


def independent(gram: Floats) -> Bools:
    """Mark the terms that are not combinations of earlier ones, by a Cholesky sweep in order."""
    floor = _RANK_TOLERANCE * max(gram.diagonal().max(initial=0), 1)
    keep = gram.diagonal() > floor
    factor, failed = dpotrf(gram[keep][:, keep])
    if not failed and (factor.diagonal() ** 2 > floor).all():
        return keep
    factor = np.zeros_like(gram)
    for j in range(len(gram)):
        rest = gram[j, j:] - factor[:j, j] @ factor[:j, j:]
        keep[j] = rest[0] > floor
        if keep[j]:
            factor[j, j:] = rest / np.sqrt(rest[0])
    return keep


def make_positive(information: Floats) -> Floats:
    """Flip any negative curvature, so that a Newton step from far away still goes uphill."""
    values, vectors = np.linalg.eigh(information)
    values = np.maximum(np.abs(values), 1e-13 * max(np.abs(values).max(), 1e-3))
    return (vectors * values) @ vectors.T


def positive_factor(information: Floats) -> Floats:
    """Return the upper Cholesky factor, of a positive stand-in if need be."""
    factor, failed = dpotrf(information.T)  # which is laid out as LAPACK wants it
    return dpotrf(make_positive(information))[0] if failed else factor


def invert(factor: Floats) -> Floats:
    """Return the inverse from a Cholesky factor, in a third of the work of solving for it."""
    upper = dpotri(factor)[0] if len(factor) else factor
    return upper + np.triu(upper, 1).T


def solve(factor: Floats, right: Floats) -> Floats:
    """Solve with a Cholesky factor. LAPACK is called directly, as small fits do little else."""
    return dpotrs(factor, right)[0] if len(factor) else right
