"""Read what users hold into checked arrays."""
