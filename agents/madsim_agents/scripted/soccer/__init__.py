"""Soccer skills, and players built from them."""
