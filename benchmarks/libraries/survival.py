import numpy as np
import survival
from survival import core, data_prep, r, regression, surv_analysis, validation

from benchmarks.cases import DISTRIBUTIONS
from benchmarks.libraries import centred


def jobs(d):
    X, time, times, same = d.X, d.time, d.times, np.asarray
    status, strata, n = d.event.astype(np.int32), d.codes[:, 1].astype(np.int32), len(d.time)

    def cox(**options):
        return regression.coxph_fit_raw(time, status, X, **{"resid": False} | options)

    def parametric(name):
        data = regression.SurvregData(time, status, np.column_stack([np.ones(n), X]))
        return regression.survreg_fit(
            data, regression.SurvregDistribution("gaussian" if name == "normal" else name)
        )

    def on_text(function):
        return function("Surv(time, status) ~ .", data=d.table.assign(time=time, status=status))

    def weibull(kind, **options):
        return d.model.predict(np.column_stack([np.ones(n), X]), kind, **options)

    def concordance(risk=d.risk, **options):
        target, risk = core.SurvivalData(time, status), core.CovariateMatrix(risk, n, 1)
        return core.concordancefit(target, risk, reverse=True, timefix=False, **options)

    def split():
        pieces = data_prep.survsplit(time, status, times[::7])
        return pieces, X[pieces.row]

    def brier():
        return validation.brier(time, status, times, 1 - d.survival.T).brier

    def coef(fit):
        return fit.coefficients

    def curve(fit):
        return d.step(fit.time, fit.surv)

    def first_column_sorted(rows):
        return np.sort(np.array(getattr(rows, "residuals", rows))[:, 0])

    kaplan_meier = surv_analysis.survfitkm
    return {
        "make target": (lambda: r.Surv(time, status), lambda y: y.time),
        "split at times": (split, lambda result: result[0].end),
        "kaplan-meier fit": (lambda: kaplan_meier(time, status, conf_type="none"), curve),
        "kaplan-meier fit in full": (lambda: kaplan_meier(time, status), None),
        "kaplan-meier fit with bands": (
            lambda: kaplan_meier(time, status, conf_type="log-log"),
            lambda fit: d.step(fit.time, fit.lower),
        ),
        "kaplan-meier fit with entry": (
            lambda: kaplan_meier(time, status, d.entry, conf_type="none"),
            curve,
        ),
        "kaplan-meier fit by group": (
            lambda: kaplan_meier(time, status, strata=d.group, conf_type="none"),
            lambda fit: d.step(fit.time[: fit.strata[0]], fit.surv),
        ),
        "kaplan-meier survival": (
            lambda: surv_analysis.summary_survfit(d.model, times),
            lambda fit: fit.surv,
        ),
        "kaplan-meier median and mean": (
            lambda: surv_analysis.survmean(d.model),
            lambda t: t.rmean,
        ),
        "nelson-aalen fit": (
            lambda: surv_analysis.nelson_aalen(time, status),
            lambda fit: d.step(fit.time, fit.cumulative_hazard),
        ),
        "log-rank test": (lambda: surv_analysis.survdiff(time, status, d.group), lambda t: t.chisq),
        "log-rank test, stratified and weighted": (
            lambda: surv_analysis.survdiff(time, status, d.group, strata=strata, rho=1),
            lambda t: t.chisq,
        ),
        "cox fit": (cox, coef),
        "cox fit in full": (lambda: regression.coxph_fit(time, status, X), None),
        "cox fit with strata": (lambda: cox(strata=d.group), coef),
        "cox fit with entry": (lambda: cox(entry=d.entry), coef),
        "cox fit with weights": (lambda: cox(weights=d.weight), coef),
        "cox fit with robust errors": (
            lambda: regression.coxph_fit(
                time, status, X, cluster=np.arange(n, dtype=np.int32), robust=True
            ),
            lambda fit: np.sqrt(np.diag(fit.var)),
        ),
        "cox fit on text": (lambda: on_text(r.coxph), coef),
        "cox fit and martingale residuals": (lambda: cox(resid=True), lambda fit: fit.residuals),
        "cox fit and deviance residuals": (
            lambda: regression.coxph_fit(time, status, X).deviance_residuals(),
            same,
        ),
        "cox dfbeta residuals": (lambda: d.model.dfbeta(), first_column_sorted),
        **{
            f"cox {kind} residuals": (
                lambda k=kind: getattr(d.model, f"{k}_residuals")(),
                first_column_sorted,
            )
            for kind in ("score", "schoenfeld", "scaled_schoenfeld")
        },
        "cox ph test": (
            lambda: regression.cox_zph(d.model),
            lambda t: [row.chisq for row in (*t.table, t.global_test)],
        ),
        "cox column scores": (
            lambda: [
                regression.coxph_fit_raw(time, status, x[:, None], iter_max=0, resid=False).score
                for x in X.T
            ],
            same,
        ),
        "cox risk": (lambda: d.model.predict("lp", X), lambda p: centred(p.fit)),
        "cox risk on text": (lambda: r.predict(d.model, d.table), centred),
        "cox score": (
            lambda: concordance(d.model.predict("lp", X).fit, std_err=False),
            lambda c: c.concordance,
        ),
        "cox survival": (lambda: d.model.predict_survival_at(times, X), np.transpose),
        "cox cumulative hazard": (
            lambda: -np.log(d.model.predict_survival_at(times, X)),
            np.transpose,
        ),
        "lasso fit": (  # its paths cannot be given their penalties
            lambda: regression.fast_cox_numpy(
                X, time, status, regression.FastCoxConfig(0.02, standardize=False)
            ),
            coef,
        ),
        **{
            f"{name} fit": (
                lambda k=name: parametric(k),
                lambda fit: fit.coefficients[1 : X.shape[1] + 1],
            )
            for name in DISTRIBUTIONS
        },
        "weibull fit on text": (lambda: on_text(r.survreg), lambda fit: fit.coefficients[1:]),
        "weibull risk": (lambda: weibull("lp"), lambda p: p.fit),
        "weibull median": (lambda: weibull("quantile", p=[0.5]), lambda p: p.fit),
        "weibull median interval": (
            lambda: weibull("quantile", p=[0.5], se_fit=True),
            lambda p: p.se_fit,
        ),
        "concordance": (lambda: concordance(std_err=False), lambda c: c.concordance),
        "concordance with entry and weights": (
            lambda: core.concordancefit_counting(
                core.CountingProcessData(d.entry, time, status),
                core.CovariateMatrix(d.risk, n, 1),
                core.Weights(d.weight),
                reverse=True,
                timefix=False,
                std_err=False,
            ),
            lambda c: c.concordance,
        ),
        "concordance with error": (concordance, lambda c: np.sqrt(c.var)),
        "concordance ipcw": (
            lambda: concordance(timewt="n/G2", ymax=times[-1], std_err=False),
            lambda c: c.concordance,
        ),
        "brier": (brier, same),
        "integrated brier": (lambda: np.trapezoid(brier(), times) / np.ptp(times), same),
        "auc": (
            lambda: validation.cumulative_dynamic_auc(time, status, d.risk, times),
            lambda a: a.auc,
        ),
        "calibration": (
            lambda: validation.calibration_plot(time, status, d.survival[:, 10], times[10], 10),
            lambda c: c.observed,
        ),
        "forest fit": (
            lambda: survival.SurvivalForestEstimator(
                d.shape.trees, mtry=4, seed=0, oob_error=False
            ).fit(X, np.column_stack([time, status])),
            lambda model: model.predict(d.held_out.X),
        ),
        "forest risk": (lambda: d.model.predict(X), same),
    }
