description: Does a controller trained against diverse adversaries hold on stable and on unstable systems?
scenarios: [linear-system]
learners:
  dmalt: {}
  rarl: {}
  domain randomisation: ppo
  none: {kind: ppo, overrides: {groups.adversary.behaviour: constant}}
behaviours: [scripted]
baselines: false  # random play is so bad that it would flatten every picture
steps: 1e6
seeds: 5
metric: -regret
validation: {episodes: 500}
test:
  episodes: 2000
  grid:
    groups.adversary.behaviour: {nominal: constant, stable: random, unstable: destabiliser}
quick:
  steps: 2e5
  seeds: 2
  evaluations: 2
