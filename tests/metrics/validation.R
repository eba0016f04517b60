# Writes validation.json, so that the tests need no R:  Rscript tests/metrics/validation.R
suppressMessages({
  library(survival)
  library(prodlim)
  library(riskRegression)
})

set.seed(2)
n <- 120
x <- round(rnorm(n), 1)
first <- rexp(n, exp(0.8 * x) / 12)
second <- rexp(n, 1 / 20)
seen <- rexp(n, exp(0.5 * x) / 20)
d <- data.frame(
  exact = round(pmin(first, second, seen), 5), x = x, other = round(x + rnorm(n), 1),
  status = ifelse(seen < pmin(first, second), 0, ifelse(first < second, 1, 2)),
  weight = sample(3, n, replace = TRUE), centre = sample(3, n, replace = TRUE),
  family = sample(40, n, replace = TRUE)
)
d$tied <- ceiling(d$exact)
d$event <- as.integer(d$status > 0)
times <- c(2.5, 5.5, 9.5)
risk_of <- function(d) 1 - exp(-outer(exp(0.7 * d$x), times / 12))

score <- function(d, time, status, censoring = ~1, ...) {
  d$time <- time
  d$status <- status
  fit <- Score(
    list(risk_of(d)), update(Hist(time, status) ~ 1, censoring), d, times = times, cause = 1,
    summary = "ipa", contrasts = FALSE, ...
  )
  brier <- fit$Brier$score[model != "Null model"]
  list(
    brier = brier$Brier, brier_se = brier$se, skill = brier$IPA,
    auc = fit$AUC$score$AUC, auc_se = fit$AUC$score$se
  )
}
repeated <- d[rep(seq_len(n), d$weight), ]
late <- d[d$exact > 2, ]
scores <- list(
  exact = score(d, d$exact, d$event), tied = score(d, d$tied, d$event),
  exact_cause = score(d, d$exact, d$status), tied_cause = score(d, d$tied, d$status),
  weighted_cause = score(repeated, repeated$tied, repeated$status),
  given = score(late, late$exact - 2, late$event),
  given_cause = score(late, late$exact - 2, late$status),
  cox = score(d, d$exact, d$event, ~x, cens.model = "cox", se.fit = FALSE)
)

index <- function(formula, ...) {
  fit <- concordance(formula, d, weights = weight, reverse = TRUE, ...)
  c(fit$concordance, sqrt(c(fit$var)))
}
paired <- function(...) {
  a <- coxph(Surv(tied, event) ~ x, d)
  b <- coxph(Surv(tied, event) ~ other, d)
  fit <- concordance(a, b, ...)
  c(-diff(unname(coef(fit))), sqrt(c(c(1, -1) %*% vcov(fit) %*% c(1, -1))))
}
clustered <- concordance(Surv(tied, event) ~ x, d, weights = weight, reverse = TRUE, cluster = family)
concordances <- list(
  strata = index(Surv(tied, event) ~ x + strata(centre)),
  cluster = c(clustered$concordance, sqrt(c(clustered$var))),
  uno = index(Surv(tied, event) ~ x, timewt = "n/G2", ymax = 9),
  cause = index(Surv(ifelse(status == 2, 1000, tied), status == 1) ~ x),
  paired = paired(), paired_uno = paired(timewt = "n/G2", ymax = 9)
)

# Calibration and net benefit at the second time
d$risk <- risk_of(d)[, 2]
d$link <- log(-log(1 - d$risk))
d$case <- d$event == 1 & d$tied <= times[2]
d$known <- c(rttright(Surv(tied, event) ~ 1, d, times = times[2]))
regress <- function(formula) {
  glm(formula, quasibinomial("cloglog"), d, weights = known, control = list(epsilon = 1e-15, maxit = 200))
}
knots <- quantile(d$link, c(0.1, 0.5, 0.9), type = 1)
smooth <- regress(case ~ splines::ns(link, knots = knots[2], Boundary.knots = knots[-2]))
observed <- function(rows) 1 - summary(survfit(Surv(tied, event) ~ 1, d[rows, ]), times[2])$surv
incidence <- function(rows) {
  summary(survfit(Surv(tied, factor(status)) ~ 1, d[rows, ]), times[2])$pstate[2]
}
benefit <- function(p, risk) mean(d$risk >= p) * (risk(d$risk >= p) - p) / (1 - p)
lower_half <- d$risk >= median(d$risk)
calibration <- list(
  summary = c(
    observed(TRUE) / mean(d$risk), coef(regress(case ~ link))[[2]], mean(abs(fitted(smooth) - d$risk))
  ),
  benefit = sapply(c(0.2, 0.4), benefit, observed),
  benefit_cause = sapply(c(0.2, 0.4), benefit, incidence),
  incidence = c(incidence(lower_half), incidence(!lower_half))
)

jsonlite::write_json(
  list(
    data = as.list(d[c("exact", "tied", "status", "x", "other", "weight", "centre", "family")]),
    times = times, scores = scores, concordances = concordances, calibration = calibration
  ),
  "tests/metrics/validation.json", digits = 12, auto_unbox = TRUE
)
