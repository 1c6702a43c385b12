description: MuJoCo's one-legged robot must hop forward, while an adversary may push its joints.
world: {kind: gymnasium, env: Hopper-v5}
steps: 1000
control: [agent]
groups:
  agent: {}
  adversary:
    perturbs: {group: agent, actions: {action: 0.25}}
training:
  steps: 1e6
  copies: 16
  episodes: 8
  learners:
    ppo: &ppo {rollout: 4096, epochs: 8, batch: 256, lr: 6e-4, noise: 0.6}
    rarl: *ppo
    dmalt: {<<: *ppo, low: 0, high: 3500}
    gail: &gail {<<: *ppo, epochs: 2}
    rail: *gail
