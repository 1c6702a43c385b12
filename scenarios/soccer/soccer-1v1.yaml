description: One attacker against an expert keeper.
extends: soccer-1v0
groups:
  defense: {count: 1, behaviour: expert-keeper}
