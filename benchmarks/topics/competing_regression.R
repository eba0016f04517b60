switch(package,
  survival = list(
    "cause-specific cox fit" = job(
      lapply(1:2, \(k) coxph.fit(X, Surv(time, cause == k), NULL, NULL, NULL, coxph.control(), NULL, "breslow", NULL, resid = FALSE)),
      \(fits) sapply(fits, coef)
    )
  ),
  cmprsk = list("fine-gray fit" = job(crr(time, cause, X), \(fit) fit$coef)),
  riskRegression = list(
    "cause-specific cox fit" = job(
      with(list(Hist = prodlim::Hist), CSC(reformulate(colnames(X), "Hist(time, cause)"), cbind(numbers, time, cause), ties = "breslow")),
      \(fit) sapply(fit$models, coef)
    ),
    "cause-specific incidence" = job(predictRisk(model, numbers, times, cause = 1, product.limit = FALSE), by_row)
  )
)
