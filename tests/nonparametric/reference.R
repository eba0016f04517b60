# Writes reference.json, so that the tests need no R:  Rscript tests/nonparametric/reference.R
library(survival)

d <- read.csv("tests/reference/simulated.csv")
d$status <- d$event * (1 + seq_len(nrow(d)) %% 3)
d$state <- factor(d$status, 0:3)
d$row <- seq_len(nrow(d))
d$none <- 1
times <- c(3, 7, 12, 20)
by_group <- function(x) c(aperm(array(x[, -1], c(length(times), 3, 3)), c(1, 3, 2)))

grid <- expand.grid(
  entry = c(FALSE, TRUE), weights = c("none", "counts", "fractions"), family = c(FALSE, TRUE),
  stringsAsFactors = FALSE
)
incidence <- lapply(seq_len(nrow(grid)), function(i) {
  case <- as.list(grid[i, ])
  case$conf_type <- c("log-log", "log", "plain")[i %% 3 + 1]
  d$w <- d[[case$weights]]
  d$unit <- if (case$family) d$family else d$row
  formula <- if (case$entry) Surv(entry, time, state) ~ arm else Surv(time, state) ~ arm
  fit <- do.call(survfit, list( # by value, as residuals() evaluates the call again
    formula = formula, data = d, weights = d$w, id = d$row, cluster = d$unit,
    conf.type = case$conf_type
  ))
  at <- summary(fit, times = times)
  # The error of the time lost comes from each unit's influence on it.
  lost <- summary(fit, rmean = 18.5)$table[-(1:3), "rmean"]
  if (case$entry) lost <- NULL
  influence <- residuals(fit, times = 18.5, type = "sojourn", weighted = TRUE, collapse = FALSE)
  influence <- matrix(influence, nrow(d))[, -1]
  lost_se <- sapply(c("a", "b", "c"), function(arm) {
    sqrt(colSums(rowsum(influence[d$arm == arm, ], d$unit[d$arm == arm])^2))
  })
  list(
    case = case, incidence = by_group(at$pstate), se = by_group(at$std.err),
    lower = by_group(at$lower), upper = by_group(at$upper),
    lost = if (!case$entry) c(t(matrix(lost, 3))), lost_se = c(lost_se)
  )
})

grid <- expand.grid(strata = c(FALSE, TRUE), rho = c(0, 1, -0.5))
gray <- lapply(seq_len(nrow(grid)), function(i) {
  case <- as.list(grid[i, ])
  strata <- if (case$strata) d$site else d$none
  tests <- cmprsk::cuminc(d$time, d$status, d$arm, strata, rho = case$rho)$Tests
  list(case = case, statistic = unname(tests[, "stat"]), pvalue = unname(tests[, "pv"]))
})

three <- survdiff(Surv(time, event) ~ arm, d)
scores <- c(0, 1, 5)
families <- coxph(Surv(entry, time, event) ~ arm, d, cluster = family, ties = "breslow")
logrank <- list(
  trend = sum(scores * (three$obs - three$exp))^2 / c(scores %*% three$var %*% scores),
  two_strata = survdiff(Surv(time, event) ~ arm + strata(site, flag), d)$chisq,
  families = c(families$rscore)
)

jsonlite::write_json(
  list(incidence = incidence, gray = gray, logrank = logrank), "tests/nonparametric/reference.json",
  digits = I(10), auto_unbox = TRUE, null = "null", na = "null"
)
