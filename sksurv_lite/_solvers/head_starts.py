"""Cheap places to start a large fit from, which save Newton steps."""

from dataclasses import replace

lazy from scipy.optimize import minimize

from sksurv_lite._core.typing import Floats
from sksurv_lite._losses.censoring import CensoredLikelihood
from sksurv_lite._solvers.newton import maximise
from sksurv_lite._solvers.problem import Iterate, Problem

# From this many terms, hundreds of gradients cost less than the Newton steps that they save.
_MANY_TERMS = 500
# The sample behind a head start has this many events for each parameter, and this many steps.
_SAMPLE_EVENTS, _SAMPLE_STEPS = 150, 30


def start_from_gradients(problem: Problem, ridge: Floats) -> Iterate | None:
    """Get close with gradients alone, where each information is dear and none is singular."""
    if problem.n_terms < _MANY_TERMS or not ridge.all():
        return None

    def descent(params: Floats) -> tuple[float, Floats]:
        at = problem.at(params)
        return ridge @ params**2 / 2 - at.point.value, ridge * params - at.gradient

    options = {"ftol": 0, "gtol": 0, "maxfun": 300}
    found = minimize(descent, 0 * ridge, jac=True, method="L-BFGS-B", options=options)
    return problem.at(found.x)


def start_from_sample(problem: Problem, ridge: Floats) -> Iterate | None:
    """Start a large fit from the fit to a sample of its rows, unless that was irregular."""
    likelihood, design = problem.loss, problem.design
    assert isinstance(likelihood, CensoredLikelihood)
    step = likelihood.n_events // (_SAMPLE_EVENTS * len(ridge))
    if step < 5:
        return None
    sample = replace(
        problem,
        loss=likelihood.thinned(step),
        design=design[::step].copy(),
        parts=tuple(part.thinned(step) for part in problem.parts),
        offset=None if problem.offset is None else problem.offset[::step],
    )
    rough = maximise(sample, ridge / step, _SAMPLE_STEPS)
    if not (rough.converged and rough.free.all()) or rough.diverging.any():
        return None
    assert rough.inverse is not None
    if rough.inverse.diagonal().max() > 1:  # the sample knows next to nothing of a parameter
        return None
    start = problem.at(rough.iterate.params)
    # An outlier outside the sample can make this a far worse place to start.
    mean = rough.iterate.point.value / sample.design.shape[0]
    return start if mean - start.point.value / design.shape[0] < 0.2 else None
