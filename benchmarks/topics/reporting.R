with_arm <- function() cbind(frame, arm = factor(codes[seq_along(time)] == 1))
switch(package,
  survival = list(
    "contrast of every row" = job({
      gaps <- sweep(X, 2, X[1, ])
      list(estimate = gaps %*% coef(model), se = sqrt(rowSums(gaps %*% vcov(model) * gaps)))
    }, \(found) found$se),
    "subgroup effects" = job({
      member <- outer(group, sort(unique(group)), "==")
      cox(cbind(member * (codes[seq_along(time)] == 1), member[, -1], X))
    }, \(fit) coef(fit)[seq_along(unique(group))])
  ),
  riskRegression = list(
    "adjusted curves" = job(
      ate(arm_fit, data = trial, treatment = "arm", times = times, cause = 1, verbose = FALSE),
      \(found) found$meanRisk$se,
      {
        trial <- with_arm()
        terms <- reformulate(c("arm", colnames(X)), "Surv(time, event)")
        arm_fit <- coxph(terms, trial, x = TRUE, y = TRUE)
      }
    )
  )
)
