"""The partial likelihoods, with ties, weights and strata."""

import numpy as np

from sksurv_lite import make_target
from sksurv_lite._data.target import check_target
from sksurv_lite._losses.cox import PartialLikelihood
from sksurv_lite._losses.fine_gray import FineGrayLikelihood

rng = np.random.default_rng(0)
time, status, strata = rng.integers(1, 12, 40), rng.integers(0, 3, 40), rng.integers(0, 2, 40)
outcome = check_target(
    make_target(time=time, event=status, censored_value=0), rng.uniform(1, 3, 40)
)
late = outcome.replace(entry=np.floor(time * rng.random(40)))
first_cause = outcome.replace(event=(status == 1) & (time > 3))
LOSSES = {
    "cox, breslow": PartialLikelihood(outcome, None, "breslow"),
    "cox, efron, entry, strata": PartialLikelihood(late, strata, "efron"),
    "fine-gray": FineGrayLikelihood(first_cause, None),
    "fine-gray, strata": FineGrayLikelihood(first_cause, strata),
    "fine-gray, gaps": FineGrayLikelihood(first_cause.replace(entry=time - 1.0), strata),
}
CASES = [(name, loss, [rng.normal(size=len(loss.rows))]) for name, loss in LOSSES.items()]
