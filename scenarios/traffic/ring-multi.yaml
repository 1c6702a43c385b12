description: Three automated cars, evenly spread, damp the waves of 19 human drivers.
extends: ring-smoothing
groups:
  human: {count: 19}
  av: {count: 3}
training:
  copies: 96  # three cars need more updates than one
  learners:
    ppo: &on_policy {rollout: 28800, epochs: 4, batch: 1800}
    mappo: *on_policy
    maddpg: &off_policy {update_every: 288, warmup: 28800}
    ps-maddpg: *off_policy
