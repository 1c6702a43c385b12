description: A player has ten pulls of five unknown arms.
world: bandit
control: [player]
training:
  steps: 1e6
  copies: 512
  episodes: 500
  evaluations: 5
  learners:
    ppo: &ppo {rollout: 10240, batch: 1024, epochs: 3, lr: 2e-3, gamma: 1, trace: 0.8, entropy: 0.02}
    rarl: &rarl {<<: *ppo, adversary_lr: 2e-2, adversary_noise: 0.5}
    dmalt: {<<: *rarl, low: -25, high: 0}
