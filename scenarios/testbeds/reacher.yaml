description: MuJoCo's two-jointed arm must reach a point.
world: {kind: gymnasium, env: Reacher-v5}
control: [agent]
training:
  steps: 3e5
  copies: 32
  episodes: 50
  learners:
    ppo: &ppo {rollout: 3200, epochs: 8, batch: 256, lr: 1e-3, gamma: 0.95, noise: 0.3}
    gail: &gail {<<: *ppo, epochs: 2}
    rail: *gail
