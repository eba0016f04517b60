"""Tools that know nothing of survival: checks, compilation, sorting and saved state."""
