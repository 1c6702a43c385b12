"""From a scenario and SUMO's files to the engine's tables."""
