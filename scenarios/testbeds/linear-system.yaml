description: A controller meets a linear system with a random mismatch, nearly always stable.
world: linear-system
control: [controller]
training:
  steps: 1e6
  copies: 512
  episodes: 500
  evaluations: 5
  learners:
    ppo: &ppo {rollout: 10240, batch: 1024, epochs: 3, lr: 2e-3, gamma: 0.5, trace: 0.5, noise: 0.05}
    rarl: &rarl {<<: *ppo, adversary_lr: 1e-2, adversary_noise: 0.6}
    dmalt: {<<: *rarl, low: -6, high: 0}
