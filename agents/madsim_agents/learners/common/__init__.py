"""What all learners share, so that each subtle part is written once."""
