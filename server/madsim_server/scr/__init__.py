"""The protocol of the Simulated Car Racing championship, for snakeoil, gym-torcs and their kin."""
