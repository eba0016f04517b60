# grf draws without replacement, so 63.2% of the rows match the distinct rows of a bootstrap.
switch(package,
  grf = list("forest fit" = job(
    survival_forest(X, time, event, num.trees = trees, mtry = 4, min.node.size = 15, alpha = 0,
                    sample.fraction = 0.632, honesty = FALSE, fast.logrank = TRUE,
                    compute.oob.predictions = FALSE, num.threads = 1, seed = 0),
    \(fit) -rowSums(predict(fit, as.matrix(new), failure.times = times, num.threads = 1)$predictions)
  ))
)
