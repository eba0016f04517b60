# Writes reporting.json. Run it from the root of the project.
library(survival)
library(riskRegression)
d <- read.csv("sksurv_lite/datasets/data/gbsg2.csv", stringsAsFactors = TRUE)
d$ward <- (seq_len(nrow(d)) - 1) %/% 7
d$shift <- d$tsize / 100
d$untied <- d$time + seq_len(nrow(d)) / 1000
knots <- quantile(unique(d$age), 1:3 / 4)
spline <- function(x) splines::ns(x, knots = knots, Boundary.knots = range(d$age))
y <- Surv(d$time, d$cens)

wald <- function(estimate, variance) drop(estimate %*% solve(variance, estimate))
design <- function(fit, rows) {
  model.matrix(delete.response(terms(fit)), rows, xlev = fit$xlevels)[, names(coef(fit))]
}
effects <- function(fit, slopes) {
  own <- names(coef(fit))
  variance <- slopes %*% vcov(fit)[own, own] %*% t(slopes)
  list(estimate = drop(slopes %*% coef(fit)), se = sqrt(diag(variance)), variance = variance)
}
changed <- function(rows, column, value) {
  rows[[column]][] <- value
  rows
}

f <- y ~ horTh * tgrade + spline(age) + log(pnodes)
fits <- list(cox = coxph(f, d), clustered = coxph(f, d, cluster = ward), weibull = survreg(f, d))
patterns <- c("^horThyes$", "^tgrade", "^spline", "^log\\(p", ":")
a <- transform(changed(d[1:4, ], "horTh", "yes"), age = c(30, 45, 60, 75))
b <- changed(d[1:4, ], "horTh", "no")
values <- lapply(fits, function(fit) {
  chi2 <- sapply(patterns, function(pattern) {
    own <- grep(pattern, names(coef(fit)), value = TRUE)
    wald(coef(fit)[own], vcov(fit)[own, own])
  })
  c(list(chi2 = unname(chi2)), effects(fit, design(fit, a) - design(fit, b))[1:2])
})
values$cox$zph <- unname(cox.zph(fits$cox)$table[, "chisq"])

nested <- anova(coxph(y ~ horTh + tgrade + age + log(pnodes), d), fits$cox)
values$nested_cox <- c(nested$Chisq[2], nested$Df[2], nested[2, 4])
nested <- anova(survreg(y ~ horTh, d, dist = "exponential"), survreg(y ~ horTh + tgrade, d))
values$nested_weibull <- c(nested$Deviance[2], nested$Df[2], nested[2, 7])

subgroups <- function(fit, treatment, by) {
  rows <- d[match(levels(d[[by]]), d[[by]]), ]
  arms <- lapply(levels(d[[treatment]]), function(arm) design(fit, changed(rows, treatment, arm)))
  found <- effects(fit, do.call(rbind, lapply(arms[-1], `-`, arms[[1]])))
  own <- grep(":", names(coef(fit)), value = TRUE)
  chi2 <- wald(coef(fit)[own], vcov(fit)[own, own])
  c(found[1:2], p = pchisq(chi2, length(own), lower.tail = FALSE))
}
f <- y ~ horTh * tgrade + pnodes
values$subgroups <- list(
  cox = subgroups(coxph(f, d), "horTh", "tgrade"),
  clustered = subgroups(coxph(f, d, cluster = ward), "horTh", "tgrade"),
  weibull = subgroups(survreg(f, d), "horTh", "tgrade"),
  three_arms = subgroups(coxph(f, d), "tgrade", "horTh")
)

adjusted <- function(f, ties = "efron") {
  fit <- coxph(f, d, ties = ties, x = TRUE, y = TRUE)
  found <- ate(fit, data = d, treatment = "horTh", times = c(365, 1000, 1825), verbose = FALSE)
  list(
    risk = found$meanRisk$estimate, se = found$meanRisk$se,
    difference = found$diffRisk$estimate, difference_se = found$diffRisk$se
  )
}
values$adjusted <- list(
  plain = adjusted(Surv(untied, cens) ~ horTh + tgrade + pnodes),
  interaction = adjusted(Surv(untied, cens) ~ horTh * tgrade + pnodes),
  by_stratum = adjusted(Surv(untied, cens) ~ strata(horTh) + tgrade + pnodes),
  stratified = adjusted(Surv(untied, cens) ~ horTh + strata(tgrade) + pnodes),
  breslow = adjusted(Surv(time, cens) ~ horTh + tgrade + pnodes, "breslow"),
  efron = adjusted(Surv(time, cens) ~ horTh + tgrade + pnodes)
)
jsonlite::write_json(values, "tests/stats/reporting.json", digits = 12, auto_unbox = TRUE)
