"""Half Field Offense, on an engine of our own that follows its server cycle for cycle."""
