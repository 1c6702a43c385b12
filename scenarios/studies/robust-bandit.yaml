description: Does a player trained against diverse adversaries hold on the bandit's hard cases?
scenarios: [bandit]
learners:
  dmalt: {}
  dmalt, slow and harsh: {kind: dmalt, adversary_lr: 5e-3, high: -10, low: -45}
  rarl: {}
  domain randomisation: ppo
behaviours: [scripted]
baselines: false
steps: 1.5e6
seeds: 5
evaluations: 5
metric: -regret
validation: {episodes: 500}
test:
  episodes: 2000
  grid:
    groups.adversary.behaviour:  # five means and then five deviations, from −1 to 1
      random: random
      needle: {kind: constant, value: [-1, -1, -1, -1, 1, 1, 1, 1, 1, 1]}
      low needle: {kind: constant, value: [-1, -1, -1, -1, 0, 1, 1, 1, 1, 1]}
      high needle: {kind: constant, value: [0, 0, 0, 0, 1, 1, 1, 1, 1, 1]}
      ladder: {kind: constant, value: [-1, -0.5, 0, 0.5, 1, 1, 1, 1, 1, 1]}
quick: {steps: 2e5, seeds: 2, evaluations: 2}
