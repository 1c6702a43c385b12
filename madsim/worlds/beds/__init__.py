"""Small worlds whose best play is known, on which to check learners."""
