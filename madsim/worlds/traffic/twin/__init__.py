"""The world `traffic`: a batched engine that drives by the rules of SUMO."""
