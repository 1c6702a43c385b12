description: MuJoCo's one-legged robot must hop forward, while an adversary may push its joints.
world: {kind: gymnasium, env: Hopper-v5}
steps: 1000
control: [agent]
groups:
  agent: {}
  adversary:
    perturbs: {group: agent, actions: {action: 0.1}}
training:
  steps: 1e6
  copies: 16
  episodes: 8
  learners:
    ppo: &ppo {rollout: 4096, epochs: 8, batch: 256, lr: 6e-4, noise: 0.6}
    rarl: *ppo
    dmalt: {<<: *ppo, low: 0, high: 3500}
    gail: &gail {<<: *ppo, judge_lr: 3e-4, judge_updates: 6}  # a sharp judge gives no reward at all
    rail: *gail
