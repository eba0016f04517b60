# The jobs of validation.py.
chances <- function() 1 - exp(-outer(exp(risk), times / max(times) / 4))
score_of <- function(status, metric, se) {
  formula <- with(list(Hist = prodlim::Hist), Hist(time, status) ~ 1)
  Score(
    list(chances()), formula, data.frame(time, status), metrics = metric, times = times, cause = 1,
    se.fit = se, null.model = FALSE, contrasts = FALSE
  )[[1]]$score
}
pair_counts <- function(x = risk, ...) concordancefit(y, x, reverse = TRUE, timefix = FALSE, ...)
risk_among <- function(rows) {
  fit <- survfit(y[rows] ~ 1, timefix = FALSE, se.fit = FALSE)
  1 - fit$surv[findInterval(max(times), fit$time)]
}
calibration_of <- function(chance) {
  link <- log(-log(1 - pmin(pmax(chance, 1e-6), 1 - 1e-6)))
  known <- c(rttright(y ~ 1, times = max(times), timefix = FALSE))
  knots <- quantile(link, c(0.1, 0.5, 0.9), type = 1)
  regress <- function(x) {
    glm.fit(cbind(1, x), event & time <= max(times), known, family = quasibinomial("cloglog"))
  }
  smooth <- regress(splines::ns(link, knots = knots[2], Boundary.knots = knots[-2]))
  c(risk_among(TRUE) / mean(chance), coef(regress(link))[2], mean(abs(fitted(smooth) - chance)))
}
benefit_of <- function(chance) {
  sapply(1:10 / 25, \(p) mean(chance >= p) * (risk_among(chance >= p) - p) / (1 - p))
}
switch(package,
  survival = list(
    "uno with error" = job(pair_counts(timewt = "n/G2", ymax = max(times)), \(r) sqrt(r$var)),
    "paired concordance" = job(
      pair_counts(cbind(risk, X[, 1])), \(r) sqrt(c(1, -1) %*% r$var %*% c(1, -1))
    ),
    "concordance in strata" = job(pair_counts(strata = group), \(r) sqrt(r$var)),
    "calibration summary" = job(calibration_of(1 - exp(-exp(risk) / 4))),
    "net benefit" = job(benefit_of(1 - exp(-exp(risk) / 4)))
  ),
  riskRegression = list(
    "brier with errors" = job(score_of(event, "brier", TRUE), \(r) r$se),
    "auc with errors" = job(score_of(event, "auc", TRUE), \(r) r$se),
    "brier of a cause" = job(score_of(cause, "brier", FALSE), \(r) r$Brier),
    "auc of a cause" = job(score_of(cause, "auc", FALSE), \(r) r$AUC)
  )
)
