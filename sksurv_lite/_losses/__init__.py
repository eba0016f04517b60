"""Log-likelihoods as functions of each row's linear predictors."""
