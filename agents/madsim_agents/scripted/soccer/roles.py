"""What the scripted players and their kernels agree on."""

from madsim.worlds.soccer.skills.moves import SIGNALS

NUMBERS = *SIGNALS, "kickable", "keeper", "serial"
"""The single numbers that the scripted players read."""
ATTACKER, NAIVE_KEEPER, EXPERT_KEEPER, DEFENDER = range(4)
"""The roles that `tactics.decide` plays."""
