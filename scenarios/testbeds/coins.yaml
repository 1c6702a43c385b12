description: Two collectors gain from each other's colour, which only their choices give away.
world: coins
messages:
  other: {carries: [offer, action_take]}
control: [collector]
training:
  steps: 4e5
  copies: 256
  episodes: 1000
  evaluations: 4
  learners:
    ppo: &ppo {rollout: 5120, batch: 1024, epochs: 3, lr: 3e-3, gamma: 0.5, trace: 0.5, entropy: 0.02}
    som: *ppo
