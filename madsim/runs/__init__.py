"""Running a scenario to its end, and the folder that this leaves."""
