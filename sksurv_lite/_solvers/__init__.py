"""Find the coefficients that maximise a log-likelihood."""
