# Writes simulated.csv and reference.json.gz beside this file. From the project's root:
#     Rscript tests/reference/make_reference.R
suppressMessages({library(survival); library(glmnet); library(flexsurv); library(jsonlite)})
here <- "tests/reference"

set.seed(20)
n <- 120
sim <- data.frame(
  dose = round(rnorm(n), 2), age = round(runif(n, 30, 80)), flag = rbinom(n, 1, 0.4),
  arm = sample(c("a", "b", "c"), n, TRUE), site = sample(c("north", "south"), n, TRUE),
  counts = sample(1:3, n, TRUE), fractions = round(runif(n, 0.3, 2.5), 2), family = sample(40, n, TRUE)
)
ends <- 14 * rexp(n)^0.8 * exp(-0.5 * sim$dose - 0.02 * (sim$age - 55) + 0.4 * (sim$arm == "b"))
lost <- runif(n, 4, 45)
sim$time <- ceiling(pmin(ends, lost))
sim$event <- as.integer(ends <= lost)
sim$entry <- floor(sim$time * runif(n, 0, 0.8)) * rbinom(n, 1, 0.6)
write.csv(sim, file.path(here, "simulated.csv"), row.names = FALSE, quote = FALSE)

study <- function(name, time, event) {
  d <- read.csv(file.path("sksurv_lite/datasets/data", name))
  names(d)[match(c(time, event), names(d))] <- c("time", "event")
  d
}
tables <- list(simulated = sim, gbsg2 = study("gbsg2.csv", "time", "cens"), rossi = study("rossi.csv", "week", "arrest"))
columns <- list(
  simulated = c("dose", "age", "flag", "arm"),
  gbsg2 = setdiff(names(tables$gbsg2), c("time", "event")),
  rossi = setdiff(names(tables$rossi), c("time", "event"))
)

cases <- function(...) {
  grid <- expand.grid(..., stringsAsFactors = FALSE)
  lapply(seq_len(nrow(grid)), function(i) as.list(grid[i, , drop = FALSE]))
}
table_of <- function(case) {
  d <- tables[[case$data]]
  d$w <- if (case$weights == "none") 1 else as.numeric(d[[case$weights]])
  d$y <- if (case$entry) Surv(d$entry, d$time, d$event) else Surv(d$time, d$event)
  d
}
plain <- function(x) unname(as.matrix(x))
all_weights <- c("none", "counts", "fractions")
both <- c(FALSE, TRUE)

cox <- function(case) {
  d <- table_of(case)
  terms <- c(columns[[case$data]], if (case$strata) "strata(site)", if (case$cluster) "cluster(family)")
  fit <- coxph(reformulate(terms, "y"), d, weights = w, ties = case$ties, model = TRUE,
               control = coxph.control(eps = 1e-12, toler.chol = 1e-13, iter.max = 50))
  times <- unname(quantile(d$time[d$event == 1], c(0.1, 0.4, 0.7), type = 1))
  curves <- lapply(1:3, function(i) summary(survfit(fit, d[i, ], conf.type = "log-log"), times = times))
  result <- list(
    coef = unname(coef(fit)), covariance = plain(vcov(fit)), loglik = fit$loglik[2], aic = AIC(fit), bic = BIC(fit),
    tests = unname(c(2 * diff(fit$loglik), fit$wald.test, fit$score)), times = times,
    band = lapply(c(survival = "surv", se = "std.err", lower = "lower", upper = "upper"),
                  function(part) t(sapply(curves, `[[`, part))),
    zph = sapply(c("km", "rank", "identity", "log"), function(g) plain(cox.zph(fit, g)$table), simplify = FALSE)
  )
  if (case$data == "simulated" && !case$cluster) {
    kinds <- c(martingale = "martingale", deviance = "deviance", score = "score", dfbeta = "dfbeta",
               schoenfeld = "schoenfeld", scaled_schoenfeld = "scaledsch")
    result$residuals <- lapply(kinds, function(kind) plain(head(residuals(fit, kind), 30)))
  }
  c(list(case = case), result)
}

ridge_cox <- function(alpha) {
  sds <- sapply(sim[c("dose", "age", "flag")], function(x) sqrt(weighted.mean((x - weighted.mean(x, sim$counts))^2, sim$counts)))
  z <- sweep(as.matrix(sim[names(sds)]), 2, sds, "/")
  fit <- coxph(Surv(time, event) ~ ridge(z, theta = alpha * sum(counts), scale = FALSE), sim, weights = counts,
               control = coxph.control(eps = 1e-12, toler.chol = 1e-13))
  list(alpha = alpha, coef = unname(coef(fit) / sds), se = unname(sqrt(diag(fit$var)) / sds))
}

path <- function(case) {
  d <- table_of(case)
  x <- as.matrix(d[c("dose", "age", "flag", "family", "counts")])
  y <- if (case$strata) stratifySurv(d$y, d$site) else d$y
  alphas <- c(0.3, 0.1, 0.03, 0.01, 0.001)
  fit <- glmnet(x, y, "cox", weights = d$w, alpha = case$l1_ratio, lambda = alphas, cox.ties = case$ties,
                standardize = case$standardize, control = list(thresh = 1e-24, maxit = 1e7))
  list(case = case, columns = colnames(x), alphas = alphas, coef = t(plain(fit$beta)))
}

parametric <- function(case) {
  d <- table_of(case)
  d$group <- if (case$cluster) d$family else seq_len(nrow(d))
  formula <- reformulate(columns[[case$data]], "y")
  name <- if (case$distribution == "normal") "gaussian" else case$distribution
  control <- survreg.control(rel.tolerance = 1e-13, maxiter = 100)
  fit <- if (case$cluster || case$weights == "fractions") {
    survreg(formula, d, weights = w, dist = name, cluster = group, control = control)
  } else {
    survreg(formula, d, weights = w, dist = name, control = control)
  }
  quartile <- predict(fit, d[1:3, ], type = "quantile", p = 0.25, se.fit = TRUE)
  location <- predict(fit, d[1:3, ], type = "lp")
  times <- unname(quantile(d$time, c(0.2, 0.9)))
  list(case = case, coef = unname(coef(fit)), scale = fit$scale, covariance = plain(vcov(fit)), loglik = fit$loglik[2],
       aic = AIC(fit), bic = BIC(fit), quartile = unname(quartile$fit), quartile_se = unname(quartile$se.fit), times = times,
       survival = sapply(times, function(t) unname(1 - psurvreg(t, location, fit$scale, name))),
       density = sapply(times, function(t) unname(dsurvreg(t, location, fit$scale, name))))
}

truncated <- function(distribution) {
  name <- c(exponential = "exp", weibull = "weibull", lognormal = "lnorm", loglogistic = "llogis")[[distribution]]
  fit <- flexsurvreg(Surv(entry, time, event) ~ dose + flag, data = sim, weights = counts, dist = name,
                     control = list(reltol = 1e-16, maxit = 2000))
  list(distribution = distribution, loglik = fit$loglik,
       coef = unname(coef(fit)[c("dose", "flag")]) * (if (distribution == "exponential") -1 else 1))
}

curve <- function(case) {
  d <<- table_of(case)  # residuals() looks for the data globally
  fit <- survfit(y ~ arm, d, weights = w, id = seq_len(n), conf.type = case$conf_type,
                 robust = case$weights == "fractions", stype = if (case$estimator == "KaplanMeier") 1 else 2)
  if (case$estimator == "NelsonAalen" && case$weights == "fractions") {
    # Here R takes the standard error of the hazard for that of the curve, so redo the band.
    fit$std.err <- fit$std.chaz
    fit$logse <- TRUE
    fit[c("lower", "upper")] <- survfit_confint(fit$surv, fit$std.err, conf.type = case$conf_type, conf.int = 0.95)
  }
  at <- summary(fit, times = c(3, 7, 12, 20))
  # A quantile's bound is where the band first reaches it. R's answer needs a band that never rises.
  for (side in c("lower", "upper")) fit[[side]] <- ave(fit[[side]], rep(1:3, fit$strata), FUN = cummin)
  means <- summary(fit, rmean = 18.5)$table
  if (case$weights == "fractions") {
    influence <- residuals(fit, times = 18.5, type = "rmst", weighted = TRUE, collapse = TRUE)
    means[, "se(rmean)"] <- sqrt(tapply(influence^2, d$arm, sum))
  }
  list(case = case, at_risk = at$n.risk, events = at$n.event, censored = at$n.censor, survival = at$surv, se = at$std.err,
       lower = at$lower, upper = at$upper, quantiles = lapply(quantile(fit, c(0.25, 0.5)), function(x) c(t(x))),
       mean = unname(means[, "rmean"]), mean_se = unname(means[, "se(rmean)"]))
}

logrank <- function(case) {
  fit <- survdiff(reformulate(c("arm", if (case$strata) "strata(site)"), "Surv(time, event)"), sim, rho = case$rho)
  list(case = case, statistic = fit$chisq, pvalue = fit$pvalue,
       observed = rowSums(as.matrix(fit$obs)), expected = rowSums(as.matrix(fit$exp)))
}

pair_p <- sapply(list(c("a", "b"), c("a", "c"), c("b", "c")),
                 function(pair) survdiff(Surv(time, event) ~ arm, sim[sim$arm %in% pair, ])$pvalue)
by_family <- summary(survfit(Surv(time, event) ~ 1, sim, weights = fractions, cluster = family), times = c(3, 7, 12, 20))
tie_rules <- c("efron", "breslow")
distributions <- c("exponential", "weibull", "lognormal", "loglogistic", "normal", "logistic")

reference <- list(
  versions = sapply(c("survival", "glmnet", "flexsurv"), function(p) as.character(packageVersion(p)), simplify = FALSE),
  cox = lapply(c(
    cases(data = "simulated", ties = tie_rules, weights = all_weights, strata = both, entry = both, cluster = FALSE),
    cases(data = "simulated", ties = "efron", weights = all_weights, strata = TRUE, entry = both, cluster = TRUE),
    cases(data = c("gbsg2", "rossi"), ties = tie_rules, weights = "none", strata = FALSE, entry = FALSE, cluster = FALSE)
  ), cox),
  ridge = lapply(c(0.01, 0.5), ridge_cox),
  path = lapply(c(
    cases(data = "simulated", ties = tie_rules, weights = c("none", "fractions"), strata = both, entry = both, l1_ratio = 1, standardize = TRUE),
    cases(data = "simulated", ties = "breslow", weights = "counts", strata = FALSE, entry = FALSE, l1_ratio = c(0, 0.5), standardize = both)
  ), path),
  parametric = lapply(c(
    cases(data = "simulated", distribution = distributions, weights = all_weights, entry = FALSE, cluster = both),
    cases(data = c("gbsg2", "rossi"), distribution = distributions, weights = "none", entry = FALSE, cluster = FALSE)
  ), parametric),
  truncated = lapply(distributions[1:4], truncated),
  curves = lapply(cases(data = "simulated", estimator = c("KaplanMeier", "NelsonAalen"), weights = all_weights, entry = both,
                        conf_type = c("log-log", "log", "plain")), curve),
  clustered_curve_se = by_family$std.err,
  logrank = lapply(cases(strata = both, rho = c(0, 1, 0.5)), logrank),
  robust_logrank = coxph(Surv(entry, time, event) ~ arm + strata(site), sim, weights = fractions, ties = "breslow")$rscore[1],
  pairwise = sapply(c("none", "holm", "bonferroni", "fdr"), function(m) p.adjust(pair_p, m), simplify = FALSE),
  scores = sapply(columns$simulated, function(x) coxph(reformulate(x, "Surv(time, event)"), sim)$score, USE.NAMES = FALSE)
)
file <- gzfile(file.path(here, "reference.json.gz"), "w")
writeLines(toJSON(reference, digits = I(11), auto_unbox = TRUE, na = "null"), file)
close(file)
