description: One attacker against an expert keeper.
extends: soccer-1v0
groups:
  defense: {count: 1, behaviour: expert-keeper}
training:
  learners:  # coarse noise would blur the two gaps beside the keeper into one, at the keeper
    pddpg: {noise: 0.1, noise_chance: 0.6, epsilon: 0.04, favour: 5}
