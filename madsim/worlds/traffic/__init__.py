"""The traffic world, on SUMO."""
