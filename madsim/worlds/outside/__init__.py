"""Any PettingZoo parallel env as a world."""
