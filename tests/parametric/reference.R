# Writes reference.json from study.csv, which is simulated. Run it in this folder.
suppressMessages({library(survival); library(flexsurv); library(jsonlite)})
d <- read.csv("study.csv")
d$left <- ifelse(d$lower == 0, NA, d$lower)
d$right <- ifelse(is.finite(d$upper), d$upper, NA)
rows <- d[1:3, ]
times <- c(0.5, 3, 9, 40)
tight <- list(reltol = 1e-15, maxit = 5000)

survreg_case <- function(distribution, name) {
  fit <- function(...) survreg(Surv(left, right, type = "interval2") ~ dose + flag, d,
    weights = counts, dist = name, control = survreg.control(rel.tolerance = 1e-13), ...)
  plain <- fit()
  list(distribution = distribution, loglik = plain$loglik[2], coef = unname(coef(plain)),
    scale = plain$scale, covariance = unname(vcov(plain)),
    quartile_se = unname(predict(plain, rows, type = "quantile", p = 0.25, se.fit = TRUE)$se.fit))
}
names <- c(exponential = "exponential", weibull = "weibull", lognormal = "lognormal",
  loglogistic = "loglogistic", normal = "gaussian", logistic = "logistic")

targets <- list(right = Surv(time, event) ~ dose + flag, late = Surv(start, time, event) ~ dose + flag,
  intervals = Surv(left, right, type = "interval2") ~ dose + flag)
flexsurv_case <- function(fitter, target, options, ...) {
  arguments <- list(targets[[target]], data = d, ...)
  fit <- suppressWarnings(do.call(fitter, c(arguments, list(control = tight))))
  # Start again with small differences, as the default ones stop short of the optimum.
  arguments$inits <- fit$res[, "est"]
  fine <- c(tight, list(ndeps = rep(1e-6, fit$npars)))
  arguments$inits <- suppressWarnings(do.call(fitter, c(arguments, list(control = fine))))$res[, "est"]
  # Its Hessian needs longer ones.
  coarse <- list(ndeps = rep(1e-4, fit$npars))
  fit <- suppressWarnings(do.call(fitter, c(arguments, list(control = coarse))))
  read <- function(type) t(sapply(summary(fit, rows, type = type, t = times, ci = FALSE), `[[`, "est"))
  list(target = target, options = options, loglik = fit$loglik, knots = unname(fit$knots),
    coef = as.list(fit$res.t[, "est"]), se = as.list(fit$res.t[, "se"]),
    survival = unname(read("survival")), hazard = unname(read("hazard")))
}
gamma <- list(distribution = "gengamma")
shaped <- c(
  lapply(names(targets), function(target) flexsurv_case(flexsurvreg, target, gamma, dist = "gengamma", weights = d$counts)),
  list(
    flexsurv_case(flexsurvreg, "right", c(gamma, scale_by = "flag"), dist = "gengamma", weights = d$counts, anc = list(sigma = ~flag)),
    flexsurv_case(flexsurvreg, "intervals", list(distribution = "lognormal", scale_by = "flag"),
      dist = "lnorm", weights = d$counts, anc = list(sdlog = ~flag))))
splines <- list(flexsurv_case(flexsurvspline, "right", list(n_knots = 1, time_varying = "flag"), k = 1,
  anc = list(gamma1 = ~flag, gamma2 = ~flag)))
for (target in names(targets)) for (scale in c("hazard", "odds", "normal"))
  splines <- c(splines, list(flexsurv_case(flexsurvspline, target, list(n_knots = 2, scale = scale),
    k = 2, scale = scale, inits = c(-2, 1, 0, 0))))

# A line for each row and whole period of 2 that it entered
d$first <- floor(d$start / 2) + 1
d$last <- ceiling(pmin(d$time, 12) / 2)
long <- d[rep(seq_len(nrow(d)), d$last - d$first + 1), ]
long$period <- sequence(d$last - d$first + 1, d$first)
long$y <- long$event & long$time <= 12 & long$period == long$last
fit <- glm(y ~ 0 + dose + flag + factor(period), binomial("cloglog"), long, counts, epsilon = 1e-15, maxit = 100)
discrete <- list(loglik = as.numeric(logLik(fit)), coef = unname(coef(fit)), covariance = unname(vcov(fit)))

write_json(list(survreg = unname(Map(survreg_case, names(names), names)), shaped = shaped, splines = splines,
  discrete = discrete, times = times), "reference.json", digits = I(11), auto_unbox = TRUE)
