"""Predicting: from rows to leaves, and from leaves to curves."""
