# Writes reference.json. Run it in this folder: Rscript reference.R
library(survival)
library(cmprsk)

set.seed(14)
n <- 120
d <- data.frame(x = round(rnorm(n), 2), z = rbinom(n, 1, 0.5), g = rbinom(n, 1, 0.4))
ends <- with(d, cbind(runif(n, 0, 25), rexp(n, exp(0.6 * x - 0.4 * z) / 14), rexp(n, exp(0.5 * z) / 18), rexp(n, 1 / 40)))
d$exact <- round(apply(ends, 1, min), 5)
d$time <- ceiling(d$exact)
d$cause <- apply(ends, 1, which.min) - 1
d$entry <- pmax(floor(d$time * runif(n, -0.6, 0.8)), 0)
d$w <- round(runif(n, 0.5, 2), 2)
d$count <- sample(3, n, TRUE)
d$id <- seq_len(n)
new <- data.frame(x = c(-1, 0.3, 2.5), z = c(0, 1, 0))
times <- c(1, 4, 7.5, 12)

multi_state <- function(formula, weights = rep(1, n)) {
  environment(formula) <- environment()
  fit <- coxph(formula, d, weights = weights, id = id, ties = "breslow", control = coxph.control(eps = 1e-12, toler.chol = 1e-13))
  curves <- survfit(fit, new)
  last <- cumsum(if (is.null(curves$strata)) length(curves$time) else curves$strata)
  first <- c(1, head(last, -1) + 1)
  states <- lapply(seq_along(last), function(s) {
    curves$pstate[first[s] - 1 + findInterval(times, curves$time[first[s]:last[s]]), , ]
  })
  list(coef = unname(coef(fit)), states = states) # by stratum, time, row and state
}

# With Efron's rule, multi-state survfit (survival 3.8) gives less hazard than with Breslow's, unlike
# survfit of the same causes one by one. So those are joined here, by its own matrix exponential.
efron <- function() {
  fits <- lapply(1:3, function(k) coxph(Surv(time, cause == k) ~ x + z, d, control = coxph.control(eps = 1e-12, toler.chol = 1e-13)))
  curves <- lapply(fits, survfit, new)
  states <- array(0, c(length(times), nrow(new), 4))
  for (row in seq_len(nrow(new))) {
    jumps <- sapply(curves, function(curve) diff(c(0, curve$cumhaz[, row])))
    p <- c(1, 0, 0, 0)
    for (j in which(curves[[1]]$time <= max(times) & rowSums(jumps) > 0)) {
      p <- p %*% survival:::survexpm(rbind(c(-sum(jumps[j, ]), jumps[j, ]), 0, 0, 0))
      for (later in which(times >= curves[[1]]$time[j])) states[later, row, ] <- p
    }
  }
  list(coef = unname(unlist(lapply(fits, coef))), states = list(states))
}

fine_gray <- function(d, time, cause) {
  fit <- crr(d[[time]], d$cause, d[c("x", "z")], failcode = cause, gtol = 1e-12, maxiter = 50)
  curves <- predict(fit, as.matrix(new))
  list(
    coef = unname(fit$coef), covariance = fit$var, log_likelihood = fit$loglik,
    incidence = t(curves[findInterval(times, curves[, 1]), -1])
  )
}

# The same model as a weighted Cox fit to repeated rows. It equals crr's where no times tie.
expanded <- function(formula, model) {
  rows <- finegray(formula, d, etype = "1")
  environment(model) <- environment()
  fit <- coxph(model, rows, weights = fgwt, ties = "breslow", control = coxph.control(eps = 1e-12, toler.chol = 1e-13))
  list(coef = unname(coef(fit)), zph = unname(cox.zph(fit, "identity")$table[, 1]))
}

late <- function(time) {
  d$stop <- d[[time]]
  d$entry <- pmin(d$entry, floor(d$exact)) * (if (time == "exact") 0.997 else 1)
  rows <- finegray(Surv(entry, stop, factor(cause)) ~ x + z + id, d, etype = "1", id = id)
  fit <- coxph(Surv(fgstart, fgstop, fgstatus) ~ x + z, rows, weights = fgwt, ties = "breslow", cluster = id, model = TRUE)
  list(entry = d$entry, coef = unname(coef(fit)), covariance = fit$var, incidence = t(1 - summary(survfit(fit, new, se.fit = FALSE), times)$surv))
}

jsonlite::write_json(list(
  data = d, new = new, times = times,
  breslow = multi_state(Surv(time, factor(cause)) ~ x + z),
  efron = efron(),
  weights = multi_state(Surv(time, factor(cause)) ~ x + z, d$w),
  entry = multi_state(Surv(entry, time, factor(cause)) ~ x + z),
  strata = multi_state(Surv(time, factor(cause)) ~ x + z + strata(g)),
  crr = list(
    exact = fine_gray(d, "exact", 1), ties = fine_gray(d, "time", 1), second = fine_gray(d, "time", 2),
    counts = fine_gray(d[rep(d$id, d$count), ], "time", 1)
  ),
  late = list(exact = late("exact"), time = late("time")),
  expanded = expanded(Surv(exact, factor(cause)) ~ x + z, Surv(fgstart, fgstop, fgstatus) ~ x + z),
  expanded_strata = expanded(
    Surv(exact, factor(cause)) ~ x + z + g + strata(g), Surv(fgstart, fgstop, fgstatus) ~ x + z + strata(g)
  )
), "reference.json", digits = 10, dataframe = "columns", auto_unbox = TRUE)
