"""Interval censoring, splines, the generalised gamma, cure and discrete time."""

from functools import cache

import numpy as np

from benchmarks.case import LARGE, MEDIUM, cases, over

SIZES = MEDIUM, LARGE
# Peers stop their optimisers early, so answers are log-likelihoods, and ours must be no lower.
BY_LIKELIHOOD = {"judge": lambda value, shape: value / shape.rows, "tolerance": 1e-7, "least": 5}
CASES = [
    cases("weibull fit to intervals", *SIZES, **BY_LIKELIHOOD),
    cases("lognormal fit to intervals", *SIZES, **BY_LIKELIHOOD),
    cases("weibull fit with scale terms", *SIZES, **BY_LIKELIHOOD),
    cases("generalised gamma fit", *SIZES, **BY_LIKELIHOOD),
    cases("spline fit", *SIZES, targets=over("rstpm2", 20), **BY_LIKELIHOOD),
    cases("cure fit", *SIZES, **BY_LIKELIHOOD),
    cases("discrete hazard fit", *SIZES, distinct=12, **BY_LIKELIHOOD),
]


def with_cure(d):
    """Return times and events in which a third of the rows outlast all the others."""
    is_cured = d.group < d.shape.groups * 0.3
    return np.where(is_cured, 2 * d.time.max(), d.time), d.event & ~is_cured


def interval_codes(d):
    """Return R's codes: 0 for right censoring, 1 for exact, 2 for left and 3 for an interval."""
    return np.select([~d.event, d.lower == d.upper, d.lower == 0], [0, 1, 2], 3).astype(np.int32)


def ours(d):
    import sksurv_lite as sl

    intervals = sl.make_interval_target(lower=d.lower, upper=d.upper)
    time, event = with_cure(d)

    def fit(model, y=d.y):
        return lambda: model.fit(d.X, y), lambda fitted: [fitted.log_likelihood_]

    return {
        "weibull fit to intervals": fit(sl.WeibullAFT(), intervals),
        "lognormal fit to intervals": fit(sl.LogNormalAFT(), intervals),
        "weibull fit with scale terms": fit(sl.WeibullAFT(scale_by=[0, 1])),
        "generalised gamma fit": fit(sl.ParametricSurvival(distribution="gengamma")),
        "spline fit": fit(sl.RoystonParmar()),
        "cure fit": fit(sl.MixtureCure(), sl.make_target(time=time, event=event)),
        "discrete hazard fit": fit(sl.DiscreteHazard()),
    }


def with_lifelines(d):
    import lifelines as ll
    from autograd import numpy as anp
    from autograd.scipy.special import expit
    from lifelines.fitters import ParametricRegressionFitter

    class Cure(ParametricRegressionFitter):
        _fitted_parameter_names = ["location_", "shape_", "cure_"]  # noqa: RUF012

        def _cumulative_hazard(self, params, time, Xs):
            location, shape, odds = (Xs[k] @ params[k] for k in self._fitted_parameter_names)
            lasted = anp.exp(-anp.exp((anp.log(time) - location) * anp.exp(shape)))
            return -anp.log(expit(odds) + expit(-odds) * lasted)

    frame = cache(lambda: d.numbers.assign(time=d.time, event=d.event))
    ends = cache(lambda: d.numbers.assign(lower=d.lower, upper=d.upper))
    cured = cache(
        lambda: d.numbers.assign(**dict(zip(("time", "event"), with_cure(d), strict=True)))
    )
    terms = " + ".join(d.numbers.columns)

    def job(call, data):
        return lambda: call(data()), lambda fitted: [fitted.log_likelihood_], data

    def fit(model, data=frame, **options):
        return job(lambda table: model().fit(table, "time", "event", **options), data)

    def to_intervals(model):
        return job(lambda table: model().fit_interval_censoring(table, "lower", "upper"), ends)

    return {
        "weibull fit to intervals": to_intervals(ll.WeibullAFTFitter),
        "lognormal fit to intervals": to_intervals(ll.LogNormalAFTFitter),
        "weibull fit with scale terms": fit(ll.WeibullAFTFitter, ancillary="x0 + x1"),
        "generalised gamma fit": fit(
            ll.GeneralizedGammaRegressionFitter,
            regressors={"mu_": terms, "sigma_": "1", "lambda_": "1"},
        ),
        "cure fit": fit(
            Cure, cured, regressors={"location_": terms, "shape_": "1", "cure_": terms}
        ),
    }


def with_surpyval(d):
    import surpyval as sp

    code, time, event = interval_codes(d), *with_cure(d)
    ends = np.column_stack([np.where(code == 3, d.lower, d.time), d.time])

    def fit(model, times=d.time, censored=1 - d.event, **options):
        return lambda: model.fit(times, d.X, censored, **options), lambda f: [f.log_likelihood]

    censoring = np.array([1, 0, -1, 2])[code]
    return {
        "weibull fit to intervals": fit(sp.WeibullAFT, ends, censoring),
        "lognormal fit to intervals": fit(sp.LogNormalAFT, ends, censoring),
        "weibull fit with scale terms": fit(
            sp.WeibullDistributional,
            covariates={"alpha": list(range(d.shape.columns)), "beta": [0, 1]},
        ),
        "spline fit": fit(sp.RoystonParmarRegression(df=4)),
        "cure fit": fit(sp.WeibullMixtureCure, time, 1 - event),
        "discrete hazard fit": fit(sp.DiscreteTimeRegression),
    }


def with_survival(d):
    from survival import regression

    code, time, event = interval_codes(d), *with_cure(d)
    first = np.where(code == 3, d.lower, d.time)

    def design():
        return np.column_stack([np.ones(len(time)), d.X])

    def to_intervals(name):
        def fit():
            data = regression.SurvregData(first, code, design(), d.time)
            return regression.survreg_fit(data, regression.SurvregDistribution(name))

        return fit, lambda fitted: [fitted.log_likelihood]

    def cure():
        config = regression.MixtureCureConfig()
        return regression.mixture_cure_model(
            time, event.astype(np.int32), design().ravel(), design().ravel(), config
        )

    return {
        "weibull fit to intervals": to_intervals("weibull"),
        "lognormal fit to intervals": to_intervals("lognormal"),
        "cure fit": (cure, lambda fitted: [fitted.log_likelihood]),
    }


JOBS = {
    "ours": ours,
    "lifelines": with_lifelines,
    "surpyval": with_surpyval,
    "survival": with_survival,
}
