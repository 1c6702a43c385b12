description: One attacker against an expert keeper.
extends: soccer-1v0
groups:
  defense: {count: 1, behaviour: expert-keeper}
training:
  steps: 5e6
  learners:
    # PPO learns to pass the keeper far sooner if it may tackle.
    ppo: &on_policy {shunned: [], lr: 3e-3, rollout: 16384, trace: 0.97, entropy: 0.01}
    mappo: *on_policy
    # Coarse noise would blur the two gaps beside the keeper into one, at the keeper.
    pddpg: &finer {noise: 0.1, noise_chance: 0.6, epsilon: 0.04, favour: 5}
    maddpg: &maddpg {<<: *finer, averaging: 2000}
    ps-maddpg: *maddpg
