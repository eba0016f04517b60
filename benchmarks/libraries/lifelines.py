import lifelines as ll
import numpy as np
from lifelines import statistics, utils

from benchmarks.libraries import centred, finite


def jobs(d):
    times, same = d.times, np.asarray
    frame = d.numbers.assign(time=d.time, event=d.event)

    def fit(model, data=lambda: frame, **options):
        def coef(model):
            by_name = model.params_.set_axis(model.params_.index.get_level_values(-1))
            numbers = by_name.filter(regex="^x").reindex(d.numbers.columns)
            return [*numbers.dropna(), *by_name.filter(like="level")]

        return lambda: model().fit(data(), "time", "event", **options), coef

    def predict(method, **options):
        return lambda: getattr(d.model, f"predict_{method}")(d.numbers, **options), np.transpose

    def curve(model):
        return model.predict(times)

    def text():
        return d.table.assign(time=d.time, event=d.event)

    def late():
        return frame.assign(entry=d.entry)

    def residuals(kind, model):
        return model.compute_residuals(frame, kind).sort_index()

    def by_group():
        groups = frame[["time", "event"]].groupby(d.group)
        return [ll.KaplanMeierFitter().fit(rows["time"], rows["event"]) for _, rows in groups]

    formula = "x0 + x1 + x2 + x3 + x4 + x5 + a + b"
    cox, kaplan_meier = fit(ll.CoxPHFitter), lambda: ll.KaplanMeierFitter().fit(d.time, d.event)
    return {
        "target from dates": (
            lambda: utils.datetimes_to_durations(*d.dates[:2], fill_date=d.dates[2]),
            lambda r: r[0],
        ),
        "kaplan-meier fit": (kaplan_meier, curve),
        "kaplan-meier fit with bands": (
            kaplan_meier,
            lambda m: d.step(m.timeline, m.confidence_interval_.iloc[:, 0]),
        ),
        "kaplan-meier fit with entry": (
            lambda: ll.KaplanMeierFitter().fit(d.time, d.event, entry=d.entry),
            curve,
        ),
        "kaplan-meier fit by group": (by_group, lambda models: curve(models[0])),
        "kaplan-meier survival": (lambda: curve(d.model), same),
        "nelson-aalen fit": (
            lambda: ll.NelsonAalenFitter(nelson_aalen_smoothing=False).fit(d.time, d.event),
            curve,
        ),
        "log-rank test": (
            lambda: statistics.multivariate_logrank_test(d.time, d.group, d.event),
            lambda r: r.test_statistic,
        ),
        "log-rank pairs": (
            lambda: statistics.pairwise_logrank_test(d.time, d.group, d.event),
            lambda r: r.test_statistic,
        ),
        "cox fit": cox,
        "cox fit with strata": fit(ll.CoxPHFitter, lambda: frame.assign(g=d.group), strata="g"),
        "cox fit with entry": fit(ll.CoxPHFitter, late, entry_col="entry"),
        "cox fit with weights": fit(
            ll.CoxPHFitter, lambda: frame.assign(w=d.weight), weights_col="w"
        ),
        "cox fit with robust errors": (
            fit(ll.CoxPHFitter, robust=True)[0],
            lambda m: m.standard_errors_,
        ),
        "cox fit with ridge": fit(lambda: ll.CoxPHFitter(penalizer=0.1 / d.X.var(axis=0, ddof=1))),
        "cox fit on text": fit(ll.CoxPHFitter, text, formula=formula),
        **{
            f"cox fit and {kind} residuals": (lambda k=kind: residuals(k, cox[0]())[k], same)
            for kind in ("martingale", "deviance")
        },
        **{
            f"cox {kind} residuals": (
                lambda k=own: residuals(k, d.model),
                lambda r: np.sort(r["x0"]),
            )
            for kind, own in {
                "score": "score",
                "dfbeta": "delta_beta",
                "schoenfeld": "schoenfeld",
            }.items()
        },
        "cox summary": (lambda: d.model.summary, lambda table: table["z"]),
        "cox score": (lambda: d.model.score(frame, "concordance_index"), same),
        "cox risk": (predict("log_partial_hazard")[0], centred),
        "cox risk on text": (lambda: d.model.predict_log_partial_hazard(d.table), centred),
        "cox survival given": predict("survival_function", times=times, conditional_after=d.entry),
        "weibull fit": fit(ll.WeibullAFTFitter),
        "lognormal fit": fit(ll.LogNormalAFTFitter),
        "loglogistic fit": fit(ll.LogLogisticAFTFitter),
        "weibull fit with entry": fit(ll.WeibullAFTFitter, late, entry_col="entry"),
        "weibull fit on text": fit(ll.WeibullAFTFitter, text, formula=formula),
        "weibull hazard": predict("hazard", times=times),
        **{
            f"{model} {what}": job
            for model in ("cox", "weibull")
            for what, job in {
                "survival": predict("survival_function", times=times),
                "cumulative hazard": predict("cumulative_hazard", times=times),
                "median": (predict("median")[0], finite),
                "mean": predict("expectation"),
            }.items()
        },
        "concordance": (lambda: utils.concordance_index(d.time, -d.risk, d.event), same),
    }
