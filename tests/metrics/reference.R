# Writes reference.json, so that the tests need no R:  Rscript tests/metrics/reference.R
library(survival)

set.seed(1)
n <- 60
risk <- round(rnorm(n), 1)
d <- data.frame(
  time = ceiling(pmin(rexp(n, exp(risk) / 8), 15)),
  event = rbinom(n, 1, 0.7),
  risk = risk,
  weight = round(runif(n, 0.2, 3), 2),
  subject = sample(25, n, replace = TRUE)
)
d$entry <- floor(d$time * runif(n) * rbinom(n, 1, 0.6))
times <- c(1, 2.5, 4, 7, 10)

summarise <- function(fit) {
  count <- as.list(fit$count)
  list(
    concordance = fit$concordance, se = sqrt(c(fit$var)), concordant = count$concordant,
    discordant = count$discordant, tied_risk = count$tied.x, tied_time = count$tied.y + count$tied.xy
  )
}

cases <- lapply(list(plain = rep(1, n), weighted = d$weight), function(w) {
  d$w <- w
  right <- Surv(time, event) ~ risk
  late <- Surv(entry, time, event) ~ risk
  uno <- function(...) concordance(right, d, weights = w, reverse = TRUE, timewt = "n/G2", ...)
  list(
    right = summarise(concordance(right, d, weights = w, reverse = TRUE)),
    entry = summarise(concordance(late, d, weights = w, reverse = TRUE)),
    subject = summarise(concordance(late, d, weights = w, reverse = TRUE, cluster = subject)),
    uno = uno()$concordance,
    uno_up_to_7 = uno(ymax = 7)$concordance,
    censoring_weights = unname(rttright(Surv(time, event) ~ 1, d, weights = w, times = times))
  )
})

jsonlite::write_json(
  c(list(data = as.list(d), times = times), cases), "tests/metrics/reference.json",
  digits = 12, auto_unbox = TRUE
)
