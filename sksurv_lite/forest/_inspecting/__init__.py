"""Inspecting a fitted forest: out-of-bag scores, importance, imputation and text."""
