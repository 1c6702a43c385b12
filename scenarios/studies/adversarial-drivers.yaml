description: How far can drivers who keep within 0.5 m/s² of human driving cut FollowerStopper's fuel economy?
scenarios: [ring-adversaries]
control: adversary
learners: [rarl, dmalt]
steps: 2e4
seeds: 5
evaluations: 2
metric: -mpg
metrics: [av.mpg, mean_speed, speed_std, collisions]
validation: {episodes: 1}
test: {episodes: 5}
quick:
  steps: 900
  seeds: 2
  evaluations: 1
  overrides: {warmup: 300, training.episodes: 1}
  test: {episodes: 1}
