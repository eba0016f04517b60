switch(package,
  survival = list(
    "aalen-johansen fit with errors" = job(
      survfit(Surv(time, factor(cause)) ~ 1, conf.type = "none"), \(f) step(f$time, f$pstate[, 2])
    ),
    "turnbull fit" = job(
      survfit(Surv(lower, ifelse(is.finite(upper), upper, NA), type = "interval2") ~ 1, robust = FALSE),
      \(f) step(f$time, f$surv)
    ),
    "log-rank trend" = job({
      test <- survdiff(y ~ group)
      scores <- seq_along(test$obs)
      sum(scores * (test$obs - test$exp))^2 / c(scores %*% test$var %*% scores)
    }),
    "restricted means compared" = job(
      summary(survfit(y ~ group, conf.type = "none"), times[1], rmean = max(times))$table,
      \(table) abs(diff(table[, "rmean"]))
    )
  ),
  cmprsk = list(
    "aalen-johansen fit with errors" = job(cuminc(time, cause), \(f) timepoints(f, times)$est[1, ]),
    "gray's test" = job(cuminc(time, cause, group), \(f) f$Tests[1, "stat"])
  )
)
