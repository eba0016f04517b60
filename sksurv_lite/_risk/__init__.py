"""Who is at risk when, and the counts that follow from it."""
