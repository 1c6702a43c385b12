description: Three automated cars, evenly spread, damp the waves of 19 human drivers.
extends: ring-smoothing
groups:
  human: {count: 19}
  av: {count: 3}
training:
  learners:
    ppo: &on_policy {batch: 2400}
    mappo: *on_policy
