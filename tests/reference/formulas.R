# Writes formulas.json. Run it from the root of the project.
library(survival)
d <- read.csv("sksurv_lite/datasets/data/gbsg2.csv", stringsAsFactors = TRUE)
d$shift <- d$tsize / 100
d$ward <- (seq_len(nrow(d)) - 1) %/% 7
knots <- quantile(unique(d$age), 1:3 / 4)
y <- Surv(d$time, d$cens)
fits <- list(
  interaction = coxph(y ~ horTh * menostat + log(pnodes), d),
  reference = coxph(y ~ relevel(tgrade, "III") + I(age^2), d),
  offset = coxph(y ~ horTh + age + offset(shift), d),
  spline = coxph(y ~ horTh + splines::ns(age, knots = knots), d),
  clustered = coxph(y ~ horTh + tgrade, d, cluster = ward),
  weibull_offset = survreg(y ~ horTh * age + offset(shift), d)
)
values <- lapply(fits, function(fit) {
  list(coef = unname(coef(fit)), se = unname(sqrt(diag(vcov(fit)))), loglik = fit$loglik[2])
})
values$clustered$robust_score <- drop(fits$clustered$rscore)
new <- transform(d[1:3, ], age = c(15, 50, 95))
for (name in c("offset", "spline")) {
  values[[name]]$survival <- c(summary(survfit(fits[[name]], new), times = 1000)$surv)
}
values$weibull_offset$median <- exp(
  fits$weibull_offset$linear.predictors[1:3] + fits$weibull_offset$scale * log(log(2))
)
jsonlite::write_json(values, "tests/reference/formulas.json", digits = 12, auto_unbox = TRUE)
