# Interval censoring, splines, the generalised gamma and discrete time: see flexible.py.
likelihood <- function(fit) as.numeric(logLik(fit))
intervals <- function() Surv(replace(lower, lower == 0, NA), replace(upper, is.infinite(upper), NA), type = "interval2")
every_column <- function() reformulate(colnames(X), quote(Surv(time, event)))
person_periods <- function() {
  rows <- rep(seq_along(time), time)
  period <- sequence(time)
  list(x = cbind(X[rows, ], diag(max(time))[period, ]), y = event[rows] * (period == time[rows]))
}
switch(package,
  survival = list(
    "weibull fit to intervals" = job(survreg(intervals() ~ X), likelihood),
    "lognormal fit to intervals" = job(survreg(intervals() ~ X, dist = "lognormal"), likelihood),
    "discrete hazard fit" = job(with(person_periods(), glm.fit(x, y, family = binomial("cloglog"))), \(f) -f$deviance / 2)
  ),
  flexsurv = list(
    "weibull fit with scale terms" = job(
      flexsurvreg(every_column(), data = frame, dist = "weibull", anc = list(shape = ~ x1 + x2)), likelihood),
    "generalised gamma fit" = job(flexsurvreg(every_column(), data = frame, dist = "gengamma"), likelihood),
    "spline fit" = job(flexsurvspline(every_column(), data = frame, k = 3), likelihood)
  ),
  rstpm2 = list("spline fit" = job(stpm2(every_column(), frame, df = 4), \(f) -f@min))
)
