description: Does an automated car that trained against adversarial drivers do better among strangers?
scenarios: [ring-adversaries]
control: av
learners:
  dmalt: {hidden: [32, 32], rollout: 500, epochs: 6, batch: 256, noise: 0.5, last_noise: 0.05, low: 4500, high: 13300}
  none: {kind: ppo, lr: 1e-3, rollout: 500, epochs: 6, batch: 256, noise: 0.5, last_noise: 0.05}
baselines: false
overrides:  # a car that crashed would leave a freer road
  groups.av.assists.safe_speed: true
train: {overrides: {warmup: 3000, steps: 3000, training.copies: 1, training.episodes: 1}}  # the wave must have formed
steps: 6e4
seeds: 3
evaluations: 1
metric: mpg
metrics: [mean_speed, speed_std, av.speed_overrides]
validation: {episodes: 1, overrides: {warmup: 1000}}
test:
  episodes: 1
  grid:
    groups.human.behaviour:
      usual: {kind: idm, noise: 0.2}
      sluggish: {kind: idm, noise: 0.2, acceleration: 0.6}
      cautious: {kind: idm, noise: 0.2, headway: 1.4}
      close: {kind: idm, noise: 0.2, headway: 0.7}
      optimal velocity: {kind: ovm, noise: 0.2, speed: 10, beta: 0.4}
quick:
  steps: 900
  seeds: 2
  overrides: {warmup: 300, steps: 600}
  test: {episodes: 1}
