"""Predicted curves, and all that is read from them."""
