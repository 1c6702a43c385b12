description: How far can drivers who keep within 0.5 m/s² of human driving cut FollowerStopper's fuel economy?
scenarios: [ring-adversaries]
learners: [rarl, dmalt]
train: {overrides: {training.episodes: 1}}
steps: 9e3
seeds: 3
evaluations: 1
metric: -av.mpg
metrics: [mpg, mean_speed, speed_std, collisions]
validation: {episodes: 1}
test: {episodes: 3}
quick:
  steps: 900
  seeds: 2
  overrides: {warmup: 300}
  test: {episodes: 1}
