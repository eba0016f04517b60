"""Fine-Gray and cause-specific regression."""

from functools import cache

import numpy as np

from benchmarks.case import LARGE, MEDIUM, cases, over

FINE_GRAY, LASSO = "fine-gray fit", "fine-gray lasso fit"
COX, INCIDENCE = "cause-specific cox fit", "cause-specific incidence"
ALPHA = 0.01
CASES = [
    cases(FINE_GRAY, MEDIUM, LARGE, targets=over("comprisk", 4)),
    cases(FINE_GRAY, MEDIUM, LARGE, distinct=0, targets=over("comprisk", 4)),
    cases(LASSO, MEDIUM, LARGE, tolerance=0.01),
    cases("fine-gray incidence", MEDIUM, LARGE, needs=FINE_GRAY),
    cases(COX, MEDIUM, LARGE, unlike=("survival",)),  # its fits do not converge
    # riskRegression joins the causes by other rules.
    cases(INCIDENCE, MEDIUM, LARGE, needs=COX, unlike=("riskRegression",)),
]


def ours(d):
    from sksurv_lite import CauseSpecific, CoxPH, FineGray, make_target

    y = cache(lambda: make_target(time=d.time, event=d.cause, censored_value=0))
    lasso = FineGray(cause=1, alpha=ALPHA, l1_ratio=1, standardize=False, tol=1e-3)
    incidence = lambda: d.model.predict_event_probability(d.X, d.times, cause=1), np.asarray
    return {
        FINE_GRAY: (lambda: FineGray(cause=1).fit(d.X, y()), lambda model: model.coef_, y),
        LASSO: (lambda: lasso.fit(d.X, y()), lambda model: model.coef_, y),
        "fine-gray incidence": incidence,
        COX: (
            lambda: CauseSpecific(CoxPH(ties="breslow")).fit(d.X, y()),
            lambda model: [own.coef_ for own in model.estimators_.values()],
            y,
        ),
        INCIDENCE: incidence,
    }


def with_comprisk(d):
    import comprisk

    def fit(model):
        return model.fit(d.X, time=d.time, event=d.cause)

    lasso = comprisk.PenalizedFineGrayRegression(lambdas=[ALPHA], standardize=False)
    return {
        FINE_GRAY: (lambda: fit(comprisk.FineGrayRegression(robust_se=True)), lambda m: m.coef_),
        LASSO: (lambda: fit(lasso), lambda model: model.coef_),
        "fine-gray incidence": (
            lambda: d.model.predict_cumulative_incidence(d.X, d.times),
            np.asarray,
        ),
        COX: (
            lambda: [fit(comprisk.CauseSpecificCox(cause=cause)) for cause in (1, 2)],
            lambda models: [model.coef_ for model in models],
        ),
    }


def with_survival(d):
    from survival import regression

    return {
        FINE_GRAY: (
            lambda: regression.finegray_regression(d.time, d.cause, d.X, 1),
            lambda fit: fit.coefficients,
        ),
        COX: (
            lambda: regression.cause_specific_cox_all(d.X.ravel(), *d.X.shape, d.time, d.cause, 2),
            lambda fits: [fit.coefficients for fit in fits],
        ),
    }


JOBS = {"ours": ours, "comprisk": with_comprisk, "survival": with_survival}
