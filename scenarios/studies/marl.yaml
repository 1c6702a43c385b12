description: The multi-agent learners in traffic, racing and soccer.
scenarios:
  ring-multi: {metrics: [mean_speed, speed_std, collisions]}
  race-multi:
    overrides: {groups.racer.start: {spread: 2, position_spread: 0.15}}  # or all races would be one
    metrics: [laps, best_lap, collisions]
  soccer-2v1: {metrics: [goal_rate, frames_per_goal]}
learners: [maddpg, ps-maddpg, mappo, ppo]
steps: {ring-multi: 2.3e6, race-multi: 2e5, soccer-2v1: 2e6}
seeds: 10
validation:
  episodes: {ring-multi: 2, race-multi: 8, soccer-2v1: 200}
test:
  episodes: {ring-multi: 10, race-multi: 50, soccer-2v1: 1000}
quick:
  steps: {ring-multi: 2e4, race-multi: 1000, soccer-2v1: 25000}
  seeds: 2
  evaluations: 1
  scenarios:
    ring-multi: {overrides: {warmup: 300, steps: 600, window: {start: 0}}}
    race-multi: {overrides: {steps: 500}}
  validation:
    episodes: {ring-multi: 1, race-multi: 1, soccer-2v1: 8}
  test:
    episodes: {ring-multi: 2, race-multi: 2, soccer-2v1: 32}
