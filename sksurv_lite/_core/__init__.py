"""Private building blocks that every model shares."""
