"""What training leaves, and the behaviour that plays it."""
